package explain

import (
	"maps"
	"slices"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
)

// Where a log does not show the prompt, only the way in which unexpected misses recur tells an
// application that changes its prefix from OpenAI's own misses. Each conversation, and each
// client (an organization and model, alone and with each label), has a cumulative sum (CUSUM)
// of the evidence that its requests miss at 45% rather than at 10%. In real sessions the
// misses are 3% of pi's requests, 4 to 6% of Codex's, and a third of one opencode user's, most of
// whose reads stop at one count. A run of misses that reaches the alarm is the application's.
const (
	sameCountEvidence = 1.5  // ln(0.45/0.10), for a read that stops where a recent one did
	missEvidence      = 0.5  // for any other: a machine with an older turn stops anywhere
	hitEvidence       = -0.5 // ln(0.55/0.90)
	conversationAlarm = 6    // four such misses in a row
	clientAlarm       = 9    // a client has many more runs, and so more chances of a false alarm
	longStreak        = 8    // misses in a row, which leave no room for healthy traffic
	// runHorizon is how long a miss waits for others before it is taken to stand alone.
	runHorizon = units.Day
)

// Hindsight holds the requests whose miss proved only later to be one of many.
type Hindsight map[uint32]bool

// Hindsight returns what another Explainer needs to give each request of the same replay its
// final cause. Without it, the first few misses of a PrefixBroken run are each a ProviderMiss.
func (x *Explainer) Hindsight() Hindsight { return maps.Clone(x.recurrence.hindsight) }

// A recurrence follows the runs of unexpected misses.
type recurrence struct {
	runs      *memo.Horizon[prompt.Hash, *missRun] // by conversation or client
	waiting   []*miss                              // oldest first
	hindsight Hindsight
	// Of the request at hand: its miss, and the earlier ones that it has shown to recur.
	latest    *miss
	recurring []*miss
}

// A missRun is a group's misses since its evidence was last zero.
type missRun struct {
	evidence float64
	alarmed  bool
	reads    [3]int // where the latest reads stopped
	// usual is where most of them stopped, by Boyer and Moore's majority vote.
	usual, votes int
	streak       int     // misses since the last hit
	undecided    []*miss // until the alarm
}

func (r *missRun) add(read int, alarm float64) {
	evidence := missEvidence
	if r.evidence == 0 || slices.Contains(r.reads[:], read) {
		evidence = sameCountEvidence
	}
	if r.evidence == 0 {
		r.reads = [3]int{read, read, read}
	}
	r.reads = [3]int{read, r.reads[0], r.reads[1]}
	// With ceilings, a run ends soon after the application is fixed, and follows it if it changes.
	r.evidence = min(r.evidence+evidence, alarm)
	r.alarmed = r.alarmed || r.evidence >= alarm
	r.streak++
	switch {
	case r.votes == 0:
		r.usual, r.votes = read, 1
	case read == r.usual:
		r.votes = min(r.votes+1, longStreak)
	default:
		r.votes--
	}
}

// A miss is an unexpected miss that is not yet in any finding.
type miss struct {
	reason    Reason // as a ProviderMiss
	read      int
	avoidable billing.Amount
	origin    origin
	counted   bool
	settled   bool
}

func newRecurrence() recurrence {
	return recurrence{runs: memo.NewHorizon[prompt.Hash, *missRun](runHorizon), hindsight: Hindsight{}}
}

// eachGroup visits the request's conversation and clients.
func eachGroup(s *search, visit func(key prompt.Hash, isClient bool)) {
	visit(s.owner.Then(s.now.thread), false)
	client := s.owner.Then(prompt.HashString(s.now.model.Name))
	visit(client, true)
	for _, label := range s.call.Request.Labels {
		visit(client.Then(prompt.HashString(label.Name)).Then(prompt.HashString(label.Value)), true)
	}
}

// addHit counts a request that read about what the model expected.
func (c *recurrence) addHit(s *search) {
	if s.call.Request.Grade == prompt.Exact || !s.call.Request.Response.Usage.Cached.Known {
		return
	}
	eachGroup(s, func(key prompt.Hash, _ bool) {
		run, _ := c.runs.Get(key)
		if run == nil {
			return
		}
		run.evidence, run.streak = run.evidence+hitEvidence, 0
		if run.evidence <= 0 {
			c.runs.Delete(key)
		}
	})
}

// addMiss counts an unexpected miss, and reports whether such misses recur.
func (c *recurrence) addMiss(s *search, r *Reason) (recurs bool) {
	now := &miss{read: *r.Read, avoidable: r.Avoidable}
	eachGroup(s, func(key prompt.Hash, isClient bool) {
		run, _ := c.runs.Get(key)
		if run == nil {
			run = new(missRun)
		}
		c.runs.Put(s.now.time, key, run)
		if isClient {
			run.add(now.read, clientAlarm)
		} else {
			run.add(now.read, conversationAlarm)
		}
		run.undecided = append(run.undecided, now)
		if !run.alarmed {
			return
		}
		for _, m := range run.undecided {
			// A client may have healthy traffic too, whose few misses stop elsewhere.
			if isClient && m.read != run.usual && run.streak < longStreak {
				continue
			}
			if m == now {
				recurs = true
			} else {
				c.recurring = append(c.recurring, m)
			}
		}
		run.undecided = nil
	})
	c.latest = now
	return recurs
}

// hold keeps the miss of the request at hand, which is its first reason, if that may yet prove
// to recur. It gives the findings the earlier misses that have now been decided.
func (c *recurrence) hold(call *run.Call, reasons []Reason, to *findings) (held bool) {
	for _, s := range c.recurring {
		if !s.settled {
			c.hindsight[s.reason.later.serial] = true
			s.reason.Cause, s.reason.Avoidable = PrefixBroken, s.avoidable
			s.settle(to)
		}
	}
	for len(c.waiting) > 0 && (c.waiting[0].settled || call.Request.Time.Sub(c.waiting[0].reason.later.time) > runHorizon) {
		c.waiting[0].settle(to)
		c.waiting[0], c.waiting = nil, c.waiting[1:]
	}
	s := c.latest
	c.latest, c.recurring = nil, c.recurring[:0]
	if s == nil {
		return false
	}
	s.settled = reasons[0].Cause == PrefixBroken
	if !s.settled {
		s.reason, s.origin, s.counted = reasons[0], originOf(call.Request), call.Counted
		c.waiting = append(c.waiting, s)
	}
	return !s.settled
}

func (s *miss) settle(to *findings) {
	if s.counted && !s.settled {
		to.addReason(&s.reason).breaks.add(&s.reason, s.origin)
	}
	s.settled = true
}
