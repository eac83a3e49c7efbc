package advise

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/ttl"
)

// A family is a group of requests, and the search for its setup.
type family struct {
	group
	traits
	shape
	schedule schedule
	today    *bill // on the whole log
	example  prompt.Source
	labels   []prompt.Label // that every request has

	rate    float64 // the share of conversations to sample
	room    int     // work that the sample may still take
	threads map[prompt.Hash]bool
	sampled []*prompt.Request
	skipped int // requests that the sample lacks
	sample  *run.Log

	trials    []*trial // on the sample; the first is today's setup
	hindsight []setup  // finalists that only the held-out requests made so
	// plain is the chosen setup that leaves prompts alone. altered, unless nil,
	// is a better one that does not.
	plain, altered setup
	notes          []string
}

func (f *family) plainSetup() setup { return f.plain }

func (f *family) advised() setup {
	if f.altered != nil {
		return f.altered
	}
	return f.plain
}

// thinned reports whether the sample lacks some of the family's requests.
func (f *family) thinned() bool { return f.skipped > 0 }

// The samples together take a share of the log's work, within limits.
const (
	sampleShare     = 16
	leastSampleWork = 150_000
	mostSampleWork  = 600_000
)

// work estimates what it takes to hold and replay a request, in blocks.
func work(c *run.Call) int {
	const perRequest, tokensABlock = 8, 256
	layout := &c.Result.Layout
	return perRequest + len(layout.Ends) + len(layout.Grid) + (layout.Tokens-c.Result.Overlap.Match)/tokensABlock
}

// familyLabel holds the index of a request's family. Requests that an edit adds
// inherit it, and no log can have it, since a filter's field ends at "=".
const familyLabel = "=family"

func (a *advisor) familyOf(c *run.Call) (int, bool) {
	index, err := strconv.Atoi(c.Request.Label(familyLabel))
	return index, err == nil && c.Counted && c.Result.Outcome == sim.Replayed
}

// A labeller gives each request that it reads its family's label.
type labeller struct {
	run.Reader
	groups []group
	models *catalog.Catalog
}

func (l labeller) Next(r *prompt.Request) (bool, error) {
	ok, err := l.Reader.Next(r)
	if ok {
		at := cellOf(r, l.models)
		if i := slices.IndexFunc(l.groups, func(g group) bool { return g.holds(at) }); i >= 0 {
			r.Labels = slices.Clone(r.Labels) // the reader may share them between requests
			r.SetLabel(familyLabel, strconv.Itoa(i))
		}
	}
	return ok, err
}

// gather makes the families, and replays the log as it is to describe and sample each.
func (a *advisor) gather(ctx context.Context, log *run.Log, census *census, groups []group) (err error) {
	ungrouped := *log.Plan()
	ungrouped.By = nil
	traffic := run.Traffic{Facts: log.Facts(), Resolved: true, Open: func() run.Reader { return labeller{log.Reader(), groups, census.models} }}
	if a.labelled, err = log.Derive(ctx, traffic, &ungrouped); err != nil {
		return err
	}
	s := sampler{census: census}
	a.families = nil
	for _, g := range groups {
		a.families = append(a.families, &family{group: g, traits: a.newTraits(), schedule: schedule{requests: g.requests}, threads: map[prompt.Hash]bool{}})
	}
	if a.share(); slices.ContainsFunc(a.families, func(f *family) bool { return f.rate < 1 }) {
		if s.survey, err = a.labelled.Survey(ctx); err != nil {
			return err
		}
	}
	today := a.newOutcome()
	summaries, err := a.labelled.Run(ctx, run.Variant{Observe: func(c *run.Call) error {
		if i, ok := a.familyOf(c); ok && !warms(c.Request) {
			a.families[i].meet(c, &s)
		}
		return today.observe(c)
	}})
	if err != nil {
		return err
	}
	// A census that forgot some cells can count requests as the rest that are not.
	if empty := slices.IndexFunc(a.families, func(f *family) bool { return len(f.sampled) == 0 }); empty >= 0 {
		return a.gather(ctx, log, census, slices.Delete(groups, empty, empty+1))
	}
	today.Summary, a.outcomes[keyOf(run.Variant{})] = summaries[0], today
	for i, f := range a.families {
		f.today, f.requests, f.threads = today.bills[i], f.schedule.seen, nil
		traffic.Open = func() run.Reader { return &sliceReader{f.sampled} }
		if f.sample, err = log.Derive(ctx, traffic, log.Plan().Only(plan.Pricing, plan.Engine)); err != nil {
			return err
		}
	}
	return nil
}

