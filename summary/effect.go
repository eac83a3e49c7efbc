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
	Notes []Note `json:"notes,omitempty"`
	// Markers says where "breakpoints" put the markers of shared, tokens:N and
	// message:N, the most used first.
	Markers []Placement `json:"markers,omitempty"`
	// Steps says how to make the change in the application. It is empty if the edit
	// changed no request, or is not the application's to make.
	Steps []Action `json:"-"`
}

// An Action is one thing to change in the code that makes the requests.
type Action struct {
	// Title is a few words in the imperative, such as "sort the tools". It is "" for
	// a step that only serves another.
	Title string
	Do    string
	// JSON, if any, is merged into the request at Place. Text in <angle brackets>
	// stands for the user's own.
	Place, JSON string
}

// A Placement is one place where an edit put a marker.
type Placement struct {
	// Path names the block before any split, such as "input[0].content[0]".
	Path string `json:"path"`
	// Offset is the tokens of that block ahead of the marker, or 0 if the marker
	// is on the whole block.
	Offset   int           `json:"token_offset,omitzero"`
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
