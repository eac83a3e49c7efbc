package compare

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
)

const (
	// maxVariants bounds one comparison, in which each variant has a cache of its own.
	maxVariants = 100
	// longestLabel is the most bytes of settings that read as a name in a sentence.
	longestLabel = 32
)

// A Try is a variant that a user asked for.
type Try struct {
	// Name is the user's if Named, and otherwise the settings as they were written.
	Name   string
	Named  bool
	Change plan.Change
}

// ParseTries reads the values of --try and --sweep as variants of base, each with a name of its own.
func ParseTries(base *plan.Plan, tries, sweeps []string) (all []Try, err error) {
	for _, text := range tries {
		try, err := parseTry(base, text)
		if err != nil {
			return nil, fmt.Errorf("--try %q: %w", text, err)
		}
		all = append(all, try)
	}
	for _, text := range sweeps {
		steps, err := parseSweep(base, text)
		if err != nil {
			return nil, fmt.Errorf("--sweep %q: %w", text, err)
		}
		all = append(all, steps...)
	}
	if len(all) > maxVariants {
		return nil, fmt.Errorf("there are %d variants; want at most %d", len(all), maxVariants)
	}
	names := map[string]bool{run.Baseline: true}
	for _, t := range all {
		if names[t.Name] {
			return nil, fmt.Errorf("two variants are named %q; give one another with name=", t.Name)
		}
		names[t.Name] = true
	}
	return all, nil
}

// parseTry reads a variant of base, such as "name=all_day,ttl=12h".
func parseTry(base *plan.Plan, text string) (Try, error) {
	name, settings, err := plan.ParseTry(text)
	if err != nil {
		return Try{}, err
	}
	if len(settings) == 0 {
		return Try{}, errors.New("it changes nothing; want a setting too, such as ttl=12h")
	}
	change, err := base.ParseChange(settings)
	return Try{cmp.Or(name, text), name != "", change}, err
}

// parseSweep reads a setting and its values, such as "load=1x,2x,5x", as one
// variant a value. A bare number keeps the stem of the value before it, as in
// "key=shards:1,2,4".
func parseSweep(base *plan.Plan, text string) ([]Try, error) {
	name, values, _ := strings.Cut(text, "=")
	d, err := plan.DefinitionOf(strings.TrimSpace(name))
	if err != nil {
		return nil, err
	}
	var tries []Try
	stem := ""
	for value := range strings.SplitSeq(values, ",") {
		value = strings.TrimSpace(value)
		if value == "" {
			return nil, fmt.Errorf("a value is missing; want %s=VALUE,VALUE and so on", d.Name)
		}
		if strings.Trim(value, "0123456789") == "" {
			value = stem + value
		}
		stem = value[:strings.LastIndexByte(value, ':')+1]
		change, err := base.ParseChange(plan.Text{d.Name: value})
		if err != nil {
			return nil, err
		}
		tries = append(tries, Try{Name: d.Name + "=" + value, Change: change})
	}
	return tries, nil
}

// label returns what reports call the variant with a number. Edits that need the
// prompt's text take a pattern, which is no name.
func (t Try) label(number int) string {
	if t.Named || len(t.Name) <= longestLabel && !t.Change.NeedsText() {
		return t.Name
	}
	return fmt.Sprint("variant ", number)
}

// swept returns the setting that every variant has and that alone tells them apart, or "".
func swept(variants []*Variant) string {
	found := ""
	for _, d := range plan.Definitions() {
		values := map[string]bool{}
		for _, v := range variants {
			values[v.Settings[d.Name]] = true
		}
		if len(values) > 1 {
			if found != "" || values[""] {
				return ""
			}
			found = d.Name
		}
	}
	return found
}
