package workload

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/suggest"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/ttl"
)

// A Field is one thing that can be said of a workload. Flags, YAML, events and
// the JSON Schema all read the one table of them.
type Field struct {
	Name  string // such as "tool_tokens"
	Value string // the form of a value, such as "TOKENS" or "fixed|reversed"; "" for a switch
	Help  string

	fixed bool // no event can change it
	set   func(s *shape, value string) error
}

const labelsField = "labels"

var fields = slices.Concat(
	fixed(
		choice("kind", Kinds(), "whose defaults to start from",
			func(s *shape) *string { return &s.kind }),
		define("seed", "N", "the seed of all chance", parseSeed,
			func(s *shape) *uint64 { return &s.seed }),
		define("requests", "N", "stop after this many requests (1000 if nothing else ends it)", count(1, maxRequests),
			func(s *shape) *int { return &s.requests }),
		define("conversations", "N", "open no more conversations than this", count(1, maxRequests),
			func(s *shape) *int { return &s.conversations }),
		define("duration", "DURATION", "stop this long after the start", parseSpan,
			func(s *shape) *time.Duration { return &s.duration }),
		define("start", "TIME", "when the traffic starts", parseStart,
			func(s *shape) *ttl.Time { return &s.start }),
		define("delay", "DURATION", "from the start to the first arrival", units.ParseDuration,
			func(s *shape) *time.Duration { return &s.delay }),
		choice("api", []string{"responses", "chat"}, "the endpoint",
			func(s *shape) *string { return &s.api }),
	),
	[]Field{
		choice("arrivals", []string{"steady", "poisson", "bursty", "daily", "weekly"}, "how arrivals are spaced",
			func(s *shape) *string { return &s.arrivals }),
		define("rate", "RATE", "mean arrivals in a second, minute, hour or day, such as 30/m", parseRate,
			func(s *shape) *time.Duration { return &s.gap }),
		define("gap", "DURATION", "mean time between arrivals, in place of rate", parseSpan,
			func(s *shape) *time.Duration { return &s.gap }),
		define("burst", "N~", "conversations that each arrival opens at once", counts(1, maxPool),
			func(s *shape) *distribution { return &s.burst }),

		define("model", "NAME", "the model", parseName,
			func(s *shape) *string { return &s.model }),
		define("tier", "NAME", "service_tier", parseTier,
			func(s *shape) *string { return &s.tier }),
		define("organization", "NAME", "the organization", parseName,
			func(s *shape) *string { return &s.organization }),
		define("region", "NAME", "the region", parseName,
			func(s *shape) *string { return &s.region }),
		choice("mode", []string{"unset", "implicit", "explicit"}, "prompt_cache_options.mode",
			func(s *shape) *string { return &s.mode }),
		choice("ttl", []string{"unset", "30m", "12h"}, "prompt_cache_options.ttl",
			func(s *shape) *string { return &s.lifetime }),
		define("prewarm", "", "set prompt_cache_options.prewarm, and have no output", units.ParseSwitch,
			func(s *shape) *bool { return &s.prewarm }),
		choice("retention", []string{"unset", "in_memory", "24h"}, "prompt_cache_retention",
			func(s *shape) *string { return &s.retention }),
		choice("key", []string{"none", "shared", "customer", "conversation"}, "what has its own prompt_cache_key",
			func(s *shape) *string { return &s.key }),
		define("effort", "LEVEL,...", "reasoning effort; several are used in rotation, one a turn", parseEfforts,
			func(s *shape) *[]string { return &s.efforts }),
		choice("verbosity", []string{"low", "medium", "high"}, "the verbosity",
			func(s *shape) *string { return &s.verbosity }),
		{Name: labelsField, Value: "NAME=VALUE", Help: "a label for every request; may be repeated", set: setLabel},

		define("app", "NAME", "workloads with one name share their prompts, tools and documents", parseName,
			func(s *shape) *string { return &s.app }),
		define("system", "TOKENS", "the system prompt; 0 for none", textSize,
			func(s *shape) *int { return &s.system }),
		define("version", "NAME", "another version is another system prompt", parseName,
			func(s *shape) *string { return &s.version }),
		choice("system_as", []string{"developer", "system", "instructions"}, "how the system prompt is sent",
			func(s *shape) *string { return &s.systemAs }),
		choice("breakpoint", []string{"none", "system", "system@30m", "system@12h"}, "a marker at the end of the system prompt",
			func(s *shape) *string { return &s.breakpoint }),
		define("timestamp", "", "put the current time ahead of the system prompt", units.ParseSwitch,
			func(s *shape) *bool { return &s.timestamp }),
		define("preamble", "ROLE:TOKENS,...", "shared messages after the system prompt; @, @30m or @12h marks one", parsePreamble,
			func(s *shape) *[]sharedMessage { return &s.preamble }),
		define("tools", "N", "function definitions", count(0, len(toolVerbs)*len(toolNouns)),
			func(s *shape) *int { return &s.tools }),
		define("tool_tokens", "TOKENS", "each definition", count(minDefinition, maxDefinition),
			func(s *shape) *int { return &s.toolTokens }),
		choice("tool_order", []string{"fixed", "reversed", "shuffled"}, "shuffled is anew for each request",
			func(s *shape) *string { return &s.toolOrder }),
		define("schema", "TOKENS", "the output schema; 0 for none", optional(minDefinition, maxDefinition),
			func(s *shape) *int { return &s.schema }),

		define("customers", "N", "customers, who each have a label", count(1, maxPool),
			func(s *shape) *int { return &s.customers }),
		define("customer_tokens", "TOKENS", "each customer's own developer message, after the preamble", textSize,
			func(s *shape) *int { return &s.customerTokens }),
		define("documents", "N", "documents to retrieve from", count(1, maxPool),
			func(s *shape) *int { return &s.documents }),
		define("retrieved", "N~", "documents sent ahead of each user message", counts(0, maxListed),
			func(s *shape) *distribution { return &s.retrieved }),
		define("document_tokens", "TOKENS~", "each document", counts(minText, maxTokens),
			func(s *shape) *distribution { return &s.documentTokens }),
		define("popularity", "LAW", "of customers and documents: cycle, uniform or zipf(EXPONENT)", parsePopularity,
			func(s *shape) *popularity { return &s.popularity }),

		define("turns", "N~", "user messages in a conversation", counts(1, maxRepeats),
			func(s *shape) *distribution { return &s.turns }),
		define("user", "TOKENS~", "each user message", counts(minText, maxTokens),
			func(s *shape) *distribution { return &s.user }),
		choice("follow_up", []string{"message", "extend"}, "extend adds to the last user message, and drops the answer",
			func(s *shape) *string { return &s.followUp }),
		define("answer", "TOKENS~", "each answer", counts(0, maxTokens),
			func(s *shape) *distribution { return &s.answer }),
		define("reasoning", "TOKENS~", "reasoning before each answer or call", counts(0, maxTokens),
			func(s *shape) *distribution { return &s.reasoning }),
		define("think", "DURATION~", "from an answer to the next user message", parseDurations,
			func(s *shape) *distribution { return &s.think }),
		define("calls", "N~", "tool calls in a turn, each followed by a request", counts(0, maxRepeats),
			func(s *shape) *distribution { return &s.calls }),
		define("result", "TOKENS~", "each tool result", counts(minText, maxTokens),
			func(s *shape) *distribution { return &s.result }),
		define("tool_time", "DURATION~", "from a call to the request with its result", parseDurations,
			func(s *shape) *distribution { return &s.toolTime }),
		define("first_token", "DURATION~", "time to the first token; with 0, replies take no time", parseDurations,
			func(s *shape) *distribution { return &s.firstToken }),
		define("forks", "SHARE", "the chance that a conversation forks between two turns", units.ParseShare,
			func(s *shape) *float64 { return &s.forks }),
		byEdit(edit.Window(1, 1).Definition(), func(s *shape) *edit.Edit { return &s.window }),
		byEdit(edit.Prune(1, 1).Definition(), func(s *shape) *edit.Edit { return &s.prune }),
		byEdit(edit.Clip(1).Definition(), func(s *shape) *edit.Edit { return &s.clip }),
		define("compact_at", "TOKENS", "compact a history that has reached this size, by a billed call; 0 for never", count(0, maxHistory),
			func(s *shape) *int { return &s.compactAt }),
		define("summary", "TOKENS", "what a compacted history becomes", count(minText, maxTokens),
			func(s *shape) *int { return &s.summary }),
	},
)

