package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// The load on a server: clients that each send the next request when a reply ends.
const (
	serveClients  = 8
	serveRequests = 40_000 // at a scale of 1
	bodyBytes     = 50_000 // on average
	// blank is where a body takes the number of its conversation, so that every turn is new.
	blank = "#########"
)

// upstreamCase measures what serve --upstream adds to a call, which is to stay under addedLatency.
const (
	upstreamCase = "serve-upstream"
	addedLatency = time.Millisecond
)

var blankPattern = regexp.MustCompile(blank)

var serveCases = []benchCase{
	{name: "serve", input: agentBodies("question", responsesAPI, 0, 1), endpoint: "/responses", speed: 0.5},
	{name: "serve-agent", input: agentBodies("agent", responsesAPI, 10, 12), endpoint: "/responses", speed: 0.5},
	{name: "serve-agent-chat", input: agentBodies("agent-chat", chatAPI, 10, 12), endpoint: "/chat/completions", speed: 0.5},
	{name: upstreamCase, input: agentBodies("agent", responsesAPI, 10, 12), endpoint: "/responses"},
}

// agentBodies returns a conversation for each client, a request a line: shared
// tools and instructions, a question, and then one more tool result in each.
func agentBodies(name string, api dialect, tools, turns int) *input {
	const questionBytes, resultBytes, turnBytes = 300, 500, 700
	return &input{"bodies-" + name + ".jsonl", 1, func(w *bufio.Writer, _ int) error {
		a, err := newAuthor()
		if err != nil {
			return err
		}
		definitions := conversations{api: api, tools: tools}.definitions(a)
		system := a.prose.next(bodyBytes - len(definitions) - questionBytes - turns/2*turnBytes)
		numbered := func(quoted []byte) []byte { return slices.Concat([]byte(`"`+blank+" "), quoted[1:]) }
		for range serveClients {
			var t thread
			t.add(`{"role":"developer","content":%s},{"role":"user","content":%s}`, system, numbered(a.prose.next(questionBytes)))
			for turn := range turns {
				fmt.Fprintf(w, `{"model":%q,"tools":[%s],%q:[%s]}`+"\n", model, definitions, api.input, t.items)
				t.add(api.exchange, turn, turn%10, `"{\"limit\":\"`+blank+`\"}"`, numbered(a.code.next(resultBytes)))
			}
		}
		return nil
	}}
}

// serveBare is the yardstick for a server: it reads each body, and no more.
func serveBare(ctx context.Context) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Printf("http://%s/v1\n", listener.Addr())
	go http.Serve(listener, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { //nolint:errcheck // it ends with the process
		_, _ = io.Copy(io.Discard, r.Body) // a failure is the client's to report
	}))
	<-ctx.Done()
	return nil
}

// serveRow times the same requests to cachecast and to the bare handler, by turns.
func (h *harness) serveRow(ctx context.Context, c benchCase) (string, error) {
	file, err := os.ReadFile(c.input.path(h.dir, h.scale))
	if err != nil {
		return "", err
	}
	bodies, requests := bytes.Split(bytes.TrimSpace(file), []byte("\n")), max(serveClients, int(serveRequests*h.scale))
	if c.name == upstreamCase {
		return h.upstreamRow(ctx, c, bodies, requests/40)
	}
	// The assertion fails a server that was quick because it refused or lost requests.
	servers := [][]string{{h.binary, "serve", "--assert", fmt.Sprint("baseline.requests.replayed == ", 1+requests)}, {h.self, "-bare"}}
	var best [2]usage
	for run := range h.runs {
		for i, argv := range servers {
			took, err := underLoad(ctx, argv, requests, func(url string, n int) error { return send(ctx, url+c.endpoint, bodies, n) })
			if err != nil {
				return "", fmt.Errorf("%s: %w", strings.Join(argv, " "), err)
			}
			if run == 0 || took.seconds < best[i].seconds {
				best[i] = took
			}
		}
	}
	took, bare, n := best[0], best[1], float64(requests)
	return fmt.Sprintf("| `%s` | %.0f | %.2f | %.2f | %.0f | %.2f× a bare handler's speed: %.0f requests a second to %.0f | %s |",
		c.name, n*float64(len(file)/len(bodies))/megabyte, took.seconds, took.cpu, took.mib,
		bare.seconds/took.seconds, n/took.seconds, n/bare.seconds, c.verdict(took, bare)), nil
}

