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
	// broken says that the body itself is no object.
	broken bool
	// cut says that its input is a list of messages which cannot be read as one.
	cut bool
	// extra is extra_body, whose members an SDK sends in place of the others.
	extra []byte
}

// column reads a field of a bare body, or of a table's row. There, a list or an
// object may be JSON in a string.
func (e *envelope) column(key, rest []byte) (int, error) {
	if string(key) != "input" || !bytes.HasPrefix(rest, []byte(`"[`)) {
		return e.bodyField(key, rest)
	}
	text, n, _ := rawjson.Bytes(rest)
	if holdsMessages(jsontree.Parse(text, 2)) {
		_, err := e.bodyField(key, text)
		return n, err
	}
	e.body.cut = printedMessages.Match(text)
	return e.bodyField(key, rest)
}

var (
	// printedMessages matches the start of a list of messages, as JSON or as Python prints it.
	printedMessages = regexp.MustCompile(`^\[\s*\{\s*["']role["']`)
	// structuredFields are those of a body that are never text.
	structuredFields = []string{"messages", "tools", "functions", "text", "response_format", "reasoning", "prompt_cache_options"}
)

// bodyField reads what may be a field of the request body.
func (e *envelope) bodyField(key, rest []byte) (int, error) {
	if (string(key) == "input" || string(key) == "messages") && rawjson.KindOf(rest) != rawjson.KindNull {
		e.body.hasInput = true
	}
	if isExtraBody(key) {
		e.body.extra = jsontree.Object(rest)
	}
	if rest[0] == '"' && slices.Contains(structuredFields, string(key)) {
		if held, n, _ := rawjson.Bytes(rest); rawjson.KindOf(held) >= rawjson.KindArray {
			_, _, err := e.out.Parser.Field(key, held, e.r)
			e.body.fault = cmp.Or(e.body.fault, rawjson.Within(string(key), heldError(err)))
			return n, nil
		}
	}
	n, _, err := e.out.Parser.Field(key, rest, e.r)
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
		const want = "is %s; want a request body, as an object or as JSON in a string"
		e.body.fault, e.body.broken = &rawjson.ValueError{Problem: fmt.Sprintf(want, rawjson.KindOf(data))}, true
	} else if _, err := rawjson.Object(held, e.bodyField); err != nil {
		e.body.fault, e.body.broken = heldError(err), true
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
	inner := e.unwrap(object, func(f field) bool { return f == endpointField })
	switch {
	case inner != nil:
		_, _ = e.readBody(inner) // it has been checked
	case gjson.GetBytes(line, "messages").IsArray() || gjson.GetBytes(line, "input").Exists() && request.rank != lastRank:
		_, _ = rawjson.Object(line, func(key, rest []byte) (int, error) {
			if lookUp(key).field != noField {
				return 0, nil
			}
			return e.column(key, rest)
		})
		*request = member{}
	}
}

