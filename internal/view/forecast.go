package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cachecast/cachecast/internal/forecast"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

// Forecast returns a period's cost and hit ratio as ranges, and what they rest on.
func Forecast(r *forecast.Result) report.Document {
	cost := costTitle(r.Log.Requests)
	d := report.Document{report.Lead(fmt.Sprintf("Over %s, expect %s of %s (%s to %s) and a hit ratio of %s.",
		r.Period, withArticle(cost), units.USD(r.Cost.P50), units.USD(r.Cost.P10), units.USD(r.Cost.P90), units.Percent(r.HitRatio.P50)))}
	if r.TooShort != "" {
		d = append(d, report.Paragraph(tooShort(r)))
	}
	if why := whySoWide(r); why != "" {
		d = append(d, report.Paragraph(why))
	}
	d = append(d, forecastRanges(r), forecastFacts(r), report.Heading("What drives the range"), forecastDrivers(r))
	d = append(d, calibration(r.Calibration)...)
	var rows []latencyRow
	for _, l := range r.Latency {
		rows = append(rows, latencyRow{l.Name, l.Estimate})
	}
	d = append(d, latencies(rows, r.Fit)...)
	d = append(d, report.Heading("Not in the total"), report.List(r.LeftOut))
	if notes := forecastNotes(r); len(notes) > 0 {
		d = append(d, report.Heading("Notes"), report.List(notes))
	}
	return d
}

// openQuestions say what each unknown is.
var openQuestions = map[string]string{
	"leading_write": "whether implicit mode also caches the system prompt by itself",
	"routing":       "how busy traffic is spread over machines",
	"extra_life":    "how long entries outlast their promised lifetime",
	"miss_rate":     "how often a warm prefix is missed",
	"write_delay":   "how soon a write can be read",
}

// whySoWide names the unknown that widens the range most, if the unknowns more than double it.
func whySoWide(r *forecast.Result) string {
	const notable = 0.1 // of p50
	width, without := r.Cost.P90-r.Cost.P10, r.AtDefaults.P90-r.AtDefaults.P10
	i := slices.IndexFunc(r.Drivers, func(d forecast.Driver) bool { return openQuestions[d.Name] != "" })
	if i < 0 || width <= 2*without || width <= notable*r.Cost.P50 {
		return ""
	}
	name := r.Drivers[i].Name
	return fmt.Sprintf("The range is wide because it is not known %s. Under the default settings it is %s to %s. "+
		"To settle it, use --calibrate on a log with usage, or set --%s.",
		openQuestions[name], units.USD(r.AtDefaults.P10), units.USD(r.AtDefaults.P90), strings.ReplaceAll(name, "_", "-"))
}

func withArticle(cost string) string {
	if strings.HasPrefix(cost, "input") {
		return "an " + cost
	}
	return "a " + cost
}

func tooShort(r *forecast.Result) string {
	return "The log is too short to support " + r.Period + ": " + r.TooShort + "."
}

func forecastRanges(r *forecast.Result) report.Table {
	money := func(name string, usd forecast.Range[summary.USD]) []report.Cell {
		return []report.Cell{text(name), dollars(usd.P10), dollars(usd.P50), dollars(usd.P90)}
	}
	output := money("Output", r.Output)
	if requests := r.Log.Requests; requests.OutputUnknown == requests.Replayed {
		output = []report.Cell{text("Output"), {}, text("unknown"), {}}
	}
	return report.Table{
		Columns: []report.Column{textColumn(""), numberColumn("p10"), numberColumn("p50"), numberColumn("p90")},
		Rows: [][]report.Cell{
			money("Input", r.Input), output, strong(money("Total", r.Cost)...),
			{text("Hit ratio"), percent(r.HitRatio.P10), percent(r.HitRatio.P50), percent(r.HitRatio.P90)},
		},
	}
}

