package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/report"
)

const (
	helpWidth  = 100 // columns
	helpMargin = 28  // columns before a flag's description
)

// sections are the kinds of setting, with their headings in the help.
var sections = []struct {
	kind  plan.Kind
	title string
}{
	{plan.Counting, "Counting"},
	{plan.Reading, "Reading logs"},
	{plan.Pricing, "Models and prices"},
	{plan.Engine, "The cache model"},
	{plan.Edit, "What-if edits"},
}

// helpCommand stands in for cobra's, which takes an unknown topic for a success.
func helpCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "help [COMMAND | settings]",
		Short:   "Describe a command, or the settings that commands share",
		Example: "  cachecast help replay\n  cachecast help settings",
		ValidArgsFunction: func(cmd *cobra.Command, args []string, _ string) (topics []string, _ cobra.ShellCompDirective) {
			for _, sub := range cmd.Root().Commands() {
				if !sub.Hidden && len(args) == 0 {
					topics = append(topics, sub.Name())
				}
			}
			return topics, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, rest, err := cmd.Root().Find(args)
			if err != nil {
				return err
			} else if err := needCommand(topic, rest); err != nil && topic.HasSubCommands() {
				return err
			}
			topic.InitDefaultHelpFlag()
			return topic.Help()
		},
	}
}

// settingsTopic describes each setting. Commands only name them, to stay short.
func settingsTopic() *cobra.Command {
	topic := &cobra.Command{Use: "settings", Short: "The flags that commands share, each with its meaning"}
	topic.SetHelpFunc(func(cmd *cobra.Command, _ []string) {
		w, all := cmd.OutOrStdout(), newCommand(&cobra.Command{})
		all.addSettings()
		fmt.Fprintln(w, `A setting has one name as a flag (--write-delay 2s), in --try (write_delay=2s), in a
scenario, and in a YAML file given with --settings.`)
		for _, section := range sections {
			describeFlags(w, section.title, flagsOfKind(all.Command, section.kind))
		}
	})
	return topic
}

// usage prints what follows a command's description in its help.
func usage(cmd *cobra.Command) error {
	w := cmd.OutOrStderr() // standard output, under --help
	fmt.Fprintf(w, "Usage:\n  %s\n", cmd.UseLine())
	if cmd.HasExample() {
		fmt.Fprintf(w, "\nExamples:\n%s\n", cmd.Example)
	}
	if cmd.HasSubCommands() {
		fmt.Fprintln(w, "\nCommands:")
	}
	for _, sub := range cmd.Commands() {
		if sub.Runnable() && !sub.Hidden {
			fmt.Fprintf(w, "  %-12s%s\n", sub.Name(), sub.Short)
		}
	}
	describeFlags(w, "Flags", flagsOfKind(cmd, ""))
	heading := "\nSettings (cachecast help settings describes each):\n"
	for _, section := range sections {
		var names []string
		for _, f := range flagsOfKind(cmd, section.kind) {
			names = append(names, "--"+f.Name)
		}
		if len(names) > 0 {
			fmt.Fprint(w, heading)
			describe(w, section.title, strings.Join(names, " "))
			heading = ""
		}
	}
	return nil
}

// flagsOfKind returns cmd's settings of one kind or, for "", its own flags.
func flagsOfKind(cmd *cobra.Command, kind plan.Kind) (flags []*pflag.Flag) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		var has plan.Kind
		if setting, ok := f.Value.(settingValue); ok {
			has = setting.definition.Kind
		}
		if has == kind && !f.Hidden {
			flags = append(flags, f)
		}
	})
	return flags
}

// describeFlags lists flags at one margin. pflag would indent all by the longest.
func describeFlags(w io.Writer, title string, flags []*pflag.Flag) {
	fmt.Fprintf(w, "\n%s:\n", title)
	for _, f := range flags {
		form, text := pflag.UnquoteUsage(f)
		name := strings.TrimSpace("--" + f.Name + " " + form)
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		switch f.DefValue {
		case "", "0", "false", "[]":
		default:
			text += " (default " + f.DefValue + ")"
		}
		describe(w, name, text)
	}
}

// describe prints text at the margin, after name or, if that is long, below it.
func describe(w io.Writer, name, text string) {
	name = "  " + name
	if len(name)+2 > helpMargin {
		fmt.Fprintln(w, name)
		name = ""
	}
	for _, line := range report.Wrap(text, helpWidth-helpMargin) {
		fmt.Fprintf(w, "%-*s%s\n", helpMargin, name, line)
		name = ""
	}
}
