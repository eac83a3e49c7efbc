package view

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/compare"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

// Comparison returns a baseline and its variants side by side.
func Comparison(r *compare.Result) report.Document {
	var waits []latencyRow
	for _, v := range r.Variants {
		if v.Requests.Replayed > 0 {
			waits = append(waits, latencyRow{v.Label, v.Latency})
		}
	}
	return report.Document{
		report.Lead(r.Verdict.Sentence), variantTable(r), list(variantLegend(r)...), variantCharts(r), sweepCurves(r), variantGroups(r),
		alternativeTable(r), latencies(waits, r.Fit), winnerSteps(r), noteBlocks(firstNotes(ComparisonNotes(r))),
	}
}

func variantTable(r *compare.Result) report.Table {
	baseline := r.Variants[0]
	// Where the traffic or an assumption differs, only the cost of a request compares.
	perRequest := slices.ContainsFunc(r.Variants, func(v *compare.Variant) bool { return !v.Choice })
	adds := slices.ContainsFunc(r.Variants, func(v *compare.Variant) bool { return v.AddedRequests().Requests > 0 })
	someUnranked := slices.ContainsFunc(r.Variants, func(v *compare.Variant) bool { return v.UnrankedReason != "" })
	measure := func(v *compare.Variant) summary.USD {
		if perRequest {
			return v.CostPer.Request
		}
		return v.Cost.Total
	}
	highest := measure(slices.MaxFunc(r.Variants, func(a, b *compare.Variant) int { return cmp.Compare(measure(a), measure(b)) }))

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
		add(textColumn("variant"), text(variantName(v)))
		add(numberColumn("hit ratio"), percent(v.HitRatio))
		add(numberColumn(costTitle(baseline.Requests)), dollars(v.Cost.Total))
		if perRequest {
			add(extraColumn("requests"), count(v.Requests.Replayed))
			add(numberColumn("a request"), dollars(v.CostPer.Request))
		} else {
			addChange(extraColumn("difference"), signedDollars(v.Delta.Cost))
		}
		addChange(numberColumn("vs baseline"), change(measure(v), measure(baseline)))
		if adds {
			add(extraColumn("added requests"), addedCell(v.AddedRequests()))
		}
		if v.Name == r.Verdict.Winner {
			strong(row...)
		}
		if !adds && !someUnranked { // which leave no room for bars
			add(barColumn(), report.Cell{Value: units.Ratio(measure(v), highest)})
		}
		if v.Requests.Replayed == 0 {
			clear(row[1:])
			row[1] = text("no requests")
		}
		t.Add(row...)
	}
	return t
}

func variantName(v *compare.Variant) string {
	switch {
	case v.UnrankedReason != "":
		return v.Label + " (not ranked)"
	case v.Unchanged:
		return v.Label + " (changed nothing)"
	}
	return v.Label
}

// variantLegend gives the settings of the variants that go by their numbers.
func variantLegend(r *compare.Result) (legend report.List) {
	for _, v := range r.Variants {
		if v.Label != v.Name {
			legend = append(legend, v.Label+" is "+v.Name)
		}
	}
	return legend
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

func addedCell(added compare.AddedRequests) report.Cell {
	if added.Requests == 0 {
		return report.Cell{}
	}
	return report.Cell{Text: units.Count(added.Requests) + " for " + units.USD(added.Cost), Value: float64(added.Cost)}
}

func signedDollars(usd summary.USD) report.Cell {
	cell := dollars(usd)
	if usd > 0 {
		cell.Text = "+" + cell.Text
	}
	return cell
}

// variantGroups gives each variant's totals by the fields of --by.
func variantGroups(r *compare.Result) (d report.Document) {
	for _, v := range r.Variants {
		d.Add(section(report.Heading(v.Label+", by "+strings.Join(v.By, " and ")), groupRows(v.Summary, 0)))
	}
	return d
}

// alternativeTable gives the cheapest variant, beside its own baseline, if each assumption is wrong.
func alternativeTable(r *compare.Result) report.Document {
	alternatives := r.Verdict.Alternatives
	t := table(textColumn("if"), textColumn("cheapest"), numberColumn("cost"), numberColumn("baseline"))
	for _, a := range alternatives {
		cheapest := r.Variants[slices.IndexFunc(r.Variants, func(v *compare.Variant) bool { return v.Name == a.Cheapest })]
		condition := a.Condition
		if a.Name != plan.Logged.Name { // as a flag, that would move the baseline too
			condition += " (" + flagOf(a.Name, a.Settings) + ")"
		}
		t.Add(text(condition), text(cheapest.Label), dollars(a.Costs[a.Cheapest]), dollars(a.Costs[run.Baseline]))
	}
	d := section("If an assumption is wrong", ifRows(t))
	if slices.ContainsFunc(alternatives, func(a compare.Alternative) bool { return a.Matters }) {
		return d
	}
	return report.Document{report.Verbose(d)}
}

func flagOf(name string, settings plan.Text) string {
	return "--" + strings.ReplaceAll(name, "_", "-") + " " + settings[name]
}

// winnerSteps gives the next step: what to change in the application, or where else to look.
func winnerSteps(r *compare.Result) report.Document {
	switch r.Verdict.Winner {
	case "":
		return nil
	case run.Baseline:
		return report.Document{report.Paragraph("Next: the advise command searches for changes that do save money.")}
	}
	var titles []string
	var details report.Verbose
	for _, e := range r.Verdict.Subject.EditsBeyond(r.Variants[0]) {
		for _, step := range e.Steps {
			if step.Title != "" && !slices.Contains(titles, step.Title) {
				titles = append(titles, step.Title)
			}
			details = append(details, report.Paragraph(step.Do))
			if step.JSON != "" {
				details = append(details, report.Code(strings.TrimPrefix(step.Place+": "+step.JSON, ": ")))
			}
		}
	}
	if titles == nil {
		return nil
	}
	return report.Document{report.Paragraph("Next: " + strings.Join(titles, "; ") + " (--verbose shows how)."), details}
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
		added, prefill := v.AddedRequests(), v.Latency.Prefill
		r = r.cells(v.Name, v.Settings.String(), v.Name == result.Verdict.Winner, why).totals(v.Figures).
			cells(v.Cost.Total, v.Delta.Cost, v.CostPer.Request, added.Requests, added.Cost, int(prefill.P50), int(prefill.P95))
		if wait := v.Latency.FirstToken; wait != nil {
			r = r.cells(int(wait.P50), int(wait.P95)).end()
		} else {
			r = r.cells(nil, nil).end()
		}
	}
	return r.writeTo(w)
}
