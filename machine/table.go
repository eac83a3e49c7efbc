// Package machine holds every cache entry, the machines that hold it, and their
// expiry, in one table keyed by prefix.
package machine

import (
	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// A Table is the cache of all machines. Machines are numbered within their
// group, and a prefix belongs to one group, so a key and a number name one copy.
type Table struct {
	index  index
	pages  []*[pageSize]node // nodes never move
	used   nodeID            // ids handed out, counting the unused 0
	free   []nodeID
	tails  tails
	crowds pool[crowd]

	expiry    expiry
	spillRate int32
	wasted    billing.Sum // paid for writes that expired unread

	fetched uint64 // keeps the compiler from dropping the reads of a prefetch
}

type nodeID int32

const pageSize = 1024

// A node is one boundary, or a run of consecutive boundaries whose state is
// equal on every machine. Runs form a radix tree: see runs.go. A node fills one
// cache line, and has no pointer for the collector to follow.
type node struct {
	key  prompt.Hash // of the first boundary; only the low half if this is its parent's next
	tail tailID      // the other boundaries
	// keep is the last minute in which anything can refer to the node. It is
	// never after the parent's.
	keep minute
	// parent is the run before this one or, for a single breakpoint, the write
	// that was paid for just before it in the same request.
	parent nodeID
	// next is one of the runs that follow this one, and mostly the only one. It is
	// found through this link rather than the index.
	next  nodeID
	depth int32 // boundaries before the first in a dense plan, otherwise 0
	end   int32 // position of a run's last boundary

	// only is the state on the one machine that the node has reached. Once there
	// are several, it stands for their crowd: see crowded.
	only [1]holder
}

// An Entry refers to one boundary or a run of them. It stays valid, even if the
// run is split, until the time given to Keep. The zero Entry is one that no
// machine holds.
type Entry struct {
	id    nodeID // of the node with the last boundary
	depth int32  // of the first boundary
}

// NewTable returns an empty cache whose machines each have room for spillRate
// uses of a prefix.
func NewTable(spillRate int) *Table {
	t := &Table{
		index:     newIndex(64),
		tails:     newTails(),
		expiry:    newExpiry(),
		spillRate: int32(spillRate),
	}
	*t.node(t.allocate()) = node{only: [1]holder{noHolder}} // stands behind the zero Entry
	return t
}

// Find returns the entry of a single breakpoint.
func (t *Table) Find(key prompt.Hash) Entry {
	if s := t.find(key); s != nil {
		return Entry{id: s.id}
	}
	return Entry{}
}

// Open is Find, but adds the entry if there is none. The caller must Keep it.
func (t *Table) Open(key prompt.Hash) Entry {
	if e := t.Find(key); e.id != 0 {
		return e
	}
	return Entry{id: t.add(node{key: key})}
}

// Keep makes e stay valid until the given time. Keep shorter entries first.
func (t *Table) Keep(e Entry, until ttl.Time) { t.keep(e.id, minuteOf(until)) }

func (t *Table) keep(id nodeID, until minute) {
	n := t.node(id)
	if n.keep == unkept {
		t.expiry.schedule(id, until)
	}
	for n.keep < until {
		n.keep = until
		if n.parent == 0 {
			return
		}
		n = t.node(n.parent)
	}
}

// add stores a node that no machine holds yet.
func (t *Table) add(n node) nodeID {
	id := t.allocate()
	n.keep, n.only[0] = unkept, noHolder
	*t.node(id) = n
	if parent := t.node(n.parent); n.depth > 0 && parent.next == 0 {
		parent.next = id
	} else {
		t.index.insert(n.key, id)
	}
	return id
}

func (t *Table) allocate() nodeID {
	if last := len(t.free) - 1; last >= 0 {
		id := t.free[last]
		t.free = t.free[:last]
		return id
	}
	if t.used%pageSize == 0 {
		t.pages = append(t.pages, new([pageSize]node))
	}
	t.used++
	return t.used - 1
}

func (t *Table) node(id nodeID) *node { return &t.pages[uint32(id)/pageSize][uint32(id)%pageSize] }

// nodes yields the nodes that hold e's boundaries: one, unless the run was split
// since e was made.
func (t *Table) nodes(e Entry) func(yield func(*node) bool) {
	return func(yield func(*node) bool) {
		for n := t.node(e.id); yield(n) && n.depth > e.depth; {
			n = t.node(n.parent)
		}
	}
}
