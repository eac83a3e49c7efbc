package redact

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/prompt"
)

// A scrubber takes the text out of requests and items.
type scrubber struct {
	Options
	clean prompt.Request
}

// request returns a copy of r, valid until the next call, in which only the
// items are still to be scrubbed.
func (s *scrubber) request(r *prompt.Request) *prompt.Request {
	c := &s.clean
	c.Set(r)
	// All names share one function, since a log may use one id in two fields.
	for _, name := range [...]*string{
		&c.Options.Organization, &c.Options.Key, &c.Conversation, &c.Response.ID, &c.Previous, &c.ServerConversation, &c.Comparison,
	} {
		*name = s.Key.name(*name)
	}
	if utf8.RuneCountInString(r.Options.Key) > catalog.MaxKeyLength { // the API still refuses it (V1)
		c.Options.Key += strings.Repeat("-", catalog.MaxKeyLength)
	}
	for i, id := range c.Trace.IDs {
		c.Trace.IDs[i] = s.Key.number(traceDomain, id, 0)
	}
	c.Labels = slices.DeleteFunc(c.Labels, func(l prompt.Label) bool { return !slices.Contains(s.Labels, l.Name) })
	c.Lost, c.Invalid, c.LeftOut = unquoted(c.Lost), unquoted(c.Invalid), unquoted(c.LeftOut)
	if c.Failure != "" {
		c.Failure = cmp.Or(status.FindString(c.Failure), "error")
	}
	return c
}

var (
	// status is as much of a failure as cannot be the log's own words.
	status = regexp.MustCompile(`^status (\d{3}|failed)\b`)
	// quotedOrWanted matches a quoted value, or the advice that ends a reason.
	quotedOrWanted = regexp.MustCompile(`(?s)"(\\.|[^"])*"?|; want .*`)
)

// unquoted returns a reason without the values that it quotes.
func unquoted(reason string) string {
	if reason == "" {
		return ""
	}
	return quotedOrWanted.ReplaceAllStringFunc(reason, func(match string) string {
		if match[0] == '"' {
			return "(redacted)"
		}
		return ""
	})
}

// item returns a copy of an item without text, whose token hashes are sketches.
func (s *scrubber) item(item *prompt.Item) *prompt.Item {
	clean := *item
	clean.Link, clean.Name, clean.Blocks = s.Key.hash(item.Link), s.Key.hash(item.Name), slices.Clone(item.Blocks)
	for i := range clean.Blocks {
		b := &clean.Blocks[i]
		b.TokenHashes = s.Key.sketch(b, s.Cuts.offsets[b.ID])
		b.ID, b.Link, b.Name, b.Text = s.Key.hash(b.ID), s.Key.hash(b.Link), s.Key.name(b.Name), ""
		b.Head, b.Tail = uint32(s.Key.hash(prompt.Hash(b.Head))), uint32(s.Key.hash(prompt.Hash(b.Tail)))
	}
	return &clean
}
