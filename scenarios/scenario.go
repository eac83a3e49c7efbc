// Package scenarios checks assertions about the prompt cache, so that CI can
// stop a change that breaks it.
//
// A [Scenario] is traffic, variants to replay it under, and assertions on the
// results. [Load] reads one from a YAML file, a program can fill one in, and
// [Shipped] holds examples. docs/ci.md describes the file and the metrics.
package scenarios

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/settingsfile"
	"github.com/cachecast/cachecast/internal/strictyaml"
	"github.com/cachecast/cachecast/internal/workload"
	"github.com/cachecast/cachecast/replay"
)

// A Scenario is traffic, ways to replay it, and what must hold of the results.
type Scenario struct {
	Name, Description string
	// Logs are files and folders. A scenario file may have a workload instead.
	Logs []string
	// Settings are those of the variant "baseline", and the base of the others.
	Settings replay.Settings
	// Variants each need a name that an assertion can use, such as all_day.
	Variants []replay.Variant
	// Assert holds conditions such as "all_day.hit_ratio >= 0.8".
	Assert []string
	// Allow excuses requests that cost nothing, and so flatter a result.
	Allow Allowances
	// Against, if set, also fails a baseline that is worse than a saved one.
	Against *Regression
	// Progress, if set, is told how many of the logs' requests each pass has replayed.
	Progress func(done, total int64)

	// The rest is set only by Parse.

	path      string
	workloads map[string]*workload.Spec // by variant; one without its own has the baseline's
	seeds     []uint64
	nodes     nodes
}

// nodes say where a file has each part of a scenario.
type nodes struct {
	root, traffic, settings *strictyaml.Node
	variants                []strictyaml.Pair
	assertions              []*strictyaml.Node
}

// compiled is a scenario with its settings and assertions parsed.
type compiled struct {
	plan       *plan.Plan
	variants   []run.Variant // the baseline, and then the others
	assertions []*assertion
}

// Validate finds every mistake that can be found without traffic.
func (s *Scenario) Validate() error {
	_, err := s.compile()
	return err
}

// compile validates the scenario, and parses it.
func (s *Scenario) compile() (*compiled, error) {
	base, err := plan.Parse(plan.Text(s.Settings))
	if err != nil {
		return nil, locateSetting(err, s.nodes.settings)
	}
	c := &compiled{plan: base, variants: []run.Variant{{Name: run.Baseline}}}
	known := groupings{run.Baseline: fieldNames(base.By)}
	if s.Against != nil {
		known[savedName] = s.Against.Saved.By
	}
	for i, v := range s.Variants {
		where := nth(s.nodes.variants, i)
		if err := checkName(v.Name, known); err != nil {
			return nil, locate(err, where.Key)
		}
		change, err := base.ParseChange(v.Settings, v.Parts...)
		if err != nil {
			return nil, locateSetting(&run.VariantError{Name: v.Name, Err: err}, where.Value)
		}
		c.variants = append(c.variants, run.Variant{Name: v.Name, Change: change, Observe: run.Public(v.Observe)})
		known[v.Name] = fieldNames(base.With(change).By)
	}
	for i, text := range s.Assert {
		a := &assertion{text: strings.Join(strings.Fields(text), " "), node: nth(s.nodes.assertions, i)}
		if err := a.compile(text, known); err != nil {
			return nil, a.describe(err)
		}
		c.assertions = append(c.assertions, a)
	}
	if len(c.assertions) == 0 && s.Against == nil {
		return nil, locate(errors.New("nothing is asserted; want at least one assertion, such as baseline.hit_ratio >= 0.8"), s.nodes.root)
	}
	return c, nil
}

func checkName(name string, taken groupings) error {
	if _, ok := taken[name]; ok || name == savedName {
		return fmt.Errorf("the variant name %q is taken; want another", name)
	}
	if !isVariantName(name) {
		return fmt.Errorf("an assertion cannot use the variant name %.80q; want a word that starts with a letter "+
			"and is not an operator, such as all_day (in --try, add name=all_day)", name)
	}
	return nil
}

// files returns the paths of the scenario's own file and its price files.
func (s *Scenario) files() []string {
	files := []string{s.path}
	for _, v := range append([]replay.Variant{{Settings: s.Settings}}, s.Variants...) {
		files = append(files, plan.Text(v.Settings).Values(plan.Prices.Definition)...)
	}
	return slices.DeleteFunc(files, func(path string) bool { return path == "" })
}

// nth is list[i], or the zero value past the end.
func nth[T any](list []T, i int) (item T) {
	if i < len(list) {
		return list[i]
	}
	return item
}

// locate puts a node's file and line, if there is a node, in front of an error, if there is one.
func locate(err error, n *strictyaml.Node) error {
	if err == nil || n == nil {
		return err
	}
	return n.Errorf("%w", err)
}

// locateSetting is like locate for a mapping of settings or a list of them, and
// finds the line of the setting that err is about.
func locateSetting(err error, n *strictyaml.Node) error {
	if bad, ok := errors.AsType[*plan.SettingError](err); ok && n != nil {
		holder := n
		for _, part := range slices.Backward(n.Items) {
			var settings settingsfile.Mapping
			if part.Decode(&settings) == nil && slices.Contains(strings.Split(settings[bad.Name], "\n"), bad.Value) {
				holder = part
			}
		}
		if value := settingsfile.ValueOf(holder, bad.Name); value != nil {
			return locate(err, value)
		}
	}
	return locate(err, n)
}
