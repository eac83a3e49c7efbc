package store

import (
	"hash/maphash"

	"github.com/cachecast/cachecast/prompt"
)

// calls finds the calls that a log holds twice. They share an instant, so it
// remembers only the current instant's.
type calls struct {
	seen       map[prompt.Hash]struct{}
	duplicates int
}

// repeats reports whether r is a call met before. more says whether another
// request follows at the same instant.
func (c *calls) repeats(r *prompt.Request, more bool) (repeats bool) {
	if r.Response.ID != "" && r.Clock != prompt.Assumed && (more || len(c.seen) > 0) {
		call := identify(r)
		if _, repeats = c.seen[call]; repeats {
			c.duplicates++
		} else if c.seen == nil {
			c.seen = map[prompt.Hash]struct{}{call: {}}
		} else {
			c.seen[call] = struct{}{}
		}
	}
	if !more {
		c.seen = nil
	}
	return repeats
}

// identify hashes a request and its response id. It leaves out what two exports
// of one call may tell differently, such as labels and usage.
func identify(r *prompt.Request) prompt.Hash {
	h := prompt.Hash(maphash.Comparable(optionsSeed, r.Options))
	for _, id := range [...]string{r.Response.ID, r.Previous, r.ServerConversation} {
		h = h.Then(prompt.HashString(id))
	}
	for i := int32(prompt.ItemTools); int(i) < len(r.Input); i++ {
		if item := r.ItemAt(i); item != nil {
			h = h.Then(item.ID + prompt.Hash(i))
		}
	}
	for _, m := range r.Markers {
		h = h.Then(prompt.Hash(m.Item)).Then(prompt.Hash(m.Block)).Then(prompt.Hash(m.TTL))
	}
	for _, id := range r.Trace.IDs {
		h = h.Then(prompt.Hash(id))
	}
	return h.Then(prompt.Hash(r.Trace.Tokens))
}

// optionsSeed differs from run to run, which no result shows: hashes are only compared.
var optionsSeed = maphash.MakeSeed()
