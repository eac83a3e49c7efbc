package trace

import (
	"slices"

	"github.com/cachecast/cachecast/internal/trace/format"
)

// A chunk is a stretch of a file, cut into whole records.
type chunk struct {
	content
	data     []byte // what the records point into
	large    *largeBuffer
	borrowed bool // data came from large
}

type content struct {
	records []format.Record
	// unfinished says that the file ends in the last record, which may be torn.
	unfinished bool
}

// A largeBuffer has room for the longest record. Chunks take turns with it, so
// that memory does not multiply with the cores. Pages that no record reaches
// are never touched, and cost nothing.
type largeBuffer struct {
	turn       chan struct{}
	from, size int    // in bytes: up to from, a chunk uses memory of its own
	data       []byte // made on first use
}

func newLargeBuffer(l limits) *largeBuffer {
	return &largeBuffer{turn: make(chan struct{}, 1), from: 16 * l.chunk, size: l.record + 1}
}

// clone returns a copy that outlives the chunk's data.
func (c content) clone() content {
	c.records = slices.Clone(c.records)
	for i := range c.records {
		c.records[i] = c.records[i].Clone()
	}
	return c
}

// reserve makes room for size bytes, and may wait for the large buffer.
func (c *chunk) reserve(size int) {
	switch {
	case size <= cap(c.data):
	case size <= c.large.from:
		// The slack lets the buffer serve later chunks, whose sizes vary.
		c.data = append(make([]byte, 0, size+size/2), c.data...)
	default:
		if !c.borrowed {
			c.large.turn <- struct{}{}
		}
		c.borrowed = true
		if c.large.data == nil {
			c.large.data = make([]byte, 0, c.large.size)
		}
		c.data = append(c.large.data, c.data...)
	}
}

// done gives the large buffer back once the chunk has been parsed.
func (c *chunk) done() {
	if c.borrowed {
		c.data, c.borrowed = nil, false
		<-c.large.turn
	}
}
