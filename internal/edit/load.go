package edit

import (
	"container/heap"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
	"github.com/cachecast/cachecast/ttl"
)

// maxLoad bounds the product of all that multiplies the traffic.
const maxLoad = 1000

var loadEdit = &Definition{
	Name: "load", Value: "Nx", Help: "scale the number of conversations, such as 10x or 0.5x; shared prefixes stay shared",
	Alters: Traffic,
	parse: func(value string, _ *catalog.Catalog) (editor, error) {
		factor, err := units.ParseFactor(value, maxLoad)
		if err != nil || factor == 0 {
			return nil, errors.New("want a factor above 0 and at most 1000, such as 10x or 0.5x")
		}
		return &load{factor: factor}, nil
	},
}

var sampleRateEdit = &Definition{
	Name: "sample_rate", Value: "SHARE", Help: "the log holds this share of the conversations; make up the rest as load does",
	Alters: Traffic,
	parse: func(value string, _ *catalog.Catalog) (editor, error) {
		share, err := units.ParseShare(value)
		if err != nil || share*maxLoad < 1 {
			return nil, errors.New("want a share from 0.1% to 100%, such as 0.05 or 5%")
		}
		return &load{factor: 1 / share, sampled: true}, nil
	},
}

// A copy of a conversation follows the original by up to a spread of time. It
// is usualSpread, or spreadGaps gaps between conversations if that is longer, so
// that copies fill the gaps of sparse traffic. It is at most one part in
// spreadShare of the log, and as long as heldRequests requests take on average.
// For conversations that end in the log's last taperSpreads spreads it tapers to
// nothing, so that the log's period stays. A copy keeps its original's gaps.
const (
	usualSpread  = time.Hour
	spreadGaps   = 4
	spreadShare  = 4
	heldRequests = 50_000
	taperSpreads = 10
)

// A load repeats or drops whole conversations.
type load struct {
	factor  float64
	sampled bool
	seed    prompt.Hash

	survey        *Survey // nil unless there are copies
	spread, taper float64 // in nanoseconds
	held          heldQueue
	spare         pool[held]

	before, after int // conversations
	arrivals      int
	newKeys       bool
}

// A held is a request with copies still to come.
type held struct {
	request    prompt.Request
	matches    []bool
	divergence prompt.Place
	diverges   bool     // from other conversations, at divergence
	ends       ttl.Time // when its conversation does

	next, copies int // next counts from 1
	due          ttl.Time
	arrival      int // breaks ties
}

// Load scales the number of conversations by a factor above 0.
func Load(factor float64) Edit { return loadEdit.of(&load{factor: factor}) }

func (l *load) String() string { return strconv.FormatFloat(l.factor, 'f', -1, 64) + "x" }

func (l *load) start(ahead *lookahead) (err error) {
	total := l.factor
	for _, s := range ahead.before {
		if earlier, ok := s.editor.(*load); ok {
			total *= max(1, earlier.factor)
		}
	}
	if total > maxLoad {
		return fmt.Errorf("load and sample_rate together multiply the traffic by %s; want at most %s",
			units.Count(int(min(total, math.MaxInt32))), units.Count(maxLoad))
	}
	// Each load of a chain makes conversations of its own.
	step := prompt.HashString(ahead.step.definition.Name + ahead.step.only.String())
	l.seed = prompt.Hash(ahead.env.Config.Seed).Then(step).Then(prompt.Hash(ahead.step.repeat))
	if l.factor <= 1 {
		return nil
	}
	l.survey, err = ahead.survey()
	if err != nil {
		return err
	}
	period := float64(l.survey.Last - l.survey.First)
	l.spread = max(float64(usualSpread), spreadGaps*period/float64(max(1, l.survey.Conversations)))
	l.spread = min(l.spread, period/spreadShare, period*heldRequests/float64(max(1, l.survey.Requests)))
	l.taper = max(1, min(period, taperSpreads*l.spread))
	return nil
}

// draw returns a number in [0, 1) that is fixed for a conversation and n.
func (l *load) draw(thread prompt.Hash, n int) float64 {
	return uniform(l.seed.Then(thread).Then(prompt.Hash(n)))
}

func (l *load) edit(d *draft) {
	times := int(l.factor + l.draw(d.Thread, 0))
	if d.FirstTurn {
		l.before, l.after = l.before+1, l.after+times
	}
	d.dropped = times == 0
	if times <= 1 || l.survey == nil {
		return
	}
	h := l.spare.get()
	l.arrivals++
	h.request.Set(d.Request)
	h.matches, h.next, h.copies, h.arrival = append(h.matches[:0], d.matches...), 1, times-1, l.arrivals
	h.divergence, h.diverges = l.survey.divergence(d.Request, d.model)
	h.ends = max(d.Time, d.ends)
	if ends, ok := l.survey.ends.Get(d.Thread); ok {
		h.ends = max(h.ends, ends)
	}
	l.schedule(h)
	heap.Push(&l.held, h)
}

