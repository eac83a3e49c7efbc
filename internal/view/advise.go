package view

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cachecast/cachecast/internal/advise"
	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

// Advice returns today's cost, the advised cost, and how to get there.
func Advice(r *advise.Result) report.Document {
	d := report.Document{report.Lead(adviceVerdict(r)), adviceCosts(r), report.Paragraph("The floor is a lower bound: no caching of these prompts costs less, even with perfect foresight.")}
	if len(r.Families) > 1 {
		d = append(d, report.Heading("Families of requests"), familyTable(r))
	}
	d = slices.Concat(d,
		section("Changes", changeTable(r, false)),
		section("Changes that alter what the model sees (test its answers first)", changeTable(r, true)))
	for i := range r.Changes {
		d = append(d, changeDetails(r, i)...)
	}
	if notes := AdviceNotes(r); len(notes) > 0 {
		d = append(d, report.Heading("Notes"), report.List(notes))
	}
	return d
}

func adviceVerdict(r *advise.Result) string {
	current, saving := r.Current.Cost, r.Current.Cost.Total-r.Advised.Cost.Total
	if len(r.Changes) == 0 {
		return "Nothing to gain: no setup that was tried and held up saves over 1% of today's input cost of " + units.USD(current.Input) + "."
	}
	verb := "save"
	if len(r.Changes) == 1 {
		verb = "saves"
	}
	over := period(r.Current.Period)
	if requests := r.Current.Requests; r.Current.Period.Duration() < time.Second || requests.Untimed >= requests.Replayed {
		over = "on " + units.Plural(requests.Replayed, "request")
	}
	verdict := fmt.Sprintf("%s %s %s (%s of the input cost) %s.", units.Plural(len(r.Changes), "change"), verb,
		units.USD(saving), units.Percent(units.Ratio(current.Input-r.Advised.Cost.Input, current.Input)), over)
	var altering summary.USD
	for _, c := range r.Changes {
		if c.AltersPrompt {
			altering += c.Saving
		}
	}
	if r.Changes[0].AltersPrompt {
		return verdict + " That alters what the model sees."
	} else if altering > 0 {
		return verdict + " Of that, " + units.USD(altering) + " comes from altering what the model sees."
	}
	return verdict
}

func adviceCosts(r *advise.Result) report.Table {
	t := report.Table{Columns: []report.Column{textColumn(""), numberColumn("input cost"), numberColumn("change"), extraColumn("hit ratio"), extraColumn("with output"), barColumn()}}
	today := r.Current.Cost.Input
	row := func(name string, input summary.USD, s *summary.Summary) []report.Cell {
		cells := []report.Cell{text(name), dollars(input), change(input, today), {}, {}, {Value: units.Ratio(input, today)}}
		if s != nil {
			if cells[3], cells[4] = percent(s.HitRatio), dollars(s.Cost.Total); s.Requests.OutputUnknown > 0 {
				cells[4] = text("unknown")
			}
		}
		return cells
	}
	t.Rows = append(t.Rows, row("today", today, r.Current))
	if t.Rows[0][2] = (report.Cell{}); len(r.Changes) > 0 {
		t.Rows = append(t.Rows, row("advised", r.Advised.Cost.Input, r.Advised))
		strong(t.Rows[1][:5]...)
	}
	if r.LoggedFloor > r.Floor*1.01 {
		t.Rows = append(t.Rows, row("floor, as logged", r.LoggedFloor, nil), row("floor, as advised", r.Floor, nil))
	} else {
		t.Rows = append(t.Rows, row("floor", r.Floor, nil))
	}
	return t
}

func familyTable(r *advise.Result) report.Table {
	t := report.Table{Columns: []report.Column{
		numberColumn("family"), textColumn("known by"), numberColumn("requests"), numberColumn("input today"), numberColumn("advised"),
		{Title: "model", Optional: true},
	}}
	for _, f := range r.Families {
		t.Rows = append(t.Rows, []report.Cell{count(f.Number), text(familyName(f)), count(f.Requests), dollars(f.Current), dollars(f.Advised), text(f.Model)})
	}
	return t
}

