package view

import (
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/totals"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

// Texts returns the text of each note.
func Texts(notes []summary.Note) []string {
	texts := make([]string, len(notes))
	for i, note := range notes {
		texts[i] = note.Text
	}
	return texts
}

func splitNotes(notes []summary.Note) (major, minor report.List) {
	for _, note := range notes {
		if note.Minor {
			minor = append(minor, note.Text)
		} else {
			major = append(major, note.Text)
		}
	}
	return major, minor
}

// noteBlocks lists notes under a heading. The minor ones are for --verbose.
func noteBlocks(notes []summary.Note) report.Document {
	major, minor := splitNotes(notes)
	switch {
	case len(major) > 0:
		return report.Document{report.Heading("Notes"), major, report.Verbose{minor}}
	case len(minor) > 0:
		return report.Document{report.Verbose{report.Heading("Notes"), minor}}
	}
	return nil
}

// Notes returns what a reader must know to trust a summary.
func Notes(s *summary.Summary) []summary.Note {
	var notes []summary.Note
	for _, skipped := range first(s.Skipped, shownSkipped) {
		notes = append(notes, summary.Note{Text: skipped.String()})
	}
	if more := len(s.Skipped) - shownSkipped; more > 0 {
		notes = append(notes, summary.Notef("%s for skipping requests are in --format json.", units.Plural(more, "more reason")))
	}
	if n := s.Requests.OutputUnknown; n > 0 && n < s.Requests.Replayed {
		notes = append(notes, summary.Notef("The output of %s was not logged, so its cost is unknown and not in the total.",
			units.Plural(n, "request")))
	}
	if n := s.Logged.WritesUnknown; n > 0 {
		note := summary.Notef("The log has no write count for %s; their misses are taken to be written.", units.Plural(n, "request"))
		note.Minor = s.Cost.Write30m+s.Cost.Write12h < s.Cost.Input/100
		notes = append(notes, note)
	}
	return slices.Concat(notes, editNotes(s), s.Notes)
}

// editNotes says which edits did nothing, and what the others held constant.
func editNotes(s *summary.Summary) []summary.Note {
	var notes []summary.Note
	for _, e := range s.Edits {
		name := plan.Text{e.Setting: e.Value}.String()
		if e.Only != "" {
			name += " (only " + strings.ReplaceAll(e.Only, "\n", ", ") + ")"
		}
		if e.Changed == 0 {
			notes = append(notes, summary.Notef("%s changed no request.", name))
		}
		for _, note := range e.Notes {
			notes = append(notes, summary.Note{Text: name + ": " + note.Text, Minor: note.Minor})
		}
	}
	return notes
}

// firstNotes leaves a screen's worth of the major notes, and makes the rest minor.
func firstNotes(notes []summary.Note) []summary.Note {
	const most = 5
	major := 0
	for i := range notes {
		if !notes[i].Minor {
			major++
			notes[i].Minor = major > most
		}
	}
	if major > most {
		notes = append(notes, summary.Notef("--verbose shows %s.", units.Plural(major-most, "more note")))
	}
	return notes
}

// A subjectNote is a note that lacks its subject, such as a variant's label.
type subjectNote struct {
	subject string
	rest    summary.Note
}

// mergeBySubject says each thing once, of all its subjects.
func mergeBySubject(found []subjectNote) (notes []summary.Note) {
	var subjects totals.Groups[summary.Note, []string]
	for _, r := range found {
		if list := subjects.At(r.rest); !slices.Contains(*list, r.subject) {
			*list = append(*list, r.subject)
		}
	}
	for note, list := range subjects.All() {
		note.Text = strings.Join(*list, ", ") + ": " + note.Text
		notes = append(notes, note)
	}
	return notes
}
