package forecast

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
	"github.com/cachecast/cachecast/ttl"
)

const (
	// A window has blocks of about an hour, or leastBlocks shorter ones.
	leastBlocks = 24
	// longestLog bounds the blocks of one replay at a few megabytes.
	longestLog = 5 * 366 * units.Day
	// A warm-up may take one part in warmupShare of the log's time.
	warmupShare = 3
)

// A window is the part of a log that a forecast learns from, cut into equal
// blocks of time.
type window struct {
	start  ttl.Time
	span   time.Duration // positive
	blocks int
	// covers is the time that the span stands for. It is longer only by --covers.
	covers time.Duration
	dated  bool

	// warmup is the start of the log, which only fills the cache.
	warmup time.Duration
	// wanted is the warm-up that would leave no trace of the cold start. It is 0
	// if the cache really was cold, or if the costs are the log's own.
	wanted time.Duration
	// isJob says that the cache expires in the time that covers adds to the log.
	isJob bool
}

// newWindow chooses the window of a log, given its first pass.
func newWindow(log *run.Log, s *firstPass, o Options) (window, error) {
	facts, whole, given := log.Facts(), s.summary, log.Plan().Given
	if r := whole.Requests; 2*r.Untimed > min(r.Replayed, facts.Requests) && !plan.Interval.In(given) && o.Covers == 0 {
		return window{}, fmt.Errorf("the log gives no time for %s, so its rate is unknown; say how much time it is all the traffic of "+
			"with --covers, or how far apart requests are with --interval", units.Plural(r.Untimed, "request"))
	}
	logged := facts.Last.Sub(facts.First)
	switch {
	case logged > longestLog || logged < 0:
		return window{}, fmt.Errorf("the log runs from %s to %s; want at most five years",
			facts.First.UTC().Format(time.DateOnly), facts.Last.UTC().Format(time.DateOnly))
	case logged == 0 && o.Covers == 0:
		return window{}, errors.New("the log has only one instant, so its rate is unknown; " +
			"say how much time it is all the traffic of with --covers")
	case o.Covers > 0 && o.Covers < logged:
		return window{}, fmt.Errorf("--covers is %s; want at least the %s from the log's first request to its last",
			units.Duration(o.Covers), units.Duration(logged))
	}
	// The last request stands for one more gap.
	length := max(time.Millisecond, logged+logged/time.Duration(max(1, facts.Requests-1)))
	w := window{dated: whole.Period.Dated, wanted: catalog.ShortLife}
	if whole.Tokens.Write12h > 0 {
		w.wanted = catalog.LongLife
	}
	w.isJob = o.Covers-logged > w.wanted
	if w.isJob || s.isBill() {
		w.wanted = 0
	}
	if plan.Warmup.In(given) {
		w.warmup = log.Plan().Warmup
	} else {
		for _, warmup := range []time.Duration{catalog.ShortLife, catalog.LongLife} {
			if warmup <= w.wanted && canSpare(whole, warmup) {
				w.warmup = warmup
			}
		}
	}
	w.start, w.span = facts.First.Add(w.warmup), max(time.Millisecond, length-w.warmup)
	w.covers = max(w.span, o.Covers-w.warmup)
	w.blocks = max(leastBlocks, int(math.Round(w.span.Hours())))
	return w, nil
}

// canSpare reports whether a warm-up leaves most of a replay's time and requests.
func canSpare(s *summary.Summary, warmup time.Duration) bool {
	early := 0
	for _, step := range s.Timeline {
		if step.Start.Sub(s.Period.Start) < warmup {
			early += step.Requests.Replayed
		}
	}
	return warmupShare*warmup <= s.Period.Duration() && 2*early <= s.Requests.Replayed
}

// estimatesCold reports whether replay's estimate of a warm start stands in for a warm-up.
func (w window) estimatesCold() bool { return w.warmup == 0 && w.wanted > 0 }

// block returns the block that holds a time.
func (w window) block(t ttl.Time) int {
	return max(0, min(w.blocks-1, int(float64(t.Sub(w.start))/float64(w.span)*float64(w.blocks))))
}

// blockOf returns the block for a conversation that opens with r. When the log
// is one short job in a longer time, how it paces itself says nothing of how
// much the next job will differ, so its conversations are dealt out at random.
func (w window) blockOf(r *prompt.Request) int {
	if w.isJob && w.span < nearlyADay {
		return int(r.Thread % prompt.Hash(w.blocks))
	}
	return w.block(r.Time)
}

// middle returns the time in the middle of a block.
func (w window) middle(block int) ttl.Time {
	return w.start.Add(time.Duration((float64(block) + 0.5) / float64(w.blocks) * float64(w.span)))
}

// end returns when the period to forecast begins.
func (w window) end() ttl.Time { return w.start.Add(w.covers) }
