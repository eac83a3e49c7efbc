package advise

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

// A Step is one thing to change in the code that makes the requests.
type Step struct {
	Do string `json:"do"`
	// JSON goes in the request at Place. Text in <angle brackets> stands for the user's own.
	Place string          `json:"place"`
	JSON  json.RawMessage `json:"json,omitempty"`
}

const topLevel = "the top level of the request"

// marks says where a family's markers were in one replay.
type marks struct {
	leading string // the path of the leading developer block's end
	// characters holds the lengths of marked texts, by their tokens.
	characters map[int]int
}

func (m *marks) observe(c *run.Call) {
	const mostLengths = 64
	r := c.Request
	if !r.FirstTurn && m.characters != nil || len(r.Markers) == 0 {
		return
	}
	if m.characters == nil {
		m.characters = map[int]int{}
	}
	for _, end := range c.Result.Layout.Ends {
		if !end.Marked || end.Item < 0 {
			continue
		}
		item := r.Input[end.Item]
		if end.Leading && m.leading == "" {
			m.leading = end.Place().Path(r)
		}
		block := &item.Blocks[end.Block]
		if _, known := m.characters[int(block.Tokens)]; !known && len(m.characters) < mostLengths {
			m.characters[int(block.Tokens)] = utf8.RuneCountInString(block.Text)
		}
	}
}

// A recipe turns a setup into words and JSON.
type recipe struct {
	*family
	*Change
	setup   setup
	marks   *marks
	effects map[string]summary.Effect
	warming int
	titles  []string
}

// instruct gives a change its title and steps. The outcome has the change made.
func (f *family) instruct(c *Change, o *outcome, index int) {
	r := recipe{family: f, Change: c, setup: setup(c.Settings), marks: &o.marks[index], effects: map[string]summary.Effect{}, warming: o.bills[index].warming}
	for _, e := range o.Edits {
		if e.Only == f.only {
			r.effects[e.Setting] = e
		}
	}
	if c.AltersPrompt && len(f.plain) > 0 {
		if c.Replaces = !r.setup.has(f.plain) || f.turnsOff(f.plain); !c.Replaces {
			r.setup = r.setup.without(slices.Collect(maps.Keys(f.plain))...)
		}
	}
	r.content()
	r.options()
	r.markers()
	r.warmers()
	title := strings.Join(r.titles, ", ")
	c.Title = strings.ToUpper(title[:1]) + title[1:]
}

func (r *recipe) step(title, do, place, body string) {
	if title != "" && !slices.Contains(r.titles, title) {
		r.titles = append(r.titles, title)
	}
	r.Steps = append(r.Steps, Step{do, place, json.RawMessage(body)})
}

// pick returns what the family's API calls something.
func (r *recipe) pick(responses, chat string) string {
	if r.chat {
		return chat
	}
	return responses
}

func (r *recipe) content() {
	s, input := r.setup, r.pick("input", "messages")
	if model := s["model"]; model != "" {
		name, _ := json.Marshal(model) // a string always marshals
		r.step("move to "+model, "Change the model. Its answers are taken to be as long as the logged ones.", topLevel, `{"model": `+string(name)+`}`)
	}
	if s["instructions"] != "" {
		r.step("send instructions as a message", "Remove instructions, and send their text as the first message.", "input[0]",
			`{"role": "developer", "content": [{"type": "input_text", "text": "<the instructions>"}]}`)
	}
	switch s["tools"] {
	case "sorted":
		r.step("sort the tools", "Send the tools in the order of their names.", "tools", "")
	case "union":
		r.step("send the same tools every time", "Send every tool in every request, in one order, and name those that the model may call.", topLevel, r.pick(
			`{"tool_choice": {"type": "allowed_tools", "mode": "auto", "tools": [{"type": "function", "name": "<a tool>"}]}}`,
			`{"tool_choice": {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [{"type": "function", "function": {"name": "<a tool>"}}]}}}`))
	}
	if s["effort"] != "" {
		r.step("change effort by updates", "Keep reasoning.effort the same. To change it, add this item, and resend it in later turns.", "input, before the new message",
			`{"type": "configuration_update", "reasoning": {"effort": "<the effort>"}}`)
	}
	if patterns := s["move_to_end"]; patterns != "" {
		r.step("move changing text to the end",
			"Take text that matches "+strings.ReplaceAll(patterns, "\n", " or ")+" out of the system prompt and the first user message. Send it last, and leave it out of later turns' history.",
			"the end of "+input, `{"role": "developer", "content": "<the text>"}`)
	}
	if s["pad"] != "" {
		do := "Lengthen the shared text to the minimum that is cached, with examples or rules that never change."
		if notes := r.effects["pad"].Notes; len(notes) > 0 {
			do += " " + notes[0].Text
		}
		r.step("pad the shared prefix", do, "the end of the text that requests share", r.textBlock("<the padding>", ""))
	}
}

