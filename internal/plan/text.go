package plan

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Text is settings before they are parsed: the names of [Definitions], and values
// as on the command line. A switch is "true" or "false", and a setting that
// repeats has one value a line.
type Text map[string]string

// Set stores a value under a setting's name or flag, after those already there
// if the setting repeats. It checks the name alone.
func (t Text) Set(name, value string) error {
	d, err := DefinitionOf(name)
	if err == nil {
		t.add(d, value)
	}
	return err
}

func (t Text) add(d *Definition, value string) {
	if old, ok := t[d.Name]; ok && d.Repeats {
		value = old + "\n" + value
	}
	t[d.Name] = value
}

// Values returns the values that a setting is given.
func (t Text) Values(d *Definition) []string {
	switch value, ok := t[d.Name]; {
	case !ok:
		return nil
	case d.Repeats:
		return strings.Split(value, "\n")
	default:
		return []string{value}
	}
}

// With returns a copy of t in which other's values replace its own, or follow
// them if the setting repeats.
func (t Text) With(other Text) Text {
	merged := Text{}
	maps.Copy(merged, t)
	for _, name := range slices.Sorted(maps.Keys(other)) {
		if merged.Set(name, other[name]) != nil {
			merged[name] = other[name] // for Parse to name
		}
	}
	return merged
}

// String spells the settings as [ParseTry] reads them, in the order of Definitions.
func (t Text) String() string {
	var pairs []string
	for _, d := range Definitions() {
		for _, value := range t.Values(d) {
			if d.Switch() && value == "true" {
				pairs = append(pairs, d.Name)
			} else {
				pairs = append(pairs, d.Name+"="+value)
			}
		}
	}
	return strings.Join(pairs, ",")
}

// nextSetting finds the commas that part settings, and not those in a pattern
// such as \d{1,3}.
var nextSetting = regexp.MustCompile(`,\s*[A-Za-z][\w-]*\s*(=|,|$)`)

// ParseTry splits settings as --try takes them, such as
// "mode=explicit,breakpoints=leading@12h,name=all_day". The name is "" if none is given.
func ParseTry(try string) (name string, text Text, err error) {
	text = Text{}
	for more := true; more; {
		pair := try
		next := nextSetting.FindStringIndex(try)
		more = next != nil
		if more {
			pair, try = try[:next[0]], try[next[0]+1:]
		}
		key, value, hasValue := strings.Cut(pair, "=")
		key = strings.TrimSpace(key)
		if key == "name" {
			name = value
			continue
		}
		d, err := DefinitionOf(key)
		switch {
		case err != nil:
			return "", nil, err
		case d.Switch():
			value = cmp.Or(value, "true")
		case !hasValue:
			return "", nil, fmt.Errorf("%s has no value; want %s=%s", d.Name, d.Name, d.Value)
		}
		text.add(d, value)
	}
	return name, text, nil
}
