package redact

import (
	"encoding/binary"
	"slices"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/prompt"
)

// A block's token hashes have a word for each token, which would be most of a redacted
// trace. The trace holds a sketch instead:
//
//   - for each cell of cellTokens tokens, a hash of the block up to the cell's
//     end. It fills the cell in the restored hashes, so blocks never seem to share
//     more than they do, and seem to share less by under a cell;
//   - for each token that a logged model's cut reads, its own word. So those cuts
//     tell the same blocks apart as before.
//
// Its bytes are the number of tokens as a varint, the cells' hashes, and then
// runs of words, each led by two varints: the tokens skipped and the tokens kept.
const (
	cellTokens = 64
	cellBytes  = 4
	wordBytes  = prompt.TokenHashBytes
	cutTokens  = 8 / wordBytes // that Block.Cut reads
)

// Cuts holds the places inside blocks where logged models need a prefix's hash.
// Its zero value is empty.
type Cuts struct {
	layout  prompt.Layout
	offsets map[prompt.Hash][]int32 // by block, ascending
}

// Add notes the cuts of a request whose history is resolved, under its logged model.
func (c *Cuts) Add(r *prompt.Request, model *catalog.Model) {
	if c.offsets == nil {
		c.offsets, c.layout.OnCut = map[prompt.Hash][]int32{}, c.add
	}
	c.layout.Render(r, model, 0)
}

func (c *Cuts) add(block *prompt.Block, n int) {
	if n*wordBytes > len(block.TokenHashes) {
		return
	}
	offsets := c.offsets[block.ID]
	if at, found := slices.BinarySearch(offsets, int32(n)); !found {
		c.offsets[block.ID] = slices.Insert(offsets, at, int32(n))
	}
}

// sketch returns the keyed sketch of a block's token hashes, exact at the given cuts.
func (k *Key) sketch(block *prompt.Block, cuts []int32) string {
	tokens := len(block.TokenHashes) / wordBytes
	if tokens == 0 {
		return ""
	}
	out := binary.AppendUvarint(nil, uint64(tokens))
	for start := 0; start < tokens; start += cellTokens {
		end := min(start+cellTokens, tokens)
		out = binary.LittleEndian.AppendUint32(out, uint32(k.number(cellDomain, uint64(block.Cut(end)), end)))
	}
	done := 0
	for _, cut := range cuts {
		end := min(int(cut), tokens)
		start := max(done, end-cutTokens)
		out = binary.AppendUvarint(binary.AppendUvarint(out, uint64(start-done)), uint64(end-start))
		for n := start + 1; n <= end; n++ {
			word := uint16(block.Cut(n)) // the nth token's
			out = binary.LittleEndian.AppendUint16(out, uint16(k.number(tokenDomain, uint64(word), n)))
		}
		done = end
	}
	return string(out)
}

// restoreHashes returns the token hashes for a sketch of at most limit tokens, the
// sketch's runs of words, and whether it is sound.
func restoreHashes(sketch []byte, limit int) (hashes, runs []byte, ok bool) {
	const cellSize = cellTokens * wordBytes
	if len(sketch) == 0 {
		return nil, nil, true
	}
	size, rest, ok := takeTokens(sketch, limit)
	if !ok || len(rest) < (size+cellSize-1)/cellSize*cellBytes {
		return nil, nil, false
	}
	for hashes = make([]byte, 0, size+cellSize); len(hashes) < size; rest = rest[cellBytes:] {
		for range cellSize / cellBytes {
			hashes = append(hashes, rest[:cellBytes]...)
		}
	}
	return hashes[:size], rest, overlay(hashes[:size], rest)
}

// overlay writes runs of words into token hashes, and reports whether they fit.
func overlay(hashes, runs []byte) bool {
	for len(runs) > 0 {
		skipped, rest, skipOK := takeTokens(runs, prompt.MaxTokens)
		kept, rest, keepOK := takeTokens(rest, prompt.MaxTokens)
		if !skipOK || !keepOK || skipped+kept > len(hashes) || kept > len(rest) {
			return false
		}
		copy(hashes[skipped:], rest[:kept])
		hashes, runs = hashes[skipped+kept:], rest[kept:]
	}
	return true
}

// takeTokens reads a count of at most limit tokens, and returns their size in bytes.
func takeTokens(from []byte, limit int) (size int, rest []byte, ok bool) {
	n, length := binary.Uvarint(from)
	return int(n) * wordBytes, from[max(length, 0):], length > 0 && n <= uint64(limit)
}
