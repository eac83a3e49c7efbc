package serve

import (
	"fmt"
	"strings"

	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/internal/view"
	"github.com/cachecast/cachecast/summary"
)

// A Result is the totals and the causes of misses, over every request so far.
type Result struct {
	view.Explained
	// SinceReset covers the requests since the cache was last reset.
	SinceReset summary.Figures `json:"since_reset"`
}

// Result returns the totals so far.
func (s *Server) Result() (r Result) {
	m := s.simulator
	m.locked(func() {
		r = Result{view.Explained{Summary: m.summary(), Report: m.explainer.Report()}, m.sinceReset.Figures()}
	})
	return r
}

// Page returns the whole report so far, below first.
func (s *Server) Page(first report.Document) (page report.Document) {
	m := s.simulator
	m.locked(func() {
		page = view.Page{First: first, Summary: m.summary(), Survey: m.survey, Settings: s.options.Settings}.Document()
	})
	return page
}

// summary returns the session's summary, with notes on what only a server meets.
func (s *simulator) summary() *summary.Summary {
	summary := s.session.Summary()
	for i := range summary.Skipped {
		reason := &summary.Skipped[i].Reason
		*reason = strings.TrimPrefix(*reason, "logged failure: ") // as the engine takes a refusal
	}
	note := func(format string, args ...any) { summary.Notes = append(summary.Notes, fmt.Sprintf(format, args...)) }
	if s.resets > 0 {
		note("The totals run on through %s of the cache.", units.Plural(s.resets, "reset"))
	}
	if s.late > 0 {
		note("%s asked for a time that had passed, and arrived at the latest time so far.", units.Plural(s.late, "request"))
	}
	if s.strays > 0 {
		note("%s to other endpoints got a 404.", units.Plural(s.strays, "call"))
	}
	if s.cutOff > 0 {
		note("%s broke off before the end of the body, and did not count.", units.Plural(s.cutOff, "call"))
	}
	if summary.Load.SpilledShare > 0 && s.clock.step == 0 {
		note("Requests came fast enough to spill to other machines, so the result depends on their pace; --step 5s evens it.")
	}
	for _, doubt := range summary.Doubts {
		note("The result may differ if %s (%s); a replay of --log prices that.", doubt.Reading, doubt.Settings)
	}
	return summary
}
