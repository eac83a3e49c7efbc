package sim

import (
	"container/heap"
	"slices"

	"github.com/cachecast/cachecast/machine"
	"github.com/cachecast/cachecast/ttl"
)

// A commit is the event at which one request's writes take effect (W3).
// Commits only ever extend leases, so those at the same instant need no order.
type commit struct {
	at      ttl.Time
	machine int
	grants  []grant
}

type grant struct {
	entry machine.Entry
	lease ttl.Lease
}

// commits holds the pending commits.
type commits struct {
	// Most writes take the same delay, and so fall due in the order of their scheduling.
	inOrder []*commit
	head    int // those before it are done
	early   commitHeap
	spare   []*commit
}

// schedule returns an empty commit that is due at the given time.
func (q *commits) schedule(at ttl.Time, machine int) *commit {
	if len(q.spare) == 0 {
		q.spare = append(q.spare, new(commit))
	}
	c := q.spare[len(q.spare)-1]
	q.spare = q.spare[:len(q.spare)-1]
	c.at, c.machine, c.grants = at, machine, c.grants[:0]
	if n := len(q.inOrder); n > q.head && at < q.inOrder[n-1].at {
		heap.Push(&q.early, c)
	} else {
		q.inOrder = append(q.inOrder, c)
	}
	return c
}

// apply makes every commit that is due by now take effect.
func (q *commits) apply(table *machine.Table, now ttl.Time) {
	for ; q.head < len(q.inOrder) && q.inOrder[q.head].at <= now; q.head++ {
		q.grant(table, q.inOrder[q.head])
	}
	if q.head > len(q.inOrder)/2 {
		q.inOrder, q.head = slices.Delete(q.inOrder, 0, q.head), 0
	}
	for len(q.early) > 0 && q.early[0].at <= now {
		q.grant(table, heap.Pop(&q.early).(*commit))
	}
}

func (q *commits) grant(table *machine.Table, c *commit) {
	for _, g := range c.grants {
		table.Grant(g.entry, c.machine, g.lease)
	}
	q.spare = append(q.spare, c)
}

// A commitHeap has the earliest commit first.
type commitHeap []*commit

func (h commitHeap) Len() int           { return len(h) }
func (h commitHeap) Less(i, j int) bool { return h[i].at < h[j].at }
func (h commitHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *commitHeap) Push(c any)        { *h = append(*h, c.(*commit)) }

func (h *commitHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
