package prompt

import "slices"

// Diagnostics is a response's prompt_cache_diagnostics (D1): how its request
// compared with the one that comparison_response_id named.
type Diagnostics struct {
	Type   DiagnosticsType
	Reason MissReason // of a CacheMiss
}

// DiagnosticsType is the outcome of a comparison. Append only.
type DiagnosticsType uint8

// The outcomes.
const (
	NoDiagnostics DiagnosticsType = iota // also a type that this release does not know
	CacheHit
	CacheMiss
	ComparisonNotFound
	DiagnosticsUnavailable
)

// MissReason is the API's reason for a CacheMiss. Append only.
type MissReason uint8

// The reasons.
const (
	NoReason MissReason = iota // also a reason that this release does not know
	ModelChanged
	KeyChanged
	TierChanged
	ToolsChanged
	FormatChanged
	EffortChanged
	VerbosityChanged
	ContextCompacted
	InputChanged
)

var (
	diagnosticsTypes = []string{"", "cache_hit", "cache_miss", "comparison_response_not_found", "unavailable"}
	missReasons      = []string{
		"", "model_changed", "prompt_cache_key_changed", "service_tier_changed", "tools_changed", "text_format_changed",
		"reasoning_effort_changed", "verbosity_changed", "context_compacted", "input_changed",
	}
)

// ParseDiagnostics reads a type and a reason as the API spells them.
func ParseDiagnostics(kind, reason string) Diagnostics {
	return Diagnostics{
		Type:   DiagnosticsType(max(0, slices.Index(diagnosticsTypes, kind))),
		Reason: MissReason(max(0, slices.Index(missReasons, reason))),
	}
}

// String returns the type as the API spells it.
func (t DiagnosticsType) String() string { return diagnosticsTypes[t] }

// String returns the reason as the API spells it.
func (r MissReason) String() string { return missReasons[r] }

// Events is a set of things that a session recorded between a request and the
// one before it in its conversation. Append only.
type Events uint8

// The events.
const (
	SwitchedModel Events = 1 << iota
	SwitchedEffort
	Compacted

	AllEvents = SwitchedModel | SwitchedEffort | Compacted
)

// Has reports whether the set holds any of events.
func (e Events) Has(events Events) bool { return e&events != 0 }
