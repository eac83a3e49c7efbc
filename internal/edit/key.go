package edit

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
)

const maxShards = 1_000_000

var keyEdit = &Definition{
	Name: "key", Value: "none|conversation|label:NAME|shards:N", Help: "set prompt_cache_key",
	Alters: Routing,
	parse:  parseKey,
}

// NoKey sends no prompt_cache_key.
func NoKey() Edit { return Edit{keyEdit, "none", noKey} }

// KeyByConversation gives each conversation a key of its own.
func KeyByConversation() Edit { return Edit{keyEdit, "conversation", keyByConversation} }

// KeyByLabel takes each request's key from one of its labels.
func KeyByLabel(name string) Edit { return Edit{keyEdit, "label:" + name, keyByLabel(name)} }

// KeyShards spreads the conversations of each key over n keys, for n above 0.
func KeyShards(n int) Edit { return Edit{keyEdit, "shards:" + strconv.Itoa(n), keyShards(n)} }

func parseKey(value string, _ *catalog.Catalog) (maker, error) {
	kind, argument, hasArgument := strings.Cut(value, ":")
	kind, argument = strings.ToLower(kind), strings.TrimSpace(argument)
	switch {
	case kind == "none" && !hasArgument:
		return noKey, nil
	case kind == "conversation" && !hasArgument:
		return keyByConversation, nil
	case kind == "label" && argument != "":
		return keyByLabel(argument), nil
	case kind == "shards":
		shards, err := units.ParseCount(argument, 1, maxShards)
		if err != nil {
			return nil, fmt.Errorf("%w as the N of shards:N", err)
		}
		return keyShards(shards), nil
	}
	return nil, errors.New("want none, conversation, label:NAME or shards:N")
}

func noKey(*sim.Config) editor { return editFunc(func(d *draft) { setKey(d, "") }) }

func keyByConversation(*sim.Config) editor {
	made := newNames()
	return editFunc(func(d *draft) { setKey(d, conversationKey(d, made)) })
}

func keyByLabel(name string) maker {
	return func(*sim.Config) editor { return &labelKey{name: name, labels: labelNames{}} }
}

func keyShards(shards int) maker {
	return func(*sim.Config) editor {
		made := newNames()
		return editFunc(func(d *draft) {
			setKey(d, made.numbered(d.Options.Key, "shard", uint64(d.Thread)%uint64(shards)))
		})
	}
}

func setKey(d *draft, key string) {
	if d.Options.Key != key {
		d.change().Options.Key = key
	}
}

func conversationKey(d *draft, made names) string {
	if d.Conversation != "" {
		return fitKey(d.Conversation)
	}
	return made.numbered("", "conversation", uint64(d.Thread))
}

// A labelKey takes each request's key from one of its labels.
type labelKey struct {
	name   string
	found  bool
	labels labelNames
}

func (k *labelKey) edit(d *draft) {
	value := d.Label(k.name)
	if !k.found {
		k.labels.add(d.Request)
	}
	if value == "" {
		d.skip("the label is missing", "")
		return
	}
	if !k.found {
		k.found, k.labels[k.name] = true, true
	}
	setKey(d, fitKey(value))
}

func (k *labelKey) check() error { return k.labels.missing(k.name) }

// fitKey returns key or, if the API would refuse one so long, its start and its hash.
func fitKey(key string) string {
	if len(key) <= catalog.MaxKeyLength || utf8.RuneCountInString(key) <= catalog.MaxKeyLength {
		return key
	}
	const hashDigits = 16
	return fmt.Sprintf("%.*s-%0*x", catalog.MaxKeyLength-hashDigits-1, key, hashDigits, uint64(prompt.HashString(key)))
}

// names makes keys and ids, and remembers them so as to allocate each once.
type names struct{ cache *memo.Cache[string] }

func newNames() names {
	const budget, limit = 256 << 10, 4 << 20
	return names{memo.NewCache[string](budget, limit)}
}

// numbered returns "base-kind-n", or "kind-n" without a base, as a valid key.
func (m names) numbered(base, kind string, n uint64) string {
	id := uint64(prompt.HashString(base).Then(prompt.HashString(kind)).Then(prompt.Hash(n)))
	name, ok := m.cache.Get(id)
	if !ok {
		if name = kind + "-" + strconv.FormatUint(n, 10); base != "" {
			name = fitKey(base + "-" + name)
		}
		m.cache.Put(id, name, len(name))
	}
	return name
}
