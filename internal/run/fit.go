package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/router"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
)

// A fit is what a log's bill shows about the rules, where it contradicts them.
type fit struct {
	findings []finding
	// models are those that the log has a bill for, the one with most requests first.
	models []string
	// baseline is the log's unedited replay, if there are no findings to change it.
	baseline atomic.Pointer[summary.Summary]
}

// A finding is one rule that one model's bill contradicts.
type finding struct {
	model  string
	change func(model string) plan.Change
	// outrankedBy is the setting with which a user decides the matter.
	outrankedBy *plan.Definition
	shows       string // completes "the bill shows that"
}

// Fitted returns the per-model settings that the log's bill calls for, and that
// every replay which follows the bill therefore has.
func (l *Log) Fitted(ctx context.Context) (plan.Change, error) {
	f, err := l.fit(ctx)
	if err != nil {
		return plan.Change{}, err
	}
	return f.changeFor(l.plan), nil
}

// findingsFor returns the findings that p does not overrule.
func (f *fit) findingsFor(p *plan.Plan) []finding {
	if !p.FollowsBill() || p.Engine.Rules != sim.Expected || p.Engine.PerModel != nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(f.findings), func(found finding) bool { return found.outrankedBy.In(p.Given) })
}

func (f *fit) changeFor(p *plan.Plan) (c plan.Change) {
	for _, found := range f.findingsFor(p) {
		c = c.With(found.change(found.model))
		// Like the rest of its luck, what is so of the main model goes with traffic
		// that is moved to one of which the bill says nothing.
		if to, ok := p.Engine.Catalog.Find(p.Model()); ok && found.model == f.models[0] && !slices.Contains(f.models, to.Name) {
			c = c.With(found.change(to.Name))
		}
	}
	return c
}

func (f *fit) notesFor(p *plan.Plan) (notes []summary.Note) {
	for _, found := range f.findingsFor(p) {
		notes = append(notes, summary.Notef("The bill shows that %s. Causes and what-ifs allow for it (%s).",
			found.shows, found.change(found.model)))
	}
	return notes
}

// fit returns the log's fit, which is made once.
func (l *Log) fit(ctx context.Context) (*fit, error) {
	l.shared.mu.Lock()
	defer l.shared.mu.Unlock()
	if l.shared.fit == nil {
		f, err := l.findFit(ctx)
		if err != nil {
			return nil, err
		}
		l.shared.fit = f
	}
	return l.shared.fit, nil
}

func (l *Log) findFit(ctx context.Context) (*fit, error) {
	p := l.plan.Unedited()
	if !l.Facts().Billed || !p.FollowsBill() || p.Engine.Rules != sim.Expected || p.Engine.PerModel != nil {
		return new(fit), nil
	}
	first := evidence{}
	outcomes, err := l.runPass(ctx, []job{{plan: p, observe: first.observe}}, false)
	if err != nil {
		return nil, err
	}
	tests := first.tests(p)
	jobs := make([]job, len(tests))
	for i, t := range tests {
		jobs[i] = job{plan: p.With(t.everywhere), observe: t.observe}
	}
	if _, err := l.runPass(ctx, jobs, false); err != nil {
		return nil, err
	}
	f := &fit{models: slices.Sorted(maps.Keys(first))}
	slices.SortStableFunc(f.models, func(a, b string) int { return first[b].requests - first[a].requests })
	for _, model := range f.models {
		f.findings = append(f.findings, first[model].findings(model, tests)...)
	}
	if len(f.findingsFor(p)) == 0 {
		f.baseline.Store(outcomes[0].summary)
	}
	return f, nil
}

// evidence holds, by model, how the forecast of a replay fared against the bill.
type evidence map[string]*modelEvidence

type modelEvidence struct {
	requests int
	// wrong counts reads that were off by a cacheable prefix or more. Of those,
	// atLeading are about the leading developer block.
	wrong, atLeading int
	writesLeading    bool
	// crowded holds the routers by which a group of the model passed the spill rate.
	crowded [router.Single]bool
	// byIdle counts expected hits, by the whole minutes that their entry had been idle.
	byIdle [catalog.ShortLife / time.Minute]hitsAndMisses
}

type hitsAndMisses struct{ hits, misses int }

