package machine

import (
	"github.com/cachecast/cachecast/prompt"
)

// A busy table is far larger than the processor's cache. Reads that follow each other
// closely wait for main memory together, so these fetch what is about to be needed.
// They change no result.

// Prefetch fetches the places in the index of the boundaries' keys.
func (t *Table) Prefetch(boundaries []prompt.Boundary) {
	for i := range boundaries {
		t.prefetchChunk(boundaries[i].Key)
	}
}

func (t *Table) prefetchChunk(key prompt.Hash) {
	x := &t.index
	at := int(tagOf(key)) & (len(x.words) - 1)
	t.fetched += x.words[at] + uint64(x.chunks[at][0].id)
}

// PrefetchEntry fetches an entry that has been found. Call it for several in a row.
func (t *Table) PrefetchEntry(e Entry) {
	t.fetched += uint64(t.node(e.id).key)
}
