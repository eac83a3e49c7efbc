package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
)

const (
	briefFindings = 4
	shownFindings = 12
	shownFixes    = 5
)

// Explained is a replay's summary with the causes of its misses. It is what
// `explain --format json` prints.
type Explained struct {
	*summary.Summary
	*explain.Report
	// Traffic is what the commands that test fixes are to read.
	Traffic Traffic `json:"-"`
}

// Explanation returns the causes of a replay's misses, ranked, with their fixes, and
// where the input cost goes.
func Explanation(e Explained, verbose bool) report.Document {
	causes, spend := briefCauses(e), briefSpend
	if verbose {
		causes, spend = Causes(e.Report, shownFindings), Spend
	}
	d := report.Document{report.Lead(explanationVerdict(e)), causes}
	for i := range first(e.Findings, shownFixes) {
		switch f := &e.Findings[i]; {
		case i == 0 && f.Cause != explain.FirstSeen, verbose && f.Avoidable > 0:
			d.Add(report.Heading(findingTitle(f)+", from "+began(*f, e.Period)), findingFix(f, e))
		case f == e.Best() && e.Findings[0].Saving == 0:
			d.Add(report.Heading(findingTitle(f)), report.Paragraph(f.Fix+" "+trialResult(f)), e.Traffic.tryLine(f.Try))
		}
	}
	if len(e.Spend) > 1 { // a block-hash trace shows no content
		d.Add(report.Heading("Where the input cost goes"), spend(e))
	}
	// The verdict already holds a warning about the whole traffic.
	if i := slices.IndexFunc(e.Warnings, func(w explain.Warning) bool { return w.Field != "" }); verbose {
		d.Add(section("Warnings", warnings(e.Report)))
	} else if i >= 0 {
		d.Add(report.Heading("Warning"), report.List{e.Warnings[i].Text})
	}
	return append(d, noteBlocks(Notes(e.Summary)))
}

func explanationVerdict(e Explained) string {
	head := fmt.Sprintf("Input cost %s, with %s of its tokens read from the cache.", units.USD(e.Cost.Input), units.Percent(e.HitRatio))
	if e.Tokens.Cached == 0 {
		head = fmt.Sprintf("No request read anything from the cache, and input cost %s.", units.USD(e.Cost.Input))
	}
	if loss := -e.Cost.Saving(); loss > 0 {
		head = fmt.Sprintf("%s, %s more than with caching off.", strings.TrimSuffix(head, "."), units.USD(loss))
	}
	avoidable, provider := e.Avoidable(), e.Causes[explain.ProviderMiss.String()]
	switch {
	case avoidable > 0:
		return fmt.Sprintf("%s Up to %s (%s of the input cost) is avoidable; the largest part is %s.",
			head, units.USD(avoidable), units.Percent(units.Ratio(avoidable, e.Cost.Input)), e.Findings[0].Cause)
	case e.Tokens.Cached == 0 && provider.Tokens > 0:
		return head + " The log shows prefixes that should have been read. Check that nothing between it and OpenAI changes the requests."
	case e.Tokens.Cached == 0:
		return head + " The log shows no prefix that was sent twice and could have been cached."
	}
	return head + " The log shows no miss that the application could have avoided."
}

// Causes returns a table of a report's first findings. A last row holds the rest.
func Causes(r *explain.Report, most int) report.Table {
	return causeTable(r.Findings, most, func(f *explain.Finding) string {
		if f.Path == "" || f.Path == explain.PathUnlogged {
			return whatHappened(f)
		}
		return whatHappened(f) + ", at " + f.Path
	})
}

// briefCauses is Causes without places, and without the causes that only hide behind others.
func briefCauses(e Explained) report.Table {
	var rows []explain.Finding
	for _, f := range e.Findings {
		i := slices.IndexFunc(rows, func(row explain.Finding) bool { return row.Cause == f.Cause && row.Change == f.Change })
		if i >= 0 {
			addTotal(&rows[i].Total, f.Total)
		} else if f.Tokens > 0 {
			rows = append(rows, f)
		}
	}
	return causeTable(rows, briefFindings, whatHappened)
}

func addTotal(t *explain.Total, more explain.Total) {
	t.Requests += more.Requests
	t.Tokens += more.Tokens
	t.Cost += more.Cost
	t.Avoidable += more.Avoidable
}

func causeTable(findings []explain.Finding, most int, describe func(*explain.Finding) string) report.Table {
	t := table(
		textColumn("cause"), textColumn("what happened"), extraColumn("requests"), extraColumn("cost"), numberColumn("avoidable"),
	)
	// New content comes last, and is never folded into the rest.
	misses := len(findings)
	if misses > 0 && findings[misses-1].Cause == explain.FirstSeen {
		misses--
	}
	if misses <= most+1 {
		most = misses
	}
	row := func(f *explain.Finding) {
		cost := dollars(f.Cost)
		if f.Tokens == 0 {
			cost.Text = "hidden" // behind another cause
		}
		t.Add(text(f.Cause.String()), text(describe(f)), count(f.Requests), cost, dollars(f.Avoidable))
	}
	for i := range most {
		row(&findings[i])
	}
	if most < misses {
		var rest explain.Total
		for _, f := range findings[most:misses] {
			addTotal(&rest, f.Total)
		}
		t.Add(text(units.Count(misses-most)+" more"), report.Cell{}, report.Cell{}, dollars(rest.Cost), dollars(rest.Avoidable))
	}
	if misses < len(findings) {
		row(&findings[misses])
	}
	return t
}

