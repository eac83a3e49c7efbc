package field

import (
	"maps"
	"slices"

	"github.com/cachecast/cachecast/prompt"
)

// maxSuggested bounds the names that are kept to suggest one from.
const maxSuggested = 1000

// A LabelCheck finds a label that a setting names and no request has.
type LabelCheck struct {
	unseen []string
	others map[string]bool
}

// NewLabelCheck returns a check for some labels.
func NewLabelCheck(names ...string) LabelCheck {
	return LabelCheck{slices.Clone(names), map[string]bool{}}
}

// See takes note of a request's labels.
func (c *LabelCheck) See(r *prompt.Request) {
	if len(c.unseen) == 0 {
		return
	}
	c.unseen = slices.DeleteFunc(c.unseen, func(name string) bool { return r.Label(name) != "" })
	for _, label := range r.Labels {
		if len(c.others) < maxSuggested {
			c.others[label.Name] = true
		}
	}
}

// Err names a label that no request had, or is nil.
func (c *LabelCheck) Err() error {
	if len(c.unseen) == 0 {
		return nil
	}
	return Missing(c.unseen[0], slices.Sorted(maps.Keys(c.others)))
}
