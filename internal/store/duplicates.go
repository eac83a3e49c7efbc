package store

import (
	"hash/maphash"
	"slices"

	"github.com/cachecast/cachecast/prompt"
)

// duplicates finds the calls that the logs hold twice. They share an instant, so
// it remembers only the current instant's.
//
// A call with a response id is known by that. One without is a duplicate only of a
// call in another file, as where exports overlap: within a file, each line is a call.
type duplicates struct {
	count int
	seen  map[prompt.Hash]copies
	// before holds, by file, the last call that had nothing but counts. It is nil
	// if there is one file.
	before []prompt.Hash
}

// copies are the calls of one instant that look the same.
type copies struct {
	kept int // the most that any file had
	// file is the last to have any, and inFile how many it had so far.
	file, inFile int
	before       prompt.Hash // what came before the first, if it has only counts
}

// add reports whether r, from a file, is a call met before. more says whether
// another request follows at the same instant. Those of an instant come by file.
func (d *duplicates) add(r *prompt.Request, file int, more bool) (duplicate bool) {
	company := more || len(d.seen) > 0
	switch {
	case r.Response.ID != "":
		duplicate = company && r.Clock != prompt.Assumed && d.addNamed(identify(r))
	case d.before == nil || r.Clock != prompt.Dated:
	case r.Detail() == prompt.TokenCounts && r.Conversation == "":
		call := describe(r)
		duplicate = company && d.addUnnamed(call, file, d.before[file])
		d.before[file] = call
	case company:
		duplicate = d.addUnnamed(describe(r), file, 0)
	}
	if duplicate {
		d.count++
	}
	if !more {
		d.endInstant()
	}
	return duplicate
}

// compares reports false only if add will look at no more of r than its outline.
func (d *duplicates) compares(r *prompt.Request, more bool) bool {
	company := more || len(d.seen) > 0
	if r.Response.ID != "" {
		return company
	}
	return d.before != nil && (company || r.Conversation == "")
}

func (d *duplicates) addNamed(call prompt.Hash) (duplicate bool) {
	_, duplicate = d.seen[call]
	d.seen[call] = copies{}
	return duplicate
}

// addUnnamed takes a call and, if its counts are all that it has, the one before it in
// its file. Busy hosts log the same counts by chance, but not twice in a row.
func (d *duplicates) addUnnamed(call prompt.Hash, file int, before prompt.Hash) (duplicate bool) {
	c, met := d.seen[call]
	switch {
	case !met:
		c = copies{file: file, before: before}
	case c.file != file && before != c.before && before != 0 && c.before != 0:
		return false
	case c.file != file:
		c.file, c.inFile = file, 0
	}
	c.inFile++
	duplicate = c.inFile <= c.kept
	c.kept = max(c.kept, c.inFile)
	d.seen[call] = c
	return duplicate
}

func (d *duplicates) endInstant() {
	const small = 64 // clearing a map takes as long as it ever was large
	if len(d.seen) > small {
		d.seen = map[prompt.Hash]copies{}
	} else if len(d.seen) > 0 {
		clear(d.seen)
	}
}

func newDuplicates(segments []*placedSegment) duplicates {
	d := duplicates{seen: map[prompt.Hash]copies{}}
	if slices.ContainsFunc(segments, func(s *placedSegment) bool { return s.Order != segments[0].Order }) {
		last := slices.MaxFunc(segments, func(a, b *placedSegment) int { return a.Order - b.Order })
		d.before = make([]prompt.Hash, last.Order+1)
	}
	return d
}

// identify hashes a request and its response id. It leaves out what two exports
// of one call may tell differently, such as labels and usage.
func identify(r *prompt.Request) prompt.Hash {
	h := prompt.Hash(maphash.Comparable(seed, r.Options))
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

// describe hashes all that can tell apart two calls without response ids.
func describe(r *prompt.Request) prompt.Hash {
	h := identify(r).Then(prompt.Hash(maphash.Comparable(seed, r.Response.Usage))).Then(prompt.Hash(r.End))
	h = h.Then(prompt.HashString(r.Conversation)).Then(prompt.HashString(r.Failure))
	for _, label := range r.Labels {
		h = h.Then(prompt.Hash(maphash.Comparable(seed, label)))
	}
	return h
}

// seed differs from run to run, which no result shows: hashes are only compared.
var seed = maphash.MakeSeed()
