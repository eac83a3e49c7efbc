package scenarios

import (
	"slices"

	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/replay"
	"github.com/cachecast/cachecast/summary"
)

// A Result says how a scenario fared.
type Result struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	File        string `json:"file,omitempty"`
	Passed      bool   `json:"passed"`
	// Seeds are those that every assertion was checked under, if there were any.
	Seeds  []uint64 `json:"seeds,omitempty"`
	Checks []Check  `json:"checks"`
	// Notes say what a [Regression] could not compare with its like.
	Notes []string `json:"notes,omitempty"`
	// SavedIsOlder says that its summary was saved under the rules of an earlier release.
	SavedIsOlder bool `json:"saved_is_older,omitzero"`
	// Variants holds the baseline's summary and then the others', under the first seed.
	Variants []*summary.Summary `json:"variants"`
	// Inputs are the files that were read, and Logs is the scenario's: nil for a workload.
	Inputs []string `json:"-"`
	Logs   []string `json:"-"`
}

// A Check is the outcome of one assertion.
type Check struct {
	Assertion string `json:"assertion"`
	Line      int    `json:"line,omitzero"` // in Result.File
	Passed    bool   `json:"passed"`
	// Values holds each metric that it names, a float64 or a bool, and Actual is
	// the assertion with the value of each side. With seeds, they are from the first
	// that failed, or else the first.
	Actual      string         `json:"actual"`
	Values      map[string]any `json:"values"`
	FailedSeeds []uint64       `json:"failed_seeds,omitempty"`
	// Allowance is "rejected" or "left_out" if the check comes from [Allowances].
	Allowance string `json:"allowance,omitempty"`
}

// An Outcome is what replaying one variant gave.
type Outcome struct {
	Summary *summary.Summary
	// Causes, by name, are needed only if an assertion reads them.
	Causes map[string]CauseTotal
}

// A CauseTotal is what one cause of misses adds up to.
type CauseTotal = explain.Total

// Evaluate checks the scenario on replays that the caller made: the baseline's,
// and then one for each variant in order. It does not use the scenario's traffic.
func (s *Scenario) Evaluate(outcomes ...Outcome) (*Result, error) {
	c, err := s.compile()
	if err != nil {
		return nil, err
	}
	return s.evaluate(c.assertions, outcomes)
}

func (s *Scenario) evaluate(assertions []*assertion, outcomes []Outcome) (*Result, error) {
	r := &Result{Name: s.Name, Description: s.Description, File: s.path, Inputs: s.files(), Logs: s.Logs}
	variants := map[string]*measured{}
	if s.Against != nil {
		variants[savedName] = measure(Outcome{Summary: s.Against.savedFor(nth(outcomes, 0).Summary)})
		r.SavedIsOlder = s.Against.older != nil
	}
	var unbilled []Check
	for i, v := range s.allVariants()[:min(len(outcomes), 1+len(s.Variants))] {
		summary := *outcomes[i].Summary
		summary.Name = v.Name
		variants[v.Name], r.Variants = measure(outcomes[i]), append(r.Variants, &summary)
		unbilled = append(unbilled, s.Allow.checks(v.Name, summary.Requests)...)
	}
	for _, a := range assertions {
		check, err := a.evaluate(variants)
		if err != nil {
			return nil, err
		}
		r.Checks = append(r.Checks, check)
	}
	if s.Against != nil {
		checks, notes, err := s.Against.check(nth(outcomes, 0).Summary, s.Settings)
		if err != nil {
			return nil, err
		}
		r.Checks, r.Notes = append(r.Checks, checks...), notes
	}
	r.Checks = append(r.Checks, unbilled...)
	r.Passed = r.Failures() == 0
	return r, nil
}

// allVariants returns the baseline, and then the others.
func (s *Scenario) allVariants() []replay.Variant {
	return append([]replay.Variant{{Name: run.Baseline}}, s.Variants...)
}

// Failures counts the checks that did not pass.
func (r *Result) Failures() (n int) {
	for _, c := range r.Checks {
		if !c.Passed {
			n++
		}
	}
	return n
}

// merge adds the result under one seed to r, which may be that very result.
func (r *Result) merge(seed uint64, other *Result) {
	r.Seeds, r.Passed = append(r.Seeds, seed), r.Passed && other.Passed
	for _, c := range other.Checks {
		i := slices.IndexFunc(r.Checks, func(mine Check) bool { return mine.Assertion == c.Assertion && mine.Line == c.Line })
		if i < 0 { // an allowance that only some seeds use
			i, r.Checks = len(r.Checks), append(r.Checks, c)
		}
		if mine := &r.Checks[i]; !c.Passed {
			if mine.Passed {
				*mine = c
			}
			mine.FailedSeeds = append(mine.FailedSeeds, seed)
		}
	}
}
