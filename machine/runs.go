package machine

import (
	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/prompt"
)

// A Run is a stretch of a request's consecutive boundaries whose state is equal
// on every machine, so that the engine can treat it as its last boundary.
type Run struct {
	Entry Entry
	Last  int // index of the last boundary
}

// OpenRuns appends to runs the runs that cover all of a dense plan's
// boundaries. It splits a run that the request parts from, and adds what is new
// as one run. The caller must Keep each of them.
func (t *Table) OpenRuns(runs []Run, boundaries []prompt.Boundary) []Run {
	parent := nodeID(0)
	for first := 0; first < len(boundaries); {
		rest := boundaries[first:]
		id := t.child(parent, rest[0].Key)
		if id == 0 {
			id = t.add(node{
				key: rest[0].Key, tail: t.newTail(rest[1:]),
				parent: parent, depth: int32(first), end: rest[len(rest)-1].Position,
			})
		} else if shared := t.node(id).shared(rest); shared <= len(t.node(id).tail) {
			id = t.split(id, shared, boundaries)
		}
		last := first + len(t.node(id).tail)
		runs = append(runs, Run{Entry{id, int32(first)}, last})
		first, parent = last+1, id
	}
	return runs
}

// SplitLast parts a run's last boundary from those before it, so that its state
// can differ. It reports false if the run has only one.
func (t *Table) SplitLast(run Run, boundaries []prompt.Boundary) (head, last Run, ok bool) {
	others := len(t.node(run.Entry.id).tail)
	if others == 0 {
		return Run{}, run, false
	}
	head = Run{Entry{t.split(run.Entry.id, others, boundaries), run.Entry.depth}, run.Last - 1}
	return head, Run{Entry{run.Entry.id, int32(run.Last)}, run.Last}, true
}

// child returns the run that follows parent and begins with key, or 0.
func (t *Table) child(parent nodeID, key prompt.Hash) nodeID {
	if id := t.node(parent).next; id != 0 && uint32(t.node(id).key) == uint32(key) {
		return id
	}
	return t.Find(key).id
}

// shared counts the boundaries of n that a request has too; the first is known to be.
func (n *node) shared(boundaries []prompt.Boundary) int {
	count := min(len(n.tail)+1, len(boundaries))
	// Keys are chained, so where the last agrees, all do.
	if count == 1 || n.tail[count-2] == uint32(boundaries[count-1].Key) {
		return count
	}
	count = 1
	for n.tail[count-1] == uint32(boundaries[count].Key) {
		count++
	}
	return count
}

// split moves the first count boundaries of a run to a new node and returns it.
// The old id keeps the last boundary, so that every Entry stays valid.
func (t *Table) split(id nodeID, count int, boundaries []prompt.Boundary) nodeID {
	headID := t.allocate()
	head, rest := t.node(headID), t.node(id)
	if parent := t.node(rest.parent); parent.next == id {
		parent.next = headID
	} else {
		t.find(rest.key).id = headID
	}
	*head = *rest
	head.tail, head.next, head.crowd = rest.tail[:count-1], id, rest.crowd.clone()
	head.end = boundaries[int(head.depth)+count-1].Position
	rest.key, rest.tail = prompt.Hash(rest.tail[count-1]), rest.tail[count:]
	rest.parent, rest.depth = headID, head.depth+int32(count)
	t.expiry.schedule(headID, head.keep)

	// What was paid for the run is shared out by tokens.
	start := t.node(head.parent).end
	share, whole := billing.Amount(head.end-start), billing.Amount(max(1, rest.end-start))
	for i := range head.holders() {
		h, r := head.holderAt(i), rest.holderAt(i)
		h.unread = r.unread / whole * share
		r.unread -= h.unread
	}
	return headID
}

// newTail stores the low halves of the boundaries' keys. A request is compared
// with one tail at a time, so 32 bits are enough.
func (t *Table) newTail(boundaries []prompt.Boundary) []uint32 {
	const slabSize = 1024 // small, since one long-lived run keeps a whole slab alive
	if len(boundaries) == 0 {
		return nil
	}
	if len(t.slab) < len(boundaries) {
		t.slab = make([]uint32, max(slabSize, len(boundaries)))
	}
	tail := t.slab[:len(boundaries)]
	t.slab = t.slab[len(boundaries):]
	for i := range tail {
		tail[i] = uint32(boundaries[i].Key)
	}
	return tail
}
