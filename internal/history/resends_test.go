package history_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/openai"
	"github.com/cachecast/cachecast/prompt"
)

// says returns a user message of real text, with a block for each part.
func says(parts ...string) *prompt.Item {
	var blocks []prompt.Block
	for _, part := range parts {
		blocks = append(blocks, openai.TextBlock(part, false))
	}
	return prompt.NewItem(prompt.User, blocks...)
}

func question(c, turn int) string {
	return fmt.Sprintf("Order %d.%d: where is my parcel %d.%d?", c, turn, c, turn)
}

// documents returns three of five that all conversations share.
func documents(set, order int) []string {
	var texts []string
	for i := range 3 {
		texts = append(texts, strings.Repeat(fmt.Sprint("Policy ", (set+(i+order)%3)%5, ". "), 40))
	}
	return texts
}

// asking is a chat whose client sends a question one way, and keeps it another.
func asking(sent, kept func(c, turn, now int) items) client {
	return func(c, turn int) *prompt.Request {
		r := request(developer(0))
		for i := range turn {
			r.Input = append(append(r.Input, kept(c, i, turn)...), assistant(c, i))
		}
		r.Input = append(r.Input, sent(c, turn, turn)...)
		return r
	}
}

// working is an agent whose call ids repeat from one conversation to the next.
func working(step func(c, i, now int) (call, result *prompt.Item)) client {
	return func(c, turn int) *prompt.Request {
		r := request(developer(0), says(question(c, 0)))
		for i := range turn {
			call, result := step(c, i, turn)
			result.Link = prompt.Hash(i + 1)
			r.Input = append(r.Input, call, result)
		}
		return r
	}
}

// keeping trims a client's requests to their system prompt and last n items.
func keeping(n int, send client) client {
	return func(c, turn int) *prompt.Request {
		input := send(c, turn).Input
		return request(slices.Concat(input[:1], input[max(1, len(input)-n):])...)
	}
}

func ending(last func(c, turn int) *prompt.Item, send client) client {
	return func(c, turn int) *prompt.Request { return request(append(send(c, turn).Input, last(c, turn))...) }
}

// interleave returns the turns of 40 conversations in a random order, and whose each is.
func interleave(send client, turns int) (log []*prompt.Request, groups []int) {
	random, next, numbers := rand.New(rand.NewPCG(3, 4)), map[int]int{}, map[int]int{}
	for range 40 * turns {
		c := random.IntN(40)
		if next[c] == 0 {
			numbers[c] = len(numbers)
		}
		log, groups = append(log, send(c, next[c])), append(groups, numbers[c])
		next[c]++
	}
	return log, groups
}

func TestAClientThatRewritesItsHistoryIsOneConversation(t *testing.T) {
	bare := func(c, turn, _ int) items { return items{says(question(c, turn))} }
	inOneText := func(format string) func(c, turn, _ int) items {
		return func(c, turn, _ int) items {
			return items{says(fmt.Sprintf(format, documents(c+turn, 0), question(c, turn)))}
		}
	}
	shuffled := func(c, turn, now int) items { return items{says(append(documents(c, now), question(c, turn))...)} }
	shuffledBehind := func(c, turn, now int) items {
		texts := documents(c, now)
		return items{says(question(c, turn)), says(texts[0]), says(texts[1]), says(texts[2])}
	}
	retrievedAgain := func(c, turn, now int) items { return items{says(documents(c+now, 0)...), says(question(c, turn))} }
	plain := working(func(c, i, _ int) (_, _ *prompt.Item) { return call(c, i), result(c, i) })
	note := func(_, _ int) *prompt.Item { return says("Remember to keep the list of tasks up to date.") }
	clock := func(c, turn int) *prompt.Item {
		return says(fmt.Sprint("The time now is ", c, ":", turn, " in the morning."))
	}

	clients := map[string]client{
		"a sliding window":                  keeping(7, asking(bare, bare)),
		"a window that begins with a reply": keeping(4, asking(bare, bare)),
		"a window of one exchange":          keeping(3, asking(bare, bare)),
		"documents in another order":        asking(shuffled, shuffled),
		"the same, behind the question":     asking(shuffledBehind, shuffledBehind),
		"documents retrieved again":         asking(retrievedAgain, retrievedAgain),
		"documents that are not kept":       asking(shuffled, bare),
		"the same, sent behind":             asking(shuffledBehind, bare),
		"context ahead, in the same text":   asking(inOneText("Context: %s\n\n%s"), bare),
		"context behind, in the same text":  asking(inOneText("%[2]s\n\nContext: %[1]s"), bare),
		"bare history in a short window":    keeping(5, asking(inOneText("Context: %s\n\n%s"), bare)),
		"a moved note":                      ending(note, plain),
		"a moved note that changes":         ending(clock, plain),
		"a moved note in a window":          ending(note, keeping(6, plain)),
		"a moved note in a chat":            ending(note, asking(bare, bare)),
		"cleared results": working(func(c, i, now int) (_, _ *prompt.Item) {
			if i < now-1 {
				return call(c, i), result("cleared")
			}
			return call(c, i), result(c, i)
		}),
		"results and arguments with their keys in another order": working(func(c, i, now int) (_, _ *prompt.Item) {
			return call(c, i, now), result(c, i, now)
		}),
		"a summary in place of early turns": func(c, turn int) *prompt.Request {
			input := keeping(5, asking(bare, bare))(c, turn).Input
			if turn > 2 {
				input = slices.Insert(input, 1, user("summary", c, turn))
			}
			return request(input...)
		},
		"a short stamp that is not kept": asking(func(c, turn, _ int) items { return items{says("[09:00] " + question(c, turn))} }, bare),
		"a changing note ahead of a long task": func(c, turn int) *prompt.Request {
			task := says(strings.Repeat(question(c, 0), 20))
			return request(slices.Concat(items{developer(0), clock(c, turn), task}, plain(c, turn).Input[2:])...)
		},
		"a question that a template closes": asking(inOneText("%s\n<question>\n%s\n</question>\n\nAnswer:"), bare),
		"two moved notes, and calls that are all alike": ending(clock, ending(note, working(func(c, i, _ int) (_, _ *prompt.Item) {
			return call("list", c), result(c, i)
		}))),
		"tenants whose users all open alike": func(c, turn int) *prompt.Request {
			r := asking(bare, bare)(c, turn)
			r.Input[0], r.Input[1] = developer("tenant", c), says("hi")
			return r
		},
		"no replies sent back": func(c, turn int) *prompt.Request {
			return request(slices.DeleteFunc(asking(bare, bare)(c, turn).Input, func(item *prompt.Item) bool {
				return item.Role == prompt.Assistant
			})...)
		},
	}
	for name, send := range clients {
		t.Run(name, func(t *testing.T) {
			log, want := interleave(send, 8)
			g := plainRig()
			require.Equal(t, want, g.groups(log...))
			assert.Empty(t, g.Notes())
		})
	}
}

