package serve

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/ttl"
)

// newRoutes returns the mock's handlers, by their paths below a base URL. The
// controls are there too, so that an SDK's client can reach them.
func (s *Server) newRoutes() *http.ServeMux {
	mux, responses, conversations := http.NewServeMux(), &s.simulator.responses, &s.simulator.conversations
	mux.HandleFunc("POST "+responsesPath, s.generate((*exchange).sendResponse))
	mux.HandleFunc("POST "+compactPath, s.generate((*exchange).sendResponse))
	mux.HandleFunc("POST "+chatPath, s.generate((*exchange).sendCompletion))
	mux.HandleFunc("POST /responses/input_tokens", s.withBody(s.countTokens))
	mux.HandleFunc("GET /responses/{id}", s.retrieve(responses, ""))
	mux.HandleFunc("DELETE /responses/{id}", s.retrieve(responses, "response"))
	mux.HandleFunc("POST /conversations", s.withBody(s.createConversation))
	mux.HandleFunc("GET /conversations/{id}", s.retrieve(conversations, ""))
	mux.HandleFunc("DELETE /conversations/{id}", s.retrieve(conversations, "conversation.deleted"))
	mux.HandleFunc("POST /embeddings", s.withBody(s.embed))
	mux.HandleFunc("GET /models", s.listModels)
	mux.HandleFunc("GET /models/{name...}", s.getModel)
	mux.HandleFunc("POST /cachecast/advance", s.advance)
	mux.HandleFunc("POST /cachecast/reset", s.reset)
	mux.HandleFunc("/", s.notFound)
	return mux
}

type endpointKey struct{}

// ServeHTTP answers a request, unless it comes from a web page on another origin.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if why := s.checkOrigin(r); why != "" {
		(&refusal{status: http.StatusForbidden, message: why}).send(w)
		return
	}
	e, reads := parseEndpoint(r.URL.Path), r.Method == http.MethodGet || r.Method == http.MethodHead
	switch {
	case reads && r.URL.Path == "/":
		s.page(w)
	case reads && e.path == "/cachecast/summary":
		s.summary(w)
	case r.URL.Path == "/favicon.ico":
		w.WriteHeader(http.StatusNoContent)
	case s.proxy != nil && strings.HasPrefix(e.path, "/cachecast/"):
		badRequest("with --upstream, the clock and the cache are real, and have no controls").send(w)
	case s.proxy != nil:
		s.proxy.ServeHTTP(w, r)
	case e.based && e.path == path.Clean(e.path):
		r = r.WithContext(context.WithValue(r.Context(), endpointKey{}, e))
		r.URL = &url.URL{Path: e.path, RawQuery: r.URL.RawQuery}
		s.routes.ServeHTTP(w, r)
	default:
		s.notFound(w, r)
	}
}

// newExchange returns an exchange for a request that ServeHTTP has routed.
func (s *Server) newExchange(r *http.Request) *exchange {
	x := newExchange(r.Context().Value(endpointKey{}).(endpoint))
	x.budget = s.largeBodies
	return x
}

// withBody returns the handler of an endpoint that takes an object, and is not billed.
func (s *Server) withBody(answer func(http.ResponseWriter, *exchange, gjson.Result) *refusal) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		x := s.newExchange(r)
		defer x.release()
		refused := x.receive(w, r)
		body := jsontext.Value(bytes.TrimSpace(x.received.Bytes()))
		switch {
		case refused != nil:
		case len(body) > 0 && (body.Kind() != '{' || !body.IsValid()):
			refused = notAnObject
		default:
			refused = answer(w, x, gjson.ParseBytes(body))
		}
		if refused != nil {
			refused.send(w)
		}
	}
}

func (s *Server) countTokens(w http.ResponseWriter, x *exchange, _ gjson.Result) *refusal {
	if refused := x.useBody(s.parser, x.received.Bytes()); refused != nil {
		return refused
	}
	count, refused := s.simulator.countTokens(x)
	if refused == nil {
		sendJSON(w, http.StatusOK, fmt.Appendf(nil, `{"object":"response.input_tokens","input_tokens":%d}`, count))
	}
	return refused
}

