package cli

import (
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/view"
	"github.com/cachecast/cachecast/summary"
)

func replayCommand() *cobra.Command {
	cmd := &cobra.Command{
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
	}
	output := addOutput(cmd, "text", "json", "jsonl", "csv", "markdown", "html")
	settings := addSettings(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		log, err := settings.open(cmd, run.Input{Paths: paths, KeepText: output.isPage()})
		if err != nil {
			return err
		}
		defer log.Close()
		inputs := slices.Concat(log.Files(), settings.files())
		if output.format == "jsonl" || output.format == "csv" {
			if _, onScreen := terminalWidth(cmd.OutOrStdout()); onScreen && !output.toFile() {
				log.Progress = nil // a bar would run into the rows
			}
			return output.write(cmd, inputs, func(w io.Writer) error { return writeRows(cmd, w, log, output.format) })
		}
		if output.isPage() {
			return output.printPage(cmd, log, inputs, nil, explain.Options{})
		}
		summary, err := log.Replay(cmd.Context())
		if err != nil {
			return err
		}
		if output.format == "json" {
			printNotes(cmd, view.Notes(summary))
		}
		return output.print(cmd, inputs, summary, append(view.Summary(summary), view.NextStep(summary)))
	}
	return cmd
}

// writeRows writes a row for each call as it is replayed or, as CSV with --by,
// for each group.
func writeRows(cmd *cobra.Command, w io.Writer, log *run.Log, format string) error {
	var observe func(*run.Call) error
	grouped := format == "csv" && len(log.Plan().By) > 0
	switch {
	case format == "jsonl":
		observe = view.CallsJSONL(w)
	case !grouped:
		observe = view.CallsCSV(w)
	}
	summary, err := replayOnce(cmd, log, observe)
	if err != nil {
		return err
	}
	printNotes(cmd, view.Notes(summary))
	if grouped {
		return view.GroupsCSV(w, summary)
	}
	return nil
}

// replayOnce replays a log without pricing the other readings of its assumptions.
func replayOnce(cmd *cobra.Command, log *run.Log, observe func(*run.Call) error) (*summary.Summary, error) {
	summaries, err := log.Run(cmd.Context(), run.Variant{Observe: observe})
	if err != nil {
		return nil, err
	}
	return summaries[0], summaries[0].Err()
}
