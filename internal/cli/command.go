package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cachecast/cachecast/internal/atomicfile"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
)

// A command is a cobra command with what most of them share: settings, an output,
// and the files that the output may not replace.
type command struct {
	*cobra.Command

	// These are the flags of addOutput.
	format  formatValue
	output  string
	verbose bool

	// These are the flags of addSettings, which prepare parses into plan.
	given        plan.Text
	settingsFile string
	plan         *plan.Plan

	inputs []string // the files that have been read, or will be
}

func newCommand(cmd *cobra.Command) *command {
	c := &command{Command: cmd, given: plan.Text{}}
	cmd.Flags().SortFlags = false
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(flagName(name))
	})
	return c
}

// flagName returns the flag for a name that may be written as in a file, with underscores.
func flagName(name string) string { return strings.ReplaceAll(name, "_", "-") }

// runs makes work the command's job, and returns it for cobra.
func (c *command) runs(work func(args []string) error) *cobra.Command {
	c.RunE = func(_ *cobra.Command, args []string) error {
		if err := c.prepare(args); err != nil {
			return err
		}
		return work(args)
	}
	return c.Command
}

// prepare parses the settings and picks the format. It finds what would stop a file
// from being written before the work rather than after it.
func (c *command) prepare(args []string) error {
	if !c.Flags().Changed("format") {
		_ = c.format.Set(strings.TrimPrefix(filepath.Ext(c.output), ".")) // any other ending leaves the default
	}
	if err := c.parseSettings(); err != nil {
		return err
	}
	if !readsLogs(c.Command) {
		args = nil
	}
	return c.addInputs(args...)
}

// writtenFlags are the flags, of any command, that name a file to write.
var writtenFlags = []string{"emit", "save", "log", "output"}

// addInputs records files that the command reads. It returns an error if a file that
// the command is to write is an input, cannot be written, or is named twice.
func (c *command) addInputs(paths ...string) error {
	c.inputs = append(c.inputs, paths...)
	var earlier []*pflag.Flag
	for _, name := range writtenFlags {
		flag := c.Flags().Lookup(name)
		if flag == nil || !flag.Changed {
			continue
		}
		switch path := flag.Value.String(); {
		case path == "-" && name == "output":
		case path == "-":
			return fmt.Errorf("--%s wants a file of its own, since standard output has the report", name)
		case slices.ContainsFunc(c.inputs, func(input string) bool { return atomicfile.Replaces(path, input) }):
			return fmt.Errorf("%s is an input; write to another file", path)
		default:
			if err := atomicfile.Check(path); err != nil {
				return err
			}
		}
		for _, other := range earlier {
			if atomicfile.Same(other.Value.String(), flag.Value.String()) {
				return fmt.Errorf("--%s and --%s name the same file", other.Name, name)
			}
		}
		earlier = append(earlier, flag)
	}
	return nil
}

// needLogs is the argument check of a command that reads logs.
func needLogs(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return fmt.Errorf("no log given; want files, folders, or - for standard input (see %s --help)", cmd.CommandPath())
	}
	return nil
}

// readsLogs reports whether a command's arguments are files to read.
func readsLogs(cmd *cobra.Command) bool { return strings.Contains(cmd.Use, "LOG...") }

// withLog reads logs under the command's settings, and gives them to use. There is a
// progress bar for the reading and for each replay.
func (c *command) withLog(in run.Input, use func(*run.Log) error) error {
	bar := c.newProgress("reading")
	in.Stdin, in.Progress = c.InOrStdin(), bar.update
	log, err := in.Open(c.Context(), c.plan)
	bar.clear()
	if err != nil {
		return err
	}
	defer log.Close()
	if err := c.addInputs(log.Files()...); err != nil {
		return err
	}
	log.Progress = c.newProgress("replaying").update
	return use(log)
}

// addParsed adds a flag that parse reads into target. Its default is preset, unless that is "".
func addParsed[T any](c *command, target *T, name, preset, usage string, parse func(string) (T, error)) {
	c.Flags().Func(name, usage, func(text string) (err error) {
		*target, err = parse(text)
		return err
	})
	if preset != "" {
		*target, _ = parse(preset) // a constant
		c.Flag(name).DefValue = preset
	}
}
