package run

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/field"
	"github.com/cachecast/cachecast/internal/totals"
	"github.com/cachecast/cachecast/summary"
)

// A grouper totals calls by the values of some fields.
type grouper struct {
	fields []field.Field
	groups totals.Groups[string, group]
	key    []byte // the values, each ended by a separator
}

type group struct {
	totals totals.Totals
	logged *totals.Comparison // nil until a request has logged counts, to spare memory
}

// separator cannot occur in UTF-8.
const separator = "\xff"

func (g *grouper) add(c *Call, one *totals.Comparison) {
	g.key = g.key[:0]
	for _, f := range g.fields {
		g.key = append(append(g.key, f.Value(c.Subject())...), separator...)
	}
	found := g.groups.At(string(g.key))
	found.totals.Add(c.Result)
	if c.hasLogged {
		if found.logged == nil {
			found.logged = new(totals.Comparison)
		}
		found.logged.Merge(one)
	}
}

// summarize lists the groups: in order if the first field has one, otherwise the most expensive first.
func (g *grouper) summarize() (by []string, groups []summary.Group) {
	for _, f := range g.fields {
		by = append(by, f.Name)
	}
	groups = slices.Grow(groups, g.groups.Len())
	for key, found := range g.groups.All() {
		values := strings.SplitN(strings.TrimSuffix(key, separator), separator, len(by))
		row := summary.Group{Values: values, Figures: found.totals.Figures()}
		if found.logged != nil {
			row.Logged = found.logged.Figures()
		}
		groups = append(groups, row)
	}
	ordered := len(by) > 0 && g.fields[0].OnArrival
	slices.SortFunc(groups, func(a, b summary.Group) int {
		if ordered && a.Values[0] != b.Values[0] {
			return field.Compare(a.Values[0], b.Values[0])
		}
		if order := cmp.Compare(b.Cost.Total, a.Cost.Total); order != 0 {
			return order
		}
		return slices.Compare(a.Values, b.Values)
	})
	return by, groups
}