func TestAQuestionInsideATemplateIsFollowedFromItsSecondTurn(t *testing.T) {
	log := make([]*prompt.Request, 5)
	for turn := range log {
		log[turn] = retrieval(0, turn)
		log[turn].Input[2*turn+1] = message(prompt.User, fmt.Sprint("context around question ", turn), 3000)
	}
	assert.Equal(t, []int{0, 1, 1, 1, 1}, plainRig().groups(log...))
}

func TestIndependentRequestsStayApart(t *testing.T) {
	withExamples := func(pick func(n int) []int) func(n int) items {
		return func(n int) (input items) {
			for _, example := range pick(n) {
				input = append(input, says(question(-1, example)), assistant(example))
			}
			return append(input, says(question(n, 0)))
		}
	}
	random := rand.New(rand.NewPCG(5, 6))
	for name, send := range map[string]func(n int) items{
		"shared documents":            func(n int) items { return items{says(documents(n, n)...), says(question(n, 0))} },
		"shared documents, behind":    func(n int) items { return items{says(question(n, 0)), says(documents(n, 0)...)} },
		"a question that comes again": func(n int) items { return items{says(documents(n, 0)...), says(question(n%3, 0))} },
		"documents and an acknowledgement": func(n int) items {
			return items{says(documents(n, 0)...), assistant("Understood."), says(question(n, 0))}
		},
		"fixed examples":             withExamples(func(int) []int { return []int{1, 2, 3} }),
		"two examples from a pool":   withExamples(func(int) []int { return random.Perm(50)[:2] }),
		"three examples from a pool": withExamples(func(int) []int { return random.Perm(50)[:3] }),
		"a few examples from a pool": withExamples(func(n int) []int { return random.Perm(50)[:n%4] }),
	} {
		t.Run(name, func(t *testing.T) {
			g, merged := plainRig(), 0
			for n := range 300 {
				if !g.resolve(request(append(items{developer(0)}, send(n)...)...)).FirstTurn {
					merged++
				}
			}
			assert.Zero(t, merged)
			assert.Empty(t, g.Notes())
		})
	}
}

func TestManyOpenConversationsAreAllRemembered(t *testing.T) {
	const open = 70_000
	clients := map[string]client{"inferred": chat, "chained": chain}
	for name, send := range clients {
		g, threads := plainRig(), make([]prompt.Hash, open)
		for turn := range 2 {
			for c := range open {
				r := send(c, turn)
				g.Resolve(r)
				if turn == 1 && (r.Thread != threads[c] || len(r.Input) < 3) {
					t.Fatalf("%s: conversation %d was forgotten", name, c)
				}
				threads[c] = r.Thread
			}
		}
	}
}

func TestTooManyOpenConversationsAreAnError(t *testing.T) {
	g := plainRig()
	g.SetLimit(3)
	g.groups(chat(0, 0), chat(1, 0), chat(2, 0))
	require.NoError(t, g.Err())
	g.resolve(chat(3, 0))
	assert.ErrorContains(t, g.Err(), "over 3 conversations")
}
