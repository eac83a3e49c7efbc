package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/cachecast/cachecast/internal/jsontree"
	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/prompt"
)

// A body is what an envelope has learnt from the fields of a request body.
type body struct {
	hasInput bool // it has input or messages, if empty
	// fault is the first field that could not be read. It is an error only if
	// those fields turn out to be the request's.
	fault error
}

// bodyField reads what may be a field of the request body.
func (e *envelope) bodyField(key, rest []byte) (int, error) {
	if (string(key) == "input" || string(key) == "messages") && rawjson.KindOf(rest) != rawjson.KindNull {
		e.body.hasInput = true
	}
	n, _, err := e.parser.Field(key, rest, e.r)
	if err != nil {
		e.body.fault = cmp.Or(e.body.fault, rawjson.Within(string(key), err))
		return 0, nil // skipping the value reports it if it is broken
	}
	return n, nil
}

// restart forgets the body that has been read so far.
func (e *envelope) restart() {
	source := e.r.Source
	e.r.Reset()
	e.r.Source, e.body, e.answered = source, body{}, false
}

// readBody starts again with a body, which may be held in a string.
func (e *envelope) readBody(data []byte) (n int, err error) {
	e.restart()
	if rawjson.KindOf(data) == rawjson.KindObject {
		return rawjson.Object(data, e.bodyField)
	}
	if held := jsontree.Object(data); held == nil {
		e.body.fault = &rawjson.ValueError{Problem: fmt.Sprintf("is %s; want a request body, as an object or as JSON in a string", rawjson.KindOf(data))}
	} else if _, err := rawjson.Object(held, e.bodyField); err != nil {
		e.body.fault = heldError(err)
	}
	return 0, nil
}

// heldError keeps broken JSON inside a string from being taken for a broken line.
func heldError(err error) error {
	if _, isValue := errors.AsType[*rawjson.ValueError](err); isValue || err == nil {
		return err
	}
	return &rawjson.ValueError{Problem: "holds broken JSON in its string, perhaps cut short by the logger"}
}

// settleBody deals with a request field that held no prompt. It may wrap the
// body, as an HTTP request does, or hold only the settings of a bare body.
func (e *envelope) settleBody() {
	line, request := e.line, &e.found[requestField]
	object := jsontree.Object(request.value)
	if e.body.hasInput || object == nil {
		return
	}
	inner := e.unwrap(object, endpointField)
	switch {
	case inner != nil:
		_, _ = e.readBody(inner) // it has been checked
	case gjson.GetBytes(line, "messages").IsArray() || gjson.GetBytes(line, "input").Exists() && request.rank != lastRank:
		_, _ = rawjson.Object(line, func(key, rest []byte) (int, error) {
			if lookUp(key).field != noField {
				return 0, nil
			}
			return e.bodyField(key, rest)
		})
		*request = member{}
	}
}

// unwrap returns the body inside a logged HTTP message, or nil, and takes the
// fields beside it that the line lacks.
func (e *envelope) unwrap(message []byte, beside ...field) (inner []byte) {
	// The object has been checked, or its fault noted.
	_, _ = rawjson.Object(message, func(key, rest []byte) (int, error) {
		value, n, err := rawjson.Raw(rest)
		s := lookUp(key)
		switch {
		case slices.Contains([]string{"body", "json", "data", "response"}, strings.ToLower(string(key))) && inner == nil:
			inner = jsontree.Object(value)
		case slices.Contains(beside, s.field) && e.found[s.field].value == nil:
			e.found[s.field] = member{key, value, s.rank}
		}
		return n, err
	})
	return inner
}

// readResponse parses the response, unless that was done in passing. Text says
// nothing of use unless it is a stream's events.
func (e *envelope) readResponse() error {
	m := &e.found[responseField]
	object := jsontree.Object(m.value)
	if object == nil && rawjson.KindOf(m.value) == rawjson.KindString {
		events, _, _ := rawjson.Bytes(m.value)
		object, e.r.Failure = streamedResponse(events)
	}
	if object == nil {
		return nil
	}
	if !e.answered {
		_, e.times, e.responseFault = e.parser.Response(object, e.r)
	}
	if !e.r.Response.Usage.Input.Known {
		if inner := e.unwrap(object, statusField); inner != nil {
			_, e.times, e.responseFault = e.parser.Response(inner, e.r)
		}
	}
	return m.within(heldError(e.responseFault))
}

var (
	errOtherEndpoint = errors.New("the call is to an endpoint that has no prompt cache")

	otherEndpoint = regexp.MustCompile(`(/embeddings|/moderations|/(images|audio)/(generations|edits|variations|speech|transcriptions|translations)` +
		`|/v1/(completions|models|files|uploads|batches|vector_stores|fine_tuning|videos|conversations)|/responses/(input_tokens|resp_\w+))(/|\?|$)`)
	otherModels = []string{"text-embedding-", "text-moderation-", "omni-moderation-", "dall-e-", "gpt-image-", "tts-", "whisper-"}
)

// toOtherEndpoint reports whether the line is a call that carries no prompt, such as for embeddings.
func (e *envelope) toOtherEndpoint() bool {
	if url, _, _ := rawjson.Bytes(e.found[endpointField].value); len(url) > 0 {
		if _, ours := endpoint(string(url)); !ours && otherEndpoint.Match(url) {
			return true
		}
	}
	model := e.r.Options.Model
	model = model[strings.LastIndexByte(model, '/')+1:]
	return slices.ContainsFunc(otherModels, func(prefix string) bool { return strings.HasPrefix(model, prefix) })
}

// grade decides what kind of request the line holds, if any.
func (e *envelope) grade() error {
	r, request := e.r, &e.found[requestField]
	wrapped, counted := request.value != nil, r.Response.Usage.Input.Known
	switch chained := r.Previous != "" || r.ServerConversation != ""; {
	case e.body.fault != nil && (wrapped || e.body.hasInput):
		return request.within(e.body.fault)
	case len(r.Input) > 0,
		r.Instructions != nil && (wrapped || e.body.hasInput),
		chained && (e.body.hasInput || wrapped && !counted):
	case counted, r.Failure != "" && (wrapped || r.Options.Model != ""):
		dropPrompt(r)
	case e.body.hasInput:
		r.Invalid = cmp.Or(r.Invalid, "the input is empty")
	case e.mentionsUsage && r.Options.Model != "" && !e.foreignUsage() && findPath(e.line, 0, isPrompt) == nil:
		// As for a stream that was not asked for its usage.
		r.Grade, r.LeftOut = prompt.UsageOnly, "the log has neither its prompt nor its input tokens"
	case wrapped:
		return fmt.Errorf("%w: %q has %s, but no input or messages, and the line has no usage; %s",
			errNoPrompt, request.key, fieldList(jsontree.Object(request.value)), e.placeHint())
	default:
		return fmt.Errorf("%w: the line has %s; %s", errNoPrompt, fieldList(e.line), e.placeHint())
	}
	return nil
}

// foreignUsage reports whether the line's usage has fields, but none for the input.
func (e *envelope) foreignUsage() bool {
	usage := jsontree.Object(e.found[usageField].value)
	return bytes.ContainsRune(usage, ':') && e.found[inputTokensField].value == nil
}
