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
)

type adviseFlags struct {
	advise.Options
	emit     string
	output   *outputFlags
	settings *settingFlags
}

func adviseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "advise LOG...",
		Short: "Find the cheapest cache setup, and say what to put in the requests",
		Long: `Split the traffic into families by shared prefix. For each, search modes, breakpoints,
lifetimes, keys, keep-alive, prewarm and fixes to the prompt, by replaying them. Print
today's cost, the advised cost, a lower bound, and the changes by dollars saved.

It keeps the model and never merges cache keys, unless a flag allows it.`,
		Example: `  cachecast advise requests.jsonl
  cachecast advise requests.jsonl --emit advice.yaml && cachecast check advice.yaml
  cachecast advise requests.jsonl --merge-keys --consider gpt-6.1-sol`,
		Args: needLogs,
	}
	var f adviseFlags
	cmd.Flags().StringVar(&f.emit, "emit", "", "also write the advice to `FILE`, as a scenario for cachecast check")
	cmd.Flags().StringSliceVar(&f.Models, "consider", nil, "also try moving to these `MODELS`, joined by commas")
	cmd.Flags().BoolVar(&f.MergeKeys, "merge-keys", false, "also try merging cache keys; only if they do not keep customers apart")
	f.output, f.settings = addOutput(cmd, "text", "json", "markdown", "html"), addSettings(cmd)
	cmd.RunE = f.run
	return cmd
}

// check finds what would fail only after the search.
func (f *adviseFlags) check(paths []string) error {
	switch {
	case f.emit != "" && slices.Contains(paths, "-"):
		return errors.New("--emit needs logs that a scenario can name; save standard input to a file first")
	case f.emit == "-":
		return errors.New("--emit wants a file of its own, apart from the report")
	}
	models, err := f.settings.catalog()
	if err != nil {
		return err
	}
	for _, name := range f.Models {
		if _, ok := models.Find(name); !ok {
			return fmt.Errorf("--consider: %w", models.Unknown(name))
		}
	}
	return nil
}

func (f *adviseFlags) run(cmd *cobra.Command, paths []string) error {
	if err := f.check(paths); err != nil {
		return err
	}
	log, err := f.settings.open(cmd, run.Input{Paths: paths, KeepText: true})
	if err != nil {
		return err
	}
	defer log.Close()
	log.Progress = nil
	bar := newProgress(cmd, "searching")
	f.Progress = bar.update
	result, err := advise.Run(cmd.Context(), log, f.Options)
	if bar.clear(); err != nil {
		return err
	}
	inputs := slices.Concat(log.Files(), f.settings.files())
	if f.emit != "" {
		text, err := result.Scenario(paths, log.Settings()).Marshal(f.emit)
		if err == nil {
			err = atomicfile.Write(f.emit, inputs, func(w io.Writer) error { _, err := w.Write(text); return err })
		}
		if err != nil {
			return err
		}
	}
	if f.output.format == "json" {
		printNotes(cmd, view.AdviceNotes(result))
	}
	return f.output.printAbout(cmd, log, inputs, result, view.Advice(result))
}
