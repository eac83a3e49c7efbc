package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/view"
)

func modelsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "models [NAME]",
		Short: "List the models and their prices",
		Long: `List the newest models with their standard prices, or show one with its tiers,
dates, limits and sources. --verbose, json and csv have all of it.`,
		Example: `  cachecast models
  cachecast models gpt-5.6
  cachecast models --prices negotiated.yaml --format csv`,
		Args: atMost(1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return catalog.Default().Names(), cobra.ShellCompDirectiveNoFileComp
		},
	}
	output := addOutput(cmd, "text", "json", "csv", "markdown")
	settings := addSettings(cmd, plan.Pricing)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := settings.catalog()
		if err != nil {
			return err
		}
		models, document := c.Models(), view.Models
		if len(args) == 1 {
			m, ok := c.Find(args[0])
			if !ok {
				return c.Unknown(args[0])
			}
			models, document = []*catalog.Model{m}, view.Model
		}
		list := view.NewPriceList(c, models)
		if output.format == "csv" {
			return output.write(cmd, settings.files(), func(w io.Writer) error { return view.ModelsCSV(w, list) })
		}
		return output.print(cmd, settings.files(), list, document(list, output.verbose))
	}
	return cmd
}
