package format

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/jsontree"
	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/prompt"
)

// What formats drop, for Request.Lost.
const (
	lostOptions  = "cache options"
	lostSettings = "cache key, options and breakpoints"
	lostMedia    = "media sizes"
	lostText     = "prompt text"
	lostPart     = "whole prompt"
)

const cutNote = "the log cut or hid part of some prompts, so their text is not used to find hits"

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

// hasMediaReference looks for an upload in Langfuse. That is named after its
// content, so it matches as the media would.
func hasMediaReference(text []byte) bool { return bytes.Contains(text, []byte("@@@langfuseMedia:")) }

// anyText reports whether any of the log's text that v is made of passes a test.
func anyText(v *node, test func([]byte) bool) bool {
	if v.Raw != nil {
		return test(v.Raw)
	}
	for child := range v.Each {
		if anyText(child, test) {
			return true
		}
	}
	return false
}

// An exchange is what another tool's log kept of one call. Formats fill it in,
// and its read method grades it by the same rules for all of them.
type exchange struct {
	// body and response are OpenAI bodies, or nil.
	body     *node
	response []byte
	// wire says that body was captured as it was sent, so that no tool has edited it.
	wire bool
	// lost names what the format drops from every body, if anything.
	lost string
	// cut says that the log admits to having dropped part of the prompt.
	cut bool

	// These stand in for what response lacks.
	usage                   prompt.Usage
	model, tier, responseID string
	// group holds related calls, such as a trace's. It is a weaker sign of a
	// conversation than shared text, so it counts only where there is no text.
	group string
}

// read completes r, on which the format has set times, labels and any failure.
func (x *exchange) read(out *Sink, r *prompt.Request) error {
	var unreadable error
	switch {
	case x.body == nil:
	case x.body.Raw == nil:
		unreadable = out.Parser.Assembled(x.body, r)
	default:
		_, unreadable = out.Parser.Request(x.body.Raw, r)
	}
	r.Options.Model = cmp.Or(x.model, r.Options.Model)
	if err := x.readResponse(out, r); err != nil {
		return err
	}
	counted := r.Response.Usage.Input.Known
	switch {
	case unreadable != nil && x.wire && !counted && r.Failure == "":
		return fmt.Errorf("request body: %w", unreadable)
	case unreadable != nil || !hasPrompt(r):
		dropPrompt(r)
	case !x.wire && (x.cut || anyText(x.body, hasPlaceholder) || fallsShort(r)):
		out.warn(cutNote)
		if counted {
			dropPrompt(r)
		} else {
			isolate(r)
		}
	case x.lost != "":
		r.Grade, r.Lost = prompt.Lossy, x.lost
	case !x.wire && anyText(x.body, hasMediaReference):
		r.Grade, r.Lost = prompt.Lossy, lostMedia
	}
	if r.Grade == prompt.UsageOnly {
		r.Conversation = cmp.Or(r.Conversation, x.group)
	}
	return nil
}

func (x *exchange) readResponse(out *Sink, r *prompt.Request) error {
	if rawjson.KindOf(x.response) == rawjson.KindObject {
		// A tool may have reshaped a response, which the fields of x make up for.
		if _, _, err := out.Parser.Response(x.response, r); err != nil && x.wire && r.Failure == "" {
			return fmt.Errorf("response body: %w", err)
		}
	}
	r.Response.ID = cmp.Or(r.Response.ID, x.responseID)
	r.Options.SetServedTier(x.tier)
	usage := &r.Response.Usage
	fillUsage(usage, x.usage)
	if usage.Input.N == 0 && usage.Output.N == 0 {
		*usage = prompt.Usage{} // no prompt is empty: these zeros are a column's default
	}
	if parts := sum(usage.Cached, usage.Written); usage.Input.Known && parts.N > usage.Input.N {
		usage.Input = sum(usage.Input, parts) // as other vendors count
	}
	// Tools log a call when it is over, so one that is not marked as failed was accepted.
	r.Response.Succeeded = r.Failure == "" && (r.Response.Succeeded || !x.wire)
	return nil
}

// fillUsage gives u the counts that only other knows.
func fillUsage(u *prompt.Usage, other prompt.Usage) {
	u.Input, u.Cached = cmp.Or(u.Input, other.Input), cmp.Or(u.Cached, other.Cached)
	u.Written, u.Written12h = cmp.Or(u.Written, other.Written), cmp.Or(u.Written12h, other.Written12h)
	u.Output, u.Reasoning = cmp.Or(u.Output, other.Output), cmp.Or(u.Reasoning, other.Reasoning)
}

// sum adds counts. It is known if the first is, or if the others add to it.
func sum(first prompt.Count, others ...prompt.Count) prompt.Count {
	for _, c := range others {
		first.N = min(first.N+c.N, prompt.MaxTokens)
	}
	return prompt.Count{N: first.N, Known: first.Known || first.N > 0}
}

func hasPrompt(r *prompt.Request) bool {
	return len(r.Input) > 0 || r.Instructions != nil || r.Previous != "" || r.ServerConversation != ""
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

// isolate keeps the size of r's prompt, and makes it match no other.
func isolate(r *prompt.Request) {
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
			blocks[i].ID, blocks[i].TokenHashes, blocks[i].Basis = blocks[i].ID.Then(salt), "", prompt.Estimated
		}
		return item.WithBlocks(blocks...)
	}
	r.Tools, r.Schema, r.Instructions = salted(r.Tools), salted(r.Schema), salted(r.Instructions)
	for i, item := range r.Input {
		r.Input[i] = salted(item)
	}
	r.Grade, r.Lost = prompt.Lossy, lostText
}

// streamedResponse returns the event of a stream that says most of the response,
// or how the stream failed.
func streamedResponse(stream []byte) (response []byte, failure string) {
	const looked = 8 // the events at the end that may hold usage
	for events := 0; len(stream) > 0 && events < looked; {
		start := bytes.LastIndexByte(stream, '\n')
		data, ok := bytes.CutPrefix(stream[start+1:], []byte("data:"))
		if stream = stream[:max(start, 0)]; !ok {
			continue
		}
		events++
		switch event := jsontree.Parse(data, 1); {
		case event.Get("response").Kind() == rawjson.KindObject:
			return event.Get("response").Raw, ""
		case event.Get("error") != nil || event.Get("type").Is("error"):
			return nil, describeFailure(event.Get("status"))
		case event.Get("usage") != nil:
			return event.Raw, ""
		case response == nil && event.Get("choices") != nil:
			response = event.Raw
		}
	}
	return response, ""
}
