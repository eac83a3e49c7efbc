package serve

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

const (
	// capturedBytes bounds the copies of requests in flight, and again those of
	// replies. A call whose request does not fit is recorded by its usage alone.
	capturedBytes = 256 << 20
	// queuedBytes bounds the ended calls that wait for an earlier one, each
	// counted as its request and callBytes more. Past it, they go ahead.
	queuedBytes = 256 << 20
	callBytes   = 4 << 10
	// shortestKey is the length below which a key is a dummy, and may well be a word of the prompt.
	shortestKey = 12
)

// A recorder logs each forwarded call when it ends, and simulates them in the
// order in which they began. All that happens off the path of the replies.
type recorder struct {
	parser            parser
	simulator         *simulator
	requests, replies *semaphore.Weighted // bytes of their copies
	working           sync.WaitGroup
	warnOnce          sync.Once

	// No work is done under mu, so that a call never waits for the simulator or the disk.
	mu           sync.Mutex
	queue        []*call // by arrival
	queued       int     // bytes of the ended calls in it
	latest       ttl.Time
	organization string // that the upstream last named
	closed       bool
	passed       passedCalls
}

// passedCalls counts the calls that were forwarded and are not in the totals.
type passedCalls struct{ otherEndpoints, webSockets, unreadable int }

// A call is one request on its way through the proxy.
type call struct {
	endpoint
	recorded          bool
	header            http.Header
	region            string
	start, end        ttl.Time
	request, response capture
	status            int    // 0 if the client left before any reply
	organization      string // as the reply names it

	// These are set under the simulator's lock.
	done, outOfOrder bool
	parsed           *prompt.Request // nil if there is nothing to simulate
	bytes            int
}

func newRecorder(parser parser, s *simulator) *recorder {
	return &recorder{
		parser: parser, simulator: s,
		requests: semaphore.NewWeighted(capturedBytes), replies: semaphore.NewWeighted(capturedBytes),
	}
}

// begin gives a call its time and its place in the queue, or counts it as not recorded.
func (rec *recorder) begin(r *http.Request, region string) *call {
	c := &call{endpoint: parseEndpoint(r.URL.Path), header: r.Header, region: region}
	c.request.expected = r.ContentLength
	rec.mu.Lock()
	defer rec.mu.Unlock()
	switch {
	case r.Header.Get("Upgrade") != "" && r.Method == http.MethodGet:
		rec.passed.webSockets++
	case r.Method != http.MethodPost || !c.hasPrompt() || rec.closed:
		rec.passed.otherEndpoints++
	default:
		// No two calls share a time, so a replay has this order whichever ends first.
		rec.latest = max(ttl.At(time.Now().Truncate(time.Microsecond)), rec.latest.Add(time.Microsecond))
		c.recorded, c.start, c.request.budget, c.response.budget = true, rec.latest, rec.requests, rec.replies
		rec.queue = append(rec.queue, c)
		rec.working.Add(1)
	}
	return c
}

func (c *call) watchRequest(body io.ReadCloser) io.ReadCloser {
	if body == nil {
		return nil
	}
	c.request.ReadCloser, c.request.encoding = body, c.header.Get("Content-Encoding")
	return &c.request
}

func (c *call) watchResponse(r *http.Response) {
	if !c.recorded || r.StatusCode == http.StatusSwitchingProtocols {
		return
	}
	c.status, c.organization = r.StatusCode, r.Header.Get(organizationHeader)
	c.response.ReadCloser, c.response.encoding = r.Body, r.Header.Get("Content-Encoding")
	if strings.HasPrefix(r.Header.Get("Content-Type"), "text/event-stream") {
		c.response.mark = []byte([...]string{prompt.Responses: `.delta"`, prompt.Chat: `"delta"`}[c.api()])
	}
	r.Body = &c.response
}

// end takes over a call whose reply has ended, in whatever way.
func (rec *recorder) end(c *call) {
	if !c.recorded {
		return
	}
	c.end = max(c.start, ttl.At(time.Now()))
	go func() {
		defer rec.working.Done()
		rec.safely(func() { rec.record(c) })
		c.request.release()
		c.response.release()
		rec.simulator.locked(func() {
			for _, ready := range rec.dequeue(c) {
				rec.safely(func() { rec.simulator.addRecorded(ready) })
			}
		})
	}()
}

// safely keeps a fault in cachecast from taking the application's calls down with it.
func (rec *recorder) safely(work func()) {
	defer func() {
		if fault := recover(); fault != nil {
			rec.simulator.failure.set(fmt.Errorf("the simulator failed, so its totals are incomplete: %v", fault))
		}
	}()
	work()
}

// unreachable tells the user, once, why calls get no reply.
func (rec *recorder) unreachable(err error) {
	rec.warnOnce.Do(func() { rec.simulator.failure.warn(fmt.Errorf("a call got no reply from the upstream: %w", err)) })
}