// schedule sets when the next copy is due. Each has its own share of the
// spread, so they come in order.
func (l *load) schedule(h *held) {
	r := &h.request
	delay := l.spread * (float64(h.next-1) + l.draw(r.Thread, h.next)) / float64(h.copies)
	left := max(0, float64(l.survey.Last-h.ends))
	h.due = r.Time.Add(time.Duration(delay * min(1, left/l.taper)))
}

func (l *load) due() ttl.Time {
	if len(l.held) == 0 {
		return ttl.Forever
	}
	return l.held[0].due
}

func (l *load) release(d *draft) bool {
	h := l.held[0]
	r, mark := d.beginAdded(&h.request, h.matches, prompt.FromLoad), l.seed.Then(prompt.Hash(h.next))
	for _, t := range [...]*ttl.Time{&r.Time, &r.End, &r.FirstToken} {
		if *t != 0 || t == &r.Time {
			*t += h.due - h.request.Time
		}
	}
	d.ends = h.ends + h.due - h.request.Time
	l.rename(d, mark)
	if h.diverges {
		distinguish(d, h.divergence, mark)
	}
	h.next++
	if h.next <= h.copies {
		l.schedule(h)
		heap.Fix(&l.held, 0)
	} else {
		l.spare = append(l.spare, heap.Pop(&l.held).(*held))
	}
	return true
}

// rename gives a copy its own conversation, and its own key unless the key is
// the application's.
func (l *load) rename(d *draft, mark prompt.Hash) {
	r, number := d.change(), uint64(mark>>32)
	r.Thread = r.Thread.Then(mark)
	if r.Conversation != "" {
		r.Conversation = d.numbered(r.Conversation, "copy", number)
	}
	// A key that is too long stays so, since the copy is refused like the original.
	if key := r.Options.Key; key != "" && !l.survey.commonKeys[key] && fitKey(key) == key {
		r.Options.Key, l.newKeys = d.numbered(key, "copy", number), true
	}
}

// distinguish makes a copy's prompt differ from the original's from a place on.
// Sizes stay, and so does what the conversation's requests share with each other.
func distinguish(d *draft, from prompt.Place, mark prompt.Hash) {
	r := d.change()
	if r.Detail() == prompt.BlockHashes {
		r.Trace.IDs[from.Block] ^= uint64(mark)
		return
	}
	item := r.ItemAt(from.Item)
	r.SetItem(from.Item, d.derive(item, placeHash(from).Then(mark), func() []prompt.Block {
		blocks := slices.Clone(item.Blocks)
		block := &blocks[from.Block]
		hashes := []byte(block.TokenHashes)
		for i := int(from.Offset) * prompt.TokenHashBytes; i < len(hashes); i++ {
			hashes[i] ^= byte(mark >> (i % 8 * 8))
		}
		block.ID, block.TokenHashes = block.ID.Then(mark), string(hashes)
		return blocks
	}))
	// An older model drops reasoning later on, so what follows must differ too.
	if next := from.Item + 1; item.IsReasoning() && int(next) < len(r.Input) {
		distinguish(d, prompt.Place{Item: next}, mark)
	}
}

func (l *load) report(e *summary.Effect) {
	if l.sampled {
		say(e, "The log is taken to hold whole conversations, chosen at random. The missing ones are copies of those.")
	}
	if l.after != l.before {
		say(e, "%s became %s.", units.Plural(l.before, "conversation"), units.Count(l.after))
	}
	if l.after <= l.before {
		return
	}
	shares := "only what two logged conversations share"
	if l.survey.Conversations == 1 {
		shares = "their tools and leading developer block, since the log has no other conversation to compare"
	}
	remind(e, "Copies follow their originals by up to %s, and share %s.", units.Duration(time.Duration(l.spread)), shares)
	if l.newKeys {
		remind(e, "A cache key with one conversation, or under %d%% of them, is taken to be a user's, so its copies got new keys.",
			100/commonShare)
	}
}

// A heldQueue is a heap, by the time of each request's next copy.
type heldQueue []*held

func (q heldQueue) Len() int      { return len(q) }
func (q heldQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *heldQueue) Push(h any)   { *q = append(*q, h.(*held)) }

func (q heldQueue) Less(i, j int) bool {
	return q[i].due < q[j].due || q[i].due == q[j].due && q[i].arrival < q[j].arrival
}

func (q *heldQueue) Pop() any {
	last := len(*q) - 1
	h := (*q)[last]
	*q = (*q)[:last]
	return h
}
