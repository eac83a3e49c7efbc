package explain_test

import (
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/prompt"
)

// A planted miss is some requests, of which the last is explained against the first.
type planted struct {
	name     string
	lines    []line
	settings plan.Text
	// want lists "cause tokens path (change)" for all but FirstSeen. Tokens "*"
	// stands for all that is unread and not new, where framing makes it hard to tell.
	want []string
	new  int // tokens that are FirstSeen
}

func (p planted) allSettings() plan.Text {
	settings := maps.Clone(withoutW2)
	maps.Copy(settings, p.settings)
	return settings
}

func second(first, then object) []line { return after(time.Minute, first, then) }

func after(gap time.Duration, first, then object) []line {
	return []line{{body: first}, {at: gap, body: then}}
}

func chat(lines []line) []line {
	for i := range lines {
		lines[i].conversation = "chat"
	}
	return lines
}

func tool(name, description, properties string) jsontext.Value {
	return jsontext.Value(fmt.Sprintf(`{"type":"function","name":%q,"description":%q,"parameters":{"type":"object","properties":{%s}}}`,
		name, description, properties))
}

func plantedMisses() []planted {
	const ab, ba = `"a":{"type":"string"},"b":{"type":"number"}`, `"b":{"type":"number"},"a":{"type":"string"}`
	base := body(preamble, question("q")) // ends at 2,100, and has 2,103 tokens
	grown := body(preamble, question("q"), answer("a"), question("r"))
	find, edit := tool("find", "Finds a file.", ab), tool("edit", "Edits a file.", ab)
	tools := func(list ...jsontext.Value) object { return with(base, "tools", list) }
	schema := func(properties string) object {
		return with(base, "text", jsontext.Value(`{"format":{"type":"json_schema","name":"s",`+
			`"schema":{"type":"object","properties":{`+properties+`}}}}`))
	}
	topped := func(top string) object { return body(say("developer", top+preambleText), question("q")) }
	options := func(b, o object) object { return with(b, "prompt_cache_options", o) }
	instructed := object{"model": "gpt-6.2-sol", "instructions": preambleText, "input": []object{question("q")}}
	long := []object{preamble, question("q")}
	for i := range 21 {
		long = append(long, question(fmt.Sprint("more", i)))
	}
	history := []object{preamble, question("q"), answer("a"), question("r"), answer("b"), question("s")}
	ended := func(end string) object { return body(say("developer", preambleText+end), question("q")) }
	word := func(text string) object { return say("user", " "+text) } // one token
	nested := func(description string) jsontext.Value {
		return tool("find", "Finds a file.", `"a":{},"secret":{"type":"string","description":"`+description+`"}`)
	}
	large := func(end string) object {
		return with(body(question(end)), "tools", []jsontext.Value{tool("find", words("manual", 1500)+end, ab)})
	}
	older := func(b object) object { return with(b, "model", "gpt-5.4") }

	return []planted{
		{name: "a full hit", lines: second(base, grown), new: 203},
		{name: "model", lines: second(base, with(grown, "model", "gpt-6-sol")),
			want: []string{"model_changed 2100 model (gpt-6.1-sol to gpt-6-sol)"}, new: 203},
		{name: "key", lines: second(base, with(base, "prompt_cache_key", "k")),
			want: []string{"prompt_cache_key_changed 2100 prompt_cache_key"}, new: 3},
		{name: "tier", lines: second(base, with(base, "service_tier", "flex")),
			want: []string{"service_tier_changed 2100 service_tier (standard to flex)"}, new: 3},
		{name: "tool order", lines: second(tools(find, edit), tools(edit, find)),
			want: []string{"tools_changed * tools[0] (tools reordered)"}, new: 3},
		{name: "tool added", lines: second(tools(find), tools(find, edit)), want: []string{"tools_changed * tools[1] (a tool added)"},
			new: 3},
		{name: "tool removed", lines: second(tools(find, edit), tools(edit)), want: []string{"tools_changed * tools[0] (a tool removed)"},
			new: 3},
		{name: "tool description", lines: second(tools(find, edit), tools(find, tool("edit", "Edits a page.", ab))),
			want: []string{"tools_changed * tools[1].description@8 (text changed)"}, new: 3},
		{name: "tool keys", lines: second(tools(find), tools(tool("find", "Finds a file.", ba))),
			want: []string{"tools_changed * tools[0].parameters.properties (schema keys reordered)"}, new: 3},
		{name: "parallel calls", lines: second(base, with(base, "parallel_tool_calls", false)),
			want: []string{"tools_changed 2100 parallel_tool_calls"}, new: 3},
		{name: "schema", lines: second(schema(ab), schema(ba)),
			want: []string{"text_format_changed * text.format.schema.properties (schema keys reordered)"}, new: 3},
		{name: "effort", lines: second(base, with(base, "reasoning", object{"effort": "high"})),
			want: []string{"reasoning_effort_changed 2100 reasoning.effort (none to high)"}, new: 3},
		{name: "verbosity", lines: second(base, with(base, "text", object{"verbosity": "low"})),
			want: []string{"verbosity_changed 2100 text.verbosity (none to low)"}, new: 3},
		{name: "compaction", lines: chat(second(body(marked("developer", preambleText), question("q"), answer("a"), question("r")),
			body(marked("developer", preambleText), object{"type": "compaction", "encrypted_content": strings.Repeat("x", 4000)},
				question("s")))),
			want: []string{"context_compacted * input[1]"}, new: 103},
		{name: "a timestamp", lines: second(topped("É 2026-12-01T09:00:00Z"), topped("É 2026-12-01T09:01:00Z")),
			want: []string{"input_changed * input[0].content[0]@17 (a timestamp)"}, new: 3},
		{name: "a UUID", lines: second(topped("0b9e2f6c-1111-4222-8333-444455556666"), topped("7c1d3e5a-1111-4222-8333-444455556666")),
			want: []string{"input_changed * input[0].content[0]@0 (a UUID)"}, new: 3},
		{name: "whitespace", lines: second(topped("Rules:\n"), topped("Rules:\n\n")),
			want: []string{"input_changed * input[0].content[0]@7 (whitespace)"}, new: 3},
		{name: "history trimmed", lines: second(body(history...),
			body(slices.Concat(history[:1], history[3:], []object{answer("c"), question("t")})...)),
			want: []string{"input_changed 2300 input[1].content[0] (history trimmed)"}, new: 203},
		{name: "history rewritten", lines: chat(second(body(history...), body(preamble, question("summary"), answer("b2"), question("t")))),
			want: []string{"input_changed 2200 input[1].content[0]@1 (history rewritten)"}, new: 103},
		{name: "a timestamp at the end", lines: second(ended(" 09:00"), ended(" 09:01")),
			want: []string{fmt.Sprintf("input_changed * input[0].content[0]@%d (a timestamp)", len(preambleText)+5)}, new: 3},
		{name: "a newline at the end", lines: second(base, ended("\n")),
			want: []string{fmt.Sprintf("input_changed 2101 input[0].content[0]@%d (whitespace)", len(preambleText))}, new: 3},
		{name: "a date in words", lines: second(topped("Monday, 7 December 2026"), topped("Tuesday, 8 December 2026")),
			want: []string{"input_changed * input[0].content[0]@0 (a timestamp)"}, new: 3},
		{name: "another role", lines: second(base, body(say("user", preambleText), question("q"))),
			want: []string{"input_changed 2100 input[0].content[0] (role or name changed)"}, new: 3},
		{name: "instructions left out", lines: second(with(base, "instructions", "Be brief."), base),
			want: []string{"input_changed 2100 instructions (a message removed)"}, new: 3},
		{name: "short turns rewritten", lines: second(body(preamble, word("red"), answer("a"), word("green")),
			body(preamble, word("blue"), answer("a"), word("green"))),
			want: []string{"input_changed 2110 input[1].content[0]@1 (history rewritten)"}, new: 3},
		{name: "a property's name stays private", lines: second(tools(nested("One.")), tools(nested("Two."))),
			want: []string{"tools_changed * tools[0].parameters.properties[1].description@0 (text changed)"}, new: 3},
		{name: "the end of a long tool", lines: second(large(" red"), large(" blue")),
			want: []string{fmt.Sprintf("tools_changed * tools[0].description@%d (text changed)", len(words("manual", 1500))+1),
				"no_breakpoint 0 tools[0]"}, new: 102},

		{name: "expired", lines: after(31*time.Minute, base, grown), want: []string{"expired 2100 input[1].content[0]"}, new: 203},
		{name: "spilled", lines: after(time.Second, base, grown), settings: plan.Text{"spill_rpm": "1"},
			want: []string{"spilled 2100 input[1].content[0]"}, new: 203},
		{name: "a cold machine", lines: second(base, grown), settings: plan.Text{"miss_rate": "1"},
			want: []string{"provider_miss 2100 input[1].content[0] (assumed by --miss-rate)"}, new: 203},
		{name: "in flight", lines: after(100*time.Millisecond, base, base), want: []string{"in_flight 2100 input[1].content[0]"}, new: 3},
		{name: "below the minimum", lines: second(body(marked("developer", words("short", 797)), question("q")),
			body(marked("developer", words("short", 797)), question("r"))),
			want: []string{"below_minimum 800 input[0].content[0]"}, new: 103},
		{name: "no breakpoint", lines: second(base, body(preamble, question("other"))),
			want: []string{"no_breakpoint 2000 input[0].content[0]"}, new: 103},
		{name: "an extended message", lines: second(body(say("user", preambleText)), body(say("user", preambleText+words("more", 50)))),
			want: []string{"no_breakpoint 2000 input[0].content[0]"}, new: 53},
		{name: "a marker that moved", lines: second(options(body(preamble, marked("user", words("q", 96))), object{"mode": "explicit"}),
			options(body(preamble, question("q"), answer("a"), marked("user", words("r", 96))), object{"mode": "explicit"})),
			want: []string{"no_breakpoint 2100 input[1].content[0] (a marker that moved)"}, new: 203},
		{name: "outside the window", lines: second(base, body(long...)), want: []string{"outside_window 2100 input[1].content[0]"},
			new: 2103},
		{name: "an upgrade", lines: second(base, options(grown, object{"ttl": "12h"})),
			want: []string{"ttl_upgrade 2100 input[1].content[0]"}, new: 203},
		{name: "late instructions", lines: second(instructed, with(instructed, "input", []object{question("other")})),
			want: []string{"instructions_uncached 2001 instructions"}, new: 102},

		{name: "an older model expires", lines: after(time.Hour, older(base), older(grown)),
			want: []string{"expired 2048 input[1].content[0]", "no_breakpoint 52 input[1].content[0] (between the model's steps)"},
			new:  203},
		{name: "below an older model's first step",
			lines: second(with(body(say("developer", words("short", 1197)), question("q")), "model", "gpt-5.5"),
				with(body(say("developer", words("short", 1197)), question("r")), "model", "gpt-5.5")),
			want: []string{"below_minimum 1200 input[0].content[0]"}, new: 103},
		{name: "late instructions leave too little", lines: second(instructed, instructed),
			want: []string{"instructions_uncached 2100 instructions", "below_minimum 0 input[0].content[0]"}, new: 3},
		{name: "a missing breakpoint hides a write in flight", lines: after(100*time.Millisecond, base, body(preamble, question("other"))),
			want: []string{"no_breakpoint 2000 input[0].content[0]", "in_flight 0 input[0].content[0]"}, new: 103},
		{name: "several changes", lines: second(tools(find, edit),
			with(with(tools(edit, find), "model", "gpt-6-sol"), "reasoning", object{"effort": "low"})),
			want: []string{"model_changed * model (gpt-6.1-sol to gpt-6-sol)", "tools_changed 0 tools[0] (tools reordered)",
				"reasoning_effort_changed 0 reasoning.effort (none to low)"}, new: 3},
		{name: "a change hides expiry", lines: after(time.Hour, base, with(base, "prompt_cache_key", "k")),
			want: []string{"prompt_cache_key_changed 2100 prompt_cache_key", "expired 0 input[1].content[0]"}, new: 3},
		{name: "a change hides a missing breakpoint", lines: second(base, with(body(preamble, question("other")), "service_tier", "flex")),
			want: []string{"service_tier_changed 2000 service_tier (standard to flex)", "no_breakpoint 0 input[0].content[0]"}, new: 103},
		{name: "a missing breakpoint hides expiry", lines: after(time.Hour, base, body(preamble, question("other"))),
			want: []string{"no_breakpoint 2000 input[0].content[0]", "expired 0 input[0].content[0]"}, new: 103},
		{name: "expiry, then no breakpoint", lines: after(time.Hour,
			options(body(marked("developer", preambleText), question("q")), object{"mode": "explicit"}), base),
			want: []string{"expired 2000 input[0].content[0]", "no_breakpoint 100 input[1].content[0]"}, new: 3},
	}
}

