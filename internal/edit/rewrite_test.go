package edit_test

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/sim"
)

// A rewrite changes logged calls as a team that made the change would have.
type rewrite func(calls []*call)

func each(change func(c *call)) rewrite {
	return func(calls []*call) {
		for _, c := range calls {
			change(c)
		}
	}
}

const stampPattern = `Today is c\d\.`

// rewrites holds, for each edit as --try spells it, the same change made to the log.
func rewrites() map[string]rewrite {
	all := map[string]rewrite{
		"output_scale=0.5": each(func(c *call) { c.output /= 2 }),
		"tier=default":     each(func(c *call) { c.tier = "" }),
		"tier=batch":       each(func(c *call) { c.tier = "batch" }),
		"key=none":         each(func(c *call) { c.key = "" }),
		"key=conversation": each(func(c *call) { c.key = c.conversation }),
		"key=label:route":  each(func(c *call) { c.key = c.route }),
		"key=shards:1":     each(func(c *call) { c.key = strings.TrimPrefix(c.key+"-shard-0", "-") }),
		"tools=sorted":     each(func(c *call) { slices.Sort(c.tools) }),
		"tools=union":      uniteTools,
		"effort=updates":   appendUpdates,
		"instructions=developer": each(func(c *call) {
			if c.instructions != "" {
				c.input, c.instructions = slices.Insert(c.input, 0, say("developer", c.instructions)), ""
			}
		}),
		"move_to_end=" + stampPattern:       each(func(c *call) { moveStamp(c, true) }),
		"move_after_system=" + stampPattern: each(func(c *call) { moveStamp(c, false) }),
	}
	for _, model := range models {
		all["model="+model] = each(func(c *call) { migrate(c, model) })
	}
	option := func(name string, accepts func(c *call, value string) bool, field func(*call) *string, values ...string) {
		for _, value := range values {
			all[name+"="+value] = each(func(c *call) {
				if accepts(c, value) {
					*field(c) = value
				}
			})
		}
	}
	option("mode", func(c *call, _ string) bool { return c.isNew() }, func(c *call) *string { return &c.mode }, "implicit", "explicit")
	option("ttl", func(c *call, _ string) bool { return c.isNew() && !c.chat }, func(c *call) *string { return &c.ttl }, "30m", "12h")
	option("retention", func(c *call, _ string) bool { return c.model == "gpt-5.4" },
		func(c *call) *string { return &c.retention }, "in_memory", "24h")
	for _, places := range []string{"none", "leading", "leading@12h+last", "user@30m+tool_results", "message:2+last@12h"} {
		all["breakpoints="+places] = each(func(c *call) { mark(c, places) })
	}
	return all
}

func unmark(b *block) { b.marked, b.ttl = false, "" }

func migrate(c *call, model string) {
	c.model = model
	if !c.isNew() {
		c.mode, c.ttl = "", ""
		c.eachBlock(unmark)
	}
	if model != "gpt-5.4" {
		c.retention = ""
	}
	if model == "gpt-4o" {
		c.effort = ""
	}
}

func mark(c *call, places string) {
	if !c.isNew() {
		return
	}
	marked, possible := c.clone(), places == "none"
	marked.eachBlock(unmark)
	leading := slices.IndexFunc(c.input, func(m message) bool { return !m.instructs() }) - 1
	for place := range strings.SplitSeq(places, "+") {
		place, ttl, _ := strings.Cut(place, "@")
		for i, m := range marked.input {
			named := map[string]bool{
				"leading": i == leading, "last": i == len(c.input)-1, "message:2": i == 1,
				"user": m.role == "user", "tool_results": m.role == "result",
			}
			if named[place] && (m.instructs() || m.role == "user" || m.role == "result" || m.role == "assistant" && c.chat) {
				b := &m.blocks[len(m.blocks)-1]
				possible, b.marked = true, true
				if b.ttl != "12h" {
					b.ttl = ttl
				}
			}
		}
	}
	if possible { // else the edit says that it cannot
		c.input = marked.input
	}
}

func uniteTools(calls []*call) {
	var union []string
	for _, c := range calls {
		for _, name := range c.tools {
			if !slices.Contains(union, name) {
				union = append(union, name)
			}
		}
	}
	for _, c := range calls {
		if c.tools != nil {
			c.tools, c.allowed = union, c.tools
		}
	}
}

// appendUpdates acts as a client that keeps each conversation's history.
func appendUpdates(calls []*call) {
	type client struct {
		history []message
		sent    int // logged messages in it
		effort  string
	}
	usual, clients := map[string]string{}, map[string]*client{}
	for _, c := range calls {
		if c.chat || !c.isGPT6() {
			continue
		}
		opening := c.instructions
		if opening == "" {
			opening = c.input[0].blocks[0].text
		}
		if usual[opening] == "" {
			usual[opening] = c.effort
		}
		if clients[c.conversation] == nil {
			clients[c.conversation] = &client{effort: usual[opening]}
		}
		k := clients[c.conversation]
		k.history, k.sent = append(k.history, c.input[k.sent:]...), len(c.input)
		if c.effort != k.effort {
			k.history, k.effort = append(k.history, say("update", c.effort)), c.effort
		}
		c.input, c.effort = slices.Clone(k.history), usual[opening]
	}
}

