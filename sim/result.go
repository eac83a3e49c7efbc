package sim

import (
	"time"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/lookup"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// An Outcome is what became of a request.
type Outcome uint8

// The outcomes. Only a Replayed request costs anything or touches the cache.
const (
	Replayed Outcome = iota
	Rejected         // the API refused it, or would
	LeftOut          // the simulator cannot price it
)

// String returns the outcome's name in JSON.
func (o Outcome) String() string { return [...]string{"replayed", "rejected", "left_out"}[o] }

// ColdMachine is the machine of a request that Config.MissRate diverts. It
// holds nothing and keeps nothing.
const ColdMachine = -1

// A Result is what happened to one request.
type Result struct {
	Outcome Outcome
	Reason  string // unless Replayed
	// Model is nil if the request was left out for naming none that is known.
	Model *catalog.Model

	// The rest is set if the request was Replayed.

	Tier  catalog.Tier
	Rates catalog.Rates
	// RegionalFee says that Rates include the fee for regional processing (B3).
	RegionalFee bool
	// Scope and Group identify the cache and the machines that the request
	// could reach (P5, R1). Machine is numbered within the group.
	Scope, Group prompt.Hash
	Machine      int

	Layout  prompt.Layout
	Plan    lookup.Plan
	Overlap billing.Overlap
	// Idle is how long the match had gone unused, or 0 while it has 12h coverage.
	Idle time.Duration
	// Readable is when the request's writes take effect (W3).
	Readable ttl.Time

	Tokens billing.Tokens
	Cost   billing.Cost
	// OutputKnown is false if the log gave no output count, so that the output's
	// cost is unknown rather than zero.
	OutputKnown bool
}
