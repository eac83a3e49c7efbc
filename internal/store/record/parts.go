package record

import (
	"encoding/binary"

	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// The least bytes that a block takes when encoded, and about what a request's
// options take in memory.
const (
	leastBlockBytes = 20
	optionsBytes    = 160
)

func appendItem(buf []byte, item *prompt.Item) []byte {
	buf = binary.AppendUvarint(buf, uint64(item.Role))
	buf = binary.AppendUvarint(buf, uint64(item.Link))
	buf = binary.AppendUvarint(buf, uint64(item.Name))
	buf = appendInt(buf, item.NameTokens)
	buf = appendCount(buf, len(item.Blocks))
	for i := range item.Blocks {
		b := &item.Blocks[i]
		buf = appendHash(buf, b.ID)
		for _, n := range [...]uint64{uint64(b.Link), uint64(b.Kind), uint64(b.Basis), uint64(b.Traits)} {
			buf = binary.AppendUvarint(buf, n)
		}
		for _, n := range [...]int32{b.Tokens, b.NameTokens, b.Bytes, b.Width, b.Height} {
			buf = appendInt(buf, n)
		}
		buf = appendString(appendString(appendString(buf, b.Name), b.TokenHashes), b.Text)
	}
	for i := range item.Blocks {
		buf = binary.AppendUvarint(buf, uint64(item.Blocks[i].Head)<<32|uint64(item.Blocks[i].Tail))
	}
	return buf
}

func readItem(in *reader) *prompt.Item {
	item := prompt.Item{Role: prompt.Role(in.uint()), Link: prompt.Hash(in.uint()), Name: prompt.Hash(in.uint())}
	item.NameTokens = int32(in.int())
	count := in.count(leastBlockBytes)
	if count == 1 {
		var only [1]prompt.Block
		readBlocks(in, only[:])
		return item.WithBlock(only[0])
	}
	blocks := make([]prompt.Block, count)
	readBlocks(in, blocks)
	return item.WithBlocks(blocks...)
}

func readBlocks(in *reader, blocks []prompt.Block) {
	for i := range blocks {
		blocks[i] = prompt.Block{
			ID: in.hash(), Link: prompt.Hash(in.uint()),
			Kind: prompt.Kind(in.uint()), Basis: prompt.Basis(in.uint()), Traits: prompt.Traits(in.uint()),
			Tokens: int32(in.int()), NameTokens: int32(in.int()), Bytes: int32(in.int()),
			Width: int32(in.int()), Height: int32(in.int()),
			Name: in.string(), TokenHashes: in.string(), Text: in.string(),
		}
	}
	if len(in.rest) == 0 { // version 1 of redacted traces ends here
		return
	}
	for i := range blocks {
		edges := in.uint()
		blocks[i].Head, blocks[i].Tail = uint32(edges>>32), uint32(edges)
	}
}

// optionStrings and optionFlags list fields in their encoded order. Append only.
func optionStrings(o *prompt.Options) []*string {
	return []*string{&o.Organization, &o.Region, &o.Model, &o.Key, &o.Tier, &o.Effort, &o.Verbosity, &o.ReasoningContext, &o.Retention}
}

func optionFlags(o *prompt.Options) []*bool {
	return []*bool{&o.SerialCalls, &o.JSONObject, &o.Pro, &o.HasCacheOptions, &o.Explicit, &o.Prewarm}
}

func appendOptions(buf []byte, o *prompt.Options) []byte {
	var flags uint64
	for i, flag := range optionFlags(o) {
		flags |= bit(*flag, 1<<i)
	}
	for _, n := range [...]uint64{flags, uint64(o.API), uint64(o.ToolChoice), uint64(o.TTL)} {
		buf = binary.AppendUvarint(buf, n)
	}
	for _, s := range optionStrings(o) {
		buf = appendString(buf, *s)
	}
	return buf
}

func readOptions(in *reader) *prompt.Options {
	flags := in.uint()
	o := &prompt.Options{API: prompt.API(in.uint()), ToolChoice: prompt.ToolChoice(in.uint()), TTL: ttl.TTL(in.uint())}
	for i, flag := range optionFlags(o) {
		*flag = flags&(1<<i) != 0
	}
	for _, s := range optionStrings(o) {
		*s = in.string()
	}
	return o
}

func appendLabels(buf []byte, labels []prompt.Label) []byte {
	buf = appendCount(buf, len(labels))
	for _, label := range labels {
		buf = appendString(appendString(buf, label.Name), label.Value)
	}
	return buf
}

func readLabels(in *reader) []prompt.Label { return in.labels(nil) }

// labels appends what appendLabels wrote. Little follows labels, so they share one copy of the rest.
func (in *reader) labels(list []prompt.Label) []prompt.Label {
	count := in.count(2)
	all := string(in.rest)
	next := func() string {
		n := in.count(1)
		start := len(all) - len(in.rest)
		in.rest = in.rest[n:]
		return all[start : start+n]
	}
	for range count {
		list = append(list, prompt.Label{Name: next(), Value: next()})
	}
	return list
}
