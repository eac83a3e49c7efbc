package view

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/sim"
)

// Request returns what happened to one request. The report is that of its whole log.
func Request(s *explain.Details, r *explain.Report, t Traffic, verbose bool) report.Document {
	if s.Why != "" {
		return report.Document{report.Lead(fmt.Sprintf("%s was %s: %s", s.Source, strings.ReplaceAll(s.Outcome, "_", " "), s.Why))}
	}
	d := report.Document{report.Lead(fmt.Sprintf("%s read %s of its %s from the cache, and its input cost %s.",
		s.Source, units.Count(s.Tokens.Cached), units.Plural(s.Tokens.Input, "token"), units.USD(s.Cost.Input)))}
	d.Add(reasons("Why the rest was not read", s, s.Causes, r, verbose))
	if findings := r.FindingsOf(s.Causes); len(findings) > 0 {
		best := slices.MaxFunc(findings, func(a, b *explain.Finding) int { return cmp.Compare(a.Saving, b.Saving) })
		if best.Saving > 0 {
			d.Add(report.Heading("To test the fix for "+best.Cause.String()), report.Paragraph(trialResult(best)), t.tryLine(best.Try))
		}
	}
	d.Add(report.Heading("In the cache"), report.Paragraph(route(s)))
	if len(s.Blocks) > 0 && s.Blocks[0].Path != explain.PathUnlogged {
		d.Add(blocks(s, verbose))
	}
	return append(d, report.Verbose{report.Heading("Bill"), bill(s.Figures)})
}

// route says where the model sent a request, and what it found there.
func route(s *explain.Details) string {
	machine := "machine " + strconv.Itoa(s.Machine)
	if s.Machine == sim.ColdMachine {
		machine = "a cold machine (--miss-rate)"
	}
	when := ""
	if s.Dated {
		when = s.Time.Format(" at 2006-01-02 15:04:05.000 UTC")
	}
	found := "none of it"
	if s.Match > 0 {
		found = "its first " + units.Plural(s.Match, "token")
	}
	return fmt.Sprintf("It went to %s%s. In the simulation it reached %s (%s router), which held %s.", s.Model, when, machine, s.Router,
		found)
}

// blocks lists a prompt's blocks, and folds the stretches between those that matter.
func blocks(s *explain.Details, verbose bool) report.Table {
	t := table(textColumn("block"), report.Column{Title: "role", Optional: true}, extraColumn("tokens"), numberColumn("ends at"))
	if s.Steps == 0 {
		t.Columns = append(t.Columns,
			report.Column{Title: "boundary", Optional: true}, textColumn("looked up"), textColumn("cache"), textColumn("write"))
	}
	shown := shownBlocks(s, verbose)
	for i := 0; i < len(s.Blocks); i++ {
		b := s.Blocks[i]
		if run := slices.Index(shown[i:], true); run > 1 {
			i += run - 1
			end := s.Blocks[i].End
			b = explain.BlockDetails{Path: "… " + units.Plural(run, "block"), End: end, Tokens: end - b.End + b.Tokens}
		}
		row := []report.Cell{
			text(b.Path), text(b.Role), count(b.Tokens), count(b.End), text(b.Boundary), {},
			{Text: b.State, Strong: b.End == s.Match && b.State != ""}, text(b.Write),
		}
		if b.LookedUp {
			row[5].Text = "yes"
		}
		t.Add(row[:len(t.Columns)]...)
	}
	return t
}

// shownBlocks picks the last block, the first, the match and the first cause's, or all of a short prompt.
// In verbose output it adds every block that was looked up or marked.
func shownBlocks(s *explain.Details, verbose bool) []bool {
	const short = 8
	shown, cause := make([]bool, len(s.Blocks)), -1
	if len(s.Causes) > 0 {
		cause = slices.IndexFunc(s.Blocks, func(b explain.BlockDetails) bool { return b.Path == s.Causes[0].Path })
	}
	for i, b := range s.Blocks {
		matters := i == 0 || i == len(s.Blocks)-1 || i == cause || b.End == s.Match
		shown[i] = matters || len(s.Blocks) <= short || verbose && (b.LookedUp || b.Boundary == explain.AtMarker)
	}
	return shown
}

// reasons lists some reasons of a request. Unless verbose, only the first has its fix.
func reasons(title report.Heading, s *explain.Details, all []explain.Reason, r *explain.Report, verbose bool) report.Document {
	const promptEnding = 4 // the most tokens that close the last message and open the reply
	var points []string
	var texts report.Document
	for i, why := range all {
		point := why.Cause.String()
		if why.Tokens > 0 {
			point += fmt.Sprintf(", %s (%s)", units.Plural(why.Tokens, "token"), units.USD(why.Cost.USD()))
		}
		what := cmp.Or(string(why.Change), why.Cause.Meaning())
		switch {
		case why.Cause == explain.FirstSeen && why.Tokens <= promptEnding:
			what = "the framing that ends every prompt"
		case why.Path != explain.PathUnlogged && why.Path != "":
			what += ", at " + place(why.Path, why.Offset, "")
		}
		if why.Cause != explain.FirstSeen {
			what += against(why.ComparedWith, s.Source)
		}
		point += ": " + what + "."
		if found := r.FindingsOf(all[i : i+1]); len(found) > 0 && why.Cause != explain.FirstSeen && (i == 0 || verbose) {
			point += " " + found[0].Fix
		}
		points, texts = append(points, point), append(texts, excerpts(why.Text)...)
	}
	return section(title, list(points...), texts)
}

// Pair returns how a second request fares after a first, and how the two differ.
func Pair(p *explain.Pair, t Traffic, verbose bool) report.Document {
	// Differences that cost nothing are not among the causes.
	free := slices.DeleteFunc(slices.Clone(p.Differences), func(d explain.Reason) bool {
		return slices.ContainsFunc(p.Causes, func(r explain.Reason) bool { return r.Cause == d.Cause })
	})
	return append(Request(p.Details, p.Report, t, verbose), reasons("Other differences", p.Details, free, p.Report, verbose)...)
}

// ExplanationsJSONL returns an observer that explains each call, and writes a
// JSON line for each that is counted.
func ExplanationsJSONL(w io.Writer, x *explain.Explainer) func(*run.Call) error {
	var r row
	return func(c *run.Call) error {
		e := x.Explain(c)
		if !c.Counted {
			return nil
		}
		r = r[:0].source(c.Request.Source)
		if e == nil {
			r, e = r.raw(`,`).json(c.Result.Outcome.String()).raw(`:`).json(c.Result.Reason), &explain.Explanation{}
		}
		causes, err := json.Marshal(e.Causes, jsontext.AllowInvalidUTF8(true))
		r = r.raw(`,"causes":`).raw(report.PrintableJSON(string(causes))).raw("}\n")
		return cmp.Or(err, r.writeTo(w))
	}
}
