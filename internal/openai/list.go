package openai

import (
	"fmt"
	"slices"

	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/prompt"
)

// runLength is how many elements of a resent history are recalled at once.
const runLength = 16

// maxItems bounds a request's items and tools, at twice what a window of a
// million tokens holds.
const maxItems = 500_000

var errTooManyItems = fmt.Errorf("the request has more than the limit of %d items", maxItems)

// A list reads the elements of an array onto the end of a request's Input.
type list struct {
	parser  *Parser
	request *prompt.Request
	at      place
	field   []byte // the array's name, for messages
	array   []byte
	// assembled stands in for array where there is no text.
	assembled *node
	first     int // index in Input of the first element

	previous uint64 // the sum of the latest element
	all      uint64 // a hash of all the pieces so far
	pending  pendingRun
}

// A pendingRun is the latest elements, if each was guessed on its own.
type pendingRun struct {
	key        uint64 // of the first element's guess
	one        *piece // the first element, or nil if there is no pending run
	start, end int    // in the array's bytes
	first      int    // index in Input
}

// read consumes the array.
func (l *list) read() (n int, err error) {
	l.first = len(l.request.Input)
	if l.assembled != nil {
		return 0, l.readAssembled()
	}
	var failure error
	n, err = rawjson.Array(l.array, func(rest []byte) (int, error) {
		c, err := l.next(rest)
		if err != nil {
			// Array counts a run as one element, so it cannot give the index.
			failure = rawjson.Within(l.index(), err)
			return 0, failure
		}
		l.add(c)
		if len(l.request.Input) > maxItems {
			return 0, errTooManyItems
		}
		return c.size, nil
	})
	if failure != nil {
		return 0, failure
	}
	return n, err
}

func (l *list) index() string { return fmt.Sprintf("[%d]", len(l.request.Input)-l.first) }

// next returns the element or the run of elements at the start of rest.
func (l *list) next(rest []byte) (*piece, error) {
	if l.pendingLength() == runLength {
		l.closeRun()
	}
	key := guessKey(l.at, l.previous, rest)
	g, _ := l.parser.guesses.Get(key)
	switch {
	case g.run.starts(rest):
		l.closeRun()
		return g.run, nil
	case g.one.starts(rest) && g.one.fault == "":
		offset := len(l.array) - len(rest)
		// Where another history's run starts, as after a shared system prompt,
		// this one's starts later, so that neither evicts the other.
		if l.pending.one == nil && g.run == nil {
			l.pending = pendingRun{key: key, one: g.one, start: offset, first: len(l.request.Input)}
		}
		l.pending.end = offset + g.one.size
		return g.one, nil
	}
	l.pending.one = nil
	return l.parser.scan(l.at, rest, key, len(l.request.Input)-l.first >= openingItems)
}

func (l *list) add(c *piece) {
	r := l.request
	if c.fault != "" {
		refuse(r, string(l.field)+l.index()+c.fault)
	}
	for _, m := range c.markers {
		m.Item += int32(len(r.Input))
		r.Markers = append(r.Markers, m)
	}
	r.Input = append(r.Input, c.items...)
	l.at = placeAfter(l.at, c.items)
	l.previous, l.all = c.last, uint64(prompt.Hash(l.all).Then(prompt.Hash(c.sum)))
}

func (l *list) pendingLength() int {
	if l.pending.one == nil {
		return 0
	}
	return len(l.request.Input) - l.pending.first
}

// closeRun caches the pending run, if it would save a few lookups.
func (l *list) closeRun() {
	if pending, r := &l.pending, l.request; l.pendingLength() >= runLength/4 {
		raw := l.array[pending.start:pending.end]
		run := &piece{size: len(raw), sum: memo.Key(raw), tail: tailOf(raw), last: l.previous}
		run.items = slices.Clone(r.Input[pending.first:])
		from, _ := slices.BinarySearchFunc(r.Markers, pending.first, func(m prompt.Marker, item int) int { return int(m.Item) - item })
		for _, m := range r.Markers[from:] {
			m.Item -= int32(pending.first)
			run.markers = append(run.markers, m)
		}
		l.parser.guesses.Put(pending.key, guess{pending.one, run}, run.weight())
	}
	l.pending.one = nil
}
