package serve

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"golang.org/x/sync/semaphore"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/internal/openai"
	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// The headers that a request may carry. Its reply has the first, with its arrival.
const (
	timeHeader         = "X-Cachecast-Time"
	labelsHeader       = "X-Cachecast-Labels"
	conversationHeader = "X-Cachecast-Conversation"
	regionHeader       = "X-Cachecast-Region"
	organizationHeader = "Openai-Organization"
)

const (
	maxLabels  = 64
	maxChoices = 128 // the API's limit on n
	// pooledBytes is the largest buffer that is kept for another request.
	pooledBytes = 4 << 20
	// Bodies over smallBodyBytes take turns, so that together they stay within maxBodyBytes.
	smallBodyBytes = 1 << 20
)

// A parser keeps the text of prompts, by which a cause is named and a script
// matches. That text lives as long as the cache, so a huge body's is not kept.
type parser struct {
	*openai.Parser
	forHuge *openai.Parser
}

func newParser(scripted bool) parser {
	return parser{openai.NewParser(openai.Options{KeepText: true}), openai.NewParser(openai.Options{KeepText: scripted})}
}

func (p parser) forBody(body []byte) *openai.Parser {
	const hugeBytes = 8 << 20 // more text than any context window holds
	if len(body) > hugeBytes {
		return p.forHuge
	}
	return p.Parser
}

// An exchange is one request to the API and its answer.
type exchange struct {
	endpoint endpoint
	api      prompt.API
	request  prompt.Request
	asked    ttl.Time // by the header, or 0
	// body has no credentials. It is nil if it could not be read.
	body []byte
	// fields are the body's members, as JSON, without those that are null.
	fields  map[string][]byte
	stream  bool
	choices int

	// A refusal, which can come at any step, takes the place of the reply.
	refusal *refusal
	reply   reply
	output  []byte // the reply as the items of a Response
	// These are set on admission.
	tokens      billing.Tokens
	diagnostics []byte
	// outcome holds the last members of the log line of a real call.
	outcome []byte

	received         bytes.Buffer
	written, scratch []byte
	// reserved bytes of budget are held until the exchange is released.
	budget   *semaphore.Weighted
	reserved int64
}

var exchanges = sync.Pool{New: func() any { return &exchange{fields: map[string][]byte{}} }}

func newExchange(e endpoint) *exchange {
	x := exchanges.Get().(*exchange)
	x.request.Reset()
	x.received.Reset()
	clear(x.fields)
	*x = exchange{
		endpoint: e, api: e.api(), choices: 1,
		request: x.request, fields: x.fields, received: x.received, written: x.written, scratch: x.scratch[:0],
	}
	return x
}

func (x *exchange) release() {
	if x.reserved > 0 {
		x.budget.Release(x.reserved)
	}
	if max(x.received.Cap(), cap(x.written), cap(x.scratch)) <= pooledBytes {
		exchanges.Put(x)
	}
}

// read fills the exchange from an HTTP request, and returns why it is refused,
// if that does not depend on the simulator.
func (x *exchange) read(p parser, w http.ResponseWriter, r *http.Request) *refusal {
	ofBody := x.receive(w, r)
	if ofBody == nil {
		ofBody = x.useBody(p, x.received.Bytes())
	}
	ofHeaders := x.readHeaders(r.Header)
	switch request := &x.request; {
	case ofBody != nil:
		return ofBody
	case ofHeaders != nil:
		return ofHeaders
	case request.Options.Model == "":
		return missing("model")
	case x.api == prompt.Chat && (x.fields["messages"] == nil || len(request.Input) == 0):
		return missing("messages")
	case x.api == prompt.Responses && !x.hasPrompt():
		return missing("input")
	}
	for _, name := range otherAPIsFields[x.api] {
		if x.fields[name] != nil {
			return &refusal{http.StatusBadRequest, name + " is not a parameter of this endpoint", name, "unknown_parameter"}
		}
	}
	return nil
}

// otherAPIsFields lists, by endpoint, what would add to a prompt but belongs to the other.
var otherAPIsFields = [...][]string{
	prompt.Responses: {"messages"},
	prompt.Chat:      {"input", "instructions", "previous_response_id", "conversation"},
}

func (x *exchange) hasPrompt() bool {
	r := &x.request
	return len(r.Input) > 0 || r.Instructions != nil || r.Previous != "" || r.ServerConversation != ""
}

// receive reads a request's body into x.received.
func (x *exchange) receive(w http.ResponseWriter, r *http.Request) *refusal {
	var err error = &http.MaxBytesError{}
	if r.ContentLength <= maxBodyBytes {
		err = x.receiveInTurn(w, r)
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		message := fmt.Sprintf("the body is over the limit of %d MiB", maxBodyBytes>>20)
		return &refusal{status: http.StatusRequestEntityTooLarge, message: message}
	} else if err != nil {
		return cutOff
	}
	return nil
}

