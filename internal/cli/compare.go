package cli

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cachecast/cachecast/internal/compare"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/view"
)

type compareFlags struct {
	tries, sweeps []string
	output        *outputFlags
	settings      *settingFlags
}

func compareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare {LOG... --try SETTINGS | BEFORE AFTER}",
		Short: "Try changes on the same traffic, or see why a bill changed",
		Long: `With --try or --sweep, replay the logs as they are and under each variant, and name
the cheapest, at today's prices. A variant is settings without dashes in front, joined
by commas. A setting given as a flag applies to the baseline and to every variant.

With two logs and no variant, split the change in cost into volume, input length,
output, model and tier, price, and cache.`,
		Example: `  cachecast compare requests.jsonl --try ttl=12h --try keep_alive=25m
  cachecast compare requests.jsonl --try 'name=all_day,mode=explicit,breakpoints=leading@12h'
  cachecast compare requests.jsonl --sweep load=1x,2x,5x,10x
  cachecast compare november.jsonl december.jsonl`,
		Args: needLogs,
	}
	var f compareFlags
	cmd.Flags().StringArrayVar(&f.tries, "try", nil, "add a variant with these `SETTINGS`, and an optional name=")
	cmd.Flags().StringArrayVar(&f.sweeps, "sweep", nil, "add a variant for each value in `SETTING=A,B,...`, such as key=shards:1,2,4")
	f.output, f.settings = addOutput(cmd, "text", "json", "csv", "markdown", "html"), addSettings(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		switch {
		case len(f.tries)+len(f.sweeps) > 0:
			return f.compareVariants(cmd, paths)
		case len(paths) != 2:
			return errors.New("nothing to compare; want a variant, such as --try ttl=12h, or exactly two logs, BEFORE and AFTER")
		case paths[0] == "-" && paths[1] == "-":
			return errors.New("standard input can be only one of the two logs")
		}
		return f.compareBills(cmd, paths)
	}
	return cmd
}

func (f *compareFlags) parseTries() (tries []compare.Try, err error) {
	base, err := f.settings.plan()
	if err != nil {
		return nil, err
	}
	for _, text := range f.tries {
		try, err := compare.ParseTry(base, text)
		if err != nil {
			return nil, fmt.Errorf("--try %q: %w", text, err)
		}
		tries = append(tries, try)
	}
	for _, text := range f.sweeps {
		steps, err := compare.ParseSweep(base, text)
		if err != nil {
			return nil, fmt.Errorf("--sweep %q: %w", text, err)
		}
		tries = append(tries, steps...)
	}
	return tries, compare.Check(tries)
}

func (f *compareFlags) compareVariants(cmd *cobra.Command, paths []string) error {
	tries, err := f.parseTries()
	if err != nil {
		return err
	}
	needText := slices.ContainsFunc(tries, func(t compare.Try) bool { return t.Change.NeedsText() })
	log, err := f.settings.open(cmd, run.Input{Paths: paths, KeepText: f.output.isPage() || needText})
	if err != nil {
		return err
	}
	defer log.Close()
	result, err := compare.Run(cmd.Context(), log, tries)
	if err != nil {
		return err
	}
	inputs := slices.Concat(log.Files(), f.settings.files())
	for _, t := range tries {
		inputs = append(inputs, log.Plan().With(t.Change).PriceFiles...)
	}
	if f.output.format == "json" || f.output.format == "csv" {
		printNotes(cmd, view.Texts(view.ComparisonNotes(result)))
	}
	if f.output.format == "csv" {
		return f.output.write(cmd, inputs, func(w io.Writer) error { return view.ComparisonCSV(w, result) })
	}
	return f.output.printAbout(cmd, log, inputs, result, view.Comparison(result))
}

func (f *compareFlags) compareBills(cmd *cobra.Command, paths []string) error {
	if p, err := f.settings.plan(); err != nil {
		return err
	} else if len(p.By) > 0 {
		return errors.New("--by does not apply to BEFORE and AFTER; compare one part of the traffic with --where")
	}
	var bills []*compare.Bill
	inputs := f.settings.files()
	names := logNames(paths[0], paths[1])
	for i, path := range paths {
		log, err := f.settings.open(cmd, run.Input{Paths: []string{path}})
		if err != nil {
			return err
		}
		bill, err := compare.ReadBill(cmd.Context(), names[i], log)
		bills, inputs = append(bills, bill), append(inputs, log.Files()...)
		if err := errors.Join(err, log.Close()); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	difference := compare.Explain(bills[0], bills[1])
	if f.output.format == "json" || f.output.format == "csv" {
		printNotes(cmd, view.Texts(view.DifferenceNotes(difference)))
	}
	if f.output.format == "csv" {
		return f.output.write(cmd, inputs, func(w io.Writer) error { return view.DifferenceCSV(w, difference) })
	}
	return f.output.print(cmd, inputs, difference, view.Difference(difference))
}

// logNames returns short names that tell two logs apart. A report may be shared, so
// they hold no more of a path than that takes.
func logNames(before, after string) [2]string {
	file := func(path string) string {
		if path == "-" {
			return "standard input"
		}
		return filepath.Base(path)
	}
	inFolder := func(path string) string { return filepath.Join(filepath.Base(filepath.Dir(path)), file(path)) }
	for _, name := range []func(string) string{file, inFolder} {
		if name(before) != name(after) {
			return [2]string{name(before), name(after)}
		}
	}
	return [2]string{file(before) + " (before)", file(after) + " (after)"}
}