// amongStrangers puts an unrelated request just before each of the lines, so that line i becomes 2i.
func amongStrangers(lines []line) (mixed []line) {
	for i, l := range lines {
		name := fmt.Sprint("stranger", i)
		mixed = append(mixed, line{at: l.at - time.Millisecond, body: body(say("developer", words(name, 1997)), question(name+"?"))}, l)
	}
	return mixed
}

func describe(r explain.Reason, wildcard bool) string {
	s := fmt.Sprint(r.Cause, " ", r.Tokens, " ", r.Path)
	if wildcard && r.Tokens > 0 {
		s = fmt.Sprint(r.Cause, " * ", r.Path)
	}
	if r.Offset != nil {
		s += fmt.Sprint("@", *r.Offset)
	}
	if r.Change != "" {
		s += " (" + string(r.Change) + ")"
	}
	return s
}

func TestEachCauseIsFoundWhereItWasPlanted(t *testing.T) {
	seen := map[string]bool{}
	for _, tt := range plantedMisses() {
		t.Run(tt.name, func(t *testing.T) {
			byLine, _ := replayed(t, tt.allSettings(), true, amongStrangers(tt.lines))
			last := byLine[4]
			var got []string
			total := 0
			for _, r := range last.causes {
				total, seen[r.Cause.String()] = total+r.Tokens, true
				if r.Cause != explain.FirstSeen {
					got = append(got, describe(r, strings.Contains(strings.Join(tt.want, ""), "*")))
					require.NotNil(t, r.ComparedWith, r.Cause)
					assert.Equal(t, 2, r.ComparedWith.Line, r.Cause)
				}
			}
			assert.Equal(t, tt.want, got)
			assert.Equal(t, fmt.Sprint(explain.FirstSeen, tt.new),
				fmt.Sprint(last.causes[len(last.causes)-1].Cause, last.causes[len(last.causes)-1].Tokens))
			assert.Equal(t, last.unread, total)
			for _, stranger := range []int{1, 3} {
				assert.Len(t, byLine[stranger].causes, 1, "a stranger is only first seen")
			}

			// A redacted trace has no text, and must give the same causes.
			blind, _ := replayed(t, tt.allSettings(), false, amongStrangers(tt.lines))
			assert.True(t, slices.EqualFunc(last.causes, blind[4].causes, func(a, b explain.Reason) bool {
				return a.Cause == b.Cause && a.Tokens == b.Tokens && b.Offset == nil
			}), "without text: %v", blind[4].causes)
		})
	}
	assert.Len(t, seen, len(explain.Names())-1, "all but prefix_broken, which needs a bill")
}

func TestEverySuggestedFixIsAValidVariant(t *testing.T) {
	for _, tt := range plantedMisses() {
		log := open(t, tt.allSettings(), true, tt.lines)
		_, report := explainWith(t, explain.New(explain.Options{}), log)
		for _, f := range report.Findings {
			assert.NotEmpty(t, f.Fix)
			for _, remedy := range f.Fixes {
				try := plan.Edits(remedy...).String()
				assert.Equal(t, try, parseTry(t, log, try).String(), tt.name)
			}
		}
	}
}

func TestOpenAIsReasonsAreTheFirstCauses(t *testing.T) {
	for i, name := range explain.Names()[:explain.Expired] {
		assert.Equal(t, prompt.MissReason(i+1), prompt.ParseDiagnostics("cache_miss", name).Reason)
	}
}
