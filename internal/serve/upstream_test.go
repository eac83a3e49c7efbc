package serve_test

import (
	"bufio"
	"compress/gzip"
	"compress/zlib"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/cachecast/cachecast/internal/serve"
	"github.com/cachecast/cachecast/summary"
)

const (
	realUsage    = `{"input_tokens":2006,"input_tokens_details":{"cached_tokens":1024,"cache_write_tokens":0},"output_tokens":7}`
	realResponse = `{"id":"resp_real","status":"completed","output":[],"usage":` + realUsage + `}`
	firstEvent   = "event: response.output_text.delta\ndata: {\"type\":\"response.output_text.delta\",\"delta\":\"Hi\"}\n\n"
	lastEvent    = "event: response.completed\ndata: {\"type\":\"response.completed\",\"response\":" + realResponse + "}\n\n"
)

var longBody = fmt.Sprintf(`{"model":%q,"input":%q}`, model, words(2000))

func proxyOptions(t *testing.T, upstream string) serve.Options {
	u, err := serve.ParseUpstream(upstream)
	require.NoError(t, err)
	return serve.Options{Upstream: u}
}

// proxyTo starts a recording server ahead of a handler on loopback.
func proxyTo(t *testing.T, handler http.HandlerFunc) *rig {
	upstream := httptest.NewServer(handler)
	t.Cleanup(upstream.Close)
	r := start(t, proxyOptions(t, upstream.URL+"/v1"))
	r.transport.DisableCompression = true
	return r
}

// open sends a request with the key, and leaves its reply unread. Headers are names and values in turn.
func (r *rig) open(ctx context.Context, line, body string, headers ...string) *http.Response {
	r.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(ctx, method, "http://"+r.address+path, strings.NewReader(body))
	require.NoError(r.t, err)
	request.Header.Set("Authorization", "Bearer "+secret)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Add(pair[0], pair[1])
	}
	response, err := r.transport.RoundTrip(request)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { response.Body.Close() })
	return response
}

func readAll(t *testing.T, from io.Reader) string {
	data, err := io.ReadAll(from)
	assert.NoError(t, err)
	return string(data)
}

// recorded stops the server, and returns the lines of its log.
func (r *rig) recorded() (lines []gjson.Result) {
	r.stop()
	for line := range strings.Lines(r.log.String()) {
		require.True(r.t, gjson.Valid(line), line)
		lines = append(lines, gjson.Parse(line))
	}
	return lines
}

func (r *rig) notes() string { return fmt.Sprint(r.Result().Notes) }

// The rigs hold each reply to the SDK's types, and each server's totals to a replay of its log.
func TestRecordingAMockGivesItsBill(t *testing.T) {
	mock := start(t, serve.Options{Script: agent(t)})
	r := start(t, proxyOptions(t, "http://"+mock.address+"/v1"))
	first := r.respond(long(), option.WithHeader("X-Cachecast-Labels", "route=support"))
	next, _ := r.streamed(long(), set("input", `"Go on"`), option.WithJSONSet("previous_response_id", first.ID))
	r.respond(long(), set("input", `"And on"`), option.WithJSONSet("previous_response_id", next.ID))
	r.streamedChat(longChat(), set("stream_options.include_usage", "true"))
	_, err := r.Chat.Completions.New(t.Context(), longChat())
	require.NoError(t, err)
	r.ok("POST /v1/responses/compact", longBody)
	r.ok("POST /openai/deployments/"+model+"/chat/completions?api-version=1", `{"messages":[{"role":"user","content":"Hi"}]}`)
	_, err = r.Responses.New(t.Context(), long(), set("prompt_cache_options.ttl", `"1h"`))
	require.ErrorContains(t, err, "400")
	r.ok("GET /v1/models", "")

	lines := r.recorded()
	assert.Len(t, lines, 8)
	assert.Contains(t, r.log.String(), `"labels":{"route":"support"}`)
	assert.Equal(t, summary.Requests{Replayed: 7, Rejected: 1}, r.Result().Requests)
	assert.Equal(t, mock.Result().Figures, r.Result().Figures)
	assert.Contains(t, r.notes(), "Not recorded: 1 call to other endpoints.")
}

