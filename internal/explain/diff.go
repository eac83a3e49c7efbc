package explain

import (
	"iter"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/prompt"
)

// This file names what a client did to the messages of an earlier request.

// A hunk says that a[i:k] stands where b[j:l] does.
type hunk struct{ i, k, j, l int }

// hunks yields the stretches in which two lists differ. A stretch ends at the next element
// of b that a has too, if anchors agrees that this is no chance, or else with both lists.
func hunks[K comparable](a, b []K, anchors func(hunk) bool) iter.Seq[hunk] {
	const mostTries = 4 // keeps a list of equal elements from taking quadratic time
	where := make(map[K][]int, len(a))
	for i, key := range a {
		where[key] = append(where[key], i)
	}
	next := func(i, j int) hunk {
		for l := j; l < len(b); l++ {
			first, _ := slices.BinarySearch(where[b[l]], i)
			later := where[b[l]][first:]
			for _, k := range later[:min(len(later), mostTries)] {
				if h := (hunk{i, k, j, l}); anchors(h) {
					return h
				}
			}
		}
		return hunk{i, len(a), j, len(b)}
	}
	return func(yield func(hunk) bool) {
		for i, j := 0, 0; i < len(a) || j < len(b); {
			if i < len(a) && j < len(b) && a[i] == b[j] {
				i, j = i+1, j+1
				continue
			}
			h := next(i, j)
			if !yield(h) {
				return
			}
			i, j = h.k, h.l
		}
	}
}

// maxDifferences bounds the kinds of change that one request is said to have.
const maxDifferences = 4

// A difference is one thing that a client did, at a message of each request.
type difference struct {
	divergence
	change  Change
	inPlace bool // the two messages are forms of one
	keeps   int  // as in Reason
	dropped int  // tokens that a TurnRewritten lost
}

// A messageDiff is how one request's messages differ from an earlier one's.
type messageDiff struct {
	// differences has the first of each kind, in the prompt's order.
	differences []difference
	// continues says that the later request goes on from the earlier one. Its messages
	// before the index resent had then been sent in some form, but for fresh tokens.
	continues bool
	resent    int32
	fresh     int

	start divergence
	a, b  []*prompt.Item // from start on
	head  []*prompt.Item // of the later request's input, before start
}

// diffMessages compares two requests from where their messages part. Neither may end there.
func diffMessages(earlier, later *record, p divergence) messageDiff {
	d := messageDiff{start: p, a: earlier.messagesFrom(p.earlier), b: later.messagesFrom(p.later), head: later.input[:max(0, p.later)]}
	a, b := itemIDs(d.a), itemIDs(d.b)
	// A short message, such as "ok", may be sent again by chance.
	anchors := func(h hunk) bool {
		inStep := h.k-h.i == h.l-h.j
		last := h.k == len(a)-1 && (h.l == len(b)-1 || h.l == h.j)
		pair := h.k+1 < len(a) && h.l+1 < len(b) && a[h.k+1] == b[h.l+1]
		return inStep || last || pair || tokensOf(d.a[h.k]) >= distinctive
	}
	resent := len(b)
	for h := range hunks(a, b, anchors) {
		if h.k < len(a) {
			d.continues = true
		} else {
			resent = h.j
		}
		if end, ok := d.name(h); ok {
			d.continues, resent = true, end
			break
		}
	}
	d.resent = p.later + int32(resent)
	return d
}

func itemIDs(items []*prompt.Item) []prompt.Hash {
	ids := make([]prompt.Hash, len(items))
	for i, item := range items {
		ids[i] = item.ID
	}
	return ids
}

