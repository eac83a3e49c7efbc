package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cachecast/cachecast/internal/advise"
	"github.com/cachecast/cachecast/internal/atomicfile"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/view"
	"github.com/cachecast/cachecast/scenarios"
)

func adviseCommand() *cobra.Command {
	c := newCommand(&cobra.Command{
		Use:   "advise LOG...",
		Short: "Find the cheapest cache setup, and say what to put in the requests",
		Long: `Fix the causes that explain finds, and search modes, breakpoints, lifetimes, keys,
keep-alive and prewarm, by replaying them at today's prices. Print what each change saves,
and the steps that make it.

It keeps the model and never merges cache keys, unless a flag allows it. It never sends the
model less: what compaction, windows and clearing would save is listed apart.`,
		Example: `  cachecast advise requests.jsonl
  cachecast advise requests.jsonl --emit advice.yaml && cachecast check advice.yaml
  cachecast advise requests.jsonl --merge-keys --consider gpt-6.1-sol`,
		Args: needLogs,
	})
	var options advise.Options
	flags := c.Flags()
	emit := flags.String("emit", "", "also write the advice to `FILE`, as a scenario for cachecast check")
	consider := flags.StringSlice("consider", nil, "also try moving to these `MODELS`, joined by commas")
	flags.BoolVar(&options.MergeKeys, "merge-keys", false, "also try merging cache keys; only if they do not keep customers apart")
	flags.BoolVar(&options.ShowText, "show-text", false, "print patterns that quote a few words of a prompt")
	c.addOutput("text", "json", "markdown", "html")
	c.addSettings()
	return c.runs(func(paths []string) error {
		if *emit != "" && slices.Contains(paths, "-") {
			return errors.New("--emit needs logs that a scenario can name; save standard input to a file first")
		}
		for _, name := range *consider {
			model, err := c.model(name)
			if err != nil {
				return fmt.Errorf("--consider: %w", err)
			}
			options.Models = append(options.Models, model)
		}
		options.NoFloor = !c.verbose && !c.prints("json", "html")
		return c.withLog(run.Input{Paths: paths, KeepText: true}, func(log *run.Log) error {
			advice, err := advise.Run(c.Context(), log, options)
			if err == nil && *emit != "" {
				err = saveScenario(advice.Scenario(paths), *emit)
			}
			if err != nil {
				return err
			}
			return c.print(result{value: advice, doc: view.Advice(advice, c.traffic()), notes: view.AdviceNotes(advice), log: log})
		})
	})
}

func saveScenario(s *scenarios.Scenario, path string) error {
	return atomicfile.Write(path, func(w io.Writer) error {
		text, err := s.Marshal(path)
		if err == nil {
			_, err = w.Write(text)
		}
		return err
	})
}
