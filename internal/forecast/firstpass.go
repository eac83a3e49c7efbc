package forecast

import (
	"context"
	"fmt"
	"slices"

	"github.com/cachecast/cachecast/internal/latency"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/router"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
)

// A firstPass is a first replay of the whole log, which decides what the others are.
type firstPass struct {
	summary *summary.Summary
	prices  run.PastPrices
	hosted  int // requests that offer a hosted tool
	// unbilled counts the requests that have no logged counts to follow.
	unbilled int
	follows  bool
	// olderTokens is the input to models before gpt-5.6, and routers are those in use.
	olderTokens int
	routers     map[router.Policy]bool
	fit         *latency.Fit
	latency     []Latency
}

func (f *forecaster) runFirstPass(ctx context.Context) (*firstPass, error) {
	s := &firstPass{routers: map[router.Policy]bool{}, follows: f.log.Plan().FollowsBill()}
	var edited, logged latency.Profile
	summaries, err := f.log.Run(ctx, run.Variant{Change: f.base, Observe: run.Observers(s.observe, s.prices.Observe, edited.Observe)})
	if err != nil {
		return nil, err
	}
	s.summary = summaries[0]
	if err := s.summary.Err(); err != nil {
		return nil, err
	}
	if len(s.summary.Edits) == 0 {
		s.fit = edited.Fit()
		s.latency = []Latency{{"as logged", edited.Estimate(s.fit)}}
		return s, nil
	}
	// A logged time belongs to the request as it was sent.
	summaries, err = f.log.Unedited().Run(ctx, run.Variant{Change: f.base, Observe: logged.Observe})
	if err != nil {
		return nil, err
	}
	s.fit = logged.Fit()
	if summaries[0].Err() == nil {
		s.latency = []Latency{{"as logged", logged.Estimate(s.fit)}}
	}
	s.latency = append(s.latency, Latency{"with the edits", edited.Estimate(s.fit)})
	return s, nil
}

// priced reports whether a call is part of the totals' cost.
func priced(c *run.Call) bool { return c.Counted && c.Result.Outcome == sim.Replayed }

func (s *firstPass) observe(c *run.Call) error {
	if !priced(c) {
		return nil
	}
	if _, logged := c.LoggedTokens(); !s.follows || !logged && !c.Request.Luck.Billed {
		s.unbilled++
	}
	s.routers[c.Engine.Config().Policy(c.Result.Model, c.Request)] = true
	if !c.Result.Model.Cache.Breakpoints {
		s.olderTokens += c.Result.Tokens.Input()
	}
	if offersHostedTool(c.Request.Tools) || slices.ContainsFunc(c.Request.Input, offersHostedTool) {
		s.hosted++
	}
	return nil
}

// isBill reports whether every request costs what the log says, so that neither
// an assumption nor a cold start can move the total.
func (s *firstPass) isBill() bool { return s.unbilled == 0 && len(s.summary.Edits) == 0 }

func offersHostedTool(item *prompt.Item) bool {
	if item == nil || item.Role != prompt.Toolset {
		return false
	}
	for i := range item.Blocks {
		if item.Blocks[i].Kind == prompt.HostedTool {
			return true
		}
	}
	return false
}

// leftOut lists what the cost does not include.
func (s *firstPass) leftOut() []summary.Note {
	r := s.summary.Requests
	among := func(n, all int) string {
		return fmt.Sprintf("%s of the log's %s", units.Count(n), units.Plural(all, "request"))
	}
	const fees = "Fees for hosted tools, such as web search, and anything else that is not billed by the token."
	list := []summary.Note{summary.MinorNotef(fees)}
	if s.hosted > 0 {
		list[0] = summary.Notef("%s Such a tool is offered in %s.", fees, among(s.hosted, r.Replayed))
	}
	if r.LeftOut > 0 {
		list = append(list, summary.Notef("Traffic like %s, which could not be priced.", among(r.LeftOut, r.Replayed+r.Rejected+r.LeftOut)))
	}
	if r.Rejected > 0 {
		list = append(list, summary.Notef("Traffic like %s, which the API rejects.", among(r.Rejected, r.Replayed+r.Rejected+r.LeftOut)))
	}
	if r.Invalid > 0 {
		list = append(list, summary.Notef("Traffic like the %s that --skip-invalid passed over.", units.Plural(r.Invalid, "broken line")))
	}
	if r.OutputUnknown == r.Replayed {
		list = append(list, summary.Notef("All output, since the log has no count of it."))
	} else if r.OutputUnknown > 0 {
		list = append(list, summary.Notef("Output like that of %s, which was not logged.", among(r.OutputUnknown, r.Replayed)))
	}
	return list
}
