package history

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

// Findings are what a Resolver had to assume, or found missing.
type Findings struct {
	// MissingAncestors counts requests that continue a response or a server-side
	// conversation whose content is not in the log. AncestorsLeftOut counts those
	// of them that had no logged input count either.
	MissingAncestors int
	AncestorsLeftOut int
	// MissingTurns counts the requests that must have come between two logged ones.
	MissingTurns int
	// Sampled says that the log looks sampled by request, so that it supports no
	// verdict on lifetimes or routing.
	Sampled bool
	// UsageOnly counts the requests whose prompt was modelled from its size, and
	// Ungrouped those of them with no conversation id.
	UsageOnly int
	Ungrouped int
	// InferredPrefixes holds, by model, the shared prefix in tokens that was
	// inferred from logged cached counts. Unknown models are under "".
	InferredPrefixes map[string]int

	fixedPrefix int
}

// Findings returns what the requests so far have shown.
func (h *Resolver) Findings() Findings {
	f := h.findings
	f.MissingTurns, f.Sampled = h.sampling.missingTurns, h.sampling.sampled()
	f.fixedPrefix = int(h.growth.shared.fixed)
	if inferred := h.growth.shared.inferred; len(inferred) > 0 {
		f.InferredPrefixes = map[string]int{}
		for model, tokens := range inferred {
			f.InferredPrefixes[model] = int(tokens)
		}
	}
	return f
}

// Notes returns the findings that a user should know of, a sentence or two each.
func (f Findings) Notes() []summary.Note {
	var notes []summary.Note
	add := func(when bool, note summary.Note) {
		if when {
			notes = append(notes, note)
		}
	}
	add(f.Sampled, summary.Notef("The log looks sampled by request: it lacks at least %s between turns that it has. "+
		"That understates reuse and load, so it supports no verdict on TTL or routing. Export whole conversations instead.",
		requests(f.MissingTurns)))
	add(!f.Sampled && f.MissingTurns > 0,
		summary.MinorNotef("The log lacks at least %s between turns that it has.", requests(f.MissingTurns)))
	sized := f.MissingAncestors - f.AncestorsLeftOut
	add(sized > 0, summary.Notef("%s continued a response that is not in the log. The missing history was sized from logged usage, "+
		"and counts as a miss the first time.", requests(sized)))
	add(f.AncestorsLeftOut > 0, summary.Notef(
		"Left out %s that continued a response that is not in the log, with no logged usage to size it.", requests(f.AncestorsLeftOut)))
	modelled := summary.Notef("%s had token counts but no text, so each conversation is modelled as a growing prefix. %s",
		requests(f.UsageOnly), f.sharedNote())
	modelled.Minor = f.fixedPrefix > 0 || len(f.InferredPrefixes) > 0
	add(f.UsageOnly > 0, modelled)
	add(f.Ungrouped > 0, summary.Notef("%s without text had no conversation id, so nothing but the shared prefix is reused there.",
		requests(f.Ungrouped)))
	return notes
}

func (f Findings) sharedNote() string {
	if f.fixedPrefix > 0 {
		return fmt.Sprintf("Conversations share their first %s, as --shared-prefix says.", units.Plural(f.fixedPrefix, "token"))
	}
	if len(f.InferredPrefixes) == 0 {
		return "Conversations are taken to share nothing; --shared-prefix N says that they do."
	}
	var sizes []string
	for _, model := range slices.Sorted(maps.Keys(f.InferredPrefixes)) {
		sizes = append(sizes, units.Count(f.InferredPrefixes[model])+" on "+cmp.Or(model, "unknown models"))
	}
	return "The tokens that they share were inferred from the logged cached counts of first turns (" +
		strings.Join(sizes, ", ") + "); --shared-prefix N sets them."
}

func requests(n int) string { return units.Plural(n, "request") }
