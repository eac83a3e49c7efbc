package summary

import (
	"fmt"

	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
)

// An Effect says what one edit did.
type Effect struct {
	Setting string `json:"setting"`
	Value   string `json:"value"`
	Only    string `json:"only,omitempty"`
	Changed int    `json:"changed"` // requests rewritten, added or removed
	// Notes says, in users' words, what was held constant or could not be changed.
	Notes []string `json:"notes,omitempty"`
	// Markers says where "breakpoints" put the markers of shared, tokens:N and
	// message:N, the most used first.
	Markers []Placement `json:"markers,omitempty"`
}

// A Placement is one place where an edit put a marker.
type Placement struct {
	// Path names the block before any split, such as "input[0].content[0]".
	Path string `json:"path"`
	// Offset is the tokens of that block ahead of the marker, or 0 if the marker
	// is on the whole block.
	Offset   int           `json:"token_offset,omitempty"`
	TTL      string        `json:"ttl,omitempty"` // the marker's own
	Requests int           `json:"requests"`
	Example  prompt.Source `json:"example"`
}

// String describes the place, such as "after token 1,800 of input[0].content[0]".
func (p Placement) String() string {
	if p.Offset == 0 {
		return "on " + p.Path
	}
	return fmt.Sprintf("after token %s of %s", units.Count(p.Offset), p.Path)
}
