package run

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/totals"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/router"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
	"github.com/cachecast/cachecast/ttl"
)

// maxReasons bounds the reasons for skipping that are told apart.
const maxReasons = 100

// A tally gathers the counted calls of one replay into a Summary.
type tally struct {
	timeline    totals.Timeline[totals.Totals, *totals.Totals]
	first, last ttl.Time
	dated       bool
	untimed     int
	uncounted   int
	followable  int // requests whose log has counts to follow

	conversations     int
	grades            [prompt.UsageOnly + 1]int
	lost              map[string]bool
	logged, estimated int // input tokens
	added             [prompt.FromKeepAlive + 1]totals.Totals
	skipped           map[string]*summary.Skipped
	catalog           *catalog.Catalog

	load     summary.Load
	spilled  int
	minute   router.Window[int] // tokens of each recent request
	requests int                // in minute
	tokens   int                // in minute

	routes   totals.Routes
	regional totals.Totals // of the requests that pay the regional fee
	region   string        // of the first of them

	reconciler reconciler
	grouper    grouper
}

func newTally(p *plan.Plan) *tally {
	return &tally{
		first: ttl.Forever, last: ttl.Never,
		lost: map[string]bool{}, skipped: map[string]*summary.Skipped{}, catalog: p.Engine.Catalog,
		grouper: grouper{fields: p.By},
	}
}

func (t *tally) add(c *Call, isFirst bool) {
	r, res := c.Request, c.Result
	t.first, t.last = min(t.first, r.Time), max(t.last, r.Time)
	t.timeline.At(t.last).Add(res)
	var one totals.Comparison
	if c.hasLogged {
		one.Add(c.logged, c.Blind, &res.Rates)
	}
	if c.hasLogged || r.Luck.Billed {
		t.followable++
	}
	if len(t.grouper.fields) > 0 {
		t.grouper.add(c, &one)
	}
	if r.Origin != prompt.FromLog {
		t.added[r.Origin].Add(res)
	}
	if res.Outcome != sim.Replayed {
		t.skip(c)
		return
	}
	if isFirst {
		t.conversations++
	}
	t.dated = t.dated || r.Clock == prompt.Dated
	if r.Clock == prompt.Assumed && r.Origin == prompt.FromLog {
		t.untimed++
	}
	t.grades[r.Grade]++
	if r.Grade == prompt.Lossy && len(t.lost) < maxReasons {
		t.lost[r.Lost] = true
	}
	t.logged += res.Layout.Logged
	t.estimated += res.Layout.Estimated
	t.addLoad(res)
	if res.RegionalFee {
		t.regional.Add(res)
		t.region = cmp.Or(t.region, r.Options.Region)
	}
	t.routes.Add(r, res)
	t.reconciler.add(c, &one)
}

func (t *tally) addLoad(res *sim.Result) {
	t.load.Machines = max(t.load.Machines, res.Machine+1, 1)
	if res.Machine > 0 {
		t.spilled++
	}
	for tokens, ok := t.minute.Leave(t.last); ok; tokens, ok = t.minute.Leave(t.last) {
		t.requests, t.tokens = t.requests-1, t.tokens-tokens
	}
	tokens := res.Layout.Tokens + res.Tokens.Output
	t.minute.Add(t.last, tokens)
	t.requests, t.tokens = t.requests+1, t.tokens+tokens
	t.load.PeakRequests, t.load.PeakTokens = max(t.load.PeakRequests, t.requests), max(t.load.PeakTokens, t.tokens)
}

func (t *tally) skip(c *Call) {
	outcome, reason := c.Result.Outcome.String(), c.Result.Reason
	if t.skipped[reason] == nil && len(t.skipped) >= maxReasons {
		reason = "other reasons for being " + strings.ReplaceAll(outcome, "_", " ")
	}
	s := t.skipped[reason]
	if s == nil {
		s = &summary.Skipped{Outcome: outcome, Reason: reason, Example: c.Request.Source}
		if reason == c.Result.Reason {
			s.Fix = fixFor(c, t.catalog)
		}
		t.skipped[reason] = s
	}
	s.Requests++
}

// fixFor names the flag that would include a request that was left out.
func fixFor(c *Call, models *catalog.Catalog) string {
	switch name := c.Request.Options.Model; {
	case c.Result.Outcome != sim.LeftOut, c.Request.LeftOut != "":
		return ""
	case name == "":
		return "--model MODEL"
	case c.Result.Model == nil:
		if meant, ok := models.Meant(name); ok {
			return "--alias " + name + "=" + meant.Name
		}
		return "--alias " + name + "=MODEL or --prices FILE"
	}
	return "--prices FILE"
}

func (t *tally) summarize() *summary.Summary {
	s := &summary.Summary{Schema: summary.Schema, Load: t.load, Logged: t.reconciler.summarize()}
	s.Timeline, s.Figures = totals.Steps(&t.timeline)
	s.By, s.Groups = t.grouper.summarize()
	s.Requests.Untimed, s.Requests.Uncounted = t.untimed, t.uncounted
	if t.first <= t.last {
		s.Period = summary.Period{Start: t.first.UTC(), End: t.last.UTC(), Seconds: t.last.Sub(t.first).Seconds(), Dated: t.dated}
	}
	if replayed := s.Requests.Replayed; replayed > 0 {
		s.Routes = t.routes.Figures()
		served := s.Whole().Served
		s.Conversations = max(1, t.conversations)
		s.CostPer = summary.CostPer{
			Request:      s.Cost.Total / summary.USD(max(1, served)),
			Conversation: s.Cost.Total / summary.USD(s.Conversations),
		}
		s.Load.SpilledShare = units.Ratio(t.spilled, replayed)
	}
	s.Grades = summary.Grades{
		Exact:     t.grades[prompt.Exact],
		Lossy:     t.grades[prompt.Lossy],
		UsageOnly: t.grades[prompt.UsageOnly],
		Lost:      slices.Sorted(maps.Keys(t.lost)),
	}
	input := s.Tokens.Input
	s.Basis = summary.Basis{
		Counted:   units.Ratio(input-t.logged-t.estimated, input),
		Logged:    units.Ratio(t.logged, input),
		Estimated: units.Ratio(t.estimated, input),
	}
	for origin := range t.added {
		if f := t.added[origin].Figures(); f.Requests != (summary.Requests{}) {
			s.Added = append(s.Added, summary.Added{Kind: prompt.Origin(origin).String(), Figures: f})
		}
	}
	if f := t.regional.Figures(); f.Requests.Replayed > 0 {
		s.Notes = append(s.Notes, summary.Notef(`The cost has %s of regional fee (10%%), for %s with a region such as %.40q. `+
			`If that is only where your service runs, log the region as "global".`,
			units.USD(f.Cost.Total*(1-1/catalog.RegionalFactor)), units.Plural(f.Requests.Replayed, "request"), t.region))
	}
	for _, skipped := range t.skipped {
		s.Skipped = append(s.Skipped, *skipped)
	}
	slices.SortFunc(s.Skipped, func(a, b summary.Skipped) int { return cmp.Or(b.Requests-a.Requests, cmp.Compare(a.Reason, b.Reason)) })
	return s
}
