package edit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/prompt"
)

// These tests draw conversations that only append, log them through a client that
// may not, and compare an edit of that log with the conversations rewritten by hand.
// Each input is a system prompt, perhaps documents, and then turns.

const reminder = "Mind the rules."

// drawConversations returns calls in time order, each holding all of its history.
func drawConversations(t *rapid.T, documents bool) (calls []*call) {
	model, chat := pick(t, "model", "gpt-6.1-sol", "gpt-5.4"), pick(t, "chat", false, false, true)
	// Either side may repeat itself, so that only the other tells the turns apart.
	repeats := pick(t, "repeats", "", "user", "assistant")
	for i := range rapid.IntRange(1, 3).Draw(t, "conversations") {
		c := &call{conversation: fmt.Sprint("c", i), model: model, chat: chat, output: 50, at: time.Duration(i), tools: []string{"add"}}
		add := func(role string, tokens int) {
			id := fmt.Sprint(c.conversation, "n", len(c.input))
			m := say(role, id+" "+prose("word", tokens))
			if role == repeats && len(c.input) > 2 {
				m = say(role, "Go on.")
			}
			c.input = append(c.input, m)
		}
		send := func() {
			c.at += pick(t, "gap", 5*time.Second, 5*time.Second, 45*time.Minute)
			calls = append(calls, c.clone())
		}
		c.input = []message{say("developer", prose("rule", 1100))}
		if documents {
			c.input = append(c.input, say("user", prose("cat", 200), prose("dog", 300), prose("bird", 100)))
		}
		for range rapid.IntRange(1, 6).Draw(t, "turns") {
			add("user", 60)
			send()
			for range rapid.IntRange(0, 2).Draw(t, "calls") {
				id := fmt.Sprint(c.conversation, "n", len(c.input))
				c.input = append(c.input, message{"call", []block{{text: "add"}}, id},
					message{"result", []block{{text: prose(pick(t, "word", "data", "row"), pick(t, "result", 30, 400))}}, id})
				send()
			}
			add("assistant", 40)
		}
	}
	slices.SortStableFunc(calls, func(a, b *call) int { return int(a.at - b.at) })
	return calls
}

func rewritten(calls []*call, change rewrite) []*call {
	copies := make([]*call, len(calls))
	for i, c := range calls {
		copies[i] = c.clone()
	}
	change(copies)
	return copies
}

func indexes(c *call, role string) (found []int) {
	for i, m := range c.input {
		if m.role == role {
			found = append(found, i)
		}
	}
	return found
}

// keepTurns drops old turns, but not the first few messages.
func keepTurns(kept, n, step int) rewrite {
	return each(func(c *call) {
		starts := slices.DeleteFunc(indexes(c, "user"), func(i int) bool { return i < kept })
		all := len(starts)
		for len(starts) >= n+step {
			starts = starts[step:]
		}
		if len(starts) < all {
			c.input = slices.Delete(c.input, kept, starts[0])
		}
	})
}

func keepResults(n, step int, cleared string) rewrite {
	return each(func(c *call) {
		for whole := indexes(c, "result"); len(whole) >= n+step; whole = whole[step:] {
			for _, i := range whole[:step] {
				c.input[i].blocks = []block{{text: cleared}}
			}
		}
	})
}

func clipResults(tokens int) rewrite {
	return each(func(c *call) {
		for _, i := range indexes(c, "result") {
			words := strings.Fields(c.input[i].blocks[0].text)
			c.input[i].blocks[0].text = strings.Join(words[:min(tokens, len(words))], " ")
		}
	})
}

// compactByHand keeps each conversation as a client that compacts would.
func compactByHand(t *rapid.T, calls []*call, limit, after int) (written []*call) {
	size := func(c *call) int {
		s, err := replayed(t, jsonLines([]*call{c}), "name=one", nil)
		require.NoError(t, err)
		return s.Tokens.Input
	}
	kept, sent := map[string][]message{}, map[string]int{}
	for _, c := range calls {
		c = c.clone()
		first := sent[c.conversation] == 0
		c.input, sent[c.conversation] = slices.Concat(kept[c.conversation], c.input[sent[c.conversation]:]), len(c.input)
		if !first && size(c) > limit {
			asks := c.clone()
			c.input = []message{c.input[0], say("user", "sum")}
			asks.output = after - size(c) + 1
			// Summaries differ by their first word, which is a token like the others.
			c.input[1] = say("user", fmt.Sprint(len(written), strings.Repeat(" sum", asks.output-1)))
			written = append(written, asks)
		}
		kept[c.conversation], written = c.input, append(written, c)
	}
	return written
}

