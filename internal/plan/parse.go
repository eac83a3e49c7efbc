package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/edit"
)

// Parse returns the plan that some settings make. A wrong value is a [SettingError].
func Parse(text Text) (*Plan, error) {
	p := Default()
	c, err := p.parse(text)
	if err != nil {
		return nil, err
	}
	return p.With(c), nil
}

// MustParse is Parse for settings that are written in a test. It panics on a mistake.
func MustParse(text Text) *Plan {
	p, err := Parse(text)
	if err != nil {
		panic(err)
	}
	return p
}

// ParseChange reads a variant of p: its settings, and more sets of edits that
// each have their own "only".
func (p *Plan) ParseChange[T ~map[string]string](text T, parts ...T) (Change, error) {
	c, err := p.parse(Text(text))
	if err != nil {
		return c, err
	}
	if err := c.refuse(errors.New("it is fixed when the log is read, so a variant cannot change it"), Reading); err != nil {
		return c, err
	}
	p = p.With(c)
	for _, text := range parts {
		part, err := p.parse(Text(text))
		if err != nil {
			return c, err
		}
		why := errors.New("it applies to the whole traffic, not to a part")
		if err := part.refuse(why, Reading, Pricing, Engine, Counting); err != nil {
			return c, err
		}
		c.Parts = append(c.Parts, part.Edits)
	}
	return c, nil
}

// refuse returns an error if c has a setting of one of the kinds.
func (c Change) refuse(why error, kinds ...Kind) error {
	if found := c.Only(kinds...).settings; len(found) > 0 {
		return &SettingError{found[0].definition.Name, found[0].text, why}
	}
	return nil
}

// parse reads settings in the order of Definitions, each under the catalog that
// p and those before it make.
func (p *Plan) parse(given Text) (Change, error) {
	text := Text{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if err := text.Set(name, given[name]); err != nil {
			return Change{}, err
		}
	}
	var c Change
	for _, d := range Definitions() {
		for _, value := range text.Values(d) {
			if err := d.parse(&c, value, p.With(c)); err != nil {
				return Change{}, &SettingError{d.Name, value, err}
			}
		}
	}
	return c, nil
}

func editDefinition(e *edit.Definition) *Definition {
	parse := func(c *Change, value string, p *Plan) error {
		parsed, err := e.Parse(value, p.Engine.Catalog)
		if err == nil {
			c.Edits.Edits = append(c.Edits.Edits, parsed)
		}
		return err
	}
	return &Definition{Name: e.Name, Kind: Edit, Value: e.Value, Help: e.Help, Repeats: e.Repeats, parse: parse}
}

func parseOnly(c *Change, value string, p *Plan) (err error) {
	c.Edits.Only, err = edit.ParseOnly(append(slices.Clip(c.Edits.Only.Conditions()), value), p.Engine.Catalog)
	return err
}

// A SettingError is a value that a setting cannot take.
type SettingError struct {
	Name, Value string
	Err         error
}

func (e *SettingError) Error() string {
	cause := e.Err.Error()
	if strings.HasPrefix(cause, "want ") { // the cause does not repeat the value
		return fmt.Sprintf("%s is %q; %s", e.Name, e.Value, cause)
	}
	return e.Name + ": " + cause
}

func (e *SettingError) Unwrap() error { return e.Err }