// record parses a call and logs it.
func (rec *recorder) record(c *call) {
	x := newExchange(c.endpoint)
	defer x.release()
	usable := c.fill(x, rec.parser)
	r := &x.request

	rec.mu.Lock()
	rec.organization = cmp.Or(strings.ToValidUTF8(c.organization, "?"), rec.organization)
	if c.organization != "" || r.Options.Organization == "" {
		r.Options.Organization = rec.organization
	}
	if !usable {
		rec.passed.unreadable++
	}
	rec.mu.Unlock()

	if usable {
		rec.simulator.locked(func() {
			rec.simulator.logRecorded(x)
			c.parsed, c.bytes = r.Clone(), len(x.body)+callBytes
		})
	}
}

// fill reads a call as a replay will read its line. It returns false if neither
// the prompt, the usage nor a failure is known.
func (c *call) fill(x *exchange, p parser) bool {
	r := &x.request
	if x.useBody(p, c.withoutKey(c.request.decoded())) != nil || !x.hasPrompt() {
		r.Reset()
		x.body, r.Grade = nil, prompt.UsageOnly
	}
	_ = x.readHeaders(c.header) // a malformed label is no reason to lose the call
	r.Time, r.End, r.FirstToken, r.Options.Region = c.start, c.end, c.response.markedAt, cmp.Or(r.Options.Region, c.region)

	response, asSent := c.withoutKey(loggedResponse(c.response.decoded())), r.Clone()
	if _, _, err := p.Response(response, r); err != nil {
		r.Set(asSent)
		response = []byte("{}")
	}
	if usage := &r.Response.Usage; usage.Input.N == 0 { // some gateways send zeros for "unknown"
		usage.Input, usage.Cached, usage.Written = prompt.Count{}, prompt.Count{}, prompt.Count{}
		if usage.Output.N == 0 {
			*usage = prompt.Usage{}
		}
	}
	if x.body == nil {
		r.Response.Output = nil
	}
	x.outcome = append([]byte(`,"response":`), response...)
	if c.status != 0 {
		x.outcome = fmt.Appendf(x.outcome, `,"status":%d`, c.status)
	}
	switch {
	case c.status >= http.StatusBadRequest:
		r.Failure = fmt.Sprint("status ", c.status)
	case c.status >= http.StatusMultipleChoices:
		return false // if the client follows the redirect here, that is the call
	}
	r.Response.Succeeded = r.Failure == "" && c.status != 0
	return x.body != nil || r.Failure != "" || r.Response.Usage.Input.Known
}

// withoutKey hides the call's own key, in case a body repeats it.
func (c *call) withoutKey(body []byte) []byte {
	for _, name := range [...]string{"Authorization", "Api-Key", "X-Api-Key"} {
		value := c.header.Get(name)
		if key := []byte(value[strings.LastIndexByte(value, ' ')+1:]); len(key) >= shortestKey && bytes.Contains(body, key) {
			body = bytes.ReplaceAll(body, key, []byte("API_KEY"))
		}
	}
	return body
}

// dequeue marks a call as done, and returns the requests whose turn has come.
// The caller holds the simulator's lock.
func (rec *recorder) dequeue(c *call) (ready []*prompt.Request) {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	take := func(c *call) {
		rec.queued -= c.bytes
		if c.parsed != nil {
			ready = append(ready, c.parsed)
		}
	}
	c.done = true
	rec.queued += c.bytes
	if c.outOfOrder {
		take(c)
	}
	for len(rec.queue) > 0 && (rec.queue[0].done || rec.queued > queuedBytes) {
		head := rec.queue[0]
		rec.queue[0], rec.queue = nil, rec.queue[1:]
		if head.done {
			take(head)
		} else {
			head.outOfOrder = true
		}
	}
	return ready
}

// counts returns how many calls are not in the totals: for good, and for now.
func (rec *recorder) counts() (passed passedCalls, pending int) {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	return rec.passed, len(rec.queue)
}

// close waits until every call that has begun is recorded.
func (rec *recorder) close() {
	rec.mu.Lock()
	rec.closed = true
	rec.mu.Unlock()
	rec.working.Wait()
}

// logRecorded gives a real call its line. If the log fails, the totals go on.
func (s *simulator) logRecorded(x *exchange) {
	s.source.Line++
	x.request.Source = s.source
	s.failure.set(s.log.write(x))
}

// addRecorded takes a real call through the engine.
func (s *simulator) addRecorded(r *prompt.Request) {
	if r.Time < s.clock.floor {
		s.outOfOrder++
	}
	r.Time = s.clock.arrive(r.Time)
	if r.Failure == "" && !r.Response.Usage.Input.Known {
		s.withoutUsage++
	}
	s.resolver.Resolve(r)
	s.failure.set(cmp.Or(s.resolver.Err(), s.session.Add(r)))
}

// A failure is the first error that left a run's log or totals incomplete. It is
// safe for concurrent use.
type failure struct {
	warn  func(error)
	first atomic.Pointer[error]
}

func (f *failure) set(err error) {
	if err != nil && f.first.CompareAndSwap(nil, new(err)) {
		f.warn(err)
	}
}

func (f *failure) get() error { return *cmp.Or(f.first.Load(), new(error)) }
