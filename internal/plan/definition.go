package plan

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/suggest"
	"github.com/cachecast/cachecast/internal/units"
)

// A Definition describes one setting. It is the only one: flags, --try and
// scenario files all read it.
type Definition struct {
	Name    string // such as "write_delay"
	Kind    Kind
	Value   string // the form of a value, such as "30m|12h"; "" for a switch
	Help    string
	Repeats bool // it may be given more than once

	// parse adds a value to c. The plan is the one that c makes so far.
	parse func(c *Change, value string, p *Plan) error
}

// Kind says which stage of a replay a setting acts on.
type Kind string

// The kinds of setting. Reading settings are fixed when a log is opened; a
// variant may change the others.
const (
	Reading  Kind = "reading"
	Pricing  Kind = "pricing"
	Engine   Kind = "engine"
	Counting Kind = "counting"
	Edit     Kind = "edit"
)

// Flag returns the setting's name on the command line, without dashes in front.
func (d *Definition) Flag() string { return strings.ReplaceAll(d.Name, "_", "-") }

// Switch reports whether the setting is only on or off.
func (d *Definition) Switch() bool { return d.Value == "" }

// In reports whether a change gives the setting, which is not an edit, a value.
func (d *Definition) In(c Change) bool {
	return slices.ContainsFunc(c.settings, func(s setting) bool { return s.definition == d })
}

// Definitions returns every setting, in the order in which they apply. The
// caller must not change them.
func Definitions() []*Definition { return definitions() }

var definitions = sync.OnceValue(func() []*Definition {
	all := slices.Clone(settings)
	for _, e := range edit.All() {
		all = append(all, editDefinition(e))
	}
	return all
})

var definitionsByName = sync.OnceValue(func() map[string]*Definition {
	byName := map[string]*Definition{}
	for _, d := range Definitions() {
		byName[d.Name] = d
	}
	return byName
})

// DefinitionOf returns the definition of a setting's name or flag.
func DefinitionOf(name string) (*Definition, error) {
	wanted := strings.ReplaceAll(strings.ToLower(strings.TrimLeft(name, "- ")), "-", "_")
	if d := definitionsByName()[wanted]; d != nil {
		return d, nil
	}
	var names []string
	for _, d := range Definitions() {
		names = append(names, d.Name)
	}
	return nil, fmt.Errorf("unknown setting %q; %s", name, suggest.Hint(wanted, names))
}

// A Setting is a definition whose values have the type T.
type Setting[T any] struct {
	*Definition
	format func(T) string
	set    func(*Plan, T)
}

// To returns the change that gives the setting a value.
func (s Setting[T]) To(value T) Change {
	return Change{settings: []setting{s.setting(s.format(value), value)}}
}

func (s Setting[T]) setting(text string, value T) setting {
	return setting{s.Definition, text, func(p *Plan) { s.set(p, value) }}
}

// A syntax reads and writes the values of a setting. Only a setting that code
// sets needs format.
type syntax[T any] struct {
	parse  func(text string, p *Plan) (T, error)
	format func(T) string
}

func define[T any](d Definition, values syntax[T], set func(*Plan, T)) Setting[T] {
	s := Setting[T]{&d, values.format, set}
	d.parse = func(c *Change, text string, p *Plan) error {
		value, err := values.parse(text, p)
		if err == nil {
			c.settings = append(c.settings, s.setting(text, value))
		}
		return err
	}
	return s
}

// plain is the syntax of values that do not depend on other settings.
func plain[T any](parse func(string) (T, error), format func(T) string) syntax[T] {
	return syntax[T]{func(text string, _ *Plan) (T, error) { return parse(text) }, format}
}

var (
	onOff = plain(units.ParseSwitch, strconv.FormatBool)
	share = plain(units.ParseShare, func(s float64) string { return strconv.FormatFloat(100*s, 'f', -1, 32) + "%" })
)

func duration(most time.Duration) syntax[time.Duration] {
	return plain(func(text string) (time.Duration, error) { return units.ParseDurationUpTo(text, most) }, units.Duration)
}

func count(least, most int) syntax[int] {
	return plain(func(text string) (int, error) { return units.ParseCount(text, least, most) }, strconv.Itoa)
}

func oneOf[T fmt.Stringer](choices ...T) syntax[T] {
	return plain(func(text string) (none T, _ error) {
		names := make([]string, len(choices))
		for i, choice := range choices {
			names[i] = choice.String()
			if strings.EqualFold(text, names[i]) {
				return choice, nil
			}
		}
		return none, errors.New("want one of " + strings.Join(names, ", "))
	}, T.String)
}
