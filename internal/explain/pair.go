package explain

import (
	"cmp"

	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
)

// A Snapshot is a replayed request, kept to compare later ones with. It holds
// no more than the request's settings and references to its items.
type Snapshot struct{ record *record }

// Snap returns the snapshot of a call that was replayed.
func Snap(c *run.Call) Snapshot { return Snapshot{newRecord(c, nil, nil)} }

// Differences returns each of OpenAI's nine reasons that holds between an
// earlier request and a later one, in the guide's order (D1), with its place and
// no tokens. There are none if the later one is the earlier, or only adds to it.
func Differences(earlier, later Snapshot, o Options) []Reason {
	a, b := earlier.record, later.record
	p, changes := partingOf(a, b), settingChanges(a, b)
	if p.earlier < a.items {
		more, _ := messageChanges(a, b, p)
		changes = append(changes, more...)
	}
	reasons := make([]Reason, len(changes))
	for i, cause := range changes {
		reasons[i] = Reason{Cause: cause, ComparedWith: &a.source, earlier: a, later: b}
		reasons[i].locate(p)
		reasons[i].reveal(o)
	}
	return reasons
}

// A Pair is the details of a request that follows another on a cold cache, and
// every difference between the two, whether or not it cost anything.
type Pair struct {
	*Details
	Differences []Reason `json:"differences"`
	// Report covers the two requests.
	Report *Report `json:"-"`
}

// Compare sends two requests, as one conversation. Unless both have logged
// times, they are just far enough apart for the first's writes to be readable.
func Compare(first, second *prompt.Request, config sim.Config, o Options) Pair {
	engine, x := sim.New(config), New(o)
	second = second.Clone()
	if first.Clock == prompt.Assumed || second.Clock == prompt.Assumed {
		second.Time = first.Time.Add(config.WriteDelay)
	}
	second.Thread, second.Conversation = first.Thread, cmp.Or(second.Conversation, "pair")
	arrive := func(r *prompt.Request) *run.Call {
		res := engine.Arrive(r)
		return &run.Call{Request: r, Result: res, Forecast: res.Tokens, Engine: engine, Counted: true}
	}
	call := arrive(first)
	if x.Explain(call) == nil {
		return Pair{Details: skipped(call)}
	}
	earlier := Snap(call)
	call = arrive(second)
	pair := Pair{Details: x.Inspect(call)}
	if call.Result.Outcome == sim.Replayed {
		pair.Differences = Differences(earlier, Snap(call), o)
	}
	pair.Report = x.Report()
	return pair
}
