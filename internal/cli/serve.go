package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cachecast/cachecast/internal/atomicfile"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/serve"
	"github.com/cachecast/cachecast/internal/textfile"
	"github.com/cachecast/cachecast/internal/tokens"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/scenarios"
)

const loopback = "127.0.0.1"

// serveRun is one use of the serve command.
type serveRun struct {
	cmd      *cobra.Command
	output   *outputFlags
	gate     *gateFlags
	settings *settingFlags
	options  serve.Options

	listen, script, log string
	overwrite           bool

	server   *serve.Server
	scenario *scenarios.Scenario // nil if nothing is asserted
}

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve [flags] [-- COMMAND [ARG...]]",
		Short: "Serve a local OpenAI endpoint that reports cache usage",
		Long: `Answer the Responses and Chat Completions APIs with filler or scripted replies, and
with the usage that the cache model gives. Nothing is sent upstream. The first line
printed is the base URL; the report is at / on the same port.

With a COMMAND, run it with OPENAI_BASE_URL and a dummy OPENAI_API_KEY set, and stop
when it ends. Without one, stop on Ctrl-C. Then print the summary and the top causes.
The exit code is 1 if the command or an assertion failed.`,
		Example: `  cachecast serve --listen 127.0.0.1:8080 --log requests.jsonl
  cachecast serve --step 5s --assert 'baseline.hit_ratio >= 0.8' -- npm test
  cachecast serve --step 5s --format json -o base.json -- pytest
  cachecast serve --step 5s --against base.json --script replies.yaml -- pytest`,
		Args: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); len(args) > 0 && dash != 0 {
				return fmt.Errorf("unexpected argument %.80q; a command goes after --, as in cachecast serve -- npm test", args[0])
			} else if len(args) == 0 && dash == 0 {
				return errors.New("no command follows --")
			}
			return nil
		},
	}
	r, flags := &serveRun{cmd: cmd}, cmd.Flags()
	flags.StringVar(&r.listen, "listen", loopback+":0", "the `HOST:PORT` to listen on; port 0 is any free one")
	flags.StringArrayVar(&r.options.Hosts, "allow-host", nil, "accept requests to this host `NAME`, beside localhost and IP addresses")
	flags.StringVar(&r.log, "log", "", "record each request and its reply in `FILE`, for replay and explain")
	flags.BoolVar(&r.overwrite, "overwrite", false, "let --log replace a file that exists")
	flags.StringVar(&r.script, "script", "", "take replies and tool calls from a YAML `FILE`")
	flags.IntVar(&r.options.ReplyTokens, "reply-tokens", serve.DefaultReplyTokens, "the length of a filler reply, `N` tokens")
	flags.Func("step", "in place of the wall clock, move time by `DURATION` for each request", boundedDuration(&r.options.Step, units.Day))
	flags.Func("latency", "take `DURATION` over each reply, so that requests can overlap", boundedDuration(&r.options.Latency, time.Minute))
	r.gate, r.output = addGate(cmd), addOutput(cmd, "text", "json", "markdown", "html")
	r.settings = addSettings(cmd, run.Counting, run.Pricing, run.Engine)
	cmd.RunE = func(_ *cobra.Command, command []string) error {
		if err := r.prepare(command); err != nil {
			return err
		}
		return r.serve(command)
	}
	return cmd
}

func boundedDuration(target *time.Duration, most time.Duration) func(string) error {
	return func(text string) (err error) {
		*target, err = units.ParseDurationUpTo(text, most)
		return err
	}
}

// prepare makes the server, and finds every mistake that it can before a test suite is run.
func (r *serveRun) prepare(command []string) (err error) {
	if len(command) > 0 {
		if _, err := exec.LookPath(command[0]); err != nil {
			return err
		}
	}
	o := &r.options
	if o.ReplyTokens < serve.MinReplyTokens || o.ReplyTokens > serve.MaxReplyTokens {
		return fmt.Errorf("--reply-tokens is %d; want %d to %d", o.ReplyTokens, serve.MinReplyTokens, serve.MaxReplyTokens)
	}
	if o.Settings, err = r.settings.settings(); err != nil {
		return err
	}
	if r.gate.given() || r.cmd.Flags().Changed("tolerance") {
		if r.scenario, err = r.gate.scenario(o.Settings); err != nil {
			return err
		}
	}
	if r.script != "" {
		if o.Script, err = loadScript(r.script, o.Settings); err != nil {
			return err
		}
	}
	if r.log == "-" {
		return errors.New("--log needs a file, since standard output has the base URL and the summary")
	}
	for _, path := range []string{r.log, r.output.path} {
		if err := atomicfile.NotAnInput(path, r.inputs()); err != nil {
			return err
		}
	}
	if host, _ := splitListen(r.listen); net.ParseIP(host) == nil {
		o.Hosts = append(o.Hosts, host)
	}
	r.server, err = serve.New(*o)
	return err
}

func (r *serveRun) inputs() []string { return append(r.settings.files(), r.script, r.gate.against) }

func loadScript(path string, settings run.Settings) (*serve.Script, error) {
	config, err := run.EngineConfig(settings)
	if err != nil {
		return nil, err
	}
	data, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("--script: %w", err)
	}
	return serve.ParseScript(path, data, config.Catalog)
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
	url := r.announce(*listener.Addr().(*net.TCPAddr), len(command) == 0)

	// The server outlives a signal for as long as the command does.
	signalled := r.cmd.Context()
	serving, stop := context.WithCancel(context.WithoutCancel(signalled))
	var serveErr, commandErr error
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		serveErr = r.server.Serve(serving, listener)
	}()
	if len(command) > 0 {
		commandErr = runWrapped(r.cmd, command, url)
	} else {
		select {
		case <-signalled.Done():
		case <-stopped:
		}
	}
	stop()
	<-stopped

	if err = errors.Join(serveErr, closeLog()); err != nil {
		return afterSignal{err}
	}
	if len(command) > 0 && signalled.Err() != nil {
		return signalled.Err() // half a test suite is no ground for a verdict
	}
	if err = r.finish(commandErr); err != nil && !errors.Is(err, errFailed) {
		return afterSignal{err}
	}
	return err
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
	if atomicfile.NotAnInput(r.output.path, []string{r.log}) != nil {
		return nil, errors.Join(errors.New("--log and --output name the same file"), file.Close(), os.Remove(r.log))
	}
	r.server.Record(r.log, file)
	return file.Close, nil
}

// announce prints the base URL, and returns it.
func (r *serveRun) announce(address net.TCPAddr, standalone bool) string {
	if !address.IP.IsLoopback() {
		printNotes(r.cmd, []string{"Listening beyond loopback: whoever can reach the port can send requests, read the report and reset the cache."})
	}
	if address.IP.IsUnspecified() {
		address.IP = net.ParseIP(loopback)
	}
	root := "http://" + address.String() + "/"
	fmt.Fprintln(r.cmd.OutOrStdout(), root+"v1")
	if standalone {
		printNotes(r.cmd, []string{"Set OPENAI_BASE_URL to that, with any key. The report is at " + root + " until Ctrl-C."})
	}
	return root + "v1"
}
