package run

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/suggest"
)

// Settings maps the names of [Definitions] to values, spelled as on the command
// line: Settings{"routing": "spill", "write_delay": "2s"}. A switch is "true" or
// "false", and a setting that repeats has one value a line.
type Settings map[string]string

// Set stores a value under a setting's name or flag, after those already there
// if the setting repeats. It checks the name; [Check] checks values.
func (s Settings) Set(name, value string) error {
	d, err := DefinitionOf(name)
	if err != nil {
		return err
	}
	if old, ok := s[d.Name]; ok && d.Repeats {
		value = old + "\n" + value
	}
	s[d.Name] = value
	return nil
}

// With returns a copy of s in which other's values replace its own, or follow
// them if the setting repeats.
func (s Settings) With(other Settings) Settings {
	merged := Settings{}
	maps.Copy(merged, s)
	for _, name := range slices.Sorted(maps.Keys(other)) {
		if merged.Set(name, other[name]) != nil {
			merged[name] = other[name] // for Check to name
		}
	}
	return merged
}

// String spells the settings as [ParseVariant] reads them, in the order of Definitions.
func (s Settings) String() string {
	var pairs []string
	for _, d := range Definitions() {
		value, ok := s[d.Name]
		if ok && d.Switch() && value == "true" {
			pairs = append(pairs, d.Name)
		} else if ok {
			pairs = append(pairs, d.Name+"="+strings.ReplaceAll(value, "\n", ","+d.Name+"="))
		}
	}
	return strings.Join(pairs, ",")
}

// DefinitionOf returns the definition of a setting's name or flag.
func DefinitionOf(name string) (Definition, error) {
	wanted := strings.ReplaceAll(strings.ToLower(strings.TrimLeft(name, "- ")), "-", "_")
	var names []string
	for _, d := range Definitions() {
		if d.Name == wanted {
			return d, nil
		}
		names = append(names, d.Name)
	}
	return Definition{}, fmt.Errorf("unknown setting %q; %s", name, suggest.Hint(wanted, names))
}

// A SettingError is a value that a setting cannot take.
type SettingError struct {
	Name, Value string
	Err         error
}

func (e *SettingError) Error() string {
	if strings.HasPrefix(e.Err.Error(), "want ") {
		return fmt.Sprintf("%s is %q; %v", e.Name, e.Value, e.Err)
	}
	return fmt.Sprintf("%s: %v", e.Name, e.Err)
}

func (e *SettingError) Unwrap() error { return e.Err }

// Check returns an error if a name is unknown, or a [SettingError] if a value is wrong.
func Check(s Settings) error {
	_, err := configure(s)
	return err
}
