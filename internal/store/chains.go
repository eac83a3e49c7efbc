package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/google/btree"

	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// quickReply is how long a call is taken to last, if its end is not logged and the
// request that continues it has to be put after it. Its writes are then readable (W3).
const quickReply = 500 * time.Millisecond

// A move gives a later time to the nth request in the logged order.
type move struct {
	n  int
	to ttl.Time
}

// A link is a request that has a response id, or continues one.
type link struct {
	n      int
	parent int // among links; -1 if there is none, or once time is final
	time   ttl.Time
	lasts  time.Duration
}

// OrderChains has cursors yield each request after the response that it continues,
// where clock skew or coarse times put it no later. It returns how many requests
// that delays. Call it once, when all runs are placed.
func (s *Store) OrderChains(ctx context.Context) (delayed int, err error) {
	if !s.Facts().Chains {
		return 0, nil
	}
	links, err := readLinks(ctx, s.Cursor().Skim())
	if err != nil {
		return 0, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.moves = delay(links)
	for _, m := range s.moves {
		s.facts.Last = max(s.facts.Last, m.to)
	}
	return len(s.moves), nil
}

// readLinks ties each request to the last response before it with the id that it
// names, or else to the first after it.
func readLinks(ctx context.Context, c *Cursor) (links []link, err error) {
	latest, waiting := map[prompt.Hash]int{}, map[prompt.Hash][]int{}
	var r prompt.Request
	for n := 0; ; n++ {
		if ok, err := c.Next(&r); !ok || ctx.Err() != nil {
			return links, cmp.Or(err, ctx.Err())
		}
		if r.Previous == "" && r.Response.ID == "" {
			continue
		}
		self, previous, id := len(links), prompt.HashString(r.Previous), prompt.HashString(r.Response.ID)
		links = append(links, link{n: n, parent: -1, time: r.Time, lasts: quickReply})
		if r.End > r.Time {
			links[self].lasts = r.End.Sub(r.Time)
		}
		if r.Response.ID != "" {
			for _, child := range waiting[id] {
				links[child].parent = self
			}
			delete(waiting, id)
		}
		if parent, ok := latest[previous]; ok {
			links[self].parent = parent
		} else if r.Previous != "" {
			waiting[previous] = append(waiting[previous], self)
		}
		if r.Response.ID != "" {
			latest[id] = self
		}
	}
}

// delay returns the moves that put each link after its parent, in the logged order.
func delay(links []link) (moves []move) {
	type edge struct{ child, parent *link }
	var path []edge
	for i := range links {
		// Cutting each edge as it is followed also ends a cycle.
		for l := &links[i]; l.parent >= 0; {
			parent := &links[l.parent]
			path = append(path, edge{l, parent})
			l.parent, l = -1, parent
		}
		for _, e := range slices.Backward(path) {
			if e.child.time <= e.parent.time {
				e.child.time = e.parent.time.Add(e.parent.lasts)
				moves = append(moves, move{e.child.n, e.child.time})
			}
		}
		path = path[:0]
	}
	slices.SortFunc(moves, func(a, b move) int { return a.n - b.n })
	return moves
}

// delayed holds the requests that a cursor has read, until their new times.
type delayed struct {
	moves []move // still to come
	read  int    // requests
	held  *btree.BTreeG[heldRequest]
}

type heldRequest struct {
	*prompt.Request
	n int
}

func newDelayed(moves []move) delayed {
	return delayed{moves: moves, held: btree.NewG(8, func(a, b heldRequest) bool {
		return cmp.Or(cmp.Compare(a.Time, b.Time), a.n-b.n) < 0
	})}
}

// hold takes each request in the logged order, and reports whether it has to wait.
func (d *delayed) hold(r *prompt.Request) bool {
	d.read++
	if len(d.moves) == 0 || d.moves[0].n != d.read-1 {
		return false
	}
	later, by := r.Clone(), d.moves[0].to-r.Time
	later.Time += by
	if later.End != 0 {
		later.End += by
	}
	if later.FirstToken != 0 {
		later.FirstToken += by
	}
	d.held.ReplaceOrInsert(heldRequest{later, d.read})
	d.moves = d.moves[1:]
	return true
}

// release overwrites r with the first request that is due by a time, if there is one.
func (d *delayed) release(r *prompt.Request, by ttl.Time) bool {
	first, ok := d.held.Min()
	if !ok || first.Time > by {
		return false
	}
	d.held.DeleteMin()
	r.Set(first.Request)
	return true
}
