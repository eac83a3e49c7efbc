package run

import (
	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/internal/field"
	"github.com/cachecast/cachecast/internal/totals"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
)

// A Call is one request and what happened to it. It is valid only until the
// observer returns.
type Call struct {
	Request *prompt.Request // after edits
	// Original is the request before edits, or nil if an edit added it.
	Original *prompt.Request
	// Result's Tokens and Cost are the bill, which follows the log's counts where
	// the plan does. The rest of it, and Engine, are the model's.
	Result *sim.Result
	Engine *sim.Engine
	// Forecast is what the model alone expected Result.Tokens to be.
	Forecast billing.Tokens
	// Blind is Forecast without what the log's bill showed about the rules.
	Blind billing.Tokens
	// Edited says that an edit changed or added the request.
	Edited bool
	// Counted is false for a call that "warmup" or "where" leaves out of the totals.
	Counted bool

	logged    billing.Tokens
	hasLogged bool
}

// LoggedTokens returns how the log says that a replayed request was billed, if
// it has input and cached counts and no edit changed it.
func (c *Call) LoggedTokens() (billing.Tokens, bool) { return c.logged, c.hasLogged }

// Subject returns the call as the fields of "by" see it.
func (c *Call) Subject() field.Subject {
	return field.Subject{Request: c.Request, Model: c.Result.Model, Machine: c.Result.Machine}
}

// Observers returns one observer that calls each of several in turn.
func Observers(observers ...func(*Call) error) func(*Call) error {
	return func(c *Call) error {
		for _, observe := range observers {
			if err := observe(c); err != nil {
				return err
			}
		}
		return nil
	}
}

// Public adapts an observer of the Go API, which sees a copy of each call. It
// returns nil for nil.
func Public(observe func(*summary.Call) error) func(*Call) error {
	if observe == nil {
		return nil
	}
	return func(c *Call) error {
		r, res := c.Request, c.Result
		var one totals.Totals
		one.Add(res)
		copied := &summary.Call{
			Source: r.Source, Time: r.Time.UTC(), Model: field.Model(c.Subject()), Conversation: field.Conversation(c.Subject()),
			Labels: map[string]string{}, Outcome: res.Outcome.String(), Reason: res.Reason, Machine: res.Machine,
			Figures: one.Figures(), Edited: c.Edited, Counted: c.Counted,
		}
		for _, label := range r.Labels {
			copied.Labels[label.Name] = label.Value
		}
		if r.Origin != prompt.FromLog {
			copied.AddedBy = r.Origin.String()
		}
		return observe(copied)
	}
}
