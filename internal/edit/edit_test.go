package edit_test

import (
	"encoding/json/jsontext"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/ttl"
)

func TestPad(t *testing.T) {
	// A system prompt of 900 tokens ends at 903, in a request of 1,010.
	tests := []struct {
		name, fields, edits string
		input, read         int
	}{
		{"the marker follows the padding", "breakpoint=system", "", 1010 + 121, 1024},
		{"gpt-5.6 needs no marker", "model=gpt-5.6", "", 1010 + 121, 1024},
		{"the guide's rules do", "", ",rules=documented", 1010 + 121, 0},
		{"and can be given one", "", ",rules=documented,breakpoints=shared", 1010 + 121, 1024},
		{"instructions", "model=gpt-5.6 system_as=instructions", "", 1010 + 121, 1024},
		{"an older model", "model=gpt-5.4", "", 1010 + 121, 1024},
		{"gpt-5.5 has its first boundary at 1,536", "model=gpt-5.5", "", 1010 + 633, 1536},
		{"one token short", "system=1020 breakpoint=system", "", 1130 + 1, 1024},
		{"long enough", "system=1021 breakpoint=system", "", 1131, 1024},
		{"nothing shared", "system=0", "", 106, 0},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			o := try(t, generated(t, "requests=3 system=900 "+tt.fields), "pad"+tt.edits)
			assert.Equal(t, 3*tt.input, o.Tokens.Input)
			assert.Equal(t, []int{0, tt.read, tt.read}, o.cached())
		})
	}
}

func TestMarkerInsideABlockSplitsIt(t *testing.T) {
	var calls []*call
	for i, question := range []string{"cat", "dog", "bird"} {
		calls = append(calls, &call{at: time.Duration(i) * time.Minute, model: "gpt-6.1-sol",
			input: []message{say("user", prose("rule", 1500)+" "+prose(question, 200))}})
	}
	for edits, read := range map[string]int{"breakpoints=user": 0, "breakpoints=shared": 3 + 1500, "breakpoints=tokens:1200": 1200} {
		o := try(t, jsonLines(calls), edits)
		assert.Equal(t, []int{0, read, read}, o.cached(), edits)
		assert.Equal(t, 3*(4+1700+2), o.Tokens.Input, edits)
	}
}

func TestSpacesAroundAPatternCount(t *testing.T) {
	calls := []*call{{model: "gpt-6.1-sol", input: []message{say("developer", "Use model x1 or x2."), say("user", "Hello")}}}
	for pattern, changed := range map[string]int{` x\d `: 1, ` \d`: 0, `x2 `: 0} {
		assert.Equal(t, changed, try(t, jsonLines(calls), "move_to_end="+pattern).Edits[0].Changed, "%q", pattern)
	}
}

func TestShardsAreStableAndEven(t *testing.T) {
	o := try(t, generated(t, "conversations=300 turns=2 system=0 user=10 answer=5"), "key=shards:3")
	keyOf := map[string]string{}
	for _, s := range o.sent {
		if s.FirstTurn {
			keyOf[s.Conversation] = s.Options.Key
		}
		require.Equal(t, keyOf[s.Conversation], s.Options.Key)
	}
	sizes := tally(column(o, func(s sent) string { return s.Options.Key }))
	require.Len(t, sizes, 3)
	for _, requests := range sizes {
		assert.InDelta(t, 200, requests, 50, "three deviations")
	}
}

func TestEachKeyPaysForItsOwnPrefix(t *testing.T) {
	for edits, cold := range map[string]int{"key=none": 1, "key=shards:2": 2, "key=label:customer": 4, "key=conversation": 20} {
		o := try(t, generated(t, "requests=20 customers=4 key=shared breakpoint=system"), edits)
		assert.Equal(t, (20-cold)*2003, o.Tokens.Cached, edits)
	}
}

func TestLongKeysAreShortenedAndStayApart(t *testing.T) {
	long := strings.Repeat("é", 70)
	input := []message{say("user", "Hi.")}
	o := try(t, jsonLines([]*call{
		{conversation: long + "1", model: "gpt-5.4", input: input}, {conversation: long + "2", model: "gpt-5.4", input: input},
	}), "key=conversation")
	assert.NotEqual(t, o.sent[0].Options.Key, o.sent[1].Options.Key)
}

