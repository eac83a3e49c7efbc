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
		id, count := t.child(parent, rest[0].Key), len(rest)
		if id == 0 {
			id = t.add(node{
				key: rest[0].Key, tail: t.tails.add(rest[1:]),
				parent: parent, depth: int32(first), end: rest[len(rest)-1].Position,
			})
		} else {
			tail := t.tails.keys(t.node(id).tail)
			count = shared(tail, rest)
			if count <= len(tail) {
				id = t.split(id, count, boundaries)
			}
		}
		last := first + count - 1
		runs = append(runs, Run{Entry{id, int32(first)}, last})
		first, parent = last+1, id
	}
	return runs
}

// SplitLast parts a run's last boundary from those before it, so that its state
// can differ. It reports false if the run has only one.
func (t *Table) SplitLast(run Run, boundaries []prompt.Boundary) (head, last Run, ok bool) {
	others := run.Last - int(t.node(run.Entry.id).depth)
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

// shared counts the boundaries of a run that a request has too; the first is known to be.
func shared(tail []uint32, boundaries []prompt.Boundary) int {
	count := min(len(tail)+1, len(boundaries))
	// Keys are chained, so where the last agrees, all do.
	if count == 1 || tail[count-2] == uint32(boundaries[count-1].Key) {
		return count
	}
	count = 1
	for tail[count-1] == uint32(boundaries[count].Key) {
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
	head.next, head.end = id, boundaries[int(head.depth)+count-1].Position
	if c := t.crowd(rest); c != nil {
		head.only[0].uses = t.crowds.add(c.clone())
	}
	key, tail := t.tails.cut(head.tail, count-1)
	rest.key, rest.tail = prompt.Hash(key), tail
	rest.parent, rest.depth = headID, head.depth+int32(count)
	t.expiry.schedule(headID, head.keep)

	// What was paid for the run is shared out by tokens.
	start := t.node(head.parent).end
	share, whole := billing.Amount(head.end-start), billing.Amount(max(1, rest.end-start))
	heads, rests := t.holders(head), t.holders(rest)
	for i := range heads {
		heads[i].unread = rests[i].unread / whole * share
		rests[i].unread -= heads[i].unread
	}
	return headID
}
