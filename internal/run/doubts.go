package run

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/router"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
)

// Replay forecasts the log under the settings that it was opened with, and
// prices the other reading of each assumption that the result depends on. It is
// an error if no request could be replayed. The observers, if any, see every call.
func (l *Log) Replay(ctx context.Context, observers ...func(*Call) error) (*summary.Summary, error) {
	early := l.earlyDoubts(ctx)
	summaries, err := l.Run(ctx, append([]Variant{{Observe: Observers(observers...)}}, readings(Variant{}, early)...)...)
	if err != nil {
		return nil, err
	}
	s := summaries[0]
	if err := s.Err(); err != nil {
		return nil, err
	}
	late := slices.DeleteFunc(slices.Clone(s.Doubts), func(a summary.Assumption) bool { return slices.ContainsFunc(early, sameAs(a)) })
	others, err := l.Run(ctx, readings(Variant{}, late)...)
	if err != nil {
		return nil, err
	}
	assume(s, slices.Concat(early, late), slices.Concat(summaries[1:], others))
	return s, nil
}

// openingRequests is how many requests earlyDoubts looks at.
const openingRequests = 256

// earlyDoubts returns the doubts that the log's first requests raise. Most show
// by then, and their replays can share the first pass.
func (l *Log) earlyDoubts(ctx context.Context) []summary.Assumption {
	// Run will report any error that is met here.
	c, err := configure(l.settings)
	if err != nil {
		return nil
	}
	s, err := newSession(c, Variant{}, l.editEnv(ctx, Variant{}))
	if err != nil {
		return nil
	}
	seen, enough := 0, errors.New("enough requests")
	_ = l.Scan(ctx, func(r *prompt.Request) error {
		if seen++; seen > openingRequests {
			return enough
		}
		return s.Add(r)
	})
	return s.doubts()
}

// PriceDoubts replays a variant under each of its summary's Doubts, and puts
// those that move the result ahead of the summary's Assumptions.
func (l *Log) PriceDoubts(ctx context.Context, v Variant, s *summary.Summary) error {
	others, err := l.Run(ctx, readings(v, s.Doubts)...)
	if err == nil {
		assume(s, s.Doubts, others)
	}
	return err
}

// readings returns a variant under the other reading of each doubt.
func readings(v Variant, doubts []summary.Assumption) []Variant {
	others := make([]Variant, len(doubts))
	for i, doubt := range doubts {
		others[i] = Variant{Name: v.Name, Settings: v.Settings.With(doubt.Settings), Parts: v.Parts}
	}
	return others
}

// assume lists each of s's Doubts that moves the result. results are those of
// priced, which holds the doubts in any order.
func assume(s *summary.Summary, priced []summary.Assumption, results []*summary.Summary) {
	var moving []summary.Assumption
	for _, a := range s.Doubts {
		other := results[slices.IndexFunc(priced, sameAs(a))]
		a.HitRatio, a.InputUSD, a.TotalUSD = other.HitRatio, other.Cost.Input, other.Cost.Total
		// Busy traffic always gets the other router, if only to show that it is no worse.
		if a.Name == "routing" || moves(a, s.Figures) {
			moving = append(moving, a)
		}
	}
	s.Assumptions = append(moving, s.Assumptions...)
}

func sameAs(a summary.Assumption) func(summary.Assumption) bool {
	return func(other summary.Assumption) bool { return maps.Equal(a.Settings, other.Settings) }
}

// doubts lists the other readings of the assumptions that the user left to us,
// and that some request depended on.
func (s *Session) doubts() []summary.Assumption {
	var doubts []summary.Assumption
	doubt := func(depended bool, name, value, reading string) {
		if depended {
			doubts = append(doubts, summary.Assumption{Name: name, Reading: reading, Settings: Settings{name: value}})
		}
	}
	if s.config.engine.LeadingWrite == sim.ByModel {
		doubt(s.leadingMattered[sim.On], "leading_write", "on", "implicit mode also writes the leading developer block")
		doubt(s.leadingMattered[sim.Off], "leading_write", "off", "implicit mode does not write the leading developer block")
	}
	doubt(s.engine.Crowded(router.Affinity), "routing", "spill", "busy traffic overflows blind to the cache")
	doubt(s.engine.Crowded(router.Spill), "routing", "affinity", "busy traffic is routed to its cache")
	return doubts
}

// moves reports whether another reading changes the input cost by a thousandth or more.
func moves(a summary.Assumption, f summary.Figures) bool {
	change := max(a.InputUSD-f.Cost.Input, f.Cost.Input-a.InputUSD)
	return change > 0 && change >= f.Cost.Input/1000
}
