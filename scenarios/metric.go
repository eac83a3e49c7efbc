package scenarios

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/field"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/suggest"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
)

// The sections of a variant's metrics that are not the summary's own fields.
const (
	causesSection = "causes" // then a cause, and a field of explain.Total
	addedSection  = "added"  // then one of addedKinds, and a field of summary.Figures
	groupsSection = "groups" // then a value for each field of "by", and a field of summary.Figures
)

const inputPerRequest = "cost_usd_per.request_input"

var addedKinds = []string{
	prompt.FromCompaction.String(), prompt.FromKeepAlive.String(), prompt.FromLoad.String(), prompt.FromPrewarm.String(),
}

// A metric is one value that an assertion reads.
type metric struct {
	name    string // in full, such as "baseline.groups.support.tokens.input"
	variant string
	section string   // or "" for the summary
	keys    []string // that choose among the section's entries
	field   string   // such as "tokens.input"
	sample  any      // a value of its type
}

// fields maps the JSON paths of some value's numbers and booleans to them.
type fields map[string]any

func fieldsOf(value any) fields {
	text, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic("scenarios: " + err.Error()) // a summary holds no NaN
	}
	f := fields{}
	f.add("", gjson.ParseBytes(text))
	return f
}

func (f fields) add(path string, value gjson.Result) {
	if value.IsObject() {
		for key, member := range value.ForEach {
			f.add(strings.TrimPrefix(path+"."+key.Str, "."), member)
		}
	} else if value.Type == gjson.Number || value.IsBool() {
		f[path] = value.Value()
	}
}

func summaryFields(s summary.Summary) fields {
	s.Groups = nil // they may be many
	f := fieldsOf(s)
	delete(f, "schema")
	f[inputPerRequest] = float64(s.Whole().InputPerRequest())
	return f
}

// sectionFields holds the fields of each section, with zero values.
var sectionFields = sync.OnceValue(func() map[string]fields {
	figures := fieldsOf(summary.Figures{})
	for _, whole := range []string{"uncounted", "duplicates", "invalid", "untimed"} {
		delete(figures, "requests."+whole)
	}
	return map[string]fields{
		"": summaryFields(summary.Summary{}), causesSection: fieldsOf(explain.Total{}), addedSection: figures, groupsSection: figures,
	}
})

// groupings holds each variant's name, and the fields that it is totalled by.
type groupings map[string][]string

func fieldNames(by []field.Field) (names []string) {
	for _, f := range by {
		names = append(names, f.Name)
	}
	return names
}

// resolve finds the metric at a path.
func resolve(name string, path []string, variants groupings) (metric, error) {
	m := metric{name: name, variant: path[0]}
	by, ok := variants[m.variant]
	if _, bare := sectionFields()[""][name]; !ok && (bare || sectionFields()[path[0]] != nil) {
		return m, fmt.Errorf("%s names no variant; did you mean %s.%s?", name, run.Baseline, name)
	} else if !ok && m.variant == savedName {
		return m, errors.New("there is no saved summary; name one with --against")
	} else if !ok {
		return m, unknown("variant", m.variant, slices.Sorted(maps.Keys(variants)))
	}
	rest, err := m.takeSection(path[1:], by)
	if err != nil {
		return m, err
	}
	if m.variant == savedName && m.section == causesSection {
		return m, errors.New("a saved summary has no causes")
	}
	known := sectionFields()[m.section]
	m.field = strings.Join(rest, ".")
	if m.field == "" {
		return m, fmt.Errorf("%s needs a metric after it; want one of %s", name, strings.Join(m.candidates(known), ", "))
	}
	m.sample = known[m.field]
	if m.sample == nil {
		return m, unknown("metric", m.field, m.candidates(known))
	}
	return m, nil
}

// takeSection reads the section and its keys, if the path has any, and returns the rest.
func (m *metric) takeSection(path []string, by []string) ([]string, error) {
	keys, key := 1, nth(path, 1)
	switch nth(path, 0) {
	case causesSection:
		if !slices.Contains(explain.Names(), key) {
			return nil, unknown("cause", key, explain.Names())
		}
	case addedSection:
		if !slices.Contains(addedKinds, key) {
			return nil, unknown("kind of added request", key, addedKinds)
		}
	case groupsSection:
		keys = len(by)
		if keys == 0 {
			return nil, fmt.Errorf("%s has no groups; give it the setting by, such as by=model", m.variant)
		} else if len(path) <= 1+keys {
			return nil, fmt.Errorf("want a value of %s after groups, and then a metric", strings.Join(by, ", then of "))
		}
	default:
		return path, nil
	}
	m.section, m.keys = path[0], path[1:1+keys]
	return path[1+keys:], nil
}

