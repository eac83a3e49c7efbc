// Package serve is a local OpenAI endpoint: a mock whose usage comes from the
// simulator, or a proxy that records real calls.
//
// In the mock, a handler parses a body (request.go) and makes up a reply
// (reply.go). Then, under one lock, the request is given its time (clock.go), goes
// through the engine, and is logged (admit.go). Only after that is the reply
// written (responses.go, chat.go), so nothing that a client does can change what
// was counted, and a replay of the log meets the same requests in the same order.
//
// The proxy forwards first (upstream.go), and keeps a copy of what passes
// (capture.go). A call is logged and simulated after it has ended (record.go).
package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/cachecast/cachecast/internal/plan"
)

// The limits on clients.
const (
	maxBodyBytes   = 64 << 20
	maxHeaderBytes = 64 << 10
	headerTimeout  = 10 * time.Second
	// transferTimeout bounds the reading of a request, and the writing of its reply.
	transferTimeout = 2 * time.Minute
	// idleTimeout outlasts that of the SDKs' pools, so that they are the ones to hang up.
	idleTimeout = 2 * time.Minute
	// shutdownGrace is how long replies that are under way get to finish.
	shutdownGrace = 3 * time.Second
)

// DefaultReplyTokens is the length of a filler reply unless Options give another.
const DefaultReplyTokens = 50

// Options configure a Server. The zero value is ready to use.
type Options struct {
	// Plan is that of a replay, without edits or settings for reading. Nil is the default.
	Plan *plan.Plan
	// Script, if set, chooses replies. Those that it leaves are filler of
	// ReplyTokens, which is 0 for the default or else at least MinReplyTokens.
	Script      *Script
	ReplyTokens int
	// Step, if set, replaces the wall clock with one that moves this much for each request.
	Step time.Duration
	// Latency is how long each reply takes, on the wall clock and on the server's.
	Latency time.Duration
	// Hosts are the names that clients may use, beside localhost and IP addresses.
	Hosts []string
	// Upstream, from [ParseUpstream], answers in place of the mock. The script, the
	// replies' length, the step and the latency then have no use.
	Upstream *url.URL
	// Warn, if set, is told at once of a failure that does not stop the server.
	Warn func(error)

	headerTimeout time.Duration    // overrides the limit
	wall          func() time.Time // stands in for time.Now where prompts are read
	maxTimes      int              // stands in for the constant, if set
}

// A Server is an [http.Handler] for the API, the calls that control it, and the report.
type Server struct {
	options     Options
	parser      parser
	replier     *replier
	simulator   *simulator
	routes      *http.ServeMux
	proxy       *proxy // nil for the mock
	largeBodies *semaphore.Weighted
	baseURL     string
}

// New returns a server with a cold cache.
func New(o Options) (*Server, error) {
	o.Plan = cmp.Or(o.Plan, plan.Default())
	forLogs := o.Plan.Given.Only(plan.Reading, plan.Edit).Text()
	for _, d := range plan.Definitions() {
		if _, given := forLogs[d.Name]; given {
			return nil, fmt.Errorf("the setting %s is for logs; record one with --log, and give the setting to replay or compare", d.Name)
		}
	}
	o.ReplyTokens = cmp.Or(o.ReplyTokens, DefaultReplyTokens)
	if o.wall == nil {
		o.wall = time.Now
	}
	if o.Warn == nil {
		o.Warn = func(error) {}
	}
	s := &Server{options: o, largeBodies: semaphore.NewWeighted(maxBodyBytes), parser: newParser(o.Script != nil)}
	var err error
	s.simulator, err = newSimulator(o, s.parser)
	if err != nil {
		return nil, err
	}
	s.replier = newReplier(o, s.parser.Parser, s.simulator.catalog, s.simulator.clock.now())
	s.routes = s.newRoutes()
	if o.Upstream != nil {
		s.proxy = newProxy(o.Upstream, newRecorder(s.parser, s.simulator))
	}
	return s, nil
}

// Record writes each request from now on to a log, one Write a line. Reports
// point into it by name. Call it before the first request.
func (s *Server) Record(name string, log io.Writer) {
	s.simulator.source.File, s.simulator.log.out = name, log
}

// BaseURL returns what clients on this machine use to reach a TCP listener.
func BaseURL(listener net.Listener) string {
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String() + "/v1"
}

// Serve answers on a listener until ctx is done. When it returns, the totals are
// final and every request in them is logged, or else the error says why not.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	s.simulator.locked(func() { s.baseURL = BaseURL(listener) })
	server := &http.Server{
		Handler: s, MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: cmp.Or(s.options.headerTimeout, headerTimeout),
		ReadTimeout: transferTimeout, WriteTimeout: 2*transferTimeout + s.options.Latency, IdleTimeout: idleTimeout,
		ConnContext: withConn,
	}
	if s.proxy != nil {
		server.ReadTimeout, server.WriteTimeout = 0, 0 // a real call takes as long as it takes
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(batchingListener{listener}) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close() // what it cuts off was logged, or never admitted
	}
	if s.proxy != nil {
		s.proxy.recorder.close()
		s.proxy.transport.CloseIdleConnections()
	}
	return errors.Join(err, s.simulator.close())
}
