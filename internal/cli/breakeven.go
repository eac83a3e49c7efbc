package cli

import (
	"errors"
	"fmt"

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

type breakevenFlags struct {
	model, tier, gap, keepAlive string
	in                          breakeven.Input
}

func breakevenCommand() *cobra.Command {
	cmd := &cobra.Command{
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
	}
	var f breakevenFlags
	flags := cmd.Flags()
	flags.StringVar(&f.model, "model", "gpt-6.1-sol", "the `MODEL` whose prices apply")
	flags.StringVar(&f.tier, "tier", "standard", "the service `TIER`")
	flags.IntVar(&f.in.Tokens, "tokens", 10_000, "the prefix has `N` tokens")
	flags.IntVar(&f.in.Uses, "uses", 10, "`N` requests start with it")
	flags.StringVar(&f.gap, "gap", "5m", "the `DURATION` between two uses")
	flags.StringVar(&f.keepAlive, "keep-alive", "",
		"the idle `DURATION` before a keep-alive request (default 25m, or less where entries last less)")
	flags.IntVar(&f.in.Burst, "burst", 10, "`N` requests arrive together on a cold cache; 0 to skip the question")
	output := addOutput(cmd, "text", "json", "markdown")
	settings := addSettings(cmd, plan.Pricing)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := settings.catalog()
		if err != nil {
			return err
		}
		answer, err := f.calculate(c)
		if err != nil {
			return err
		}
		return output.print(cmd, settings.files(), answer, view.Breakeven(answer))
	}
	return cmd
}

func (f *breakevenFlags) calculate(c *catalog.Catalog) (_ *view.Calculation, err error) {
	model, ok := c.Find(f.model)
	if !ok {
		return nil, c.Unknown(f.model)
	}
	tier, ok := catalog.ParseTier(f.tier)
	if !ok {
		return nil, fmt.Errorf("unknown tier %q; %s", f.tier, suggest.Hint(f.tier, catalog.TierNames()))
	}
	if f.in.Gap, err = units.ParseDuration(f.gap); err != nil {
		return nil, fmt.Errorf("--gap is %q; %w", f.gap, err)
	}
	if f.keepAlive != "" {
		if f.in.KeepAlive, err = units.ParseDuration(f.keepAlive); err != nil {
			return nil, fmt.Errorf("--keep-alive is %q; %w", f.keepAlive, err)
		} else if f.in.KeepAlive == 0 {
			return nil, fmt.Errorf("--keep-alive is %q; want a time above zero, such as 25m", f.keepAlive)
		}
	}
	rates, err := model.Rates(catalog.Quote{Tier: tier, Long: f.in.Tokens > catalog.LongContext, At: catalog.Latest})
	if err != nil {
		return nil, err
	}
	result, err := breakeven.Calculate(model.Cache, rates, f.in)
	if err != nil {
		return nil, err
	}
	if reason := sim.Unsupported(&prompt.Request{Options: prompt.Options{Tier: tier.String()}}, model, f.in.Tokens); reason != "" {
		return nil, errors.New(reason)
	}
	return &view.Calculation{Schema: summary.Schema, Model: model.Name, Tier: tier, Cache: model.Cache, Result: result}, nil
}
