package view

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/router"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
)

const shownPanels = 4

// A Page is the whole report of one replay, for [report.Document.HTML].
type Page struct {
	// First, if set, is a command's own result, which goes above the replay's.
	First   report.Document
	Summary *summary.Summary
	// Collector must have observed the replay that gave Summary.
	Collector *Collector
	// Report, if set, is Collector's, with its fixes tried by explain.Verify.
	Report *explain.Report
	// Traffic, if set, says what was replayed and how.
	Traffic Traffic

	droppedGroups int // from the end of Summary's
}

// NewPage replays a log for its page.
func NewPage(ctx context.Context, log *run.Log, options explain.Options) (p Page, err error) {
	p.Collector = NewCollector(explain.New(options))
	if len(log.Plan().By) == 0 {
		p.Summary, err = log.Replay(ctx, p.Collector.Observe)
	} else {
		err = p.replayGrouped(ctx, log)
	}
	if err != nil {
		return p, err
	}
	p.Report = p.Collector.Report()
	return p, explain.Verify(ctx, log.Ungrouped(), p.Report)
}

// replayGrouped gives the groups and the collector a replay each. Either may take memory
// for every conversation, and a page shows only the first groups.
func (p *Page) replayGrouped(ctx context.Context, log *run.Log) (err error) {
	p.Summary, err = log.Replay(ctx)
	if err != nil {
		return err
	}
	shown := slices.Clone(first(p.Summary.Groups, shownGroups))
	p.Summary.Groups, p.droppedGroups = shown, len(p.Summary.Groups)-len(shown)
	runtime.GC() // or the second replay's tables are laid beside the first's, and not in their place
	_, err = log.Ungrouped().Run(ctx, run.Variant{Observe: p.Collector.Observe})
	return err
}

// Document lays the page out, without the sections that have no data. Its size
// does not depend on the log's.
func (p Page) Document() report.Document {
	s := p.Summary
	if err := s.Err(); err != nil {
		return report.Document{p.First, report.Lead("There is nothing to show yet."), report.Paragraph(err.Error())}
	}
	e := Explained{s, p.Report, p.Traffic}
	if e.Report == nil {
		e.Report = p.Collector.Report()
	}
	d := report.Document{p.byline(), p.First}
	if len(p.First) > 0 {
		d.Add(report.Heading("Baseline"))
	}
	return append(d, report.Lead(verdict(s)), nextStep(e), keyFigures(e), overTime(e),
		section("Causes", causePanels(e)),
		section("Content", Spend(e)),
		section("Bill", p.Collector.costPanels(s), widePanel("By "+strings.Join(s.By, " and "), groupRows(s, p.droppedGroups))),
		section("Reuse", p.Collector.reuseGaps()),
		section("Load", p.Collector.loadChart(s), p.Collector.machinePanel(s)),
		section("Prefixes", p.Collector.prefixPanels()),
		section("Logged usage", p.Collector.loggedAgainstForecast(s)),
		section("Assumptions", p.assumptions()),
	)
}

func (p Page) byline() (b report.Byline) {
	switch paths := p.Traffic.Paths; {
	case slices.Equal(paths, []string{"-"}):
		b = append(b, "standard input")
	case len(paths) == 1:
		b = append(b, filepath.Base(paths[0]))
	case len(paths) > 1:
		b = append(b, units.Plural(len(paths), "log"))
	}
	requests := p.Summary.Requests
	b = append(b, units.Plural(requests.Replayed, "request")+" "+period(p.Summary.Period))
	if skipped := listCounts("", counted{requests.Rejected, "rejected"}, counted{requests.LeftOut, "left out"}); skipped != "" {
		b = append(b, skipped+", and not in the cost")
	}
	if settings := p.Traffic.Settings.String(); settings != "" {
		b = append(b, settings)
	}
	return b
}

// nextStep says where to start. It offers only a fix that saved money when replayed.
func nextStep(e Explained) report.Document {
	if f := e.Best(); f != nil {
		step := report.Paragraph(fmt.Sprintf("Start with %s. %s %s", findingTitle(f), f.Fix, trialResult(f)))
		return report.Document{step, e.Traffic.tryLine(f.Try)}
	}
	if e.Avoidable() == 0 {
		return nil
	}
	return report.Document{report.Paragraph("The largest avoidable cause is " + findingTitle(&e.Findings[0]) + ".")}
}

