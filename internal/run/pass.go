package run

import (
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/summary"
)

// A job is one variant's part in a pass.
type job struct {
	name    string
	plan    *plan.Plan
	fitted  plan.Change // what the bill shows about the rules
	notes   []summary.Note
	observe func(*Call) error
}

// An outcome is a job's summary, or why it has none.
type outcome struct {
	summary *summary.Summary
	err     error
}

// A pass reads the traffic once, resolves its history, and hands it in batches to jobs.
// All of these run in parallel.
type pass struct {
	log    *Log
	reader *resolvedReader
	feeds  []*feed

	free, unresolved chan *batch
	// most bounds the requests of the next batch. No result depends on it.
	most atomic.Int32
}

// A feed is one job in a pass.
type feed struct {
	job
	batches chan *batch
	// luck gives the requests' luck to a job that edits them, and blind gives the
	// blind forecast to one whose rules were fitted. Otherwise its own engine does.
	luck, blind *uneditedRun
}

// errJobFailed stops a pass that has no job left, or for the sake of one. The outcomes say why.
var errJobFailed = errors.New("a variant failed")

// runPass returns the outcome of each job. The error is for what stops them all.
func (l *Log) runPass(ctx context.Context, jobs []job, failFast bool) ([]outcome, error) {
	if len(jobs) == 0 {
		return nil, nil
	}
	p := l.newPass(jobs)
	outcomes := make([]outcome, len(jobs))
	var failed atomic.Int32
	group, running := errgroup.WithContext(ctx)
	for i, f := range p.feeds {
		group.Go(func() error {
			// Set-up runs to its end, so that which job's error is reported does not depend on timing.
			session, err := newSession(f.job, l.editEnv(ctx, f.plan))
			if err == nil {
				err = p.consume(running, f, session)
			}
			switch {
			case err == nil:
				outcomes[i].summary, outcomes[i].err = session.finish()
				return nil
			case running.Err() != nil && errors.Is(err, running.Err()):
				return err
			}
			outcomes[i].err = err
			if failed.Add(1) == int32(len(jobs)) || failFast {
				return errJobFailed
			}
			return p.consume(running, f, nil)
		})
	}
	group.Go(func() error { return p.read(running) })
	group.Go(p.resolve)
	err := group.Wait()
	if errors.Is(err, errJobFailed) {
		return outcomes, nil
	}
	for i, o := range outcomes {
		if o.summary != nil && err == nil {
			l.annotate(o.summary, p.reader)
			o.summary.Notes = append(o.summary.Notes, jobs[i].notes...)
		}
	}
	return outcomes, err
}

func (l *Log) newPass(jobs []job) *pass {
	p := &pass{log: l, reader: l.newResolvedReader(), free: make(chan *batch, batchCount), unresolved: make(chan *batch, batchCount)}
	p.most.Store(batchRequests)
	unedited := uneditedRuns{model: l.plan.Model(), byKey: map[string]*uneditedRun{}}
	for _, j := range jobs {
		f := &feed{job: j, batches: make(chan *batch, batchCount)}
		if l.Facts().Billed && j.plan.FollowsBill() && j.plan.Edits() {
			f.luck = unedited.under(j.plan.With(j.fitted), true)
		}
		if !j.fitted.IsZero() {
			f.blind = unedited.under(j.plan, false)
		}
		p.feeds = append(p.feeds, f)
	}
	for range batchCount {
		p.free <- &batch{expected: make([][]expectation, len(unedited.byKey))}
	}
	return p
}

// read fills batches with the requests as they were logged.
func (p *pass) read(ctx context.Context) error {
	defer close(p.unresolved)
	for more := true; more; {
		select {
		case b := <-p.free:
			var err error
			more, err = b.read(p.reader.reader, int(p.most.Load()))
			if err != nil {
				return err
			}
			p.unresolved <- b // it has room for every batch, and so has a feed
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// resolve completes each batch and sends it to every feed, and then closes the feeds.
func (p *pass) resolve() error {
	done, total := int64(0), int64(p.log.Facts().Requests)
	defer p.log.reportProgress(total, total)
	for b := range p.unresolved {
		if err := p.reader.resolveAll(b.requests); err != nil {
			return err
		}
		p.most.Store(int32(b.fitting()))
		done += int64(len(b.requests))
		p.log.reportProgress(min(done, total), total)
		b.readers.Store(int32(len(p.feeds)))
		for _, f := range p.feeds {
			f.batches <- b
		}
	}
	for _, f := range p.feeds {
		close(f.batches)
	}
	return nil
}

// consume replays a feed to its end or its first error. A nil session passes over it.
func (p *pass) consume(ctx context.Context, f *feed, s *Session) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case b, ok := <-f.batches:
			if !ok {
				return nil
			}
			err := f.replay(b, s)
			if b.readers.Add(-1) == 0 {
				p.free <- b
			}
			if err != nil {
				return err
			}
		}
	}
}

func (f *feed) replay(b *batch, s *Session) error {
	if s == nil {
		return nil
	}
	s.fetched += b.prefetch()
	luck, blind := f.luck.expect(b), f.blind.expect(b)
	for i := range b.requests {
		if luck != nil {
			s.luck = luck[i].luck
		}
		if blind != nil {
			s.blind = &blind[i].tokens
		}
		if err := s.Add(&b.requests[i]); err != nil {
			return err
		}
	}
	return nil
}
