package workload

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/suggest"
	"github.com/cachecast/cachecast/internal/units"
)

// A Field is one thing that can be said of a workload. Flags, YAML, events and
// the JSON Schema all read the one table of them.
type Field struct {
	Name  string // such as "tool_tokens"
	Value string // the form of a value, such as "TOKENS" or "fixed|reversed"; "" for a switch
	Help  string

	fixed bool // no event can change it
	set   func(value string) error
}

const labelsField = "labels"

// fields describes every field. Its set functions are not for use.
var fields = new(shape).fields()

// fields returns the table of fields, each of which sets its part of s.
func (s *shape) fields() []Field {
	return slices.Concat(
		fixed(
			choice("kind", Kinds(), "whose defaults to start from", &s.kind),
			define("seed", "N", "the seed of all chance", parseSeed, &s.seed),
			define("requests", "N", "stop after this many requests (1000 if nothing else ends it)", count(1, maxRequests), &s.requests),
			define("conversations", "N", "open no more conversations than this", count(1, maxRequests), &s.conversations),
			define("duration", "DURATION", "stop this long after the start", parseSpan, &s.duration),
			define("start", "TIME", "when the traffic starts", parseStart, &s.start),
			define("delay", "DURATION", "from the start to the first arrival", units.ParseDuration, &s.delay),
			choice("api", []string{"responses", "chat"}, "the endpoint", &s.api),
		),
		[]Field{
			choice("arrivals", []string{"steady", "poisson", "bursty", "daily", "weekly"}, "how arrivals are spaced", &s.arrivals),
			define("rate", "RATE", "mean arrivals in a second, minute, hour or day, such as 30/m", parseRate, &s.gap),
			define("gap", "DURATION", "mean time between arrivals, in place of rate", parseSpan, &s.gap),
			define("burst", "N~", "conversations that each arrival opens at once", counts(1, maxPool), &s.burst),

			define("model", "NAME", "the model", parseName, &s.model),
			define("tier", "NAME", "service_tier", parseTier, &s.tier),
			define("organization", "NAME", "the organization", parseName, &s.organization),
			define("region", "NAME", "the region", parseName, &s.region),
			choice("mode", []string{"unset", "implicit", "explicit"}, "prompt_cache_options.mode", &s.mode),
			choice("ttl", []string{"unset", "30m", "12h"}, "prompt_cache_options.ttl", &s.lifetime),
			define("prewarm", "", "set prompt_cache_options.prewarm, and have no output", units.ParseSwitch, &s.prewarm),
			choice("retention", []string{"unset", "in_memory", "24h"}, "prompt_cache_retention", &s.retention),
			choice("key", []string{"none", "shared", "customer", "conversation"}, "what has its own prompt_cache_key", &s.key),
			define("effort", "LEVEL,...", "reasoning effort; several are used in rotation, one a turn", parseEfforts, &s.efforts),
			choice("verbosity", []string{"low", "medium", "high"}, "the verbosity", &s.verbosity),
			{Name: labelsField, Value: "NAME=VALUE", Help: "a label for every request; may be repeated", set: s.setLabel},

			define("app", "NAME", "workloads with one name share their prompts, tools and documents", parseName, &s.app),
			define("system", "TOKENS", "the system prompt; 0 for none", textSize, &s.system),
			define("version", "NAME", "another version is another system prompt", parseName, &s.version),
			choice("system_as", []string{"developer", "system", "instructions"}, "how the system prompt is sent", &s.systemAs),
			choice("breakpoint", []string{"none", "system", "system@30m", "system@12h"}, "a marker at the end of the system prompt",
				&s.breakpoint),
			define("timestamp", "", "put the current time ahead of the system prompt", units.ParseSwitch, &s.timestamp),
			define("preamble", "ROLE:TOKENS,...", "shared messages after the system prompt; @, @30m or @12h marks one",
				parsePreamble, &s.preamble),
			define("tools", "N", "function definitions", count(0, len(toolVerbs)*len(toolNouns)), &s.tools),
			define("tool_tokens", "TOKENS", "each definition", count(minDefinition, maxDefinition), &s.toolTokens),
			choice("tool_order", []string{"fixed", "reversed", "shuffled"}, "shuffled is anew for each request", &s.toolOrder),
			define("schema", "TOKENS", "the output schema; 0 for none", optional(minDefinition, maxDefinition), &s.schema),

			define("customers", "N", "customers, who each have a label", count(1, maxPool), &s.customers),
			define("customer_tokens", "TOKENS", "each customer's own developer message, after the preamble", textSize, &s.customerTokens),
			define("documents", "N", "documents to retrieve from", count(1, maxPool), &s.documents),
			define("retrieved", "N~", "documents sent ahead of each user message", counts(0, maxListed), &s.retrieved),
			define("document_tokens", "TOKENS~", "each document", counts(minText, maxTokens), &s.documentTokens),
			define("popularity", "LAW", "of customers and documents: cycle, uniform or zipf(EXPONENT)", parsePopularity, &s.popularity),

			define("turns", "N~", "user messages in a conversation", counts(1, maxRepeats), &s.turns),
			define("user", "TOKENS~", "each user message", counts(minText, maxTokens), &s.user),
			choice("follow_up", []string{"message", "extend"}, "extend adds to the last user message, and drops the answer", &s.followUp),
			define("answer", "TOKENS~", "each answer", counts(0, maxTokens), &s.answer),
			define("reasoning", "TOKENS~", "reasoning before each answer or call", counts(0, maxTokens), &s.reasoning),
			define("think", "DURATION~", "from an answer to the next user message", parseDurations, &s.think),
			define("calls", "N~", "tool calls in a turn, each followed by a request", counts(0, maxRepeats), &s.calls),
			define("result", "TOKENS~", "each tool result", counts(minText, maxTokens), &s.result),
			define("tool_time", "DURATION~", "from a call to the request with its result", parseDurations, &s.toolTime),
			define("first_token", "DURATION~", "time to the first token; with 0, replies take no time", parseDurations, &s.firstToken),
			define("forks", "SHARE", "the chance that a conversation forks between two turns", units.ParseShare, &s.forks),
			s.editField("window"), s.editField("prune"), s.editField("clip"),
			define("compact_at", "TOKENS", "compact a history that has reached this size, by a billed call; 0 for never",
				count(0, maxHistory), &s.compactAt),
			define("summary", "TOKENS", "what a compacted history becomes", count(minText, maxTokens), &s.summary),
		},
	)
}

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

