package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/field"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/trace"
	"github.com/cachecast/cachecast/scenarios"
)

// addCompletion gives root cobra's completion command, and each flag its values.
func addCompletion(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			// It fails only for a flag that is missing or already has a completion.
			_ = cmd.RegisterFlagCompletionFunc(f.Name, func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
				return completions(f)
			})
		})
	}
	root.InitDefaultCompletionCmd()
	if cmd, _, err := root.Find([]string{"completion"}); err == nil {
		cmd.Use, cmd.Short = "completion SHELL", "Print a script that completes commands, flags and values"
		cmd.Long, cmd.Args, cmd.RunE = cmd.Short+".\nEach shell's --help says how to install it.", needCommand, showHelp
		cmd.Example = "  cachecast completion bash > cachecast.bash\n  cachecast completion zsh > _cachecast"
	}
}

// completions returns the values of a flag, from its name or its form in the help.
func completions(f *pflag.Flag) (values []string, directive cobra.ShellCompDirective) {
	directive = cobra.ShellCompDirectiveNoFileComp
	switch f.Name {
	case "model", "consider":
		return catalog.Default().Names(), directive
	case "tier":
		return catalog.TierNames(), directive
	case "input-format":
		return trace.FormatNames(), directive
	case "by":
		return field.Names(), directive
	case "show":
		return scenarios.Shipped(), directive
	case "try", "sweep":
		for _, d := range plan.Definitions() {
			if d.Kind != plan.Reading {
				values = append(values, d.Name+"=")
			}
		}
		return values, directive | cobra.ShellCompDirectiveNoSpace
	}
	form, _ := pflag.UnquoteUsage(f)
	if form == "FILE" {
		return nil, cobra.ShellCompDirectiveDefault
	}
	for choice := range strings.SplitSeq(form, "|") {
		if choice != "" && choice == strings.ToLower(choice) { // capitals stand for a value
			values = append(values, choice)
		}
	}
	return values, directive
}