// familyName helps a user to find the code that sends a family's requests.
func familyName(f advise.Family) string {
	example := fmt.Sprintf("%s:%d", filepath.Base(f.Example.File), f.Example.Line)
	if names := slices.Sorted(maps.Keys(f.Labels)); len(names) > 0 {
		return names[0] + "=" + f.Labels[names[0]] + ", " + example
	}
	return example
}

// changeTable lists the changes that do or do not alter the prompt.
func changeTable(r *advise.Result, altering bool) report.Document {
	t := report.Table{Columns: []report.Column{numberColumn(""), numberColumn("saves"), numberColumn("family"), textColumn("change")}}
	for i, c := range r.Changes {
		if title := c.Title; c.AltersPrompt == altering {
			if len(c.Warnings) > 0 {
				title += " (see warning)"
			}
			t.Rows = append(t.Rows, []report.Cell{count(i + 1), dollars(c.Saving), count(c.Family), text(title)})
		}
	}
	if len(t.Rows) == 0 || len(r.Changes) == 1 && !altering {
		return nil
	}
	if len(r.Families) == 1 {
		t.Columns = slices.Delete(t.Columns, 2, 3)
		for i, row := range t.Rows {
			t.Rows[i] = slices.Delete(row, 2, 3)
		}
	}
	return report.Document{t}
}

func changeDetails(r *advise.Result, index int) report.Document {
	c := r.Changes[index]
	saves := "Saves " + units.USD(c.Saving)
	if len(r.Families) > 1 {
		saves += fmt.Sprintf(" in family %d (%s)", c.Family, familyName(r.Families[c.Family-1]))
	}
	if other := slices.IndexFunc(r.Changes[:index], func(o advise.Change) bool { return o.Family == c.Family }); other >= 0 && c.Replaces {
		saves += fmt.Sprintf(", beyond the saving of change %d. Make it instead of that one", other+1)
	} else if other >= 0 {
		saves += fmt.Sprintf(", on top of change %d", other+1)
	}
	d := report.Document{report.Heading(fmt.Sprintf("%d. %s", index+1, c.Title)), report.Paragraph(saves + ".")}
	if lines := confirmation(c); len(lines) > 0 {
		d = append(d, report.List(lines))
	}
	sameSteps := func(o advise.Change) bool { return fmt.Sprint(o.Steps) == fmt.Sprint(c.Steps) }
	if same := slices.IndexFunc(r.Changes[:index], sameSteps); same >= 0 {
		d = append(d, report.Paragraph(fmt.Sprintf("The steps are those of change %d.", same+1)))
	} else {
		for _, step := range c.Steps {
			if len(step.JSON) == 0 {
				d = append(d, report.Paragraph(step.Do))
			} else {
				d = append(d, report.Paragraph(step.Do+" JSON for "+step.Place+":"), report.Code(stepJSON(step.JSON)))
			}
		}
	}
	try := strings.Join(append([]string{c.Settings.String()}, r.Families[c.Family-1].Only...), ",only=")
	return append(d, report.Paragraph("To replay it with cachecast compare:"), report.Code("--try "+shellQuote(try)))
}

// stepJSON spreads JSON over lines only where it is too long for one.
func stepJSON(body []byte) string {
	const width = 76
	var spread bytes.Buffer
	if len(body) <= width || json.Indent(&spread, body, "", "  ") != nil {
		return string(body)
	}
	return spread.String()
}

func confirmation(c advise.Change) (lines []string) {
	if c.HeldOut != nil && *c.HeldOut > 0 {
		lines = append(lines, units.USD(*c.HeldOut)+" of that is on requests held out of the search.")
	}
	for _, reading := range c.Readings {
		if moved := math.Abs(units.Ratio(reading.Saving-c.Saving, c.Saving)); reading.Saving > 0 && moved >= 0.01 {
			lines = append(lines, "It saves "+units.USD(reading.Saving)+" if "+reading.Reading+".")
		}
	}
	for _, warning := range c.Warnings {
		lines = append(lines, "Warning: "+warning)
	}
	return lines
}

// AdviceNotes returns, a sentence each, what a reader must know to trust the advice.
func AdviceNotes(r *advise.Result) []string { return slices.Concat(r.Notes, Notes(r.Current)) }
