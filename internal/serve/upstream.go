package serve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"
)

// ParseUpstream reads the base URL of a real API. It contacts nothing, and its
// errors leave out the parts of a URL that can hold a key.
func ParseUpstream(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http":
		return nil, errors.New("want the API's base URL, such as https://api.openai.com/v1")
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return nil, errors.New("want a URL without a user, query or fragment; the application sends its own key and api-version")
	case u.Scheme == "http" && !IsLoopback(u.Hostname()):
		return nil, errors.New("plain HTTP would expose the application's key; want https://, or a loopback host such as 127.0.0.1")
	}
	return u, nil
}

// IsLoopback reports whether a host is this machine by its name alone.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// regionalHost matches the hosts that process in one region, which costs more (B3).
var regionalHost = regexp.MustCompile(`^(?:mtls[.-])?([a-z]{2})\.api\.openai\.com$`)

// A proxy passes calls to the upstream as they are, and gives the recorder a copy
// of those that have a prompt.
type proxy struct {
	upstream  *url.URL
	region    string
	transport *http.Transport
	recorder  *recorder
}

func newProxy(upstream *url.URL, r *recorder) *proxy {
	const connectTimeout, idleConnections = 30 * time.Second, 256
	// The transport speaks HTTP/1.1 and takes no proxy from the environment.
	p := &proxy{upstream: upstream, recorder: r, transport: &http.Transport{
		DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext, TLSHandshakeTimeout: connectTimeout,
		MaxIdleConnsPerHost: idleConnections, IdleConnTimeout: connectTimeout,
		DisableCompression: true, WriteBufferSize: batchBytes, ReadBufferSize: batchBytes,
	}}
	if match := regionalHost.FindStringSubmatch(strings.ToLower(upstream.Hostname())); match != nil {
		p.region = match[1]
	}
	return p
}

var silent = log.New(io.Discard, "", 0)

// copyBuffers spares each call the allocation of the buffer that its reply is copied through.
type copyBuffers struct{}

var copyPool = sync.Pool{New: func() any { return new([batchBytes]byte) }}

func (copyBuffers) Get() []byte  { return copyPool.Get().(*[batchBytes]byte)[:] }
func (copyBuffers) Put(b []byte) { copyPool.Put((*[batchBytes]byte)(b)) }

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := p.recorder.begin(r, p.region)
	defer p.recorder.end(c)                                   // a broken reply ends in a panic, which breaks the client's too
	w.Header()["Content-Type"], w.Header()["Date"] = nil, nil // or net/http would make them up
	(&httputil.ReverseProxy{
		Transport: p.transport, ErrorLog: silent, BufferPool: copyBuffers{},
		Rewrite: func(r *httputil.ProxyRequest) {
			p.rewrite(r)
			r.Out.Body = c.watchRequest(r.Out.Body)
		},
		ModifyResponse: func(response *http.Response) error {
			c.watchResponse(response)
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if errors.Is(r.Context().Err(), context.Canceled) {
				panic(http.ErrAbortHandler)
			}
			c.status = http.StatusBadGateway
			p.recorder.unreachable(err)
			message := fmt.Sprintf("cachecast got no reply from the upstream: %v", err)
			sendJSON(w, c.status, (&refusal{status: c.status, message: message}).body())
		},
	}).ServeHTTP(w, r)
}

// rewrite addresses a request to the upstream, and puts back what ReverseProxy took out.
func (p *proxy) rewrite(r *httputil.ProxyRequest) {
	path := upstreamPath(p.upstream.EscapedPath(), r.In.URL.EscapedPath())
	r.Out.Host, r.Out.URL = "", &url.URL{Scheme: p.upstream.Scheme, Host: p.upstream.Host, RawPath: path, RawQuery: r.In.URL.RawQuery}
	r.Out.URL.Path, _ = url.PathUnescape(path) // both parts were validly escaped
	for _, name := range [...]string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, ok := r.In.Header[name]; ok {
			r.Out.Header[name] = values
		}
	}
	// The transport resends a request without a body if a kept connection fails.
	if r.Out.Body == nil && r.Out.Method == http.MethodGet {
		r.Out.Body = io.NopCloser(strings.NewReader(""))
	}
}

// upstreamPath returns where a local path leads. The local /v1 stands for the
// upstream's base path. Other paths, such as Azure's, start from the root of that.
func upstreamPath(base, path string) string {
	base = strings.TrimRight(base, "/")
	if rest, ok := strings.CutPrefix(path, "/v1/"); ok && base != "" {
		return base + "/" + rest
	}
	return strings.TrimSuffix(strings.TrimSuffix(base, "/v1"), "/openai") + path
}
