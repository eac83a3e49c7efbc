package view

import (
	"fmt"
	"slices"

	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/scenarios"
)

// Served is the end of a run of serve: gate, which may be empty, and then the
// bill, the top causes and the next step. log is the file that was recorded, or "".
func Served(gate report.Document, e Explained, log string) report.Document {
	const topCauses = 3
	s := e.Summary
	var tokens report.Block = bill(s.Figures)
	if len(gate) > 0 {
		tokens = report.Verbose{tokens}
	}
	d := report.Document{gate, report.Lead(verdict(s)), tokens, report.Verbose{facts(s)}, groups(s)}
	if len(e.Findings) > 0 {
		d.Add(report.Heading("Top causes of misses"), Causes(e.Report, topCauses))
		if top := e.Findings[0]; top.Avoidable > 0 {
			d.Add(report.Paragraph(fmt.Sprintf("For %s, first at %s: %s", top.Cause, top.Example, top.Fix)))
		}
	}
	d.Add(noteBlocks(Notes(s)), report.Verbose(assumptions(s)))
	switch {
	case log != "":
		return append(d, report.Paragraph("Next, find what would save money: cachecast advise "+shellQuote(log)))
	case len(gate) == 0 || e.Avoidable() > 0:
		return append(d, report.Paragraph("Next, add --log calls.jsonl, and then run: cachecast advise calls.jsonl"))
	}
	return d
}

// Gate lists the assertions of a run of serve. Among many, those that held are left to --verbose.
func Gate(r *scenarios.Result) report.Document {
	const shownChecks = 6
	d := report.Document{assertions(r, r.Checks)}
	if len(r.Checks) > shownChecks {
		held := slices.DeleteFunc(slices.Clone(r.Checks), func(c scenarios.Check) bool { return !c.Passed })
		failed := slices.DeleteFunc(slices.Clone(r.Checks), func(c scenarios.Check) bool { return c.Passed })
		d = report.Document{ifRows(assertions(r, failed)), report.Verbose{assertions(r, held)}}
	}
	for _, note := range r.Notes {
		d.Add(report.Paragraph(note))
	}
	if slices.ContainsFunc(r.Checks, func(c scenarios.Check) bool { return c.Allowance != "" && !c.Passed }) {
		d.Add(report.Paragraph("If the tests send requests that are meant to be refused, add --allow-rejected N."))
	}
	return d
}
