package cli_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// client is the application that testdata/script/serve.txtar wraps.
func client() {
	fmt.Println("key", os.Getenv("OPENAI_API_KEY"))
	if azure := os.Getenv("AZURE_OPENAI_ENDPOINT"); azure != "" {
		fmt.Println("azure", azure)
	}
	requests, _ := strconv.Atoi(os.Args[1])
	prefix := strings.Join(os.Args[2:], "")
	for n := range requests {
		opening := "word"
		if prefix == "minute" {
			opening = time.Now().Format("2006-01-02 15:04")
		} else if prefix != "" {
			opening = fmt.Sprint(prefix, n, "Z")
		}
		if !ask(os.Getenv("OPENAI_BASE_URL"), opening) {
			os.Exit(1)
		}
	}
	switch prefix {
	case "fail":
		os.Exit(3)
	case "wait":
		fmt.Println("waiting")
		time.Sleep(time.Minute)
	}
}

// ask reports whether a request got its reply.
func ask(baseURL, opening string) bool {
	body := `{"model":"gpt-6.1-sol","input":"` + opening + strings.Repeat(" word", 1999) + `"}`
	response, err := http.Post(baseURL+"/responses", "application/json", strings.NewReader(body))
	if err != nil {
		return false
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err == nil && response.StatusCode == http.StatusOK
}

// A serverProcess is cachecast serve, run from the PATH that TestMain sets.
type serverProcess struct {
	*exec.Cmd
	url    string
	stdout *bufio.Reader
	stderr bytes.Buffer
}

func startServe(t *testing.T, args ...string) *serverProcess {
	if runtime.GOOS == "windows" {
		t.Skip("it needs signals")
	}
	p := &serverProcess{Cmd: exec.CommandContext(t.Context(), "cachecast", append([]string{"serve"}, args...)...)}
	pipe, err := p.StdoutPipe()
	require.NoError(t, err)
	p.stdout, p.Stderr = bufio.NewReader(pipe), &p.stderr
	require.NoError(t, p.Start())
	p.url, err = p.stdout.ReadString('\n')
	require.NoError(t, err)
	p.url = strings.TrimSpace(p.url)
	return p
}

func (p *serverProcess) stop(t *testing.T, signal os.Signal) (code int, stdout string) {
	require.NoError(t, p.Process.Signal(signal))
	rest, err := io.ReadAll(p.stdout)
	require.NoError(t, err)
	_ = p.Wait() // the exit code says as much
	return p.ProcessState.ExitCode(), string(rest)
}

func TestServeLosesNoLineToASignalUnderLoad(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		log := filepath.Join(t.TempDir(), "calls.jsonl")
		p := startServe(t, "--listen", ":0", "--log", log, "--assert", "baseline.hit_ratio > 0.5")
		require.Regexp(t, `^http://127\.0\.0\.1:\d+/v1$`, p.url)
		var answered atomic.Int64
		var clients sync.WaitGroup
		for range 4 {
			clients.Go(func() {
				for ask(p.url, "word") {
					answered.Add(1)
				}
			})
		}
		require.Eventually(t, func() bool { return answered.Load() > 50 }, time.Minute, time.Millisecond)
		code, stdout := p.stop(t, signal)
		clients.Wait()
		assert.Zero(t, code, p.stderr.String())
		assert.NotContains(t, p.stderr.String(), "beyond loopback")
		assert.Contains(t, stdout, "Passed")
		lines, err := os.ReadFile(log)
		require.NoError(t, err)
		assert.EqualValues(t, answered.Load(), bytes.Count(lines, []byte("}\n")))
	}
}

func TestCtrlCEndsARecordingWithItsBill(t *testing.T) {
	mock := startServe(t)
	defer mock.stop(t, os.Interrupt)
	for assertion, want := range map[string]int{"--verbose=false": 0, "--assert=baseline.hit_ratio >= 0": 130} {
		p := startServe(t, "--upstream", mock.url, assertion, "--", "client", "2", "wait")
		p.awaitClient(t)
		code, stdout := p.stop(t, os.Interrupt)
		assert.Equal(t, want, code, p.stderr.String())
		assert.Contains(t, strings.ToLower(stdout), "hit ratio")
		assert.NotContains(t, stdout, "Passed")
		assert.LessOrEqual(t, strings.Count(stdout, "\n"), 36, "it fits a screen")
	}
}

func (p *serverProcess) awaitClient(t *testing.T) {
	for line := ""; line != "waiting\n"; {
		var err error
		line, err = p.stdout.ReadString('\n')
		require.NoError(t, err)
	}
}

func TestServeStoppedBeforeAnyRequestPassesNoAssertion(t *testing.T) {
	p := startServe(t, "--assert", "baseline.hit_ratio >= 0")
	code, _ := p.stop(t, os.Interrupt)
	assert.Equal(t, 2, code)
	assert.Contains(t, p.stderr.String(), "no request reached the server")
}

func TestServeEndsItsCommandOnASignalAndGivesNoVerdict(t *testing.T) {
	p := startServe(t, "--assert", "baseline.hit_ratio >= 0", "--", "client", "1", "wait")
	p.awaitClient(t)
	// The command shares the pipe, so this returns only once it has ended too.
	began := time.Now()
	code, stdout := p.stop(t, syscall.SIGTERM)
	assert.Equal(t, 130, code)
	assert.Empty(t, stdout)
	assert.Less(t, time.Since(began), 30*time.Second)
}
