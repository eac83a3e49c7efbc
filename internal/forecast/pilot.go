package forecast

import (
	"context"
	"fmt"
	"slices"

	"github.com/cachecast/cachecast/internal/latency"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
)

// A pilot is a first replay of the whole log, which decides what the others are.
type pilot struct {
	summary     *summary.Summary
	olderTokens int // of input, to models before gpt-5.6
	hosted      int // requests that offer a hosted tool
	fit         *latency.Fit
	latency     []Latency
}

func (f *forecaster) takePilot(ctx context.Context) (*pilot, error) {
	p := new(pilot)
	var edited, logged latency.Profile
	summaries, err := f.run(ctx, f.log, []run.Variant{{Settings: f.base, Observe: run.Observers(p.observe, edited.Observe)}}, 0.05)
	if err != nil {
		return nil, err
	}
	p.summary = summaries[0]
	if err := p.summary.Err(); err != nil {
		return nil, err
	}
	if len(p.summary.Edits) == 0 {
		p.fit = edited.Fit()
		p.latency = []Latency{{"as logged", edited.Estimate(p.fit)}}
		return p, nil
	}
	// A logged time belongs to the request as it was sent.
	if summaries, err = f.run(ctx, f.log.Unedited(), []run.Variant{{Settings: f.base, Observe: logged.Observe}}, 0.1); err != nil {
		return nil, err
	}
	if p.fit = logged.Fit(); summaries[0].Err() == nil {
		p.latency = []Latency{{"as logged", logged.Estimate(p.fit)}}
	}
	p.latency = append(p.latency, Latency{"with the edits", edited.Estimate(p.fit)})
	return p, nil
}

// billed reports whether a call is part of the totals' cost.
func billed(c *run.Call) bool { return c.Counted && c.Result.Outcome == sim.Replayed }

func (p *pilot) observe(c *run.Call) error {
	if !billed(c) {
		return nil
	}
	if !c.Result.Model.Cache.Breakpoints {
		p.olderTokens += c.Result.Tokens.Input()
	}
	if offersHostedTool(c.Request.Tools) || slices.ContainsFunc(c.Request.Input, offersHostedTool) {
		p.hosted++
	}
	return nil
}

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

// olderShare returns the share of input tokens that go to models before gpt-5.6.
func (p *pilot) olderShare() float64 {
	return units.Ratio(float64(p.olderTokens), float64(p.summary.Tokens.Input))
}

// leftOut lists what the cost does not include.
func (p *pilot) leftOut() []string {
	r := p.summary.Requests
	among := func(n, all int) string {
		return fmt.Sprintf("%s of the log's %s", units.Count(n), units.Plural(all, "request"))
	}
	list := []string{"Fees for hosted tools, such as web search, and anything else that is not billed by the token."}
	if p.hosted > 0 {
		list[0] += " Such a tool is offered in " + among(p.hosted, r.Replayed) + "."
	}
	if r.LeftOut > 0 {
		list = append(list, "Traffic like "+among(r.LeftOut, r.Replayed+r.Rejected+r.LeftOut)+", which could not be priced.")
	}
	if r.Rejected > 0 {
		list = append(list, "Traffic like "+among(r.Rejected, r.Replayed+r.Rejected+r.LeftOut)+", which the API rejects free of charge.")
	}
	if r.Invalid > 0 {
		list = append(list, "Traffic like the "+units.Plural(r.Invalid, "broken line")+" that --skip-invalid passed over.")
	}
	if r.OutputUnknown == r.Replayed {
		list = append(list, "All output, since the log has no count of it.")
	} else if r.OutputUnknown > 0 {
		list = append(list, "Output like that of "+among(r.OutputUnknown, r.Replayed)+", which was not logged.")
	}
	return list
}
