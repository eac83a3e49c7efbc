package edit

import (
	"cmp"
	"slices"
	"strings"
)

// A Set is edits that are made together, in the order of their spelling. Its
// methods do not change it.
type Set []Edit

// With returns s with more edits. Each replaces one of its kind, unless that kind repeats.
func (s Set) With(edits ...Edit) Set {
	for _, e := range edits {
		s = append(s.Without(func(old Edit) bool { return e.Is(old) || e.SameKind(old) && !e.definition.Repeats }), e)
		slices.SortFunc(s, func(a, b Edit) int {
			return cmp.Or(cmp.Compare(a.definition.Name, b.definition.Name), cmp.Compare(a.value, b.value))
		})
	}
	return s
}

// Without returns s less the edits that drop picks.
func (s Set) Without(drop func(Edit) bool) Set { return slices.DeleteFunc(slices.Clone(s), drop) }

// Has reports whether s has all of some edits.
func (s Set) Has(edits ...Edit) bool {
	return !slices.ContainsFunc(edits, func(e Edit) bool { return !slices.ContainsFunc(s, e.Is) })
}

// Alters reports whether an edit of s changes any of those things.
func (s Set) Alters(what Alters) bool { return slices.ContainsFunc(s, what.By) }

// Rules returns those of the set's breakpoints edit.
func (s Set) Rules() []Rule {
	for _, e := range s {
		if b, ok := e.parsed.(*breakpoints); ok && b.rules[0].At != nowhere {
			return slices.Clone(b.rules)
		}
	}
	return nil
}

// Key is the same for equal sets, and "" for the empty one.
func (s Set) Key() string {
	var key strings.Builder
	for _, e := range s {
		key.WriteString(e.String() + "\n")
	}
	return key.String()
}

// Is reports whether two edits are of one kind and have one value.
func (e Edit) Is(other Edit) bool { return e.SameKind(other) && e.value == other.value }

// SameKind reports whether two edits have one definition.
func (e Edit) SameKind(other Edit) bool { return e.definition == other.definition }

// By reports whether an edit changes any of the things in a.
func (a Alters) By(e Edit) bool { return e.definition.Alters.Has(a) }
