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

// A feed is one job in a pass, with the unedited runs that it needs.
type feed struct {
	job
	// luck gives the requests' luck to a job that edits them, and blind gives the
	// blind forecast to one whose rules were fitted. Otherwise its own engine does.
	luck, blind *uneditedRun
}

// errJobFailed stops a pass that has no job left, or for the sake of one. The outcomes say why.
var errJobFailed = errors.New("a variant failed")

// runPass reads the traffic once for all the jobs, and returns the outcome of each.
// The error is for what stops them all.
func (l *Log) runPass(ctx context.Context, jobs []job, failFast bool) ([]outcome, error) {
	if len(jobs) == 0 {
		return nil, nil
	}
	feeds, traffic := l.newPass(jobs)
	defer l.reportProgress(int64(l.Facts().Requests))
	outcomes := make([]outcome, len(jobs))
	var failed atomic.Int32
	group, running := errgroup.WithContext(ctx)
	for i, f := range feeds {
		group.Go(func() error {
			// Set-up runs to its end, so that which job's error is reported does not depend on timing.
			session, err := newSession(f.job, l.editEnv(ctx, f.plan))
			if err == nil {
				err = traffic.consume(running, i, func(b *batch) error { return f.replay(b, session) })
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
			return traffic.consume(running, i, func(*batch) error { return nil }) // so that the others go on
		})
	}
	traffic.start(running, group)
	err := group.Wait()
	if errors.Is(err, errJobFailed) {
		return outcomes, nil
	}
	for i, o := range outcomes {
		if o.summary != nil && err == nil {
			l.annotate(o.summary, traffic.reader)
			o.summary.Notes = append(o.summary.Notes, jobs[i].notes...)
		}
	}
	return outcomes, err
}

// newPass returns a feed for each job, and the stream that they consume.
func (l *Log) newPass(jobs []job) ([]feed, *stream) {
	feeds, unedited := make([]feed, len(jobs)), uneditedRuns{model: l.plan.Model(), byKey: map[string]*uneditedRun{}}
	for i, j := range jobs {
		feeds[i].job = j
		if l.Facts().Billed && j.plan.FollowsBill() && j.plan.Edits() {
			feeds[i].luck = unedited.under(j.plan.With(j.fitted), true)
		}
		if !j.fitted.IsZero() {
			feeds[i].blind = unedited.under(j.plan, false)
		}
	}
	traffic := newStream(l.newResolvedReader(), len(jobs), len(unedited.byKey))
	traffic.progress = l.reportProgress
	return feeds, traffic
}

func (f *feed) replay(b *batch, s *Session) error {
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
