package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/serve"
	"github.com/cachecast/cachecast/internal/textfile"
	"github.com/cachecast/cachecast/internal/tokens"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/replay"
	"github.com/cachecast/cachecast/scenarios"
)

const loopback = "127.0.0.1"

// serveRun is one use of the serve command.
type serveRun struct {
	*command
	gate    *gateFlags
	options serve.Options

	listen, script, log, upstream string
	overwrite                     bool

	server   *serve.Server
	scenario *scenarios.Scenario // nil if nothing is asserted
}

func serveCommand() *cobra.Command {
	c := newCommand(&cobra.Command{
		Use:   "serve [flags] [-- COMMAND [ARG...]]",
		Short: "Serve a local OpenAI endpoint: a mock, or a recorder of real calls",
		Long: `Answer the Responses and Chat Completions APIs with filler or scripted replies, and
with the usage that the cache model gives. Or, with --upstream, forward every call to
the real API, with the application's own key, and record it. The first line printed
is the base URL; the report is at / on the same port.

With a COMMAND, run it with OPENAI_BASE_URL set, and stop when it ends. Without one,
stop on Ctrl-C. Then print the bill and the top causes of misses. The exit code is 1
if the command or an assertion failed.`,
		Example: `  cachecast serve --upstream https://api.openai.com/v1 --log calls.jsonl -- npm start
  cachecast serve --listen 127.0.0.1:8080 --log requests.jsonl
  cachecast serve --step 5s --assert 'baseline.hit_ratio >= 0.8' -- npm test
  cachecast serve --step 5s -o base.json -- pytest
  cachecast serve --step 5s --against base.json --script replies.yaml -- pytest`,
		Args: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); len(args) > 0 && dash != 0 {
				return fmt.Errorf("unexpected argument %.80q; a command goes after --, as in cachecast serve -- npm test", args[0])
			} else if len(args) == 0 && dash == 0 {
				return errors.New("no command follows --")
			}
			return nil
		},
	})
	r, flags := &serveRun{command: c}, c.Flags()
	flags.StringVar(&r.listen, "listen", loopback+":0", "the `HOST:PORT` to listen on; port 0 is any free one")
	flags.StringVar(&r.upstream, "upstream", "", "forward calls to the real API at this base `URL`, and record them")
	flags.StringArrayVar(&r.options.Hosts, "allow-host", nil, "accept requests to this host `NAME`, beside localhost and IP addresses")
	flags.StringVar(&r.log, "log", "", "record each request and its reply in `FILE`, for replay and explain")
	flags.BoolVar(&r.overwrite, "overwrite", false, "let --log replace a file that exists")
	flags.StringVar(&r.script, "script", "", "take replies and tool calls from a YAML `FILE`")
	flags.IntVar(&r.options.ReplyTokens, "reply-tokens", serve.DefaultReplyTokens, "the length of a filler reply, `N` tokens")
	addParsed(c, &r.options.Step, "step", "", "in place of the wall clock, move time by `DURATION` for each request", upTo(units.Day))
	addParsed(c, &r.options.Latency, "latency", "", "take `DURATION` over each reply, so that requests can overlap", upTo(time.Minute))
	r.gate = c.addGate()
	c.addOutput("text", "json", "markdown", "html")
	c.addSettings(plan.Counting, plan.Pricing, plan.Engine)
	return c.runs(func(command []string) error {
		if err := r.makeServer(command); err != nil {
			return err
		}
		return r.serve(command)
	})
}

func upTo(most time.Duration) func(string) (time.Duration, error) {
	return func(text string) (time.Duration, error) { return units.ParseDurationUpTo(text, most) }
}

// makeServer makes the server, and finds every mistake that it can before a test suite is run.
func (r *serveRun) makeServer(command []string) (err error) {
	if len(command) > 0 {
		if _, err := exec.LookPath(command[0]); err != nil {
			return err
		}
	}
	o := &r.options
	if o.ReplyTokens < serve.MinReplyTokens || o.ReplyTokens > serve.MaxReplyTokens {
		return fmt.Errorf("--reply-tokens is %d; want %d to %d", o.ReplyTokens, serve.MinReplyTokens, serve.MaxReplyTokens)
	}
	if err := r.prepareUpstream(); err != nil {
		return err
	}
	o.Plan = r.plan
	if r.gate.given() || r.Flags().Changed("tolerance") {
		r.scenario, err = r.gate.scenario(replay.Settings(o.Plan.Given.Text()))
		if err != nil {
			return err
		}
	}
	if r.script != "" {
		o.Script, err = loadScript(r.script, o.Plan.Engine.Catalog)
		if err != nil {
			return err
		}
	}
	if err := r.addInputs(r.script, r.gate.against); err != nil {
		return err
	}
	if host, _ := splitListen(r.listen); net.ParseIP(host) == nil {
		o.Hosts = append(o.Hosts, host)
	}
	r.server, err = serve.New(*o)
	return err
}

