package serve_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/openai/openai-go/v3/option"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/serve"
	"github.com/cachecast/cachecast/summary"
)

// The rig compares each reply's usage with a replay of the log.
func TestConcurrentClientsGetWhatAReplayGives(t *testing.T) {
	const clients, turns = 64, 6
	for name, o := range map[string]serve.Options{
		"wall clock":  {Script: agent(t)},
		"overlapping": {Step: time.Millisecond, Latency: 20 * time.Millisecond, Plan: plan.MustParse(plan.Text{"miss_rate": "5%"})},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, o)
			var all sync.WaitGroup
			for client := range clients {
				all.Go(func() { r.converse(client, turns) })
			}
			all.Wait()
			assert.Len(t, r.served, clients*turns)
			result := r.Result()
			assert.Equal(t, clients*turns, result.Requests.Replayed)
			assert.Positive(t, result.Tokens.Cached)
			assert.Greater(t, result.Load.Machines, 1, "the order of arrival matters")
		})
	}
}

var interruptions = []string{"GET /", "GET /v1/cachecast/summary", "POST /v1/cachecast/advance?by=20m", "POST /v1/cachecast/reset",
	"POST /v1/responses"}

// converse makes a mix of every kind of call.
func (r *rig) converse(client, turns int) {
	random := rand.New(rand.NewPCG(uint64(client), 0))
	shared := []option.RequestOption{
		option.WithJSONSet("model", []string{model, "gpt-5.6", "gpt-5.1"}[client%3]),
		option.WithHeader("X-Cachecast-Conversation", fmt.Sprint(client)),
	}
	var previous string
	for turn := range turns {
		options := shared[:2:2]
		if previous != "" {
			options = append(options, set("input", `"Go on"`), option.WithJSONSet("previous_response_id", previous))
		}
		switch random.IntN(3) {
		case 0:
			previous = r.respond(long(), options...).ID
		case 1:
			final, _ := r.streamed(long(), options...)
			previous = final.ID
		default:
			r.streamedChat(longChat(), append(shared, set("stream_options.include_usage", "true"))...)
		}
		if client < len(interruptions) && turn == turns/2 {
			r.call(interruptions[client], "")
		}
	}
}

func TestHangingUpHarmsNothing(t *testing.T) {
	// The stream is megabytes long, so the server is still writing when the client goes.
	r := start(t, serve.Options{ReplyTokens: serve.MaxReplyTokens})
	body := fmt.Sprintf(`{"model":%q,"stream":true,"input":%q}`, model, words(2000))
	conn := r.dial("Content-Length: %d\r\n\r\n%s", len(body), body)
	_, err := io.ReadFull(conn, make([]byte, 1000))
	require.NoError(t, err)
	assert.Equal(t, longPrefix, r.cached(set("max_output_tokens", "16")), "a stalled client blocks no other")
	require.NoError(t, conn.Close())

	require.NoError(t, r.dial("Content-Length: %d\r\n\r\n%s", len(body), body[:100]).Close())
	require.Eventually(t, func() bool {
		return slices.Contains(r.Result().Notes, summary.Note{Text: "1 call broke off before the end of the body, and did not count."})
	}, time.Minute, time.Millisecond)
	assert.Equal(t, longPrefix, r.cached(set("max_output_tokens", "16")))
	assert.Equal(t, summary.Requests{Replayed: 3}, r.Result().Requests)
}

func TestShutdownFinishesAndLogsWhatWasAdmitted(t *testing.T) {
	const clients = 8
	r := start(t, serve.Options{Latency: 300 * time.Millisecond})
	var all sync.WaitGroup
	for range clients {
		all.Go(func() { r.cached() })
	}
	require.Eventually(t, func() bool { return r.Result().Requests.Replayed == clients }, time.Minute, time.Millisecond)
	r.stop()
	all.Wait()
	assert.Equal(t, clients, strings.Count(r.log.String(), "\n"))
}

func TestMemoryLevelsOffAndOldResponsesAreForgotten(t *testing.T) {
	if testing.Short() {
		t.Skip("it sends 30,000 requests")
	}
	// At this pace the horizons in time are soon reached, and 10,000 responses are stored.
	server, err := serve.New(serve.Options{Step: 5 * time.Minute})
	require.NoError(t, err)
	var sent int
	send := func(more string) (status int, id string) {
		sent++
		reply := post(server, "/v1/responses", fmt.Sprintf(`{"model":%q,%s"input":"%d %s"}`, model, more, sent, strings.Repeat("1,", 520)))
		return reply.Code, gjson.Get(reply.Body.String(), "id").Str
	}
	_, first := send("")
	heapAfter := func(requests int) int64 {
		for range requests {
			send("")
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	empty, full, later := heapAfter(0), heapAfter(15_000), heapAfter(15_000)
	t.Logf("heap in MB: %d, %d, %d", empty>>20, full>>20, later>>20)
	assert.Less(t, later-full, (full-empty)/5)

	status, _ := send(`"previous_response_id":"` + first + `",`)
	assert.Equal(t, http.StatusBadRequest, status)
	reply := post(server, "/v1/responses", `{"model":"`+model+`","input":"Hi",`+
		`"prompt_cache_options":{"comparison_response_id":"`+first+`"}}`)
	assert.Contains(t, reply.Body.String(), "comparison_response_not_found")
}