// clients holds ways to log a conversation that lose nothing that was sent.
func clients(t *rapid.T) map[string]rewrite {
	return map[string]rewrite{
		"appends": func([]*call) {},
		"chains":  chain,
		"trims":   keepTurns(1, rapid.IntRange(2, 3).Draw(t, "its window"), rapid.IntRange(1, 2).Draw(t, "its step")),
		"clears":  keepResults(rapid.IntRange(1, 3).Draw(t, "its results"), 1, "(gone)"),
		"respells results": each(func(c *call) {
			for _, i := range indexes(c, "result") {
				if i < len(c.input)-1 {
					c.input[i].blocks[0].text += fmt.Sprint(" ", len(c.input))
				}
			}
		}),
		"stores questions bare": each(func(c *call) {
			for _, i := range indexes(c, "user") {
				if text := &c.input[i].blocks[0].text; i < len(c.input)-1 {
					*text = strings.Replace(*text, prose("word", 50), "word", 1)
				}
			}
		}),
		"compacts": compactOnce,
	}
}

// compactOnce replaces the start of each conversation by a compaction item, from its third call.
func compactOnce(calls []*call) {
	seen, cut := map[string]int{}, map[string]int{}
	for _, c := range calls {
		seen[c.conversation]++
		if seen[c.conversation] <= 2 || c.chat {
			cut[c.conversation] = len(c.input)
		} else {
			c.input = slices.Replace(c.input, 1, cut[c.conversation], say("compaction", strings.Repeat(c.conversation, 200)))
		}
	}
}

// chain sends each call's new items with previous_response_id.
func chain(calls []*call) {
	last, sent := map[string]*call{}, map[string]int{}
	for i, c := range calls {
		if c.chat {
			continue
		}
		before, from := last[c.conversation], sent[c.conversation]
		c.id, last[c.conversation], sent[c.conversation] = fmt.Sprint("resp_", i), c, len(c.input)
		if before != nil {
			before.reply, c.previous, c.input = c.input[from:from+1], before.id, c.input[from+1:]
		}
	}
}

func TestContextEditEqualsTheLogWrittenThatWay(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		whole, all := drawConversations(t, false), clients(t)
		client := pick(t, "client", sortedKeys(all)...)
		logged := rewritten(whole, all[client])
		n, step := rapid.IntRange(1, 3).Draw(t, "n"), rapid.IntRange(1, 3).Draw(t, "step")
		edits := map[string]func() []*call{
			"history=append":                     func() []*call { return whole },
			fmt.Sprintf("window=%d/%d", n, step): func() []*call { return rewritten(whole, keepTurns(1, n, step)) },
			fmt.Sprintf("prune=%d/%d", n, step):  func() []*call { return rewritten(whole, keepResults(n, step, "[result cleared]")) },
			"clip=100":                           func() []*call { return rewritten(whole, clipResults(100)) },
			"compact_at=2k/1400":                 func() []*call { return compactByHand(t, whole, 2000, 1400) },
			"window=3,prune=1,clip=100": func() []*call {
				return rewritten(rewritten(rewritten(whole, keepTurns(1, 3, 1)), keepResults(1, 1, "[result cleared]")), clipResults(100))
			},
		}
		text := pick(t, "edit", sortedKeys(edits)...)
		if client == "compacts" && !strings.HasPrefix(text, "history") && !strings.HasPrefix(text, "compact_at") {
			whole = logged // the other edits leave its compactions in place
		}
		require.Equal(t, bills(transcript(t, edits[text](), "name=written")), bills(transcript(t, logged, text)))
	})
}

// bills drops the keys from a transcript, since a cut or a summary has no true text.
func bills(transcript []string) []string {
	for i, line := range transcript {
		transcript[i], _, _ = strings.Cut(line, " on ")
	}
	return transcript
}

