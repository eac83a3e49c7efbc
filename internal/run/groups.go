package run

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/field"
	"github.com/cachecast/cachecast/summary"
)

// A grouper totals calls by the values of some fields.
type grouper struct {
	fields []field.Field
	groups map[string]*group
	key    []byte // the values, each ended by a separator
}

type group struct {
	totals Totals
	logged comparison
}

// separator cannot occur in UTF-8.
const separator = "\xff"

func (g *grouper) add(c *Call) {
	g.key = g.key[:0]
	for _, f := range g.fields {
		g.key = append(append(g.key, f.Value(c.subject())...), separator...)
	}
	found := g.groups[string(g.key)]
	if found == nil {
		found = new(group)
		g.groups[string(g.key)] = found
	}
	found.totals.Add(c.Result)
	if logged, ok := c.LoggedTokens(); ok {
		found.logged.add(logged, c.Result)
	}
}

// summarize lists the groups: in order if the first field has one, otherwise dearest first.
func (g *grouper) summarize() (by []string, groups []summary.Group) {
	for _, f := range g.fields {
		by = append(by, f.Name)
	}
	for key, found := range g.groups {
		values := strings.SplitN(strings.TrimSuffix(key, separator), separator, len(by))
		groups = append(groups, summary.Group{Values: values, Figures: found.totals.Figures(), Logged: found.logged.summarize()})
	}
	ordered := len(by) > 0 && !g.fields[0].Label && slices.Contains([]string{"hour", "day", "machine"}, by[0])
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
