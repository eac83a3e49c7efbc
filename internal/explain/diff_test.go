package explain_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/internal/explain"
)

func call(id string) object {
	return object{"type": "function_call", "call_id": id, "name": "find", "arguments": fmt.Sprintf(`{"path":%q}`, id)}
}

func result(id, output string) object {
	return object{"type": "function_call_output", "call_id": id, "output": output}
}

func userParts(texts ...string) object {
	var content []object
	for _, text := range texts {
		content = append(content, object{"type": "input_text", "text": text})
	}
	return object{"role": "user", "content": content}
}

// A client builds the request of one turn, from 0, of a named conversation.
type client func(name string, turn int) object

// chatTurns returns the questions from one turn to another, with the answers between them.
func chatTurns(name string, from, to int) (items []object) {
	for n := from; n <= to; n++ {
		items = append(items, question(fmt.Sprint(name, "q", n)), answer(fmt.Sprint(name, "a", n)))
	}
	return items[:len(items)-1]
}

// agentTurns returns a task and a tool call for each turn after the first.
func agentTurns(name string, turn int, output func(n int, text string) string) []object {
	items := []object{preamble, question(name)}
	for n := range turn {
		id := fmt.Sprint(name, n)
		items = append(items, call(id), result(id, output(n, words(id, 600))))
	}
	return items
}

func unchanged(_ int, text string) string { return text }

func rotated[T any](list []T, by int) []T {
	by %= len(list)
	return slices.Concat(list[by:], list[:by])
}

func documents(name string) []string {
	return []string{words(name+"x", 700), words(name+"y", 700), words(name+"z", 700)}
}

func traffic(c client, turns int, named bool) (lines []line) {
	for turn := range turns {
		for i, name := range []string{"ann", "bob", "cy"} {
			l := line{at: time.Duration(3*turn+i) * 10 * time.Second, body: c(name, turn)}
			if named {
				l.conversation = name
			}
			lines = append(lines, l)
		}
	}
	return lines
}

func TestWhatTheClientDidIsNamed(t *testing.T) {
	const turns = 12
	note := words("note", 80)
	tests := []struct {
		name   string
		client client
		change explain.Change
		keeps  int
		edit   string // in the verified try, if one is sure to save money
	}{
		{"blocks in another order", func(name string, turn int) object {
			return body(slices.Concat([]object{preamble, userParts(rotated(documents(name), turn)...)}, chatTurns(name, 0, turn))...)
		}, explain.BlocksReordered, 0, "order=stable"},
		{"messages in another order", func(name string, turn int) object {
			items := []object{preamble}
			for _, text := range rotated(documents(name), turn) {
				items = append(items, say("user", text))
			}
			return body(append(items, chatTurns(name, 0, turn)...)...)
		}, explain.MessagesReordered, 0, "order=stable"},
		{"one text in another order", func(name string, turn int) object {
			d := rotated(documents(name), turn)
			return body(slices.Concat([]object{preamble, say("user", d[0]+d[1]+d[2])}, chatTurns(name, 0, turn))...)
		}, explain.TextReordered, 0, ""},
		{"a window", func(name string, turn int) object {
			return body(append([]object{preamble}, chatTurns(name, max(0, turn-4), turn)...)...)
		}, explain.HistoryTrimmed, 5, "window=5/10"},
		{"a window after a pinned message", func(name string, turn int) object {
			return body(append([]object{preamble, say("user", words(name, 500))}, chatTurns(name, max(0, turn-2), turn)...)...)
		}, explain.HistoryTrimmed, 3, "window=3/8"},
		{"a window over an agent's calls", func(name string, turn int) object {
			return body(slices.Delete(agentTurns(name, turn, unchanged), 2, 2+2*max(0, turn-4))...)
		}, explain.HistoryTrimmed, 0, "history=append"},
		{"cleared results", func(name string, turn int) object {
			return body(agentTurns(name, turn, func(n int, text string) string {
				if n < turn-3 {
					return "(removed)"
				}
				return text
			})...)
		}, explain.ResultsCleared, 3, "prune=3/8"},
		{"all results but the last cut short", func(name string, turn int) object {
			return body(agentTurns(name, turn, func(n int, text string) string {
				if n < turn-1 {
					return text[:200]
				}
				return text
			})...)
		}, explain.ResultsCleared, 1, ""},
		{"a note at the end", func(name string, turn int) object {
			return body(append(agentTurns(name, turn, unchanged), say("user", note))...)
		}, explain.NoteMoved, 0, "history=append"},
		{"a note that is updated", func(name string, turn int) object {
			return body(append(agentTurns(name, turn, unchanged), say("user", fmt.Sprint(turn, note)))...)
		}, explain.NoteMoved, 0, ""},
		{"a note before the last question", func(name string, turn int) object {
			items := append([]object{preamble}, chatTurns(name, 0, turn)...)
			return body(slices.Insert(items, len(items)-1, say("developer", note))...)
		}, explain.NoteMoved, 0, ""},
		{"a note inside the last question", func(name string, turn int) object {
			items := append([]object{preamble}, chatTurns(name, 0, turn)...)
			items[len(items)-1] = userParts(words(fmt.Sprint(name, "q", turn), 96), note)
			return body(items...)
		}, explain.NoteMoved, 0, ""},
		{"a note at the end of a short result", func(name string, turn int) object {
			return body(agentTurns(name, turn, func(n int, text string) string {
				if n == turn-1 {
					return text[:100] + note
				}
				return text[:100]
			})...)
		}, explain.NoteMoved, 0, "history=append"},
		{"JSON keys in another order", func(name string, turn int) object {
			return body(agentTurns(name, turn, func(n int, text string) string {
				members := rotated([]string{`"ok":true`, fmt.Sprintf(`"text":%q`, text), fmt.Sprint(`"step":`, n)}, turn)
				return "{" + members[0] + "," + members[1] + "," + members[2] + "}"
			})...)
		}, explain.KeysReordered, 0, "history=append"},
		{"a question stored without its context", func(name string, turn int) object {
			items := append([]object{preamble}, chatTurns(name, 0, turn)...)
			items[len(items)-1] = say("user", words(fmt.Sprint(name, "context", turn), 2000)+words(fmt.Sprint(name, "q", turn), 96))
			return body(items...)
		}, explain.TurnRewritten, 0, ""},
		{"a context message that is not stored", func(name string, turn int) object {
			items := append([]object{preamble}, chatTurns(name, 0, turn)...)
			return body(slices.Insert(items, len(items)-1, say("user", words(fmt.Sprint(name, "context", turn), 2000)))...)
		}, explain.TurnRewritten, 0, ""},
		{"tools dropped", func(name string, turn int) object {
			b := body(agentTurns(name, turn, unchanged)...)
			if turn == turns-1 {
				return b
			}
			return with(b, "tools", []any{tool("find", "Finds a file.", "")})
		}, explain.ToolsDropped, 0, "tools=union"},
	}
	for _, tt := range tests {
		for _, named := range []bool{true, false} {
			t.Run(fmt.Sprint(tt.name, ", named ", named), func(t *testing.T) {
				log, report := verified(t, nil, traffic(tt.client, turns, named))
				f := report.Findings[0]
				assert.Equal(t, tt.change, f.Change)
				assert.Equal(t, tt.keeps, f.Keeps)
				assert.Equal(t, 3, f.Example.Line-f.Reason.ComparedWith.Line, "its own conversation's last turn")
				assert.Greater(t, f.Avoidable, 0.9*report.Avoidable(), "then %s (%s)", report.Findings[1].Cause, report.Findings[1].Change)
				if tt.edit != "" {
					require.Contains(t, f.Try, tt.edit)
					assert.InEpsilon(t, savingOf(t, log, f.Try), float64(f.Saving), 1e-9)
				}
			})
		}
	}
}