// name adds the differences in a hunk. If they show where the resent messages end, it returns that.
func (d *messageDiff) name(h hunk) (resent int, ok bool) {
	final, first := h.k == len(d.a), h.j
	for ; h.i < h.k && h.j < h.l; h.i, h.j = h.i+1, h.j+1 {
		change := changeInPlace(d.a[h.i], d.b[h.j])
		// A latest result that shrinks may be a retry, or may have lost a note.
		if change == "" || change == ResultsCleared && (!hasReply(d.b[h.j:]) || final && d.movedNote(h)) {
			break
		}
		added := d.add(h, change, true)
		if change == ResultsCleared {
			added.keeps = countOf(d.b[h.j+1:], isResult)
		}
	}
	old, now := d.a[h.i:h.k], d.b[h.j:h.l]
	// An edit of the latest turn shows only once a reply to it has come.
	lastTurn := !hasReply(d.a[h.i:]) && hasReply(d.b[h.j:])
	switch {
	case len(old) == 0 && (final || len(now) == 0):
		return h.j, final && h.j > first
	case lastTurn && d.movedNote(h):
		d.add(h, NoteMoved, false)
		if len(old) > 0 && len(now) > 0 && !isReply(now[0]) {
			return h.j + 1, final // the rest of its message was resent
		}
		return h.j, final || len(old) == 0
	case len(old) == 0:
		d.nameInserted(h)
	case len(now) == 0:
		d.nameRemoved(h, lastTurn)
	case old[0].Role.Instructs() && now[0].Role.Instructs():
		d.add(h, TextChanged, true)
		if !final {
			d.fresh += freshTokens(old[0], now[0])
			d.name(hunk{h.i + 1, h.k, h.j + 1, h.l})
		}
	case lastTurn && final && old[0].Role == now[0].Role:
		stored := now[:slices.IndexFunc(now, isReply)]
		d.add(h, TurnRewritten, true).dropped = tokensOf(old...) - tokensOf(stored...)
		return h.j + len(stored), true
	default:
		d.nameReplaced(h, final)
	}
	return 0, false
}

// add records a difference at the start of a hunk, unless one of its kind came before.
func (d *messageDiff) add(h hunk, change Change, inPlace bool) *difference {
	if i := slices.IndexFunc(d.differences, func(other difference) bool { return other.change == change }); i >= 0 {
		return &d.differences[i]
	}
	if len(d.differences) == maxDifferences {
		return new(difference)
	}
	at := divergence{d.start.earlier + int32(h.i), d.start.later + int32(h.j)}
	d.differences = append(d.differences, difference{divergence: at, change: change, inPlace: inPlace})
	return &d.differences[len(d.differences)-1]
}

// movedNote reports whether part of the earlier request's latest turn has left its
// place for the later one's latest turn. The note may have been updated on the way.
func (d *messageDiff) movedNote(h hunk) bool {
	note, here, last := d.a[h.i], d.b[h.j], d.b[len(d.b)-1]
	if h.i == h.k && !isReply(here) {
		return false
	}
	if isReply(here) {
		return h.i == h.k || note.Role == last.Role
	}
	if h.j == h.l {
		return holds(d.b[h.j+slices.IndexFunc(d.b[h.j:], isReply):], note)
	}
	// The note may be the last block of a message, or the end of its text.
	if note.Role != here.Role || here == last {
		return false
	}
	ending, newEnding := &note.Blocks[len(note.Blocks)-1], &last.Blocks[len(last.Blocks)-1]
	if len(note.Blocks) > len(here.Blocks) {
		return firstDifferent(note.Blocks, here.Blocks) == len(here.Blocks) && ending.ID == newEnding.ID
	}
	rest, cut := strings.CutPrefix(ending.Text, here.Blocks[len(here.Blocks)-1].Text)
	return cut && rest != "" && strings.HasSuffix(newEnding.Text, rest)
}

func (d *messageDiff) nameInserted(h hunk) {
	if holds(d.a, d.b[h.j]) {
		d.add(h, MessagesReordered, false)
		return
	}
	d.add(h, MessageInserted, false)
	d.fresh += tokensOf(d.b[h.j:h.l]...)
}

