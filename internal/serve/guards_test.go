package serve_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/openai/openai-go/v3/option"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/serve"
)

func TestOtherOriginsCanNeitherReadNorReset(t *testing.T) {
	r := start(t, serve.Options{Hosts: []string{"cachecast"}})
	r.cached()
	for _, headers := range [][]string{
		{"Origin", "https://other.test"},
		{"Origin", "http://127.0.0.1:1"},
		{"Origin", "null"},
		{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "script"},
		{"Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "iframe"},
		// A page whose name now resolves to loopback is of the same origin, to a browser.
		{"Host", "rebound.test", "Sec-Fetch-Site", "same-origin"},
		{"Host", "localhost.rebound.test:80", "Origin", "http://localhost.rebound.test:80"},
	} {
		for _, line := range []string{
			"GET /", "GET /v1/cachecast/summary", "POST /v1/cachecast/reset", "OPTIONS /v1/cachecast/reset",
			"POST /v1/cachecast/advance?by=1h", "POST /v1/responses",
		} {
			status, _ := r.call(line, "", headers...)
			assert.Equal(t, http.StatusForbidden, status, "%s %v", line, headers)
		}
	}
	status, _ := r.call("GET /v1/cachecast/reset", "", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document")
	assert.Equal(t, http.StatusNotFound, status, "a link cannot reset")
	assert.Equal(t, longPrefix, r.cached())

	for _, headers := range [][]string{
		{"Host", "LocalHost:8080"}, {"Host", "[::1]:8080"}, {"Host", "cachecast"}, {"Origin", "http://" + r.address},
		{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document"},
	} {
		r.ok("GET /", "", headers...)
	}
}

func TestTheReportIsLiveAndHoldsNoPrompt(t *testing.T) {
	r := start(t, serve.Options{})
	page := r.page()
	assert.Contains(t, page, "export OPENAI_BASE_URL=http://"+r.address+"/v1")
	r.cached()
	r.cached(option.WithHeader("X-Cachecast-Labels", "route=<img src=x>"))
	page = r.page()
	assert.Contains(t, page, "Hit ratio 49.9%") // 2,003 of 4,012
	assert.Contains(t, page, "&lt;img src=x&gt;")
	assert.NotContains(t, page, "word word")
}

// page returns the report without its scripts and styles.
func (r *rig) page() string {
	_, page := r.call("GET /", "")
	return page[strings.Index(page, "<main"):strings.Index(page, "</main>")]
}

// The rig fails a test if the secret is in any reply, or in the log.
func TestCredentialsAreNeitherLoggedNorEchoed(t *testing.T) {
	r := start(t, serve.Options{})
	mcp := strings.ReplaceAll(`{"type":"mcp","server_label":"shop","server_url":"https://u:S@mcp.test/S?key=S",`+
		`"authorization":"S","headers":{"X-Key":"S"}}`, "S", secret)
	own := `{"type":"function","name":"fetch","strict":false,"parameters":{"type":"object","properties":{"headers":{"type":"string"}}}}`
	response := r.respond(long(), set("tools", "["+mcp+","+own+"]"), option.WithQuery("api-key", secret),
		option.WithHeader("Cookie", secret))
	assert.JSONEq(t, own, response.Tools[1].RawJSON(), "a schema's own names are part of the prompt")
	r.respond(long(), option.WithJSONSet("api_key", secret))
	r.respond(long(), set("input", `[{"type":"additional_tools","role":"developer","tools":[`+mcp+`]},{"role":"user","content":"Hi"}]`))
	for _, body := range []string{`{"tools":[` + mcp + `]}`, `{"tools":[` + mcp + `],"input":7}`, `{"tools":[` + mcp} {
		status, _ := r.call("POST /v1/responses", body)
		assert.Equal(t, http.StatusBadRequest, status)
	}
	r.call("GET /v1/files?api-key="+secret, "")
	r.ok("GET /", "")
	r.ok("GET /v1/cachecast/summary", "")
}

// dial sends the start of a request on a connection of its own.
func (r *rig) dial(format string, args ...any) net.Conn {
	conn, err := net.Dial("tcp", r.address)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { conn.Close() })
	_, err = fmt.Fprintf(conn, "POST /v1/responses HTTP/1.1\r\nHost: localhost\r\n"+format, args...)
	require.NoError(r.t, err)
	return conn
}

func TestLimitsOnSize(t *testing.T) {
	r := start(t, serve.Options{})
	for head, want := range map[string]int{
		"Content-Length: 67108865":               http.StatusRequestEntityTooLarge, // before any of it is sent
		"X-Long: " + strings.Repeat("a", 72<<10): http.StatusRequestHeaderFieldsTooLarge,
	} {
		response, err := http.ReadResponse(bufio.NewReader(r.dial("%s\r\n\r\n", head)), nil)
		require.NoError(t, err)
		assert.Equal(t, want, response.StatusCode)
	}
	unannounced := httptest.NewRequest(http.MethodPost, "http://localhost/v1/responses",
		io.MultiReader(strings.NewReader(strings.Repeat(" ", 64<<20+1))))
	reply := httptest.NewRecorder()
	r.ServeHTTP(reply, unannounced)
	assert.Equal(t, http.StatusRequestEntityTooLarge, reply.Code)
}

func TestSlowHeadersAreCutOff(t *testing.T) {
	conn := start(t, serve.WithHeaderTimeout(50*time.Millisecond)).dial("X-Slow: ")
	require.NoError(t, conn.SetReadDeadline(time.Now().Add(30*time.Second)))
	_, err := io.ReadAll(conn)
	assert.NoError(t, err)
}

func TestALogIsPrivateAndReplacesNothingUnasked(t *testing.T) {
	path := filepath.Join(t.TempDir(), "requests.jsonl")
	create := func(overwrite bool) {
		file, err := serve.CreateLog(path, overwrite)
		require.NoError(t, err)
		defer file.Close()
		info, err := file.Stat()
		require.NoError(t, err)
		assert.Zero(t, info.Size())
		if runtime.GOOS != "windows" {
			assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())
		}
	}
	create(false)
	require.NoError(t, os.WriteFile(path, []byte("traffic"), 0))
	require.NoError(t, os.Chmod(path, 0o644))
	_, err := serve.CreateLog(path, false)
	require.ErrorContains(t, err, "--overwrite")
	kept, _ := os.ReadFile(path)
	assert.Equal(t, "traffic", string(kept))
	create(true)
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestARequestThatCannotBeLoggedFailsAndSoDoesTheRun(t *testing.T) {
	server, err := serve.New(serve.Options{})
	require.NoError(t, err)
	server.Record("log", fullDisk{})
	const body = `{"model":"` + model + `","input":"Hi"}`
	assert.Equal(t, http.StatusInternalServerError, post(server, "/v1/responses", body).Code)

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	done, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, server.Serve(done, listener), syscall.ENOSPC)
	assert.Equal(t, http.StatusServiceUnavailable, post(server, "/v1/responses", body).Code)
}

func post(server *serve.Server, path, body string) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	server.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "http://localhost"+path, strings.NewReader(body)))
	return reply
}

