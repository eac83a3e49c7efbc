package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/breakeven"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/suggest"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/internal/view"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
)

func breakevenCommand() *cobra.Command {
	c := newCommand(&cobra.Command{
		Use:   "breakeven",
		Short: "Work out when caching pays, with no log",
		Long: `Price one prefix that is used at even gaps: with no caching, for 30m, for 12h, and
kept alive. Say from how many uses and at which gaps each pays, whether to pad a
prefix that is too short, and whether to prewarm ahead of a burst.`,
		Example: `  cachecast breakeven
  cachecast breakeven --model gpt-5.6 --tokens 20000 --uses 24 --gap 2h
  cachecast breakeven --tokens 600 --uses 1000 --gap 10s`,
		Args:              atMost(0),
		ValidArgsFunction: cobra.NoFileCompletions,
	})
	var in breakeven.Input
	var tier catalog.Tier
	flags := c.Flags()
	name := flags.String("model", "gpt-6.1-sol", "the `MODEL` whose prices apply")
	addParsed(c, &tier, "tier", "standard", "the service `TIER`", parseTier)
	flags.IntVar(&in.Tokens, "tokens", 10_000, "the prefix has `N` tokens")
	flags.IntVar(&in.Uses, "uses", 10, "`N` requests start with it")
	addParsed(c, &in.Gap, "gap", "5m", "the `DURATION` between two uses", units.ParseDuration)
	addParsed(c, &in.KeepAlive, "keep-alive", "",
		"the idle `DURATION` before a keep-alive request (default 25m, or less where entries last less)", units.ParseDuration)
	flags.IntVar(&in.Burst, "burst", 10, "`N` requests arrive together on a cold cache; 0 to skip the question")
	c.addOutput("text", "json", "markdown")
	c.addSettings(plan.Pricing)
	return c.runs(func([]string) error {
		if flags.Changed("keep-alive") && in.KeepAlive == 0 {
			return errors.New("--keep-alive is 0; want a time above zero, such as 25m")
		}
		model, err := c.model(*name)
		if err != nil {
			return err
		}
		answer, err := calculate(model, tier, in)
		if err != nil {
			return err
		}
		return c.print(result{value: answer, doc: view.Breakeven(answer)})
	})
}

func parseTier(name string) (catalog.Tier, error) {
	tier, ok := catalog.ParseTier(name)
	if !ok || name == "" {
		return tier, errors.New(suggest.Hint(name, catalog.TierNames()))
	}
	return tier, nil
}

func calculate(model *catalog.Model, tier catalog.Tier, in breakeven.Input) (*view.Calculation, error) {
	rates, err := model.Rates(catalog.Quote{Tier: tier, Long: in.Tokens > catalog.LongContext, At: catalog.Latest})
	if err != nil {
		return nil, err
	}
	answer, err := breakeven.Calculate(model.Cache, rates, in)
	if err != nil {
		return nil, err
	}
	if reason := sim.Unsupported(&prompt.Request{Options: prompt.Options{Tier: tier.String()}}, model, in.Tokens); reason != "" {
		return nil, errors.New(reason)
	}
	return &view.Calculation{Schema: summary.Schema, Model: model.Name, Tier: tier, Cache: model.Cache, Result: answer}, nil
}
