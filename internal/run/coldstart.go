package run

import (
	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/totals"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/lookup"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
	"github.com/cachecast/cachecast/ttl"
)

// A coldStart estimates what a replay loses by starting with an empty cache,
// when the real traffic had been running before the log began. It follows the
// conversations that open in the log's first 30 minutes, and credits them with
// two things that a warm cache would have held: the prefix that a later
// conversation of their group finds, and the history that they arrive with, if
// they go on to reuse it.
type coldStart struct {
	byGroup  map[prompt.Hash][]*coldMiss // nil once the group's shared prefix is known
	byThread map[prompt.Hash]*coldMiss

	tokens int
	saving billing.Sum
}

// A coldMiss is the first request of a conversation, early in the log.
type coldMiss struct {
	tokens  billing.Tokens
	rates   catalog.Rates
	history int // position of the last boundary before its latest turn
}

func (s *coldStart) add(c *Call, logStart ttl.Time) {
	r, res := c.Request, c.Result
	if r.Time.Sub(logStart) > 2*catalog.ShortLife {
		return
	}
	if s.byGroup == nil {
		s.byGroup, s.byThread = map[prompt.Hash][]*coldMiss{}, map[prompt.Hash]*coldMiss{}
	}
	if !r.FirstTurn {
		if miss := s.byThread[r.Thread]; miss != nil {
			s.credit(miss, min(miss.history, res.Tokens.Read))
			delete(s.byThread, r.Thread)
		}
		return
	}
	waiting, seen := s.byGroup[res.Layout.Head]
	if res.Tokens.Read > 0 && waiting != nil {
		for _, miss := range waiting {
			s.credit(miss, res.Tokens.Read)
		}
		s.byGroup[res.Layout.Head] = nil
	}
	if r.Time.Sub(logStart) > catalog.ShortLife || len(res.Plan.Boundaries) == 0 {
		return
	}
	miss := &coldMiss{res.Tokens, res.Rates, historyOf(r, &res.Plan)}
	if res.Tokens.Read == 0 && (!seen || waiting != nil) {
		s.byGroup[res.Layout.Head] = append(waiting, miss)
	}
	if miss.history > res.Tokens.Read {
		s.byThread[r.Thread] = miss
	}
}

// historyOf returns how much of a request its previous turn would have written.
func historyOf(r *prompt.Request, plan *lookup.Plan) int {
	reply := len(r.Input) - 1
	for reply >= 0 && r.Input[reply].Role != prompt.Assistant {
		reply--
	}
	if reply < 0 {
		return 0
	}
	if i := lookup.Longest(len(plan.Boundaries), func(i int) bool { return int(plan.Boundaries[i].Item) < reply }); i != lookup.None {
		return int(plan.Boundaries[i].Position)
	}
	return 0
}

// credit turns a miss's tokens into reads, up to a position.
func (s *coldStart) credit(miss *coldMiss, position int) {
	t := &miss.tokens
	before := t.Price(miss.rates).Input()
	for _, kind := range []*int{&t.Write12h, &t.Write30m, &t.Ordinary} { // in prompt order
		moved := max(0, min(*kind, position-t.Read))
		*kind, t.Read, s.tokens = *kind-moved, t.Read+moved, s.tokens+moved
	}
	s.saving.Add(max(0, before-t.Price(miss.rates).Input()))
}

// assumption returns the figures as they would be after a warm start.
func (s *coldStart) assumption(f summary.Figures) summary.Assumption {
	return summary.Assumption{
		Name: "cold_start", Reading: "the cache was already warm when the log began (an estimate)",
		HitRatio: units.Ratio(f.Tokens.Cached+s.tokens, f.Tokens.Input),
		InputUSD: f.Cost.Input - totals.USD(s.saving), TotalUSD: f.Cost.Total - totals.USD(s.saving),
	}
}
