package explain

import (
	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// A Cause is one reason why tokens were not read from the cache.
type Cause uint8

// The causes: OpenAI's nine in the order of its guide (D1), those that only a
// simulator can see (D2), and two for a miss that the bill shows and the model
// did not expect. To add one, give it a row in causes. OpenAI's are in the order of
// [prompt.MissReason], which has their names.
const (
	ModelChanged Cause = iota
	KeyChanged
	TierChanged
	ToolsChanged
	FormatChanged
	EffortChanged
	VerbosityChanged
	Compacted
	InputChanged

	Expired
	Spilled
	InFlight
	BelowMinimum
	NoBreakpoint
	OutsideWindow
	TTLUpgrade
	InstructionsUncached

	PrefixBroken
	ProviderMiss
	FirstSeen
	causeCount
)

// causes gives each cause its name, what it means in a few words, and its fix (see fix.go).
var causes = [causeCount]struct {
	name, meaning string
	fix           func(*finding) fix
}{
	ModelChanged: {prompt.ModelChanged.String(), "another model", fixModel},
	KeyChanged: {prompt.KeyChanged.String(), "same prompt, another key",
		always("Send one prompt_cache_key for one prefix, unless the keys are there to keep customers apart.", edit.NoKey())},
	TierChanged:  {prompt.TierChanged.String(), "another service tier", fixTier},
	ToolsChanged: {prompt.ToolsChanged.String(), "other tools", fixTools},
	FormatChanged: {prompt.FormatChanged.String(), "another output format",
		always("Send the same output schema, with its properties in the same order, on every request that shares the prefix.")},
	EffortChanged: {prompt.EffortChanged.String(), "other reasoning settings", fixEffort},
	VerbosityChanged: {prompt.VerbosityChanged.String(), "another verbosity",
		always("Keep text.verbosity the same, and ask for the length in the last message.")},
	Compacted: {prompt.ContextCompacted.String(), "history replaced by a shorter one",
		always("Compaction starts a new prefix. It often pays anyway, since later prompts are shorter.")},
	InputChanged: {prompt.InputChanged.String(), "earlier messages changed", fixInput},

	Expired: {"expired", "idle for longer than the cache lasts", fixExpired},
	Spilled: {"spilled", "sent to a machine without the prefix", fixSpilled},
	InFlight: {"in_flight", "sent before the write was readable",
		always("Warm the prefix before a burst, or let one request finish before sending the rest.", edit.Prewarm())},
	BelowMinimum: {"below_minimum", "shared prefix too short to cache", fixMinimum},
	NoBreakpoint: {"no_breakpoint", "shared prefix never written", fixBreakpoint},
	OutsideWindow: {"outside_window", "cached too far back to be looked up",
		always("Too many boundaries lie after the cached one for it to be looked up. Add fewer a turn, or mark it and few others.",
			breakpoints(edit.AtLeading, edit.AtShared, edit.AtLast))},
	TTLUpgrade: {"ttl_upgrade", "written again, for 12 hours",
		always("Ask for one lifetime on a prefix from its first request: a 12h write over a 30m entry is billed again.",
			edit.TTL(ttl.Short))},
	InstructionsUncached: {"instructions_uncached", "this model never caches instructions", fixInstructions},

	PrefixBroken: {"prefix_broken", "the prompt's start keeps changing",
		always("These misses recur far more often than OpenAI's own, so the client is probably changing its prompt or its " +
			"prompt_cache_key. To see the text, record the calls with cachecast serve --upstream, and explain that log with --show-text.")},
	ProviderMiss: {"provider_miss", "OpenAI missed a prefix that it had", fixProvider},
	FirstSeen:    {"first_seen", "new content", always("New content: no change to the cache can save it.")},
}

// String returns the cause's name, which for OpenAI's nine is OpenAI's.
func (c Cause) String() string { return causes[c].name }

// Meaning says what happened, in a few words.
func (c Cause) Meaning() string { return causes[c].meaning }

// MarshalText returns the cause's name.
func (c Cause) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// Names returns the name of every cause, in order.
func Names() []string {
	names := make([]string, causeCount)
	for c := range causeCount {
		names[c] = c.String()
	}
	return names
}

// causeOf returns the cause that OpenAI reports as a reason.
func causeOf(reason prompt.MissReason) Cause { return ModelChanged + Cause(reason-prompt.ModelChanged) }

// changed reports whether the cause is a difference between two requests.
func (c Cause) changed() bool { return c <= InputChanged }

// timed reports whether a cause comes from when a request arrived.
func (c Cause) timed() bool { return c == Expired || c == InFlight }

// A Change is the kind of a cause. For a setting it is the two values, such as "low to high".
type Change string

// What a client did to its tools or schema.
const (
	ToolsReordered      Change = "tools reordered"
	ToolAdded           Change = "a tool added"
	ToolRemoved         Change = "a tool removed"
	ToolsDropped        Change = "all tools dropped"
	SchemaKeysReordered Change = "schema keys reordered"
	SchemaChanged       Change = "schema changed"
)

// What a client did to a text.
const (
	TextChanged   Change = "text changed"
	UUID          Change = "a UUID"
	Timestamp     Change = "a timestamp"
	Whitespace    Change = "whitespace"
	TextReordered Change = "text reordered"
	KeysReordered Change = "JSON keys in another order"
)

// What a client did to its messages.
const (
	HistoryTrimmed    Change = "history trimmed"
	HistoryRewritten  Change = "history rewritten"
	TurnRewritten     Change = "last turn rewritten"
	ResultsCleared    Change = "tool results cleared"
	NoteMoved         Change = "a note moved to the end"
	BlocksReordered   Change = "blocks reordered"
	MessagesReordered Change = "messages reordered"
	MessageInserted   Change = "a message inserted"
	MessageRemoved    Change = "a message removed"
	RoleChanged       Change = "role or name changed"
	BlocksSplit       Change = "text split or joined"
	ReasoningDropped  Change = "earlier reasoning dropped"
	PromptShrank      Change = "the prompt shrank"
	APIChanged        Change = "another API"
)

// Kinds of the other causes.
const (
	MarkerMoved  Change = "a marker that moved"
	BetweenSteps Change = "between the model's steps"
	RandomMiss   Change = "assumed by --miss-rate"
	RoundedDown  Change = "a read rounded down"
	// Reported is a change known only from the response's diagnostics or the session's own record.
	Reported Change = "as the log reports"
)
