package format

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/cachecast/cachecast/internal/jsontree"
	"github.com/cachecast/cachecast/internal/openai"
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
	case x.wire:
		_, unreadable = out.Parser.Request(x.body.Raw, r)
	default:
		unreadable = readArguments(out.Parser, x.body.Raw, r)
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
		distrust(out, r, func(*prompt.Block) bool { return true })
	case !x.wire && gradeMarkedText(out, r):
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

// readArguments reads a request as an application gave it to an SDK, which sends
// the members of extra_body in place of the others.
func readArguments(p *openai.Parser, data []byte, r *prompt.Request) error {
	var extra []byte
	_, err := rawjson.Object(data, func(key, rest []byte) (n int, err error) {
		if isExtraBody(key) {
			extra = jsontree.Object(rest)
		}
		n, _, err = p.Field(key, rest, r)
		return n, err
	})
	if err == nil && extra != nil {
		_, err = p.Request(extra, r)
	}
	return err
}

func isExtraBody(key []byte) bool { return string(key) == "extra_body" || string(key) == "extraBody" }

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

// streamedResponse returns the event of a stream that says most of the response,
// or how the stream failed.
func streamedResponse(stream []byte) (response []byte, failure string) {
	const looked = 8 // the events at the end that may hold usage
	for events := 0; len(stream) > 0 && events < looked; {
		start := bytes.LastIndexByte(stream, '\n')
		data, ok := bytes.CutPrefix(stream[start+1:], []byte("data:"))
		stream = stream[:max(start, 0)]
		if !ok {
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
