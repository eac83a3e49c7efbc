package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/lookup"
	"github.com/cachecast/cachecast/machine"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// boundaries is the most that one request looks up (L4).
const boundaries = catalog.FirstMarkers + catalog.LastMarkers + 1 + catalog.EarlierEnds + 1

var lookupCases = []struct {
	name  string
	match int // index of the one live boundary
}{
	{"first-probe", boundaries - 1},
	{"deepest-hit", 0},
	{"full-miss", lookup.None},
}

// A lookupBench is a table of live entries, and more requests than a
// processor's cache can hold the probes of.
type lookupBench struct {
	table    *machine.Table
	requests [][boundaries]prompt.Hash
}

func newLookupBench(entries, match int) lookupBench {
	const requests = 4096
	key := func(kind, n int) prompt.Hash { return prompt.Hash(kind).Then(prompt.Hash(n)) }
	l := lookupBench{machine.NewTable(catalog.SpillRate), make([][boundaries]prompt.Hash, requests)}
	lease := ttl.Breakpoints(0).Touch(0)
	for n := range entries {
		entry := l.table.Open(key(1, n))
		l.table.Keep(entry, lease.Expires)
		l.table.Grant(entry, 0, lease)
	}
	for r := range l.requests {
		for i := range boundaries {
			l.requests[r][i] = key(2, r*boundaries+i)
			if i == match {
				l.requests[r][i] = key(1, r*7919%entries)
			}
		}
	}
	return l
}

// longest finds a request's match, as the engine does.
func (l lookupBench) longest(request int) int {
	keys := &l.requests[request%len(l.requests)]
	return lookup.Longest(boundaries, func(i int) bool { return l.table.Lease(l.table.Find(keys[i]), 0).Live(ttl.Time(time.Minute)) })
}

func BenchmarkLookup(b *testing.B) {
	for _, c := range lookupCases {
		for entries := 1000; entries <= 1_000_000; entries *= 10 {
			b.Run(fmt.Sprintf("%s/%d", c.name, entries), func(b *testing.B) {
				l := newLookupBench(entries, c.match)
				b.ReportAllocs()
				for request := 0; b.Loop(); request++ {
					if got := l.longest(request); got != c.match {
						b.Fatalf("matched boundary %d, want %d", got, c.match)
					}
				}
			})
		}
	}
}

func TestLookupAllocatesNothing(t *testing.T) {
	for _, c := range lookupCases {
		l := newLookupBench(1000, c.match)
		assert.Zero(t, testing.AllocsPerRun(10, func() { assert.True(t, l.longest(1) == c.match) }), c.name)
	}
}