// turnsOff reports whether nothing is read or written under a setup.
func (t *traits) turnsOff(s setup) bool {
	all := t.usual.with(s)
	return all["mode"] == "explicit" && all["breakpoints"] == "none"
}

func (r *recipe) options() {
	s := r.setup
	var fields, words []string
	if mode := s["mode"]; mode != "" {
		fields, words = append(fields, `"mode": "`+mode+`"`), append(words, mode+" mode")
	}
	if lifetime := s["ttl"]; lifetime != "" {
		fields, words = append(fields, `"ttl": "`+lifetime+`"`), append(words, "a "+lifetime+" lifetime")
	}
	body := `{"prompt_cache_options": {` + strings.Join(fields, ", ") + `}}`
	switch {
	case r.turnsOff(setup(r.Settings)) && s["mode"]+s["breakpoints"] != "":
		r.step("turn caching off here", "Too little is read to pay for the writes. Explicit mode with no breakpoint neither reads nor writes.", topLevel,
			`{"prompt_cache_options": {"mode": "explicit"}}`)
	case len(fields) > 0:
		r.step("use "+strings.Join(words, " and "), "Set "+strings.Join(words, " and ")+".", topLevel, body)
	}
	if s["retention"] != "" {
		r.step("keep entries longer", "Ask for extended retention, if you may let OpenAI store the cache.", topLevel, `{"prompt_cache_retention": "24h"}`)
	}
	switch kind, shards, _ := strings.Cut(s["key"], ":"); kind {
	case "none":
		r.step("drop the cache keys", "Send no prompt_cache_key, so that all these requests share one cache.", topLevel, "")
	case "conversation":
		r.step("use one key a conversation", "Give each conversation its own key.", topLevel, `{"prompt_cache_key": "<the conversation's id>"}`)
	case "shards":
		r.step("spread over "+shards+" keys", "Split each key in "+shards+", keeping every conversation on one.", topLevel,
			`{"prompt_cache_key": "<today's key, if any>-shard-<hash of the conversation's id, modulo `+shards+`>"}`)
	}
}

func (r *recipe) textBlock(text, more string) string {
	return `{"type": "` + r.pick("input_text", "text") + `", "text": "` + text + `"` + more + `}`
}

func (r *recipe) marked(text, lifetime string) string {
	if lifetime != "" {
		lifetime = `, "ttl": "` + lifetime + `"`
	}
	return r.textBlock(text, `, "prompt_cache_breakpoint": {"mode": "explicit"`+lifetime+`}`)
}

func lasting(lifetime string) string {
	if lifetime == "" {
		return ""
	}
	return " for " + lifetime
}

func (r *recipe) markers() {
	if r.setup["breakpoints"] == "" {
		return
	}
	if r.usual["breakpoints"] == "" {
		title := ""
		if len(r.setup.places()) == 0 && !slices.Contains(r.titles, "turn caching off here") {
			title = "remove the breakpoints"
		}
		r.step(title, "Remove today's prompt_cache_breakpoint markers.", "every content block", "")
	}
	listed := false
	for _, rule := range r.setup.places() {
		place, lifetime, _ := strings.Cut(rule, "@")
		body := r.marked("<its text>", lifetime)
		switch place {
		case "leading":
			r.step("mark the system prompt"+lasting(lifetime), "Put a breakpoint on the last block of the leading developer or system messages.",
				cmp.Or(r.marks.leading, "that block"), body)
		case "user":
			r.step("mark user messages"+lasting(lifetime), "Put a breakpoint on every user message, and keep it in later turns.", "the last block of each", body)
		case "tool_results":
			r.step("mark tool results"+lasting(lifetime), "Put a breakpoint on every tool result, and keep it in later turns.", "the last block of each", body)
		default:
			if !listed {
				r.placements()
			}
			listed = true
		}
	}
}

