package history_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// A client makes the request for one turn of conversation c.
type client func(c, turn int) *prompt.Request

func chat(c, turn int) *prompt.Request {
	r := request(developer(0), user(c, 0))
	for i := range turn {
		r.Input = append(r.Input, assistant(c, i), user(c, i+1))
	}
	return r
}

func chain(c, turn int) *prompt.Request {
	r := answered(logged(2000+160*turn, request(user(c, turn))), fmt.Sprint(c, turn), assistant(c, turn))
	if turn > 0 {
		r.Previous = fmt.Sprint(c, turn-1)
	}
	return r
}

// agent makes two calls a turn, and sends each next to its result.
func agent(logsReplies bool) client {
	return func(c, turn int) *prompt.Request {
		r := request(user(c))
		for i := range 2 * turn {
			r.Input = append(r.Input, call(c, i), result(c, i))
		}
		if logsReplies {
			answered(r, "", call(c, 2*turn), call(c, 2*turn+1))
		}
		return r
	}
}

func oneCall(c, turn int) *prompt.Request {
	r := request(user(c))
	r.Response.Usage.Output = prompt.Known(16)
	for i := range turn {
		r.Input = append(r.Input, call(c, i), result(c, i))
	}
	return r
}

func slidingWindow(c, turn int) *prompt.Request {
	input := chat(c, turn).Input
	return request(input[max(1, len(input)-5-2*(turn%2)):]...)
}

// retrieval adds context to the last user message, and drops it a turn later.
func retrieval(c, turn int) *prompt.Request {
	r := chat(c, turn)
	r.Input[len(r.Input)-1] = user("context", c, turn)
	return r
}

func fewShot(examples func(c, turn int) (set any, n int)) client {
	return func(c, turn int) *prompt.Request {
		r := request()
		set, n := examples(c, turn)
		for i := range n {
			r.Input = append(r.Input, user(set, i), assistant(set, i))
		}
		r.Input = append(r.Input, user("question", c, turn))
		return r
	}
}

// hourOf returns an hour from the middle of a client's traffic, of which a share
// of requests is kept.
func hourOf(send client, share float64, think time.Duration) (log []*prompt.Request) {
	random := rand.New(rand.NewPCG(1, 2))
	for c := range 400 {
		at := ttl.Time(random.Int64N(int64(2 * time.Hour))).Add(-time.Hour)
		for turn := range 2 + random.IntN(12) {
			at = at.Add(time.Duration(random.ExpFloat64() * float64(think)))
			if at >= 0 && at < ttl.Time(time.Hour) && random.Float64() < share {
				r := send(c, turn)
				r.Time = at
				log = append(log, r)
			}
		}
	}
	slices.SortFunc(log, func(a, b *prompt.Request) int { return cmp.Compare(a.Time, b.Time) })
	return log
}

func TestSampledByRequest(t *testing.T) {
	tests := []struct {
		name  string
		send  client
		rates []float64 // at which sampling is noticed
	}{
		{"chat", chat, []float64{0.8, 0.5, 0.1}},
		{"chat with ids", func(c, turn int) *prompt.Request { return in(fmt.Sprint(c), chat(c, turn)) }, []float64{0.8, 0.1}},
		{"chains", chain, nil},
		{"chains with ids", func(c, turn int) *prompt.Request { return in(fmt.Sprint(c), chain(c, turn)) }, []float64{0.8, 0.1}},
		{"parallel calls", agent(true), []float64{0.8, 0.1}},
		{"parallel calls without replies", agent(false), nil},
		{"one call a turn, with output counts", oneCall, []float64{0.5, 0.1}},
		{"two turns each", func(c, turn int) *prompt.Request { return chat(100*c+turn/2, turn%2) }, nil},
		{"a sliding window", slidingWindow, nil},
		{"a window of one exchange", func(c, turn int) *prompt.Request {
			input := chat(c, turn).Input
			return request(append(input[:1:1], input[max(1, len(input)-3):]...)...)
		}, nil},
		{"retrieval", retrieval, nil},
		{"few-shot templates", fewShot(func(c, _ int) (any, int) { return c % 5, 1 + c%5 }), nil},
		{"examples that never repeat", fewShot(func(c, turn int) (any, int) { return [2]int{c, turn}, 3 }), nil},
		{"examples that seldom repeat", fewShot(func(c, turn int) (any, int) { return (13*c + turn) % 4000, 1 + (c+turn)%4 }), nil},
		{"transcripts to grade", fewShot(func(c, turn int) (any, int) { return [2]int{c, turn}, 1 + (c+turn)%4 }), nil},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			for _, think := range []time.Duration{20 * time.Second, 10 * time.Minute} {
				for _, share := range append(tt.rates, 1) {
					g := plainRig()
					for _, r := range hourOf(tt.send, share, think) {
						g.Resolve(r)
					}
					assert.Equal(t, share < 1, g.Findings().Sampled, "keeping %v, %v apart", share, think)
					if share == 1 {
						assert.Zero(t, g.Findings().MissingTurns)
					}
				}
			}
		})
	}
}

func TestMissingTurnsAreCounted(t *testing.T) {
	g := plainRig()
	g.groups(chat(0, 0), chat(0, 1), chat(0, 4), chat(0, 6))
	assert.Equal(t, []string{"The log lacks at least 3 requests between turns that it has."}, g.Notes())
	g.resolve(chat(0, 8))
	assert.Contains(t, g.Notes()[0], "sampled by request")
}

func TestChainsUnderWayWhenTheLogBeginsAreNoSample(t *testing.T) {
	g := plainRig()
	for c := range 100 {
		g.Resolve(chain(c, 5))
	}
	for c := 100; c < 150; c++ {
		g.groups(chain(c, 0), chain(c, 1))
	}
	assert.Equal(t, 100, g.Findings().MissingAncestors)
	assert.False(t, g.Findings().Sampled)
}