// prepareUpstream checks --upstream, before anything is listened on or contacted.
func (r *serveRun) prepareUpstream() (err error) {
	flags := r.Flags()
	if !flags.Changed("upstream") {
		return nil
	}
	r.options.Upstream, err = serve.ParseUpstream(r.upstream)
	if err != nil {
		return fmt.Errorf("--upstream: %w", err)
	}
	for _, name := range []string{"script", "reply-tokens", "step", "latency"} {
		if flags.Changed(name) {
			return fmt.Errorf("--%s is for the mock; with --upstream, replies and time are real", name)
		}
	}
	host, port := splitListen(r.listen)
	if !serve.IsLoopback(host) {
		return fmt.Errorf("--listen is %.80q; with --upstream, want a loopback host, since real keys cross it in plain HTTP", r.listen)
	}
	if u := r.options.Upstream; serve.IsLoopback(u.Hostname()) && u.Port() == port {
		return errors.New("--upstream and --listen have the same port, so calls would go in circles")
	}
	r.options.Warn = func(err error) { r.note(err.Error()) }
	return nil
}

func loadScript(path string, models *catalog.Catalog) (*serve.Script, error) {
	data, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("--script: %w", err)
	}
	return serve.ParseScript(path, data, models)
}

// splitListen reads HOST:PORT. A port alone is on loopback, and not on every interface.
func splitListen(address string) (host, port string) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		port = address
	}
	if host == "" {
		host = loopback
	}
	return host, port
}

// serve answers requests until the command ends or, without one, until a signal.
func (r *serveRun) serve(command []string) error {
	host, port := splitListen(r.listen)
	if strings.Trim(port, "0123456789") != "" || port == "" {
		return fmt.Errorf("--listen is %.80q; want HOST:PORT, such as 127.0.0.1:8080", r.listen)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer listener.Close()
	closeLog, err := r.openLog()
	if err != nil {
		return err
	}
	go tokens.Warm()
	url := r.announce(listener, len(command) == 0)

	// The server outlives a signal for as long as the command does.
	signalled := r.Context()
	serving, stop := context.WithCancel(context.WithoutCancel(signalled))
	var serveErr, commandErr error
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		serveErr = r.server.Serve(serving, listener)
	}()
	if len(command) > 0 {
		commandErr = runWrapped(r.Command, command, clientEnv(url, r.options.Upstream))
	} else {
		select {
		case <-signalled.Done():
		case <-stopped:
		}
	}
	stop()
	<-stopped

	err = r.conclude(commandErr, errors.Join(serveErr, closeLog()), len(command) > 0 && signalled.Err() != nil)
	if err != nil && !errors.Is(err, errFailed) && !errors.Is(err, context.Canceled) {
		return afterSignal{err}
	}
	return err
}

// conclude ends a run whose log or totals may be broken, or whose command was
// interrupted. Neither is ground for a verdict. Real calls have been paid for,
// so their bill is shown all the same.
func (r *serveRun) conclude(commandErr, broken error, interrupted bool) error {
	if broken == nil && !interrupted {
		return r.finish(commandErr)
	}
	if r.options.Upstream == nil {
		return cmp.Or(broken, context.Canceled)
	}
	var unjudged error
	if r.scenario != nil {
		r.scenario, unjudged = nil, context.Canceled
	}
	if interrupted {
		commandErr = nil // Ctrl-C is how one stops an application
	}
	return cmp.Or(broken, r.finish(commandErr), unjudged)
}

// openLog starts the log, if one was asked for, and returns what ends it.
func (r *serveRun) openLog() (closeLog func() error, err error) {
	if r.log == "" {
		return func() error { return nil }, nil
	}
	file, err := serve.CreateLog(r.log, r.overwrite)
	if err != nil {
		return nil, fmt.Errorf("--log: %w", err)
	}
	r.server.Record(r.log, file)
	return file.Close, nil
}

// announce prints the base URL, and returns it.
func (r *serveRun) announce(listener net.Listener, standalone bool) string {
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		r.note(
			"Listening beyond loopback: whoever can reach the port can send requests, read the report and reset the cache.",
		)
	}
	url := serve.BaseURL(listener)
	fmt.Fprintln(r.OutOrStdout(), url)
	page := "The report is at " + strings.TrimSuffix(url, "v1")
	switch recording := r.options.Upstream != nil; {
	case standalone && recording:
		r.note("Set OPENAI_BASE_URL to that, and keep your key. " + page + " until Ctrl-C.")
	case standalone:
		r.note("Set OPENAI_BASE_URL to that, with any key. " + page + " until Ctrl-C.")
	case recording:
		r.note(page + " while the command runs.")
	}
	return url
}