// unwrap returns the body inside a logged HTTP message, or nil, and takes the
// fields beside it that the line lacks.
func (e *envelope) unwrap(message []byte, beside func(field) bool) (inner []byte) {
	// The object has been checked, or its fault noted.
	_, _ = rawjson.Object(message, func(key, rest []byte) (int, error) {
		value, n, err := rawjson.Raw(rest)
		s := lookUp(key)
		switch {
		case slices.Contains([]string{"body", "json", "data", "response"}, strings.ToLower(string(key))) && inner == nil:
			inner = jsontree.Object(value)
		case beside(s.field) && e.found[s.field].value == nil:
			e.set(s.field, member{key, value, s.rank})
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
		_, e.times, e.responseFault = e.out.Parser.Response(object, e.r)
	}
	if e.r.Response.Usage == (prompt.Usage{}) {
		if inner := e.unwrap(object, func(f field) bool { return f == statusField }); inner != nil {
			_, e.times, e.responseFault = e.out.Parser.Response(inner, e.r)
		}
	}
	return m.within(heldError(e.responseFault))
}

var (
	errOtherEndpoint = errors.New("the call is to an endpoint that has no prompt cache")

	otherEndpoint = regexp.MustCompile(`(/embeddings|/moderations` +
		`|/(images|audio)/(generations|edits|variations|speech|transcriptions|translations)` +
		`|/v1/(completions|models|files|uploads|batches|vector_stores|fine_tuning|videos|conversations)` +
		`|/responses/(input_tokens|resp_\w+))(/|\?|$)`)
	otherModels = []string{"text-embedding-", "text-moderation-", "omni-moderation-", "dall-e-", "gpt-image-", "tts-", "whisper-"}
)

// toOtherEndpoint reports whether the line is a call that carries no prompt, such as for embeddings.
func (e *envelope) toOtherEndpoint() bool {
	if url := e.found[endpointField].name(); url != "" {
		if _, ours := endpoint(url); !ours && otherEndpoint.MatchString(url) {
			return true
		}
	}
	model := e.r.Options.Model
	if model == e.promptedModel {
		return false
	}
	name := model[strings.LastIndexByte(model, '/')+1:]
	if slices.ContainsFunc(otherModels, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
		return true
	}
	e.promptedModel = model
	return false
}

// grade decides what kind of request the line holds, if any.
func (e *envelope) grade() error {
	r, request := e.r, &e.found[requestField]
	wrapped, counted := request.value != nil, r.Response.Usage.Input.Known
	switch chained := r.Previous != "" || r.ServerConversation != ""; {
	case e.body.fault != nil && (e.body.broken || e.body.hasInput):
		return request.within(e.body.fault)
	case len(r.Input) > 0,
		r.Instructions != nil && (wrapped || e.body.hasInput),
		chained && (e.body.hasInput || wrapped && !counted):
	case counted, r.Failure != "" && (wrapped || r.Options.Model != ""):
		dropPrompt(r)
	case e.body.hasInput:
		r.Invalid = cmp.Or(r.Invalid, "the input is empty")
	case e.mentionsUsage && r.Options.Model != "" && !e.foreignUsage() && e.missingCall() == nil:
		// As for a stream that was not asked for its usage.
		r.Grade, r.LeftOut = prompt.UsageOnly, "the log has neither its prompt nor its input tokens"
	case e.isOtherAPI():
		dropPrompt(r)
		r.LeftOut = "it has no input, messages or usage, like a call to another API; if they are elsewhere, name them with --field"
	case wrapped:
		return fmt.Errorf("%w: %q has %s, but no input or messages, and the line has no usage; %s",
			errNoPrompt, request.key, fieldList(jsontree.Object(request.value)), e.placeHint())
	default:
		return fmt.Errorf("%w: the line has %s; %s", errNoPrompt, fieldList(e.line), e.placeHint())
	}
	return nil
}

// isOtherAPI reports whether a line without a prompt or usage is a call all the same.
func (e *envelope) isOtherAPI() bool {
	body, wrapped := e.line, e.found[requestField].value != nil
	if wrapped {
		body = jsontree.Object(e.found[requestField].value)
	}
	// Google's and Amazon's APIs may name the model in the address.
	has := func(keys ...string) bool { return hasAny(gjson.ParseBytes(body), keys...) }
	url := e.found[endpointField].name()
	_, ours := endpoint(url)
	isCall := strings.Contains(url, "://") && !ours || has("contents", "instances", "inputText", "modelId") ||
		e.r.Options.Model != "" && (wrapped || has("prompt", "inputs", "query", "texts", "chat_history"))
	return isCall && !e.foreignUsage() && e.missingCall() == nil
}

// foreignUsage reports whether the line's usage has fields, but none for the input.
func (e *envelope) foreignUsage() bool {
	usage := jsontree.Object(e.found[usageField].value)
	return bytes.ContainsRune(usage, ':') && e.found[inputTokensField].value == nil
}
