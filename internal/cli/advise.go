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
	consider []string
	output   *outputFlags
	settings *settingFlags
}

func adviseCommand() *cobra.Command {
	cmd := &cobra.Command{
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
	}
	var f adviseFlags
	cmd.Flags().StringVar(&f.emit, "emit", "", "also write the advice to `FILE`, as a scenario for cachecast check")
	cmd.Flags().StringSliceVar(&f.consider, "consider", nil, "also try moving to these `MODELS`, joined by commas")
	cmd.Flags().BoolVar(&f.MergeKeys, "merge-keys", false, "also try merging cache keys; only if they do not keep customers apart")
	cmd.Flags().BoolVar(&f.ShowText, "show-text", false, "print patterns that quote a few words of a prompt")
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
	for _, name := range f.consider {
		model, ok := models.Find(name)
		if !ok {
			return fmt.Errorf("--consider: %w", models.Unknown(name))
		}
		f.Models = append(f.Models, model)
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
	f.NoFloor = !f.output.verbose && f.output.format != "json" && !f.output.isPage()
	result, err := advise.Run(cmd.Context(), log, f.Options)
	if err != nil {
		return err
	}
	inputs := slices.Concat(log.Files(), f.settings.files())
	if f.emit != "" {
		text, err := result.Scenario(paths).Marshal(f.emit)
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
	traffic := view.Traffic{Paths: paths, Settings: log.Plan().Given.Text()}
	return f.output.printAbout(cmd, log, inputs, result, view.Advice(result, traffic))
}