// share divides the samples' work. A small family is kept whole, and leaves the
// rest of its part to the larger ones.
func (a *advisor) share() {
	total := 0
	for _, f := range a.families {
		total += f.work
	}
	left := cmp.Or(a.sampleWork, min(max(total/sampleShare, leastSampleWork), mostSampleWork))
	for i, f := range slices.SortedStableFunc(slices.Values(a.families), func(x, y *family) int { return x.work - y.work }) {
		part := min(f.work, left/(len(a.families)-i))
		f.rate, f.room, left = float64(part)/float64(f.work), 2*part, left-part
	}
}

// warms reports whether an edit added the request only to warm the cache.
func warms(r *prompt.Request) bool {
	return r.Origin == prompt.FromPrewarm || r.Origin == prompt.FromKeepAlive
}

// meet takes each of the family's requests in turn.
func (f *family) meet(c *run.Call, s *sampler) {
	r := c.Request
	if f.example == (prompt.Source{}) {
		f.example, f.labels = r.Source, slices.Clone(r.Labels)
	}
	f.labels = slices.DeleteFunc(f.labels, func(l prompt.Label) bool { return l.Name == familyLabel || r.Label(l.Name) != l.Value })
	f.schedule.add(r)
	f.learn(c)
	if f.rate < 1 && (len(f.sampled) == 0 || r.FirstTurn && s.takes(r, f)) {
		f.threads[r.Thread] = true
	}
	if (f.rate == 1 || f.threads[r.Thread]) && (f.room > 0 || len(f.sampled) == 0) {
		f.sampled, f.room = append(f.sampled, r.Clone()), f.room-work(c)
	} else {
		f.skipped++
	}
}

// A sampler picks whole conversations. Those that share a rare cache key or
// prefix, such as one customer's, are picked together, so that the gaps between
// their requests stay as they are.
type sampler struct {
	census *census
	survey *edit.Survey
}

func (s *sampler) takes(r *prompt.Request, f *family) bool {
	const leastClusters = 16 // in a sample
	rare := func(conversations int) bool {
		return float64(conversations*leastClusters) <= f.rate*float64(f.conversations)
	}
	cluster := r.Thread
	if key := r.Options.Key; key != "" && rare(int(*s.census.withKey(key))) {
		cluster = prompt.HashString(key)
	} else {
		for p := s.survey.Longest(r); p != nil && rare(p.Conversations); p = p.Parent {
			cluster = prompt.Hash(p.Index)
		}
	}
	return float64(cluster.Then(0)>>11)/(1<<53) < f.rate
}

type sliceReader struct{ rest []*prompt.Request }

func (s *sliceReader) Next(r *prompt.Request) (bool, error) {
	if len(s.rest) == 0 {
		return false, nil
	}
	r.Set(s.rest[0])
	s.rest = s.rest[1:]
	return true, nil
}

// A family's time is cut into spells with equal numbers of requests.
const spells = 18

// A part is a set of spells, one a bit.
type part uint32

const (
	whole part = 1<<spells - 1
	// heldOut is spread over the log, so that the search sees a late deploy, and
	// unevenly, so that it is not the same hours of each day.
	heldOut   part = 1<<2 | 1<<6 | 1<<7 | 1<<10 | 1<<14 | 1<<17
	lastThird      = whole &^ (1<<(2*spells/3) - 1)
)

// A schedule says when each spell begins.
type schedule struct {
	requests    int // in all
	seen        int
	starts      []ttl.Time // of the spells after the first
	first, last ttl.Time
	held        int // requests that are held out
}

func (s *schedule) add(r *prompt.Request) {
	if s.seen == 0 {
		s.first, s.last = r.Time, r.Time
	}
	// Requests at one instant stay in one spell.
	for r.Time > s.last && len(s.starts) < min(spells-1, s.seen*spells/s.requests) {
		s.starts = append(s.starts, r.Time)
	}
	if s.last = r.Time; r.Origin == prompt.FromLog {
		s.seen++
		s.held += int(heldOut >> len(s.starts) & 1)
	}
}

func (s *schedule) spell(at ttl.Time) int {
	after, _ := slices.BinarySearch(s.starts, at+1)
	return after
}

// splits reports whether there are enough requests to choose on some and confirm on others.
func (s *schedule) splits() bool {
	const least = 16
	return s.held >= least && s.seen-s.held >= least
}

// ranked returns the part that the search ranks setups on.
func (s *schedule) ranked() part {
	if s.splits() {
		return whole &^ heldOut
	}
	return whole
}
