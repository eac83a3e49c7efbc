package view

import (
	"cmp"
	"slices"
	"time"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/totals"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/router"
	"github.com/cachecast/cachecast/sim"
)

const (
	maxLabels     = 8 // names that are followed, in the order first seen
	shownMachines = 7 // the last stands for all the rest
)

// gapLimits are the longest gaps in each bin of the reuse chart but the last.
var gapLimits = [...]time.Duration{
	10 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, catalog.ShortLife,
	time.Hour, 4 * time.Hour, catalog.LongLife, units.Day,
}

// A Collector watches one replay, and gathers in bounded memory what a Page shows
// beyond the summary. It is not safe for concurrent use.
type Collector struct {
	explainer *explain.Explainer
	config    *sim.Config
	routers   [router.Single + 1]bool // that some request went through

	steps    totals.Timeline[collectorStep, *collectorStep] // the same as the summary's
	gaps     [len(gapLimits) + 1]reuse
	machines [shownMachines]totals.Totals
	cold     totals.Totals // what miss_rate sent to a cold machine
	all      account

	minute router.Window[prompt.Hash]
	recent map[prompt.Hash]int // requests in the minute, by routing group

	models, keys ledger[string]
	labels       []*labelLedger
	prefixes     ledger[prompt.Hash]
}

type collectorStep struct {
	peak   int // requests in a minute, of any one routing group
	logged totals.Comparison
}

// Merge widens the step to cover another.
func (s *collectorStep) Merge(o *collectorStep) {
	s.peak = max(s.peak, o.peak)
	s.logged.Merge(&o.logged)
}

// reuse counts tokens that an earlier request had too.
type reuse struct{ read, missed int }

// prefixFacts say which prefix an account is for.
type prefixFacts struct {
	// Of its first request:
	example prompt.Source
	model   string
	size    int // tokens
	// What all its requests have in common:
	key    string
	labels []prompt.Label
	change string // how it varies, if the account is for many prefixes
}

type labelLedger struct {
	name string
	ledger[string]
}

// NewCollector returns a collector that passes each call to an explainer, which must
// get them from nowhere else.
func NewCollector(x *explain.Explainer) *Collector {
	return &Collector{explainer: x, recent: map[prompt.Hash]int{}}
}

// Report returns the causes of the misses so far.
func (s *Collector) Report() *explain.Report { return s.explainer.Report() }

// Observe takes each call of a replay in turn. It never fails.
func (s *Collector) Observe(c *run.Call) error {
	explanation := s.explainer.Explain(c)
	var load int
	if explanation != nil {
		load = s.load(c) // calls that are not counted fill machines too
	}
	if !c.Counted {
		return nil
	}
	step, res := s.steps.At(c.Request.Time), c.Result
	if explanation == nil {
		return nil
	}
	s.config = c.Engine.Config()
	s.routers[s.config.Policy(res.Model, c.Request)] = true
	step.peak = max(step.peak, load)
	if res.Machine == sim.ColdMachine {
		s.cold.Add(res)
	} else {
		s.machines[min(res.Machine, shownMachines-1)].Add(res)
	}
	if logged, ok := c.LoggedTokens(); ok {
		step.logged.Add(logged, c.Blind, &res.Rates)
	}
	bin, _ := slices.BinarySearch(gapLimits[:], explanation.Gap)
	s.gaps[bin].read += res.Tokens.Read
	s.gaps[bin].missed += max(0, explanation.Reusable-res.Tokens.Read)
	s.enter(c, explanation)
	return nil
}

// load counts a request in its routing group, and returns the group's requests
// in the last minute.
func (s *Collector) load(c *run.Call) int {
	now := c.Engine.Now()
	for group, ok := s.minute.Leave(now); ok; group, ok = s.minute.Leave(now) {
		s.recent[group]--
		if s.recent[group] == 0 {
			delete(s.recent, group)
		}
	}
	s.minute.Add(now, c.Result.Group)
	s.recent[c.Result.Group]++
	return s.recent[c.Result.Group]
}

// enter adds a request to the accounts of its model, key, labels and prefix.
func (s *Collector) enter(c *run.Call, e *explain.Explanation) {
	res := c.Result
	var avoidable billing.Amount
	for i := range e.Causes {
		avoidable += e.Causes[i].Avoidable
	}
	for _, label := range c.Request.Labels {
		if len(s.labels) < maxLabels && !slices.ContainsFunc(s.labels, func(l *labelLedger) bool { return l.name == label.Name }) {
			l := &labelLedger{name: label.Name}
			if s.all.totals != (totals.Totals{}) {
				*l.At("") = s.all // no earlier request had the label
			}
			s.labels = append(s.labels, l)
		}
	}
	// A request without a key or label is entered under "", so that each table adds up to the bill.
	s.all.add(res, avoidable)
	s.models.open(res.Model.Name).add(res, avoidable)
	s.keys.open(c.Request.Options.Key).add(res, avoidable)
	for _, l := range s.labels {
		l.open(c.Request.Label(l.name)).add(res, avoidable)
	}
	s.enterPrefix(c, e, avoidable)
}

func (s *Collector) enterPrefix(c *run.Call, e *explain.Explanation, avoidable billing.Amount) {
	r, res := c.Request, c.Result
	boundaries := res.Layout.Ends
	if res.Plan.Dense {
		boundaries = res.Plan.Boundaries
	}
	i := slices.IndexFunc(boundaries, func(b prompt.Boundary) bool { return b.Position >= catalog.MinimumPrefix })
	if i < 0 {
		return
	}
	// A prefix with a timestamp in it is never sent twice. With an account each,
	// the most wasteful of all would be thousands of rows of a cent.
	name, change := boundaries[i].Key, ""
	if s.prefixes.Find(name) == nil && res.Tokens.Read == 0 {
		change = changeOfContent(e)
		if change != "" {
			s.prefixes.open(name) // for its next request, if there is one
			name = prompt.HashString(res.Model.Name + "\x00" + change)
		}
	}
	a := s.prefixes.open(name)
	a.add(res, avoidable)
	if a.prefix == nil {
		a.prefix = &prefixFacts{r.Source, res.Model.Name, int(boundaries[i].Position), r.Options.Key, slices.Clone(r.Labels), change}
	}
	if a.prefix.key != r.Options.Key {
		a.prefix.key = ""
	}
	a.prefix.labels = slices.DeleteFunc(a.prefix.labels, func(l prompt.Label) bool { return r.Label(l.Name) != l.Value })
}

// changeOfContent says how a request's tools or input differ from an earlier one's, if that cost anything.
func changeOfContent(e *explain.Explanation) string {
	for i := range e.Causes {
		if why := &e.Causes[i]; why.Tokens > 0 && (why.Cause == explain.ToolsChanged || why.Cause == explain.InputChanged) {
			return cmp.Or(string(why.Change), why.Cause.String())
		}
	}
	return ""
}