func TestAChangeBehindAnotherIsNamedAndFixedWithIt(t *testing.T) {
	_, report := verified(t, nil, traffic(func(name string, turn int) object {
		return body(slices.Concat([]object{preamble, userParts(rotated(documents(name), turn)...)},
			chatTurns(name, max(0, turn-2), turn))...)
	}, 12, true))
	assert.Equal(t, explain.BlocksReordered, report.Findings[0].Change)
	assert.Contains(t, report.Findings[0].Try, "order=stable")
	assert.Contains(t, report.Findings[0].Try, "window=3/")
	assert.Equal(t, 33, report.Causes["input_changed"].Requests, "a request counts once")
}

// The first turn wrote 2,000 tokens of context at $2.50 a million, which is $0.50 above the ordinary price.
func TestAWriteThatIsThrownAwayIsAvoidable(t *testing.T) {
	q := words("q", 96)
	byLine, _ := replayed(t, nil, true, chat(second(
		body(say("user", words("context", 2000)+q)), body(say("user", q), answer("a"), question("r")))))
	r := byLine[2].causes[0]
	assert.Equal(t, explain.TurnRewritten, r.Change)
	assert.InEpsilon(t, 2000*0.5e-6, r.Avoidable.USD(), 0.01)
}

func TestASideCallUnderTheSameNameIsNoChange(t *testing.T) {
	turn := append([]object{preamble}, chatTurns("ann", 0, 2)...)
	byLine, _ := replayed(t, nil, true, chat([]line{
		{body: body(turn[:4]...)},
		{at: time.Minute, body: body(say("developer", "Write a title."), question("title"))},
		{at: 2 * time.Minute, body: body(turn...)},
	}))
	assert.Empty(t, changesOf(byLine[2]))
	assert.Empty(t, changesOf(byLine[3]))
}

func TestAnyEditOfAConversationIsAccountedFor(t *testing.T) {
	pool := []object{
		preamble, question("q"), question("r"), say("user", "ok"), answer("a"), answer("b"), say("developer", "A note."),
		call("x"), result("x", words("x", 400)), result("x", "gone"), userParts(documents("d")...), userParts(documents("d")[0]),
	}
	rapid.Check(t, func(rt *rapid.T) {
		var lines []line
		input := []object{preamble, question("first")}
		for turn := range 6 {
			at := rapid.IntRange(0, len(input)).Draw(rt, "at")
			input = slices.Replace(slices.Clone(input), at, rapid.IntRange(at, len(input)).Draw(rt, "to"),
				rapid.SliceOfN(rapid.SampledFrom(pool), 0, 2).Draw(rt, "inserted")...)
			input = append(input, rapid.SliceOfN(rapid.SampledFrom(pool), 1, 3).Draw(rt, "added")...)
			b := body(input...)
			if rapid.IntRange(0, 4).Draw(rt, "instructed") == 0 {
				b = with(b, "instructions", fmt.Sprint("Turn ", turn))
			}
			lines = append(lines, line{at: time.Duration(turn) * time.Minute, body: b, conversation: "c"})
		}
		byLine, _ := replayed(t, nil, true, lines)
		for n, e := range byLine {
			for _, r := range e.causes {
				require.GreaterOrEqual(rt, r.Avoidable, billing.Amount(0))
				e.unread -= r.Tokens
			}
			require.Zero(rt, e.unread, "line %d", n)
		}
	})
}