func (d *messageDiff) nameRemoved(h hunk, lastTurn bool) {
	old := d.a[h.i:h.k]
	reply := slices.IndexFunc(old, isReply)
	switch {
	case !slices.ContainsFunc(old, func(item *prompt.Item) bool { return !item.IsReasoning() }):
		d.add(h, ReasoningDropped, false)
	case holds(d.b[h.j:], old[0]) && holds(d.b[h.j:], old[len(old)-1]):
		d.add(h, MessagesReordered, false)
	case reply >= 0 || isUserMessage(old[0]) && h.j < len(d.b) && isReply(d.b[h.j]):
		d.add(h, HistoryTrimmed, false).keeps = countOf(d.b[h.j:], isUserMessage)
	case lastTurn && (hasReply(d.head) || !old[0].Role.Instructs()):
		d.add(h, TurnRewritten, false).dropped = tokensOf(old...)
	default:
		d.add(h, MessageRemoved, false)
	}
}

func (d *messageDiff) nameReplaced(h hunk, final bool) {
	old, now := d.a[h.i], d.b[h.j]
	// Context that stands ahead of the first question is no part of the history.
	isContext := !hasReply(d.head) && !hasReply(d.b[:min(len(d.b), h.j+2)])
	switch {
	case holds(d.a[h.i:], now) && holds(d.b[h.j:], old):
		d.add(h, MessagesReordered, false)
	case isContext || now.Role.Instructs():
		d.add(h, TextChanged, true)
	default:
		d.add(h, HistoryRewritten, true)
	}
	if final {
		return
	}
	d.fresh += freshTokens(old, now) + tokensOf(d.b[h.j+1:h.l]...)
	if rest := (hunk{h.i + 1, h.k, h.j + 1, h.l}); isContext && rest.j == rest.l && rest.i < rest.k {
		d.nameRemoved(rest, false)
	}
}

// freshTokens returns about how much of a message is not in the one that it replaces.
func freshTokens(old, now *prompt.Item) int {
	fresh := tokensOf(now)
	for i := range min(len(old.Blocks), len(now.Blocks)) {
		if block := &now.Blocks[i]; resembles(block, &old.Blocks[i]) {
			fresh -= int(block.Tokens)
		} else {
			fresh -= block.SharedTokens(&old.Blocks[i])
		}
	}
	return fresh
}

// changeInPlace returns how one message was made from another, or "" if nothing shows that it was.
func changeInPlace(old, now *prompt.Item) Change {
	i, sameCount := firstDifferent(old.Blocks, now.Blocks), len(old.Blocks) == len(now.Blocks)
	switch {
	case old.ID == now.ID:
		return ""
	case sameCount && i == len(now.Blocks):
		return RoleChanged
	case old.Role != now.Role:
		return ""
	case sameCount && slices.Equal(sortedIDs(old.Blocks), sortedIDs(now.Blocks)):
		return BlocksReordered
	case sameCount && old.Blocks[i].Text != "" && sameJSON(old.Blocks[i].Text, now.Blocks[i].Text):
		return KeysReordered
	case !sameCount && old.Blocks[0].Text != "" && joined(old) == joined(now):
		return BlocksSplit
	case isResult(old) && old.Link == now.Link && 2*tokensOf(now) <= tokensOf(old):
		return ResultsCleared
	}
	return ""
}

func holds(items []*prompt.Item, item *prompt.Item) bool {
	return slices.ContainsFunc(items, func(other *prompt.Item) bool { return other.ID == item.ID })
}

func sortedIDs(blocks []prompt.Block) []prompt.Hash {
	ids := make([]prompt.Hash, len(blocks))
	for i := range blocks {
		ids[i] = blocks[i].ID
	}
	slices.Sort(ids)
	return ids
}

func joined(item *prompt.Item) string {
	var text strings.Builder
	for i := range item.Blocks {
		text.WriteString(item.Blocks[i].Text)
	}
	return text.String()
}
