package machine

import (
	"slices"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/ttl"
)

// A holder is the state of one node on one machine.
type holder struct {
	lease   ttl.Lease
	unread  billing.Amount // paid to write it, since it was last read
	machine int32
	uses    int32 // in the router's rate window
}

var noHolder = holder{lease: ttl.None, machine: -1}

// crowded is the machine of a holder that stands for a crowd. Its uses are the
// crowd's number, and its lease expires with the last of the crowd's.
const crowded = -2

// A crowd is the state of a node that has reached several machines.
type crowd struct {
	holders []holder // by machine
	held    Set      // every live holder, and those not yet seen to have expired
	full    Set      // machines with no room for the node
}

func (c *crowd) clone() crowd {
	return crowd{slices.Clone(c.holders), slices.Clone(c.held), slices.Clone(c.full)}
}

// crowd returns a node's crowd, or nil. It is valid until another is made.
func (t *Table) crowd(n *node) *crowd {
	if n.only[0].machine != crowded {
		return nil
	}
	return &t.crowds.all[n.only[0].uses]
}

// search returns where a machine's holder is, or belongs.
func (c *crowd) search(machine int) (int, bool) {
	if machine < len(c.holders) && int(c.holders[machine].machine) == machine {
		return machine, true // hot prefixes fill machines from 0
	}
	return slices.BinarySearchFunc(c.holders, machine, func(h holder, m int) int { return int(h.machine) - m })
}

// holders returns a node's state on each machine.
func (t *Table) holders(n *node) []holder {
	if c := t.crowd(n); c != nil {
		return c.holders
	}
	return n.only[:]
}

// on returns a node's state on a machine, or nil if it has none.
func (t *Table) on(n *node, machine int) *holder {
	if int(n.only[0].machine) == machine {
		return &n.only[0]
	}
	if c := t.crowd(n); c != nil {
		if i, ok := c.search(machine); ok {
			return &c.holders[i]
		}
	}
	return nil
}

// open returns a node's state on a machine, adding it if there is none, and its crowd or nil.
func (t *Table) open(n *node, machine int) (*holder, *crowd) {
	only := &n.only[0]
	if int(only.machine) == machine || only.machine == noHolder.machine {
		only.machine = int32(machine)
		return only, nil
	}
	return t.openInCrowd(n, machine)
}

func (t *Table) openInCrowd(n *node, machine int) (*holder, *crowd) {
	if only := &n.only[0]; only.machine != crowded {
		first := crowd{holders: append(make([]holder, 0, 2), *only)}
		first.held.Put(int(only.machine), true)
		first.full.Put(int(only.machine), only.uses >= t.spillRate)
		only.machine, only.uses = crowded, t.crowds.add(first)
	}
	c := t.crowd(n)
	i, ok := c.search(machine)
	if !ok {
		c.holders = slices.Insert(c.holders, i, holder{lease: ttl.None, machine: int32(machine)})
	}
	return &c.holders[i], c
}

// Lease returns the entry's lease on a machine.
func (t *Table) Lease(e Entry, machine int) ttl.Lease {
	if h := t.on(t.node(e.id), machine); h != nil {
		return h.lease
	}
	return ttl.None
}

// Expires returns the last instant at which some machine can read the entry.
func (t *Table) Expires(e Entry) ttl.Time { return t.node(e.id).only[0].lease.Expires }

// Grant stores the entry on a machine, or extends its lease there. The caller
// has kept the entry until the lease expires.
func (t *Table) Grant(e Entry, machine int, lease ttl.Lease) {
	for n := range t.nodes(e) {
		h, c := t.open(n, machine)
		h.lease = h.lease.Merge(lease)
		if c != nil {
			c.held.Put(machine, true)
			n.only[0].lease = n.only[0].lease.Merge(lease)
		}
	}
}

// Use changes how many uses of the entry a machine has taken in the rate window.
func (t *Table) Use(e Entry, machine, change int) {
	for n := range t.nodes(e) {
		h, c := t.open(n, machine)
		h.uses += int32(change)
		if c != nil {
			c.full.Put(machine, h.uses >= t.spillRate)
		}
	}
}

// WithRoom returns the lowest-numbered live holder with room for the entry or,
// if there is none, the lowest-numbered machine that does not hold it and has
// room (R3). Some machine must hold the entry.
func (t *Table) WithRoom(e Entry, now ttl.Time) int {
	n := t.node(e.id)
	c := t.crowd(n)
	if c == nil {
		switch only := &n.only[0]; {
		case only.uses < t.spillRate:
			return int(only.machine)
		case only.machine == 0:
			return 1
		}
		return 0
	}
	for machine, ok := c.held.lowestExcept(c.full, 0); ok; machine, ok = c.held.lowestExcept(c.full, machine) {
		if t.on(n, machine).lease.Live(now) {
			return machine
		}
		c.held.Put(machine, false)
	}
	return c.held.LowestOutside(c.full)
}
