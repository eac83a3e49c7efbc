package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/router"
	"github.com/cachecast/cachecast/summary"
)

// timeChart returns a chart with a label for each step of a summary's timeline.
func timeChart(
	s *summary.Summary, kind report.ChartKind, unit report.Unit, title, caption string, series ...report.Series,
) report.Chart {
	c := report.Chart{Title: title, Caption: caption, Kind: kind, Unit: unit, Series: series, Axis: "time from the start"}
	first, last := s.Timeline[0], s.Timeline[len(s.Timeline)-1]
	layout := "15:04"
	switch {
	case first.Width >= units.Day:
		layout = time.DateOnly
	case first.Width < time.Minute:
		layout = time.TimeOnly
	case last.Start.Sub(first.Start) >= units.Day:
		layout = "Jan 2 15:04"
	}
	for _, step := range s.Timeline {
		label := units.Duration(step.Start.Sub(first.Start))
		if s.Period.Dated {
			c.Axis, label = "time (UTC)", step.Start.Format(layout)
		}
		c.Labels = append(c.Labels, label)
	}
	return withTotals(c)
}

// withTotals gives a chart whose labels divide a whole the sum of each series.
func withTotals(c report.Chart) report.Chart {
	c.Overall = "Total"
	for i := range c.Series {
		c.Series[i].Overall = floats.Sum(c.Series[i].Values)
	}
	return c
}

// eachStep completes a caption with the timeline's step, such as "in each 5m (UTC)."
func eachStep(s *summary.Summary) string {
	each := " in each " + units.Duration(s.Timeline[0].Width)
	if s.Period.Dated {
		each += " (times are UTC)"
	}
	return each + "."
}

// costSeries splits each bill into its lines, without those that are always nothing.
func costSeries(bills []summary.Figures) []report.Series {
	return nonZero(
		series("Cache reads", report.ToneRead, bills, func(f summary.Figures) summary.USD { return f.Cost.Cached }),
		series("Writes, 30m", report.ToneWrite30m, bills, func(f summary.Figures) summary.USD { return f.Cost.Write30m }),
		series("Writes, 12h", report.ToneWrite12h, bills, func(f summary.Figures) summary.USD { return f.Cost.Write12h }),
		series("Ordinary input", report.ToneOrdinary, bills, func(f summary.Figures) summary.USD { return f.Cost.Ordinary }),
		series("Output", report.ToneOutput, bills, func(f summary.Figures) summary.USD { return f.Cost.Output }),
	)
}

func tokenSeries(bills []summary.Figures) []report.Series {
	return nonZero(
		series("Cache reads", report.ToneRead, bills, func(f summary.Figures) int { return f.Tokens.Cached }),
		series("Writes, 30m", report.ToneWrite30m, bills, func(f summary.Figures) int { return f.Tokens.Write30m }),
		series("Writes, 12h", report.ToneWrite12h, bills, func(f summary.Figures) int { return f.Tokens.Write12h }),
		series("Ordinary input", report.ToneOrdinary, bills, func(f summary.Figures) int { return f.Tokens.Ordinary }),
	)
}

func nonZero(all ...report.Series) []report.Series {
	return slices.DeleteFunc(all, func(s report.Series) bool { return slices.Max(s.Values) == 0 })
}

func hitRatio(f summary.Figures) float64 { return shareOrGap(f.Tokens.Cached, f.Tokens.Input) }

// outputCaveat completes the caption of a chart of costs that lacks some output.
func outputCaveat(bills []summary.Figures) string {
	if slices.ContainsFunc(bills, func(f summary.Figures) bool { return f.Requests.OutputUnknown > 0 }) {
		return " Output that was not logged is not in it."
	}
	return ""
}

// onsetMarks marks where each costly cause first appears, as after a deploy. A cause
// that was there from about the start is no news.
func onsetMarks(e Explained) (marks []report.Mark) {
	const leastShare, firstSteps = 0.1, 2 // of what is avoidable; of the timeline
	for i, f := range first(e.Findings, shownPanels) {
		step := int(f.Began.Sub(e.Timeline[0].Start) / e.Timeline[0].Width)
		if units.Ratio(f.Avoidable, e.Avoidable()) >= leastShare && step >= max(firstSteps, len(e.Timeline)/10) {
			marks = append(marks, report.Mark{Label: fmt.Sprintf("%d. %s", i+1, f.Cause), At: float64(step), Between: true})
		}
	}
	return marks
}

func overTime(e Explained) report.Document {
	s := e.Summary
	if len(s.Timeline) < 2 {
		return nil
	}
	bills := make([]summary.Figures, len(s.Timeline))
	for i, step := range s.Timeline {
		bills[i] = step.Figures
	}
	ratio := timeChart(s, report.Lines, report.Shares, "Hit ratio", "The share of input tokens read from the cache"+eachStep(s),
		series("Hit ratio", report.ToneRead, bills, hitRatio))
	ratio.Overall, ratio.Series[0].Overall = "Overall", s.HitRatio
	ratio.Wide, ratio.Marks = true, onsetMarks(e)
	if len(ratio.Marks) > 0 {
		ratio.Caption += " A dashed line marks where a costly cause first appears."
	}
	return report.Document{
		ratio,
		timeChart(s, report.Columns, report.Counts, "Input tokens", "How input was billed"+eachStep(s), tokenSeries(bills)...),
		timeChart(s, report.Columns, report.Dollars, "Cost", "What was spent"+eachStep(s)+outputCaveat(bills), costSeries(bills)...),
	}
}

