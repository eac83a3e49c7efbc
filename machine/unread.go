package machine

import (
	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/ttl"
)

// Pay records what a request paid to write the tokens that end at e, on a
// machine. If the same request paid for the tokens before them, after is their
// entry, and a read of e is a read of those too.
func (t *Table) Pay(e, after Entry, machine int, amount billing.Amount, now ttl.Time) {
	n := t.node(e.id)
	h, _ := t.open(n, machine)
	if h.lease != ttl.None && !h.lease.Live(now) {
		t.wasted.Add(h.unread)
		h.lease, h.unread = ttl.None, 0
	}
	h.unread += amount
	if n.end == 0 { // a run's parent is already the tokens before it
		n.parent = after.id
		if after.id != 0 {
			t.keep(after.id, n.keep)
		}
	}
}

// Waste records a payment for a write that no machine keeps.
func (t *Table) Waste(amount billing.Amount) { t.wasted.Add(amount) }

// MarkRead records that the tokens up to e were read on a machine, so that what
// was paid to write them is not wasted.
func (t *Table) MarkRead(e Entry, machine int, now ttl.Time) {
	for id := e.id; id != 0; {
		n := t.node(id)
		h := t.on(n, machine)
		if h == nil || h.unread == 0 || !h.lease.Live(now) {
			return
		}
		h.unread, id = 0, n.parent
	}
}

// Unread returns what was paid for writes that expired without a read, and for
// unread writes that are live or pending at now.
func (t *Table) Unread(now ttl.Time) (expired, live billing.Sum) {
	expired = t.wasted
	for id := nodeID(1); id < t.used; id++ {
		for _, h := range t.holders(t.node(id)) {
			if h.lease == ttl.None || h.lease.Live(now) {
				live.Add(h.unread)
			} else {
				expired.Add(h.unread)
			}
		}
	}
	return expired, live
}
