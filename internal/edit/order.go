package edit

import (
	"cmp"
	"slices"

	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
	"github.com/cachecast/cachecast/ttl"
)

var orderEdit = &Definition{
	Name: "order", Value: "stable", Help: "keep blocks and messages in the order in which they were first sent",
	Needs: needsMessages, Alters: Prompt,
	choices: []editor{new(orderer)},
}

// Order gives blocks and messages that come back in another order the one in
// which they were first sent.
func Order() Edit { return orderEdit.of(new(orderer)) }

// An orderer arranges lists: the blocks of an item, and neighbouring items of one
// role. Only members that were sent before change places, and only among themselves,
// so a new question stays where it is among old documents. Markers stay at their
// positions, as those of a client that marks its last document would.
type orderer struct {
	firsts dayMap[firstSent]     // by a member's id
	orders dayMap[[]prompt.Hash] // by the set of its members
	ids    []prompt.Hash
}

// firstSent is the list in which a member was first sent, and its index there.
type firstSent struct {
	list  prompt.Hash
	index int
}

func (*orderer) String() string { return "stable" }

func (o *orderer) edit(d *draft) {
	if !d.hasPrompt() {
		return
	}
	for i, item := range d.Input {
		if len(item.Blocks) > 1 && item.Role != prompt.Assistant {
			o.arrangeBlocks(d, i)
		}
	}
	for from := 0; from < len(d.Input); {
		role, to := d.Input[from].Role, from+1
		for to < len(d.Input) && d.Input[to].Role == role {
			to++
		}
		if to-from > 1 && role != prompt.Assistant {
			o.arrangeItems(d, from, to)
		}
		from = to
	}
}

func (o *orderer) arrangeBlocks(d *draft, i int) {
	item := d.Input[i]
	o.ids = o.ids[:0]
	for b := range item.Blocks {
		o.ids = append(o.ids, item.Blocks[b].ID)
	}
	if order := o.arrange(d.Time, o.ids); !slices.Equal(order, o.ids) {
		d.change().Input[i] = d.derive(item, listID(order), func() []prompt.Block { return inOrder(item.Blocks, o.ids, order) })
	}
}

func (o *orderer) arrangeItems(d *draft, from, to int) {
	o.ids = o.ids[:0]
	for _, item := range d.Input[from:to] {
		id := item.ID
		if item.Role == prompt.Tool {
			id = id.Then(item.Link)
		}
		o.ids = append(o.ids, id)
	}
	if order := o.arrange(d.Time, o.ids); !slices.Equal(order, o.ids) {
		r := d.change()
		copy(r.Input[from:to], inOrder(r.Input[from:to], o.ids, order))
		fitMarkers(r)
	}
}

// arrange returns the order that a list is to have, and remembers it.
func (o *orderer) arrange(now ttl.Time, ids []prompt.Hash) []prompt.Hash {
	list := setID(ids)
	if order, ok := o.orders.Keep(now, list); ok {
		return order
	}
	var old []prompt.Hash
	var places []int
	for i, id := range ids {
		if first, ok := o.firsts.Keep(now, id); !ok {
			o.firsts.Put(now, id, firstSent{list, i})
		} else if first.list != list {
			old, places = append(old, id), append(places, i)
		}
	}
	order := slices.Clone(ids)
	if len(old) > 1 {
		for i, id := range o.arrangeOld(now, old) {
			order[places[i]] = id
		}
	}
	o.orders.Put(now, list, order)
	return order
}

// arrangeOld is arrange for members that have all been sent before. If they have
// not yet come as this set, those that were first sent together take that order.
func (o *orderer) arrangeOld(now ttl.Time, ids []prompt.Hash) []prompt.Hash {
	if order, ok := o.orders.Keep(now, setID(ids)); ok {
		return order
	}
	first := func(id prompt.Hash) firstSent { f, _ := o.firsts.Get(id); return f }
	together := map[prompt.Hash][]prompt.Hash{}
	for _, id := range slices.SortedStableFunc(slices.Values(ids), func(a, b prompt.Hash) int {
		return cmp.Compare(first(a).index, first(b).index)
	}) {
		together[first(id).list] = append(together[first(id).list], id)
	}
	order := make([]prompt.Hash, len(ids))
	for i, id := range ids {
		list := first(id).list
		order[i], together[list] = together[list][0], together[list][1:]
	}
	o.orders.Put(now, setID(ids), order)
	return order
}

// setID is the same for every order of some ids, and listID is not.
func setID(ids []prompt.Hash) (sum prompt.Hash) {
	for _, id := range ids {
		sum += prompt.Hash(len(ids)).Then(id)
	}
	return sum
}

func listID(ids []prompt.Hash) (all prompt.Hash) {
	for _, id := range ids {
		all = all.Then(id)
	}
	return all
}

// inOrder returns members, which have the given ids, in another order of those ids.
func inOrder[T any](members []T, ids, order []prompt.Hash) []T {
	index := make(map[prompt.Hash]int, len(ids))
	for i, id := range ids {
		index[id] = i
	}
	arranged := make([]T, len(order))
	for i, id := range order {
		arranged[i] = members[index[id]]
	}
	return arranged
}

func (*orderer) steps(app *application) []summary.Action {
	return []summary.Action{{
		Title: "keep content in one order",
		Do:    "Send documents and other blocks in the same order every time, in every conversation: sort them, such as by id.",
		Place: app.input(),
	}}
}
