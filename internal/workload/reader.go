package workload

import (
	"context"
	"slices"

	"github.com/cachecast/cachecast/internal/store"
	"github.com/cachecast/cachecast/prompt"
)

// sourceName stands for the file of a generated request. Its line is its line in the log.
const sourceName = "workload"

// A Reader yields a workload's requests in time order, as a parser would yield
// them from its log, except that prose has no text. Its memory follows the open
// conversations.
type Reader struct {
	streams        []*stream
	lines          int
	counted, limit int // requests
	err            error
}

// Reader starts a pass. Every pass yields the same requests.
func (s Spec) Reader() *Reader {
	reader, d := &Reader{limit: s.limit()}, newDefiner()
	for i, p := range s.parts() {
		stream, err := newStream(p, i, d)
		if err != nil {
			return &Reader{err: err}
		}
		reader.streams = append(reader.streams, stream)
	}
	return reader
}

// Next overwrites r, reusing its slices, and reports whether there was a request.
func (g *Reader) Next(r *prompt.Request) (bool, error) {
	if g.err != nil || g.counted == g.limit {
		return false, g.err
	}
	var first *stream
	earliest := never
	for _, s := range g.streams {
		if due, _ := s.due(); due < earliest {
			first, earliest = s, due
		}
	}
	if first == nil {
		return false, nil
	}
	g.lines++
	g.err = first.next(r)
	if !first.compacted.byEvent {
		g.counted++
	}
	r.Source = prompt.Source{File: sourceName, Line: g.lines}
	return g.err == nil, g.err
}

// each passes over the requests. One is valid only until visit returns.
func (s Spec) each(ctx context.Context, visit func(*prompt.Request) error) error {
	var r prompt.Request
	for reader := s.Reader(); ctx.Err() == nil; {
		if ok, err := reader.Next(&r); !ok {
			return err
		}
		if err := visit(&r); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// Facts says what the workload holds, as run.Traffic needs it. It takes a pass.
func (s Spec) Facts(ctx context.Context) (store.Facts, error) {
	facts := store.Facts{Text: true, Generated: true}
	err := s.each(ctx, func(r *prompt.Request) error {
		facts.Requests++
		if facts.Requests == 1 {
			facts.First = r.Time
		}
		facts.Last = r.Time
		facts.Reasoning = facts.Reasoning || slices.ContainsFunc(r.Input, (*prompt.Item).IsReasoning)
		return nil
	})
	return facts, err
}
