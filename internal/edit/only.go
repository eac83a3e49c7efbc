package edit

import (
	"errors"
	"maps"
	"slices"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/field"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
)

const onlyName = "only"

var onlyEdit = Definition{
	Name: onlyName, Value: "FIELD=VALUE", Repeats: true,
	Help: "limit the edits given with it to these requests, as logged, such as route=support",
	parse: func(value string, c *sim.Config) (editor, error) {
		filter, err := parseOnly(value, c.Catalog)
		if err == nil && len(filter) == 0 {
			err = errors.New("want FIELD=VALUE, such as route=support")
		}
		return loneOnly{}, err
	},
}

func parseOnly(text string, c *catalog.Catalog) (field.Filter, error) {
	filter, err := field.ParseFilter(text, c)
	for _, condition := range filter {
		if f := condition.Field; f.Name == "machine" && !f.Label {
			return nil, errors.New("a request has no machine until after its edits")
		}
	}
	return filter, err
}

// loneOnly is an "only" that was given without an edit.
type loneOnly struct{}

func (loneOnly) edit(*draft) {}

func (loneOnly) report(e *summary.Effect) {
	say(e, "It limits the edits that are given with it, and there are none. To count part of the traffic, use where.")
}

// A selector judges each different "only" of a chain, once for a request.
type selector struct {
	catalog *catalog.Catalog
	texts   []string
	filters []field.Filter
	unseen  []string // labels that a filter names and no request has had yet
	labels  labelNames
}

func newSelector(c *catalog.Catalog) *selector { return &selector{catalog: c, labels: labelNames{}} }

// add returns the index of a filter in what match returns.
func (s *selector) add(only string) (int, error) {
	if i := slices.Index(s.texts, only); i >= 0 {
		return i, nil
	}
	filter, err := parseOnly(only, s.catalog)
	for _, condition := range filter {
		if condition.Field.Label {
			s.unseen = append(s.unseen, condition.Field.Name)
		}
	}
	s.texts, s.filters = append(s.texts, only), append(s.filters, filter)
	return len(s.filters) - 1, err
}

// match appends whether each filter holds.
func (s *selector) match(matches []bool, r *prompt.Request, model *catalog.Model) []bool {
	if len(s.unseen) > 0 {
		s.labels.add(r)
		s.unseen = slices.DeleteFunc(s.unseen, func(name string) bool { return r.Label(name) != "" })
	}
	for _, filter := range s.filters {
		matches = append(matches, filter.Matches(field.Subject{Request: r, Model: model}))
	}
	return matches
}

func (s *selector) missingLabel() error {
	if len(s.unseen) == 0 {
		return nil
	}
	return s.labels.missing(s.unseen[0])
}

// labelNames holds the names of some labels that requests had, for suggestions.
type labelNames map[string]bool

const maxLabelNames = 1000

func (l labelNames) add(r *prompt.Request) {
	for _, label := range r.Labels {
		if len(l) < maxLabelNames {
			l[label.Name] = true
		}
	}
}

// missing returns an error unless the name is held.
func (l labelNames) missing(name string) error {
	if l[name] {
		return nil
	}
	return field.Missing(name, slices.Sorted(maps.Keys(l)))
}
