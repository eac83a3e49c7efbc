package explain

import (
	"time"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// The horizon: earlier requests are remembered for a week of the log's time,
// within these sizes. What is forgotten counts as first seen.
const (
	horizon      = 7 * units.Day
	horizonBytes = 128 << 20
	horizonKeys  = 1 << 19
	recordBytes  = 900 // a record and its share of the index, without content
)

// A record is what is remembered of one replayed request.
type record struct {
	request prompt.Request // without its response, labels, markers and trace
	model   *catalog.Model
	tier    catalog.Tier
	machine int
	// Its writes could be read from readable, and the longest-lived until expires.
	readable, expires ttl.Time
	touched           ttl.Time // the expiry of a write without 12h coverage
	writes            []write  // at breakpoints
	bytes             int
	marked            bool // the request had markers
	// serial numbers the record from 1, and basis is the serial of the record that
	// it was compared with, or 0.
	serial, basis int
	// Earlier requests had its first oldTokens too, and writes of theirs could have
	// been read since oldReadable.
	oldTokens   int
	oldReadable ttl.Time
}

// A write names a breakpoint in a way that survives a change earlier in the prompt.
type write struct {
	item  int32
	block prompt.Hash
}

func newRecord(c *run.Call) *record {
	r, res := c.Request, c.Result
	lifetimes := c.Engine.Config().Lifetimes(res.Model, &r.Options)
	rec := &record{model: res.Model, tier: res.Tier, machine: res.Machine, readable: res.Readable, touched: lifetimes.Touch(r.Time).Expires}
	rec.request = prompt.Request{
		Source: r.Source, Time: r.Time, Options: r.Options, Thread: r.Thread, Inherited: r.Inherited, Grade: r.Grade, Conversation: r.Conversation,
		Tools: r.Tools, Schema: r.Schema, Instructions: r.Instructions, Input: append([]*prompt.Item(nil), r.Input...),
	}
	if rec.expires = rec.touched; res.Overlap.LongWrite > 0 {
		rec.expires = lifetimes.Cover(r.Time).Expires
	}
	for i := 0; i < len(res.Plan.Boundaries) && !res.Plan.Dense; i++ {
		if b := &res.Plan.Boundaries[i]; res.Plan.Write(i) != ttl.Unset {
			rec.writes = append(rec.writes, write{b.Item, blockAt(r, b).ID})
		}
	}
	rec.bytes, rec.marked = recordBytes+8*len(r.Input), len(r.Markers) > 0
	return rec
}

// follow notes that the request had some tokens in common with an earlier one.
func (r *record) follow(earlier *record, tokens int) {
	if r.basis = earlier.serial; r.request.Time <= earlier.expires {
		r.oldTokens, r.oldReadable = tokens, earlier.readableUpTo(tokens)
	}
}

// readableUpTo returns since when the request's first tokens could have been read,
// had it and the requests before it written them.
func (r *record) readableUpTo(tokens int) ttl.Time {
	if r.oldTokens > 0 && tokens < r.oldTokens+notable/4 { // a changed text varies in length
		return min(r.readable, r.oldReadable)
	}
	return r.readable
}

// hasPrompt is false for a usage-only log and a block-hash trace.
func (r *record) hasPrompt() bool {
	return r.request.Grade != prompt.UsageOnly && (len(r.request.Input) > 0 || r.request.Instructions != nil)
}

func (r *record) chat() bool               { return r.request.Options.API == prompt.Chat }
func (r *record) longLived() bool          { return r.expires > r.touched }
func (r *record) shortLife() time.Duration { return r.touched.Sub(r.request.Time) }

// canExtend reports whether an older model could keep the request's entries longer.
func (r *record) canExtend() bool {
	return r.model.Cache.Retention == catalog.ExtendedDefault && r.shortLife() < catalog.ExtendedLife
}

func blockAt(r *prompt.Request, b *prompt.Boundary) *prompt.Block {
	return &r.ItemAt(b.Item).Blocks[b.Block]
}

// A memory holds recent records, and finds the latest that had some feature.
type memory struct {
	records []*record // oldest first
	first   int       // serial number of records[0]
	bytes   int
	index   *memo.Horizon[prompt.Hash, mention]
}

// A mention is a block of a record.
type mention struct {
	serial      int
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

func newMemory() memory {
	return memory{first: 1, index: memo.NewHorizon[prompt.Hash, mention](horizon, horizonKeys)}
}

// find returns the latest record with a feature, or nil.
func (m *memory) find(f feature, key prompt.Hash) (*record, mention) {
	if at, ok := m.index.Get(key + prompt.Hash(f)); ok && at.serial >= m.first {
		return m.records[at.serial-m.first], at
	}
	return nil, mention{}
}

// basisOf returns the record that another was compared with, or nil.
func (m *memory) basisOf(r *record) *record {
	if r.basis < m.first {
		return nil
	}
	return m.records[r.basis-m.first]
}

// add remembers a record, and forgets those past the horizon.
func (m *memory) add(r *record) {
	r.serial = m.first + len(m.records)
	m.records, m.bytes = append(m.records, r), m.bytes+r.bytes
	for len(m.records) > 1 && (m.bytes > horizonBytes || r.request.Time.Sub(m.records[0].request.Time) > horizon) {
		m.bytes -= m.records[0].bytes
		m.records[0] = nil
		m.records, m.first = m.records[1:], m.first+1
	}
}

// note gives the newest record a feature, at a boundary.
func (m *memory) note(f feature, key prompt.Hash, at *prompt.Boundary) {
	last := len(m.records) - 1
	m.index.Put(m.records[last].request.Time, key+prompt.Hash(f), mention{m.first + last, at.Item, at.Block})
}