func (x *exchange) receiveInTurn(w http.ResponseWriter, r *http.Request) error {
	body, size := http.MaxBytesReader(w, r.Body, maxBodyBytes), r.ContentLength
	if size <= smallBodyBytes {
		x.received.Grow(int(max(size, 0)) + bytes.MinRead)
		if n, err := x.received.ReadFrom(io.LimitReader(body, smallBodyBytes+1)); err != nil || n <= smallBodyBytes {
			return err
		}
		size = maxBodyBytes // it is large, and does not say how large
	}
	if err := x.budget.Acquire(r.Context(), size); err != nil {
		return err
	}
	x.reserved = size
	// The wait is not the client's fault. A writer without deadlines needs no new one.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(transferTimeout))
	x.received.Grow(int(max(r.ContentLength, 0)) + bytes.MinRead)
	_, err := x.received.ReadFrom(body)
	return err
}

// useBody parses a body, without its credentials, into the exchange.
func (x *exchange) useBody(p parser, body []byte) *refusal {
	if rawjson.KindOf(body) != rawjson.KindObject || !utf8.Valid(body) {
		return notAnObject
	}
	err := x.parse(p.forBody(body), body)
	if err == nil && x.mayHoldCredentials() {
		body = withoutCredentials(body)
		err = x.parse(p.forBody(body), body)
	}
	if err != nil {
		x.request.Reset()
		return malformed(err)
	}
	x.body, x.request.Options.Model = bytes.TrimSpace(body), cmp.Or(x.request.Options.Model, x.endpoint.deployment)
	return nil
}

// replacePrompt has the prompt of another body simulated and logged. The reply
// still echoes what the client sent.
func (x *exchange) replacePrompt(p parser, body []byte) *refusal {
	var other prompt.Request
	if _, err := p.forBody(body).Request(body, &other); err != nil {
		return malformed(err)
	}
	r := &x.request
	r.Tools, r.Schema, r.Instructions, r.Input, r.Markers = other.Tools, other.Schema, other.Instructions, other.Input, other.Markers
	x.body, r.Options.Key, r.Invalid = body, other.Options.Key, other.Invalid
	return nil
}

func (x *exchange) parse(p *openai.Parser, body []byte) error {
	x.request.Reset()
	clear(x.fields)
	n, err := rawjson.Object(body, func(key, rest []byte) (n int, err error) {
		switch string(key) {
		case "stream":
			x.stream, n, err = rawjson.Bool(rest)
		case "n":
			n, err = x.readChoices(rest)
		default:
			n, _, err = p.Field(key, rest, &x.request)
			if n == 0 && err == nil {
				n, err = rawjson.Skip(rest)
			}
		}
		if err == nil && rawjson.KindOf(rest) != rawjson.KindNull {
			x.fields[string(key)] = rest[:n]
		}
		return n, err
	})
	if err != nil {
		return err
	}
	return rawjson.End(body[n:])
}

func (x *exchange) readChoices(data []byte) (n int, err error) {
	count, n, err := rawjson.Int(data)
	if err != nil || x.api != prompt.Chat || rawjson.KindOf(data) == rawjson.KindNull {
		return n, err
	}
	if count < 1 || count > maxChoices {
		return 0, &rawjson.ValueError{Problem: fmt.Sprintf("is %d; want 1 to %d", count, maxChoices)}
	}
	x.choices = int(count)
	return n, nil
}

func (x *exchange) readHeaders(h http.Header) *refusal {
	r := &x.request
	get := func(name string) string { return strings.ToValidUTF8(h.Get(name), "?") }
	r.Conversation, r.Options.Organization, r.Options.Region = get(conversationHeader), get(organizationHeader), get(regionHeader)
	for _, list := range h[labelsHeader] {
		for pair := range strings.FieldsFuncSeq(strings.ToValidUTF8(list, "?"), func(c rune) bool { return c == ',' }) {
			name, value, found := strings.Cut(pair, "=")
			name = strings.TrimSpace(name)
			if !found || name == "" || len(r.Labels) == maxLabels {
				return badRequest("%s: want at most %d pairs, as in route=support,team=billing", labelsHeader, maxLabels)
			}
			r.SetLabel(name, strings.TrimSpace(value))
		}
	}
	if text := h.Get(timeHeader); text != "" {
		var err error
		x.asked, err = parseTime(text)
		if err != nil {
			return badRequest("%s: %v", timeHeader, err)
		}
	}
	return nil
}
