package view

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/cachecast/cachecast/internal/compare"
	"github.com/cachecast/cachecast/internal/latency"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

// Comparison returns a baseline and its variants side by side.
func Comparison(r *compare.Result) report.Document {
	d := report.Document{report.Lead(r.Verdict.Sentence), variantTable(r)}
	d = append(d, variantCharts(r)...)
	d = append(d, sweepCurves(r)...)
	d = append(d, variantGroups(r)...)
	d = append(d, readingTable(r)...)
	d = append(d, latencyTable(r)...)
	if notes := ComparisonNotes(r); len(notes) > 0 {
		d = append(d, report.Heading("Notes"), report.List(notes))
	}
	return d
}

func variantTable(r *compare.Result) report.Table {
	baseline := r.Variants[0]
	// Where the traffic or an assumption differs, only the cost of a request compares.
	perRequest := slices.ContainsFunc(r.Variants, func(v *compare.Variant) bool { return !v.Choice })
	warming := slices.ContainsFunc(r.Variants, func(v *compare.Variant) bool { return compare.Warming(v.Summary).Requests > 0 })
	measure := func(v *compare.Variant) summary.USD {
		if perRequest {
			return v.CostPer.Request
		}
		return v.Cost.Total
	}
	dearest := measure(slices.MaxFunc(r.Variants, func(a, b *compare.Variant) int { return cmp.Compare(measure(a), measure(b)) }))

	var t report.Table
	for _, v := range r.Variants {
		var row []report.Cell
		t.Columns = t.Columns[:0]
		add := func(column report.Column, cell report.Cell) {
			t.Columns, row = append(t.Columns, column), append(row, cell)
		}
		addChange := func(column report.Column, cell report.Cell) {
			if v == baseline {
				cell = report.Cell{}
			}
			add(column, cell)
		}
		add(textColumn("variant"), variantName(v))
		add(numberColumn("hit ratio"), percent(v.HitRatio))
		addChange(extraColumn("points"), points(v.Change.HitRatio))
		add(numberColumn(costTitle(baseline.Requests)), dollars(v.Cost.Total))
		if perRequest {
			add(extraColumn("requests"), count(v.Requests.Replayed))
			add(numberColumn("a request"), dollars(v.CostPer.Request))
		} else {
			addChange(extraColumn("difference"), signedDollars(v.Change.Cost))
		}
		addChange(numberColumn("change"), change(measure(v), measure(baseline)))
		if warming {
			add(numberColumn("added requests"), warmingCell(v.Summary))
		}
		add(barColumn(), report.Cell{Value: units.Ratio(measure(v), dearest)})
		if v.Requests.Replayed == 0 {
			clear(row[1:])
			row[1] = text("no requests")
		} else if v.Name == r.Verdict.Winner {
			strong(row[:len(row)-1]...)
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func variantName(v *compare.Variant) report.Cell {
	if v.UnrankedReason != "" {
		return text(v.Name + " (not ranked)")
	} else if v.Unchanged {
		return text(v.Name + " (changed nothing)")
	}
	return text(v.Name)
}

// costTitle keeps a total without some output from passing for the whole cost.
func costTitle(r summary.Requests) string {
	switch r.OutputUnknown {
	case 0:
		return "cost"
	case r.Replayed:
		return "input cost"
	}
	return "known cost"
}

func warmingCell(s *summary.Summary) report.Cell {
	w := compare.Warming(s)
	if w.Requests == 0 {
		return report.Cell{}
	}
	return report.Cell{Text: units.Count(w.Requests) + " for " + units.USD(w.Cost), Value: float64(w.Cost)}
}

// points writes a change of share in percentage points.
func points(change float64) report.Cell {
	if rounded := math.Round(1000*change) / 10; rounded != 0 {
		return report.Cell{Text: fmt.Sprintf("%+.1f", rounded), Value: change}
	}
	return report.Cell{Text: "0.0", Value: change}
}

func signedDollars(usd summary.USD) report.Cell {
	cell := dollars(usd)
	if usd > 0 {
		cell.Text = "+" + cell.Text
	}
	return cell
}

func sweepCurves(r *compare.Result) report.Document {
	steps := slices.DeleteFunc(slices.Clone(r.Variants[1:]), func(v *compare.Variant) bool { return v.Requests.Replayed == 0 })
	if r.Sweep == "" || len(steps) < 2 {
		return nil
	}
	hits := sweepCurve("Hit ratio", r.Sweep, steps, func(v *compare.Variant) report.Cell { return percent(v.HitRatio) })
	costs := sweepCurve("A request", r.Sweep, steps, func(v *compare.Variant) report.Cell { return dollars(v.CostPer.Request) })
	heading := report.Heading(fmt.Sprintf("As %s goes from %s to %s", r.Sweep, steps[0].Settings[r.Sweep], steps[len(steps)-1].Settings[r.Sweep]))
	return append(report.Document{heading, hits, costs}, sweepCharts(r.Sweep, steps)...)
}

// sweepCurve draws a figure from its lowest to its highest, so that a turning point shows.
func sweepCurve(title, setting string, steps []*compare.Variant, figure func(*compare.Variant) report.Cell) report.Sparkline {
	const columns = 24 // of the whole curve
	byFigure := func(a, b *compare.Variant) int { return cmp.Compare(figure(a).Value, figure(b).Value) }
	lowest, highest := slices.MinFunc(steps, byFigure), slices.MaxFunc(steps, byFigure)
	low, high := figure(lowest), figure(highest)
	curve := report.Sparkline{Title: title, Caption: fmt.Sprintf("lowest %s at %s, highest %s at %s", low.Text, lowest.Settings[setting], high.Text, highest.Settings[setting])}
	if low.Text == high.Text {
		curve.Caption, high = low.Text+" throughout", low
	}
	for _, v := range steps {
		for range max(1, columns/len(steps)) {
			curve.Values = append(curve.Values, units.Ratio(figure(v).Value-low.Value, high.Value-low.Value))
		}
	}
	return curve
}

// variantGroups gives each variant's totals by the fields of --by.
func variantGroups(r *compare.Result) (d report.Document) {
	for _, v := range r.Variants {
		if section := groups(v.Summary); len(section) > 0 {
			section[0] = report.Heading(v.Name + ", by " + strings.Join(v.By, " and "))
			d = append(d, section...)
		}
	}
	return d
}

func readingTable(r *compare.Result) report.Document {
	if len(r.Verdict.Readings) == 0 {
		return nil
	}
	t := report.Table{Columns: []report.Column{textColumn("if"), textColumn("cheapest"), numberColumn("cost"), extraColumn("baseline")}}
	for _, other := range r.Verdict.Readings {
		t.Rows = append(t.Rows, []report.Cell{
			text(other.Reading + " (" + flagOf(other.Name, other.Settings) + ")"), text(other.Cheapest),
			dollars(other.Costs[other.Cheapest]), dollars(other.Costs[run.Baseline]),
		})
	}
	return report.Document{report.Heading("Under the other readings of what OpenAI does not publish"), t}
}

func flagOf(name string, settings plan.Text) string {
	return "--" + strings.ReplaceAll(name, "_", "-") + " " + settings[name]
}

func latencyTable(r *compare.Result) report.Document {
	var variants []latencyRow
	for _, v := range r.Variants {
		if v.Requests.Replayed > 0 {
			variants = append(variants, latencyRow{v.Name, v.Latency})
		}
	}
	return latencies(variants, r.Fit)
}

type latencyRow struct {
	Name    string
	Latency latency.Estimate
}

// latencies tabulates some variants' latency. The fit may be nil.
func latencies(variants []latencyRow, fit *latency.Fit) report.Document {
	t := report.Table{Columns: []report.Column{textColumn("variant"), numberColumn("p50 tokens"), numberColumn("p95 tokens")}}
	heading, timed := report.Heading("Tokens left to prefill"), fit != nil && fit.Unusable == ""
	if timed {
		heading += ", and time to first token"
		t.Columns = append(t.Columns, numberColumn("p50 ms"), numberColumn("p95 ms"))
	}
	for _, v := range variants {
		row := []report.Cell{text(v.Name), count(int(v.Latency.Prefill.P50)), count(int(v.Latency.Prefill.P95))}
		if wait := v.Latency.FirstToken; wait != nil {
			row = append(row, count(int(wait.P50)), count(int(wait.P95)))
		} else if timed {
			row = append(row, text("unknown"), text("unknown"))
		}
		t.Rows = append(t.Rows, row)
	}
	if len(t.Rows) > 1 && !slices.ContainsFunc(t.Rows, func(row []report.Cell) bool { return !slices.Equal(row[1:], t.Rows[0][1:]) }) {
		t.Rows = [][]report.Cell{append([]report.Cell{text("all")}, t.Rows[0][1:]...)}
	}
	d := report.Document{heading, t}
	if f := fit; timed {
		return append(d, report.Paragraph(fmt.Sprintf("Fitted to %s: %.0f ms, plus %.1f ms for each 1,000 uncached tokens (R² %.2f).",
			units.Plural(f.Requests, "timed request"), f.BaseMS, f.PerThousandMS, f.R2)))
	} else if f != nil {
		return append(d, report.Paragraph("No milliseconds are given, because "+f.Unusable+"."))
	}
	return d
}

// ComparisonCSV writes a row for each variant. What is unknown is an empty cell.
func ComparisonCSV(w io.Writer, result *compare.Result) error {
	r := row("variant,settings,winner,not_ranked," + totalsColumns + ",total_usd,change_usd,usd_per_request,added_requests,added_usd," +
		"prefill_p50_tokens,prefill_p95_tokens,first_token_p50_ms,first_token_p95_ms\n")
	for _, v := range result.Variants {
		why := v.UnrankedReason
		if !v.Choice {
			why = "it changes an assumption or the traffic"
		}
		r = r.csv(v.Name).raw(",").csv(v.Settings.String()).raw(",").raw(strconv.FormatBool(v.Name == result.Verdict.Winner)).raw(",").csv(why).raw(",")
		added := compare.Warming(v.Summary)
		r = r.totals(v.Figures).raw(",").amounts(v.Cost.Total, v.Change.Cost, v.CostPer.Request).ints(added.Requests).amounts(added.Cost).
			ints(int(v.Latency.Prefill.P50), int(v.Latency.Prefill.P95))
		if wait := v.Latency.FirstToken; wait != nil {
			r = r.ints(int(wait.P50)).int(int(wait.P95)).raw("\n")
		} else {
			r = r.raw(",\n")
		}
	}
	_, err := w.Write(r)
	return err
}

// amounts appends dollars, each followed by a comma.
func (r row) amounts(amounts ...summary.USD) row {
	for _, usd := range amounts {
		r = row(usd.Append(r)).raw(",")
	}
	return r
}
