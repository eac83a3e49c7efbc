package redact

import (
	"slices"
	"time"

	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// A trace may come from anyone, and later stages trust what a parser gives
// them. So a reader holds each value to a parser's bounds. So does a writer, lest
// it write a trace that cannot be read.

// The years 1910 and 2200: times between them can be subtracted without overflow.
const (
	earliest = ttl.Time(-1_893_456_000 * time.Second)
	latest   = ttl.Time(7_258_118_400 * time.Second)
)

func within[T ~int | ~int32 | ~int64](least, most T, values ...T) bool {
	return least <= slices.Min(values) && slices.Max(values) <= most
}

// sound reports whether a request, apart from the inside of its items, is one
// that a parser could give.
func sound(r *prompt.Request) bool {
	o, u := &r.Options, &r.Response.Usage
	return within(earliest, latest, r.Time, r.End, r.FirstToken) &&
		r.Clock <= prompt.Assumed && r.Grade <= prompt.UsageOnly &&
		r.Events <= prompt.AllEvents &&
		r.Response.Diagnostics.Type <= prompt.DiagnosticsUnavailable && r.Response.Diagnostics.Reason <= prompt.InputChanged &&
		o.API <= prompt.Chat && o.ToolChoice <= prompt.ChooseNamed && o.TTL <= ttl.Long &&
		within(0, prompt.MaxTokens, u.Input.N, u.Cached.N, u.Written.N, u.Written12h.N, u.Output.N, u.Reasoning.N) &&
		within(0, prompt.MaxTokens, r.Trace.BlockTokens, r.Trace.Tokens) &&
		!slices.Contains(r.Input, nil) && !slices.Contains(r.Response.Output, nil) &&
		soundMarkers(r)
}

func soundMarkers(r *prompt.Request) bool {
	last := prompt.Marker{Block: -1}
	for _, m := range r.Markers {
		ordered := m.Item > last.Item || m.Item == last.Item && m.Block > last.Block
		if !ordered || int(m.Item) >= len(r.Input) || !within(0, len(r.Input[m.Item].Blocks)-1, int(m.Block)) || m.TTL > ttl.Long {
			return false
		}
		last = m
	}
	return true
}

func soundItem(item *prompt.Item) bool {
	tokens := 0
	for i := range item.Blocks {
		b := &item.Blocks[i]
		tokens += len(b.TokenHashes) / wordBytes
		if b.Kind > prompt.Span || b.Basis > prompt.Estimated ||
			!within(0, prompt.MaxTokens, b.Tokens, b.NameTokens) || min(b.Bytes, b.Width, b.Height) < 0 {
			return false
		}
	}
	return len(item.Blocks) > 0 && item.Role <= prompt.Setting && within(0, prompt.MaxTokens, tokens, int(item.NameTokens))
}
