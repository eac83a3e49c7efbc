package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

const (
	shownGroups  = 48 // two days by the hour
	shownSkipped = 5
	shownGaps    = 3
)

// Summary returns the bill of one replay.
func Summary(s *summary.Summary) report.Document {
	d := report.Document{report.Lead(verdict(s)), bill(s.Figures)}
	if s.Logged.Compared > 0 {
		d.Add(report.Paragraph(blindForecast(s.Logged)))
	}
	if len(s.Timeline) > 1 {
		d.Add(hitRatioLine(s))
	}
	return append(d, facts(s), report.Verbose{report.Heading("Details"), details(s), gaps(s)},
		groups(s), noteBlocks(Notes(s)), assumptions(s))
}

// NextStep says which commands go on from a summary.
func NextStep(s *summary.Summary) report.Paragraph {
	return report.Paragraph(fmt.Sprintf("Next, on the same log: explain says why %s were not read, and advise what to change.",
		units.Plural(s.Tokens.Input-s.Tokens.Cached, "input token")))
}

func verdict(s *summary.Summary) string {
	cost := "cost " + units.USD(s.Cost.Total)
	if s.Requests.OutputUnknown == s.Requests.Replayed {
		cost = "input cost " + units.USD(s.Cost.Input)
	} else if s.Requests.OutputUnknown > 0 {
		cost = "cost at least " + units.USD(s.Cost.Total)
	}
	effect, saving := "Caching changes nothing", s.Cost.Saving()
	if part := units.Ratio(saving, s.Cost.InputWithoutCache); saving > 0 {
		effect = fmt.Sprintf("Caching saves %s (%s less for input than with none)", units.USD(saving), units.Percent(part))
	} else if saving < 0 {
		effect = fmt.Sprintf("Caching loses %s (%s more for input than with none)", units.USD(-saving), units.Percent(-part))
	}
	return fmt.Sprintf("Hit ratio %s, %s%s. %s.", units.Percent(s.HitRatio), cost, costBasis(s), effect)
}

// costBasis says how much of a cost is the log's own bill, if any is.
func costBasis(s *summary.Summary) string {
	edited := slices.ContainsFunc(s.Edits, func(e summary.Effect) bool { return e.Changed > 0 })
	switch {
	case !s.Logged.Followed:
		return ""
	case edited:
		return " after edits to the logged bill"
	case s.Logged.Compared < s.Requests.Replayed:
		return fmt.Sprintf(" (%s of %s requests as logged)", units.Count(s.Logged.Compared), units.Count(s.Requests.Replayed))
	}
	return " as logged"
}

// blindForecast says how close the model comes without the log's cached counts, which
// is how far to trust a what-if.
func blindForecast(l summary.Logged) string {
	if l.ForecastInputUSD == l.InputUSD {
		return fmt.Sprintf("A blind forecast matches the logged input cost of %s.", units.USD(l.InputUSD))
	}
	line := fmt.Sprintf("A blind forecast puts the logged input cost of %s at %s (%s)",
		units.USD(l.InputUSD), units.USD(l.ForecastInputUSD), change(l.ForecastInputUSD, l.InputUSD).Text)
	if len(l.Gaps) > 0 {
		g := l.Gaps[0]
		line += fmt.Sprintf("; the widest gap is on %s=%.40s (%s against %s)",
			g.Field, g.Value, units.USD(g.ForecastInputUSD), units.USD(g.InputUSD))
	}
	return line + "."
}

func bill(s summary.Figures) report.Table {
	t := table(textColumn(""), numberColumn("tokens"), numberColumn("cost"), barColumn())
	line := func(name string, tone report.Tone, tokens int, cost summary.USD) []report.Cell {
		return []report.Cell{text(name), count(tokens), dollars(cost), {Value: units.Ratio(cost, s.Cost.Total), Tone: tone}}
	}
	output := line("Output", report.ToneOutput, s.Tokens.Output, s.Cost.Output)
	if s.Requests.OutputUnknown == s.Requests.Replayed {
		output = []report.Cell{text("Output"), text("not logged"), text("unknown"), {}}
	}
	t.Add(line("Cache reads", report.ToneRead, s.Tokens.Cached, s.Cost.Cached)...)
	t.Add(line("Writes, 30m", report.ToneWrite30m, s.Tokens.Write30m, s.Cost.Write30m)...)
	t.Add(line("Writes, 12h", report.ToneWrite12h, s.Tokens.Write12h, s.Cost.Write12h)...)
	t.Add(line("Ordinary input", report.ToneOrdinary, s.Tokens.Ordinary, s.Cost.Ordinary)...)
	t.Add(output...)
	t.Add(append(strong(text("Total"), count(s.Tokens.Input+s.Tokens.Output), dollars(s.Cost.Total)), report.Cell{})...)
	t.Add(text("With no caching"), report.Cell{}, dollars(s.Cost.InputWithoutCache+s.Cost.Output), report.Cell{})
	return t
}