// Fields returns every field. A Value that ends in ~ may be a distribution.
func Fields() []Field { return slices.Clone(fields) }

// Switch reports whether the field is only on or off.
func (f *Field) Switch() bool { return f.Value == "" }

// Choices returns the field's values, if it has only a few.
func (f *Field) Choices() []string {
	if !strings.Contains(f.Value, "|") {
		return nil
	}
	return strings.Split(f.Value, "|")
}

func define[T any](name, value, help string, parse func(string) (T, error), in func(*shape) *T) Field {
	return Field{Name: name, Value: value, Help: help, set: func(s *shape, text string) (err error) {
		*in(s), err = parse(text)
		return err
	}}
}

func choice(name string, choices []string, help string, in func(*shape) *string) Field {
	return define(name, strings.Join(choices, "|"), help, oneOf(choices...), in)
}

// byEdit returns the field that has the client make an edit of the context.
func byEdit(d *edit.Definition, in func(*shape) *edit.Edit) Field {
	return define(d.Name, d.Value, d.Help, func(value string) (edit.Edit, error) { return d.Parse(value, catalog.Default()) }, in)
}

func fixed(list ...Field) []Field {
	for i := range list {
		list[i].fixed = true
	}
	return list
}

var errUnknownField = errors.New("unknown workload field")

// fieldNamed finds a field by its name or its flag.
func fieldNamed(name string) (*Field, error) {
	spelled := strings.ReplaceAll(name, "-", "_")
	if i := slices.IndexFunc(fields, func(f Field) bool { return f.Name == spelled }); i >= 0 {
		return &fields[i], nil
	}
	return nil, unknownField(name)
}

// unknownField suggests a field, or one of the other keys that could stand there.
func unknownField(name string, others ...string) error {
	for _, f := range fields {
		others = append(others, f.Name)
	}
	return fmt.Errorf("%w %.80q; %s", errUnknownField, name, suggest.Hint(name, others))
}

func isField(name string) bool {
	_, err := fieldNamed(name)
	return err == nil
}

func takesList(name string) bool {
	f, err := fieldNamed(name)
	return err == nil && strings.HasSuffix(f.Value, ",...")
}
