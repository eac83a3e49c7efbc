package store

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// A shape returns a function that gives the nth request of a kind of log.
type shape func() func(n int) *prompt.Request

func hashTrace() func(int) *prompt.Request {
	r := &prompt.Request{
		Options: prompt.Options{Model: "gpt-6-sol"}, Trace: prompt.Trace{IDs: make([]uint64, 24), BlockTokens: 512, Tokens: 12000},
	}
	r.Response.Usage.Output = prompt.Known(300)
	return func(n int) *prompt.Request {
		r.Time, r.Source.Line = ttl.Time(n)*1e6, n
		for i := 1; i < len(r.Trace.IDs); i++ {
			r.Trace.IDs[i] = uint64(n*24 + i)
		}
		return r
	}
}

// agents resends 200 items in each of 50 conversations.
func agents() func(int) *prompt.Request {
	var conversations [50]prompt.Request
	for i := range 200 * len(conversations) {
		r := &conversations[i%len(conversations)]
		r.Input = append(r.Input, textItem(fmt.Sprintf("%100d", i)))
	}
	return func(n int) *prompt.Request {
		r := &conversations[n%len(conversations)]
		r.Time = ttl.Time(n)
		return r
	}
}

// shuffled gives every run times from all over the log.
func shuffled() func(int) *prompt.Request {
	next := hashTrace()
	return func(n int) *prompt.Request {
		r := next(n)
		r.Time = ttl.Time(prompt.Hash(n).Then(1) >> 8)
		return r
	}
}

func manyKeys() func(int) *prompt.Request {
	next, keys := hashTrace(), make([]string, 100_000)
	for i := range keys {
		keys[i] = fmt.Sprint("customer-", i)
	}
	return func(n int) *prompt.Request {
		r := next(n)
		r.Options.Key = keys[n%len(keys)]
		return r
	}
}

func load(t testing.TB, s *Store, next func(int) *prompt.Request, requests int) {
	w := s.NewWriter()
	for n := range requests {
		if err := w.Add(next(n)); err != nil {
			t.Fatal(err)
		}
		if n%4000 == 3999 || n == requests-1 {
			run, err := w.EndRun()
			require.NoError(t, err)
			s.Place(run, Placement{})
		}
	}
}

func TestReadingDoesNotAllocate(t *testing.T) {
	for _, next := range []func(int) *prompt.Request{hashTrace(), agents()} {
		s := New()
		load(t, s, next, 1000)
		c, r := s.Cursor(), new(prompt.Request)
		read := func() {
			if ok, _ := c.Next(r); !ok {
				t.Fatal("no request")
			}
		}
		for range 100 { // until every item has been met
			read()
		}
		require.Zero(t, testing.AllocsPerRun(500, read))
		require.NoError(t, s.Close())
	}
}

// freshText gives every request an item of its own.
func freshText() func(int) *prompt.Request {
	r, text := &prompt.Request{Input: make([]*prompt.Item, 1)}, strings.Repeat("x", 8<<10)
	return func(n int) *prompt.Request {
		r.Time, r.Input[0] = ttl.Time(n), prompt.NewItem(prompt.User, prompt.Block{ID: prompt.Hash(n), Text: text})
		return r
	}
}

func TestMemoryDoesNotFollowTheLog(t *testing.T) {
	// held returns the most live bytes seen in two passes over a log.
	held := func(next func(int) *prompt.Request, requests int) (most uint64) {
		s := newStore(1 << 10)
		defer s.Close()
		load(t, s, next, requests)
		for range 2 {
			c, r := s.Cursor(), new(prompt.Request)
			for n := range requests {
				if ok, _ := c.Next(r); !ok {
					t.Fatal("no request")
				}
				if n%(requests/8) == 0 {
					var stats runtime.MemStats
					runtime.GC()
					runtime.ReadMemStats(&stats)
					most = max(most, stats.HeapAlloc)
				}
			}
		}
		return most
	}
	require.Less(t, held(hashTrace(), 50_000), held(hashTrace(), 5_000)*3/2)
	require.Less(t, held(freshText(), 10_000), held(freshText(), 1_000)*3/2)
}

func BenchmarkStore(b *testing.B) {
	for _, bench := range []struct {
		name string
		shape
	}{{"trace", hashTrace}, {"agents", agents}, {"shuffled", shuffled}, {"keys", manyKeys}} {
		b.Run(bench.name+"/add", func(b *testing.B) {
			s, next := New(), bench.shape()
			defer s.Close()
			b.ResetTimer()
			load(b, s, next, b.N)
		})
		b.Run(bench.name+"/read", func(b *testing.B) {
			s := New()
			defer s.Close()
			load(b, s, bench.shape(), b.N)
			c, r := s.Cursor(), new(prompt.Request)
			b.ResetTimer()
			for range b.N {
				if ok, err := c.Next(r); !ok {
					b.Fatal(err)
				}
			}
		})
	}
}
