package prompt

import (
	"maps"
	"slices"

	"github.com/cachecast/cachecast/catalog"
)

// A turn of a conversation repeats the one before it, so a Layout keeps the latest
// rendering of each long conversation, and resumes it. Items are immutable, so the
// same pointers render the same. No result depends on what is kept.
const (
	minKeptItems = 24      // a shorter input is as quick to render whole
	maxKeptItems = 1 << 19 // in all conversations; about 20 MiB
	// A conversation is dropped if it has no turn in a round of this many requests,
	// and two more for each conversation that is kept.
	roundRequests = 1024
)

// A rendering is the memory behind a Layout's slices.
type rendering struct {
	ends, grid []Boundary
	undo       []earlierEnd // takes back what only the latest request changed in ends
	saved      checkpoint   // its item is 0 if there is none
}

type earlierEnd struct {
	index int
	end   Boundary
}

// change returns an end that is about to be changed for one request.
func (r *rendering) change(index int) *Boundary {
	if r.saved.item > 0 {
		r.undo = append(r.undo, earlierEnd{index, r.ends[index]})
	}
	return &r.ends[index]
}

// A checkpoint is the state of a Layout and its framer between two items.
type checkpoint struct {
	cursor
	framerState
	head                    Hash
	logged, estimated, late int
	ends, grid              int // lengths
}

func (l *Layout) save(out *rendering, f *framer) {
	out.saved = checkpoint{l.cursor, f.framerState, l.Head, l.Logged, l.Estimated, l.Late, len(l.Ends), len(l.Grid)}
}

func (l *Layout) resume(out *rendering, f *framer) {
	for _, u := range slices.Backward(out.undo) {
		out.ends[u.index] = u.end
	}
	c := &out.saved
	l.cursor, f.framerState, l.Head = c.cursor, c.framerState, c.head
	l.Logged, l.Estimated, l.Late = c.logged, c.estimated, c.late
	l.Ends, l.Grid, out.undo = out.ends[:c.ends], out.grid[:c.grid], out.undo[:0]
}

// A setup is all that the rendering of an input's first items depends on, besides them.
type setup struct {
	seed, settings              Hash
	tools, schema, instructions *Item
	api                         API
	cache                       catalog.Cache
	framing                     catalog.Framing
	image                       catalog.Image
}

func newSetup(r *Request, m *catalog.Model, seed, settings Hash) setup {
	return setup{seed, settings, r.Tools, r.Schema, r.Instructions, r.Options.API, m.Cache, m.Framing, m.Image}
}

// A turn is the latest request of a conversation.
type turn struct {
	rendering
	setup    setup
	input    []*Item
	keepFrom int  // see firstKeptReasoning
	recent   bool // it came in this round
}

// advance makes r the latest request, and drops the checkpoint unless r renders the
// same up to it. It returns the index in Input at which to save the next: what two
// turns in a row have shared, the third will likely have too.
func (t *turn) advance(r *Request, s setup, keepFrom int) (stable int) {
	shared := SharedItems(t.input, r.Input)
	// The last shared item is left out, since its end depends on the item after it.
	stable = max(0, shared-1)
	saved := t.saved.item
	from, to := min(saved, t.keepFrom, keepFrom), min(saved, max(t.keepFrom, keepFrom))
	if saved > stable || s != t.setup || slices.ContainsFunc(r.Input[from:to], (*Item).IsReasoning) {
		t.saved.item = 0
	}
	t.setup, t.keepFrom, t.input = s, keepFrom, append(t.input[:shared], r.Input[shared:]...)
	return stable
}

// SharedItems returns how many leading items of two inputs are the very same.
func SharedItems(a, b []*Item) int {
	const stride = 64 // arrays are compared as memory, many items at a step
	n, limit := 0, min(len(a), len(b))
	for n+stride <= limit && *(*[stride]*Item)(a[n:]) == *(*[stride]*Item)(b[n:]) {
		n += stride
	}
	for n < limit && a[n] == b[n] {
		n++
	}
	return n
}

// turns holds the latest turn of each long conversation.
type turns struct {
	byThread map[Hash]*turn
	items    int // in all of their inputs
	requests int // in this round
}

// of returns the turn before r in its conversation, which is empty if there was
// none, or nil if r is not to be kept.
func (ts *turns) of(r *Request) *turn {
	if len(r.Input) < minKeptItems {
		return nil
	}
	ts.requests++
	if ts.requests > roundRequests+2*len(ts.byThread) {
		ts.endRound()
	}
	t := ts.byThread[r.Thread]
	if t == nil {
		if ts.items+len(r.Input) > maxKeptItems {
			return nil
		}
		if ts.byThread == nil {
			ts.byThread = map[Hash]*turn{}
		}
		t = new(turn)
		ts.byThread[r.Thread] = t
	}
	ts.items += len(r.Input) - len(t.input)
	t.recent = true
	return t
}

func (ts *turns) endRound() {
	maps.DeleteFunc(ts.byThread, func(_ Hash, t *turn) bool { return !t.recent })
	ts.items, ts.requests = 0, 0
	for _, t := range ts.byThread {
		ts.items += len(t.input)
		t.recent = false
	}
}
