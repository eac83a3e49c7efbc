package sim

import (
	"cmp"
	"time"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/router"
	"github.com/cachecast/cachecast/ttl"
)

// Rules is a set of cache rules.
type Rules uint8

// The rule sets.
const (
	Expected   Rules = iota // the best forecast of the bill
	Documented              // the letter of OpenAI's guide
	Ideal                   // the ceiling: one machine that keeps every block for nothing
)

// String returns the rule set's name on the command line.
func (r Rules) String() string { return [...]string{"expected", "documented", "ideal"}[r] }

// A Switch overrides a column of the catalog.
type Switch uint8

// The positions of a Switch.
const (
	ByModel Switch = iota
	On
	Off
)

// String returns the position's name on the command line.
func (s Switch) String() string { return [...]string{"default", "on", "off"}[s] }

// Config holds an engine's settings. Start from DefaultConfig.
type Config struct {
	Catalog      *catalog.Catalog
	Rules        Rules
	Routing      router.Policy
	LeadingWrite Switch        // W2
	SpillRate    int           // requests a minute for one machine; at least 1
	WriteDelay   time.Duration // W3
	ExtraLife    time.Duration // T1
	MissRate     float64       // share of requests sent to a cold machine (R5)
	Seed         uint64        // chooses those requests
	ZDR          bool          // zero data retention (O3)
	LatestPrices bool          // price dated requests as undated ones are
	// PerModel holds, by catalog name, what is known of single models. A setting
	// above that is not its zero value outranks it.
	PerModel map[string]Tuning
}

// A Tuning is what a log has shown of one model. A zero field says nothing.
type Tuning struct {
	Routing      router.Policy
	LeadingWrite Switch
	ExtraLife    time.Duration
	Lifetime     time.Duration // the longest that an idle entry without 12h coverage lasts
	MissRate     float64
}

// DefaultConfig returns the settings that best forecast a bill.
func DefaultConfig() Config {
	return Config{Catalog: catalog.Default(), SpillRate: catalog.SpillRate, WriteDelay: catalog.WriteDelay}
}

// Policy returns the router that a request to a model goes through. Spill needs
// the request's group, which is unknown where the log may have lost its key (R2).
func (c *Config) Policy(m *catalog.Model, r *prompt.Request) router.Policy {
	switch {
	case c.Rules == Ideal:
		return router.Single
	case c.Routing != router.Default:
		return c.Routing
	case c.PerModel[m.Name].Routing != router.Default:
		return c.PerModel[m.Name].Routing
	case c.Rules == Expected && (m.Cache.Breakpoints || r.Grade != prompt.Exact):
		return router.Affinity
	}
	return router.Spill
}

// WritesLeading reports whether implicit mode writes a model's leading developer block.
func (c *Config) WritesLeading(m *catalog.Model) bool {
	if given := cmp.Or(c.LeadingWrite, c.PerModel[m.Name].LeadingWrite); given != ByModel {
		return given == On
	}
	return c.Rules == Expected && m.Cache.LeadingWrite
}

// Lifetimes returns how long a request's entries last (T1, O3).
func (c *Config) Lifetimes(m *catalog.Model, o *prompt.Options) ttl.Lifetimes {
	inMemory := o.Retention == prompt.InMemory || o.Retention == "" && c.ZDR
	tuning := c.PerModel[m.Name]
	extra := cmp.Or(c.ExtraLife, tuning.ExtraLife)
	switch {
	case c.Rules == Ideal:
		return ttl.Endless()
	case m.Cache.Breakpoints:
		return ttl.Breakpoints(extra).AtMost(tuning.Lifetime)
	case m.Cache.Retention == catalog.ExtendedOnly, m.Cache.Retention == catalog.ExtendedDefault && !inMemory:
		return ttl.Extended(extra).AtMost(tuning.Lifetime)
	}
	return ttl.InMemory(extra).AtMost(tuning.Lifetime)
}

// PriceDate returns the time whose prices a request pays, or catalog.Latest.
func (c *Config) PriceDate(r *prompt.Request) int64 {
	if r.Clock == prompt.Dated && !c.LatestPrices {
		return int64(r.Time)
	}
	return catalog.Latest
}
