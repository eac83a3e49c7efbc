package format

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/cachecast/cachecast/internal/jsontree"
	"github.com/cachecast/cachecast/internal/rawjson"
)

// A socket pairs the messages of a WebSocket to the Responses API into calls.
// Each stream_id is a lane that answers its calls one at a time and in order.
type socket struct {
	calls []*socketCall
	lanes map[string]*lane
	// steering holds the input that response.steer has queued, by the id of the response that it follows.
	steering map[string][]*node
}

type lane struct {
	waiting []*socketCall
	last    *socketCall // the latest that was answered
}

// A socketCall is a request, or a successor that the server began, and its answer.
type socketCall struct {
	sent, firstToken, ended *node // their times
	body, response          *node
	failure                 string
	// paused says that its steering waits for the client's next request.
	paused bool
}

func (c *socketCall) id() string { return c.response.Get("id").Text() }

// socketCalls returns the calls in the messages of an HTTP archive's entry.
func socketCalls(messages *node) []*socketCall {
	s := socket{lanes: map[string]*lane{}, steering: map[string][]*node{}}
	for m := range messages.Open(2).Each {
		s.add(m.Get("data").Open(1), m.Get("time"))
	}
	return s.calls
}

func (s *socket) add(event, at *node) {
	name := event.Get("stream_id").Text()
	if s.lanes[name] == nil {
		s.lanes[name] = new(lane)
	}
	switch l, kind := s.lanes[name], event.Get("type"); {
	case kind.Is("response.create"):
		body := cmp.Or(event.Get("response"), event)
		call := &socketCall{sent: at, body: s.continued(body, body.Get("previous_response_id"), body.Get("input"))}
		s.calls, l.waiting = append(s.calls, call), append(l.waiting, call)
	case kind.Is("response.steer"):
		id := event.Get("previous_response_id").Text()
		s.steering[id] = append(s.steering[id], event.Get("input"))
	case kind.Is("response.steer.failed"):
		id := event.Get("steer").Get("previous_response_id").Text()
		s.steering[id] = s.steering[id][:max(len(s.steering[id])-1, 0)]
	case kind.Is("response.steer.pending") && l.last != nil:
		l.last.paused = true
	case kind.Is("response.created"):
		s.startSuccessor(l)
	case kind.Is("response.completed", "response.incomplete", "response.failed"):
		s.startSuccessor(l)
		if len(l.waiting) == 0 { // the capture lacks its request, but it was billed
			l.waiting = append(l.waiting, &socketCall{sent: at})
			s.calls = append(s.calls, l.waiting[0])
		}
		l.last, l.waiting = l.waiting[0], l.waiting[1:]
		l.last.ended, l.last.response = at, event.Get("response")
	case len(l.waiting) == 0:
	case kind.Is("error"):
		l.waiting[0].ended, l.waiting[0].failure = at, describeFailure(event.Get("status"))
		l.waiting = l.waiting[1:]
	case bytes.HasSuffix(kind.Scalar(), []byte(".delta")):
		l.waiting[0].firstToken = cmp.Or(l.waiting[0].firstToken, at)
	}
}

// startSuccessor adds the call that the server makes, with the same settings,
// after a response that was steered.
func (s *socket) startSuccessor(l *lane) {
	if l.last == nil || l.last.paused || len(s.steering[l.last.id()]) == 0 {
		return
	}
	call := &socketCall{sent: l.last.ended, body: s.continued(l.last.body, l.last.response.Get("id"), nil)}
	s.calls, l.waiting = append(s.calls, call), slices.Insert(l.waiting, 0, call)
}

// continued returns a body with the settings of another, which follows a
// response with the steering queued for it, and then input. It leaves out store,
// since a connection remembers its responses either way.
func (s *socket) continued(settings, previous, input *node) *node {
	var members []node
	for m := range settings.Each {
		if !m.Among([]string{"input", "previous_response_id", "store"}) {
			members = append(members, *m)
		}
	}
	if steering := s.steering[previous.Text()]; len(steering) > 0 {
		delete(s.steering, previous.Text())
		var items []node
		for _, more := range append(steering, input) {
			if more.Kind() == rawjson.KindString {
				items = append(items, *more)
			}
			items = append(items, more.Children()...)
		}
		input = jsontree.NewArray(items...)
	}
	return jsontree.NewObject(append(members, previous.As([]byte("previous_response_id")), input.As([]byte("input")))...)
}
