package advise

import (
	"cmp"
	"context"
	"slices"

	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/field"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
)

// A sample is the whole conversations of a class that its search runs on.
type sample struct {
	conversations, work int // of the class

	rate     float64 // the share of conversations to take
	room     int     // work that it may still take
	threads  map[prompt.Hash]bool
	requests []sampled
	skipped  int
}

type sampled struct {
	*prompt.Request
	cost  float64
	app   [len(appFields)]string
	group int
}

// partial reports whether the sample lacks some of the class's requests.
func (s *sample) partial() bool { return s.skipped > 0 }

// The samples together take a share of the log's work, within limits.
const (
	sampleShare     = 24
	leastSampleWork = 100_000
	mostSampleWork  = 400_000
)

// work estimates what it takes to hold and replay a request, in blocks.
func work(c *run.Call) int {
	const perRequest, tokensABlock = 8, 256
	layout := &c.Result.Layout
	return perRequest + len(layout.Ends) + len(layout.Grid) + (layout.Tokens-c.Result.Overlap.Match)/tokensABlock
}

// count sizes the classes, in the first replay.
func (a *advisor) count(call *run.Call) error {
	r := call.Original
	a.leftOut = a.leftOut || call.Result.Outcome == sim.LeftOut
	if r == nil || !call.Counted || call.Result.Outcome != sim.Replayed {
		return nil
	}
	key := classOf(r, a.plan.Engine.Catalog)
	c := a.byKey.At(key)
	if c.schedule.requests == 0 {
		c.key, c.firstGroup, a.classes = key, len(a.classes), append(a.classes, c)
	}
	c.schedule.requests++
	c.work += work(call)
	if r.FirstTurn {
		c.conversations++
		*a.withKey(r.Options.Key)++
	}
	return nil
}

// withKey counts conversations by their cache key. Keys may collide, since it only guides sampling.
func (a *advisor) withKey(key string) *int32 { return &a.keys[uint16(prompt.HashString(key))] }

// gather replays the log to describe and sample each class, and splits each in groups.
func (a *advisor) gather(ctx context.Context) (err error) {
	a.shareWork()
	var survey *edit.Survey
	if slices.ContainsFunc(a.classes, func(c *class) bool { return c.rate < 1 && c.rare(2) }) {
		survey, err = a.log.Survey(ctx)
		if err != nil {
			return err
		}
	}
	contexts := edit.NewContextSurvey(a.plan.Engine.Catalog)
	_, err = a.labelled.Run(ctx, run.Variant{Observe: func(call *run.Call) error {
		if i, ok := groupOf(call); ok && !warms(call.Request) {
			a.take(a.classes[i], call, survey)
			if a.classes[i].conversations < a.classes[i].schedule.requests {
				contexts.Add(call.Request)
			}
		}
		return nil
	}})
	groups := 0
	a.contexts = contexts.Result()
	a.keeps, a.trims = edit.Candidates(a.contexts)
	for _, c := range a.classes {
		c.threads, c.conditions = nil, a.conditionsOf(c)
		c.findApps()
		c.firstGroup, groups = groups, groups+len(c.apps)+1
	}
	return err
}

// conditionsOf tells a class from the others, and from requests to unknown models,
// which a change of model would bring in.
func (a *advisor) conditionsOf(c *class) (conditions []string) {
	if a.leftOut || slices.ContainsFunc(a.classes, func(other *class) bool { return other.key.model != c.key.model }) {
		conditions = append(conditions, modelField.Name+"="+c.key.model)
	}
	if slices.ContainsFunc(a.classes, func(other *class) bool { return other != c && other.key.model == c.key.model }) {
		conditions = append(conditions, apiField.Name+"="+c.key.api)
	}
	return conditions
}

// shareWork divides the samples' work. A small class is kept whole, and leaves the
// rest of its share to the larger ones.
func (a *advisor) shareWork() {
	total := 0
	for _, c := range a.classes {
		total += c.work
	}
	left := cmp.Or(a.sampleWork, min(max(total/sampleShare, leastSampleWork), mostSampleWork))
	for i, c := range slices.SortedStableFunc(slices.Values(a.classes), func(x, y *class) int { return x.work - y.work }) {
		share := min(c.work, left/(len(a.classes)-i))
		c.rate, c.room, c.threads = float64(share)/float64(c.work), 2*share, map[prompt.Hash]bool{}
		left -= share
	}
}

// take sees each of a class's requests in turn, and keeps those of its sample.
func (a *advisor) take(c *class, call *run.Call, survey *edit.Survey) {
	r := call.Request
	c.schedule.add(r)
	c.observe(call)
	if c.rate < 1 && (len(c.requests) == 0 || r.FirstTurn && a.picks(c, r, survey)) {
		c.threads[r.Thread] = true
	}
	if c.rate < 1 && !c.threads[r.Thread] || c.room <= 0 && len(c.requests) > 0 {
		c.skipped++
		return
	}
	kept := sampled{Request: r.Clone(), cost: float64(call.Result.Cost.Input())}
	for i, f := range appFields {
		kept.app[i] = f.Value(field.Subject{Request: cmp.Or(call.Original, r)})
	}
	c.requests, c.room = append(c.requests, kept), c.room-work(call)
}

// picks decides on a conversation. Those that share a rare cache key or prefix, such as
// one customer's, are picked together, so that the gaps between their requests stay.
func (a *advisor) picks(c *class, r *prompt.Request, survey *edit.Survey) bool {
	cluster := r.Thread
	if key := r.Options.Key; key != "" && c.rare(int(*a.withKey(key))) {
		cluster = prompt.HashString(key)
	} else if survey != nil {
		for p := survey.Longest(r); p != nil && c.rare(p.Conversations); p = p.Parent {
			cluster = prompt.Hash(p.Index)
		}
	}
	return float64(cluster.Then(0)>>11)/(1<<53) < c.rate
}

// rare reports whether the sample has room for many clusters of so many conversations.
func (s *sample) rare(conversations int) bool {
	const leastClusters = 16
	return float64(conversations*leastClusters) <= s.rate*float64(s.conversations)
}

// sampleOf returns a family's part of its class's sample, as a log.
func (a *advisor) sampleOf(ctx context.Context, f *family) (*run.Log, error) {
	var requests []*prompt.Request
	latest := map[prompt.Hash]*prompt.Request{}
	for _, r := range f.requests {
		if !slices.Contains(f.groups, r.group) {
			continue
		}
		if last := latest[r.Thread]; last != nil {
			f.longestPause = max(f.longestPause, r.Time.Sub(last.Time))
		}
		requests, latest[r.Thread] = append(requests, r.Request), r.Request
	}
	// The user's own edits are made already. Their requests carry the bill as their luck.
	facts := a.log.Facts()
	facts.Billed = facts.Billed && len(a.plan.Given.AllParts()) == 0
	log, err := a.log.Derive(ctx, run.TrafficOf(requests, facts), a.plan.Only(plan.Pricing, plan.Engine))
	if err == nil {
		log.Progress = nil
	}
	return log, err
}
