package view

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
)

const (
	shownFindings = 12
	shownFixes    = 5
	promptEnding  = 4 // the most tokens that close the last message and open the reply
)

// Explained is a replay's summary with the causes of its misses. It is what
// `explain --format json` prints.
type Explained struct {
	*summary.Summary
	*explain.Report
	// Traffic is what the commands that test fixes are to read.
	Traffic Traffic `json:"-"`
}

// Traffic is some logs, and the settings that they were replayed with.
type Traffic struct {
	Paths    []string
	Settings plan.Text
}

// tryLine returns a command for a shell that tests a fix on the traffic.
func (t Traffic) tryLine(try string) report.Document {
	if try == "" {
		return nil
	}
	const mostPaths = 8
	words := []string{"cachecast", "compare", "LOG"}
	if len(t.Paths) > 0 && len(t.Paths) <= mostPaths {
		words = append(words[:2], t.Paths...)
	}
	for _, d := range plan.Definitions() {
		if values, ok := t.Settings[d.Name]; ok {
			for value := range strings.SplitSeq(values, "\n") {
				words = append(words, "--"+d.Flag()+"="+value)
			}
		}
	}
	words = append(words, "--try", try)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = shellQuote(word)
		}
	}
	return report.Document{report.Code(strings.Join(words, " "))}
}

// plainWord matches what a shell leaves as it is.
var plainWord = regexp.MustCompile(`^[\w./-][\w./=:+-]*$`)

// Explanation returns the causes of a replay's misses, ranked, with their fixes.
func Explanation(e Explained) report.Document {
	d := report.Document{report.Lead(explanationVerdict(e)), Causes(e.Report, shownFindings)}
	if slices.ContainsFunc(e.Findings[:min(len(e.Findings), shownFindings)], func(f explain.Finding) bool { return f.Tokens == 0 }) {
		d = append(d, report.Paragraph("A hidden cause has no tokens of its own, and would take another's once that is mended."))
	}
	if more := len(e.Findings) - shownFindings; more > 0 {
		d = append(d, report.Paragraph(units.Count(more)+" more are in --format json."))
	}
	d = append(d, fixes(e)...)
	if notes := Notes(e.Summary); len(notes) > 0 {
		d = append(d, report.Heading("Notes"), report.List(notes))
	}
	return d
}

func (e Explained) avoidable() (sum summary.USD) {
	for _, f := range e.Findings {
		sum += f.Avoidable
	}
	return sum
}

func explanationVerdict(e Explained) string {
	avoidable := e.avoidable()
	head := fmt.Sprintf("Hit ratio %s, input cost %s.", units.Percent(e.HitRatio), units.USD(e.Cost.Input))
	if avoidable == 0 {
		return head + " No miss could have been avoided."
	}
	return fmt.Sprintf("%s Up to %s of it (%s) is avoidable; the dearest cause is %s.",
		head, units.USD(avoidable), units.Percent(units.Ratio(avoidable, e.Cost.Input)), e.Findings[0].Cause)
}

// Causes returns a table of a report's first findings.
func Causes(r *explain.Report, most int) report.Table {
	t := report.Table{Columns: []report.Column{
		textColumn("cause"), textColumn("place"), extraColumn("requests"), extraColumn("tokens"), numberColumn("avoidable"), barColumn(),
	}}
	for _, f := range r.Findings[:min(len(r.Findings), most)] {
		tokens := count(f.Tokens)
		if f.Tokens == 0 {
			tokens.Text = "hidden" // behind another cause
		}
		t.Rows = append(t.Rows, []report.Cell{
			text(f.Cause.String()), text(place(f.Path, nil, f.Change)), count(f.Requests), tokens,
			dollars(f.Avoidable), {Value: units.Ratio(f.Avoidable, r.Findings[0].Avoidable)},
		})
	}
	return t
}

