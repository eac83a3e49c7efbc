package forecast

import (
	"context"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

const (
	// Growth may replay growthPasses times the log under one set of values, or
	// growthRequests if that is more.
	growthPasses   = 8
	growthRequests = 200_000
	// A sample is sampleWindows stretches of the log, and is held in memory.
	sampleWindows = 4
	maxSample     = 20_000 // requests
)

// sample returns the log itself if it can be replayed at all these loads within
// the budget. Otherwise it returns a few stretches of it, evenly spread over its
// requests and moved end to end.
func sample(ctx context.Context, log *run.Log, loads []float64) (*run.Log, error) {
	facts := log.Facts()
	affordable := int(float64(max(growthRequests, growthPasses*facts.Requests)) / floats.Sum(loads))
	if affordable >= facts.Requests {
		return log, nil
	}
	stride, length := facts.Requests/sampleWindows, min(affordable, maxSample)/sampleWindows
	var (
		kept     []*prompt.Request
		opened   = map[prompt.Hash]bool{}
		seen     int
		previous = facts.First
		skipped  time.Duration
	)
	err := log.Scan(ctx, func(r *prompt.Request) error {
		if into := seen%stride - (stride-length)/2; into < 0 || into >= length {
			skipped += r.Time.Sub(previous)
		} else {
			kept = append(kept, moved(r, -skipped, !opened[r.Thread]))
			opened[r.Thread] = true
		}
		seen, previous = seen+1, r.Time
		return nil
	})
	if err != nil || len(kept) == 0 {
		return log, err
	}
	facts.Requests, facts.First, facts.Last = len(kept), kept[0].Time, kept[len(kept)-1].Time
	return log.Derive(ctx, run.TrafficOf(kept, facts), log.Plan())
}

// moved returns a copy of a request at another time.
func moved(r *prompt.Request, by time.Duration, firstTurn bool) *prompt.Request {
	c := r.Clone()
	c.Time, c.FirstTurn = c.Time.Add(by), firstTurn
	for _, t := range []*ttl.Time{&c.End, &c.FirstToken} {
		if *t != 0 {
			*t = t.Add(by)
		}
	}
	return c
}
