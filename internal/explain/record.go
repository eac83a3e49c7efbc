package explain

import (
	"slices"
	"time"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// A record is what is remembered of one replayed request. There may be millions,
// so it is much smaller than a request.
type record struct {
	*settings
	*content // nil once memory has let it go

	source prompt.Source
	time   ttl.Time
	thread prompt.Hash
	// Its writes could be read from readable, and the longest-lived until expires.
	readable, expires ttl.Time
	// Earlier requests had its first oldTokens too, and writes of theirs could have
	// been read since oldReadable.
	oldReadable ttl.Time
	oldTokens   int32
	// serial numbers the record from 1, and basis is the serial of the record that
	// it was compared with, or 0.
	serial, basis uint32
	items         int32 // in its input
	lastWrite     int32 // position
	machine       int32
}

// settings are what most requests have in common with the one before.
type settings struct {
	options   prompt.Options
	model     *catalog.Model
	shortLife time.Duration // of a write without 12h coverage
	spillRate int
	tier      catalog.Tier
	detail    prompt.Detail
	marked    bool // the request had markers
	named     bool // the log says which conversation it is in
}

// content is a record's prompt.
type content struct {
	tools, schema, instructions *prompt.Item
	// input may share its array with the conversation's other turns. Only a record
	// that is not yet extended may be appended to.
	input    []*prompt.Item
	writes   []write // at breakpoints
	accounts *accounts
	labels   []prompt.Label
	// writeFee is what it paid above the ordinary price to write its newTokens.
	writeFee         billing.Amount
	newTokens        int32
	reply, reasoning int32 // logged output tokens; reply includes reasoning
	inherited        int32
	bytes            int32 // that no earlier record holds
	extended         bool
	compacted        bool // as the session recorded
}

// A write names a breakpoint in a way that survives a change earlier in the prompt.
type write struct {
	item  int32
	block prompt.Hash
}

// newRecord shares what it can with two earlier records, either of which may be nil: one
// whose settings may be the same, and one whose whole input the request begins with.
func newRecord(c *run.Call, like, start *record) *record {
	r, res, config := c.Request, c.Result, c.Engine.Config()
	lifetimes := config.Lifetimes(res.Model, &r.Options)
	rec := &record{
		source: r.Source, time: r.Time, thread: r.Thread, items: int32(len(r.Input)), machine: int32(res.Machine),
		lastWrite: int32(res.Overlap.Write), readable: res.Readable, expires: lifetimes.Touch(r.Time).Expires,
		content: &content{
			tools: r.Tools, schema: r.Schema, instructions: r.Instructions, inherited: int32(r.Inherited),
			reply: r.Response.Usage.Output.N, reasoning: r.Response.Usage.Reasoning.N, compacted: r.Events.Has(prompt.Compacted),
		},
	}
	s := settings{
		options: r.Options, model: res.Model, shortLife: rec.expires.Sub(r.Time), spillRate: config.SpillRate,
		tier: res.Tier, detail: r.Detail(), marked: len(r.Markers) > 0,
		named: r.Conversation != "" || r.Inherited > 0 || r.Detail() == prompt.TokenCounts,
	}
	if like != nil && *like.settings == s {
		rec.settings = like.settings
	} else {
		rec.settings = new(s)
	}
	if like != nil && like.content != nil && slices.Equal(like.labels, r.Labels) {
		rec.labels = like.labels
	} else {
		rec.labels = slices.Clone(r.Labels)
	}
	if start != nil && start.content != nil && !start.extended {
		rec.input, start.extended = append(start.input, r.Input[start.items:]...), true
	} else {
		const pointerBytes = 8
		rec.input, rec.bytes = slices.Clone(r.Input), pointerBytes*rec.items
	}
	if res.Overlap.LongWrite > 0 {
		rec.expires = lifetimes.Cover(r.Time).Expires
	}
	for i := 0; i < len(res.Plan.Boundaries) && !res.Plan.Dense; i++ {
		if b := &res.Plan.Boundaries[i]; res.Plan.Write(i) != ttl.Unset {
			rec.writes = append(rec.writes, write{b.Item, b.Place().In(r).ID})
		}
	}
	return rec
}

// itemAt is like [prompt.Request.ItemAt].
func (c *content) itemAt(index int32) *prompt.Item {
	switch index {
	case prompt.ItemTools:
		return c.tools
	case prompt.ItemSchema:
		return c.schema
	case prompt.ItemInstructions:
		return c.instructions
	}
	return c.input[index]
}

// messagesFrom returns the messages from an index on, which may be that of the instructions.
func (c *content) messagesFrom(index int32) []*prompt.Item {
	if index == prompt.ItemInstructions {
		return slices.Concat([]*prompt.Item{c.instructions}, c.input)
	}
	return c.input[index:]
}

// path names a place in a record that has its content.
func (r *record) path(p prompt.Place) string {
	request := prompt.Request{Options: r.options, Input: r.input, Inherited: int(r.inherited)}
	switch r.detail {
	case prompt.Messages:
	case prompt.TokenCounts:
		request.Grade = prompt.UsageOnly
	case prompt.BlockHashes:
		request.Trace.BlockTokens = 1
	}
	return p.Path(&request)
}

// follow notes that the request had some tokens in common with an earlier one.
func (r *record) follow(earlier *record, tokens int) {
	r.basis = earlier.serial
	if r.time <= earlier.expires {
		r.oldTokens, r.oldReadable = int32(tokens), earlier.readableUpTo(tokens)
	}
}

// readableUpTo returns since when the request's first tokens could have been read,
// had it and the requests before it written them.
func (r *record) readableUpTo(tokens int) ttl.Time {
	if r.oldTokens > 0 && tokens < int(r.oldTokens)+notable/4 { // a changed text varies in length
		return min(r.readable, r.oldReadable)
	}
	return r.readable
}

func (r *record) longLived() bool { return r.expires > r.time.Add(r.shortLife) }

func (s *settings) chat() bool { return s.options.API == prompt.Chat }

// field returns the name of a field in the request's API.
func (s *settings) field(responses, chat string) string {
	if s.chat() {
		return chat
	}
	return responses
}

// canExtend reports whether an older model could keep the request's entries longer.
func (s *settings) canExtend() bool {
	return s.model.Cache.Retention == catalog.ExtendedDefault && s.shortLife < catalog.ExtendedLife
}

// minimum returns the shortest prefix that the request's model caches.
func (s *settings) minimum() int {
	if s.detail == prompt.BlockHashes { // it has its own steps (O4)
		return catalog.MinimumPrefix
	}
	return max(catalog.MinimumPrefix, s.model.Cache.Minimum())
}

func isReply(item *prompt.Item) bool       { return item.Role == prompt.Assistant }
func isUserMessage(item *prompt.Item) bool { return item.Role == prompt.User }
func isResult(item *prompt.Item) bool      { return item.Role == prompt.Tool }
func hasReply(items []*prompt.Item) bool   { return slices.ContainsFunc(items, isReply) }

func idOf(item *prompt.Item) prompt.Hash {
	if item == nil {
		return 0
	}
	return item.ID
}

func blocksOf(item *prompt.Item) []prompt.Block {
	if item == nil {
		return nil
	}
	return item.Blocks
}

func tokensOf(items ...*prompt.Item) (tokens int) {
	for _, item := range items {
		for i := range item.Blocks {
			tokens += int(item.Blocks[i].Tokens)
		}
	}
	return tokens
}

func countOf(items []*prompt.Item, is func(*prompt.Item) bool) (n int) {
	for _, item := range items {
		if is(item) {
			n++
		}
	}
	return n
}