func define[T any](name, value, help string, parse func(string) (T, error), in *T) Field {
	return Field{Name: name, Value: value, Help: help, set: func(text string) (err error) {
		*in, err = parse(text)
		return err
	}}
}

func choice(name string, choices []string, help string, in *string) Field {
	return define(name, strings.Join(choices, "|"), help, oneOf(choices...), in)
}

// editField returns the field that has the client make an edit of the context.
func (s *shape) editField(name string) Field {
	all := edit.All()
	d := all[slices.IndexFunc(all, func(d *edit.Definition) bool { return d.Name == name })]
	return Field{Name: name, Value: d.Value, Help: d.Help, set: func(value string) error {
		e, err := d.Parse(value, catalog.Default())
		if err == nil {
			s.edits = s.edits.With(e)
		}
		return err
	}}
}

func fixed(list ...Field) []Field {
	for i := range list {
		list[i].fixed = true
	}
	return list
}

// fieldIndex finds a field in the table by its name or its flag, or returns -1.
func fieldIndex(name string) int {
	return slices.IndexFunc(fields, func(f Field) bool { return f.Name == strings.ReplaceAll(name, "-", "_") })
}

// unknownField suggests a field, or one of the other keys that could stand there.
func unknownField(name string, others ...string) error {
	for _, f := range fields {
		others = append(others, f.Name)
	}
	return fmt.Errorf("unknown workload field %.80q; %s", name, suggest.Hint(name, others))
}

func takesList(name string) bool {
	i := fieldIndex(name)
	return i >= 0 && strings.HasSuffix(fields[i].Value, ",...")
}
