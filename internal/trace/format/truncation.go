package format

import (
	"bytes"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/prompt"
)

// placeholders are what tools write where they cut or hide text. Prompts that
// differ only there would look alike. They are grouped by a byte of theirs that
// is rare in prompts, as a search for that is several times faster.
var placeholders = []struct {
	rare  byte
	texts []string
}{
	{'_', []string{"litellm_truncated", "base64_data truncated", "__REDACTED__"}}, // LiteLLM, OpenInference
	{'-', []string{"redacted-by-litellm"}},
}

func hasPlaceholder(body []byte) bool {
	for _, group := range placeholders {
		offsets := make([]int, 0, 8)
		for _, text := range group.texts {
			offsets = append(offsets, strings.IndexByte(text, group.rare))
		}
		for at := -1; ; {
			next := bytes.IndexByte(body[at+1:], group.rare)
			if next < 0 {
				break
			}
			at += 1 + next
			for i, text := range group.texts {
				if start := at - offsets[i]; start >= 0 && body[start] == text[0] && bytes.HasPrefix(body[start:], []byte(text)) {
					return true
				}
			}
		}
	}
	return false
}

// hasCutMark looks for a home-grown placeholder, such as "[truncated]". Real text
// may have one too, so it proves nothing alone.
func hasCutMark(text []byte) bool {
	for _, word := range [...]string{"truncated", "Truncated", "TRUNCATED", "redacted", "Redacted", "REDACTED"} {
		for before, after, found := bytes.Cut(text, []byte(word)); found; before, after, found = bytes.Cut(after, []byte(word)) {
			if bytes.ContainsAny(before[max(len(before)-2, 0):], "[<(.*") || bytes.ContainsAny(after[:min(len(after), 1)], "]>)") {
				return true
			}
		}
	}
	return false
}

// fallsShort reports whether r's text is too little for its logged input count,
// as when a tool drops old messages or cuts long values without a trace.
func fallsShort(r *prompt.Request) bool {
	// The gap must be over slack tokens, and over a quarter of the logged count.
	// Prompts under twice that are never cached, so their gaps do no harm.
	const slack = 512
	logged := int(r.Response.Usage.Input.N)
	// Observed: pro mode bills far more input than the prompt has.
	if logged < 2*slack || r.Previous != "" || r.ServerConversation != "" || r.Options.Pro {
		return false
	}
	counted, whole := countedTokens(r)
	return whole && logged-counted > max(slack, logged/4)
}

// countedTokens returns the rough size of r's prompt under any model. whole is
// false if some block's size is a guess.
func countedTokens(r *prompt.Request) (tokens int, whole bool) {
	const framing = 6 // tokens around a typical block
	whole = true
	for i := int32(prompt.ItemTools); int(i) < len(r.Input); i++ {
		item := r.ItemAt(i)
		for b := 0; item != nil && b < len(item.Blocks); b++ {
			block := &item.Blocks[b]
			tokens += int(block.Tokens) + framing
			whole = whole && block.Basis == prompt.Counted && block.Kind != prompt.Image
		}
	}
	return tokens, whole
}

// dropPrompt makes r usage-only.
func dropPrompt(r *prompt.Request) {
	r.Tools, r.Schema, r.Instructions = nil, nil, nil
	r.Input, r.Markers, r.Response.Output = r.Input[:0], r.Markers[:0], r.Response.Output[:0]
	r.Grade = prompt.UsageOnly
}

// gradeMarkedText grades a request that has a logger's mark on some text, and
// reports whether it is one. Agents cut their tools' results before they send
// them, so a mark there is none; nor is one that the input count shows was sent.
func gradeMarkedText(out *Sink, r *prompt.Request) bool {
	marked := func(b *prompt.Block) bool { return b.Traits&prompt.LooksTruncated != 0 }
	hasMark := func(item *prompt.Item) bool {
		for i := 0; item != nil && item.Role != prompt.Tool && i < len(item.Blocks); i++ {
			if marked(&item.Blocks[i]) {
				return true
			}
		}
		return false
	}
	if !hasMark(r.Instructions) && !slices.ContainsFunc(r.Input, hasMark) {
		return false
	}
	const framing = 64 // tokens that countedTokens may miss, beside a twentieth
	logged := r.Response.Usage.Input
	counted, whole := countedTokens(r)
	switch {
	case logged.Known && int(logged.N) <= counted+counted/20+framing:
		return false
	case logged.Known && (!whole || r.Previous != "" || r.ServerConversation != ""):
		r.Grade, r.Lost = prompt.Lossy, lostPart // the gap may have another cause, so its text still matches
	default:
		distrust(out, r, marked)
	}
	return true
}

// distrust keeps text that the log cut from making hits. With an input count, r
// becomes usage-only. Otherwise the blocks that were cut match no others.
func distrust(out *Sink, r *prompt.Request, cut func(*prompt.Block) bool) {
	if r.Response.Usage.Input.Known {
		out.warn("the log cut or hid part of some prompts, so their counts are used in place of their text")
		dropPrompt(r)
		return
	}
	out.warn("the log cut or hid part of some prompts and has no input counts, so their cost is too low and their hits unknown; " +
		"log whole prompts, or the usage")
	// A call with an id gets the same salt wherever it is exported again.
	salt := prompt.HashString(r.Response.ID).Then(prompt.Hash(r.Time))
	if r.Response.ID == "" {
		salt = salt.Then(prompt.HashString(r.Source.String())).Then(prompt.Hash(r.End))
	}
	salted := func(item *prompt.Item) *prompt.Item {
		if item == nil {
			return nil
		}
		blocks := slices.Clone(item.Blocks)
		for i := range blocks {
			if b := &blocks[i]; cut(b) {
				b.ID, b.TokenHashes, b.Basis = b.ID.Then(salt), "", prompt.Estimated
			}
		}
		return item.WithBlocks(blocks...)
	}
	r.Tools, r.Schema, r.Instructions = salted(r.Tools), salted(r.Schema), salted(r.Instructions)
	for i, item := range r.Input {
		r.Input[i] = salted(item)
	}
	r.Grade, r.Lost = prompt.Lossy, lostText
}
