package history

import (
	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/prompt"
)

// A name is an id from the log.
type name struct {
	kind nameKind
	id   string
}

type nameKind uint8

const (
	conversationName nameKind = iota
	responseName
	storedName
	outputName
)

func (n name) hash() prompt.Hash { return prompt.HashString(n.id).Then(prompt.Hash(n.kind)) }

// A traced is the latest request that began with some blocks of a hash trace.
type traced struct {
	thread prompt.Hash
	last   uint64 // the id of its last full block
	blocks int    // full blocks
}

// A conversation is one that the log ties together by ids.
type conversation struct {
	thread prompt.Hash
	prompt grown           // if the log has only usage
	room   [6]*prompt.Item // for the first of prompt.items, which saves a fetch from main memory
}

// threads groups requests into conversations. A thread's value comes from the
// order in which conversations open, so it survives the re-keying of hashes.
type threads struct {
	named  *memo.Horizon[prompt.Hash, *conversation]
	traced *memo.Horizon[prompt.Hash, traced]
	// opened counts conversations, and strays the failed requests outside any.
	opened, strays prompt.Hash

	keys    []prompt.Hash // scratch
	fetched prompt.Hash   // keeps the compiler from dropping what prefetch reads
}

func newThreads() *threads {
	return &threads{
		named:  memo.NewHorizon[prompt.Hash, *conversation](idHorizon),
		traced: memo.NewHorizon[prompt.Hash, traced](contentHorizon),
	}
}

// prefetch brings what is known of the requests' conversations into the processor's cache.
func (t *threads) prefetch(requests []prompt.Request) {
	t.keys = t.keys[:0]
	for i := range requests {
		if id := requests[i].Conversation; id != "" {
			t.keys = append(t.keys, name{conversationName, id}.hash())
		}
	}
	t.named.Prefetch(t.keys)
	for _, key := range t.keys {
		if c, ok := t.named.Get(key); ok {
			t.fetched += c.thread + prompt.Hash(c.prompt.turnItems)
		}
	}
	t.keys = t.keys[:0]
	for i := range requests {
		if key, ok := leadingKey(&requests[i].Trace); ok {
			t.keys = append(t.keys, key)
		}
	}
	t.traced.Prefetch(t.keys)
}

// open makes r the first request of a conversation.
func (t *threads) open(r *prompt.Request) {
	t.opened++
	r.Thread, r.FirstTurn = prompt.Hash(0).Then(t.opened), true
}

// peek sets the thread of a request that will not be replayed, and leaves no
// trace of it.
func (t *threads) peek(r *prompt.Request, parent *turn) {
	named, ok := t.named.Get(name{conversationName, r.Conversation}.hash())
	switch {
	case ok:
		r.Thread = named.thread
	case parent != nil && r.Conversation == "":
		r.Thread = parent.conversation.thread
	default:
		t.strays++
		r.Thread = prompt.Hash(1).Then(t.strays)
	}
	r.FirstTurn = false
}

// assignLogged sets r's thread from the ids in the log, and returns its
// conversation. Without ids it returns nil.
func (t *threads) assignLogged(r *prompt.Request, parent *turn) *conversation {
	n := name{conversationName, r.Conversation}
	if n.id == "" && parent != nil {
		r.Thread, r.FirstTurn = parent.conversation.thread, false
		return parent.conversation
	}
	if n.id == "" {
		n = parentName(r)
	}
	if n.id == "" {
		return nil
	}
	key := n.hash()
	if c, ok := t.named.Keep(r.Time, key); ok {
		r.Thread, r.FirstTurn = c.thread, false
		return c
	}
	t.open(r)
	c := &conversation{thread: r.Thread}
	t.named.Put(r.Time, key, c)
	return c
}

// assignTrace sets the thread of a request from a hash trace. It continues the
// latest request with the same leading blocks, if it holds all of that one's
// full blocks and is longer.
func (t *threads) assignTrace(r *prompt.Request) {
	if t.assignLogged(r, nil) != nil {
		return
	}
	key, ok := leadingKey(&r.Trace)
	if !ok {
		t.open(r)
		return
	}
	ids, full := r.Trace.IDs, r.Trace.FullBlocks()
	if before, ok := t.traced.Get(key); ok && before.blocks <= full && ids[before.blocks-1] == before.last {
		r.Thread, r.FirstTurn = before.thread, false
	} else {
		t.open(r)
	}
	t.traced.Put(r.Time, key, traced{r.Thread, ids[full-1], full})
}

// leadingKey hashes the blocks that make up the shortest cacheable prefix, if a trace has them.
func leadingKey(t *prompt.Trace) (key prompt.Hash, ok bool) {
	if t.BlockTokens == 0 {
		return 0, false
	}
	last := t.BlockAt(catalog.MinimumPrefix - 1)
	if last >= t.FullBlocks() {
		return 0, false
	}
	return prompt.Hash(t.IDs[0]).Then(prompt.Hash(t.IDs[last])), true
}
