package scenarios

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/workload"
	"github.com/cachecast/cachecast/replay"
)

// Run replays the scenario's traffic and checks it. An assertion that does not
// hold is in the result; an error means that there is no answer.
func (s *Scenario) Run(ctx context.Context) (*Result, error) {
	return s.RunWith(ctx, replay.Input{})
}

// RunWith is like Run, and takes the standard input and progress callback of in.
func (s *Scenario) RunWith(ctx context.Context, in replay.Input) (*Result, error) {
	c, err := s.compile()
	if err != nil {
		return nil, err
	}
	if s.workloads != nil {
		return s.runSeeds(ctx, c)
	}
	explained := slices.ContainsFunc(c.variants, func(v run.Variant) bool { return readsCauses(c.assertions, v.Name) })
	input := run.Input{Paths: s.Logs, Stdin: in.Stdin, Progress: in.Progress, KeepText: explained || run.NeedText(c.variants)}
	log, err := input.Open(ctx, c.plan)
	if err != nil {
		return nil, s.locateRun(err)
	}
	defer log.Close()
	log.Progress = s.Progress
	outcomes, err := replayAll(ctx, log, slices.Clone(c.variants), c.assertions)
	if err != nil {
		return nil, s.locateRun(err)
	}
	r, err := s.evaluate(c.assertions, outcomes)
	if err == nil {
		r.Inputs = append(r.Inputs, log.Files()...)
	}
	return r, err
}

// RunAll runs scenarios in parallel, and returns their results in the same order.
// The error, if any, is that of the first scenario to have one.
func RunAll(ctx context.Context, all ...*Scenario) ([]*Result, error) {
	return inParallel(all, func(s *Scenario) (*Result, error) { return s.Run(ctx) })
}

// inParallel lets every job finish, so that which error it returns does not depend on timing.
func inParallel[T any](jobs []T, run func(T) (*Result, error)) ([]*Result, error) {
	results, errs := make([]*Result, len(jobs)), make([]error, len(jobs))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, job := range jobs {
		group.Go(func() error {
			results[i], errs[i] = run(job)
			return errs[i]
		})
	}
	if group.Wait() != nil {
		return nil, cmp.Or(errs...)
	}
	return results, nil
}

func (s *Scenario) runSeeds(ctx context.Context, c *compiled) (*Result, error) {
	if s.seeds == nil {
		return s.runWorkload(ctx, c, func(spec workload.Spec) workload.Spec { return spec })
	}
	results, err := inParallel(s.seeds, func(seed uint64) (*Result, error) {
		r, err := s.runWorkload(ctx, c, func(spec workload.Spec) workload.Spec { return spec.WithSeed(seed) })
		if err != nil {
			return nil, fmt.Errorf("%w (under seed %d)", err, seed)
		}
		return r, nil
	})
	if err != nil {
		return nil, err
	}
	for i, r := range results {
		results[0].merge(s.seeds[i], r)
	}
	return results[0], nil
}

// runWorkload generates each distinct workload once, for all the variants that share it.
func (s *Scenario) runWorkload(ctx context.Context, c *compiled, seeded func(workload.Spec) workload.Spec) (*Result, error) {
	specOf := func(v run.Variant) *workload.Spec {
		return cmp.Or(s.workloads[v.Name], s.workloads[run.Baseline])
	}
	pending := map[*workload.Spec][]Outcome{}
	var outcomes []Outcome
	for _, v := range c.variants {
		spec := specOf(v)
		if pending[spec] == nil {
			log, err := generate(ctx, seeded(*spec), c.plan)
			if err == nil {
				sharing := slices.DeleteFunc(slices.Clone(c.variants), func(other run.Variant) bool { return specOf(other) != spec })
				pending[spec], err = replayAll(ctx, log, sharing, c.assertions)
			}
			if err != nil {
				return nil, s.locateRun(err)
			}
		}
		outcomes, pending[spec] = append(outcomes, pending[spec][0]), pending[spec][1:]
	}
	return s.evaluate(c.assertions, outcomes)
}

func generate(ctx context.Context, spec workload.Spec, p *plan.Plan) (*run.Log, error) {
	facts, err := spec.Facts(ctx)
	if err != nil {
		return nil, err
	}
	return run.Traffic{Open: func() run.Reader { return spec.Reader() }, Facts: facts}.Log(ctx, p)
}

// replayAll replays variants in one pass, and explains those whose causes are read.
func replayAll(ctx context.Context, log *run.Log, variants []run.Variant, assertions []*assertion) ([]Outcome, error) {
	explainers := make([]*explain.Explainer, len(variants))
	for i, v := range variants {
		if !readsCauses(assertions, v.Name) {
			continue
		}
		explainers[i] = explain.New(explain.Options{})
		variants[i].Observe = func(c *run.Call) error {
			explainers[i].Explain(c)
			if v.Observe != nil {
				return v.Observe(c)
			}
			return nil
		}
	}
	summaries, err := log.Run(ctx, variants...)
	outcomes := make([]Outcome, len(summaries))
	for i, summary := range summaries {
		outcomes[i].Summary = summary
		if explainers[i] != nil {
			outcomes[i].Causes = explainers[i].Report().Causes
		}
	}
	return outcomes, err
}

func readsCauses(assertions []*assertion, variant string) bool {
	return slices.ContainsFunc(assertions, func(a *assertion) bool {
		return slices.ContainsFunc(a.metrics, func(m metric) bool { return m.variant == variant && m.section == causesSection })
	})
}

// locateRun puts an error from a replay at its variant, or else at the traffic.
func (s *Scenario) locateRun(err error) error {
	if bad, ok := errors.AsType[*run.VariantError](err); ok {
		for _, pair := range s.nodes.variants {
			if pair.Key.Text == bad.Name {
				return locateSetting(err, pair.Value)
			}
		}
	}
	return locate(err, s.nodes.traffic)
}