func (e evidence) observe(c *Call) error {
	billed, ok := c.LoggedTokens()
	if !ok {
		return nil
	}
	res := c.Result
	m := e[res.Model.Name]
	if m == nil {
		m = &modelEvidence{writesLeading: c.Engine.Config().WritesLeading(res.Model)}
		e[res.Model.Name] = m
	}
	m.requests++
	expected := c.Forecast.Read
	if minutes := int(res.Idle / time.Minute); expected > 0 && minutes < len(m.byIdle) {
		if billed.Read < expected/2 {
			m.byIdle[minutes].misses++
		} else {
			m.byIdle[minutes].hits++
		}
	}
	if max(expected-billed.Read, billed.Read-expected) < catalog.MinimumPrefix {
		return nil
	}
	m.wrong++
	for policy := range m.crowded {
		m.crowded[policy] = c.Engine.Crowded(router.Policy(policy))
	}
	isAtIssue := func(b prompt.Boundary) bool {
		return b.Leading && max(expected, billed.Read) < int(b.Position)+catalog.MinimumPrefix
	}
	if res.Plan.LeadingMatters && slices.ContainsFunc(res.Plan.Boundaries, isAtIssue) {
		m.atLeading++
	}
	return nil
}

// A test is a replay with one rule read the other way.
type test struct {
	alternative
	evidence evidence
	// usual is the evidence without the change, of the models that it could yet explain.
	usual evidence
}

var errRefuted = errors.New("the rule explains no model's bill")

// observe gathers evidence, and ends the replay once it is too wrong to be favoured for any model.
func (t test) observe(c *Call) error {
	if err := t.evidence.observe(c); err != nil || !c.hasLogged {
		return err
	}
	model := c.Result.Model.Name
	if usual := t.usual[model]; usual != nil && !favours(t.evidence[model].wrong, usual.wrong) {
		delete(t.usual, model)
	}
	if len(t.usual) == 0 {
		return errRefuted
	}
	return nil
}

// leastWrong is the fewest wrong reads that can show a rule to be wrong: see favours.
const leastWrong = 4

// tests returns the replays that could put half of some model's wrong reads right.
func (e evidence) tests(p *plan.Plan) (tests []test) {
	for _, a := range alternatives {
		usual := maps.Clone(e)
		maps.DeleteFunc(usual, func(_ string, m *modelEvidence) bool { return m.wrong < leastWrong || !a.couldExplain(m) })
		if !a.setting.In(p.Given) && len(usual) > 0 {
			tests = append(tests, test{a, evidence{}, usual})
		}
	}
	return tests
}

func (m *modelEvidence) findings(model string, tests []test) (found []finding) {
	for _, t := range tests {
		if t.usual[model] != nil {
			found = append(found, finding{model, t.forModel, t.setting, "on " + model + ", " + t.condition})
		}
	}
	if lifetime, ok := m.earlyDeath(); ok && len(found) == 0 {
		shows := fmt.Sprintf("on %s, entries last about %s when idle", model, units.Duration(lifetime))
		change := func(model string) plan.Change { return plan.ModelLifetime.To(model, lifetime) }
		found = append(found, finding{model, change, plan.ExtraLife.Definition, shows})
	}
	return found
}

// favours reports whether a rule with so many wrong reads is clearly better than the
// usual one: it halves them, by two standard deviations of counts that are alike.
func favours(wrong, usual int) bool {
	return 2*wrong <= usual && float64(usual-wrong) >= 2*math.Sqrt(float64(usual+wrong))
}

// earlyDeath returns the idle time after which expected hits nearly always miss,
// if before it they mostly hit. Of cutoffs that fit equally, it takes the shortest,
// which is as long as entries are known to last.
func (m *modelEvidence) earlyDeath() (time.Duration, bool) {
	var all, late, best hitsAndMisses
	cutoff := 0
	for minutes, n := range slices.Backward(m.byIdle[:]) {
		all = hitsAndMisses{all.hits + n.hits, all.misses + n.misses}
		if minutes == 0 {
			break
		}
		late = all
		if late.misses-late.hits >= best.misses-best.hits {
			best, cutoff = late, minutes
		}
	}
	early := hitsAndMisses{all.hits - best.hits, all.misses - best.misses}
	// Nine in ten, since hits are seen after any idle time where misses have another cause.
	dies := best.misses >= 2*leastWrong && best.misses >= 9*best.hits && early.hits >= 2*early.misses && early.hits > 0
	return time.Duration(cutoff) * time.Minute, dies
}
