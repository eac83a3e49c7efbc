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
	cost := "a " + costTitle(r.Log.Requests)
	if r.Log.Requests.OutputUnknown == r.Log.Requests.Replayed {
		cost = "an input cost"
	}
	lead := fmt.Sprintf("Over %s, expect %s of %s on average (likely %s to %s) and a hit ratio of %s.",
		r.Period, cost, units.USD(r.Cost.Mean), units.USD(r.Cost.P10), units.USD(r.Cost.P90), units.Percent(r.HitRatio.Mean))
	var waits []latencyRow
	for _, l := range r.Latency {
		waits = append(waits, latencyRow{l.Name, l.Estimate})
	}
	notes := slices.Clone(r.LeftOut)
	for i := range notes {
		notes[i].Text = "Not in the total: " + notes[i].Text
	}
	return report.Document{
		report.Lead(lead), paragraph(tooShort(r)), paragraph(whySoWide(r)), forecastRanges(r), forecastFacts(r), forecastDrivers(r),
		calibration(r.Calibration), latencies(waits, r.Fit), noteBlocks(firstNotes(slices.Concat(notes, r.Notes, Notes(r.Log)))),
	}
}

// openQuestions say what each unknown is.
var openQuestions = map[string]string{
	plan.LeadingWrite.Name: "whether implicit mode also caches the system prompt by itself",
	plan.Routing.Name:      "how busy traffic is spread over machines",
	plan.ExtraLife.Name:    "how long entries outlast their promised lifetime",
	plan.MissRate.Name:     "how often a warm prefix is missed",
	plan.WriteDelay.Name:   "how soon a write can be read",
}

// whySoWide names the unknown that widens the range most, if the unknowns more than double it.
func whySoWide(r *forecast.Result) string {
	const notable = 0.1 // of the mean
	width, without := r.Cost.P90-r.Cost.P10, r.AtDefaults.P90-r.AtDefaults.P10
	i := slices.IndexFunc(r.Drivers, func(d forecast.Driver) bool { return openQuestions[d.Name] != "" })
	if i < 0 || width <= 2*without || width <= notable*r.Cost.Mean {
		return ""
	}
	name := r.Drivers[i].Name
	return fmt.Sprintf("The range is wide because it is not known %s. Under the default settings it is %s to %s. "+
		"To settle it, use --calibrate on a log with usage, or set --%s.",
		openQuestions[name], units.USD(r.AtDefaults.P10), units.USD(r.AtDefaults.P90), strings.ReplaceAll(name, "_", "-"))
}

func tooShort(r *forecast.Result) string {
	if r.TooShort == "" {
		return ""
	}
	return "The log is too short to support " + r.Period + ": " + r.TooShort + "."
}

func forecastRanges(r *forecast.Result) report.Table {
	money := func(name string, usd forecast.Range[summary.USD]) []report.Cell {
		return []report.Cell{text(name), dollars(usd.Mean), dollars(usd.P10), dollars(usd.P50), dollars(usd.P90)}
	}
	output := money("Output", r.Output)
	if requests := r.Log.Requests; requests.OutputUnknown == requests.Replayed {
		output = []report.Cell{text("Output"), text("unknown"), {}, {}, {}}
	}
	t := table(textColumn(""), numberColumn("mean"), numberColumn("low (p10)"), extraColumn("median"), numberColumn("high (p90)"))
	t.Add(money("Input", r.Input)...)
	t.Add(output...)
	t.Add(strong(money("Total", r.Cost)...)...)
	t.Add(text("Hit ratio"), percent(r.HitRatio.Mean), percent(r.HitRatio.P10), percent(r.HitRatio.P50), percent(r.HitRatio.P90))
	return t
}

func forecastFacts(r *forecast.Result) report.Table {
	t := factTable()
	span := time.Duration(r.Traffic.Seconds * float64(time.Second)).Round(time.Second)
	basis := "forecast by the cache's rules"
	if r.Log.Logged.Followed {
		basis = "starting from the logged bill"
	}
	addFact(&t, "Based on", "%s in %s, %s", units.Plural(r.Traffic.Conversations, "conversation"), units.Duration(span), basis)
	rhythm := "none seen by time of day"
	if r.Traffic.DailyRhythm {
		rhythm = "by time of day"
	}
	if weekend := r.Traffic.Weekend; weekend != nil {
		rhythm += fmt.Sprintf("; a weekend day costs %.0f%% of a weekday", 100**weekend)
	}
	addFact(&t, "Rhythm", "%s", rhythm)
	where := "in the log"
	if g := r.Growth; g != nil {
		addFact(&t, "Growth", "to %.3gx, %.3gx on average; replayed on %s, the cost of each changes by %s at the end",
			g.End, g.Mean, units.Plural(g.Requests, "request"), change(g.UnitCost, 1).Text)
		if r.PeakTokens > r.Log.Load.PeakTokens {
			where = "once grown"
		}
	}
	addFact(&t, "Peak minute", "%s %s; cached ones count toward rate limits too", units.Plural(r.PeakTokens, "token"), where)
	if len(r.Fixed) > 0 {
		addFact(&t, "Held fixed", "%s", listSettings(r.Fixed))
	}
	return t
}

func listSettings(s plan.Text) string { return strings.ReplaceAll(s.String(), ",", ", ") }

// forecastDrivers says what to narrow first. One driver alone only repeats the range.
func forecastDrivers(r *forecast.Result) report.Document {
	const notable = 0.05 // of the variance
	t := table(textColumn(""), textColumn("varied"), extraColumn("low"), extraColumn("high"), numberColumn("of variance"), barColumn())
	for _, d := range r.Drivers {
		bar := report.Cell{Value: d.Share}
		t.Add(text(d.Name), text(d.Varied), dollars(d.Low), dollars(d.High), percent(d.Share), bar)
	}
	d := report.Document{report.Heading("What drives the range"), t}
	if len(r.Drivers) < 2 || r.Drivers[1].Share < notable {
		return report.Document{report.Verbose(d)}
	}
	return d
}

func calibration(c *forecast.Calibration) report.Document {
	if c == nil {
		return nil
	}
	t := table(
		textColumn("half"), extraColumn("requests"), numberColumn("logged input"),
		extraColumn("uncalibrated"), numberColumn("off by"), extraColumn("calibrated"), numberColumn("off by"),
	)
	for i, h := range []forecast.Half{c.Earlier, c.Later} {
		t.Add(
			text([...]string{"earlier, fitted", "later, held out"}[i]), count(h.Requests), dollars(h.Logged.InputUSD),
			dollars(h.Uncalibrated.InputUSD), change(h.Uncalibrated.InputUSD, h.Logged.InputUSD),
			dollars(h.Calibrated.InputUSD), change(h.Calibrated.InputUSD, h.Logged.InputUSD),
		)
	}
	verdict := "No setting does better than the defaults on the later half."
	if len(c.Settings) > 0 {
		verdict = "For traffic without logged counts, the settings are " + listSettings(c.Settings) + "."
	}
	return report.Document{report.Heading("Calibration of the blind forecast"), t, report.Paragraph(verdict)}
}

// ForecastNotes returns what a reader must know to trust a forecast.
func ForecastNotes(r *forecast.Result) (notes []summary.Note) {
	if r.TooShort != "" {
		notes = append(notes, summary.Note{Text: tooShort(r)})
	}
	return slices.Concat(notes, r.Notes, Notes(r.Log))
}