func TestMovedReminderStaysWhereItWasFirstSent(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		whole, note := drawConversations(t, false), say(pick(t, "role", "user", "developer"), reminder)
		moved := rewritten(whole, each(func(c *call) { c.input = append(c.input, note) }))
		kept := rewritten(whole, each(func(c *call) { c.input = slices.Insert(c.input, 2, note) }))
		require.Equal(t, transcript(t, kept, "name=written"), transcript(t, moved, "history=append"))
	})
}

func TestOrderEqualsTheLogWrittenThatWay(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		whole := drawConversations(t, true)
		shuffle := func(calls []*call) {
			for _, c := range calls[1:] {
				c.input[1].blocks = rapid.Permutation(c.input[1].blocks).Draw(t, "order")
			}
		}
		logged, text := rewritten(whole, shuffle), "order=stable"
		switch pick(t, "shape", "blocks", "messages", "with the question", "under a window") {
		case "messages":
			apart := each(func(c *call) {
				d := c.input[1].blocks
				c.input = slices.Replace(c.input, 1, 2, say("user", d[0].text), say("user", d[1].text), say("user", d[2].text))
			})
			logged, whole = rewritten(logged, apart), rewritten(whole, apart)
		case "with the question":
			joined := each(func(c *call) {
				c.input[1].blocks = append(c.input[1].blocks, c.input[2].blocks...)
				c.input = slices.Delete(c.input, 2, 3)
			})
			logged, whole = rewritten(logged, joined), rewritten(whole, joined)
		case "under a window": // whose client keeps the documents
			logged, whole, text = rewritten(logged, keepTurns(2, 2, 1)), rewritten(whole, keepTurns(2, 2, 2)), text+",window=2/2"
			// The window keeps them in whatever order they come.
			require.Equal(t, len(whole[len(whole)-1].input), lastLength(t, logged, "window=2/2"))
		}
		require.Equal(t, transcript(t, whole, "name=written"), transcript(t, logged, text))
	})
}

// lastLength returns how many items the last request has after some edits.
func lastLength(t *rapid.T, calls []*call, edits string) (items int) {
	_, err := replayed(t, jsonLines(calls), edits, func(c *run.Call) error {
		items = len(c.Request.Input)
		return nil
	})
	require.NoError(t, err)
	return items
}

// exchange returns a call of conversation "a", a minute after the one before.
func exchange(minute int, input ...message) *call {
	return &call{
		at: time.Duration(minute) * time.Minute, conversation: "a", model: "gpt-6.1-sol",
		input: append([]message{say("developer", prose("rule", 1100))}, input...),
	}
}

func (o outcome) lengths() []int { return column(o, func(s sent) int { return len(s.Request.Input) }) }

func TestHistoryLosesNothingThatIsNew(t *testing.T) {
	ask, reply, again := say("user", "Why?"), say("assistant", "So."), say("user", "How?")
	o := try(t, jsonLines([]*call{
		exchange(0, say("user", prose("cat", 500)), ask),
		exchange(1, say("user", prose("dog", 700)), ask, reply, again), // other documents in their place
	}), "history=append")
	// The reply has 6 + 2 tokens, the question 4 + 2, and the documents 4 + 700.
	assert.Equal(t, o.sent[0].Tokens.Input()+8+6+704, o.sent[1].Tokens.Input())
	assert.Equal(t, o.sent[0].Tokens.Input()-3, o.sent[1].Read)
}

func TestBranchesOfOneConversationStayApart(t *testing.T) {
	u := func(n int) message { return say("user", fmt.Sprint("Question ", n)) }
	a := func(n int) message { return say("assistant", fmt.Sprint("Answer ", n)) }
	o := try(t, jsonLines([]*call{
		exchange(0, u(1)),
		exchange(1, u(1), a(1), u(2)),
		exchange(2, u(2), a(2), u(3)),
		exchange(3, say("user", "Write a title.")),
		exchange(4, u(2), a(2), u(9)), // the last question, edited
		exchange(5, u(3), a(3), u(4)),
		exchange(6, u(3), a(3), u(4)), // a retry
		exchange(7, u(9), a(9), u(10)),
	}), "history=append")
	assert.Equal(t, []int{2, 4, 6, 2, 6, 8, 8, 8}, o.lengths())
}

