package forecast

import (
	"fmt"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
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
		return has + ", so the figures take its rate to hold around the clock. " +
			"Give a day or more, best a week, or say with --covers what it is all the traffic of"
	case period > furthest*length:
		return has + ", and the range leaves out how traffic drifts. Give at least " + units.Duration((period / furthest).Round(time.Hour))
	case conversations < leastConversations:
		return fmt.Sprintf("it has only %s, so even the range is uncertain. Give at least %d",
			units.Plural(conversations, "conversation"), leastConversations)
	}
	return ""
}

func coldStartNotes(w window, central *sampleRun) (notes []summary.Note) {
	switch {
	case w.warmup > 0:
		notes = append(notes, summary.MinorNotef("The log's first %s only warms the cache, since the period will not start cold.",
			units.Duration(w.warmup)))
	case central.coldCredit > 0:
		notes = append(notes, summary.Notef("The log is too short for a warm-up, "+
			"so an estimated %s of its cost is put down to its cold start, and left out.", units.USD(central.coldCredit)))
	}
	if w.wanted > w.warmup && central.summary.Tokens.Write12h > 0 {
		notes = append(notes, summary.Notef("Entries of 12h take %s of log to settle, so the cost of their writes is rough.",
			units.Duration(warmupShare*w.wanted)))
	}
	return notes
}

func (f *forecaster) weekendNotes(r *seasonality) []summary.Note {
	if !r.needsPrior() || f.Weekend != nil {
		return nil
	}
	lacks, allowance := "weekend", ""
	if r.seen[weekday] == 0 {
		lacks = "weekday"
	}
	if !r.weekend.certain() {
		allowance = ". The range allows for a weekend day with " + r.weekend.String() + " of a weekday's traffic"
	}
	return []summary.Note{summary.Notef("The log shows no %s, so every day is taken to be alike%s; --weekend sets it.", lacks, allowance)}
}

func trendNotes(w window, r *seasonality) []summary.Note {
	expected, half := r.expected(), len(r.costs)/2
	earlier := units.Ratio(floats.Sum(r.costs[:half]), floats.Sum(expected[:half]))
	later := units.Ratio(floats.Sum(r.costs[half:]), floats.Sum(expected[half:]))
	if w.span < 6*units.Day || max(earlier, later) <= trendFactor*min(earlier, later) {
		return nil
	}
	return []summary.Note{summary.Notef("The log's earlier half runs at %.0f%% of its average cost, and its later half at %.0f%%. "+
		"The forecast goes by the average; if the change will last, give only the recent part.", 100*earlier, 100*later)}
}
