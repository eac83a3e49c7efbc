package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/view"
	"github.com/cachecast/cachecast/summary"
)

func replayCommand() *cobra.Command {
	c := newCommand(&cobra.Command{
		Use:   "replay LOG...",
		Short: "Give a log's hit ratio and bill, as logged or forecast",
		Long: `Replay logs through a model of the prompt cache, and print the bill.

A LOG is a file, a folder, or - for standard input. Its format and compression are
detected, and several are merged by time. The jsonl format has a line for each call.
So does csv, unless --by asks for totals.`,
		Example: `  cachecast replay requests.jsonl
  cachecast replay logs/ --by model --warmup 30m
  cachecast replay requests.jsonl --where route=support --format json
  cachecast replay requests.jsonl --format html -o report.html
  cachecast replay requests.jsonl --model gpt-6.1-sol --ttl 12h`,
		Args: needLogs,
	})
	c.addOutput("text", "json", "jsonl", "csv", "markdown", "html")
	c.addSettings()
	return c.runs(func(paths []string) error {
		return c.withLog(run.Input{Paths: paths, KeepText: c.prints("html")}, c.replay)
	})
}

func (c *command) replay(log *run.Log) error {
	var s *summary.Summary
	var err error
	switch {
	case c.prints("html"):
		return c.printPage(log, nil, explain.Options{})
	case c.prints("jsonl"):
		return c.printCalls(log, view.CallsJSONL)
	case c.prints("csv") && len(c.plan.By) == 0:
		return c.printCalls(log, view.CallsCSV)
	case c.prints("csv"):
		s, err = replayOnce(c.Context(), log, nil)
	default:
		s, err = log.Replay(c.Context())
	}
	if err != nil {
		return err
	}
	return c.print(result{
		value: s, doc: append(view.Summary(s), view.NextStep(s)), notes: view.Notes(s),
		rows: func(w io.Writer) error { return view.GroupsCSV(w, s) },
	})
}

// printCalls writes a row for each call as it is replayed.
func (c *command) printCalls(log *run.Log, newObserver func(io.Writer) func(*run.Call) error) error {
	if c.toTerminal() {
		log.Progress = nil // a bar would run into the rows
	}
	return c.write(func(w io.Writer) error {
		s, err := replayOnce(c.Context(), log, newObserver(w))
		if err == nil {
			c.note(view.Texts(view.Notes(s))...)
		}
		return err
	})
}

// replayOnce replays a log without pricing its assumptions the other way.
func replayOnce(ctx context.Context, log *run.Log, observe func(*run.Call) error) (*summary.Summary, error) {
	summaries, err := log.Run(ctx, run.Variant{Observe: observe})
	if err != nil {
		return nil, err
	}
	return summaries[0], summaries[0].Err()
}