func TestModelRecountsKeptReasoning(t *testing.T) {
	// The second turn resends 300 tokens of reasoning, behind 2 of framing.
	const fields, withoutReasoning = "conversations=1 turns=2 reasoning=300 ", 2110 + 210
	toNew := try(t, generated(t, fields+"model=gpt-5.4"), "model=gpt-6.1-sol")
	toOld := try(t, generated(t, fields+"model=gpt-6.1-sol"), "model=gpt-5.4,output_scale=0.5")
	assert.Equal(t, withoutReasoning+302, toNew.sent[1].Tokens.Input())
	assert.Equal(t, withoutReasoning, toOld.sent[1].Tokens.Input())
	assert.Equal(t, []int{800, 400}, []int{toNew.Tokens.Output, toOld.Tokens.Output})
	assert.Contains(t, toNew.notes(), "Output length is held constant")
}

// turn returns c's next request.
func turn(c *call, conversation, effort, question string) *call {
	c = c.clone()
	c.at, c.conversation, c.effort = c.at+time.Minute, conversation, effort
	c.input = append(c.input, say("assistant", "Yes."), say("user", question))
	return c
}

func TestForkInheritsEffortUpdates(t *testing.T) {
	first := &call{conversation: "a", model: "gpt-6.1-sol", effort: "low", input: []message{say("user", prose("task", 1100))}}
	second := turn(first, "a", "high", "Why?")
	third := turn(second, "a", "high", prose("more", 500))
	o := try(t, jsonLines([]*call{first, second, third, turn(third, "fork", "high", "And?")}), "effort=updates")
	assert.Equal(t, o.sent[2].Tokens.Input()-3, o.sent[3].Read)
	assert.Equal(t, []int{1, 4, 6, 8}, column(o, func(s sent) int { return len(s.Request.Input) }))
}

func TestOlderModelTakesUpdatesAsEffort(t *testing.T) {
	c := &call{model: "gpt-6.1-sol", effort: "low", input: []message{say("user", "Hi."), say("update", "high")}}
	s := try(t, jsonLines([]*call{c}), "model=gpt-5.4").sent[0]
	assert.Equal(t, "high", s.Options.Effort)
	assert.Len(t, s.Request.Input, 1)
}

func TestEditSaysWhyItCannot(t *testing.T) {
	for _, tt := range [][3]string{
		{"model=gpt-5.4", "ttl=12h", "need gpt-5.6 or later, not gpt-5.4"},
		{"model=gpt-5.4", "breakpoints=leading", "need gpt-5.6 or later"},
		{"api=chat", "ttl=12h", "needs the Responses API"},
		{"model=gpt-5.6-cyber", "ttl=12h", "no published price for 12h"},
		{"", "retention=in_memory", "gpt-6.1-sol refuses in_memory"},
		{"model=gpt-4o", "retention=24h", "gpt-4o has only in_memory"},
		{"model=gpt-4o", "tier=flex", "no published price on that tier"},
		{"system_as=instructions", "breakpoints=leading", "add instructions=developer"},
		{"", "breakpoints=message:9", "too few messages"},
		{"turns=2 effort=low,high api=chat", "effort=updates", "needs the Responses API"},
		{"turns=2 effort=low,high model=gpt-5.6", "effort=updates", "needs gpt-6 or later"},
		{"labels=route=a", "ttl=12h,only=route=b", "No request matches"},
	} {
		o := try(t, generated(t, "conversations=2 "+tt[0]), tt[1])
		assert.Zero(t, o.Edits[0].Changed, tt)
		assert.Contains(t, o.notes(), tt[2], tt)
	}
}

func TestLogWithoutPromptsRefusesEditsOfThem(t *testing.T) {
	const trace = `{"timestamp":0,"input_length":1024,"output_length":1,"hash_ids":[1,2]}`
	for _, edits := range []string{
		"mode=explicit", "breakpoints=leading", "instructions=developer", "tools=union", "effort=updates", "move_to_end=x", "pad",
		"window=2", "prune=2", "clip=100", "order=stable",
	} {
		_, err := replayed(t, usageOnly("0 a 5000"), edits, nil)
		require.ErrorContains(t, err, "a usage-only log has no", edits)
		_, err = replayed(t, strings.NewReader(trace), "model=gpt-6.1-sol,"+edits, nil)
		require.ErrorContains(t, err, "a block-hash trace has no", edits)
	}
}