// candidates returns the fields that could be meant: those that share the
// field's first or last step, or else every first step.
func (m *metric) candidates(known fields) []string {
	steps := strings.Split(m.field, ".")
	var near, all []string
	for _, name := range slices.Sorted(maps.Keys(known)) {
		all = append(all, name)
		if strings.HasPrefix(name, steps[0]+".") || strings.HasSuffix(name, "."+m.field) {
			near = append(near, name)
		}
	}
	if near != nil {
		return near
	}
	if _, ok := suggest.Closest(m.field, all); ok {
		return all
	}
	for i := range all {
		all[i], _, _ = strings.Cut(all[i], ".")
	}
	if m.section == "" {
		all = append(all, addedSection, causesSection, groupsSection)
	}
	return slices.Compact(all)
}

func unknown(what, name string, known []string) error {
	return fmt.Errorf("unknown %s %.80q; %s", what, name, suggest.Hint(name, known))
}

// measured is an outcome, ready for metrics to be read from it.
type measured struct {
	Outcome
	summary fields
}

func measure(o Outcome) *measured { return &measured{o, summaryFields(*o.Summary)} }

// read returns a metric's value, or says why the traffic does not give one.
func (v *measured) read(m metric) (any, error) {
	if v == nil {
		return nil, errors.New("the variant was not replayed")
	}
	s := v.Summary
	figures, values := s.Figures, v.summary
	if s.Requests.Replayed == 0 && (total(s.Requests) == 0 || !strings.HasPrefix(m.field, "requests.")) {
		return nil, s.Err()
	}
	switch m.section {
	case causesSection:
		cause, ok := v.Causes[m.keys[0]]
		if !ok {
			return nil, errors.New("the replay was not explained")
		}
		return fieldsOf(cause)[m.field], nil
	case addedSection:
		figures = nth(slices.DeleteFunc(slices.Clone(s.Added), func(a summary.Added) bool { return a.Kind != m.keys[0] }), 0).Figures
		values = fieldsOf(figures)
	case groupsSection:
		group, err := findGroup(s, m.keys)
		if err != nil {
			return nil, err
		}
		figures, values = group, fieldsOf(group)
	}
	return values[m.field], missing(m.field, figures, s)
}

func findGroup(s *summary.Summary, values []string) (summary.Figures, error) {
	const listed = 20
	var names []string
	for _, group := range s.Groups {
		if slices.Equal(group.Values, values) {
			return group.Figures, nil
		}
		names = append(names, strings.Join(group.Values, "."))
	}
	name := strings.Join(values, ".")
	if _, ok := suggest.Closest(name, names); !ok {
		names = names[:min(len(names), listed)]
	}
	return summary.Figures{}, fmt.Errorf("no request has the %s %.80q; %s", strings.Join(s.By, " and "), name, suggest.Hint(name, names))
}

// outputFields are too low unless every request's output is known.
var outputFields = []string{"tokens.output", "cost_usd.output", "cost_usd.total", "cost_usd_per.request", "cost_usd_per.conversation"}

// missing returns an error if the field at a path holds 0 for "unknown".
func missing(path string, f summary.Figures, s *summary.Summary) error {
	section, name, _ := strings.Cut(path, ".")
	switch {
	case section == "requests":
	case f.Requests.Replayed == 0:
		return errors.New("no such request was replayed")
	case f.Requests.OutputUnknown > 0 && slices.Contains(outputFields, path):
		return fmt.Errorf("the output of %s was not logged; assert on cost_usd.input or cost_usd_per.request_input",
			units.Plural(f.Requests.OutputUnknown, "request"))
	case path == "cost_usd_per.conversation" && s.Conversations == 0:
		return errors.New("no conversation was counted")
	case section != "logged" || name == "requests" || name == "compared":
	case s.Logged.Requests == 0, name != "input" && s.Logged.Compared == 0:
		return errors.New("no request that this variant leaves unchanged has such usage logged")
	}
	return nil
}
