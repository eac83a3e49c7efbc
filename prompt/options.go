package prompt

import (
	"strings"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/ttl"
)

// Options are a request's settings. An empty string is a setting left out.
type Options struct {
	// The scope (P5), as logged. Model and Tier are the response's if it names them.
	Organization, Region, Model, Key, Tier string

	// Hidden settings, which change the prefix from its start (P4).
	Effort, Verbosity string
	SerialCalls       bool // parallel_tool_calls is false
	JSONObject        bool // the output format is json_object, which has no schema
	Pro               bool // reasoning.mode is "pro"

	// ReasoningContext is reasoning.context: "current_turn" or "all_turns".
	ReasoningContext string
	// Retention is prompt_cache_retention: InMemory or Extended.
	Retention string

	API        API
	ToolChoice ToolChoice

	// HasCacheOptions says that prompt_cache_options is present. It holds the
	// three fields that follow.
	HasCacheOptions bool
	Explicit        bool
	TTL             ttl.TTL
	Prewarm         bool
}

// Regional reports whether the request is processed in one region (B3).
func (o *Options) Regional() bool { return o.Region != "" && !strings.EqualFold(o.Region, "global") }

// EffortOn returns the reasoning effort that a model gives the request: the one
// asked for, or else the model's default (P3).
func (o *Options) EffortOn(model *catalog.Model) string {
	if o.Effort == "" {
		return model.DefaultEffort
	}
	return o.Effort
}

// SetServedTier takes the service tier that a response names, if any (P5). A
// background window stays, since the API reports it as the standard tier.
func (o *Options) SetServedTier(name string) {
	if name == "" || name == o.Tier {
		return
	}
	if asked, _ := catalog.ParseTier(o.Tier); asked.IsBackground() {
		if served, known := catalog.ParseTier(name); known && served == catalog.Standard {
			return
		}
	}
	o.Tier = name
}

// The values of Options.Retention.
const (
	InMemory = "in_memory"
	Extended = "24h"
)

// API is the endpoint that a request was sent to. Append only.
type API uint8

// The endpoints.
const (
	Responses API = iota
	Chat
)

// ToolChoice is the shape of tool_choice. It never changes a prefix (P3), but
// older models bill a few tokens for it. Append only.
type ToolChoice uint8

// The shapes of tool_choice.
const (
	ChooseAuto ToolChoice = iota // also allowed_tools
	ChooseNone
	ChooseRequired
	ChooseNamed
)
