package forecast

import (
	"fmt"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/cachecast/cachecast/internal/units"
)

const (
	// A log supports a period up to furthest times as long, if it has
	// leastConversations and the period has no time of day that it lacks.
	furthest           = 20
	leastConversations = 30
	// nearlyADay is what a day's log spans at least, given quiet hours at its ends.
	nearlyADay = 22 * time.Hour
	// A log's halves are said to differ if one is this many times as busy.
	trendFactor = 1.5
)

// tooShort says why a window cannot support a period, or returns "".
func tooShort(w window, conversations int, period time.Duration) string {
	length := w.covers + w.warmup
	has := "it covers " + units.Duration(length.Round(time.Second))
	switch {
	case length < nearlyADay && period > 2*length:
		return has + ", so the figures take its rate to hold around the clock. Give a day or more, best a week, or say with --covers what it is all the traffic of"
	case period > furthest*length:
		return has + ", and the range leaves out how traffic drifts. Give at least " + units.Duration((period / furthest).Round(time.Hour))
	case conversations < leastConversations:
		return fmt.Sprintf("it has only %s, so even the range is uncertain. Give at least %d", units.Plural(conversations, "conversation"), leastConversations)
	}
	return ""
}

// notes says, a sentence each, what the forecast corrected and assumed.
func (f *forecaster) notes(d *design, r *rhythm) []string {
	var notes []string
	for _, note := range []string{coldStartNote(f.window, d.central), f.weekendNote(r), trendNote(f.window, r)} {
		if note != "" {
			notes = append(notes, note)
		}
	}
	return notes
}

func coldStartNote(w window, central *sampleRun) (note string) {
	switch {
	case w.warmup > 0:
		note = "The log's first " + units.Duration(w.warmup) + " only warms the cache, since the period will not start cold."
	case central.coldCredit > 0:
		note = "The log is too short for a warm-up, so an estimated " + units.USD(central.coldCredit) + " of its cost is put down to its cold start, and left out."
	}
	if w.wanted > w.warmup && central.summary.Tokens.Write12h > 0 {
		if note != "" {
			note += " "
		}
		note += "Entries of 12h take " + units.Duration(warmupShare*w.wanted) + " of log to settle, so the cost of their writes is rough."
	}
	return note
}

func (f *forecaster) weekendNote(r *rhythm) string {
	lacks := "The log shows no weekend"
	if r.seen[weekday] == 0 {
		lacks = "The log shows no weekday"
	}
	note := lacks + ", so every day is taken to be alike"
	switch {
	case !r.guesses() || f.Weekend != nil:
		return ""
	case !r.weekend.certain():
		note += ". The range allows for a weekend day with " + r.weekend.String() + " of a weekday's traffic"
	}
	return note + "; --weekend sets it."
}

func trendNote(w window, r *rhythm) string {
	expected, half := r.expected(), len(r.costs)/2
	earlier := units.Ratio(floats.Sum(r.costs[:half]), floats.Sum(expected[:half]))
	later := units.Ratio(floats.Sum(r.costs[half:]), floats.Sum(expected[half:]))
	if w.span < 6*units.Day || max(earlier, later) <= trendFactor*min(earlier, later) {
		return ""
	}
	return fmt.Sprintf("The log's earlier half runs at %.0f%% of its average cost, and its later half at %.0f%%. "+
		"The forecast goes by the average; if the change will last, give only the recent part.", 100*earlier, 100*later)
}