func forecastFacts(r *forecast.Result) report.Table {
	t := report.Table{Columns: []report.Column{{}, {}}}
	add := func(name, format string, args ...any) {
		t.Rows = append(t.Rows, []report.Cell{text(name), text(fmt.Sprintf(format, args...))})
	}
	span := time.Duration(r.Traffic.Seconds * float64(time.Second)).Round(time.Second)
	add("Based on", "%s in %s", units.Plural(r.Traffic.Conversations, "conversation"), units.Duration(span))
	rhythm := "none seen by time of day"
	if r.Traffic.DailyRhythm {
		rhythm = "by time of day"
	}
	if weekend := r.Traffic.Weekend; weekend != nil {
		rhythm += fmt.Sprintf("; a weekend day costs %.0f%% of a weekday", 100**weekend)
	}
	add("Rhythm", "%s", rhythm)
	where := "in the log"
	if g := r.Growth; g != nil {
		add("Growth", "to %.3gx, %.3gx on average; replayed on %s, the cost of each changes by %s at the end",
			g.End, g.Mean, units.Plural(g.Requests, "request"), change(g.UnitCost, 1).Text)
		if r.PeakTokens > r.Log.Load.PeakTokens {
			where = "once grown"
		}
	}
	add("Peak minute", "%s %s; cached ones count toward rate limits too", units.Plural(r.PeakTokens, "token"), where)
	if len(r.Fixed) > 0 {
		add("Held fixed", "%s", listSettings(r.Fixed))
	}
	return t
}

func listSettings(s plan.Text) string { return strings.ReplaceAll(s.String(), ",", ", ") }

func forecastDrivers(r *forecast.Result) report.Table {
	t := report.Table{Columns: []report.Column{textColumn(""), textColumn("varied"), extraColumn("low"), extraColumn("high"), numberColumn("of variance"), barColumn()}}
	for _, d := range r.Drivers {
		t.Rows = append(t.Rows, []report.Cell{text(d.Name), text(d.Varied), dollars(d.Low), dollars(d.High), percent(d.Share), {Value: d.Share}})
	}
	return t
}

func calibration(c *forecast.Calibration) report.Document {
	if c == nil {
		return nil
	}
	t := report.Table{Columns: []report.Column{
		textColumn("half"), extraColumn("requests"), numberColumn("logged input"),
		extraColumn("uncalibrated"), numberColumn("off by"), extraColumn("calibrated"), numberColumn("off by"),
	}}
	for i, p := range []forecast.Part{c.Earlier, c.Later} {
		t.Rows = append(t.Rows, []report.Cell{
			text([...]string{"earlier, fitted", "later, held out"}[i]), count(p.Requests), dollars(p.Logged.InputUSD),
			dollars(p.Uncalibrated.InputUSD), change(p.Uncalibrated.InputUSD, p.Logged.InputUSD),
			dollars(p.Calibrated.InputUSD), change(p.Calibrated.InputUSD, p.Logged.InputUSD),
		})
	}
	verdict := "The settings are " + listSettings(c.Settings) + "."
	if len(c.Undecided) > 0 {
		verdict += " The log says nothing of " + strings.Join(c.Undecided, ", ") + "."
	}
	return report.Document{report.Heading("Calibration"), t, report.Paragraph(verdict)}
}

// ForecastNotes returns, a sentence each, what a reader must know to trust a forecast.
func ForecastNotes(r *forecast.Result) []string {
	if r.TooShort != "" {
		return append([]string{tooShort(r)}, forecastNotes(r)...)
	}
	return forecastNotes(r)
}

func forecastNotes(r *forecast.Result) []string {
	notes := slices.Clone(r.Notes)
	if c := r.Calibration; c != nil && !c.Helps() {
		notes = append(notes, "On the later half of the log, the calibration is further off than the defaults. What it fitted may have changed since, or be chance.")
	}
	if l := r.Log.Logged; r.Calibration == nil && l.Compared > 0 && l.InputUSD != l.ForecastInputUSD {
		notes = append(notes, fmt.Sprintf("A replay's input cost is off by %s against the log's own usage; --calibrate fits the unknowns to it.",
			change(l.ForecastInputUSD, l.InputUSD).Text))
	}
	for _, l := range r.Latency {
		if l.Withheld != "" {
			notes = append(notes, "The traffic "+l.Name+" has no milliseconds, because "+l.Withheld+".")
		}
	}
	return append(notes, Notes(r.Log)...)
}
