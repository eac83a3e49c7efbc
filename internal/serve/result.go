package serve

import (
	"fmt"
	"strings"

	"github.com/cachecast/cachecast/internal/plan"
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
		r = Result{view.Explained{Summary: s.summarize(), Report: m.explainer.Report()}, m.sinceReset.Figures()}
	})
	return r
}

// Page returns the whole report so far, below first.
func (s *Server) Page(first report.Document) (page report.Document) {
	m := s.simulator
	m.locked(func() {
		sum := s.summarize()
		if sum.Requests == (summary.Requests{}) {
			page = append(first, s.emptyPage(sum)...)
			return
		}
		traffic := view.Traffic{Settings: s.options.Plan.Given.Text()}
		page = view.Page{First: first, Summary: sum, Collector: m.collector, Traffic: traffic}.Document()
	})
	return page
}

func (s *Server) emptyPage(sum *summary.Summary) report.Document {
	key := "Any key will do."
	if s.proxy != nil {
		key = "It keeps its own key."
	}
	page := report.Document{
		report.Lead("No request has arrived yet."),
		report.Paragraph("Start your application with this base URL, let it make a few calls, and reload this page. " + key),
		report.Code("export OPENAI_BASE_URL=" + s.baseURL),
	}
	if notes := view.Texts(view.Notes(sum)); len(notes) > 0 {
		page = append(page, report.List(notes))
	}
	return page
}

// summarize returns the session's summary, with notes on what only a server
// meets. The caller holds the simulator's lock.
func (s *Server) summarize() *summary.Summary {
	m := s.simulator
	sum := m.session.Summary()
	note := func(minor bool, text string) { sum.Notes = append(sum.Notes, summary.Note{Text: text, Minor: minor}) }
	count := func(minor bool, n int, noun, format string) {
		if n > 0 {
			note(minor, fmt.Sprintf(format, units.Plural(n, noun)))
		}
	}
	const minor, major = true, false
	if s.proxy != nil {
		passed, pending := s.proxy.recorder.counts()
		if err := m.failure.get(); err != nil {
			note(major, fmt.Sprintf("Calls still passed, but %v.", err))
		}
		count(major, pending, "call", "Not in the totals yet: %s under way, or behind one that is.")
		count(major, passed.otherEndpoints, "call", "Not recorded: %s to other endpoints.")
		count(major, passed.webSockets, "WebSocket", "Not recorded: %s.")
		count(major, passed.unreadable, "call", "Not recorded: %s redirected, or with neither a readable prompt nor usage.")
		count(major, m.withoutUsage, "call", "%s ended without usage, so the input is forecast: "+
			"cancelled, broken off, in the background, or a Chat stream without stream_options.include_usage.")
		count(major, m.outOfOrder, "slow call", "%s counted after later ones; a replay of --log has the true order.")
		return sum
	}
	for i := range sum.Skipped {
		reason := &sum.Skipped[i].Reason
		*reason = strings.TrimPrefix(*reason, "logged failure: ") // as the engine takes a refusal
	}
	count(major, m.retimer.requests, "request", "%s held the present time, which was made to follow the simulated clock.")
	count(minor, m.resets, "reset", "The totals run on through %s of the cache.")
	count(major, m.late, "request", "%s asked for a time that had passed, and arrived at the latest time so far.")
	count(major, m.notFound, "call", "%s to other endpoints got a 404.")
	count(minor, m.embeddings, "call", "The cost leaves out %s for embeddings.")
	count(major, m.cutOff, "call", "%s broke off before the end of the body, and did not count.")
	if sum.Load.SpilledShare > 0 && m.clock.step == 0 {
		note(major, "Requests came fast enough to spill to other machines, so the result depends on their pace; --step 5s evens it.")
	}
	for _, open := range sum.Unpriced {
		note(minor, fmt.Sprintf("The result may differ if %s (%s); a replay of --log prices that.",
			open.Reading, plan.Text(open.Settings)))
	}
	return sum
}