func whatHappened(f *explain.Finding) string {
	switch {
	case f.Change == explain.Reported:
		return f.Cause.Meaning() + ", " + string(f.Change)
	case f.Change == explain.HistoryTrimmed && f.Keeps > 0:
		return "history trimmed to " + units.Plural(f.Keeps, "turn")
	}
	return cmp.Or(string(f.Change), f.Cause.Meaning())
}

func findingTitle(f *explain.Finding) string {
	if f.Avoidable == 0 {
		return fmt.Sprintf("%s: %s in %s", f.Cause, units.USD(f.Cost), units.Plural(f.Requests, "request"))
	}
	return fmt.Sprintf("%s: up to %s avoidable in %s", f.Cause, units.USD(f.Avoidable), units.Plural(f.Requests, "request"))
}

// findingFix says what to do about a finding, and what that saved in a replay.
func findingFix(f *explain.Finding, e Explained) report.Document {
	points := report.List{example(*f), f.Fix}
	if result := trialResult(f); result != "" {
		points = append(points, result)
	}
	caveats := f.Caveats
	if f.Saving == 0 && len(caveats) > 0 { // the fix may need another before it saves anything
		points, caveats = append(points, caveats[0]), caveats[1:]
	}
	return report.Document{points, e.Traffic.tryLine(f.Try), excerpts(f.Reason.Text), report.Verbose{list(caveats...)}}
}

// trialResult says what a replay of a finding's fix showed, or is "" if there was none.
func trialResult(f *explain.Finding) string {
	switch {
	case f.Saving > 0 && f.Try == "":
		return "In a replay that saves " + units.USD(f.Saving) + ". Add --show-text for the command, which quotes the prompt."
	case f.Saving > 1.01*f.Avoidable:
		return "In a replay of this log, this fixes other causes too, and saves " + units.USD(f.Saving) + ":"
	case f.Saving > 0:
		return "In a replay of this log, that saves " + units.USD(f.Saving) + ":"
	case f.Tried:
		return "In a replay of this log, that saves nothing. cachecast advise looks for what does."
	}
	return ""
}

func place(path string, offset *int, change explain.Change) string {
	if offset != nil {
		path += " at character " + units.Count(*offset)
	}
	if change != "" {
		path += " (" + string(change) + ")"
	}
	return path
}

// example says where to look for a finding.
func example(f explain.Finding) string {
	r := &f.Reason
	where := ", " + place(r.Path, r.Offset, r.Change)
	if r.Path == explain.PathUnlogged || r.Read != nil && r.Change == "" {
		where = ""
	}
	costliest := fmt.Sprintf("Most expensive: %s%s%s.", f.Example, where, against(r.ComparedWith, f.Example))
	b := f.Breakage
	if b == nil {
		return costliest
	}
	some := units.Count(b.Requests)
	if b.Requests == f.Requests {
		some = "All"
	}
	stop := fmt.Sprintf("%s of them read only the first %s, so the change is probably soon after.", some, units.Plural(b.Token, "token"))
	if b.Token == 0 {
		stop = some + " of them read nothing, so the change is near the start of the prompt."
	}
	if len(b.Labels) > 0 {
		return stop + " Most are in " + counts(b.Labels) + ". " + costliest
	} else if len(b.Conversations) > 0 {
		return stop + " The worst conversations are " + counts(b.Conversations) + ". " + costliest
	}
	return stop + " " + costliest
}

func counts(all []explain.Count) string {
	const most = 2
	var names []string
	for _, c := range first(all, most) {
		names = append(names, c.Name+" ("+units.Count(c.Requests)+")")
	}
	return strings.Join(names, " and ")
}

func began(f explain.Finding, p summary.Period) string {
	if p.Dated {
		return f.Began.Format("2006-01-02 15:04 UTC")
	} else if after := f.Began.Sub(p.Start); after > 0 {
		return units.Duration(after) + " in"
	}
	return "the start"
}

func warnings(r *explain.Report) report.Document {
	var texts []string
	for _, w := range r.Warnings {
		texts = append(texts, w.Text)
	}
	return list(texts...)
}

// against names the earlier request that a later one was compared with.
func against(earlier *prompt.Source, later prompt.Source) string {
	switch {
	case earlier == nil:
		return ""
	case earlier.File == later.File:
		return fmt.Sprintf(", against line %d", earlier.Line)
	}
	return ", against " + earlier.String()
}

func excerpts(e *explain.Excerpts) report.Document {
	if e == nil {
		return nil
	}
	return report.Document{report.Code("- " + report.OneLine(e.Earlier) + "\n+ " + report.OneLine(e.Later))}
}
