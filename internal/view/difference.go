package view

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/compare"
	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

const shownServices = 3

// Difference returns the reasons why one log's bill differs from another's.
func Difference(d *compare.Difference) report.Document {
	largest := slices.MaxFunc(compare.Factors(), func(a, b compare.Factor) int {
		return cmp.Compare(math.Abs(float64(d.Parts[a])), math.Abs(float64(d.Parts[b])))
	})
	t := table(textColumn(""), numberColumn("change"), textColumn(d.Before.Name), textColumn(d.After.Name), barColumn())
	for _, f := range compare.Factors() {
		part := signedDollars(d.Parts[f])
		if f == compare.Output && d.InputOnly {
			part = text("unknown")
		} else if f == compare.UnloggedOutput && d.Parts[f] == 0 {
			continue
		}
		bar := report.Cell{Value: math.Abs(units.Ratio(d.Parts[f], d.Parts[largest]))}
		before, after := text(factorValue(f, d.Before)), text(factorValue(f, d.After))
		t.Add(text(factorName(f)), part, before, after, bar)
	}
	total := strong(text("total"), signedDollars(d.Change), dollars(d.Cost(d.Before)), dollars(d.Cost(d.After)))
	t.Add(append(total, report.Cell{})...)
	return report.Document{report.Lead(differenceLead(d, largest)), t, billCharts(d), noteBlocks(firstNotes(DifferenceNotes(d)))}
}

func factorName(f compare.Factor) string { return strings.ReplaceAll(string(f), "_", " ") }

func differenceLead(d *compare.Difference, largest compare.Factor) string {
	bill, before, after := "the bill", d.Cost(d.Before), d.Cost(d.After)
	if d.InputOnly {
		bill = "the input cost"
	} else if d.Before.Requests.OutputUnknown+d.After.Requests.OutputUnknown > 0 {
		bill = "the known cost"
	}
	bill = fmt.Sprintf("From %s to %s, %s", d.Before.Name, d.After.Name, bill)
	moved := "stayed at " + units.USD(before)
	if d.Change > 0 {
		moved = fmt.Sprintf("rose from %s to %s (%s)", units.USD(before), units.USD(after), change(after, before).Text)
	} else if d.Change < 0 {
		moved = fmt.Sprintf("fell from %s to %s (%s)", units.USD(before), units.USD(after), change(after, before).Text)
	}
	if d.Parts[largest] == 0 {
		return bill + " " + moved + "."
	}
	return fmt.Sprintf("%s %s; the largest part is %s, at %s.", bill, moved, factorName(largest), signedDollars(d.Parts[largest]).Text)
}

// factorValue says where a factor stood in one bill.
func factorValue(f compare.Factor, b *compare.Bill) string {
	each := func(tokens, requests int) string {
		if requests == 0 {
			return "not logged"
		}
		return units.Plural(int(math.Round(units.Ratio(tokens, requests))), "token") + " each"
	}
	switch r := b.Requests; f {
	case compare.Volume:
		return units.Plural(r.Replayed, "request")
	case compare.InputLength:
		return each(b.Tokens.Input, r.Replayed)
	case compare.Output:
		return each(b.Tokens.Output, r.Replayed-r.OutputUnknown)
	case compare.ModelAndTier:
		var shares []string
		for _, s := range first(b.Services, shownServices) {
			shares = append(shares, s.String()+" "+units.Percent(units.Ratio(s.Requests, r.Replayed)))
		}
		return strings.Join(shares, ", ") + listCounts(", ", counted{len(b.Services) - shownServices, "more"})
	case compare.Cache:
		written := units.Ratio(b.Tokens.Write30m+b.Tokens.Write12h, b.Tokens.Input)
		return units.Percent(b.HitRatio) + " read, " + units.Percent(written) + " written"
	case compare.UnloggedOutput:
		return units.Plural(r.OutputUnknown, "request")
	default:
		return ""
	}
}

// DifferenceNotes returns what a reader must know to trust a difference.
func DifferenceNotes(d *compare.Difference) []summary.Note {
	before, after := d.Before, d.After
	notes := []summary.Note{summary.Notef("%s is %s; %s is %s.", before.Name, billBasis(before), after.Name, billBasis(after))}
	if billBasis(before) == billBasis(after) {
		notes[0] = summary.Notef("Each bill is %s.", billBasis(before))
	}
	// A tenth of the requests, or of the period, is enough to mislead.
	const tolerance = 0.1
	if math.Abs(units.Ratio(before.Logged, before.Requests.Replayed)-units.Ratio(after.Logged, after.Requests.Replayed)) > tolerance {
		notes = append(notes, summary.Notef("One side leans more on the forecast, so the cache's part includes the forecast's error."))
	}
	a, b := before.Replay.Period.Duration(), after.Replay.Period.Duration()
	if min(a, b) > 0 && min(a, b).Hours()/max(a, b).Hours() < 1-tolerance {
		const text = "The logs cover %s and %s, and volume includes that difference. An hour cost %s before and %s after."
		was, is := float64(d.Cost(before))/a.Hours(), float64(d.Cost(after))/b.Hours()
		notes = append(notes, summary.Notef(text, units.Duration(a), units.Duration(b), units.USD(was), units.USD(is)))
	}
	if d.InputOnly {
		notes = append(notes, summary.Notef("A log has no output counts, so only input is compared."))
	} else if d.Parts[compare.UnloggedOutput] != 0 {
		notes = append(notes, summary.Notef("Unlogged output is a change in how much of the output the logs show, not in the bill."))
	}
	var found []subjectNote
	for _, bill := range []*compare.Bill{before, after} {
		for _, note := range Notes(bill.Replay) {
			found = append(found, subjectNote{bill.Name, note})
		}
	}
	return append(notes, mergeBySubject(found)...)
}

func billBasis(b *compare.Bill) string {
	switch b.Logged {
	case 0:
		return "forecast, since it has no logged usage that applies"
	case b.Requests.Replayed:
		return "priced from its logged usage"
	}
	return fmt.Sprintf("priced from logged usage for %s and forecast for %s",
		units.Plural(b.Logged, "request"), units.Count(b.Requests.Replayed-b.Logged))
}

// DifferenceCSV writes a row for each factor, and one for their total.
func DifferenceCSV(w io.Writer, d *compare.Difference) error {
	r := row("part,change_usd\n")
	for _, f := range compare.Factors() {
		if f == compare.Output && d.InputOnly {
			r = r.cells(string(f), nil).end()
		} else {
			r = r.cells(string(f), d.Parts[f]).end()
		}
	}
	return r.cells("total", d.Change).end().writeTo(w)
}
