package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/view"
)

func modelsCommand() *cobra.Command {
	c := newCommand(&cobra.Command{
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
	})
	c.addOutput("text", "json", "csv", "markdown")
	c.addSettings(plan.Pricing)
	return c.runs(func(args []string) error {
		models, document := c.plan.Engine.Catalog.Models(), view.Models
		if len(args) == 1 {
			model, err := c.model(args[0])
			if err != nil {
				return err
			}
			models, document = []*catalog.Model{model}, view.Model
		}
		list := view.NewPriceList(c.plan.Engine.Catalog, models)
		rows := func(w io.Writer) error { return view.ModelsCSV(w, list) }
		return c.print(result{value: list, doc: document(list, c.verbose), rows: rows})
	})
}
