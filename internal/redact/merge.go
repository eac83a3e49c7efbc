package redact

import (
	"slices"
	"sync"

	"github.com/cachecast/cachecast/prompt"
)

// A Merger gives a block the same token hashes in all the traces that are read together.
//
// Each trace is exact at the cuts that its own log showed. Where a conversation
// moves between hosts, they can place one block differently, since only one of
// them saw how long some reasoning was. Their token hashes for it would then differ,
// and the block would not match itself.
//
// Its zero value is empty. Readers may share it.
type Merger struct {
	mu   sync.Mutex
	runs map[prompt.Hash][]string // by block: the distinct runs of words in its sketches
}

func (m *Merger) add(block prompt.Hash, runs []byte) {
	if m == nil || len(runs) == 0 {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.runs == nil {
		m.runs = map[prompt.Hash][]string{}
	}
	if at, found := slices.BinarySearch(m.runs[block], string(runs)); !found {
		m.runs[block] = slices.Insert(m.runs[block], at, string(runs))
	}
}

// Complete makes an item, which nothing may share yet, exact at the cuts of
// every trace. Call it only after all of them are read.
func (m *Merger) Complete(item *prompt.Item) {
	for i := range item.Blocks {
		b := &item.Blocks[i]
		all := m.runs[b.ID]
		if len(all) == 0 {
			continue
		}
		hashes := []byte(b.TokenHashes)
		for _, runs := range all {
			// Runs that do not fit are from a release that counted the block otherwise.
			overlay(hashes, []byte(runs))
		}
		b.TokenHashes = string(hashes)
	}
}
