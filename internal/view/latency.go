package view

import (
	"fmt"

	"github.com/cachecast/cachecast/internal/latency"
	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/units"
)

type latencyRow struct {
	name     string
	estimate latency.Estimate
}

// latencies tabulates some variants' latency. Without a usable fit, which may be
// nil, there are only tokens, and those are for --verbose.
func latencies(variants []latencyRow, fit *latency.Fit) report.Document {
	t := table(textColumn("variant"), numberColumn("p50 tokens"), numberColumn("p95 tokens"))
	timed := fit != nil && fit.Unusable == ""
	if timed {
		t.Columns = append(t.Columns, numberColumn("p50 ms"), numberColumn("p95 ms"))
	}
	var withheld report.List
	for _, v := range variants {
		row := []report.Cell{text(v.name), count(int(v.estimate.Prefill.P50)), count(int(v.estimate.Prefill.P95))}
		if wait := v.estimate.FirstToken; wait != nil {
			row = append(row, count(int(wait.P50)), count(int(wait.P95)))
		} else if timed {
			row = append(row, text("unknown"), text("unknown"))
			withheld = append(withheld, v.name+" has no milliseconds, because "+v.estimate.Withheld+".")
		}
		t.Add(row...)
	}
	if timed {
		line := fmt.Sprintf("Fitted to %s: %.0f ms, plus %.1f ms for each 1,000 uncached tokens (R² %.2f).",
			units.Plural(fit.Requests, "timed request"), fit.BaseMS, fit.PerThousandMS, fit.R2)
		return report.Document{
			report.Heading("Tokens left to prefill, and time to first token"), t, report.Verbose{report.Paragraph(line), withheld},
		}
	}
	d := report.Verbose{report.Heading("Tokens left to prefill"), t}
	if fit != nil {
		d = append(d, report.Paragraph("No milliseconds are given, because "+fit.Unusable+"."))
	}
	return report.Document{d}
}
