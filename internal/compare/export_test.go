package compare

var UnrankedReason, Margin = obstacle, margin

// Walk returns the parts of a difference before they are rounded.
func Walk(d *Difference) map[Factor]float64 {
	return split(&d.Before.ledger, &d.After.ledger, !d.InputOnly)
}