// upstreamRow sends each body to the bare handler twice: directly, and through a
// server that records it. It compares the median times.
func (h *harness) upstreamRow(ctx context.Context, c benchCase, bodies [][]byte, calls int) (string, error) {
	const pause = 2 * time.Millisecond // real calls do not come back to back
	calls = max(calls, 1)
	transport := new(http.Transport)
	defer transport.CloseIdleConnections()
	var times [2][]time.Duration
	timeCalls := func(urls [2]string, calls int) error {
		for n := range calls {
			body := bytes.ReplaceAll(bodies[n%len(bodies)], []byte(blank), fmt.Appendf(nil, "%0*d", len(blank), n/len(bodies)))
			for i, url := range urls {
				time.Sleep(pause)
				start := time.Now()
				if err := post(ctx, transport, url+c.endpoint, body); err != nil {
					return err
				}
				times[i] = append(times[i], time.Since(start))
			}
		}
		return nil
	}
	var took usage
	_, err := underLoad(ctx, []string{h.self, "-bare"}, calls, func(direct string, calls int) (err error) {
		times = [2][]time.Duration{}
		proxy := []string{
			h.binary, "serve", "--upstream", direct, "--log", filepath.Join(h.dir, "recorded.jsonl"), "--overwrite",
			"--assert", fmt.Sprint("baseline.requests.replayed == ", 1+calls),
		}
		took, err = underLoad(ctx, proxy, calls, func(url string, calls int) error { return timeCalls([2]string{direct, url}, calls) })
		return err
	})
	if err != nil {
		return "", err
	}
	median := func(all []time.Duration) float64 {
		return slices.Sorted(slices.Values(all))[len(all)/2].Seconds() * 1000
	}
	direct, proxied, target := median(times[0]), median(times[1]), "<"+addedLatency.String()
	if proxied-direct >= addedLatency.Seconds()*1000 {
		target += " (**missed**)"
	}
	return fmt.Sprintf("| `%s` | %.0f | %.2f | %.2f | %.0f | adds %.2f ms to a median of %.2f | %s |",
		c.name, float64(calls)*bodyBytes/megabyte, took.seconds, took.cpu, took.mib, proxied-direct, direct, target), nil
}

// underLoad starts a server that prints its URL, times a client, and interrupts the server.
func underLoad(ctx context.Context, argv []string, requests int, client func(url string, requests int) error) (usage, error) {
	server := exec.CommandContext(ctx, argv[0], argv[1:]...)
	stdout, err := server.StdoutPipe()
	if err != nil {
		return usage{}, err
	}
	if err := server.Start(); err != nil {
		return usage{}, err
	}
	url, err := bufio.NewReader(stdout).ReadString('\n')
	url = strings.TrimSpace(url)
	if err == nil {
		err = client(url, 1) // it waits for the vocabulary to load, and is not timed
	}
	start := time.Now()
	if err == nil {
		err = client(url, requests)
	}
	seconds := time.Since(start).Seconds()
	if err := server.Process.Signal(os.Interrupt); err != nil {
		_ = server.Process.Kill() // Wait reports it
	}
	if err := errors.Join(err, server.Wait()); err != nil {
		return usage{}, err
	}
	state := server.ProcessState
	return usage{seconds, (state.UserTime() + state.SystemTime()).Seconds(), peakMiB(state)}, nil
}

// send posts so many requests. Each client goes through its own share of the
// bodies, again and again, under a new number each time.
func send(ctx context.Context, url string, bodies [][]byte, requests int) error {
	transport := &http.Transport{MaxIdleConnsPerHost: serveClients}
	defer transport.CloseIdleConnections()
	var sent atomic.Int64
	clients, ctx := errgroup.WithContext(ctx)
	for own := range slices.Chunk(slices.Clone(bodies), len(bodies)/serveClients) {
		clients.Go(func() error {
			blanks := make([][][]int, len(own))
			for turn, body := range own {
				own[turn], blanks[turn] = bytes.Clone(body), blankPattern.FindAllIndex(body, -1)
			}
			var number []byte
			for turn := 0; ; turn = (turn + 1) % len(own) {
				n := sent.Add(1)
				if n > int64(requests) {
					return nil
				}
				if turn == 0 {
					number = fmt.Appendf(nil, "%0*d", len(blank), n)
				}
				for _, at := range blanks[turn] {
					copy(own[turn][at[0]:], number)
				}
				if err := post(ctx, transport, url, own[turn]); err != nil {
					return err
				}
			}
		})
	}
	return clients.Wait()
}

func post(ctx context.Context, transport *http.Transport, url string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		return errors.New("a request got " + response.Status)
	}
	return err
}