func TestMarkersStayWithRestoredItems(t *testing.T) {
	marked := func(text string) message { return message{role: "user", blocks: []block{{text: text, marked: true}}} }
	o := try(t, jsonLines([]*call{
		exchange(0, marked("One")),
		exchange(1, marked("One"), say("assistant", "A"), marked("Two")),
		exchange(2, marked("Two"), say("assistant", "B"), marked("Three")),
	}), "history=append")
	assert.Equal(t, []prompt.Marker{{Item: 3}, {Item: 5}}, o.sent[2].Markers)
}

func (o outcome) inputs() []int { return column(o, func(s sent) int { return s.Tokens.Input() }) }

func TestCompactionOfCounts(t *testing.T) {
	// The client compacts once, to 10,000 tokens. Only the reply before, of 10, is known to be new then.
	rows := []string{"0 a 30000", "1 a 45000", "2 a 60000", "3 a 10000", "4 a 25000", "5 a 40000"}
	assert.Equal(t, []int{30000, 45000, 60000, 60010, 75010, 90010}, try(t, usageOnly(rows...), "history=append").inputs())

	o := try(t, usageOnly(rows...), "compact_at=40k")
	assert.Equal(t, []int{30000, 45000, 10000, 25000, 25010, 40010, 10000, 25000}, o.inputs())
	assert.Equal(t, []int{0, 30000, 0, 10000, 25000, 25010, 0, 10000}, o.cached())
	require.Len(t, o.Added, 1)
	assert.Equal(t, "compact_at", o.Added[0].Kind)
	assert.Equal(t, 2*4000, o.Added[0].Tokens.Output)
	assert.Equal(t, prompt.Usage{Output: prompt.Known(4000)}, o.sent[1].Response.Usage)
	assert.Equal(t, prompt.Known(45000), o.sent[2].Response.Usage.Input, "the logged counts stay")

	assert.Equal(t, []int{30000, 45000, 4000}, try(t, usageOnly(rows[:2]...), "compact_at=40k").inputs(), "the log has none of its own")
	assert.Equal(t, []int{30000, 45000}, try(t, usageOnly(rows[:2]...), "compact_at=45k").inputs(), "reaching the limit is not passing it")
}

func TestCompactionOutlastsAPauseAndACrowd(t *testing.T) {
	rows := []string{"0 a 30000", "1 a 45000"}
	for day := 1; day <= 5; day++ {
		rows = append(rows, fmt.Sprintf("%d day%d 100", day*24*60, day))
	}
	for i := range 70_000 {
		rows = append(rows, fmt.Sprintf("8000 c%d 100", i))
	}
	var last int
	_, err := replayed(t, usageOnly(append(rows, "8001 a 46000")...), "compact_at=40k/5k", func(c *run.Call) error {
		last = c.Result.Tokens.Input()
		return nil
	})
	require.NoError(t, err)
	assert.Equal(t, 5000+1000, last)
}

func TestContextSurvey(t *testing.T) {
	survey := func(o outcome) edit.Contexts {
		s := edit.NewContextSurvey(catalog.Default())
		for _, sent := range o.sent {
			s.Add(sent.Request)
		}
		return s.Result()
	}
	counts := survey(try(t, usageOnly("0 a 30000", "1 a 40000", "2 a 50000", "3 a 9000", "4 a 21500"), "name=log"))
	assert.Equal(t, edit.Compactions{Count: 1, Before: 50000, After: 9000, Regrowth: 0.25}, counts.Compactions)

	const agent = "conversations=2 turns=6 tools=2 calls=1 result=300"
	trimmed, cleared := survey(try(t, generated(t, agent), "window=3")), survey(try(t, generated(t, agent), "prune=2"))
	assert.Equal(t, []int{3, 0, 6, 6, 300},
		[]int{trimmed.Window, trimmed.Results, trimmed.MostTurns, trimmed.MostResults, trimmed.LongestResult})
	assert.Equal(t, []int{0, 2}, []int{cleared.Window, cleared.Results})
}
