package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/compare"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/units"
)

// ComparisonNotes returns, a sentence each, what a reader must know to trust a comparison.
func ComparisonNotes(r *compare.Result) []string {
	baseline, notes := r.Variants[0], slices.Clone(r.Verdict.Caveats)
	var remarks []remark
	for _, v := range r.Variants[1:] {
		remarks = append(remarks, variantRemarks(r, v)...)
	}
	notes = slices.Concat(notes, mergeRemarks(remarks), unpricedDoubts(r))
	if l := baseline.Logged; l.Compared > 0 {
		notes = append(notes, fmt.Sprintf("Against the logged usage of %s, the baseline's input cost is off by %s, so a saving under %s names no winner.",
			units.Plural(l.Compared, "request"), change(l.ForecastInputUSD, l.InputUSD).Text, units.USD(r.Verdict.Margin)))
	}
	if baseline.Requests.OutputUnknown == baseline.Requests.Replayed {
		notes = append(notes, "No output was logged, so its cost is unknown and not in any figure.")
	}
	return append(notes, Notes(baseline.Summary)...)
}

// A remark is a subject, such as a variant's name, and the rest of a sentence about it.
type remark struct{ subject, rest string }

// mergeRemarks says each thing once, of all its subjects.
func mergeRemarks(remarks []remark) (notes []string) {
	subjects := map[string][]string{}
	for _, r := range remarks {
		if subjects[r.rest] == nil {
			notes = append(notes, r.rest)
		}
		subjects[r.rest] = append(subjects[r.rest], r.subject)
	}
	for i, rest := range notes {
		notes[i] = strings.Join(subjects[rest], ", ") + rest
	}
	return notes
}

func variantRemarks(r *compare.Result, v *compare.Variant) (remarks []remark) {
	baseline := r.Variants[0].Summary
	say := func(subject, rest string) { remarks = append(remarks, remark{subject, rest}) }
	if v.UnrankedReason != "" && !strings.HasPrefix(r.Verdict.Sentence, "No winner: "+v.Name+" ") {
		say(v.Name, ": Not ranked, because "+v.UnrankedReason+".")
	}
	if !v.Choice && slices.ContainsFunc(r.Variants[1:], func(v *compare.Variant) bool { return v.Choice }) {
		say(v.Name, ": Not ranked, because it changes an assumption or the traffic. As a flag, such a setting applies to every variant.")
	}
	for _, skipped := range v.Skipped[:min(len(v.Skipped), shownSkipped)] {
		if compare.NewlySkipped(baseline, skipped) > 0 {
			say(v.Name, ": "+skipped.String())
		}
	}
	if gained := compare.Gained(baseline, v.Summary); gained > 0 && v.Choice && v.UnrankedReason == "" {
		say(v.Name, ": The cost includes "+units.Plural(gained, "request")+" that the baseline rejects or leaves out.")
	}
	if warming := compare.Warming(v.Summary); warming.Requests > 0 {
		others := units.Ratio(v.Tokens.Cached-warming.Cached, v.Tokens.Input-warming.Input)
		say(v.Name, ": The hit ratio counts the added requests. That of the others is "+units.Percent(others)+".")
	}
	for _, e := range v.Edits {
		if compare.HasEdit(baseline, e) && v.Settings[e.Setting] == "" {
			continue
		}
		subject := plan.Text{e.Setting: e.Value}.String()
		if subject != v.Name {
			subject = e.Setting + " in " + v.Name
		}
		if e.Changed == 0 {
			say(subject, " changed no request.")
		}
		for _, note := range e.Notes {
			say(subject, ": "+note.Text)
		}
	}
	if why := v.Latency.Withheld; why != "" {
		say(v.Name, ": No milliseconds are given, because "+why+".")
	}
	return remarks
}

// unpricedDoubts names the assumptions that only variants outside the ranking depend on.
func unpricedDoubts(r *compare.Result) (notes []string) {
	for _, v := range r.Variants {
		for _, doubt := range v.Unpriced {
			priced := slices.ContainsFunc(r.Verdict.Readings, func(other compare.Reading) bool { return other.Reading == doubt.Reading })
			note := "Some of these costs could differ if " + doubt.Reading + " (" + flagOf(doubt.Name, doubt.Settings) + ")."
			if (!v.Choice || v.UnrankedReason != "") && !priced && !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}
	return notes
}