// checkOrigin says why a request may come from another site's page, or returns "".
// A page that rebinds its own name to this address still sends that name as Host.
func (s *Server) checkOrigin(r *http.Request) string {
	host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	allowed := func(name string) bool { return strings.EqualFold(name, host) }
	if _, err := netip.ParseAddr(host); err != nil && host != "localhost" && !slices.ContainsFunc(s.options.Hosts, allowed) {
		return fmt.Sprintf("the host %.64q is not allowed; start cachecast with --allow-host to use it", host)
	}
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	followsLink := r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document"
	if origin != "" && origin != "http://"+r.Host || (site == "cross-site" || site == "same-site") && !followsLink {
		return "requests from other origins are not allowed"
	}
	return ""
}

// generate returns the handler of an endpoint that is billed.
func (s *Server) generate(send func(*exchange, http.ResponseWriter)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		x := s.newExchange(r)
		defer x.release()
		x.refusal = x.read(s.parser, w, r)
		if x.refusal == nil {
			s.replier.answer(x)
		}
		s.simulator.admit(x)
		if x.refusal != nil {
			x.refusal.send(w)
			return
		}
		if s.options.Latency > 0 {
			select {
			case <-time.After(s.options.Latency):
			case <-r.Context().Done():
				return
			}
			s.simulator.locked(func() { s.simulator.clock.pass(x.request.End) })
		}
		w.Header().Set(timeHeader, formatTime(x.request.Time))
		batched(w, r, func() { send(x, w) })
	}
}

func (s *Server) listModels(w http.ResponseWriter, _ *http.Request) {
	body, models := []byte(`{"object":"list","data":[`), s.simulator.catalog
	for _, model := range models.Models() {
		for _, name := range append([]string{model.Name}, models.Aliases(model)...) {
			body = appendModel(comma(body), name)
		}
	}
	sendJSON(w, http.StatusOK, append(body, "]}"...))
}

func (s *Server) getModel(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	if _, known := s.simulator.catalog.Find(name); !known {
		s.simulator.unknownModel(name).send(w)
		return
	}
	sendJSON(w, http.StatusOK, appendModel(nil, name))
}

func appendModel(dst []byte, name string) []byte {
	return fmt.Appendf(dst, `{"id":%s,"object":"model","created":0,"owned_by":"cachecast"}`, quote(name))
}

func (s *Server) advance(w http.ResponseWriter, r *http.Request) {
	var now ttl.Time
	const bodyBytes = 1 << 10
	var body struct{ By string }
	_ = json.UnmarshalRead(http.MaxBytesReader(w, r.Body, bodyBytes), &body, json.MatchCaseInsensitiveNames(true)) // or the query has it
	by, err := units.ParseDuration(cmp.Or(r.URL.Query().Get("by"), body.By))
	if err == nil {
		s.simulator.locked(func() { now, err = s.simulator.clock.advance(by) })
	}
	if err != nil {
		badRequest("cannot advance the clock, as in advance?by=31m: %v", err).send(w)
		return
	}
	sendJSON(w, http.StatusOK, fmt.Appendf(nil, `{"time":"%s"}`, formatTime(now)))
}

func (s *Server) reset(w http.ResponseWriter, _ *http.Request) {
	s.simulator.reset()
	sendJSON(w, http.StatusOK, []byte("{}"))
}

func (s *Server) summary(w http.ResponseWriter) {
	setPrivate(w, "application/json")
	_ = report.JSON(w, s.Result()) // a client that has gone needs no reply
}

func (s *Server) page(w http.ResponseWriter) {
	setPrivate(w, "text/html; charset=utf-8")
	_ = s.Page(nil).HTML(w) // as above
}

// setPrivate keeps a browser from storing a reply, or lending it to another page.
func setPrivate(w http.ResponseWriter, contentType string) {
	h := w.Header()
	h.Set("Content-Type", contentType)
	h.Set("Cache-Control", "no-store")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Content-Security-Policy", "frame-ancestors 'none'")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
}

func (s *Server) notFound(w http.ResponseWriter, r *http.Request) {
	s.simulator.locked(func() { s.simulator.notFound++ })
	message := fmt.Sprintf("cachecast does not serve %.16s %.64q; under /v1 it has responses, chat/completions, conversations, "+
		"embeddings, models and cachecast/{advance,reset,summary}, and --upstream passes on the rest", r.Method, r.URL.Path)
	(&refusal{status: http.StatusNotFound, message: message, code: "unknown_url"}).send(w)
}
