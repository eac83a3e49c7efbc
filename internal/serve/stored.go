package serve

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/cachecast/cachecast/prompt"
)

// The latest responses and conversations are stored, up to a count and a size.
const (
	maxStored      = 10_000
	maxStoredBytes = 256 << 20
)

// A stored is a response or a conversation that later calls can name.
type stored struct {
	id    string
	bytes int
	// object is its JSON, or nil if it cannot be retrieved.
	object []byte
	// turn is the end of its history, which a request that continues it inherits.
	turn *turn
	// compared is set for a response.
	compared *comparedResponse
	// initialItems holds the items that a conversation was created with, as a JSON
	// array, until its first response.
	initialItems string
}

// A turn is the input and output of one response.
type turn struct {
	previous *turn
	model    string
	items    []*prompt.Item
}

// history returns the items of all turns up to this one, which may be nil.
func (t *turn) history() (items []*prompt.Item) {
	for ; t != nil; t = t.previous {
		for _, item := range slices.Backward(t.items) {
			items = append(items, item)
		}
	}
	slices.Reverse(items)
	return items
}

// A store keeps the latest objects, and has the rest forgotten.
type store struct {
	byID   map[string]*stored
	oldest []*stored // first
	bytes  int
	forget func(id string)
}

// get returns an empty object for an unknown id.
func (s *store) get(id string) *stored {
	if found := s.byID[id]; found != nil {
		return found
	}
	return new(stored)
}

// add stores an object, in place of any with the same id.
func (s *store) add(o *stored) {
	o.bytes += len(o.object) + len(o.initialItems)
	s.byID[o.id], s.oldest, s.bytes = o, append(s.oldest, o), s.bytes+o.bytes
	for len(s.oldest) > maxStored || s.bytes > maxStoredBytes {
		old := s.oldest[0]
		s.oldest[0], s.oldest, s.bytes = nil, s.oldest[1:], s.bytes-old.bytes
		if s.byID[old.id] == old {
			s.remove(old.id)
		}
	}
}

func (s *store) remove(id string) {
	delete(s.byID, id)
	s.forget(id)
}

// continued returns the turn that a request continues, or nil.
func (s *simulator) continued(r *prompt.Request) *turn {
	return cmp.Or(s.responses.get(r.Previous).turn, s.conversations.get(r.ServerConversation).turn)
}

// store diagnoses a served request, and keeps its response for later calls to name.
func (s *simulator) store(x *exchange) {
	if x.endpoint.path != responsesPath {
		return
	}
	const pointerBytes = 8
	r := &x.request
	response := &stored{id: r.Response.ID, bytes: len(x.body) + pointerBytes*r.Inherited, compared: newComparedResponse(s.call)}
	if r.Comparison != "" {
		x.diagnostics = diagnose(s.responses.get(r.Comparison).compared, response.compared, s.call)
	}
	latest := &turn{s.continued(r), r.Options.Model, slices.Concat(r.Input[r.Inherited:], r.Response.Output)}
	if id := r.ServerConversation; id != "" {
		s.conversations.add(&stored{id: id, object: s.conversations.get(id).object, turn: latest})
	}
	// No request can go on from a prompt that is over the context window, so it is not kept.
	if limit := s.call.Result.Model.Limits.MaxInput; limit > 0 && x.tokens.Input() > limit {
		response = &stored{id: response.id}
	} else if !r.NoStore {
		response.object, response.turn = bytes.Clone(x.response(completed)), latest
	}
	if response.turn == nil {
		s.resolver.Forget(response.id)
	}
	s.responses.add(response)
}

func (s *Server) createConversation(w http.ResponseWriter, _ *exchange, body gjson.Result) *refusal {
	c, metadata := &stored{id: "conv_" + s.replier.serial(s.replier.conversations.Add(1))}, "{}"
	if given := body.Get("metadata"); given.IsObject() {
		metadata = given.Raw
	}
	if items := body.Get("items"); items.Type != gjson.Null {
		if !items.IsArray() {
			return badRequest("items must be a list")
		}
		if _, _, err := s.parser.Field([]byte("input"), []byte(items.Raw), new(prompt.Request)); err != nil {
			return badRequest("items: %v", err)
		}
		c.initialItems = items.Raw
	}
	m := s.simulator
	m.locked(func() {
		c.object = fmt.Appendf(nil, `{"id":"%s","object":"conversation","created_at":%d,"metadata":%s}`,
			c.id, m.clock.now().UTC().Unix(), metadata)
		m.conversations.add(c)
	})
	sendJSON(w, http.StatusOK, c.object)
	return nil
}

// prependInitialItems puts the items that a conversation was created with ahead of the
// input of its first request, so that the log holds them too.
func (s *simulator) prependInitialItems(x *exchange) *refusal {
	initialItems := s.conversations.get(x.request.ServerConversation).initialItems
	if initialItems == "" {
		return nil
	}
	input := []byte{'['}
	for _, item := range slices.Concat(gjson.Parse(initialItems).Array(), inputItems(x.fields["input"])) {
		input = append(comma(input), item.Raw...)
	}
	body := appendMember([]byte{'{'}, "input", append(input, ']'))
	for name, value := range gjson.ParseBytes(x.body).ForEach {
		if name.Str != "input" {
			body = fmt.Appendf(body, ",%s:%s", name.Raw, value.Raw)
		}
	}
	return x.replacePrompt(s.parser, withoutCredentials(append(body, '}')))
}

// inputItems returns a request's input as a list, which a plain text is short for.
func inputItems(input []byte) []gjson.Result {
	parsed := gjson.ParseBytes(input)
	if parsed.Type == gjson.String {
		parsed = gjson.Parse(`[{"role":"user","content":` + parsed.Raw + `}]`)
	}
	return parsed.Array()
}

// retrieve returns the handler that gets an object from a store or, if deleted
// names the type of the receipt, deletes it.
func (s *Server) retrieve(from *store, deleted string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		id := r.PathValue("id")
		var object []byte
		s.simulator.locked(func() {
			object = from.get(id).object
			if object != nil && deleted != "" {
				from.remove(id)
				object = fmt.Appendf(nil, `{"id":%s,"object":"%s","deleted":true}`, quote(id), deleted)
			}
		})
		switch {
		case object == nil:
			message := fmt.Sprintf("%.80q is not stored: it is from another server, had store: false, or has been forgotten", id)
			(&refusal{status: http.StatusNotFound, message: message, code: "not_found"}).send(w)
		case r.URL.Query().Get("stream") == "true":
			badRequest("cachecast does not stream a stored response; retrieve it without stream").send(w)
		default:
			sendJSON(w, http.StatusOK, object)
		}
	}
}

// countTokens gives the input tokens that a request would be billed, and changes nothing.
func (s *simulator) countTokens(x *exchange) (int, *refusal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if refused := s.prependInitialItems(x); refused != nil {
		return 0, refused
	}
	r := &x.request
	previous := s.continued(r)
	if previous != nil {
		r.Options.Model = cmp.Or(r.Options.Model, previous.model)
	}
	if r.Options.Model == "" {
		return 0, missing("model")
	}
	if refused := s.check(r); refused != nil {
		return 0, refused
	}
	r.Input, r.Markers = append(previous.history(), r.Input...), nil
	model, _ := s.catalog.Find(r.Options.Model)
	var layout prompt.Layout
	layout.Render(r, model, 0)
	return layout.Tokens, nil
}