func place(path string, offset *int, change string) string {
	if offset != nil {
		path += " at character " + units.Count(*offset)
	}
	if change != "" {
		path += " (" + change + ")"
	}
	return path
}

// fixes says what to do about the dearest findings, and lists the warnings.
func fixes(e Explained) (d report.Document) {
	for i, f := range e.Findings[:min(len(e.Findings), shownFixes)] {
		if f.Avoidable == 0 {
			break
		}
		d = append(d, report.Heading(fmt.Sprintf("%d. %s: %s in %s, from %s", i+1, f.Cause, units.USD(f.Avoidable), units.Plural(f.Requests, "request"), began(f, e.Period))),
			append(report.List{example(f), f.Fix}, f.Caveats...))
		d = append(d, excerpts(f.Reason.Text)...)
		d = append(d, e.Traffic.tryLine(f.Try)...)
	}
	if len(e.Warnings) > 0 {
		d = append(d, report.Heading("Warnings"), warnings(e.Report))
	}
	return d
}

func example(f explain.Finding) string {
	return fmt.Sprintf("Example: %s, %s%s.", f.Example, place(f.Reason.Path, f.Reason.Offset, f.Reason.Change), against(f.Reason.ComparedWith))
}

func began(f explain.Finding, p summary.Period) string {
	if p.Dated {
		return f.Began.Format("2006-01-02 15:04 UTC")
	} else if after := f.Began.Sub(p.Start); after > 0 {
		return units.Duration(after) + " in"
	}
	return "the start"
}

func warnings(r *explain.Report) (list report.List) {
	for _, w := range r.Warnings {
		list = append(list, w.Text)
	}
	return list
}

func against(earlier *prompt.Source) string {
	if earlier == nil {
		return ""
	}
	return ", against " + earlier.String()
}

func excerpts(e *explain.Excerpts) report.Document {
	if e == nil {
		return nil
	}
	return report.Document{report.Code("- " + report.OneLine(e.Earlier) + "\n+ " + report.OneLine(e.Later))}
}

// Story returns what happened to one request.
func Story(s *explain.Story, t Traffic) report.Document {
	if s.Why != "" {
		return report.Document{report.Lead(fmt.Sprintf("%s was %s: %s", s.Source, strings.ReplaceAll(s.Outcome, "_", " "), s.Why))}
	}
	machine := "machine " + strconv.Itoa(s.Machine)
	if s.Machine == sim.ColdMachine {
		machine = "a cold machine (--miss-rate)"
	}
	when := ""
	if s.Dated {
		when = s.Time.Format(" at 2006-01-02 15:04:05.000 UTC")
	}
	route := fmt.Sprintf("It went to %s%s, and the %s router sent it to %s.", s.Model, when, s.Router, machine)
	if s.Steps > 0 {
		route += fmt.Sprintf(" All %s at fixed steps were looked up and written.", units.Count(s.Steps)+" boundaries")
	}
	match := " No boundary that it looked up was live there."
	if s.Match > 0 {
		match = " The longest live one ended at token " + units.Count(s.Match) + "."
	}
	d := report.Document{
		report.Lead(fmt.Sprintf("%s read %s of %s, for an input cost of %s.", s.Source, units.Count(s.Tokens.Cached), units.Plural(s.Tokens.Input, "token"), units.USD(s.Cost.Input))),
		report.Paragraph(route + match), report.Heading("Blocks"), blocks(s), report.Heading("Bill"), bill(s.Figures),
	}
	d = append(d, reasons("Why the rest was not read", s.Causes)...)
	if try := t.tryLine(s.Try()); try != nil {
		d = append(append(d, report.Heading("To test the fix")), try...)
	}
	return d
}

