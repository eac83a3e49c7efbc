package totals

import (
	"cmp"
	"iter"
	"slices"
)

// Groups holds a total for each key, such as a label's value. It forgets none
// unless it is trimmed. The zero value is empty.
type Groups[K comparable, T any] struct {
	index map[K]*Group[K, T]
	all   []*Group[K, T] // in order of first use
	last  *Group[K, T]   // that At returned, since the next key is often the same
}

// A Group is one key and its total.
type Group[K comparable, T any] struct {
	Key   K
	Total T
}

// At returns the total of a key, which starts as the zero value.
func (g *Groups[K, T]) At(key K) *T {
	if g.last != nil && g.last.Key == key {
		return &g.last.Total
	}
	found := g.index[key]
	if found == nil {
		if g.index == nil {
			g.index = map[K]*Group[K, T]{}
		}
		found = &Group[K, T]{Key: key}
		g.index[key], g.all = found, append(g.all, found)
	}
	g.last = found
	return &found.Total
}

// Find returns the total of a key, or nil if it has none.
func (g *Groups[K, T]) Find(key K) *T {
	if found := g.index[key]; found != nil {
		return &found.Total
	}
	return nil
}

// Len returns the number of groups.
func (g *Groups[K, T]) Len() int { return len(g.all) }

// All yields the groups in order of first use.
func (g *Groups[K, T]) All() iter.Seq2[K, *T] {
	return func(yield func(K, *T) bool) {
		for _, group := range g.all {
			if !yield(group.Key, &group.Total) {
				return
			}
		}
	}
}

// Ranked returns the groups, highest score first, and equals in order of first use.
func (g *Groups[K, T]) Ranked(score func(*T) float64) []*Group[K, T] {
	ranked := slices.Clone(g.all)
	slices.SortStableFunc(ranked, func(a, b *Group[K, T]) int { return cmp.Compare(score(&b.Total), score(&a.Total)) })
	return ranked
}

// Trim keeps the n groups with the highest scores, and returns the rest.
func (g *Groups[K, T]) Trim(n int, score func(*T) float64) []*Group[K, T] {
	g.last = nil
	ranked := g.Ranked(score)
	rest := ranked[min(n, len(ranked)):]
	for _, group := range rest {
		delete(g.index, group.Key)
	}
	g.all = slices.DeleteFunc(g.all, func(group *Group[K, T]) bool { return g.index[group.Key] == nil })
	return rest
}
