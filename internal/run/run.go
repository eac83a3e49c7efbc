package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/cachecast/cachecast/internal/store"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
)

// A batch is some consecutive requests that every variant reads. It is small
// enough to stay in a processor's cache, however large the prompts are.
type batch struct {
	requests []prompt.Request
	readers  atomic.Int32 // variants that have yet to finish with it
}

const (
	batchRequests = 64
	batchBytes    = 1 << 20
	batchCount    = 8
)

// Run replays the variants in parallel, in one pass over the log, and returns
// their summaries in the same order.
func (l *Log) Run(ctx context.Context, variants ...Variant) ([]*summary.Summary, error) {
	if len(variants) == 0 {
		return nil, nil
	}
	configs := make([]*config, len(variants))
	for i, v := range variants {
		var err error
		if configs[i], err = configureVariant(l.settings, v); err != nil {
			return nil, v.describe(err)
		}
		if configs[i].read.KeepText && !l.hasText {
			return nil, v.describe(errors.New("it needs prompt text; open the log with Input.KeepText"))
		}
	}
	free := make(chan *batch, batchCount)
	for range batchCount {
		free <- new(batch)
	}
	summaries, failures := make([]*summary.Summary, len(variants)), make([]error, len(variants))
	feeds := make([]chan *batch, len(variants))
	group, running := errgroup.WithContext(ctx)
	for i, v := range variants {
		feeds[i] = make(chan *batch, batchCount)
		group.Go(func() error {
			// Set-up runs to its end, so that which variant's error is reported does not depend on timing.
			session, err := newSession(configs[i], v, l.editEnv(ctx, v))
			if err == nil {
				summaries[i], err = consume(running, session, feeds[i], free)
			}
			if failures[i] = v.describe(err); summaries[i] != nil {
				return nil // it failed, if at all, after the last request: let the others finish
			}
			return failures[i]
		})
	}
	p := l.newPass()
	group.Go(func() error { return produce(running, p, feeds, free) })
	err := group.Wait()
	if i := slices.IndexFunc(failures, func(err error) bool { return err != nil && !errors.Is(err, context.Canceled) }); i >= 0 {
		err = failures[i]
	}
	if err != nil {
		return nil, err
	}
	for _, s := range summaries {
		l.annotate(s, p)
	}
	return summaries, nil
}

// produce sends every request to every feed, and then closes the feeds.
func produce(ctx context.Context, p *pass, feeds []chan *batch, free chan *batch) error {
	for more := true; more; {
		var b *batch
		select {
		case b = <-free:
		case <-ctx.Done():
			return ctx.Err()
		}
		b.requests = b.requests[:0]
		for bytes := 0; len(b.requests) < batchRequests && bytes < batchBytes; {
			b.requests = slices.Grow(b.requests, 1)
			r := &b.requests[:len(b.requests)+1][len(b.requests)] // keeps the slices of its last use
			var err error
			if more, err = p.Next(r); err != nil {
				return err
			} else if !more {
				break
			}
			b.requests, bytes = b.requests[:len(b.requests)+1], bytes+weight(r)
		}
		b.readers.Store(int32(len(feeds)))
		for _, feed := range feeds {
			feed <- b // a feed has room for every batch
		}
	}
	for _, feed := range feeds {
		close(feed)
	}
	return nil
}

// weight returns about how many bytes a request adds to a batch, and to its
// replay, if it shares no item with another.
func weight(r *prompt.Request) int {
	const boundaryBytes = 64 // for a block whose content the batch does not hold
	inherited := min(r.Inherited, len(r.Input))
	bytes := boundaryBytes*(inherited+len(r.Trace.IDs)) + r.Tools.Weight() + r.Schema.Weight() + r.Instructions.Weight()
	for _, items := range [...][]*prompt.Item{r.Input[inherited:], r.Response.Output} {
		for _, item := range items {
			bytes += item.Weight()
		}
	}
	return bytes
}

// consume replays one feed. The summary is nil unless the feed was read to its end.
func consume(ctx context.Context, s *Session, feed <-chan *batch, free chan<- *batch) (*summary.Summary, error) {
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case b, ok := <-feed:
			if !ok {
				return s.finish()
			}
			for i := range b.requests {
				if err := s.Add(&b.requests[i]); err != nil {
					return nil, err
				}
			}
			if b.readers.Add(-1) == 0 {
				free <- b
			}
		}
	}
}

// annotate adds what reading the log found to a summary.
func (l *Log) annotate(s *summary.Summary, p *pass) {
	if l.parsed != nil {
		s.Requests.Duplicates, s.Requests.Invalid = l.Dropped()
		s.Notes = append(s.Notes, l.Notes()...)
	}
	if cursor, ok := p.reader.(*store.Cursor); ok {
		s.Requests.Duplicates += cursor.Duplicates()
	}
	if n := s.Requests.Duplicates; n > 0 {
		s.Notes = append(s.Notes, units.Plural(n, "line")+" repeated a call that was already counted.")
	}
	if n := s.Requests.Untimed; n > 0 {
		interval := cmp.Or(l.settings["interval"], units.Duration(defaultInterval))
		s.Notes = append(s.Notes, fmt.Sprintf("%s had no time, and followed the line before by %s (--interval).", units.Plural(n, "request"), interval))
	}
	if p.resolver != nil {
		findings := p.resolver.Findings()
		s.MissingTurns, s.Notes = findings.Sampled, append(s.Notes, findings.Notes()...)
	}
}