func TestCallsPassUnchangedAndOnce(t *testing.T) {
	const refused = `{"error":{"message":"Slow down, ` + secret + `","type":"tokens","code":"rate_limit_exceeded"}}`
	var seen []*http.Request
	var body string
	r := proxyTo(t, func(w http.ResponseWriter, request *http.Request) {
		seen, body = append(seen, request), readAll(t, request.Body)
		w.Header()["Date"], w.Header()["Content-Type"] = nil, nil
		w.Header()["Set-Cookie"], w.Header()["Retry-After"] = []string{"a=1", "b=2"}, []string{"3"}
		w.WriteHeader(http.StatusTooManyRequests)
		fmt.Fprint(w, refused)
	})
	sent := "{\n \"model\": \"" + model + "\", \"input\": \"my key is " + secret + "\", \"api_key\": \"other\"}\n"
	response := r.open(t.Context(), "POST /v1/responses?a=1;b&key="+secret, sent, "X-Forwarded-For", "192.0.2.1", "User-Agent", "app")
	assert.Equal(t, refused, readAll(t, response.Body))
	assert.Equal(t, http.StatusTooManyRequests, response.StatusCode)
	assert.Equal(t, http.Header{"Set-Cookie": {"a=1", "b=2"}, "Retry-After": {"3"}, "Content-Length": {fmt.Sprint(len(refused))}},
		response.Header)

	lines := r.recorded()
	require.Len(t, seen, 1)
	assert.Equal(t, sent, body)
	assert.Equal(t, "/v1/responses?a=1;b&key="+secret, seen[0].RequestURI)
	assert.Equal(t, http.Header{
		"Authorization": {"Bearer " + secret}, "X-Forwarded-For": {"192.0.2.1"}, "User-Agent": {"app"},
		"Content-Length": {fmt.Sprint(len(sent))},
	}, seen[0].Header)
	assert.Equal(t, "rate_limit_exceeded", lines[0].Get("response.error.code").Str)
	assert.Equal(t, summary.Requests{Rejected: 1}, r.Result().Requests)
}

func TestWhereAPathLeads(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RequestURI) }))
	defer upstream.Close()
	for _, c := range []struct{ base, path, want string }{
		{"", "/v1/files/a%2Fb", "/v1/files/a%2Fb"},
		{"/v1/", "/v1/models", "/v1/models"},
		{"/team/openai", "/v1/models", "/team/openai/models"},
		{"/openai/v1", "/v1/models", "/openai/v1/models"},
		{"/openai/v1", "/openai/deployments/d/embeddings?api-version=1", "/openai/deployments/d/embeddings?api-version=1"},
	} {
		r := start(t, proxyOptions(t, upstream.URL+c.base))
		assert.Equal(t, c.want, readAll(t, r.open(t.Context(), "GET "+c.path, "").Body))
	}
}

func TestARedirectIsTheClientsToFollow(t *testing.T) {
	var calls atomic.Int64
	r := proxyTo(t, func(w http.ResponseWriter, request *http.Request) {
		calls.Add(1)
		http.Redirect(w, request, "/elsewhere", http.StatusTemporaryRedirect)
	})
	assert.Equal(t, "/elsewhere", r.open(t.Context(), "POST /v1/responses", longBody).Header.Get("Location"))
	assert.Empty(t, r.recorded())
	assert.EqualValues(t, 1, calls.Load())
	assert.Contains(t, r.notes(), "Not recorded: 1 call redirected")
}

type flushingWriter interface {
	io.WriteCloser
	Flush() error
}

type plainWriter struct{ io.Writer }

func (plainWriter) Flush() error { return nil }
func (plainWriter) Close() error { return nil }

