package sim_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/router"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/ttl"
)

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func randomConfig(rng *rand.Rand) sim.Config {
	c := sim.DefaultConfig()
	c.Rules = pick(rng, sim.Expected, sim.Expected, sim.Expected, sim.Documented, sim.Ideal)
	c.Routing = pick(rng, router.Default, router.Affinity, router.Affinity, router.Spill, router.Single)
	c.LeadingWrite = pick(rng, sim.ByModel, sim.On, sim.Off)
	c.SpillRate = pick(rng, 1, 2, 3, 15)
	c.WriteDelay = pick(rng, 0, 500*time.Millisecond, 5*time.Second, 40*time.Minute)
	c.ExtraLife = pick(rng, 0, 0, 10*time.Minute, 2*time.Hour)
	return c
}

// randomTraffic returns requests that grow, fork and repeat, at gaps that land
// on and around every lifetime and window.
func randomTraffic(rng *rand.Rand, n int) []*prompt.Request {
	model := pick(rng, "gpt-6.1-sol", "gpt-6.1-sol", "gpt-5.6-sol", "gpt-5.5", "gpt-5.4", "gpt-4o")
	hashTrace, markShare, growth := rng.IntN(3) == 0, pick(rng, 0, 0.2, 0.95), pick(rng, 3, 3, 30)
	histories, now := [][]*prompt.Item{nil}, start
	var requests []*prompt.Request
	for range n {
		now = now.Add(pick(rng, 0, 0, 0, 250*time.Millisecond, 500*time.Millisecond, time.Second, 5*time.Second, 20*time.Second,
			time.Minute))
		if rng.IntN(12) == 0 {
			now = now.Add(pick(rng, 4*time.Minute, 5*time.Minute, 29*time.Minute, 30*time.Minute, 6*time.Hour, 11*time.Hour+40*time.Minute))
		}
		input := pick(rng, last(histories, 8)...)
		if rng.IntN(3) == 0 || len(input) > 90 {
			input = input[:rng.IntN(len(input)+1)]
		}
		input = slices.Clone(input)
		for i := rng.IntN(growth); i > 0 || len(input) == 0; i-- {
			role := pick(rng, prompt.User, prompt.User, prompt.User, prompt.Assistant, prompt.Tool, prompt.Developer)
			if len(input) == 0 {
				role = prompt.Developer
			}
			input = append(input, message(role, pick(rng, "a", "b"), pick(rng, 30, 400, 1100)))
		}
		histories = append(histories, input)

		r := &prompt.Request{Time: now, Input: input, Options: prompt.Options{Model: model, Key: pick(rng, "", "", "", "k")}}
		if rng.IntN(4) == 0 {
			r.End = now.Add(200 * time.Millisecond)
		}
		randomOptions(rng, r, markShare)
		if hashTrace {
			r.Trace = prompt.Trace{BlockTokens: 512, Tokens: 512*len(input) - pick(rng, 0, 100)}
			for _, item := range input {
				r.Trace.IDs = append(r.Trace.IDs, uint64(item.ID))
			}
			r.Input, r.Markers = nil, nil
		}
		requests = append(requests, r)
	}
	return requests
}

func randomOptions(rng *rand.Rand, r *prompt.Request, markShare float64) {
	switch r.Options.Model {
	case "gpt-5.4":
		r.Options.Retention = pick(rng, "", prompt.InMemory)
	case "gpt-6.1-sol", "gpt-5.6-sol":
		r.Options.Explicit, r.Options.TTL = rng.IntN(3) == 0, pick(rng, ttl.Unset, ttl.Short, ttl.Long)
		for i := range r.Input {
			if rng.Float64() < markShare {
				r.Markers = append(r.Markers, prompt.Marker{Item: int32(i), TTL: pick(rng, ttl.Unset, ttl.Unset, ttl.Short, ttl.Long)})
			}
		}
	}
}

func TestEngineAgreesWithItsTwin(t *testing.T) {
	hits, spills := 0, 0
	for seed := range uint64(400) {
		rng := rand.New(rand.NewPCG(seed, 1))
		config := randomConfig(rng)
		engine, twin := sim.New(config), newTwin(config)
		var paid billing.Sum
		for i, r := range randomTraffic(rng, 60) {
			res := engine.Arrive(r)
			machine, tokens := twin.arrive(r)
			if res.Outcome != sim.Replayed || res.Machine != machine || res.Tokens != tokens {
				t.Fatalf("seed %d, request %d: got machine %d and %+v %s, want machine %d and %+v",
					seed, i, res.Machine, res.Tokens, res.Reason, machine, tokens)
			}
			if min(tokens.Read, tokens.Write30m, tokens.Write12h, tokens.Ordinary) < 0 || tokens.Input() != res.Layout.Tokens {
				t.Fatalf("seed %d, request %d: %+v does not add up to %d", seed, i, tokens, res.Layout.Tokens)
			}
			engine.TrackWrites()
			paid.Add(res.Cost.Write30m + res.Cost.Write12h)
			hits, spills = hits+min(1, tokens.Read), spills+min(1, machine)
		}
		expired, live := engine.Unread()
		require.LessOrEqual(t, expired.Plus(live).USD(), paid.USD(), "seed %d: more was unread than was paid", seed)
	}
	require.Greater(t, hits, 4000, "the traffic is too cold to test anything")
	require.Greater(t, spills, 2000, "the traffic is too calm to test routing")
}
