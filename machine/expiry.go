package machine

import (
	"slices"
	"time"

	"github.com/google/btree"

	"github.com/cachecast/cachecast/ttl"
)

// bucketWidth is how late a node's memory may be freed. Liveness is always
// decided by comparing a lease with the clock, so it affects no result.
const bucketWidth = time.Minute

// An expiry orders nodes by when to look at them next. Extending a node's life
// does not touch it: the node is requeued when its old turn comes.
type expiry struct {
	buckets *btree.BTreeG[*bucket]
	due     ttl.Time   // the end of the earliest bucket
	recent  [8]*bucket // by minute, to spare most searches of the tree
	spare   []*bucket
	search  bucket
}

// A bucket holds nodes that were to be kept until some instant before end.
type bucket struct {
	end ttl.Time
	ids []nodeID
}

func newExpiry() expiry {
	return expiry{buckets: btree.NewG(16, func(a, b *bucket) bool { return a.end < b.end }), due: ttl.Forever}
}

func (x *expiry) schedule(id nodeID, keep ttl.Time) {
	if keep == ttl.Forever {
		return
	}
	end := keep.Floor(bucketWidth).Add(bucketWidth)
	recent := &x.recent[uint64(end/ttl.Time(bucketWidth))%uint64(len(x.recent))]
	if *recent == nil || (*recent).end != end {
		*recent = x.bucket(end)
	}
	(*recent).ids = append((*recent).ids, id)
}

func (x *expiry) bucket(end ttl.Time) *bucket {
	x.search.end = end
	b, ok := x.buckets.Get(&x.search)
	if ok {
		return b
	}
	if last := len(x.spare) - 1; last >= 0 {
		b, x.spare = x.spare[last], x.spare[:last]
	} else {
		b = new(bucket)
	}
	b.end, x.due = end, min(x.due, end)
	x.buckets.ReplaceOrInsert(b)
	return b
}

// Expire frees the entries that nothing can refer to any more. A run goes no
// sooner than the runs that follow it, since it is kept at least as long.
func (t *Table) Expire(now ttl.Time) {
	for x := &t.expiry; x.due <= now; {
		b, _ := x.buckets.DeleteMin()
		x.due = ttl.Forever
		if next, ok := x.buckets.Min(); ok {
			x.due = next.end
		}
		minute := now.Floor(bucketWidth)
		for ids := range slices.Chunk(b.ids, 64) {
			t.expireAll(ids, minute)
		}
		b.end, b.ids = ttl.Never, b.ids[:0]
		x.spare = append(x.spare, b)
	}
}

// expireAll removes the nodes that are not kept until a time, and requeues the others.
func (t *Table) expireAll(ids []nodeID, until ttl.Time) {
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
	for i := range n.holders() {
		t.wasted.Add(n.holderAt(i).unread)
	}
	// A parent that was removed first is not reused before Expire returns, and
	// still has its link.
	if parent := t.node(n.parent); n.depth > 0 && parent.next == id {
		parent.next = 0
	} else {
		t.index.remove(n.key, id)
	}
	n.tail, n.only, n.crowd = nil, noHolder, nil
	t.free = append(t.free, id)
}
