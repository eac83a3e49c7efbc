// Package scenarios checks assertions about the prompt cache, so that CI can
// stop a change that breaks it.
//
// A [Scenario] is traffic, variants to replay it under, and assertions on the
// results. [Load] reads one from a YAML file, a program can fill one in, and
// [Shipped] holds examples. docs/scenarios.md describes the file and the metrics.
package scenarios

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/settingsfile"
	"github.com/cachecast/cachecast/internal/strictyaml"
	"github.com/cachecast/cachecast/internal/workload"
)

// A Scenario is traffic, ways to replay it, and what must hold of the results.
type Scenario struct {
	Name, Description string
	// Logs are files and folders. A scenario file may have a workload instead.
	Logs []string
	// Settings are those of the variant "baseline", and the base of the others.
	Settings run.Settings
	// Variants each need a name that an assertion can spell, such as all_day.
	Variants []run.Variant
	// Assert holds conditions such as "all_day.hit_ratio >= 0.8".
	Assert []string
	// Allow excuses requests that cost nothing, and so flatter a result.
	Allow Allowances
	// Against, if set, also fails a baseline that is worse than a saved one.
	Against *Regression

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

// Validate finds every mistake that can be found without traffic.
func (s *Scenario) Validate() error {
	_, err := s.compile()
	return err
}

// compile validates the scenario, and returns its assertions.
func (s *Scenario) compile() ([]*assertion, error) {
	if err := run.Check(s.Settings); err != nil {
		return nil, locateSetting(err, s.nodes.settings)
	}
	known := map[string]run.Settings{run.Baseline: s.Settings}
	if s.Against != nil {
		known[savedName] = run.Settings{"by": strings.Join(s.Against.Saved.By, ",")}
	}
	for i, v := range s.Variants {
		where := nth(s.nodes.variants, i)
		if err := checkName(v.Name, known); err != nil {
			return nil, locate(err, where.Key)
		}
		if err := run.CheckVariant(s.Settings, v); err != nil {
			return nil, locateSetting(&run.VariantError{Name: v.Name, Err: err}, where.Value)
		}
		known[v.Name] = s.Settings.With(v.Settings)
	}
	var assertions []*assertion
	for i, text := range slices.Concat(s.Assert, s.Against.assertions()) {
		a := &assertion{text: strings.Join(strings.Fields(text), " "), node: nth(s.nodes.assertions, i)}
		if err := a.compile(text, known); err != nil {
			return nil, a.describe(err)
		}
		assertions = append(assertions, a)
	}
	if len(assertions) == 0 {
		return nil, locate(errors.New("nothing is asserted; want at least one assertion, such as baseline.hit_ratio >= 0.8"), s.nodes.root)
	}
	return assertions, nil
}

func checkName(name string, taken map[string]run.Settings) error {
	if _, ok := taken[name]; ok || name == savedName {
		return fmt.Errorf("the variant name %q is taken; want another", name)
	}
	if !isVariantName(name) {
		return fmt.Errorf("an assertion cannot spell the variant name %.80q; want a word that starts with a letter and is not an operator, such as all_day (in --try, add name=all_day)", name)
	}
	return nil
}

// files returns the paths of the scenario's own file and its price files.
func (s *Scenario) files() []string {
	files := []string{s.path}
	for _, v := range append([]run.Variant{{Settings: s.Settings}}, s.Variants...) {
		files = append(files, strings.Split(v.Settings["prices"], "\n")...)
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
	if bad, ok := errors.AsType[*run.SettingError](err); ok && n != nil {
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
