package serve_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/serve"
	"github.com/cachecast/cachecast/sim"
)

const (
	model  = "gpt-6.1-sol"
	secret = "sk-test-secret"
)

// words returns a text of n tokens.
func words(n int) string { return "word" + strings.Repeat(" word", n-1) }

// A prompt of one user message of 2,000 tokens has 4 more for the message and
// 2 for the prompt's end. Its boundary is before the message's last token.
const longInput, longPrefix = 2006, 2003

func long() responses.ResponseNewParams {
	return responses.ResponseNewParams{Model: model, Input: responses.ResponseNewParamsInputUnion{OfString: openai.String(words(2000))}}
}

type usage struct{ input, cached, written, output int }

func usageOf(u responses.ResponseUsage) usage {
	return usageIn(gjson.Parse(u.RawJSON()))
}

// usageIn reads the usage object of either API.
func usageIn(u gjson.Result) usage {
	either := func(a, b string) int { return int(u.Get(a).Int() + u.Get(b).Int()) }
	return usage{
		either("input_tokens", "prompt_tokens"),
		either("input_tokens_details.cached_tokens", "prompt_tokens_details.cached_tokens"),
		either("input_tokens_details.cache_write_tokens", "prompt_tokens_details.cache_write_tokens"),
		either("output_tokens", "completion_tokens"),
	}
}

// A rig is a server on loopback, with the official SDK as its client. It holds
// every reply to the SDK's types and, when it stops, to a replay of the log.
type rig struct {
	*serve.Server
	openai.Client
	t         *testing.T
	address   string
	transport *http.Transport
	stop      func()
	log       bytes.Buffer // to be read only after stop

	mu     sync.Mutex
	served map[string]usage // by response id
}

func start(t *testing.T, o serve.Options) *rig {
	server, err := serve.New(o)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	r := &rig{Server: server, t: t, address: listener.Addr().String(), served: map[string]usage{},
		transport: &http.Transport{MaxIdleConnsPerHost: 64}}
	r.Client = openai.NewClient(option.WithBaseURL("http://"+r.address+"/v1"), option.WithAPIKey(secret),
		option.WithHTTPClient(&http.Client{Transport: r}))
	server.Record("log", &r.log)

	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- server.Serve(ctx, listener) }()
	r.stop = sync.OnceFunc(func() {
		r.transport.CloseIdleConnections()
		cancel()
		assert.NoError(t, <-stopped)
		r.matchReplay(o)
	})
	t.Cleanup(r.stop)
	return r
}

func (r *rig) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(data))
	body := string(data)
	assert.Empty(r.t, replyMisfits(request.URL.Path, response.StatusCode, body), "%.2000s", body)
	assert.NotContains(r.t, body, secret)

	r.mu.Lock()
	defer r.mu.Unlock()
	for line := range strings.SplitSeq(body, "\ndata: ") {
		v := gjson.Parse(line)
		if v.Get("response").Exists() {
			v = v.Get("response")
		}
		if v.Get("usage").IsObject() && v.Get("id").Exists() {
			r.served[v.Get("id").Str] = usageIn(v.Get("usage"))
		}
	}
	return response, nil
}

func (r *rig) matchReplay(o serve.Options) {
	t, result := r.t, r.Result()
	assert.NotContains(t, r.log.String(), secret)
	if r.log.Len() == 0 {
		assert.Zero(t, result.Requests)
		return
	}
	ctx := context.WithoutCancel(t.Context())
	log, err := run.Input{Paths: []string{"-"}, Stdin: bytes.NewReader(r.log.Bytes())}.Open(ctx, cmp.Or(o.Plan, plan.Default()))
	require.NoError(t, err)
	defer log.Close()
	replayed := map[string]usage{}
	summaries, err := log.Run(ctx, run.Variant{Observe: func(c *run.Call) error {
		if n := c.Result.Tokens; c.Result.Outcome == sim.Replayed {
			replayed[c.Request.Response.ID] = usage{n.Input(), n.Read, n.Write30m + n.Write12h, n.Output}
			assert.Zero(t, c.Request.InputCorrection, "the logged count must not be what makes the two agree")
		}
		return nil
	}})
	require.NoError(t, err)
	for id, served := range r.served {
		assert.Equal(t, served, replayed[id], id)
	}
	assert.Equal(t, result.Figures, summaries[0].Figures)
}

func (r *rig) respond(params responses.ResponseNewParams, options ...option.RequestOption) *responses.Response {
	r.t.Helper()
	response, err := r.Responses.New(r.t.Context(), params, options...)
	require.NoError(r.t, err)
	return response
}

// cached returns what is read of the long prompt.
func (r *rig) cached(options ...option.RequestOption) int {
	r.t.Helper()
	return usageOf(r.respond(long(), options...).Usage).cached
}

// set replaces a member of a request's body with some JSON.
func set(path, value string) option.RequestOption {
	return option.WithJSONSet(path, jsontext.Value(value))
}

// call sends a request such as "GET /" as it is given. Headers are names and values in turn.
func (r *rig) call(line, body string, headers ...string) (status int, reply string) {
	r.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(r.t.Context(), method, "http://"+r.address+path, strings.NewReader(body))
	require.NoError(r.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	response, err := r.RoundTrip(request)
	require.NoError(r.t, err)
	data, err := io.ReadAll(response.Body)
	require.NoError(r.t, err)
	return response.StatusCode, string(data)
}

// ok is call for a request that must succeed.
func (r *rig) ok(line, body string, headers ...string) gjson.Result {
	r.t.Helper()
	status, reply := r.call(line, body, headers...)
	require.Equal(r.t, http.StatusOK, status, reply)
	return gjson.Parse(reply)
}
