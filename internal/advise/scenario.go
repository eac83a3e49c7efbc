package advise

import (
	"fmt"
	"math"
	"strconv"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/replay"
	"github.com/cachecast/cachecast/scenarios"
)

const advisedName = "advised"

// Scenario returns the advice as a variant of the logs, with assertions that
// fail if it comes to cost a hundredth more. They still hold once the logs
// themselves follow the advice.
func (r *Result) Scenario(logs []string) *scenarios.Scenario {
	advised := replay.Variant{Name: advisedName}
	for _, part := range r.change.Parts {
		advised.Parts = append(advised.Parts, replay.Settings(plan.PartText(part)))
	}
	cost, before, after := r.Advised.Cost, r.Current.Requests, r.Advised.Requests
	compared := "total"
	if before.OutputUnknown+after.OutputUnknown > 0 {
		compared = "input" // the total has no value
	}
	s := &scenarios.Scenario{
		Name: "advice",
		Description: fmt.Sprintf("The advised setup has an input cost of %s, against %s before.",
			units.USD(cost.Input), units.USD(r.Current.Cost.Input)),
		Logs: logs, Settings: replay.Settings(r.settings.Text()), Variants: []replay.Variant{advised},
		Allow: scenarios.Allowances{
			Rejected: scenarios.Allowance{Requests: max(before.Rejected, after.Rejected)},
			LeftOut:  scenarios.Allowance{Requests: max(before.LeftOut, after.LeftOut)},
		},
		Assert: []string{
			"advised.cost_usd.input <= " + withMargin(float64(cost.Input)),
			"advised.cost_usd." + compared + " <= baseline.cost_usd." + compared,
		},
	}
	if without := r.Current.Cost.InputWithoutCache; without > 0 {
		share := withMargin(float64(cost.Input / without))
		s.Assert = append(s.Assert, "advised.cost_usd.input <= "+share+" * baseline.cost_usd.input_without_cache")
	}
	return s
}

// withMargin spells a limit a hundredth above a figure, to four digits.
func withMargin(figure float64) string {
	if figure == 0 {
		return "0"
	}
	return strconv.FormatFloat(figure*(1+tolerance), 'f', max(0, 3-int(math.Floor(math.Log10(figure)))), 64)
}