func TestKeyFromALabelThatNoRequestHas(t *testing.T) {
	_, err := replayed(t, generated(t, "requests=2 customers=2"), "key=label:custmer", nil)
	require.ErrorContains(t, err, "did you mean customer")
}

func TestPartsHaveTheirOwnEdits(t *testing.T) {
	text := generated(t, "requests=4 customers=2 key=customer breakpoint=system mode=explicit")
	log, err := run.Input{Paths: []string{"-"}, Stdin: text}.Open(t.Context(), plan.Default())
	require.NoError(t, err)
	defer log.Close()
	only, err := edit.ParseOnly([]string{"customer=customer-1"}, catalog.Default())
	require.NoError(t, err)
	summaries, err := log.Run(t.Context(), run.Variant{Change: plan.Parts(edit.Part{Only: only, Edits: []edit.Edit{edit.TTL(ttl.Long)}})})
	require.NoError(t, err)
	s := summaries[0]
	assert.Equal(t, 2003, s.Tokens.Write12h)
	assert.Equal(t, 2003, s.Tokens.Write30m)
}

func TestWhatTheAPIWouldRefuseIsRejected(t *testing.T) {
	for _, tt := range []struct {
		fields, edits string
		rejected      int
	}{
		{"model=gpt-6.2-sol", "tier=flex", 2},
		{"model=gpt-5.4 api=chat tools=1 effort=high", "model=gpt-6.1-sol", 2},
		{"user=130000", "model=gpt-4o", 2},
		{"user=120000", "model=gpt-4o", 0},
		{"user=130000 model=gpt-4o", "pad,tier=batch", 0}, // as it was logged
		{"conversations=1 turns=2 user=70000 model=gpt-4o", "compact_at=500k", 0},
	} {
		s, err := replayed(t, generated(t, "requests=2 "+tt.fields), tt.edits, nil)
		require.NoError(t, err)
		assert.Equal(t, tt.rejected, s.Requests.Rejected, tt)
	}
}

func TestShareOfConversations(t *testing.T) {
	chosen := func(settings string) map[string]int {
		requests := map[string]int{}
		for _, s := range try(t, generated(t, "conversations=400 turns=2 system=0 user=10 answer=5"), "key=conversation,"+settings).sent {
			if s.Options.Key != "" {
				requests[s.Conversation]++
			}
		}
		return requests
	}
	fifth := chosen("only=share=20%")
	assert.InDelta(t, 80, len(fifth), 24, "three deviations")
	for _, requests := range fifth {
		require.Equal(t, 2, requests, "a conversation is chosen whole")
	}
	assert.Subset(t, chosen("only=share=0.5"), fifth)
	assert.NotEqual(t, fifth, chosen("only=share=20%,seed=2"))
	assert.Len(t, chosen("only=share=100%"), 400)
}

func TestLastCallKeepsItsTools(t *testing.T) {
	first := &call{conversation: "a", model: "gpt-6.1-sol", tools: []string{"find"}, input: []message{say("user", prose("task", 1100))}}
	title, last := turn(first, "a", "", ""), turn(first, "a", "", "Sum up.")
	title.tools, title.input, last.tools = nil, []message{say("user", "Write a title.")}, nil
	o := try(t, jsonLines([]*call{first, title, last}), "tools=union")
	assert.Nil(t, o.sent[1].Tools)
	assert.Equal(t, prompt.ChooseNone, o.sent[2].Options.ToolChoice)
	assert.Equal(t, o.sent[0].Tokens.Input()-3, o.sent[2].Read)
}

func TestFactorsHaveOneLimit(t *testing.T) {
	_, err := replayed(t, generated(t, "requests=2"), "load=101x,sample_rate=10%", nil)
	require.ErrorContains(t, err, "multiply the traffic by 1,010; want at most 1,000")
}

