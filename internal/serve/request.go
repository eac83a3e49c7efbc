package serve

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"unicode/utf8"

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
)

// An exchange is one request to the API and its answer.
type exchange struct {
	api     prompt.API
	request prompt.Request
	asked   ttl.Time // by the header, or 0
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

	received         bytes.Buffer
	written, scratch []byte
}

var exchanges = sync.Pool{New: func() any { return &exchange{fields: map[string][]byte{}} }}

func newExchange(api prompt.API) *exchange {
	x := exchanges.Get().(*exchange)
	x.request.Reset()
	x.received.Reset()
	clear(x.fields)
	*x = exchange{api: api, request: x.request, fields: x.fields, received: x.received, written: x.written, scratch: x.scratch[:0], choices: 1}
	return x
}

func (x *exchange) release() {
	if max(x.received.Cap(), cap(x.written), cap(x.scratch)) <= pooledBytes {
		exchanges.Put(x)
	}
}

// read fills the exchange from an HTTP request, and returns why it is refused,
// if that does not depend on the simulator.
func (x *exchange) read(p *openai.Parser, w http.ResponseWriter, r *http.Request) *refusal {
	ofBody, ofHeaders := x.readBody(p, w, r), x.readHeaders(r.Header)
	switch request := &x.request; {
	case ofBody != nil:
		return ofBody
	case ofHeaders != nil:
		return ofHeaders
	case request.Options.Model == "":
		return missing("model")
	case x.api == prompt.Chat && (x.fields["messages"] == nil || len(request.Input) == 0):
		return missing("messages")
	case x.api == prompt.Responses && len(request.Input) == 0 && request.Instructions == nil && request.Previous+request.ServerConversation == "":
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

func (x *exchange) readBody(p *openai.Parser, w http.ResponseWriter, r *http.Request) *refusal {
	var err error = &http.MaxBytesError{}
	if r.ContentLength <= maxBodyBytes {
		x.received.Grow(int(min(max(r.ContentLength, 0), pooledBytes/2)) + bytes.MinRead)
		_, err = x.received.ReadFrom(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	}
	body := x.received.Bytes()
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case tooLarge:
		return &refusal{status: http.StatusRequestEntityTooLarge, message: fmt.Sprintf("the body is over the limit of %d MiB", maxBodyBytes>>20)}
	case err != nil:
		return cutOff
	case rawjson.KindOf(body) != rawjson.KindObject || !utf8.Valid(body):
		return badRequest("the body must be a JSON object, in UTF-8 and not compressed")
	}
	if err = x.parse(p, body); err == nil && x.mayHoldCredentials() {
		body = withoutCredentials(body)
		err = x.parse(p, body)
	}
	if err != nil {
		x.request.Reset()
		return malformed(err)
	}
	x.body = bytes.TrimSpace(body)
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
			if n, _, err = p.Field(key, rest, &x.request); n == 0 && err == nil {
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
			if name = strings.TrimSpace(name); !found || name == "" || len(r.Labels) == maxLabels {
				return badRequest("%s: want at most %d pairs, as in route=support,team=billing", labelsHeader, maxLabels)
			}
			r.SetLabel(name, strings.TrimSpace(value))
		}
	}
	if text := h.Get(timeHeader); text != "" {
		var err error
		if x.asked, err = parseTime(text); err != nil {
			return badRequest("%s: %v", timeHeader, err)
		}
	}
	return nil
}
