package plan

import (
	"encoding/json/v2"
	"iter"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/edit"
)

// A Change is some settings and edits, parsed: a variant, an assumption, or a
// piece of advice. The zero value changes nothing. It is immutable.
//
// Code makes one with [Edits], [Parts] or a setting's To, such as
// plan.Routing.To(router.Spill), and joins them with With.
type Change struct {
	settings []setting
	// Edits replace earlier edits of the same name, unless their Only limits them.
	Edits edit.Part
	// Parts are more edits, each with its own Only. They replace nothing.
	Parts []edit.Part
}

// A setting is one value of a setting that is not an edit.
type setting struct {
	definition *Definition
	text       string
	apply      func(*Plan)
}

// Edits returns the change that makes some edits to all the traffic.
func Edits(edits ...edit.Edit) Change { return Change{Edits: edit.Part{Edits: edits}} }

// Parts returns the change that makes each part's edits to its own traffic.
func Parts(parts ...edit.Part) Change { return Change{Parts: parts} }

// With returns c followed by more. Its values replace c's, or follow them if the
// setting repeats.
func (c Change) With(more Change) Change {
	c.settings = append(slices.DeleteFunc(slices.Clone(c.settings), func(s setting) bool {
		return !s.definition.Repeats && s.definition.In(more)
	}), more.settings...)

	all := more.Edits.Only.IsZero()
	if all {
		c.Edits.Edits = slices.DeleteFunc(slices.Clone(c.Edits.Edits), func(old edit.Edit) bool {
			return slices.ContainsFunc(more.Edits.Edits, func(e edit.Edit) bool { return e.Definition() == old.Definition() })
		})
	}
	switch {
	case isEmpty(more.Edits):
	case isEmpty(c.Edits):
		c.Edits = more.Edits
	case all && c.Edits.Only.IsZero():
		c.Edits.Edits = append(c.Edits.Edits, more.Edits.Edits...)
	default:
		c.Parts = append(slices.Clip(c.Parts), more.Edits)
	}
	c.Parts = slices.Concat(c.Parts, more.Parts)
	return c
}

func isEmpty(p edit.Part) bool { return len(p.Edits) == 0 && p.Only.IsZero() }

// IsZero reports whether c changes nothing.
func (c Change) IsZero() bool { return len(c.settings) == 0 && len(c.AllParts()) == 0 }

// Only returns the part of c that is of the given kinds.
func (c Change) Only(kinds ...Kind) Change {
	c.settings = slices.DeleteFunc(slices.Clone(c.settings), func(s setting) bool { return !slices.Contains(kinds, s.definition.Kind) })
	if !slices.Contains(kinds, Edit) {
		c.Edits, c.Parts = edit.Part{}, nil
	}
	return c
}

// AllParts returns Edits and Parts as one list.
func (c Change) AllParts() []edit.Part {
	return slices.DeleteFunc(append([]edit.Part{c.Edits}, c.Parts...), isEmpty)
}

// AllEdits yields the edits of every part.
func (c Change) AllEdits() iter.Seq[edit.Edit] {
	return func(yield func(edit.Edit) bool) {
		for _, part := range c.AllParts() {
			for _, e := range part.Edits {
				if !yield(e) {
					return
				}
			}
		}
	}
}

// NeedsText reports whether an edit needs the log to be read with its text kept.
func (c Change) NeedsText() bool {
	for e := range c.AllEdits() {
		if e.Definition().Needs.Text {
			return true
		}
	}
	return false
}

// Text spells the settings and Edits. It leaves out Parts: see [PartText].
func (c Change) Text() Text {
	text := PartText(c.Edits)
	for _, s := range c.settings {
		text.add(s.definition, s.text)
	}
	return text
}

// PartText spells a part's edits and its "only".
func PartText(p edit.Part) Text {
	text := Text{}
	for _, condition := range p.Only.Conditions() {
		text.add(onlySetting, condition)
	}
	for _, e := range p.Edits {
		text.add(definitionsByName()[e.Definition().Name], e.Value())
	}
	return text
}

// String spells the change as --try takes it. Each of Parts follows a semicolon.
func (c Change) String() string {
	texts := []string{c.Text().String()}
	for _, part := range c.Parts {
		texts = append(texts, PartText(part).String())
	}
	return strings.TrimPrefix(strings.Join(texts, "; "), "; ")
}

// MarshalJSON writes Text as an object.
func (c Change) MarshalJSON() ([]byte, error) {
	return json.Marshal(c.Text(), json.Deterministic(true))
}
