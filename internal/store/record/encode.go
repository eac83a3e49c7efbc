package record

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/prompt"
)

// An Encoder writes records. It is not safe for concurrent use.
type Encoder struct {
	// Reasoning is set whenever a record refers to an item with a Reasoning block.
	Reasoning bool
	// Rewrite, if set, gives what to store in place of an item.
	Rewrite func(*prompt.Item) *prompt.Item

	put func(part []byte) uint64
	// items spares encoding an item that was met before at the same address.
	items *memo.Cache[placedItem]

	options    prompt.Options // of the last record
	optionsRef uint64
	part       []byte
	refs       []uint64
}

type placedItem struct {
	item      *prompt.Item
	ref       uint64
	reasoning bool
}

// NewEncoder returns an encoder that gives parts to put, which copies a part
// and returns its reference, above 0. The same part may be put more than once.
func NewEncoder(put func(part []byte) uint64) *Encoder {
	return &Encoder{put: put, items: memo.NewCache[placedItem](cacheBudget, cacheLimit)}
}

// Fork returns an encoder for another goroutine, which shares what e remembers.
// Their put must be safe for concurrent use.
func (e *Encoder) Fork() *Encoder { return &Encoder{Rewrite: e.Rewrite, put: e.put, items: e.items} }

// Append appends the record of r to buf.
func (e *Encoder) Append(buf []byte, r *prompt.Request) []byte {
	if e.optionsRef == 0 || r.Options != e.options {
		e.part = appendOptions(e.part[:0], &r.Options)
		e.options, e.optionsRef = r.Options, e.put(e.part)
	}
	start := len(buf)
	buf = append(buf, 0, 0, 0, 0, byte(r.Clock), byte(r.Grade))
	buf = binary.AppendUvarint(buf, e.optionsRef)
	mask := bit(r.Response.Succeeded, succeeded) | bit(r.NoStore, noStore)
	for i, count := range counts(&r.Response.Usage) {
		if count.Known {
			mask, buf = mask|hasCount<<i, appendInt(buf, count.N)
		}
	}
	for i, s := range strings(r) {
		if *s != "" {
			mask, buf = mask|hasString<<i, appendString(buf, *s)
		}
	}
	if r.End != 0 {
		mask, buf = mask|hasEnd, appendInt(buf, r.End-r.Time)
	}
	if r.FirstToken != 0 {
		mask, buf = mask|hasFirstToken, appendInt(buf, r.FirstToken-r.Time)
	}
	if r.Tools != nil || r.Schema != nil || r.Instructions != nil || len(r.Input)+len(r.Response.Output) > 0 {
		var has uint64
		buf, has = e.appendPrompt(buf, r)
		mask |= has
	}
	if len(r.Markers) > 0 {
		mask, buf = mask|hasMarkers, appendMarkers(buf, r.Markers)
	}
	if t := &r.Trace; t.BlockTokens != 0 {
		mask, buf = mask|hasTrace, appendSteps(appendInt(appendInt(buf, t.BlockTokens), t.Tokens), t.IDs)
	}
	if len(r.Labels) > 0 && e.inlines() {
		mask, buf = mask|hasOwnLabels, appendLabels(buf, r.Labels)
	} else if len(r.Labels) > 0 {
		e.part = appendLabels(e.part[:0], r.Labels)
		mask, buf = mask|hasLabels, binary.AppendUvarint(buf, e.put(e.part))
	}
	if d := r.Response.Diagnostics; r.Events != 0 || d != (prompt.Diagnostics{}) {
		mask, buf = mask|hasCauses, appendInt(appendInt(appendInt(buf, int(r.Events)), int(d.Type)), int(d.Reason))
	}
	binary.LittleEndian.PutUint32(buf[start:], uint32(mask))
	return buf
}

// inlines reports whether a record holds what few others will share: a short question,
// the reply, and labels, which often have a user's id. A part costs more time than a copy.
// Rewritten records are for keeping, so they save space instead.
func (e *Encoder) inlines() bool { return e.Rewrite == nil }

// appendPrompt appends the items of r, and returns the bits of the mask that say how.
func (e *Encoder) appendPrompt(buf []byte, r *prompt.Request) (extended []byte, has uint64) {
	input, output := r.Input, r.Response.Output
	ownItem, ownOutput := e.inlines() && endsInQuestion(input), e.inlines() && len(output) > 0
	if ownItem {
		input = input[:len(input)-1]
	}
	if ownOutput {
		output = nil
	}
	buf = e.appendItems(buf, r.Tools, r.Schema, r.Instructions)
	buf = e.appendItems(e.appendItems(buf, input...), output...)
	if ownItem {
		buf = appendItem(buf, r.Input[len(input)])
	}
	if ownOutput {
		buf = appendCount(buf, len(r.Response.Output))
		for _, item := range r.Response.Output {
			buf, e.Reasoning = appendItem(buf, item), e.Reasoning || hasReasoning(item)
		}
	}
	return buf, hasItems | bit(ownItem, hasOwnItem) | bit(ownOutput, hasOwnOutput)
}

// endsInQuestion reports whether an input is that of a one-shot request, with a short message last.
func endsInQuestion(input []*prompt.Item) bool {
	const mostItems, mostBytes = 2, 1 << 10
	if len(input) == 0 || len(input) > mostItems {
		return false
	}
	last := input[len(input)-1]
	return last != nil && last.Role == prompt.User && last.Weight() <= mostBytes
}

func (e *Encoder) appendItems(buf []byte, items ...*prompt.Item) []byte {
	e.refs = e.refs[:0]
	for _, item := range items {
		e.refs = append(e.refs, e.itemRef(item))
	}
	return appendSteps(buf, e.refs)
}

func (e *Encoder) itemRef(item *prompt.Item) uint64 {
	if item == nil {
		return 0
	}
	// Items with one ID can differ in what does not count toward a match.
	key := uint64(item.ID.Then(prompt.Hash(uintptr(unsafe.Pointer(item)))))
	placed, _ := e.items.Get(key)
	if placed.item != item {
		stored := item
		if e.Rewrite != nil {
			stored = e.Rewrite(item)
		}
		e.part = appendItem(e.part[:0], stored)
		placed = placedItem{item, e.put(e.part), hasReasoning(item)}
		e.items.Put(key, placed, item.Weight())
	}
	e.Reasoning = e.Reasoning || placed.reasoning
	return placed.ref
}

func hasReasoning(item *prompt.Item) bool {
	return slices.ContainsFunc(item.Blocks, func(b prompt.Block) bool { return b.Kind == prompt.Reasoning })
}

func appendMarkers(buf []byte, markers []prompt.Marker) []byte {
	buf = appendCount(buf, len(markers))
	for _, m := range markers {
		buf = binary.AppendUvarint(appendInt(appendInt(buf, m.Item), m.Block), uint64(m.TTL))
	}
	return buf
}