func moveStamp(c *call, toEnd bool) {
	pattern, stamp := regexp.MustCompile(stampPattern), ""
	cut := func(text *string) {
		stamp += pattern.FindString(*text)
		*text = pattern.ReplaceAllString(*text, "")
	}
	if c.model != "gpt-6.2-sol" { // whose instructions come last already (P2)
		cut(&c.instructions)
	}
	c.eachBlock(func(b *block) { cut(&b.text) })
	c.input[0].blocks = slices.DeleteFunc(c.input[0].blocks, func(b block) bool { return b.text == "" })
	if len(c.input[0].blocks) == 0 {
		c.input = c.input[1:]
	}
	at := len(c.input)
	if !toEnd {
		at = slices.IndexFunc(c.input, func(m message) bool { return !m.instructs() })
	}
	if stamp != "" {
		c.input = slices.Insert(c.input, at, say("developer", stamp))
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// transcript replays calls, and describes what became of each. It fails on a request
// that is rejected or left out, unless for a limit of its model.
func transcript(t *rapid.T, calls []*call, edits string) (lines []string) {
	observe := func(c *run.Call) error {
		res := c.Result
		if model, _ := catalog.Default().Find(c.Request.Options.Model); sim.Unsupported(c.Request, model, 0) != "" {
			lines = append(lines, "past a limit")
			return nil
		}
		if res.Outcome != sim.Replayed {
			return errors.New(res.Reason)
		}
		line := fmt.Appendf(nil, "%+v %+v on %d:", res.Tokens, res.Cost, res.Machine)
		for i, b := range res.Plan.Boundaries {
			line = fmt.Append(line, " ", b.Position, res.Plan.Write(i), "/", b.Key)
		}
		lines = append(lines, string(line))
		return nil
	}
	_, err := replayed(t, jsonLines(calls), edits, observe)
	require.NoError(t, err)
	return lines
}

// The keys of the boundaries are compared too, so the prompts are the same and not only their bills.
func TestEditEqualsTheLogWrittenThatWay(t *testing.T) {
	all := rewrites()
	byEdit := map[string][]string{}
	for _, text := range sortedKeys(all) {
		name, _, _ := strings.Cut(text, "=")
		byEdit[name] = append(byEdit[name], text)
	}
	for name, texts := range byEdit {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rapid.Check(t, func(t *rapid.T) {
				logged, text := drawLog(t), pick(t, "edit", texts...)
				route := pick(t, "only", "", "a")
				var written, chosen []*call
				for _, c := range logged {
					c = c.clone()
					if route == "" || c.route == route {
						chosen = append(chosen, c)
					}
					written = append(written, c)
				}
				all[text](chosen)
				if route != "" {
					text += ",only=route=" + route
				}
				require.Equal(t, transcript(t, written, "name=written"), transcript(t, logged, text))
			})
		})
	}
}

func TestAnyEditsTogetherYieldAcceptedRequests(t *testing.T) {
	texts := append(sortedKeys(rewrites()),
		"pad", "prewarm", "keep_alive=4m/10m", "keep_alive=25m/1h@conversation", "load=2.5x", "sample_rate=50%", "key=shards:3",
		"breakpoints=shared@12h", "breakpoints=tokens:1100+user", "tier=flex", "tier=ultrafast", "model=gpt-5.6-cyber", "model=o3",
		"history=append", "window=1", "prune=1", "clip=50", "compact_at=3000/2900", "order=stable")
	rapid.Check(t, func(t *rapid.T) {
		calls := drawLog(t)
		edits := rapid.SliceOfN(rapid.SampledFrom(texts), 2, 8).Draw(t, "edits")
		require.GreaterOrEqual(t, len(transcript(t, calls, strings.Join(edits, ","))), len(calls))
	})
}

func TestLineOrderKeepsATextsFirstForm(t *testing.T) {
	a, b := prose("a", 700), prose("b", 700)
	var calls []*call
	for i, text := range []string{a + "\n" + b, b + "\n" + a, b + "\n" + a + "!"} {
		calls = append(calls, exchange(i, say("user", text)))
	}
	o := try(t, jsonLines(calls), "line_order=stable")
	assert.Equal(t, 1, o.Edits[0].Changed, "the last has another line")
	assert.Equal(t, o.sent[0].Tokens.Input()-3, o.sent[1].Read)
}

func TestASplitSaysWhetherRequestsShareWhatIsBeforeIt(t *testing.T) {
	step := func(second string) string {
		first, other := exchange(0), exchange(1)
		first.input, other.input = []message{say("user", prose("a", 1500))}, []message{say("user", prose(second, 1500))}
		return try(t, jsonLines([]*call{first, other}), "breakpoints=tokens:1200").Edits[0].Steps[0].Do
	}
	assert.Contains(t, step("a"), "that requests share")
	assert.Contains(t, step("b"), "only some of these requests share")
}
