package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/replay"
	"github.com/cachecast/cachecast/scenarios"
)

// gateFlags say what must hold of a replay.
type gateFlags struct {
	flags     *pflag.FlagSet
	assert    []string
	against   string
	tolerance float64
	allow     scenarios.Allowances
}

// addGate adds --assert, the regression gate and the allowances.
func (c *command) addGate() *gateFlags {
	flags := c.Flags()
	g := &gateFlags{flags: flags}
	flags.StringArrayVar(&g.assert, "assert", nil, "fail unless this `CONDITION` holds, such as 'baseline.hit_ratio >= 0.8'")
	flags.StringVar(&g.against, "against", "", "fail if a model or route has a higher input cost a request than in this summary `FILE`")
	addParsed(c, &g.tolerance, "tolerance", "2%", "the `SHARE` by which that cost may be higher than in --against", units.ParseShare)
	flags.TextVar(&g.allow.Rejected, "allow-rejected", scenarios.Allowance{}, "accept `N` rejected requests, or N% of all")
	flags.TextVar(&g.allow.LeftOut, "allow-left-out", scenarios.Allowance{}, "accept `N` left-out requests, or N% of all")
	return g
}

// given reports whether the flags assert anything.
func (g *gateFlags) given() bool { return len(g.assert) > 0 || g.against != "" }

// scenario returns the flags as a valid scenario that has no traffic yet.
func (g *gateFlags) scenario(settings replay.Settings, variants ...replay.Variant) (*scenarios.Scenario, error) {
	s := &scenarios.Scenario{Settings: settings, Variants: variants, Assert: g.assert, Allow: g.allow}
	if g.against != "" {
		var err error
		s.Against, err = scenarios.LoadRegression(g.against, g.tolerance)
		if err != nil {
			return nil, fmt.Errorf("--against: %w", err)
		}
	} else if g.flags.Changed("tolerance") {
		return nil, errors.New("--tolerance needs --against, a summary saved by cachecast replay --format json")
	}
	return s, s.Validate()
}
