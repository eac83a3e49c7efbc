package view

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

const (
	shownAccounts = 8
	shownPrefixes = 6
	longestName   = 120 // characters of a key or a label
)

var overflowNote = report.Paragraph("There were more than " + units.Count(maxAccounts) +
	", so the cheapest were set aside as the log went on, and a row may lack its earliest requests.")

// costPanels splits the bill by kind of token, model, key and label.
func (s *Collector) costPanels(summary *summary.Summary) (d report.Document) {
	type split struct {
		name string
		*ledger[string]
	}
	splits := []split{{"model", &s.models}, {"key", &s.keys}}
	for _, label := range s.labels {
		splits = append(splits, split{label.name, &label.ledger})
	}
	// Panels stand in pairs, so those of like height go together.
	slices.SortStableFunc(splits[1:], func(a, b split) int { return min(a.Len(), shownAccounts) - min(b.Len(), shownAccounts) })
	for _, by := range splits {
		named := by.Len() > 1 || by.Find("") == nil
		if named && !slices.Equal(summary.By, []string{by.name}) {
			d = append(d, costPanel(clip(by.name), by.ledger, summary))
		}
	}
	byKind := report.Panel{Title: "By kind of token", Body: report.Document{bill(summary.Figures)}, Wide: len(d)%2 == 0}
	return report.Document{byKind, d}
}

// shareTable is a groupTable that says what its costs and bars are.
func shareTable(name string, rows []summary.Group, summary *summary.Summary) report.Table {
	t := groupTable([]string{name}, rows, summary)
	t.Columns[slices.Index(t.Columns, numberColumn("cost"))].Title = costTitle(summary.Requests)
	t.Columns[len(t.Columns)-1].Title = "cost share"
	return t
}

func costPanel(name string, l *ledger[string], s *summary.Summary) report.Panel {
	ranked := l.Ranked(func(a *account) float64 { return float64(a.totals.Figures().Cost.Total) })
	var rows []summary.Group
	rest := l.closed
	for i, a := range ranked {
		if i < shownAccounts {
			rows = append(rows, summary.Group{Values: []string{clip(a.Key)}, Figures: a.Total.totals.Figures()})
		} else {
			rest.Merge(&a.Total.totals)
		}
	}
	others, notes := "("+units.Plural(len(ranked)-shownAccounts, "other")+")", report.Document{}
	if l.overflowed() {
		others, notes = "(all others)", report.Document{overflowNote}
	}
	if len(ranked) > shownAccounts {
		rows = append(rows, summary.Group{Values: []string{others}, Figures: rest.Figures()})
	}
	return report.Panel{Title: "By " + name, Body: append(notes, shareTable(name, rows, s))}
}

func (s *Collector) machinePanel(sum *summary.Summary) report.Document {
	load := sum.Load
	if load.Machines < 2 {
		return nil
	}
	var rows []summary.Group
	for i := range min(load.Machines, shownMachines) {
		rows = append(rows, summary.Group{Values: []string{strconv.Itoa(i)}, Figures: s.machines[i].Figures()})
	}
	if load.Machines > shownMachines {
		rows[shownMachines-1].Values[0] += " to " + strconv.Itoa(load.Machines-1)
	}
	if cold := s.cold.Figures(); cold.Requests.Replayed > 0 {
		rows = append(rows, summary.Group{Values: []string{"cold (--miss-rate)"}, Figures: cold})
	}
	about := fmt.Sprintf("In the model, %s of requests spilled from machine 0, each prefix's first. "+
		"The busiest prefix took %s, each with its own cache to fill.",
		units.Percent(load.SpilledShare), units.Plural(load.Machines, "machine"))
	body := report.Document{report.Paragraph(about), shareTable("machine", rows, sum)}
	return report.Document{report.Panel{Title: "By machine", Body: body}}
}

func clip(name string) string {
	if runes := []rune(name); len(runes) > longestName {
		return string(runes[:longestName]) + "…"
	}
	return name
}

func (s *Collector) prefixPanels() report.Document {
	saving := func(a *account) float64 { return float64(a.totals.Figures().Cost.Saving()) }
	waste := func(a *account) float64 { return max(a.avoidable.USD(), -saving(a)) }
	d := slices.Concat(
		s.prefixPanel("Most valuable", "Where caching saves most.", saving),
		s.prefixPanel("Most wasteful", "Where most is avoidable, or caching loses most.", waste))
	if len(d) == 0 {
		return nil
	}
	about := report.Paragraph("A prefix here runs to a prompt's first boundary at " + units.Count(catalog.MinimumPrefix) +
		" tokens or more, and its row totals the requests that begin with it. " +
		"Prefixes that changed in the same way, such as by a timestamp, share a row.")
	if s.prefixes.overflowed() {
		about += " " + overflowNote
	}
	return report.Document{about, d}
}

// prefixPanel lists the prefixes with the highest scores above zero.
func (s *Collector) prefixPanel(title string, about report.Paragraph, score func(*account) float64) report.Document {
	t := table(
		textColumn("prefix"), extraColumn("tokens"),
		extraColumn("requests"), extraColumn("hit ratio"), numberColumn("caching saves"), numberColumn("avoidable"),
	)
	ranked := s.prefixes.Ranked(score)
	for _, group := range first(ranked, shownPrefixes) {
		a := &group.Total
		if f := a.totals.Figures(); score(a) > 0 {
			t.Add(
				text(a.prefix.String()), count(a.prefix.size),
				count(f.Requests.Replayed), percent(f.HitRatio), dollars(f.Cost.Saving()), dollars(summary.USD(a.avoidable.USD())),
			)
		}
	}
	if len(t.Rows) == 0 {
		return nil
	}
	return widePanel(title, report.Document{about, t})
}

// String names a prefix without its text.
func (p *prefixFacts) String() string {
	names := []string{p.model}
	if p.key != "" {
		names = append(names, "key="+p.key)
	}
	for _, label := range p.labels {
		names = append(names, label.Name+"="+label.Value)
	}
	name := clip(strings.Join(names, ", "))
	if p.change != "" {
		name += ": changed (" + p.change + ")"
	}
	return fmt.Sprintf("%s, from %s:%d", name, filepath.Base(p.example.File), p.example.Line)
}