func keyFigures(e Explained) report.Tiles {
	cost := report.Tile{Label: "Cost", Value: units.USD(e.Cost.Total)}
	cost.Note = units.USD(e.Cost.Input) + " input, " + units.USD(e.Cost.Output) + " output"
	if unknown := e.Requests.OutputUnknown; unknown == e.Requests.Replayed {
		cost = report.Tile{Label: "Input cost", Value: units.USD(e.Cost.Input), Note: "output was not logged"}
	} else if unknown > 0 {
		cost.Label, cost.Note = "Cost, at least", "no output logged for "+units.Plural(unknown, "request")
	}
	saving := report.Tile{Label: "Caching saves", Value: units.USD(e.Cost.Saving())}
	saving.Note = "input is " + units.USD(e.Cost.InputWithoutCache) + " with none"
	if e.Cost.Saving() < 0 {
		saving.Label, saving.Value = "Caching loses", units.USD(-e.Cost.Saving())
	}
	return report.Tiles{
		{Label: "Hit ratio", Value: units.Percent(e.HitRatio), Note: "of " + units.Plural(e.Tokens.Input, "input token")},
		cost, saving,
		{
			Label: "Avoidable, at most", Value: units.USD(e.Avoidable()),
			Note: units.Percent(units.Ratio(e.Avoidable(), e.Cost.Input)) + " of the input cost",
		},
	}
}

func causePanels(e Explained) report.Document {
	if len(e.Findings) == 0 {
		return nil
	}
	d := report.Document{
		report.Paragraph("Every token that was not read has one cause. " +
			"Avoidable is what it would have saved as a read, before the price of the fix."),
		Causes(e.Report, shownFindings),
	}
	for i, f := range first(e.Findings, shownPanels) {
		if f.Avoidable > 0 {
			d.Add(report.Panel{Title: fmt.Sprintf("%d. %s", i+1, f.Cause), Aside: units.USD(f.Avoidable), Body: findingFix(&f, e)})
		}
	}
	return append(d, widePanel("Warnings", warnings(e.Report)))
}

func (p Page) assumptions() report.Document {
	return report.Document{
		widePanel("What could move this result", assumptionTable(p.Summary)),
		widePanel("Notes", list(Texts(Notes(p.Summary))...)),
		report.Panel{Title: "The log", Body: report.Document{facts(p.Summary), details(p.Summary)}},
		report.Panel{Title: "The model", Body: report.Document{p.Collector.model()}},
	}
}

var ruleMeanings = [...]string{
	sim.Expected:   "the best forecast of the bill",
	sim.Documented: "the letter of OpenAI's guide",
	sim.Ideal:      "the ceiling, which no real cache reaches",
}

var routerMeanings = [...]string{
	router.Affinity: "a request goes to a machine that holds its longest prefix and has room for it",
	router.Spill:    "a request goes to the first machine with room, whatever it holds",
	router.Single:   "one machine takes everything",
}

// model lists the engine's settings, which stand in for what OpenAI does not publish.
func (s *Collector) model() report.Table {
	var routers []string
	for policy, used := range s.routers {
		if used {
			routers = append(routers, router.Policy(policy).String()+": "+routerMeanings[policy])
		}
	}
	c, t := s.config, factTable()
	addFact(&t, "--rules", "%s: %s", c.Rules, ruleMeanings[c.Rules])
	addFact(&t, "--routing", "%s", strings.Join(routers, "; "))
	addFact(&t, "--spill-rpm", "%s a minute fill a machine", units.Plural(c.SpillRate, "request"))
	addFact(&t, "--write-delay", "%s until a write can be read", units.Duration(c.WriteDelay))
	addFact(&t, "--extra-life", "%s past an entry's TTL", units.Duration(c.ExtraLife))
	addFact(&t, "--miss-rate", "%s of requests go to a cold machine", units.Percent(c.MissRate))
	return t
}