func TestBuiltEditsParseBack(t *testing.T) {
	pattern := regexp.MustCompile(` \d+`)
	built := map[string]edit.Edit{
		"pad": edit.Pad(), "history=append": edit.History(), "window=8": edit.Window(8, 1), "prune=4/12": edit.Prune(4, 12),
		`move_after_system= \d+`:    edit.MoveAfterSystem(pattern),
		"keep_alive=25m/12h@shared": edit.KeepAlive(25*time.Minute, 12*time.Hour, edit.SharedPrefixes), "load=0.5x": edit.Load(0.5),
		"breakpoints=none":          edit.Breakpoints(),
		"breakpoints=message:2@12h": edit.Breakpoints(edit.Rule{At: edit.AtMessage, N: 2, TTL: ttl.Long}),
	}
	keeps, trims := edit.Candidates(edit.Contexts{Window: 6, MostResults: 40, LongestPrompt: 40_000, LongestResult: 600})
	for _, e := range append(keeps, trims...) {
		built[e.String()] = e
	}
	assert.Subset(t, slices.Collect(maps.Keys(built)), []string{"window=6/8", "window=4/8", "prune=16/16", "compact_at=30k", "clip=500"})
	for want, e := range built {
		parsed, err := e.Definition().Parse(e.Value(), catalog.Default())
		require.NoError(t, err)
		assert.Equal(t, []string{want, want}, []string{e.String(), parsed.String()})
	}
}

func TestStepsFitTheTraffic(t *testing.T) {
	steps := func(calls []*call, edits string) (text string) {
		for _, e := range try(t, jsonLines(calls), edits).Edits {
			for _, step := range e.Steps {
				assert.True(t, step.JSON == "" || jsontext.Value(step.JSON).IsValid(), step.JSON)
				text += step.Title + ": " + step.Do + " At " + step.Place + " " + step.JSON + "\n"
			}
		}
		return text
	}
	first := exchange(0, say("user", "Hi, Ann."))
	resent := []*call{first, turn(first, "a", "", "More.")}
	chat, chained := rewritten(resent, each(func(c *call) { c.chat = true })), rewritten(resent, chain)

	assert.Contains(t, steps(resent, "breakpoints=leading@12h"), `At input[0].content[0] {"type": "input_text"`)
	assert.Contains(t, steps(chat, "breakpoints=leading"), `At messages[0].content[0] {"type": "text"`)
	assert.Contains(t, steps(chained, "breakpoints=leading"), "in the first request only")
	assert.Contains(t, steps(resent, "mode=explicit"), "turn caching off")
	assert.Contains(t, steps(resent, "mode=explicit,ttl=12h,breakpoints=last"), `"mode": "explicit", "ttl": "12h"}`)
	assert.Empty(t, steps(resent, "tools=sorted,load=2x"))

	// A chain would keep the moved message, so the client must leave it first.
	assert.NotContains(t, steps(resent, "move_to_end=Ann"), "previous_response_id")
	unchained := steps(chained, "move_to_end=Ann,window=1,breakpoints=leading")
	assert.Equal(t, 1, strings.Count(unchained, "Stop using previous_response_id"))
	assert.NotContains(t, unchained, "In a chain")
}

func TestEditsOfNoTextDoNotAllocate(t *testing.T) {
	user := prompt.NewItem(prompt.User, prompt.Block{ID: 1, Tokens: 100})
	r := &prompt.Request{Options: prompt.Options{Model: "gpt-5.4"}, Input: slices.Repeat([]*prompt.Item{user}, 400)}
	r.SetLabel("route", "a")
	only, err := edit.ParseOnly([]string{"route=a"}, catalog.Default())
	require.NoError(t, err)
	model, _ := catalog.Default().Find("gpt-6.1-sol")
	chain, err := edit.New([]edit.Part{{Only: only, Edits: []edit.Edit{
		edit.ToModel(model), edit.ToTier(catalog.Flex), edit.KeyShards(4), edit.Mode(true), edit.TTL(ttl.Long),
		edit.Breakpoints(edit.Rule{At: edit.AtUser}, edit.Rule{At: edit.AtLast, TTL: ttl.Short}),
	}}}, edit.Env{Config: &sim.Config{Catalog: catalog.Default()}})
	require.NoError(t, err)
	markers := 0
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		err = chain.Apply(r, func(r *prompt.Request) error { markers = len(r.Markers); return nil })
	}))
	require.NoError(t, err)
	assert.Equal(t, 11+2+50, markers, "those up to the minimum, two more, and the last that are looked up")
}
