package serve_test

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/openai/openai-go/v3/option"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/serve"
)

func at(clock string) option.RequestOption {
	return option.WithHeader("X-Cachecast-Time", "2026-12-01T"+clock+"Z")
}

func TestAHeaderCrossesALifetime(t *testing.T) {
	r := start(t, serve.Options{})
	assert.Zero(t, r.cached(at("09:00:00")))
	assert.Equal(t, longPrefix, r.cached(at("09:30:00")), "the last instant is included")
	assert.Zero(t, r.cached(at("10:00:00.001")))
	assert.Equal(t, longPrefix, r.cached(), "the clock runs on from the header")

	var reply *http.Response
	assert.Equal(t, longPrefix, r.cached(at("08:00:00"), option.WithResponseInto(&reply)))
	assert.Contains(t, reply.Header.Get("X-Cachecast-Time"), "2026-12-01T10:00:", "arrivals never go back")
	assert.Contains(t, r.notes(), "1 request asked for a time that had passed, and arrived at the latest time so far.")
}

func TestACallAdvancesTheClock(t *testing.T) {
	r := start(t, serve.Options{})
	allDay := set("prompt_cache_options.ttl", `"12h"`)
	r.cached(allDay)
	require.NoError(t, r.Post(t.Context(), "cachecast/advance?by=11h", nil, nil))
	assert.Equal(t, longPrefix, r.cached(allDay))
	r.ok("POST /v1/cachecast/advance", `{"by": "61m"}`)
	assert.Zero(t, r.cached(allDay))
}

func TestBadTimesAreRefused(t *testing.T) {
	r := start(t, serve.Options{})
	for _, by := range []string{"", "-1m", "soon"} {
		status, _ := r.call("POST /v1/cachecast/advance?by="+by, "")
		assert.Equal(t, http.StatusBadRequest, status, by)
	}
	for _, when := range []string{"09:00", "1970-01-01T00:00:00Z", "2500-01-01T00:00:00Z"} {
		_, err := r.Responses.New(t.Context(), long(), option.WithHeader("X-Cachecast-Time", when))
		assert.ErrorContains(t, err, "400", when)
	}
	r.cached(option.WithHeader("X-Cachecast-Time", "2198-06-01T00:00:00Z"))
	status, _ := r.call("POST /v1/cachecast/advance?by=365d", "")
	assert.Equal(t, http.StatusBadRequest, status)
}

func TestASteppedClockGivesTheSameLogEachTime(t *testing.T) {
	var logs [2]string
	for i := range logs {
		r := start(t, serve.Options{Step: 5 * time.Second})
		first := r.respond(long())
		assert.Equal(t, first.CreatedAt+5, r.respond(long()).CreatedAt)
		assert.Equal(t, "2027-01-01T00:01:10Z", r.ok("POST /v1/cachecast/advance?by=1m", "").Get("time").Str)
		assert.Equal(t, first.CreatedAt+70, r.respond(long()).CreatedAt)
		r.stop()
		logs[i] = r.log.String()
	}
	assert.Equal(t, logs[0], logs[1])
}

func TestOverlappingRequestsBothPayAndALaterOneReads(t *testing.T) {
	// On the server's clock the two are a millisecond apart, and the write takes 400.
	r := start(t, serve.Options{Step: time.Millisecond, Latency: 400 * time.Millisecond})
	r.respond(long(), set("input", `"Load the vocabulary"`))
	var clients sync.WaitGroup
	for range 2 {
		clients.Go(func() { assert.Zero(t, r.cached()) })
	}
	clients.Wait()
	assert.Equal(t, longPrefix, r.cached())
	assert.Equal(t, 1, r.Result().Causes["in_flight"].Requests)
}

func TestAResetEmptiesTheCacheAndKeepsTheTotals(t *testing.T) {
	r := start(t, serve.Options{})
	r.cached()
	assert.Equal(t, longPrefix, r.cached())
	r.ok("POST /v1/cachecast/reset", "")
	assert.Zero(t, r.cached())
	summary := r.ok("GET /v1/cachecast/summary", "")
	assert.EqualValues(t, 3, summary.Get("requests.replayed").Int())
	assert.EqualValues(t, longPrefix, summary.Get("tokens.cached").Int())
	assert.EqualValues(t, 1, summary.Get("since_reset.requests.replayed").Int())
	assert.EqualValues(t, 2*longInput+longInput-longPrefix, summary.Get("causes.first_seen.tokens").Int(), "a reset is no one's fault")
	assert.Equal(t, longPrefix, r.cached())
}
