package workload

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// The limits of a workload.
const (
	maxRequests = 1_000_000_000
	maxTokens   = 1_000_000 // in one text
	maxHistory  = 4_000_000 // tokens in one conversation, or in the shared prefix
	maxPool     = 1_000_000 // customers, documents, or open conversations
	maxRepeats  = 10_000    // turns, or calls in a turn
	maxListed   = 100       // retrieved documents, preamble messages or labels
	maxEvents   = 200
	maxParts    = 50
	maxSpan     = 3660 * 24 * time.Hour
	// A tool or schema needs room for its own syntax, and is rendered in full.
	minDefinition, maxDefinition = 40, 20_000
)

// A shape holds a value for every field; the table of fields says what each means.
// Sizes are in tokens.
type shape struct {
	kind                    string
	seed                    uint64
	requests, conversations int
	duration, delay         time.Duration
	start                   ttl.Time
	arrivals                string
	gap                     time.Duration
	burst                   distribution

	api, model, tier, organization, region string
	mode, lifetime, retention, verbosity   string
	key                                    string
	efforts                                []string
	prewarm                                bool
	labels                                 []prompt.Label

	app, version, systemAs, breakpoint, toolOrder string
	system, tools, toolTokens, schema             int
	timestamp                                     bool
	preamble                                      []sharedMessage

	customers, customerTokens, documents int
	popularity                           popularity
	retrieved, documentTokens            distribution

	turns, user, answer, reasoning, calls, result distribution
	think, toolTime, firstToken                   distribution // in nanoseconds
	followUp                                      string
	forks                                         float64
	edits                                         edit.Set // of the context
	compactAt, summary                            int
}

// A sharedMessage is one message of the preamble.
type sharedMessage struct {
	role   prompt.Role
	tokens int
	marked bool
	ttl    ttl.TTL
}

// plain holds the defaults. Nothing in it is left to chance.
var plain = map[string]string{
	"seed": "1", "start": "2026-12-01T09:00:00Z", "arrivals": "steady", "gap": "10s", "burst": "1",
	"api": "responses", "model": "gpt-6.1-sol", "key": "none", "mode": "unset", "ttl": "unset", "retention": "unset",
	"version": "1", "system": "2000", "system_as": "developer", "breakpoint": "none",
	"tool_tokens": "150", "tool_order": "fixed",
	"customers": "1", "popularity": "cycle", "documents": "1000", "document_tokens": "500",
	"turns": "1", "user": "100", "answer": "100", "think": "30s", "follow_up": "message",
	"result": "500", "tool_time": "2s", "summary": "1000",
}

// kinds holds how each kind differs from plain.
var kinds = map[string]map[string]string{
	"plain": {},
	"judge": {
		"arrivals": "poisson", "rate": "10/m", "system": "2400", "schema": "80",
		"user": "lognormal(950,0.4)", "answer": "lognormal(120,0.4)", "first_token": "lognormal(600ms,0.3)",
	},
	"chat": {
		"arrivals": "poisson", "rate": "2/m", "system": "1500", "customers": "200", "popularity": "zipf(1)",
		"turns": "lognormal(5,0.7)", "user": "lognormal(60,0.8)", "answer": "lognormal(250,0.6)",
		"think": "lognormal(45s,1.3)", "first_token": "lognormal(600ms,0.3)",
	},
	"agent": {
		"arrivals": "poisson", "rate": "12/h", "system": "3000", "tools": "12", "effort": "medium",
		"turns": "lognormal(4,0.6)", "user": "lognormal(120,0.8)", "answer": "lognormal(300,0.6)",
		"reasoning": "lognormal(120,0.8)", "calls": "lognormal(6,0.7)", "result": "lognormal(500,1)",
		"think": "lognormal(2m,1.3)", "tool_time": "lognormal(2s,1)", "first_token": "lognormal(900ms,0.4)",
		"forks": "5%", "compact_at": "80000", "summary": "2000",
	},
	"rag": {
		"arrivals": "poisson", "rate": "10/m", "system": "1200", "popularity": "zipf(1.1)",
		"retrieved": "4", "document_tokens": "lognormal(600,0.4)",
		"user": "lognormal(40,0.6)", "answer": "lognormal(250,0.5)", "first_token": "lognormal(800ms,0.3)",
	},
	"batch": {
		"gap": "5s", "burst": "20", "tier": "batch", "system": "1800", "schema": "120",
		"user": "lognormal(400,0.6)", "answer": "lognormal(80,0.4)",
	},
}

// Kinds returns the names of the kinds of workload.
func Kinds() []string { return slices.Sorted(maps.Keys(kinds)) }

// newShape returns the defaults of the kind that settings name, under settings.
func newShape(settings []setting) shape {
	var s shape
	table := s.fields()
	for _, defaults := range []map[string]string{plain, kinds[s.with(settings).kind]} {
		for name, value := range defaults {
			if err := table[fieldIndex(name)].set(value); err != nil {
				panic("workload: a default: " + err.Error())
			}
		}
	}
	return s.with(settings)
}

func (s shape) with(settings []setting) shape {
	table := s.fields()
	for _, set := range settings {
		_ = table[set.field].set(set.value) // newSetting has tried it
	}
	return s
}

func (s *shape) check() error {
	inMessage := s.system > 0 && s.systemAs != "instructions"
	shared := s.tools*s.toolTokens + s.schema + s.system + s.customerTokens
	for _, m := range s.preamble {
		shared += m.tokens
	}
	switch {
	case shared > maxHistory:
		return fmt.Errorf("the shared prefix has %s tokens; want at most %s", units.Count(shared), units.Count(maxHistory))
	case len(s.labels) > maxListed:
		return fmt.Errorf("there are %d labels; want at most %d", len(s.labels), maxListed)
	case s.systemAs == "instructions" && s.api == "chat":
		return errors.New("the chat API has no instructions; set system_as to developer or system")
	case s.duration > 0 && s.delay >= s.duration:
		return errors.New("delay is not shorter than duration, so no request would be made")
	case s.timestamp && !inMessage:
		return errors.New("timestamp needs a system prompt that is a message; set system above 0, and system_as to developer")
	case s.breakpoint != "none" && !inMessage:
		return errors.New("breakpoint needs a system prompt that is a message; set system above 0, and system_as to developer")
	}
	return nil
}
