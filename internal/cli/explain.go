package cli

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/view"
	"github.com/cachecast/cachecast/prompt"
)

// explainRun is one use of the explain command.
type explainRun struct {
	*command
	options explain.Options
	line    int
	file    string
	log     *run.Log
}

func explainCommand() *cobra.Command {
	c := newCommand(&cobra.Command{
		Use:   "explain LOG... | A.json B.json",
		Short: "Say why tokens were not read from the cache, in dollars",
		Long: `Give every token that missed the cache to one cause, and rank the causes by the
dollars that could be avoided, each with its place in the request and a fix that
was replayed on the log. Then show which content the input cost paid for.

With --line, explain one request. Given two files of one request body each, say
how the second fares after the first, and how they differ.`,
		Example: `  cachecast explain requests.jsonl
  cachecast explain requests.jsonl --line 42 --show-text
  cachecast explain requests.jsonl --format html -o report.html
  cachecast explain before.json after.json`,
		Args: needLogs,
	})
	r := &explainRun{command: c}
	c.addOutput("text", "json", "jsonl", "markdown", "html")
	c.Flags().IntVar(&r.line, "line", 0, "explain the request on line `N`")
	c.Flags().StringVar(&r.file, "file", "", "the `FILE` that --line is in, if there are several")
	c.Flags().BoolVar(&r.options.ShowText, "show-text", false, "show the prompt text around each change, and in commands")
	c.addSettings()
	return c.runs(func(paths []string) error {
		if r.file != "" && !c.Flags().Changed("line") {
			return errors.New("--file says where --line is; to count one file's requests, use --where file=NAME")
		}
		c.verbose = c.verbose || c.prints("html") // a page has room for everything
		return c.withLog(run.Input{Paths: paths, KeepText: true}, func(log *run.Log) error {
			r.log = log
			switch {
			case c.Flags().Changed("line"):
				return r.request()
			case c.prints("jsonl"):
				return r.rows()
			case len(paths) == 2 && log.Facts().Requests == 2:
				return r.pair()
			}
			return r.ranking()
		})
	})
}

func (r *explainRun) ranking() error {
	if r.prints("html") {
		return r.printPage(r.log, nil, r.options)
	}
	x := explain.New(r.options)
	summary, err := replayOnce(r.Context(), r.log, x.Observe)
	if err != nil {
		return err
	}
	e := view.Explained{Summary: summary, Report: x.Report(), Traffic: r.traffic()}
	if err := explain.Verify(r.Context(), r.log, e.Report); err != nil {
		return err
	}
	return r.print(result{value: e, doc: view.Explanation(e, r.verbose), notes: view.Notes(summary)})
}

// finalExplainer returns an explainer whose answer for each request is the one that the whole
// log supports. Where the log has cached counts, that takes a replay of its own.
func (r *explainRun) finalExplainer() (*explain.Explainer, error) {
	options := r.options
	if r.log.Facts().Billed {
		x := explain.New(options)
		if _, err := r.log.Run(r.Context(), run.Variant{Observe: x.Observe}); err != nil {
			return nil, err
		}
		options.Hindsight = x.Hindsight()
	}
	return explain.New(options), nil
}

func (r *explainRun) rows() error {
	x, err := r.finalExplainer()
	if err != nil {
		return err
	}
	return r.printCalls(r.log, func(w io.Writer) func(*run.Call) error { return view.ExplanationsJSONL(w, x) })
}

// request explains the request on --line. The rest of the log shows what its fix would save.
func (r *explainRun) request() error {
	if r.prints("jsonl") {
		r.format.name = "text" // one request has no rows
	}
	if r.file == "" && len(r.log.Files()) > 1 {
		return fmt.Errorf("--line could be in any of %d files; name one with --file", len(r.log.Files()))
	}
	x, err := r.finalExplainer()
	if err != nil {
		return err
	}
	var details *explain.Details
	_, err = r.log.Run(r.Context(), run.Variant{Observe: func(c *run.Call) error {
		if details != nil || !r.isAskedFor(c.Request) {
			return x.Observe(c)
		}
		details = x.Inspect(c)
		return nil
	}})
	if err != nil {
		return err
	}
	if details == nil {
		return fmt.Errorf("no request starts on line %d; --format jsonl lists the lines of all", r.line)
	}
	report := x.Report()
	if err := r.verify(report, details); err != nil {
		return err
	}
	return r.print(result{value: details, doc: view.Request(details, report, r.traffic(), r.verbose)})
}

func (r *explainRun) isAskedFor(request *prompt.Request) bool {
	at := request.Source
	if at.Line != r.line || request.Origin != prompt.FromLog {
		return false
	}
	return r.file == "" || filepath.Clean(r.file) == filepath.Clean(at.File) || r.file == filepath.Base(at.File)
}

// verify replays the fixes for one request's causes, unless the format has no place for them.
func (r *explainRun) verify(report *explain.Report, details *explain.Details) error {
	if r.prints("json") {
		return nil
	}
	return report.Verify(r.Context(), r.log, report.FindingsOf(details.Causes))
}

func (r *explainRun) pair() error {
	pair, err := explain.Compare(r.Context(), r.log, r.options)
	if err != nil {
		return err
	}
	if pair == nil {
		return r.ranking()
	}
	if pair.Why != "" {
		return fmt.Errorf("%s: %s", pair.Source, pair.Why)
	}
	if err := r.verify(pair.Report, pair.Details); err != nil {
		return err
	}
	return r.print(result{value: pair, doc: view.Pair(pair, r.traffic(), r.verbose)})
}
