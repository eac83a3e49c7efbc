package explain

import (
	"slices"
	"time"

	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/totals"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
	"github.com/cachecast/cachecast/ttl"
)

// Details are all that happened to one request.
type Details struct {
	Explanation
	Time time.Time `json:"time"`
	// Dated says that the log gave the time, with a date.
	Dated   bool   `json:"dated"`
	Outcome string `json:"outcome"`
	// Why is set if the request was rejected or left out, and then nothing below is.
	Why     string `json:"why,omitempty"`
	Model   string `json:"model,omitempty"`
	Router  string `json:"router,omitempty"`
	Machine int    `json:"machine"`
	// Match is the position of the longest boundary that was live on the machine.
	Match int `json:"match"`
	// Steps counts the boundaries of a model that caches on a grid, all of which
	// are looked up and written. It is 0 for breakpoints.
	Steps  int            `json:"steps"`
	Blocks []BlockDetails `json:"blocks"`
	summary.Figures
}

// AtMarker is the Boundary of a block with an explicit breakpoint.
const AtMarker = "marker"

// BlockDetails describe one block of the prompt, and the boundary at its end.
type BlockDetails struct {
	Path   string `json:"path"`
	Role   string `json:"role"`
	Tokens int    `json:"tokens"` // with the framing before it
	End    int    `json:"end"`
	// Boundary is "marker", "leading block", "message end" or "".
	Boundary string `json:"boundary,omitempty"`
	LookedUp bool   `json:"looked_up"`
	// State is "match", "live", "live on another machine", "being written",
	// "expired" or "".
	State string `json:"state,omitempty"`
	Write string `json:"write,omitempty"` // the TTL of a selected write
}

// Inspect is like Explain, but returns the call's details, which stay valid.
func (x *Explainer) Inspect(c *run.Call) *Details {
	if !x.count(c) {
		return skipped(c)
	}
	x.account(c)
	details := x.details()
	x.remember()
	return details
}

func skipped(c *run.Call) *Details {
	return &Details{
		Source: c.Request.Source, Causes: []Reason{},
		Time: c.Request.Time.UTC(), Outcome: c.Result.Outcome.String(), Why: c.Result.Reason,
	}
}

func (x *Explainer) details() *Details {
	s, res := &x.search, x.search.call.Result
	var one totals.Totals
	one.Add(res)
	d := &Details{
		Explanation: x.latest, Time: s.call.Request.Time.UTC(), Outcome: res.Outcome.String(), Figures: one.Figures(),
		Model: res.Model.Name, Router: s.call.Engine.Config().Policy(res.Model, s.call.Request).String(),
		Machine: res.Machine, Match: res.Overlap.Match,
	}
	d.Causes, d.Dated = slices.Clone(d.Causes), s.call.Request.Clock == prompt.Dated
	if res.Plan.Dense {
		d.Steps = len(res.Plan.Boundaries)
	}
	for i := range s.ends {
		end := &s.ends[i]
		block := BlockDetails{Path: end.Place().Path(s.call.Request), Tokens: int(end.Position) - s.start(i), End: int(end.Position)}
		if s.hasBlocks() {
			block.Role = s.call.Request.ItemAt(end.Item).Role.String()
		}
		if !res.Plan.Dense {
			s.describeBoundary(&block, end)
		}
		d.Blocks = append(d.Blocks, block)
	}
	return d
}

func (s *search) describeBoundary(block *BlockDetails, end *prompt.Boundary) {
	res, now := s.call.Result, s.call.Engine.Now()
	switch {
	case end.Marked:
		block.Boundary = AtMarker
	case end.Leading:
		block.Boundary = "leading block"
	case end.Eligible:
		block.Boundary = "message end"
	}
	if i := slices.IndexFunc(res.Plan.Boundaries, func(b prompt.Boundary) bool { return b.Key == end.Key }); i >= 0 {
		block.LookedUp, block.Write = true, res.Plan.Write(i).String()
	}
	here, anywhere := s.call.Engine.Breakpoint(end.Key)
	switch writer, _ := s.find(byWrite, end.Key); {
	case here.Live(now) && block.LookedUp && block.End == res.Overlap.Match:
		block.State = "match"
	case here.Live(now):
		block.State = "live"
	case now <= anywhere:
		block.State = "live on another machine"
	case writer != nil && now < writer.readable:
		block.State = "being written"
	case writer != nil || here != ttl.None:
		block.State = "expired"
	}
}
