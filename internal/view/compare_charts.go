package view

import (
	"github.com/cachecast/cachecast/internal/compare"
	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/summary"
)

// variantCharts sets the variants' bills side by side.
func variantCharts(r *compare.Result) report.Document {
	var names []string
	var bills []summary.Figures
	for _, v := range r.Variants {
		if v.Requests.Replayed > 0 {
			names, bills = append(names, variantName(v).Text), append(bills, v.Figures)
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
	return report.Document{
		report.Chart{Title: "Cost", Caption: "What each bill is made of." + outputCaveat(bills), Kind: report.Bars, Unit: report.Dollars, Axis: axis, Labels: names, Series: costSeries(bills)},
		report.Chart{Title: "Input tokens", Caption: "How the input is billed.", Kind: report.Bars, Unit: report.Counts, Axis: axis, Labels: names, Series: tokenSeries(bills)},
	}
}

func sweepCharts(setting string, steps []*compare.Variant) report.Document {
	var values []string
	for _, v := range steps {
		values = append(values, v.Settings[setting])
	}
	curve := func(unit report.Unit, s report.Series) report.Chart {
		return report.Chart{Title: s.Name, Caption: "At each value of " + setting + ".", Kind: report.Lines, Unit: unit, Axis: setting, Labels: values, Series: []report.Series{s}}
	}
	return report.Document{
		curve(report.Shares, series("Hit ratio", report.ToneRead, steps, func(v *compare.Variant) float64 { return v.HitRatio })),
		curve(report.Dollars, series("Cost of a request", report.ToneRead, steps, func(v *compare.Variant) summary.USD { return v.CostPer.Request })),
	}
}
