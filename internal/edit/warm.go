package edit

import (
	"slices"
	"sync"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/openai"
	"github.com/cachecast/cachecast/lookup"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
	"github.com/cachecast/cachecast/ttl"
)

// A target is a boundary that a request looks up, and that another can warm.
type target struct {
	key   prompt.Hash
	end   prompt.Place // of what the other request must repeat
	write ttl.TTL      // with which the request itself writes it, or ttl.Unset
}

// A warmer makes the requests of prewarm and keep_alive.
type warmer struct {
	engine *sim.Engine // only previews
	survey *Survey
}

// sharedTarget returns the longest boundary that a request looks up within what
// it shares with other conversations, or says why there is none.
func (w *warmer) sharedTarget(d *draft, res *sim.Result) (t target, whyNot string) {
	prefix := w.survey.longest(d.Request, d.model)
	if prefix == nil {
		return t, noSharedPrefix
	}
	limit := prefix.End.Position(d.Request, &res.Layout)
	if limit < catalog.MinimumPrefix {
		return t, noSharedPrefix
	}
	if prefix.End.Offset > 0 && prefix.End.Offset >= prefix.End.In(d.Request).Tokens {
		limit-- // other requests' blocks go on, so this one's end is not shared
	}
	boundaries := res.Plan.Boundaries
	i := lookup.Longest(len(boundaries), func(i int) bool { return int(boundaries[i].Position) <= limit })
	if i == lookup.None {
		return t, "no boundary inside the shared prefix is looked up; from gpt-5.6, add breakpoints=shared"
	}
	return targetAt(d, res, i, prefix.End), ""
}

const noSharedPrefix = "no other conversation shares a prefix of the minimum length"

// ownTarget returns the longest boundary that a request writes.
func ownTarget(d *draft, res *sim.Result) (target, bool) {
	i := lookup.Longest(len(res.Plan.Boundaries), func(i int) bool { return res.Plan.Write(i) != ttl.Unset })
	if i == lookup.None {
		return target{}, false
	}
	last := res.Layout.Ends[len(res.Layout.Ends)-1]
	return targetAt(d, res, i, last.Place()), true
}

// targetAt returns the target for one of a plan's boundaries. An older model's
// falls anywhere, so all up to the given end is repeated.
func targetAt(d *draft, res *sim.Result, i int, end prompt.Place) target {
	boundary := &res.Plan.Boundaries[i]
	if d.model.Cache.Breakpoints || d.Detail() == prompt.BlockHashes {
		end = boundary.Place()
	}
	return target{boundary.Key, end, res.Plan.Write(i)}
}

// toWarmup turns the draft, a copy of a request, into one that only warms a target
// at the given time. It reports whether that request writes the target.
func (w *warmer) toWarmup(d *draft, t target, at ttl.Time) bool {
	r := d.change()
	r.Time, r.End, r.FirstToken, r.FirstTurn, r.Comparison = at, 0, 0, false, ""
	prewarms := d.canPrewarm()
	if r.Detail() == prompt.BlockHashes {
		blocks := int(t.end.Block) + 1
		r.Trace.IDs, r.Trace.Tokens = r.Trace.IDs[:blocks], min(r.Trace.Tokens, blocks*r.Trace.BlockTokens)
	} else {
		shorten(d, t.end)
	}
	r.Response.Output, r.Response.Usage = r.Response.Output[:0], prompt.Usage{Output: leastOutput(r.Options.API)}
	if prewarms {
		r.Options.HasCacheOptions, r.Options.Prewarm, r.Response.Usage.Output = true, true, prompt.Known(0)
	}
	res := w.engine.Preview(r)
	i := slices.IndexFunc(res.Plan.Boundaries, func(b prompt.Boundary) bool { return b.Key == t.key })
	if res.Outcome != sim.Replayed || i < 0 || res.Plan.Write(i) == ttl.Unset {
		d.skip("no shorter request would write the same prefix", "")
		return false
	}
	if !prewarms {
		d.note("had to be real, with the least output, since prewarm needs the Responses API and gpt-5.6 or later", "")
	}
	return true
}

// shorten drops all of the draft's prompt that follows a place.
func shorten(d *draft, end prompt.Place) {
	r := d.change()
	item, kept := r.ItemAt(end.Item), max(0, int(end.Item)+1)
	if end.In(r).Kind != prompt.Text {
		end.Offset = 0 // only text can be cut
	}
	// An older model drops the reasoning ahead of a user message, so one must stay.
	asks := slices.ContainsFunc(r.Input[kept:], func(item *prompt.Item) bool { return item.Role == prompt.User })
	if kept < len(r.Input) || end != r.EndOf(end.Item) {
		r.InputCorrection = 0
	}
	if end != r.EndOf(end.Item) {
		r.SetItem(end.Item, d.derive(item, placeHash(end), func() []prompt.Block { return d.splitAt(item, end)[:end.Block+1] }))
	}
	r.Input, r.Inherited = r.Input[:kept], min(r.Inherited, kept)
	r.Markers = slices.DeleteFunc(r.Markers, func(m prompt.Marker) bool { return m.Place().Compare(end) > 0 })
	if end.Item < prompt.ItemInstructions || d.model.Cache.LateInstructions {
		r.Instructions = nil
	}
	if !d.model.Cache.Breakpoints && r.Detail() == prompt.Messages && (kept == 0 || asks && item.Role != prompt.User) {
		r.Input = append(r.Input, leastMessage())
	}
}

var leastMessage = sync.OnceValue(func() *prompt.Item { return prompt.NewItem(prompt.User, openai.TextBlock(".", true)) })

// warmingStep returns the step that turns a copy of a request into one that only warms the cache.
func warmingStep(app *application, title, do string) []summary.Action {
	if app.keyed {
		do += " Do so for each prompt_cache_key, since each has its own cache."
	}
	json := app.pick(`{"max_output_tokens": 16}`, `{"max_completion_tokens": 1}`)
	if app.prewarms {
		json = app.cacheOptions(`"prewarm": true`)
	}
	return []summary.Action{{Title: title, Do: do, Place: "a copy of the request, cut after the text to keep warm", JSON: json}}
}
