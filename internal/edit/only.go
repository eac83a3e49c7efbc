package edit

import (
	"errors"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/field"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
)

// OnlyName is the name of the setting that [ParseOnly] reads, and OnlyValue and
// OnlyHelp describe it.
const (
	OnlyName  = "only"
	OnlyValue = "FIELD=VALUE"
	OnlyHelp  = "limit the edits given with it to these requests, as logged, such as route=support or share=20%"
)

// Only selects requests, as they were logged. The zero value selects all.
type Only struct {
	conditions []string
	filter     field.Filter
	shares     []float64 // of conversations; a smaller share is part of a larger one
}

// ParseOnly reads conditions that must all hold, such as "route=support", or
// "share=20%" for that share of the conversations, chosen by the seed.
func ParseOnly(conditions []string, c *catalog.Catalog) (Only, error) {
	var o Only
	for _, text := range conditions {
		if name, value, _ := strings.Cut(text, "="); strings.EqualFold(strings.TrimSpace(name), "share") {
			share, err := units.ParseShare(strings.TrimSpace(value))
			if err != nil {
				return Only{}, errors.New("want a share of the conversations, such as share=20%; a label of that name is label:share")
			}
			o.conditions, o.shares = append(o.conditions, text), append(o.shares, share)
			continue
		}
		filter, err := field.ParseFilter(strings.TrimSpace(text), c)
		if err != nil {
			return Only{}, err
		}
		if len(filter) == 0 {
			return Only{}, errors.New("want FIELD=VALUE, such as route=support")
		}
		if slices.ContainsFunc(filter, func(c field.Condition) bool { return c.Field.Name == "machine" && !c.Field.Label }) {
			return Only{}, errors.New("a request has no machine until after its edits")
		}
		o.conditions, o.filter = append(o.conditions, text), append(o.filter, filter...)
	}
	return o, nil
}

// Conditions returns the conditions as they were written.
func (o Only) Conditions() []string { return slices.Clone(o.conditions) }

// IsZero reports whether o has no conditions.
func (o Only) IsZero() bool { return len(o.conditions) == 0 }

// String returns the conditions, one a line.
func (o Only) String() string { return strings.Join(o.conditions, "\n") }

var loneOnlyEdit = &Definition{Name: OnlyName}

// loneOnly is an "only" that was given without an edit.
type loneOnly string

func (o loneOnly) String() string { return string(o) }
func (loneOnly) edit(*draft)      {}

func (loneOnly) report(e *summary.Effect) {
	say(e, "It limits the edits that are given with it, and there are none. To count part of the traffic, use where.")
}

// A selector judges each different "only" of a chain, once for a request.
type selector struct {
	seed   prompt.Hash
	all    []Only
	named  []string // the labels that they read
	labels field.LabelCheck
}

func newSelector(seed uint64) *selector {
	return &selector{seed: prompt.Hash(seed).Then(prompt.HashString(OnlyName))}
}

// add returns the index of only in what match returns.
func (s *selector) add(only Only) int {
	if i := slices.IndexFunc(s.all, func(o Only) bool { return slices.Equal(o.conditions, only.conditions) }); i >= 0 {
		return i
	}
	for _, condition := range only.filter {
		if condition.Field.Label {
			s.named = append(s.named, condition.Field.Name)
		}
	}
	s.all, s.labels = append(s.all, only), field.NewLabelCheck(s.named...)
	return len(s.all) - 1
}

// match appends whether each filter holds.
func (s *selector) match(matches []bool, r *prompt.Request, model *catalog.Model) []bool {
	s.labels.See(r)
	for _, only := range s.all {
		chosen := len(only.shares) == 0 || uniform(s.seed.Then(r.Thread)) < slices.Min(only.shares)
		matches = append(matches, chosen && only.filter.Matches(field.Subject{Request: r, Model: model}))
	}
	return matches
}

// uniform turns a hash into a number in [0, 1).
func uniform(h prompt.Hash) float64 { return float64(h>>11) / (1 << 53) }
