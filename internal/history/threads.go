package history

import (
	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/prompt"
)

// maxForks is how many requests may continue one prompt. A prompt with more is
// a template, such as a few-shot example that was also sent alone.
const maxForks = 8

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

// A sent is an earlier request's whole input, which a later one may continue.
type sent struct {
	thread prompt.Hash
	// twins counts the other conversations that sent the same input, and wait to
	// be continued. The nth is kept under twinKey(key, n).
	twins int32
	forks uint8 // requests that have continued it
	calls int16 // in its reply; -1 if the reply was not logged
}

func twinKey(key prompt.Hash, n int32) prompt.Hash { return key.Then(prompt.Hash(n)) }

// A traced is the latest request that began with some blocks of a hash trace.
type traced struct {
	thread prompt.Hash
	last   uint64 // the id of its last full block
	blocks int    // full blocks
}

// threads groups requests into conversations. A thread's value comes from the
// order in which conversations open, so it survives the re-keying of hashes.
type threads struct {
	named  *memo.Horizon[prompt.Hash, prompt.Hash]
	sent   *memo.Horizon[prompt.Hash, sent]
	traced *memo.Horizon[prompt.Hash, traced]
	keys   []prompt.Hash // of each prefix of the current request's input
	// opened counts conversations, and strays the failed requests outside any.
	opened, strays prompt.Hash
}

func newThreads() *threads {
	return &threads{
		named:  memo.NewHorizon[prompt.Hash, prompt.Hash](horizon, maxConversations),
		sent:   memo.NewHorizon[prompt.Hash, sent](horizon, maxPrompts),
		traced: memo.NewHorizon[prompt.Hash, traced](horizon, maxPrompts),
	}
}

// open makes r the first request of a conversation.
func (t *threads) open(r *prompt.Request) {
	t.opened++
	r.Thread, r.FirstTurn = prompt.Hash(0).Then(t.opened), true
}

// peek sets the thread of a request that will not be replayed, and leaves no
// trace of it.
func (t *threads) peek(r *prompt.Request, parent *turn) {
	thread, ok := t.named.Get(name{conversationName, r.Conversation}.hash())
	switch {
	case ok:
	case parent != nil && r.Conversation == "":
		thread = parent.thread
	default:
		t.strays++
		thread = prompt.Hash(1).Then(t.strays)
	}
	r.Thread, r.FirstTurn = thread, false
}

// assignLogged sets r's thread from the ids in the log, if it has any.
func (t *threads) assignLogged(r *prompt.Request, parent *turn) bool {
	n := name{conversationName, r.Conversation}
	if n.id == "" {
		if parent != nil {
			r.Thread, r.FirstTurn = parent.thread, false
			return true
		}
		if n = parentName(r); n.id == "" {
			return false
		}
	}
	key := n.hash()
	if thread, ok := t.named.Keep(r.Time, key); ok {
		r.Thread, r.FirstTurn = thread, false
		return true
	}
	t.open(r)
	t.named.Put(r.Time, key, r.Thread)
	return true
}

// assignTrace sets the thread of a request from a hash trace. It continues the
// latest request with the same leading blocks, if it holds all of that one's
// full blocks and is longer.
func (t *threads) assignTrace(r *prompt.Request) {
	if t.assignLogged(r, nil) {
		return
	}
	ids, size := r.Trace.IDs, r.Trace.BlockTokens
	leading, full := (catalog.MinimumPrefix+size-1)/size, min(len(ids), r.Trace.Tokens/size)
	if full < leading {
		t.open(r)
		return
	}
	key := prompt.Hash(ids[0]).Then(prompt.Hash(ids[leading-1]))
	if before, ok := t.traced.Get(key); ok && before.blocks <= full && ids[before.blocks-1] == before.last {
		r.Thread, r.FirstTurn = before.thread, false
	} else {
		t.open(r)
	}
	t.traced.Put(r.Time, key, traced{r.Thread, ids[full-1], full})
}

// A lineage says which earlier request's input a request begins with.
type lineage struct {
	found bool
	items int // of the request's input, that the earlier one had
	calls int // in the earlier one's reply; -1 if that was not logged
}

// assignText finds the earlier request that r continues, and sets r's thread
// from it unless the log has named one.
func (t *threads) assignText(r *prompt.Request, named bool) lineage {
	whole := t.hashPrefixes(r)
	before, from := t.claim(r, whole)
	switch {
	case named:
	case from.found:
		r.Thread, r.FirstTurn = before, false
	default:
		t.open(r)
	}
	if whole != 0 && !r.Options.Prewarm {
		t.record(r, whole)
	}
	return from
}

// hashPrefixes fills t.keys, and returns the key of the whole input. It passes
// over what clients change or drop in the course of a conversation. The key of
// nothing is 0.
func (t *threads) hashPrefixes(r *prompt.Request) (key prompt.Hash) {
	keys := t.keys[:0]
	for _, item := range r.Input {
		if spoken(item) {
			key = key.Then(item.ID)
		}
		keys = append(keys, key)
	}
	t.keys = keys
	return key
}

func spoken(item *prompt.Item) bool {
	switch item.Role {
	case prompt.Developer, prompt.System, prompt.Toolset:
		return false
	case prompt.Assistant:
		return !isReasoning(item)
	default:
		return true
	}
}

// claim finds the longest earlier input that is a proper prefix of r's, counts
// r as its continuation, and returns its thread.
func (t *threads) claim(r *prompt.Request, whole prompt.Hash) (prompt.Hash, lineage) {
	for i, tried := len(t.keys)-1, whole; i >= 0 && t.keys[i] != 0; i-- {
		if t.keys[i] == tried {
			continue
		}
		tried = t.keys[i]
		before, ok := t.sent.Get(tried)
		if !ok {
			continue
		}
		if before.forks >= maxForks {
			break
		}
		next, waiting := sent{}, false
		if before.twins > 0 {
			next, waiting = t.sent.Get(twinKey(tried, before.twins))
		}
		if !waiting {
			next = sent{thread: before.thread, forks: before.forks + 1, calls: before.calls}
		}
		t.sent.Put(r.Time, tried, next)
		return before.thread, lineage{true, i + 1, int(before.calls)}
	}
	return 0, lineage{}
}

// record notes that r's input was sent, for the request that continues it.
func (t *threads) record(r *prompt.Request, key prompt.Hash) {
	now := sent{thread: r.Thread, calls: countCalls(r)}
	if twin, ok := t.sent.Get(key); ok && twin.forks == 0 {
		now.twins = twin.twins
		if twin.thread != r.Thread {
			now.twins++
			t.sent.Put(r.Time, twinKey(key, now.twins), twin)
		}
	}
	t.sent.Put(r.Time, key, now)
}

// countCalls returns the tool calls in r's reply, or -1 if it was not logged.
func countCalls(r *prompt.Request) (calls int16) {
	if !hasReply(r) {
		return -1
	}
	for _, item := range r.Response.Output {
		for b := range item.Blocks {
			if item.Blocks[b].Kind == prompt.Call {
				calls++
			}
		}
	}
	return calls
}
