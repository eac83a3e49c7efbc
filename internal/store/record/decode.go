package record

import (
	"encoding/binary"
	"math/bits"

	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// A Decoder reads records. It is not safe for concurrent use.
type Decoder struct {
	// Restore, if set, checks or completes each item before requests share it.
	Restore func(*prompt.Item) error

	get     func(ref uint64) ([]byte, error)
	items   *memo.Cache[*prompt.Item]
	options *memo.Cache[*prompt.Options]
	labels  *memo.Cache[[]prompt.Label]

	in   reader
	refs []uint64
}

// NewDecoder returns a decoder that asks get for the part with a reference. It
// is done with each part before it asks for the next.
func NewDecoder(get func(ref uint64) ([]byte, error)) *Decoder {
	return &Decoder{
		get:     get,
		items:   memo.NewCache[*prompt.Item](cacheBudget, cacheLimit),
		options: memo.NewCache[*prompt.Options](cacheBudget/4, cacheLimit),
		labels:  memo.NewCache[[]prompt.Label](cacheBudget/4, cacheLimit),
	}
}

// Decode overwrites r with a record's request, which arrived at the given time.
// It reuses the memory of r's slices. It is safe on any bytes, but does not
// check that the values in them make sense.
func (d *Decoder) Decode(record []byte, at ttl.Time, r *prompt.Request) error {
	if err := d.DecodeOutline(record, at, r); err != nil {
		return err
	}
	return d.decodeContent(binary.LittleEndian.Uint32(record), r)
}

// DecodeOutline is Decode for a request's times, options, ids, counts and reasons alone.
func (d *Decoder) DecodeOutline(record []byte, at ttl.Time, r *prompt.Request) error {
	const fixedBytes = 6
	if len(record) < fixedBytes {
		return errDamaged
	}
	mask, in := binary.LittleEndian.Uint32(record), &d.in
	*in = reader{rest: record[fixedBytes:]}
	options := sharedPart(d, d.options, in.uint(), readOptions)
	if in.err != nil {
		return in.err
	}
	if mask&^knownBits != 0 {
		return errDamaged
	}
	r.Reset()
	r.Time, r.Clock, r.Grade, r.Options = at, prompt.Clock(record[4]), prompt.Grade(record[5]), *options
	r.Response.Succeeded, r.NoStore = mask&succeeded != 0, mask&noStore != 0
	for set, fields := mask&countBits/hasCount, counts(&r.Response.Usage); set != 0; set &= set - 1 {
		*fields[bits.TrailingZeros32(set)] = prompt.Known(int(in.int()))
	}
	for set := mask & stringBits / hasString; set != 0; set &= set - 1 {
		*strings(r)[bits.TrailingZeros32(set)] = in.string()
	}
	if mask&hasEnd != 0 {
		r.End = at + ttl.Time(in.int())
	}
	if mask&hasFirstToken != 0 {
		r.FirstToken = at + ttl.Time(in.int())
	}
	return in.err
}

// decodeContent reads on from the end of the outline.
func (d *Decoder) decodeContent(mask uint32, r *prompt.Request) error {
	in := &d.in
	if mask&hasItems != 0 {
		d.readPrompt(r)
	}
	if mask&hasOwnItem != 0 {
		r.Input = append(r.Input, d.readItem(in))
	}
	if mask&hasOwnOutput != 0 {
		for range in.count(leastBlockBytes) {
			r.Response.Output = append(r.Response.Output, d.readItem(in))
		}
	}
	if mask&hasMarkers != 0 {
		for range in.count(3) {
			r.Markers = append(r.Markers, prompt.Marker{Item: int32(in.int()), Block: int32(in.int()), TTL: ttl.TTL(in.uint())})
		}
	}
	if mask&hasTrace != 0 {
		r.Trace = prompt.Trace{BlockTokens: int(in.int()), Tokens: int(in.int()), IDs: in.steps(r.Trace.IDs)}
	}
	if mask&hasLabels != 0 {
		r.Labels = append(r.Labels, sharedPart(d, d.labels, in.uint(), readLabels)...)
	}
	if mask&hasOwnLabels != 0 {
		r.Labels = in.labels(r.Labels)
	}
	if mask&hasCauses != 0 {
		r.Events = prompt.Events(in.int())
		r.Response.Diagnostics = prompt.Diagnostics{Type: prompt.DiagnosticsType(in.int()), Reason: prompt.MissReason(in.int())}
	}
	return in.finish()
}

func (d *Decoder) readPrompt(r *prompt.Request) {
	var memory [3]*prompt.Item
	head := d.readItems(memory[:0])
	if len(head) != len(memory) {
		d.in.fail(errDamaged)
		return
	}
	r.Tools, r.Schema, r.Instructions = head[0], head[1], head[2]
	r.Input = d.readItems(r.Input)
	r.Response.Output = d.readItems(r.Response.Output)
}

func (d *Decoder) readItems(items []*prompt.Item) []*prompt.Item {
	d.refs = d.in.steps(d.refs)
	for _, ref := range d.refs {
		var item *prompt.Item
		if ref != 0 {
			item = sharedPart(d, d.items, ref, d.readItem)
		}
		items = append(items, item)
	}
	return items
}

func (d *Decoder) readItem(in *reader) *prompt.Item {
	item := readItem(in)
	if d.Restore != nil && in.err == nil {
		if err := d.Restore(item); err != nil {
			in.fail(err)
		}
	}
	return item
}

// sharedPart returns the decoded part with a reference, or fails d's reader.
func sharedPart[T any](d *Decoder, cache *memo.Cache[T], ref uint64, read func(*reader) T) T {
	key := uint64(prompt.Hash(0).Then(prompt.Hash(ref)))
	value, ok := cache.Get(key)
	if ok || d.in.err != nil {
		return value
	}
	encoded, err := d.get(ref)
	if err == nil {
		in := reader{rest: encoded}
		value = read(&in)
		err = in.finish()
	}
	if err != nil {
		d.in.fail(err)
		return value
	}
	size := len(encoded) + optionsBytes
	if item, ok := any(value).(*prompt.Item); ok {
		size = item.Weight()
	}
	cache.Put(key, value, size)
	return value
}
