package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/scenarios"
	"github.com/cachecast/cachecast/summary"
)

// Checked is the result of checking some scenarios, as JSON has it.
type Checked struct {
	Schema     int                 `json:"schema"`
	Passed     bool                `json:"passed"`
	Assertions int                 `json:"assertions"`
	Failed     int                 `json:"failed"`
	Scenarios  []*scenarios.Result `json:"scenarios"`
}

// NewChecked totals results.
func NewChecked(results ...*scenarios.Result) Checked {
	c := Checked{Schema: summary.Schema, Scenarios: results}
	for _, r := range results {
		c.Assertions, c.Failed = c.Assertions+len(r.Checks), c.Failed+r.Failures()
	}
	c.Passed = c.Failed == 0
	return c
}

// detailedScenarios is how many scenarios are shown in full even if they pass.
const detailedScenarios = 3

// Check reports on scenarios: each assertion with its actual values. Among many
// scenarios, one that passed gets a single row, unless all is set.
func Check(c Checked, all bool) report.Document {
	doc := report.Document{report.Lead(CheckVerdict(c))}
	brief := !all && len(c.Scenarios) > detailedScenarios
	if brief {
		doc.Add(scenarioTable(c.Scenarios))
	}
	for _, r := range c.Scenarios {
		if !brief || !r.Passed {
			doc.Add(scenarioDetails(r))
		}
	}
	if brief {
		doc.Add(report.Paragraph("--verbose shows the assertions of the scenarios that passed."))
	}
	if slices.ContainsFunc(c.Scenarios, func(r *scenarios.Result) bool { return !r.Passed && r.Logs != nil }) {
		doc.Add(report.Paragraph("Next: the explain command gives the cause of each miss in a log, and a fix to try."))
	}
	return doc
}

// ScenarioList lists scenarios with what each shows.
func ScenarioList(all []*scenarios.Scenario) report.Document {
	t := table(textColumn("Scenario"), textColumn("What it shows"))
	for _, s := range all {
		t.Add(text(s.Name), text(s.Description))
	}
	const next = "Run one with cachecast check --built-in NAME, or print it with cachecast check --show NAME."
	return report.Document{t, report.Paragraph(next)}
}

// CheckVerdict says in one line how many assertions held.
func CheckVerdict(c Checked) string {
	scope := ""
	if len(c.Scenarios) > 1 {
		scope = " in " + units.Plural(len(c.Scenarios), "scenario")
	}
	verdict := fmt.Sprintf("Passed: %s%s held.", units.Plural(c.Assertions, "assertion"), scope)
	if !c.Passed {
		verdict = fmt.Sprintf("Failed: %s of %s%s did not hold.", units.Count(c.Failed), units.Plural(c.Assertions, "assertion"), scope)
	}
	if slices.ContainsFunc(c.Scenarios, func(r *scenarios.Result) bool { return r.SavedIsOlder }) {
		verdict += " The cache's rules have changed since an earlier release saved the --against summary, so this verdict may be wrong: " +
			"save it again from the base branch."
	}
	return verdict
}

func passCell(passed bool) report.Cell {
	if passed {
		return text("pass")
	}
	return report.Cell{Text: "FAIL", Strong: true}
}

func scenarioTable(results []*scenarios.Result) report.Table {
	t := table(textColumn("Result"), textColumn("Scenario"), numberColumn("Held"), numberColumn("Failed"))
	for _, r := range results {
		t.Add(passCell(r.Passed), text(r.Name), count(len(r.Checks)-r.Failures()), count(r.Failures()))
	}
	return t
}

func scenarioDetails(r *scenarios.Result) (doc report.Document) {
	if r.File != "" {
		doc.Add(report.Heading(r.Name + " (" + r.File + ")"))
	}
	return append(doc, paragraph(r.Description), assertions(r, r.Checks), variantTotals(r.Variants),
		noteBlocks(firstNotes(checkNotes(r))))
}

// assertions lists some of a scenario's checks with their actual values.
func assertions(r *scenarios.Result, checks []scenarios.Check) report.Table {
	t := table(textColumn("Result"), textColumn("Assertion"), textColumn("Actual"))
	for _, c := range checks {
		t.Add(passCell(c.Passed), text(c.Assertion), text(actual(c, r)))
	}
	return t
}

// actual gives a check's values and, if it failed, where to look.
func actual(c scenarios.Check, r *scenarios.Result) string {
	var where []string
	if !c.Passed && c.Line > 0 {
		where = append(where, fmt.Sprintf("line %d", c.Line))
	}
	if n := len(c.FailedSeeds); n > 0 {
		where = append(where, fmt.Sprintf("seed %d; %d of %d seeds fail", c.FailedSeeds[0], n, len(r.Seeds)))
	}
	if where == nil {
		return c.Actual
	}
	return c.Actual + " [" + strings.Join(where, ", ") + "]"
}

func variantTotals(variants []*summary.Summary) report.Table {
	t := table(textColumn("Variant"), numberColumn("Requests"), numberColumn("Hit ratio"), numberColumn("Input cost"))
	for _, s := range variants {
		t.Add(text(s.Name), count(s.Requests.Replayed), percent(s.HitRatio), dollars(s.Cost.Input))
	}
	return t
}

// checkNotes gives the notes of every variant, once each.
func checkNotes(r *scenarios.Result) (notes []summary.Note) {
	if slices.ContainsFunc(r.Checks, func(c scenarios.Check) bool { return c.Allowance != "" && !c.Passed }) {
		notes = append(notes, summary.Notef("Rejected and left-out requests cost nothing, so they fail a check. "+
			"To accept some, use --allow-rejected and --allow-left-out, or allow in a scenario file."))
	}
	for _, note := range r.Notes {
		notes = append(notes, summary.Note{Text: note})
	}
	if len(r.Seeds) > 1 {
		const text = "Checked under %d seeds. Figures are from seed %d, unless another is named."
		notes = append(notes, summary.Notef(text, len(r.Seeds), r.Seeds[0]))
	}
	seen := map[summary.Note]bool{}
	for i, s := range r.Variants {
		for _, note := range Notes(s) {
			if seen[note] {
				continue
			}
			seen[note] = true
			if i > 0 {
				note.Text = s.Name + ": " + note.Text
			}
			notes = append(notes, note)
		}
	}
	return notes
}