func TestAStreamIsNotHeldBackHoweverItIsCompressed(t *testing.T) {
	for encoding, compress := range map[string]func(io.Writer) flushingWriter{
		"identity": func(w io.Writer) flushingWriter { return plainWriter{w} },
		"gzip":     func(w io.Writer) flushingWriter { return gzip.NewWriter(w) },
		"deflate":  func(w io.Writer) flushingWriter { return zlib.NewWriter(w) },
		"br":       func(w io.Writer) flushingWriter { return brotli.NewWriter(w) },
		"zstd":     func(w io.Writer) flushingWriter { z, _ := zstd.NewWriter(w); return z },
	} {
		t.Run(encoding, func(t *testing.T) {
			var sent, request strings.Builder
			firstRead := make(chan struct{})
			r := proxyTo(t, func(w http.ResponseWriter, r *http.Request) {
				assert.Equal(t, request.String(), readAll(t, r.Body))
				w.Header().Set("Content-Type", "text/event-stream")
				w.Header().Set("Content-Encoding", encoding)
				packed := compress(io.MultiWriter(w, &sent))
				fmt.Fprint(packed, firstEvent)
				assert.NoError(t, packed.Flush())
				w.(http.Flusher).Flush()
				<-firstRead
				fmt.Fprint(packed, lastEvent)
				assert.NoError(t, packed.Close())
			})
			packed := compress(&request)
			fmt.Fprint(packed, longBody)
			require.NoError(t, packed.Close())
			body := bufio.NewReader(r.open(t.Context(), "POST /v1/responses", request.String(), "Content-Encoding", encoding).Body)
			_, err := body.Peek(1)
			close(firstRead)
			require.NoError(t, err)
			received := readAll(t, body)

			line := r.recorded()[0]
			assert.Equal(t, sent.String(), received)
			assert.Equal(t, longBody, line.Get("request").Raw)
			assert.Equal(t, realUsage, line.Get("response.usage").Raw)
			assert.Equal(t, 1024, r.Result().Tokens.Cached)
			assert.True(t, encoding != "identity" || line.Get("first_token_time").Exists())
		})
	}
}

func TestABrokenStreamBreaksForTheClientAndIsNotFree(t *testing.T) {
	r := proxyTo(t, func(w http.ResponseWriter, r *http.Request) {
		readAll(t, r.Body)
		fmt.Fprint(w, firstEvent, lastEvent[:90])
		w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	})
	received, err := io.ReadAll(r.open(t.Context(), "POST /v1/responses", longBody).Body)
	assert.Equal(t, firstEvent+lastEvent[:90], string(received))
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	assert.Len(t, r.recorded(), 1)
	assert.Equal(t, summary.Requests{Replayed: 1, OutputUnknown: 1}, r.Result().Requests)
	assert.Equal(t, longInput, r.Result().Tokens.Input)
	assert.Contains(t, r.notes(), "1 call ended without usage")
}