func (s *Collector) reuseGaps() report.Document {
	c := report.Chart{Title: "Time since the prefix was last sent", Kind: report.Columns, Unit: report.Counts, Axis: "gap"}
	var sums [3]int // of tokens within 30m, within 12h, and later
	for i, bin := range s.gaps {
		sums[len(c.Marks)] += bin.read + bin.missed
		if i == len(gapLimits) {
			c.Labels = append(c.Labels, ">"+units.Duration(gapLimits[i-1]))
			break
		}
		limit := gapLimits[i]
		c.Labels = append(c.Labels, "≤"+units.Duration(limit))
		if limit == catalog.ShortLife || limit == catalog.LongLife {
			c.Marks = append(c.Marks, report.Mark{Label: units.Duration(limit) + " TTL", At: float64(i) + 0.5, Between: true})
		}
	}
	all := sums[0] + sums[1] + sums[2]
	if all == 0 {
		return nil
	}
	c.Caption = fmt.Sprintf("Of the %s that an earlier request had sent too, "+
		"%s came back within 30m, %s between 30m and 12h, and %s later.",
		units.Plural(all, "token"),
		units.Percent(units.Ratio(sums[0], all)), units.Percent(units.Ratio(sums[1], all)), units.Percent(units.Ratio(sums[2], all)))
	c.Series = []report.Series{
		series("Read", report.ToneRead, s.gaps[:], func(r reuse) int { return r.read }),
		series("Missed", report.ToneWrite30m, s.gaps[:], func(r reuse) int { return r.missed }),
	}
	return report.Document{withTotals(c)}
}

func (s *Collector) loadChart(summary *summary.Summary) report.Document {
	if len(summary.Timeline) < 2 {
		return nil
	}
	peaks := series("Requests a minute", report.ToneRead, s.steps.Steps, func(step collectorStep) int { return step.peak })
	load := timeChart(summary, report.Lines, report.Counts, "Requests a minute on the busiest prefix",
		fmt.Sprintf("The peak%s Requests that share their first %d tokens share machines.", eachStep(summary), catalog.GroupPrefix), peaks)
	load.Overall, load.Series[0].Overall = "Highest", slices.Max(peaks.Values)
	if s.routers[router.Affinity] || s.routers[router.Spill] {
		load.Marks = []report.Mark{{Label: "spill limit, " + units.Count(s.config.SpillRate), At: float64(s.config.SpillRate)}}
	}
	if s.routers[router.Affinity] {
		load.Caption += " The limit is for each cached prefix, so those that diverge later can pass it."
	}
	if summary.Load.Machines < 2 {
		load.Caption += " No request spilled."
	}
	return report.Document{load}
}

func (s *Collector) loggedAgainstForecast(sum *summary.Summary) report.Document {
	l := sum.Logged
	if l.Compared == 0 {
		return nil
	}
	d := report.Document{
		report.Paragraph("The log has OpenAI's own cached counts for " + units.Plural(l.Compared, "request") +
			". A blind forecast does not see them; how close it comes is how far to trust a what-if."),
		report.Tiles{
			{Label: "Logged hit ratio", Value: units.Percent(l.HitRatio), Note: "forecast " + units.Percent(l.ForecastHitRatio)},
			{Label: "Logged input cost", Value: units.USD(l.InputUSD), Note: "forecast " + units.USD(l.ForecastInputUSD)},
			{Label: "Forecast is off by", Value: change(l.ForecastInputUSD, l.InputUSD).Text, Note: "of the logged input cost"},
			{Label: "Forecast is exact on", Value: units.Percent(l.ExactShare), Note: "of requests"},
		},
	}
	if len(s.steps.Steps) > 1 {
		d.Add(s.loggedOverTime(sum))
	}
	if len(l.Gaps) > 0 {
		d.Add(report.Panel{Title: "Where they differ most", Body: report.Document{gapTable(first(l.Gaps, shownGaps))}})
	}
	return d
}

func (s *Collector) loggedOverTime(sum *summary.Summary) report.Document {
	steps := make([]summary.Comparison, len(s.steps.Steps))
	for i := range steps {
		steps[i] = s.steps.Steps[i].logged.Figures()
	}
	ratioOrGap := func(c summary.Comparison, ratio float64) float64 {
		if c.Compared == 0 {
			return math.NaN()
		}
		return ratio
	}
	ratios := timeChart(sum, report.Lines, report.Shares, "Hit ratio, logged and forecast", "The share of input tokens read"+eachStep(sum),
		series("Logged", "", steps, func(c summary.Comparison) float64 { return ratioOrGap(c, c.HitRatio) }),
		series("Forecast", "", steps, func(c summary.Comparison) float64 { return ratioOrGap(c, c.ForecastHitRatio) }))
	ratios.Overall, ratios.Series[0].Overall, ratios.Series[1].Overall = "Overall", sum.Logged.HitRatio, sum.Logged.ForecastHitRatio
	costs := timeChart(sum, report.Lines, report.Dollars, "Input cost, logged and forecast", "What input cost"+eachStep(sum),
		series("Logged", "", steps, func(c summary.Comparison) summary.USD { return c.InputUSD }),
		series("Forecast", "", steps, func(c summary.Comparison) summary.USD { return c.ForecastInputUSD }))

	var apart []summary.Gap
	for i, c := range steps {
		if c.Gap() > 0 {
			apart = append(apart, summary.Gap{Value: costs.Labels[i], Comparison: c})
		}
	}
	if len(apart) == 0 {
		return report.Document{ratios, costs}
	}
	slices.SortStableFunc(apart, func(a, b summary.Gap) int { return cmp.Compare(b.Gap(), a.Gap()) })
	when := gapTable(first(apart, shownPrefixes))
	return report.Document{ratios, costs, report.Panel{Title: "When they differ most", Body: report.Document{when}}}
}
