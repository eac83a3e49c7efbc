// Package replay forecasts the prompt cache's hit ratio and bill for logged
// traffic: logs, settings and variants in, totals out.
package replay

import "github.com/cachecast/cachecast/internal/run"

// The public face, until it has types of its own.
type (
	Settings = run.Settings
	Variant  = run.Variant
	Log      = run.Log
)

// Baseline is the name of the variant that changes nothing.
const Baseline = run.Baseline

// Open reads log files and folders in any known format.
var Open = run.Open
