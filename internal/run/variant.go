package run

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// Baseline is the name of the variant that changes nothing.
const Baseline = "baseline"

// A Variant is one way to replay a log.
type Variant struct {
	Name string
	// Settings replace those that the log was opened with. Their edits apply to
	// the requests that their "only" matches, or to all.
	Settings Settings
	// Parts are more sets of edits, each with its own "only".
	Parts []Settings
	// Observe, if set, sees every call in time order, on one goroutine. An error
	// stops the run.
	Observe func(*Call) error
}

// nextSetting finds the commas that part settings, and not those in a pattern
// such as \d{1,3}.
var nextSetting = regexp.MustCompile(`,\s*[A-Za-z][\w-]*\s*(=|,|$)`)

// ParseVariant reads settings as --try takes them, such as
// "mode=explicit,breakpoints=leading@12h,name=all_day". Without a name, the
// variant is named by the text.
func ParseVariant(text string) (Variant, error) {
	v := Variant{Name: text, Settings: Settings{}}
	for rest := text; ; {
		pair := rest
		next := nextSetting.FindStringIndex(rest)
		if next != nil {
			pair, rest = rest[:next[0]], rest[next[0]+1:]
		}
		name, value, hasValue := strings.Cut(pair, "=")
		if name = strings.TrimSpace(name); name == "name" {
			v.Name = cmp.Or(value, v.Name)
		} else if d, err := DefinitionOf(name); err != nil {
			return v, err
		} else if !hasValue && !d.Switch() {
			return v, fmt.Errorf("%s has no value; want %s=%s", d.Name, d.Name, d.Value)
		} else if err := v.Settings.Set(name, cmp.Or(value, d.implied())); err != nil {
			return v, err
		}
		if next == nil {
			return v, nil
		}
	}
}

// CheckVariant is like [Check] for a variant over the base settings.
func CheckVariant(base Settings, v Variant) error {
	_, err := configureVariant(base, v)
	return err
}

// describe puts a variant's name in front of an error about it.
func (v Variant) describe(err error) error {
	if err == nil || cmp.Or(v.Name, Baseline) == Baseline {
		return err
	}
	return &VariantError{v.Name, err}
}

// A VariantError is an error in one variant of a run.
type VariantError struct {
	Name string
	Err  error
}

func (e *VariantError) Error() string { return "variant " + e.Name + ": " + e.Err.Error() }
func (e *VariantError) Unwrap() error { return e.Err }
