// Package openai reads the request bodies and responses of the Responses and
// Chat Completions APIs into [prompt.Request].
//
// Logs resend most of their bytes, so a [Parser] first tries to recognize a
// value by the hash of its raw JSON (recall.go). Only a new value is decoded
// into a tree and built into an item (item.go, content.go, tool.go).
// An item depends on its decoded content alone, never on what the caches hold.
package openai

import (
	"strings"
	"sync"

	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/internal/tokens"
	"github.com/cachecast/cachecast/prompt"
)

// Options configure a Parser.
type Options struct {
	// KeepText fills in Block.Text.
	KeepText bool
}

// A Parser is safe for concurrent use, and is fastest when all the workers on a
// log share one. Nothing that it returns or keeps aliases the data it is given.
type Parser struct {
	guesses  *memo.Cache[guess]           // by a value's first bytes and what precedes it
	pieces   *memo.Cache[*piece]          // by a value's raw JSON
	toolsets *memo.Cache[*prompt.Item]    // by the raw JSON of each tool
	texts    *memo.Cache[*tokenized]      // by decoded text
	passages *memo.Cache[tokens.Sequence] // by the decoded text of part of a long one
	names    *memo.Cache[string]

	sightings sightings // of values and passages that are cached only if they recur
	builders  sync.Pool
}

// The bytes in one generation of each cache, at first and at most.
const (
	cacheBudget   = 3 << 20
	cacheLimit    = 128 << 20
	passagesLimit = 16 << 20
	namesBudget   = 256 << 10
	namesLimit    = 16 << 20
)

// NewParser returns a parser with empty caches.
func NewParser(options Options) *Parser { return newParser(options, cacheBudget, cacheLimit) }

func newParser(options Options, budget, limit int) *Parser {
	p := &Parser{
		guesses:  memo.NewCache[guess](budget, limit),
		pieces:   memo.NewCache[*piece](budget, limit),
		toolsets: memo.NewCache[*prompt.Item](budget, limit),
		texts:    memo.NewCache[*tokenized](budget, limit),
		passages: memo.NewCache[tokens.Sequence](budget, min(limit, passagesLimit)),
		names:    memo.NewCache[string](namesBudget, namesLimit),
	}
	p.builders.New = func() any { return &builder{parser: p, keepText: options.KeepText} }
	return p
}

// intern returns text as valid UTF-8, without allocating if it was seen lately.
func (p *Parser) intern(text []byte) string {
	if len(text) == 0 {
		return ""
	}
	key := memo.Key(text)
	name, ok := p.names.Get(key)
	if !ok {
		name = strings.ToValidUTF8(string(text), "\uFFFD")
		p.names.Put(key, name, len(name))
	}
	return name
}

// readName reads a string that many requests share. It leaves *name alone if
// the value is empty or null.
func (p *Parser) readName(data []byte, name *string) (n int, err error) {
	text, n, err := rawjson.Bytes(data)
	if len(text) > 0 {
		*name = p.intern(text)
	}
	return n, err
}
