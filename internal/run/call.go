package run

import (
	"github.com/cachecast/cachecast/internal/field"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
)

// A Call is one request and what happened to it. It is valid only until the
// observer returns.
type Call struct {
	Request *prompt.Request // after edits
	// Original is the request before edits, or nil if an edit added it.
	Original *prompt.Request
	Result   *sim.Result
	Engine   *sim.Engine
	// Edited says that an edit changed or added the request.
	Edited bool
	// Counted is false for a call that "warmup" or "where" leaves out of the totals.
	Counted bool
}

func (c *Call) subject() field.Subject {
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
