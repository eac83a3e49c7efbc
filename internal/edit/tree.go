package edit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// The memory of a tree, in bytes.
const (
	treeBudget = 48 << 20 // past this it forgets what it may
	treeLimit  = 2 << 30  // and past this the traffic is refused
	nodeBytes  = 256
	pieceBytes = 32
)

// A tree is a radix tree of the prompts seen so far. When it outgrows its budget,
// it forgets what only one conversation has and last sent over a day ago, which no
// cache would still hold.
type tree struct {
	root           *node
	weight, budget int
	longPrompt     int // items from which a prompt gets a hash
	clock          int // requests added
	layout         prompt.Layout
}

// A node is a stretch of prompt that no request has parted from or ended in.
type node struct {
	// The stretch runs from symbol from of the first piece to just before symbol
	// to of the last.
	pieces   []piece
	from, to int32
	first    prompt.Hash // its first symbol

	// If the stretch ends where a long prompt did: that one's items, and its hash.
	// The conversation's next turn then need not be read block by block.
	items  int
	prompt prompt.Hash

	child  *node                 // most nodes have one at most
	others map[prompt.Hash]*node // by first symbol

	owner      prompt.Hash // the first conversation to come through
	shared     bool        // another has too
	firstTurns int         // requests that began a conversation
	created    int         // on the tree's clock
	used       ttl.Time

	// These are set once it is shared.
	end    prompt.Place
	tokens int
	prefix *Prefix // the longest that ends here or before
}

func newTree(budget int) *tree {
	return &tree{root: &node{shared: true}, budget: budget, longPrompt: 32}
}

func (n *node) next(c *cursor) *node {
	if c.done || n.child == nil {
		return nil
	}
	symbol := c.piece.symbol(c.Offset)
	if n.child.first == symbol {
		return n.child
	}
	return n.others[symbol]
}

func (n *node) adopt(child *node) {
	switch {
	case n.child == nil:
		n.child = child
	case n.others == nil:
		n.others = map[prompt.Hash]*node{child.first: child}
	default:
		n.others[child.first] = child
	}
}

// each yields n's children in no order.
func (n *node) each(yield func(*node) bool) {
	if n.child == nil || !yield(n.child) {
		return
	}
	for _, child := range n.others {
		if !yield(child) {
			return
		}
	}
}

// follow moves c along n as far as they agree. It returns the piece and symbol
// that it stopped at, and whether that is n's end.
func (n *node) follow(c *cursor) (i int, offset int32, whole bool) {
	if n.items > 0 && n.items <= len(c.request.Input) && c.hash(n.items) == n.prompt {
		c.Place = prompt.Place{Item: int32(n.items)}
		c.load()
		return len(n.pieces) - 1, n.to, true
	}
	for i = range n.pieces {
		if c.done {
			return i, 0, false
		}
		p := &n.pieces[i]
		offset = p.common(&c.piece, c.Offset)
		last := i == len(n.pieces)-1
		if last {
			offset = min(offset, n.to)
		}
		if offset <= p.tokens() {
			c.Offset = offset
			return i, offset, last && offset == n.to
		}
		c.nextBlock()
	}
	return i, offset, true
}

// descend moves c as far as the tree goes, and returns the last node that it
// read to the end.
func (n *node) descend(c *cursor) *node {
	for child := n.next(c); child != nil; child = n.next(c) {
		if _, _, whole := child.follow(c); !whole {
			break
		}
		n = child
	}
	return n
}

// cut ends n before a symbol of one of its pieces, and gives the rest to a child.
func (n *node) cut(i int, offset int32) {
	rest := *n
	rest.pieces, rest.from, rest.first = n.pieces[i:], offset, n.pieces[i].symbol(offset)
	if offset == 0 {
		i, offset = i-1, n.pieces[i-1].tokens()+1
	}
	n.pieces, n.to, n.child, n.others, n.items = slices.Clone(n.pieces[:i+1]), offset, &rest, nil, 0
}

func (t *tree) add(r *prompt.Request, model *catalog.Model) {
	t.clock++
	c, n, rendered := newCursor(r, model), t.root, false
	for child := n.next(&c); child != nil; child = n.next(&c) {
		i, offset, whole := child.follow(&c)
		if !whole && i == 0 && offset == child.from {
			return // two symbols have one hash
		}
		if !whole {
			child.cut(i, offset)
			t.weight += nodeBytes + pieceBytes
		}
		n = child
		if shared := n.shared || n.owner != r.Thread; shared && (!whole || !n.shared) {
			if !rendered {
				t.layout.Render(r, cmp.Or(model, &anyModel), 0)
			}
			n.shared, n.end, rendered = true, c.read(), true
			n.tokens = n.end.Position(r, &t.layout)
		}
		n.count(r)
	}
	if !c.done {
		t.grow(n, &c)
	}
	if t.weight > t.budget {
		t.forget(r.Time)
	}
}

// anyModel stands in for a model that is not known.
var anyModel = catalog.Model{Framing: catalog.FramingGPT51}

func (n *node) count(r *prompt.Request) {
	n.used = r.Time
	if r.FirstTurn {
		n.firstTurns++
	}
}

// grow adds the rest of a prompt below n.
func (t *tree) grow(n *node, c *cursor) {
	// A conversation that goes on by itself lengthens its own leaf.
	if n.shared || n.child != nil || c.Offset > 0 {
		r := c.request
		leaf := &node{from: c.Offset, first: c.piece.symbol(c.Offset), owner: r.Thread, created: t.clock}
		leaf.count(r)
		n.adopt(leaf)
		n, t.weight = leaf, t.weight+nodeBytes
	}
	for ; !c.done; c.nextBlock() {
		p := c.piece
		p.hashes = strings.Clone(p.hashes) // it may be part of a large buffer
		n.pieces, n.to = append(n.pieces, p), p.tokens()+1
		t.weight += pieceBytes + len(p.hashes)
	}
	n.items = 0
	if items := len(c.request.Input); items >= t.longPrompt {
		n.items, n.prompt = items, c.hash(items)
	}
}

func (n *node) weight() int {
	weight := nodeBytes
	for i := range n.pieces {
		weight += pieceBytes + len(n.pieces[i].hashes)
	}
	return weight
}

func (t *tree) forget(now ttl.Time) {
	t.weight = 0
	t.keep(func(n *node) bool {
		kept := n.shared || now.Sub(n.used) <= units.Day
		if kept {
			t.weight += n.weight()
		}
		return kept
	})
	t.budget = max(t.budget, 2*t.weight) // so that it is walked seldom
}

// keep removes each node that fails a test, with all below it.
func (t *tree) keep(test func(*node) bool) {
	var children []*node
	for stack := []*node{t.root}; len(stack) > 0; {
		n := stack[len(stack)-1]
		stack, children = stack[:len(stack)-1], slices.AppendSeq(children[:0], n.each)
		n.child, n.others = nil, nil
		for _, child := range children {
			if test(child) {
				n.adopt(child)
				stack = append(stack, child)
			}
		}
	}
}

// shared drops all that is not shared, and returns the root.
func (t *tree) shared() *node {
	t.keep(func(n *node) bool { return n.shared })
	return t.root
}