func hitRatioLine(s *summary.Summary) report.Sparkline {
	line := report.Sparkline{Title: "Hit ratio", Caption: period(s.Period)}
	for _, step := range s.Timeline {
		if step.Tokens.Input == 0 {
			step.HitRatio = math.NaN()
		}
		line.Values = append(line.Values, step.HitRatio)
	}
	return line
}

func period(p summary.Period) string {
	over := "over " + units.Duration(p.Duration().Round(1e9))
	if p.Dated {
		over += " from " + p.Start.Format("2006-01-02 15:04 UTC")
	}
	return over
}

// facts lists what a reader needs that is not a line of the bill.
func facts(s *summary.Summary) report.Table {
	t, r := factTable(), s.Requests
	others := listCounts("; ",
		counted{r.Rejected, "rejected"}, counted{r.LeftOut, "left out"}, counted{r.Uncounted, "not counted (--where, --warmup)"})
	addFact(&t, "Requests", "%s replayed in %s%s", units.Count(r.Replayed), units.Plural(s.Conversations, "conversation"), others)
	for _, added := range s.Added {
		addFact(&t, "Added", "%s by %s, costing %s",
			units.Plural(added.Requests.Replayed, "request"), added.Kind, units.USD(added.Cost.Total))
	}
	addFact(&t, "Cost", "%s a request, %s a conversation", units.USD(s.CostPer.Request), units.USD(s.CostPer.Conversation))
	if s.Tokens.Write30m+s.Tokens.Write12h > 0 {
		addFact(&t, "Unread writes", "%s expired unread, %s still live at the end", units.USD(s.Unread.Expired), units.USD(s.Unread.Live))
	}
	t.Add(text("Evidence"), text(evidence(s)))
	return t
}

// details lists the rest.
func details(s *summary.Summary) report.Table {
	t := factTable()
	addFact(&t, "Machines", "%s for the busiest prefix, %s of requests spilled",
		units.Count(s.Load.Machines), units.Percent(s.Load.SpilledShare))
	addFact(&t, "Peak minute", "%s, %s", units.Plural(s.Load.PeakRequests, "request"), units.Plural(s.Load.PeakTokens, "token"))
	if l := s.Logged; l.Compared > 0 {
		addFact(&t, "Blind forecast", "hit ratio %s against %s logged, on %s; exact on %s of them",
			units.Percent(l.ForecastHitRatio), units.Percent(l.HitRatio), units.Plural(l.Compared, "request"), units.Percent(l.ExactShare))
	} else if l.Requests > 0 {
		addFact(&t, "Logged usage", "%s on %s, with no cached counts",
			units.Plural(l.Input, "input token"), units.Plural(l.Requests, "request"))
	}
	return t
}

// evidence says how much of the requests and their sizes the log gave.
func evidence(s *summary.Summary) string {
	lossy := "lossy (no " + strings.Join(s.Grades.Lost, "; no ") + ")"
	grades := listCounts("", counted{s.Grades.Exact, "exact"}, counted{s.Grades.Lossy, lossy}, counted{s.Grades.UsageOnly, "usage-only"})
	var bases []string
	for i, part := range []float64{s.Basis.Counted, s.Basis.Logged, s.Basis.Estimated} {
		if part > 0 {
			bases = append(bases, units.Percent(part)+" "+[...]string{"counted", "from logged usage", "estimated"}[i])
		}
	}
	return "requests " + grades + "; tokens " + cmp.Or(strings.Join(bases, ", "), "none")
}

type counted struct {
	n    int
	what string
}

// listCounts writes the counts that are not zero after a prefix, or nothing.
func listCounts(prefix string, counts ...counted) string {
	var parts []string
	for _, c := range counts {
		if c.n > 0 {
			parts = append(parts, units.Count(c.n)+" "+c.what)
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return prefix + strings.Join(parts, ", ")
}

func gaps(s *summary.Summary) report.Document {
	return section("Where the blind forecast differs most from the log", ifRows(gapTable(first(s.Logged.Gaps, shownGaps))))
}

func gapTable(gaps []summary.Gap) report.Table {
	t := table(textColumn(""), extraColumn("requests"), numberColumn("logged input"), numberColumn("forecast"), numberColumn("off by"))
	for _, g := range gaps {
		t.Add(
			text(strings.TrimPrefix(g.Field+"="+g.Value, "=")), count(g.Compared),
			dollars(g.InputUSD), dollars(g.ForecastInputUSD), change(g.ForecastInputUSD, g.InputUSD),
		)
	}
	return t
}

func assumptions(s *summary.Summary) report.Document {
	return section("Assumptions that could move this result", assumptionTable(s))
}

func assumptionTable(s *summary.Summary) report.Document {
	t := table(textColumn("if"), numberColumn("hit ratio"), numberColumn("cost"), extraColumn("change"))
	for _, a := range s.Assumptions {
		condition := a.Reading
		if a.Settings[a.Name] != "" {
			condition += " (" + flagOf(a.Name, a.Settings) + ")"
		}
		t.Add(text(condition), percent(a.HitRatio), dollars(a.TotalUSD), change(a.TotalUSD, s.Cost.Total))
	}
	return ifRows(t)
}
