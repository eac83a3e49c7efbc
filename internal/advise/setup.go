package advise

import (
	"cmp"
	"slices"

	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/ttl"
)

// A setup is the edits that one family could make. Nil leaves the requests as they are.
type setup = edit.Set

// content is what an edit alters if the model then sees something else, or is another model.
const content = edit.Prompt | edit.Context | edit.Model

func sameSetup(a, b setup) bool { return slices.EqualFunc(a, b, edit.Edit.Is) }

// marking returns s with these markers, and no others.
func marking(s setup, rules ...edit.Rule) setup {
	byPlace := func(a, b edit.Rule) int { return cmp.Or(cmp.Compare(a.At, b.At), a.N-b.N) }
	return s.With(edit.Breakpoints(slices.SortedFunc(slices.Values(rules), byPlace)...))
}

// rulesBut returns the rules of s, less any at one place.
func rulesBut(s setup, place edit.Rule) []edit.Rule {
	return slices.DeleteFunc(s.Rules(), func(r edit.Rule) bool { return r.At == place.At && r.N == place.N })
}

// alsoMarking returns s with one more rule, in place of any at that place.
func alsoMarking(s setup, r edit.Rule) setup { return marking(s, append(rulesBut(s, r), r)...) }

func marks(s setup, at edit.Where) bool {
	return slices.ContainsFunc(s.Rules(), func(r edit.Rule) bool { return r.At == at })
}

func asksLong(s setup) bool {
	return s.Has(longTTL) || slices.ContainsFunc(s.Rules(), func(r edit.Rule) bool { return r.TTL == ttl.Long })
}

// Efforts rank changes by how hard they are to adopt and keep up. Every edit has 1 besides.
var (
	editEfforts = map[edit.Alters]int{edit.Routing: 3, edit.Requests: 7, edit.Context: 14, edit.Prompt: 15, edit.Model: 63}
	ruleEfforts = map[edit.Where]int{
		edit.AtLeading: 1, edit.AtLast: 1, edit.AtUser: 2, edit.AtToolResults: 2, edit.AtMessage: 2, edit.AtTokens: 3, edit.AtShared: 4,
	}
)

func effort(s setup) int {
	total := len(s)
	for what, each := range editEfforts {
		total += each * len(keep(s, what.By))
	}
	for _, r := range s.Rules() {
		total += ruleEfforts[r.At]
		if r.TTL != ttl.Unset {
			total++
		}
	}
	return total
}