// blocks lists a prompt's blocks, and folds long stretches where nothing happened.
func blocks(s *explain.Story) report.Table {
	const shownRun = 3
	t := report.Table{Columns: []report.Column{textColumn("block"), {Title: "role", Optional: true}, extraColumn("tokens"), numberColumn("ends at")}}
	if s.Steps == 0 {
		t.Columns = append(t.Columns, report.Column{Title: "boundary", Optional: true}, textColumn("looked up"), textColumn("cache"), textColumn("write"))
	}
	quiet := func(b explain.StoryBlock) bool { return !b.LookedUp && b.Boundary != "marker" }
	for rest := s.Blocks; len(rest) > 0; {
		b, run := rest[0], slices.IndexFunc(rest, func(b explain.StoryBlock) bool { return !quiet(b) })
		if run < 0 {
			run = len(rest) - shownRun
		}
		if run > shownRun && len(rest) <= len(s.Blocks)-shownRun {
			b = explain.StoryBlock{Path: "… " + units.Plural(run, "block"), End: rest[run-1].End, Tokens: rest[run-1].End - b.End + b.Tokens}
			rest = rest[run-1:]
		}
		row := []report.Cell{text(b.Path), text(b.Role), count(b.Tokens), count(b.End), text(b.Boundary), {}, {Text: b.State, Strong: b.State == "match"}, text(b.Write)}
		if b.LookedUp {
			row[5].Text = "yes"
		}
		t.Rows, rest = append(t.Rows, row[:len(t.Columns)]), rest[1:]
	}
	return t
}

func reasons(title string, all []explain.Reason) report.Document {
	if len(all) == 0 {
		return nil
	}
	d := report.Document{report.Heading(title)}
	for _, r := range all {
		point := r.Cause.String()
		if r.Tokens > 0 {
			point += fmt.Sprintf(", %s (%s)", units.Plural(r.Tokens, "token"), units.USD(r.Cost.USD()))
		} else {
			point += ", 0 tokens"
		}
		advice, _ := r.Fix()
		if r.Cause == explain.FirstSeen {
			what := "new content from " + cmp.Or(r.Path, "the start") + " on."
			if r.Tokens <= promptEnding {
				what = "the framing that ends every prompt."
			}
			d = append(d, report.List{point + ": " + what})
			continue
		}
		d = append(d, report.List{point + ": " + place(r.Path, r.Offset, r.Change) + against(r.ComparedWith) + ". " + advice})
		d = append(d, excerpts(r.Text)...)
	}
	return d
}

// Pair returns how a second request fares after a first, and how the two differ.
func Pair(p explain.Pair, t Traffic) report.Document {
	// Differences that cost nothing are not among the causes.
	free := slices.DeleteFunc(slices.Clone(p.Differences), func(d explain.Reason) bool {
		return slices.ContainsFunc(p.Causes, func(r explain.Reason) bool { return r.Cause == d.Cause })
	})
	return append(Story(p.Story, t), reasons("Other differences", free)...)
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
		r = r.raw(`,"causes":[`)
		for i := range e.Causes {
			r = r.raw(","[:min(i, 1)]).reason(&e.Causes[i])
		}
		r = r.raw("]}\n")
		_, err := w.Write(r)
		return err
	}
}

// reason appends what a Reason marshals to.
func (r row) reason(why *explain.Reason) row {
	r = r.raw(`{"cause":"`).raw(why.Cause.String()).raw(`","tokens":`).int(why.Tokens).raw(`,"path":`).json(why.Path)
	if why.Offset != nil {
		r = r.raw(`,"offset":`).int(*why.Offset)
	}
	if why.Change != "" {
		r = r.raw(`,"change":`).json(why.Change)
	}
	if r = r.raw(`,"compared_with":`); why.ComparedWith != nil {
		r = r.source(*why.ComparedWith).raw("}")
	} else {
		r = r.raw("null")
	}
	if why.Text != nil {
		r = r.raw(`,"text":{"earlier":`).json(why.Text.Earlier).raw(`,"later":`).json(why.Text.Later).raw("}")
	}
	return r.raw(`,"cost_usd":`).usd(why.Cost).raw(`,"avoidable_usd":`).usd(why.Avoidable).raw("}")
}