// FuzzBody checks that any body gets JSON back, and a line in the log that replays alike.
func FuzzBody(f *testing.F) {
	for _, members := range []string{
		`"input":"Hi","text":{"format":{"type":"json_schema","schema":{"properties":{"a":{"$ref":"#"}}}}}`,
		`"input":[{"role":"user","content":[{"type":"input_image","image_url":"https://example.test/a.png"}]},` +
			`{"type":"reasoning","encrypted_content":"abcd"}]`,
		`"input":[{"type":"item_reference","id":"msg_1"}],"tools":[{"type":"web_search"},{"type":"function",` +
			`"name":"f"}],"tool_choice":"required"`,
		`"instructions":"Be brief","input":null,"prompt":{"id":"pmpt_1"}`,
		`"messages":[{"role":"tool","content":"ok"}],"n":3,"extra_headers":{}`,
	} {
		f.Add(`{"model":"` + model + `",` + members + `}`)
	}
	f.Fuzz(func(t *testing.T, body string) {
		r := start(t, serve.Options{})
		for _, path := range []string{"/v1/responses", "/v1/chat/completions", "/v1/responses"} {
			reply := post(r.Server, path, body)
			assert.Less(t, reply.Code, http.StatusInternalServerError)
			if reply.Header().Get("Content-Type") == "application/json" {
				assert.Empty(t, misfits[any](reply.Body.String()))
			}
		}
	})
}
