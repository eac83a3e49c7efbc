package cli

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/view"
	"github.com/cachecast/cachecast/prompt"
)

// explainRun is one use of the explain command.
type explainRun struct {
	cmd      *cobra.Command
	output   *outputFlags
	settings *settingFlags
	options  explain.Options
	line     int
	file     string

	log     *run.Log
	inputs  []string
	traffic view.Traffic
}

func explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain LOG... | A.json B.json",
		Short: "Say why tokens were not read from the cache, in dollars",
		Long: `Give every token that missed the cache to one cause, and rank the causes by the
dollars that could be avoided, each with its place in the request and a fix.

With --line, tell one request's story. Given two files of one request body each,
say how the second fares after the first, and how they differ.`,
		Example: `  cachecast explain requests.jsonl
  cachecast explain requests.jsonl --line 42 --show-text
  cachecast explain requests.jsonl --format html -o report.html
  cachecast explain before.json after.json`,
		Args: needLogs,
	}
	r := &explainRun{cmd: cmd, output: addOutput(cmd, "text", "json", "jsonl", "markdown", "html")}
	cmd.Flags().IntVar(&r.line, "line", 0, "tell the story of the request on line `N`")
	cmd.Flags().StringVar(&r.file, "file", "", "the `FILE` that --line is in, if there are several")
	cmd.Flags().BoolVar(&r.options.ShowText, "show-text", false, "show the prompt text around each change")
	r.settings = addSettings(cmd)
	cmd.RunE = func(_ *cobra.Command, paths []string) (err error) {
		if r.file != "" && !cmd.Flags().Changed("line") {
			return errors.New("--file says where --line is; to count one file's requests, use --where file=NAME")
		}
		if r.log, err = r.settings.open(cmd, run.Input{Paths: paths, KeepText: true}); err != nil {
			return err
		}
		defer r.log.Close()
		r.inputs = slices.Concat(r.log.Files(), r.settings.files())
		r.traffic = view.Traffic{Paths: paths, Settings: r.log.Settings()}
		switch {
		case cmd.Flags().Changed("line"):
			return r.story()
		case r.output.format == "jsonl":
			return r.rows()
		case len(paths) == 2 && r.log.Facts().Requests == 2:
			return r.pair()
		}
		return r.ranking()
	}
	return cmd
}

func (r *explainRun) ranking() error {
	if r.output.isPage() {
		return r.output.printPage(r.cmd, r.log, r.inputs, nil, r.options)
	}
	x := explain.New(r.options)
	summary, err := replayOnce(r.cmd, r.log, x.Observe)
	if err != nil {
		return err
	}
	if r.output.format == "json" {
		printNotes(r.cmd, view.Notes(summary))
	}
	result := view.Explained{Summary: summary, Report: x.Report(), Traffic: r.traffic}
	return r.output.print(r.cmd, r.inputs, result, view.Explanation(result))
}

func (r *explainRun) rows() error {
	return r.output.write(r.cmd, r.inputs, func(w io.Writer) error {
		summary, err := replayOnce(r.cmd, r.log, view.ExplanationsJSONL(w, explain.New(r.options)))
		if err == nil {
			printNotes(r.cmd, view.Notes(summary))
		}
		return err
	})
}

// errTold stops a replay at the request whose story was asked for.
var errTold = errors.New("the story is told")

func (r *explainRun) story() error {
	if r.file == "" && len(r.log.Files()) > 1 {
		return fmt.Errorf("--line could be in any of %d files; name one with --file", len(r.log.Files()))
	}
	x := explain.New(r.options)
	var story *explain.Story
	_, err := r.log.Run(r.cmd.Context(), run.Variant{Observe: func(c *run.Call) error {
		at := c.Request.Source
		inFile := r.file == "" || filepath.Clean(r.file) == filepath.Clean(at.File) || r.file == filepath.Base(at.File)
		if at.Line != r.line || !inFile || c.Request.Origin != prompt.FromLog {
			return x.Observe(c)
		}
		story = x.Tell(c)
		return errTold
	}})
	if err == nil {
		return fmt.Errorf("no request starts on line %d; --format jsonl lists the lines of all", r.line)
	} else if !errors.Is(err, errTold) {
		return err
	}
	return r.output.print(r.cmd, r.inputs, story, view.Story(story, r.traffic))
}

func (r *explainRun) pair() error {
	var requests []*prompt.Request
	_, err := r.log.Run(r.cmd.Context(), run.Variant{Observe: func(c *run.Call) error {
		if c.Request.Origin == prompt.FromLog {
			requests = append(requests, c.Request.Clone())
		}
		return nil
	}})
	if err != nil {
		return err
	}
	if len(requests) != 2 { // one was a duplicate, or an edit dropped it
		return r.ranking()
	}
	pair := explain.Compare(requests[0], requests[1], r.log.Plan().Engine, r.options)
	if pair.Why != "" {
		return fmt.Errorf("%s: %s", pair.Source, pair.Why)
	}
	return r.output.print(r.cmd, r.inputs, pair, view.Pair(pair, r.traffic))
}
