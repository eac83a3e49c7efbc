package view

import (
	"slices"

	"github.com/cachecast/cachecast/internal/compare"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

// ComparisonNotes returns what a reader must know to trust a comparison, the most important first.
func ComparisonNotes(r *compare.Result) []summary.Note {
	baseline := r.Variants[0]
	var onRanking, onSubject, onOthers []subjectNote
	for _, v := range r.Variants[1:] {
		onRanking = append(onRanking, rankingNotes(r, v)...)
		if v == r.Verdict.Subject {
			onSubject = variantEditNotes(r, v)
		} else {
			onOthers = append(onOthers, variantEditNotes(r, v)...)
		}
	}
	notes := slices.Concat(r.Verdict.Caveats, r.Notes, mergeBySubject(onRanking), Notes(baseline.Summary))
	if baseline.Requests.OutputUnknown == baseline.Requests.Replayed {
		notes = append(notes, summary.Notef("No output was logged, so its cost is unknown and not in any figure."))
	}
	notes = slices.Concat(notes, mergeBySubject(append(onSubject, onOthers...)), unpricedAssumptions(r))
	if l := baseline.Logged; l.Followed && l.Compared > 0 {
		const text = "Every variant starts from the logged bill, whose input cost a blind forecast misses by %s."
		notes = append(notes, summary.MinorNotef(text, change(l.ForecastInputUSD, l.InputUSD).Text))
	}
	return notes
}

func rankingNotes(r *compare.Result, v *compare.Variant) (found []subjectNote) {
	baseline := r.Variants[0]
	say := func(note summary.Note) { found = append(found, subjectNote{v.Label, note}) }
	if v.UnrankedReason != "" && v != r.Verdict.Subject {
		say(summary.Notef("Not ranked, because %s.", v.UnrankedReason))
	}
	if !v.Choice && slices.ContainsFunc(r.Variants[1:], func(v *compare.Variant) bool { return v.Choice }) {
		say(summary.Notef("Not ranked, because it changes an assumption or the traffic. " +
			"As a flag, such a setting applies to every variant."))
	}
	skipped := compare.NewlySkipped(baseline, v)
	for _, s := range first(skipped, shownSkipped) {
		say(summary.Note{Text: s.String(), Minor: v.Choice && v != r.Verdict.Subject}) // UnrankedReason has the cause
	}
	if gained := compare.Gained(baseline, v); gained > 0 && v.Choice && v.UnrankedReason == "" {
		say(summary.Notef("The cost includes %s that the baseline rejects or leaves out.", units.Plural(gained, "request")))
	}
	if added := v.AddedRequests(); added.Requests > 0 {
		others := units.Ratio(v.Tokens.Cached-added.Cached, v.Tokens.Input-added.Input)
		say(summary.MinorNotef("The hit ratio counts the added requests. That of the others is %s.", units.Percent(others)))
	}
	return found
}

func variantEditNotes(r *compare.Result, v *compare.Variant) (found []subjectNote) {
	for _, e := range v.EditsBeyond(r.Variants[0]) {
		// In a sweep, the notes of the verdict's step stand for those of the others.
		repeats := e.Setting == r.Sweep && r.Verdict.Subject != nil && r.Verdict.Subject != r.Variants[0] && v != r.Verdict.Subject
		if e.Changed == 0 {
			// The table says so of a variant that changed nothing at all.
			found = append(found, subjectNote{v.Label, summary.Note{Text: e.Setting + " changed no request.", Minor: v.Unchanged}})
		}
		for _, note := range e.Notes {
			note.Minor = note.Minor || repeats
			found = append(found, subjectNote{v.Label, note})
		}
	}
	return found
}

// unpricedAssumptions names those that only variants outside the ranking depend on.
func unpricedAssumptions(r *compare.Result) (notes []summary.Note) {
	for _, v := range r.Variants {
		for _, a := range v.Unpriced {
			priced := slices.ContainsFunc(r.Verdict.Alternatives, func(other compare.Alternative) bool { return other.Name == a.Name })
			note := summary.Notef("Some of these costs could differ if %s (%s).", a.Reading, flagOf(a.Name, a.Settings))
			if (!v.Choice || v.UnrankedReason != "") && !priced && !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}
	return notes
}
