package view

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/cachecast/cachecast/internal/compare"
	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

// variantCharts sets the variants' bills side by side. A chart cuts long labels, so
// each starts with its number.
func variantCharts(r *compare.Result) report.Document {
	var names []string
	var bills []summary.Figures
	for i, v := range r.Variants {
		name := variantName(v)
		if i > 0 && v.Label == v.Name {
			name = fmt.Sprintf("%d. %s", i, name)
		}
		if v.Requests.Replayed > 0 {
			names, bills = append(names, name), append(bills, v.Figures)
		}
	}
	return sideBySide("variant", names, bills)
}

// billCharts sets two logs' bills side by side, without output unless both have it.
func billCharts(d *compare.Difference) report.Document {
	bills := []summary.Figures{d.Before.Figures, d.After.Figures}
	if d.InputOnly {
		bills[0].Cost.Output, bills[1].Cost.Output = 0, 0
	}
	return sideBySide("log", []string{"before", "after"}, bills)
}

// sideBySide charts the cost and the input tokens of some bills.
func sideBySide(axis string, names []string, bills []summary.Figures) report.Document {
	bars := func(title, caption string, unit report.Unit, series []report.Series) report.Chart {
		return report.Chart{Title: title, Caption: caption, Kind: report.Bars, Unit: unit, Axis: axis, Labels: names, Series: series}
	}
	return report.Document{
		bars("Cost", "What each bill is made of."+outputCaveat(bills), report.Dollars, costSeries(bills)),
		bars("Input tokens", "How the input is billed.", report.Counts, tokenSeries(bills)),
	}
}

// quantity matches a value such as 10x, 25m or shards:4, and not a name such as gpt-5.4.
var quantity = regexp.MustCompile(`^(\w+:)?\.?\d`)

// sweepCurves draws a sweep over three or more quantities. Names have no order, and so no curve.
func sweepCurves(r *compare.Result) report.Document {
	steps := slices.DeleteFunc(slices.Clone(r.Variants[1:]), func(v *compare.Variant) bool { return v.Requests.Replayed == 0 })
	var values []string
	for _, v := range steps {
		values = append(values, v.Settings[r.Sweep])
	}
	if len(values) < 3 || slices.ContainsFunc(values, func(value string) bool { return !quantity.MatchString(value) }) {
		return nil
	}
	d := report.Document{report.Heading(fmt.Sprintf("As %s goes from %s to %s", r.Sweep, values[0], values[len(values)-1]))}
	curve := func(title string, unit report.Unit, figure func(*compare.Variant) report.Cell) report.Chart {
		var cells []report.Cell
		for _, v := range steps {
			cells = append(cells, figure(v))
		}
		d.Add(sweepSparkline(title, values, cells))
		return report.Chart{
			Title: title, Caption: "At each value of " + r.Sweep + ".", Kind: report.Lines, Unit: unit, Axis: r.Sweep, Labels: values,
			Series: []report.Series{series(title, report.ToneRead, cells, func(c report.Cell) float64 { return c.Value })},
		}
	}
	hits := curve("Hit ratio", report.Shares, func(v *compare.Variant) report.Cell { return percent(v.HitRatio) })
	costs := curve("A request", report.Dollars, func(v *compare.Variant) report.Cell { return dollars(v.CostPer.Request) })
	return append(d, hits, costs)
}

// sweepSparkline draws a figure from its lowest to its highest, so that a turning point shows.
func sweepSparkline(title string, values []string, figures []report.Cell) report.Sparkline {
	const columns = 24 // of the whole curve
	byValue := func(a, b report.Cell) int { return cmp.Compare(a.Value, b.Value) }
	low, high := slices.MinFunc(figures, byValue), slices.MaxFunc(figures, byValue)
	at := func(figure report.Cell) string { return figure.Text + " at " + values[slices.Index(figures, figure)] }
	curve := report.Sparkline{Title: title, Caption: "lowest " + at(low) + ", highest " + at(high)}
	if low.Text == high.Text {
		curve.Caption, high = low.Text+" throughout", low
	}
	for _, figure := range figures {
		for range max(1, columns/len(figures)) {
			curve.Values = append(curve.Values, units.Ratio(figure.Value-low.Value, high.Value-low.Value))
		}
	}
	return curve
}