func TestWhatAReplyAmountsTo(t *testing.T) {
	for name, c := range map[string]struct {
		request, reply string
		want           summary.Requests
	}{
		"an error event": {longBody, firstEvent + `data: {"type":"error","code":"server_error"}` + "\n\n",
			summary.Requests{Rejected: 1}},
		"an error chunk":    {longBody, `data: {"error":{"message":"Sorry"}}` + "\n\n", summary.Requests{Rejected: 1}},
		"an error of nulls": {longBody, `{"error":{"code":null},` + realResponse[1:], summary.Requests{Replayed: 1}},
		"no JSON":           {longBody, "<html>", summary.Requests{Replayed: 1, OutputUnknown: 1}},
		"impossible usage":  {longBody, `{"usage":{"input_tokens":-1}}`, summary.Requests{Replayed: 1, OutputUnknown: 1}},
		"zeros for usage":   {longBody, `{"usage":{"input_tokens":0,"output_tokens":0}}`, summary.Requests{Replayed: 1, OutputUnknown: 1}},
		"CRLF":              {longBody, strings.ReplaceAll(lastEvent, "\n", "\r\n"), summary.Requests{Replayed: 1}},
		"unreadable prompt": {"?", `{"model":"` + model + `",` + realResponse[1:], summary.Requests{Replayed: 1}},
		"nothing readable":  {"?", "?", summary.Requests{}},
		"an unknown model":  {`{"model":"acme-1","input":"Hi"}`, realResponse, summary.Requests{LeftOut: 1}},
		"an echoed secret":  {longBody, `{"tools":[{"headers":{"a":"` + secret + `"}}],` + realResponse[1:], summary.Requests{Replayed: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			r := proxyTo(t, func(w http.ResponseWriter, r *http.Request) {
				readAll(t, r.Body)
				fmt.Fprint(w, c.reply)
			})
			assert.Equal(t, c.reply, readAll(t, r.open(t.Context(), "POST /v1/responses", c.request).Body))
			r.recorded()
			assert.Equal(t, c.want, r.Result().Requests)
		})
	}
}

func TestARequestOverTheLimitPassesAndIsRecordedByItsUsage(t *testing.T) {
	body := longBody + strings.Repeat(" ", 64<<20)
	r := proxyTo(t, func(w http.ResponseWriter, r *http.Request) {
		received, _ := io.Copy(io.Discard, r.Body)
		assert.EqualValues(t, len(body), received)
		fmt.Fprint(w, `{"model":"`+model+`",`+realResponse[1:])
	})
	readAll(t, r.open(t.Context(), "POST /v1/responses", body).Body)
	r.recorded()
	assert.Equal(t, 1, r.Result().Grades.UsageOnly)
	assert.Equal(t, 1024, r.Result().Tokens.Cached)
}

func TestACancelledCallIsCancelled(t *testing.T) {
	cancelled := make(chan struct{})
	r := proxyTo(t, func(w http.ResponseWriter, r *http.Request) {
		readAll(t, r.Body)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
		close(cancelled)
	})
	ctx, cancel := context.WithCancel(t.Context())
	r.open(ctx, "POST /v1/responses", longBody)
	cancel()
	<-cancelled
	assert.Len(t, r.recorded(), 1)
}

func TestAnUpstreamThatHangsUpIsAskedOnce(t *testing.T) {
	for _, line := range []string{"POST /v1/responses", "GET /v1/models"} {
		var calls atomic.Int64
		r := proxyTo(t, func(_ http.ResponseWriter, r *http.Request) {
			readAll(t, r.Body)
			if calls.Add(1) > 1 {
				panic(http.ErrAbortHandler)
			}
		})
		readAll(t, r.open(t.Context(), line, "").Body) // the next call reuses the connection
		assert.Equal(t, http.StatusBadGateway, r.open(t.Context(), line, "").StatusCode)
		assert.EqualValues(t, 2, calls.Load(), line)
	}
}

// The rig holds the totals to a replay, which sorts the lines by time.
func TestCallsAreLoggedAsTheyEndAndCountedAsTheyBegan(t *testing.T) {
	release := make(chan struct{})
	var calls atomic.Int64
	r := proxyTo(t, func(w http.ResponseWriter, r *http.Request) {
		readAll(t, r.Body)
		n := calls.Add(1)
		if n == 1 {
			w.(http.Flusher).Flush()
			<-release
		}
		fmt.Fprintf(w, `{"id":"resp_%d"}`, n)
	})
	slow := r.open(t.Context(), "POST /v1/responses", longBody)
	readAll(t, r.open(t.Context(), "POST /v1/responses", longBody).Body)
	assert.Contains(t, r.notes(), "Not in the totals yet: 2 calls")
	close(release)
	readAll(t, slow.Body)
	assert.Len(t, r.recorded(), 2)
	assert.Equal(t, 2, r.Result().Requests.Replayed)
	assert.NotContains(t, r.notes(), "after later ones")
}