// placements lists where the rules that depend on the text put their markers.
func (r *recipe) placements() {
	const shown = 3
	all := r.effects["breakpoints"].Markers
	for _, p := range slices.SortedStableFunc(slices.Values(all[:min(len(all), shown)]), inPromptOrder) {
		title := "mark the shared text" + lasting(p.TTL)
		usage := fmt.Sprintf(" (%s, such as %s).", units.Plural(p.Requests, "request"), p.Example)
		if p.Offset == 0 {
			r.step(title, "Put a breakpoint on this block, where shared text ends"+usage, p.Path, r.marked("<its text>", p.TTL))
			continue
		}
		length := units.Plural(p.Offset, "token")
		if n := r.marks.characters[p.Offset]; n > 0 {
			length += " or " + units.Plural(n, "character")
		}
		r.step(title, "Split the block in two after the "+length+" that requests share, and put a breakpoint on the first part"+usage, p.Path,
			"["+r.marked("<the shared text>", p.TTL)+", "+r.textBlock("<the rest>", "")+"]")
	}
	if len(all) == 0 || len(all) > shown {
		r.step("", "Mark the end of any other text that requests share, in the same way.", "the places in advised.edits, under --format json", "")
	}
	selective := func(p summary.Placement) bool { return 10*p.Requests < 9*r.requests }
	if strings.Contains(r.setup["breakpoints"], "shared") && slices.ContainsFunc(all, selective) {
		r.Warnings = append(r.Warnings, "Only text that recurs in the log was marked. To save as much, your code must know which text that is.")
	}
	if len(r.titles) == 0 {
		r.titles = append(r.titles, "mark the shared text")
	}
}

// inPromptOrder goes by the paths' lengths first, so that input[10] follows input[9].
func inPromptOrder(a, b summary.Placement) int {
	return cmp.Or(len(a.Path)-len(b.Path), cmp.Compare(a.Path, b.Path), a.Offset-b.Offset)
}

// warmingJSON returns what turns a copy of a request into one that only warms the cache.
func (r *recipe) warmingJSON() string {
	if r.chat || !r.modelUnder(setup(r.Settings)).Cache.Breakpoints {
		return r.pick(`{"max_output_tokens": 16}`, `{"max_completion_tokens": 1}`)
	}
	// The object replaces the request's own, so it repeats what is not a default.
	all, kept := r.usual.with(setup(r.Settings)), ""
	if all["mode"] == "explicit" {
		kept += `"mode": "explicit", `
	}
	if all["ttl"] == "12h" {
		kept += `"ttl": "12h", `
	}
	return `{"prompt_cache_options": {` + kept + `"prewarm": true}}`
}

func (r *recipe) warmers() {
	if r.setup["prewarm"]+r.setup["keep_alive"] == "" {
		return
	}
	const place = "a copy of the request, cut after the text to keep warm"
	body, cost := r.warmingJSON(), " The saving is after the cost of "+units.Plural(r.warming, "added request")+"."
	if key := r.Settings["key"]; key != "none" && (r.keyed || key != "") {
		cost = " Do so for each prompt_cache_key, since each has its own cache." + cost
	}
	if r.setup["prewarm"] != "" {
		r.step("prewarm before bursts", "When the shared prefix has gone cold, warm it a moment before you send several requests at once."+cost, place, body)
	}
	if times, kind, ok := strings.Cut(r.setup["keep_alive"], "@"); ok {
		every, limit, _ := strings.Cut(times, "/")
		what := map[string]string{"shared": "the shared prefix", "conversation": "each conversation"}[kind]
		r.step("keep "+what+" alive", fmt.Sprintf("Send %s again whenever it has been idle for %s, and stop %s after its last real use.%s", what, every, limit, cost), place, body)
	}
}
