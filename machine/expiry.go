package machine

import (
	"math"
	"slices"
	"time"

	"github.com/google/btree"

	"github.com/cachecast/cachecast/ttl"
)

// A minute counts from the epoch, and is how late a node's memory may be freed. Liveness
// is always decided by comparing a lease with the clock, so it affects no result.
type minute int32

const (
	unkept  minute = math.MinInt32 // the keep of a new node
	forever        = minute(ttl.Forever / ttl.Time(time.Minute))
)

func minuteOf(t ttl.Time) minute { return minute(t / ttl.Time(time.Minute)) }

// An expiry orders nodes by when to look at them next. Extending a node's life
// does not touch it: the node is requeued when its old turn comes.
type expiry struct {
	buckets *btree.BTreeG[*bucket]
	due     minute     // of the earliest bucket
	recent  [8]*bucket // by minute, to spare most searches of the tree
	spare   []*bucket
	search  bucket
}

// A bucket holds nodes that were to be kept until some instant of a minute.
type bucket struct {
	minute minute
	ids    []nodeID
}

func newExpiry() expiry {
	return expiry{buckets: btree.NewG(16, func(a, b *bucket) bool { return a.minute < b.minute }), due: forever}
}

func (x *expiry) schedule(id nodeID, keep minute) {
	if keep == forever {
		return
	}
	recent := &x.recent[uint32(keep)%uint32(len(x.recent))]
	if *recent == nil || (*recent).minute != keep {
		*recent = x.bucket(keep)
	}
	(*recent).ids = append((*recent).ids, id)
}

func (x *expiry) bucket(keep minute) *bucket {
	x.search.minute = keep
	b, ok := x.buckets.Get(&x.search)
	if ok {
		return b
	}
	if last := len(x.spare) - 1; last >= 0 {
		b, x.spare = x.spare[last], x.spare[:last]
	} else {
		b = new(bucket)
	}
	b.minute, x.due = keep, min(x.due, keep)
	x.buckets.ReplaceOrInsert(b)
	return b
}

// Expire frees the entries that nothing can refer to any more. A run goes no
// sooner than the runs that follow it, since it is kept at least as long.
func (t *Table) Expire(now ttl.Time) {
	for x, current := &t.expiry, minuteOf(now); x.due < current; {
		b, _ := x.buckets.DeleteMin()
		x.due = forever
		if next, ok := x.buckets.Min(); ok {
			x.due = next.minute
		}
		for ids := range slices.Chunk(b.ids, 64) {
			t.expireAll(ids, current)
		}
		b.minute, b.ids = unkept, b.ids[:0]
		x.spare = append(x.spare, b)
	}
}

// expireAll removes the nodes that are not kept until a minute, and requeues the others.
func (t *Table) expireAll(ids []nodeID, until minute) {
	for _, id := range ids {
		t.PrefetchEntry(Entry{id: id})
	}
	for _, id := range ids {
		t.prefetchChunk(t.node(id).key)
	}
	for _, id := range ids {
		if keep := t.node(id).keep; keep >= until {
			t.expiry.schedule(id, keep)
		} else {
			t.remove(id)
		}
	}
}

func (t *Table) remove(id nodeID) {
	n := t.node(id)
	for _, h := range t.holders(n) {
		t.wasted.Add(h.unread)
	}
	// A parent that was removed first is not reused before Expire returns, and
	// still has its link.
	if parent := t.node(n.parent); n.depth > 0 && parent.next == id {
		parent.next = 0
	} else {
		t.index.remove(n.key, id)
	}
	if n.only[0].machine == crowded {
		t.crowds.remove(n.only[0].uses)
	}
	t.tails.remove(n.tail)
	n.tail, n.only = 0, [1]holder{noHolder}
	t.free = append(t.free, id)
}
