package edit

import (
	"slices"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/prompt"
)

// A branch is one line of a conversation, as a client that only appends would
// hold it. Its items follow the leading developer block, which stays each
// request's own.
type branch struct {
	sent []*prompt.Item // by the latest request, as logged
	full []*prompt.Item // with all put back; nil while that is the same as sent

	requests int
	pinned   int  // items at the start that the client keeps when it trims
	trimmed  bool // it has, so that pinned is known

	// In a usage-only log: the latest request's counts, and the spans made so far.
	input, output int32
	spans         int

	counts historyCounts // of items, in a ContextSurvey

	// compact_at has replaced this many items by a summary.
	compacted int
	summary   *prompt.Item
}

func (b *branch) items() []*prompt.Item {
	if b.full == nil {
		return b.sent
	}
	return b.full
}

// maxBranches bounds the lines that are followed under one conversation id:
// forks, helper agents, and side calls such as one for a title.
const maxBranches = 8

// A restorer puts back what a client trimmed, cleared, moved, rewrote or compacted.
type restorer struct {
	branches byConversation[[]*branch] // the latest used first
	aligner  aligner
	input    []*prompt.Item // the restored request's
}

func newRestorer() *restorer {
	return &restorer{branches: newByConversation[[]*branch]()}
}

// restore gives the draft its whole history, unless an earlier edit has, and
// returns its branch. It returns nil if it drops the request.
func (d *draft) restore() *branch {
	if d.branch != nil {
		return d.branch
	}
	if d.step.uncompacts && asksForCompaction(d.Request) {
		d.note("only compacted the history, and went with the log's own compactions", "")
		d.dropped = true
		return nil
	}
	if d.step.restorer == nil {
		d.step.restorer = newRestorer()
	}
	s := d.step.restorer
	b, did := s.follow(d.Request, d.model)
	if did == compacted && !d.step.uncompacts {
		b.full, b.pinned, b.trimmed = nil, 0, false
	}
	d.branch = b
	if b.full != nil {
		d.step.restored++
		s.input = append(append(s.input[:0], d.Input[:leadingItems(d.Request)]...), b.full...)
		setInput(d.change(), s.input)
	}
	return b
}

// asksForCompaction reports whether r's reply is a compacted history and no answer.
func asksForCompaction(r *prompt.Request) bool {
	output := r.Response.Output
	return len(output) > 0 && output[len(output)-1].IsCompaction()
}

// A clientEdit is what a client did to its history between two requests.
type clientEdit uint8

const (
	appended clientEdit = iota // or nothing, in a branch's first request
	rewrote
	trimmed
	compacted
)

// follow adds r to the branch that it continues, or to a new one.
func (s *restorer) follow(r *prompt.Request, model *catalog.Model) (*branch, clientEdit) {
	body := r.Input[leadingItems(r):]
	all, _ := s.branches.get(r)
	var b *branch
	var did clientEdit
	if r.Detail() == prompt.Messages {
		b, did = s.aligner.advance(all, body, r.Events.Has(prompt.Compacted))
	} else {
		b, did = advanceCounts(all, r, body, model)
	}
	b.requests++
	if i := slices.Index(all, b); i >= 0 {
		all = slices.Delete(all, i, i+1)
	}
	s.branches.put(r, slices.Insert(all[:min(len(all), maxBranches-1)], 0, b))
	return b, did
}

// compactedShare tells a compaction by counts alone: it leaves at most one part
// in so many of the prompt. In published Codex sessions each of 32 left 7% to
// 20%, while opencode's clearing of tool results nearly always left over a quarter.
const compactedShare = 4

// advanceCounts is [aligner.advance] for a usage-only request, whose items are spans.
func advanceCounts(all []*branch, r *prompt.Request, body []*prompt.Item, model *catalog.Model) (*branch, clientEdit) {
	b, did := new(branch), appended
	if len(all) > 0 {
		b = all[0]
	}
	usage := &r.Response.Usage
	growth, common := usage.Input.N-b.input, commonItems(b.sent, body)
	switch {
	case common == len(b.sent) && b.full == nil:
	case common == len(b.sent) && growth >= 0:
		b.full = append(b.full, body[common:]...)
	case growth >= 0:
		b.grow(r.Thread, growth)
	case r.Events.Has(prompt.Compacted) || usage.Input.N <= b.input/compactedShare:
		did = compacted
		b.grow(r.Thread, b.output) // the last reply is all that is known to be new
	case common > 0 && model != nil && !model.Cache.KeepsReasoning:
		// The model has dropped a turn's reasoning, as it would from any history.
		if b.full != nil || b.compacted > 0 {
			b.shrink(r.Thread, spanTokens(b.sent[common:]), growth)
		}
	default:
		did = rewrote
		b.grow(r.Thread, b.output)
	}
	b.sent = append(b.sent[:common], body[common:]...)
	b.input, b.output = usage.Input.N, usage.Output.N
	return b, did
}

// grow adds a span to the restored history.
func (b *branch) grow(thread prompt.Hash, tokens int32) {
	if b.full == nil {
		b.full = slices.Clone(b.sent)
	}
	b.spans++
	b.full = append(b.full, prompt.NewItem(prompt.User, prompt.Block{
		ID: thread.Then(prompt.Hash(b.spans)), Kind: prompt.Span, Basis: prompt.Logged, Tokens: max(1, tokens),
	}))
}

// shrink replaces the restored history's last tokens by a span that is longer by
// growth, which is negative. What was compacted stays so.
func (b *branch) shrink(thread prompt.Hash, tokens, growth int32) {
	items, removed := b.items(), int32(0)
	for len(items) > b.compacted && removed < tokens {
		removed += items[len(items)-1].Blocks[0].Tokens
		items = items[:len(items)-1]
	}
	b.full = append([]*prompt.Item{}, items...) // not nil, even if empty
	b.grow(thread, removed+growth)
}

func spanTokens(items []*prompt.Item) (tokens int32) {
	for _, item := range items {
		tokens += item.Blocks[0].Tokens
	}
	return tokens
}
