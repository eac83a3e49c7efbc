package compare

import "github.com/cachecast/cachecast/summary"

// UnrankedReason judges two replays by their summaries alone.
func UnrankedReason(baseline, variant *summary.Summary) string {
	return unrankedReason(&Variant{Summary: baseline, seen: new(observer)}, &Variant{Summary: variant, seen: new(observer)})
}

// Walk returns the parts of a difference before they are rounded.
func Walk(d *Difference) map[Factor]float64 {
	return split(&d.Before.ledger, &d.After.ledger, !d.InputOnly)
}
