package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cachecast/cachecast/internal/suggest"
)

// Mistakes in a command line are worded as settings are: what was found, then what would work.

// needCommand is the argument check of a command that only holds others.
func needCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		if !sub.Hidden {
			names = append(names, sub.Name())
		}
	}
	hint := suggest.Hint(args[0], names)
	_, misspelt := suggest.Closest(args[0], names)
	if _, err := os.Stat(args[0]); err == nil && !cmd.HasParent() && !misspelt {
		hint = "did you mean cachecast replay " + args[0] + "?"
	} else if args[0] == "version" {
		hint = "did you mean cachecast --version?"
	}
	return fmt.Errorf("unknown command %.80q; %s", args[0], hint)
}

// atMost is the argument check of a command that reads no logs.
func atMost(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > n {
			return fmt.Errorf("unexpected argument %.80q; want %s", args[n], cmd.UseLine())
		}
		return nil
	}
}

// nothingEmpty refuses what an unset shell variable leaves, which would
// otherwise pass for a flag that was not given.
func nothingEmpty(cmd *cobra.Command, args []string) (err error) {
	if readsLogs(cmd) && slices.Contains(args, "") {
		return errors.New("an argument is empty; want a file or a folder")
	}
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if err == nil && f.Value.Type() == "string" && f.Value.String() == "" {
			form, _ := pflag.UnquoteUsage(f)
			err = fmt.Errorf("--%s is empty; want %s", f.Name, form)
		}
	})
	return err
}

// flagError rewords an error of the flag parser.
func flagError(cmd *cobra.Command, err error) error {
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return fmt.Errorf("--%s is %.80q; %w", bad.GetFlag().Name, bad.GetValue(), bad.Unwrap())
	}
	if bare, ok := errors.AsType[*pflag.ValueRequiredError](err); ok {
		form, _ := pflag.UnquoteUsage(bare.GetFlag())
		return fmt.Errorf("--%s has no value; want %s", bare.GetFlag().Name, form)
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		if mistake := needCommand(cmd, cmd.Flags().Args()); mistake != nil && cmd.HasSubCommands() {
			return mistake
		}
		name, dashes := unknown.GetSpecifiedName(), "--"
		if short := unknown.GetSpecifiedShortnames(); short != "" {
			name, _, _ = strings.Cut(short, "=")
			dashes = "-"
		}
		return fmt.Errorf("unknown flag %s%.80s; %s", dashes, name, flagHint(cmd, name))
	}
	return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
}

// flagHint says what to write in place of a flag that cmd does not have.
func flagHint(cmd *cobra.Command, name string) string {
	if format := cmd.Flags().Lookup("format"); format != nil && slices.Contains(strings.Split(format.Value.Type(), "|"), name) {
		return "did you mean --format " + name + "?"
	}
	var owners, names []string
	for _, other := range cmd.Root().Commands() {
		if other.Flags().Lookup(name) != nil {
			owners = append(owners, other.Name())
		}
	}
	if len(owners) > 0 && cmd.Flags().Lookup(name) == nil {
		return "it is a flag of " + strings.Join(owners, ", ")
	}
	cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
	if meant, ok := suggest.Closest(name, names); ok && len(name) > 1 {
		return "did you mean --" + meant + "?"
	}
	return "see " + cmd.CommandPath() + " --help"
}