func TestConcurrentCallsAreAllRecorded(t *testing.T) {
	const clients, turns = 16, 4
	mock := start(t, serve.Options{})
	r := start(t, proxyOptions(t, "http://"+mock.address))
	var all sync.WaitGroup
	for client := range clients {
		all.Go(func() { r.converse(len(interruptions)+client, turns) })
	}
	all.Wait()
	assert.Len(t, r.recorded(), clients*turns)
	assert.Equal(t, mock.Result().Figures, r.Result().Figures)
}

func TestAWebSocketPassesThrough(t *testing.T) {
	r := proxyTo(t, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if assert.NoError(t, err) {
			defer conn.Close()
			fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
			_, _ = io.CopyN(conn, conn, 4)
		}
	})
	socket := r.open(t.Context(), "GET /v1/responses", "", "Connection", "Upgrade", "Upgrade", "websocket").Body
	fmt.Fprint(socket.(io.Writer), "ping")
	assert.Equal(t, "ping", readAll(t, socket))
	assert.Empty(t, r.recorded())
	assert.Contains(t, r.notes(), "Not recorded: 1 WebSocket.")
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestCallsPassWhateverBefallsTheLog(t *testing.T) {
	mock := start(t, serve.Options{})
	for want, write := range map[string]func() error{
		"the log ends before request 1": func() error { return syscall.ENOSPC },
		"the simulator failed":          func() error { panic("a fault") },
	} {
		var warnings atomic.Int64
		o := proxyOptions(t, "http://"+mock.address)
		o.Warn = func(error) { warnings.Add(1) }
		server, err := serve.New(o)
		require.NoError(t, err)
		stalled := make(chan struct{})
		server.Record("log", writerFunc(func([]byte) (int, error) {
			<-stalled
			return 0, write()
		}))
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		ctx, stop := context.WithCancel(t.Context())
		stopped := make(chan error)
		go func() { stopped <- server.Serve(ctx, listener) }()

		client := openai.NewClient(option.WithBaseURL(serve.BaseURL(listener)), option.WithMaxRetries(0))
		for n := range 4 {
			if n == 2 {
				close(stalled)
			}
			_, err := client.Responses.New(t.Context(), long())
			require.NoError(t, err)
		}
		stop()
		require.ErrorContains(t, <-stopped, want)
		assert.EqualValues(t, 1, warnings.Load())
		assert.Contains(t, fmt.Sprint(server.Result().Notes), want)
	}
}

func TestARealCacheHasNoControls(t *testing.T) {
	r := proxyTo(t, func(http.ResponseWriter, *http.Request) { t.Error("it was forwarded") })
	status, _ := r.call("POST /v1/cachecast/reset", "")
	assert.Equal(t, http.StatusBadRequest, status)
	assert.Contains(t, r.page(), "It keeps its own key.")
	r.ok("GET /v1/cachecast/summary", "")
}

// ParseUpstream only reads a string, so nothing here is contacted.
func TestWhichUpstreamsAreAccepted(t *testing.T) {
	for _, text := range []string{"https://gateway.invalid/v1", "http://localhost:4000", "http://127.0.0.1:1/v1", "http://[::1]:1"} {
		_, err := serve.ParseUpstream(text)
		assert.NoError(t, err, text)
	}
	for text, want := range map[string]string{
		"http://gateway.invalid/v1": "plain HTTP", "http://192.0.2.1": "plain HTTP", "http://localhost.invalid": "plain HTTP",
		"gateway.invalid": "base URL", "": "base URL", "ftp://localhost": "base URL", "https://" + secret + ":x": "base URL",
		"https://me:" + secret + "@gateway.invalid": "without a user", "https://gateway.invalid?key=" + secret: "without a user",
	} {
		_, err := serve.ParseUpstream(text)
		require.ErrorContains(t, err, want, text)
		assert.NotContains(t, err.Error(), secret)
	}
}
