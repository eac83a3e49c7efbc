package advise

import (
	"cmp"
	"slices"

	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/ttl"
)

// A setup is the edits that one family could make. It is immutable, and the zero
// value leaves the requests as they are.
type setup struct {
	edits []edit.Edit
	rules []edit.Rule // of its breakpoints edit
}

// content is what an edit alters if the model then sees something else, or is another model.
const content = edit.Prompt | edit.Context | edit.Model

func (s setup) String() string { return plan.Edits(s.edits...).String() }

func (s setup) empty() bool { return len(s.edits) == 0 }

func same(a, b edit.Edit) bool { return a.Definition() == b.Definition() && a.Value() == b.Value() }

// has reports whether s has all of some edits.
func (s setup) has(edits ...edit.Edit) bool {
	return !slices.ContainsFunc(edits, func(e edit.Edit) bool {
		return !slices.ContainsFunc(s.edits, func(own edit.Edit) bool { return same(own, e) })
	})
}

func (s setup) alters(what edit.Alters) bool { return slices.ContainsFunc(s.edits, altering(what)) }

func altering(what edit.Alters) func(edit.Edit) bool {
	return func(e edit.Edit) bool { return e.Definition().Alters.Has(what) }
}

func ofKind(kind edit.Edit) func(edit.Edit) bool {
	return func(e edit.Edit) bool { return e.Definition() == kind.Definition() }
}

// with returns s with more edits. Each replaces one of its kind, unless that kind repeats.
func (s setup) with(edits ...edit.Edit) setup {
	for _, e := range edits {
		s = s.without(func(old edit.Edit) bool { return same(old, e) || ofKind(e)(old) && !e.Definition().Repeats })
		s.edits = append(s.edits, e)
		slices.SortFunc(s.edits, func(a, b edit.Edit) int { return cmp.Compare(a.String(), b.String()) })
	}
	return s
}

func (s setup) without(drop func(edit.Edit) bool) setup {
	if drop(edit.Breakpoints(s.rules...)) {
		s.rules = nil
	}
	s.edits = slices.DeleteFunc(slices.Clone(s.edits), drop)
	return s
}

// fixes returns the part of s that alters content.
func (s setup) fixes() setup {
	return s.without(func(e edit.Edit) bool { return !altering(content)(e) })
}

// marking returns s with these markers, and no others.
func (s setup) marking(rules ...edit.Rule) setup {
	rules = slices.SortedFunc(slices.Values(rules), func(a, b edit.Rule) int { return cmp.Or(cmp.Compare(a.At, b.At), a.N-b.N) })
	s = s.with(edit.Breakpoints(rules...))
	s.rules = rules
	return s
}

// rulesBut returns the rules of s, less any at one place.
func (s setup) rulesBut(place edit.Rule) []edit.Rule {
	return slices.DeleteFunc(slices.Clone(s.rules), func(r edit.Rule) bool { return r.At == place.At && r.N == place.N })
}

// alsoMarking returns s with one more rule, in place of any at that place.
func (s setup) alsoMarking(r edit.Rule) setup { return s.marking(append(s.rulesBut(r), r)...) }

func (s setup) marks(at edit.Where) bool {
	return slices.ContainsFunc(s.rules, func(r edit.Rule) bool { return r.At == at })
}

func (s setup) asksLong() bool {
	return s.has(edit.TTL(ttl.Long)) || slices.ContainsFunc(s.rules, func(r edit.Rule) bool { return r.TTL == ttl.Long })
}

// Efforts rank changes by how hard they are to adopt and keep up. Every edit has 1 besides.
var (
	editEfforts = map[edit.Alters]int{edit.Routing: 3, edit.Requests: 7, edit.Context: 14, edit.Prompt: 15, edit.Model: 63}
	ruleEfforts = map[edit.Where]int{
		edit.AtLeading: 1, edit.AtLast: 1, edit.AtUser: 2, edit.AtToolResults: 2, edit.AtMessage: 2, edit.AtTokens: 3, edit.AtShared: 4,
	}
)

func (s setup) effort() int {
	total := len(s.edits)
	for _, e := range s.edits {
		for what, effort := range editEfforts {
			if altering(what)(e) {
				total += effort
			}
		}
	}
	for _, r := range s.rules {
		total += ruleEfforts[r.At]
		if r.TTL != ttl.Unset {
			total++
		}
	}
	return total
}
