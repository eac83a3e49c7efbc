package explain

import (
	"context"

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
	p, changes := divergenceOf(a, b), settingChanges(a, b)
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

// Compare replays a log of two requests, and explains them as one conversation. It returns
// nil if there are fewer, as when one is a duplicate. If the first is not replayed, the
// details are its own.
func Compare(ctx context.Context, log *run.Log, o Options) (*Pair, error) {
	x := New(o)
	var first Snapshot
	var pair *Pair
	_, err := log.Run(ctx, run.Variant{Observe: func(c *run.Call) error {
		if c.Request.Origin != prompt.FromLog || pair != nil {
			return x.Observe(c)
		}
		joined := *c
		joined.Request = c.Request.Clone()
		joined.Request.Thread, joined.Request.Conversation = 1, "pair"
		details := x.Inspect(&joined)
		switch {
		case c.Result.Outcome != sim.Replayed:
			pair = &Pair{Details: details}
		case first.record == nil:
			first = Snap(&joined)
		default:
			pair = &Pair{Details: details, Differences: Differences(first, Snap(&joined), o)}
		}
		return nil
	}})
	if err != nil || pair == nil {
		return nil, err
	}
	pair.Report = x.Report()
	return pair, nil
}
