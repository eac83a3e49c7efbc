package compare

import (
	"fmt"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/sim"
)

// unloggedOutput is what one token of each reply that was not logged would cost.
// It says which of two variants pays more for that output, whatever its length.
type unloggedOutput struct{ price billing.Amount }

func (u *unloggedOutput) observe(c *run.Call) error {
	if res := c.Result; c.Counted && res.Outcome == sim.Replayed && !res.OutputKnown {
		u.price += billing.Charge(1, res.Rates.Output)
	}
	return nil
}

// couldOvertake reports whether enough unlogged output would make a variant
// cheaper than one whose known cost is no higher.
func couldOvertake(v, other *Variant) bool {
	return v.Cost.Total >= other.Cost.Total && v.unlogged.price < other.unlogged.price
}

// outputObstacle is like obstacle, for the output that was not logged. That is
// no obstacle where it can only widen the difference.
func outputObstacle(baseline, v *Variant) string {
	rescaled := v.Requests.OutputUnknown > 0 && v.Settings["output_scale"] != ""
	if !rescaled && !couldOvertake(v, baseline) && !couldOvertake(baseline, v) {
		return ""
	}
	return fmt.Sprintf("the output of %s was not logged, and its cost could reverse the order", units.Plural(v.Requests.OutputUnknown, "request"))
}
