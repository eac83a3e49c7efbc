package serve

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/history"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/totals"
	"github.com/cachecast/cachecast/internal/view"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/ttl"
)

// A simulator is all the state that requests share.
type simulator struct {
	catalog *catalog.Catalog
	parser  parser
	latency time.Duration
	failure failure

	mu                       sync.Mutex
	clock                    clock
	retimer                  *retimer
	resolver                 *history.Resolver
	session                  *run.Session
	explainer                *explain.Explainer
	collector                *view.Collector // passes each call to the explainer
	responses, conversations store
	log                      logWriter
	closed                   bool

	source       prompt.Source // of the latest request: its line in the log
	call         *run.Call     // what became of it
	resets       int
	sinceReset   totals.Totals
	late         int // requests that asked for a time gone by
	notFound     int // calls to endpoints that are not served
	cutOff       int // bodies that did not arrive whole
	embeddings   int // calls for them
	withoutUsage int // real calls whose reply had none
	outOfOrder   int // real calls that were simulated after later ones
}

func newSimulator(o Options, parser parser) (*simulator, error) {
	config := o.Plan.Engine
	s := &simulator{
		catalog: config.Catalog, parser: parser, failure: failure{warn: o.Warn}, latency: o.Latency, clock: newClock(o.Step),
		retimer:   newRetimer(o.wall, cmp.Or(o.maxTimes, maxTimes)),
		resolver:  history.New(history.Options{Catalog: config.Catalog, Chains: true}),
		explainer: explain.New(explain.Options{}), source: prompt.Source{File: "request"},
	}
	s.collector = view.NewCollector(s.explainer)
	s.responses = store{byID: map[string]*stored{}, forget: s.resolver.Forget}
	s.conversations = store{byID: map[string]*stored{}, forget: func(string) {}}
	var err error
	s.session, err = run.NewSession(o.Plan, s.observe)
	return s, err
}

func (s *simulator) observe(c *run.Call) error {
	s.call = c
	if c.Counted {
		s.sinceReset.Add(c.Result)
	}
	return s.collector.Observe(c)
}

// admit settles everything about an exchange, whether or not it is already
// refused. The resolver and the session get the calls that a replay would make.
func (s *simulator) admit(x *exchange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		x.refusal = &refusal{status: http.StatusServiceUnavailable, message: "cachecast is shutting down"}
		return
	}
	if x.refusal == cutOff {
		s.cutOff++
		return
	}
	r := &x.request
	s.stamp(x)
	if x.refusal == nil {
		x.refusal = s.prependInitialItems(x)
	}
	if x.refusal == nil {
		x.refusal = cmp.Or(s.check(r), s.retimer.checkRoom())
	}
	if x.refusal == nil {
		if body := s.retimer.retime(x.body, r.Time.UTC()); body != nil {
			x.refusal = x.replacePrompt(s.parser, body)
		}
	}
	if x.refusal != nil {
		r.Failure, r.Response = x.refusal.message, prompt.Response{}
	}
	s.resolver.Complete(r)
	err := cmp.Or(s.resolver.Err(), s.session.Add(r))
	switch res := s.call.Result; res.Outcome {
	case sim.Replayed:
		x.tokens = res.Tokens
		s.resolver.Remember(r)
		s.store(x)
	case sim.LeftOut:
		x.refusal, r.Response = badRequest("cachecast cannot simulate this request: %s", res.Reason), prompt.Response{}
		s.resolver.Remember(r)
	case sim.Rejected:
	}
	if err := cmp.Or(err, s.log.write(x)); err != nil {
		s.failure.set(err)
		x.refusal = &refusal{status: http.StatusInternalServerError, message: err.Error()}
	}
}

// stamp gives a request its line, its times and its cache.
func (s *simulator) stamp(x *exchange) {
	r := &x.request
	s.source.Line++
	r.Source, r.Time = s.source, s.clock.arrive(x.asked)
	r.End = r.Time.Add(s.latency)
	if x.asked != 0 && x.asked < r.Time {
		s.late++
	}
	if s.resets > 0 {
		r.Options.Organization = strings.TrimSpace(fmt.Sprintf("%s reset-%d", r.Options.Organization, s.resets))
	}
}

// check returns why the API would refuse a well-formed request, or nil.
func (s *simulator) check(r *prompt.Request) *refusal {
	o := &r.Options
	model, known := s.catalog.Find(o.Model)
	if !known {
		return s.unknownModel(o.Model)
	}
	// An older model answers a bare request for diagnostics with "unavailable" (D1).
	if r.Comparison != "" && !o.Explicit && !o.Prewarm && o.TTL == ttl.Unset && !model.Cache.Breakpoints {
		o.HasCacheOptions = false
	}
	if reason := sim.Refusal(r, model); reason != "" {
		return badRequest("%s", reason)
	}
	if _, known := catalog.ParseTier(o.Tier); !known {
		return &refusal{http.StatusBadRequest, fmt.Sprintf("unknown service tier %.24q", o.Tier), "service_tier", "invalid_value"}
	}
	if r.Previous != "" && r.ServerConversation != "" {
		message := "previous_response_id cannot be used with conversation; want one or the other"
		return &refusal{http.StatusBadRequest, message, "previous_response_id", "mutually_exclusive_parameters"}
	}
	if r.Previous != "" && !s.resolver.Knows(r.Previous) {
		message := "previous_response_id names no stored response: it is from another server, had store: false, or has been forgotten"
		return &refusal{http.StatusBadRequest, message, "previous_response_id", "previous_response_not_found"}
	}
	return nil
}

func (s *simulator) unknownModel(name string) *refusal {
	name = fmt.Sprintf("%.64s", name)
	hint := "GET /v1/models lists the known ones"
	if meant, ok := s.catalog.Meant(name); ok {
		hint = "did you mean " + meant.Name + "?"
	}
	message := fmt.Sprintf("unknown model %q; %s (to serve it, start cachecast with --alias %q)", name, hint, name+"=MODEL")
	return &refusal{http.StatusNotFound, message, "model", "model_not_found"}
}

// locked runs a change to the simulator's state.
func (s *simulator) locked(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// reset makes the cache cold. Later requests go to an organization of their own,
// which shares nothing with those before, so that the log can say so too.
func (s *simulator) reset() {
	s.locked(func() { s.resets, s.sinceReset = s.resets+1, totals.Totals{} })
}

// close ends admission, and returns what left the log or the totals incomplete, if anything.
func (s *simulator) close() error {
	s.locked(func() { s.closed = true })
	return s.failure.get()
}
