package cli

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/cachecast/cachecast/internal/compare"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/view"
)

func compareCommand() *cobra.Command {
	c := newCommand(&cobra.Command{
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
	})
	tries := c.Flags().StringArray("try", nil, "add a variant with these `SETTINGS`, and an optional name=")
	sweeps := c.Flags().StringArray("sweep", nil, "add a variant for each value in `SETTING=A,B,...`, such as key=shards:1,2,4")
	c.addOutput("text", "json", "csv", "markdown", "html")
	c.addSettings()
	return c.runs(func(paths []string) error {
		switch variants, err := compare.ParseTries(c.plan, *tries, *sweeps); {
		case err != nil:
			return err
		case len(variants) > 0:
			return c.compareVariants(paths, variants)
		case len(paths) != 2:
			return errors.New("nothing to compare; want a variant, such as --try ttl=12h, or exactly two logs, BEFORE and AFTER")
		case paths[0] == "-" && paths[1] == "-":
			return errors.New("standard input can be only one of the two logs")
		case len(c.plan.By) > 0:
			return errors.New("--by does not apply to BEFORE and AFTER; compare one part of the traffic with --where")
		}
		return c.compareBills(paths)
	})
}

func (c *command) compareVariants(paths []string, tries []compare.Try) error {
	in := run.Input{Paths: paths, KeepText: c.prints("html")}
	for _, t := range tries {
		in.KeepText = in.KeepText || t.Change.NeedsText()
		c.inputs = append(c.inputs, c.plan.With(t.Change).PriceFiles...)
	}
	return c.withLog(in, func(log *run.Log) error {
		r, err := compare.Run(c.Context(), log, tries)
		if err != nil {
			return err
		}
		return c.print(result{
			value: r, doc: view.Comparison(r), notes: view.ComparisonNotes(r), log: log,
			rows: func(w io.Writer) error { return view.ComparisonCSV(w, r) },
		})
	})
}

func (c *command) compareBills(paths []string) error {
	var bills [2]*compare.Bill
	for i, name := range logNames(paths[0], paths[1]) {
		err := c.withLog(run.Input{Paths: paths[i : i+1]}, func(log *run.Log) (err error) {
			bills[i], err = compare.ReadBill(c.Context(), name, log)
			if err != nil {
				return fmt.Errorf("%s: %w", paths[i], err)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	d := compare.Explain(bills[0], bills[1])
	return c.print(result{
		value: d, doc: view.Difference(d), notes: view.DifferenceNotes(d),
		rows: func(w io.Writer) error { return view.DifferenceCSV(w, d) },
	})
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
