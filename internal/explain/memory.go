package explain

import (
	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
)

const (
	// horizon is how long a request's prefixes are remembered, in the log's time. It is far
	// longer than any entry lives, so that a conversation resumed after a weekend has expired.
	horizon = 7 * units.Day
	// contentBytes is the size past which the prompts of expired requests are let go. A change
	// from such a prompt is then first seen, and without the change it would have missed too.
	contentBytes = 96 << 20
)

// A memory holds recent records, and finds the latest that had some feature.
type memory struct {
	records []*record // oldest first
	first   uint32    // serial number of records[0]
	emptied int       // how many of the oldest records have no content
	bytes   int       // of the others' content
	budget  int       // for bytes
	index   *memo.Horizon[prompt.Hash, location]
	// release is told of each record before its content goes.
	release func(*record)
}

// A location is a block of a record.
type location struct {
	serial      uint32
	item, block int32
}

// A feature is a kind of key in the index.
type feature prompt.Hash

const (
	byPrefix  feature = iota // the key of a block's end, or of a cut inside it
	byWrite                  // the key of a breakpoint that was written or read
	byThread                 // a conversation
	byContent                // a block's content, its start or its end, wherever it stands
)

func newMemory(release func(*record)) memory {
	return memory{first: 1, budget: contentBytes, index: memo.NewHorizon[prompt.Hash, location](horizon), release: release}
}

// find returns the latest record with a feature, or nil.
func (m *memory) find(f feature, key prompt.Hash) (*record, location) {
	at, _ := m.index.Get(key + prompt.Hash(f))
	return m.bySerial(at.serial), at
}

func (m *memory) bySerial(serial uint32) *record {
	if serial < m.first {
		return nil
	}
	return m.records[serial-m.first]
}

// nextSerial returns the number that the next record will have.
func (m *memory) nextSerial() uint32 { return m.first + uint32(len(m.records)) }

// add remembers a record, and forgets what is past the horizon.
func (m *memory) add(r *record) {
	m.records, m.bytes = append(m.records, r), m.bytes+int(r.bytes)
	isOld := func(old *record) bool { return r.time.Sub(old.time) > horizon }
	for old := m.records[m.emptied]; isOld(old) || m.bytes > m.budget && old.expires < r.time; old = m.records[m.emptied] {
		m.dropContent(old)
		m.emptied++
	}
	for m.emptied > 0 && isOld(m.records[0]) {
		m.records[0] = nil
		m.records, m.first, m.emptied = m.records[1:], m.first+1, m.emptied-1
	}
}

func (m *memory) dropContent(r *record) {
	if r.content != nil {
		m.release(r)
		m.bytes -= int(r.bytes)
		r.content = nil
	}
}

// note gives the newest record a feature, at a boundary.
func (m *memory) note(f feature, key prompt.Hash, at *prompt.Boundary) {
	newest := m.records[len(m.records)-1]
	m.index.Put(newest.time, key+prompt.Hash(f), location{newest.serial, at.Item, at.Block})
}
