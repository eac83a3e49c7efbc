package run

import (
	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
)

// Following the bill. The traffic as logged is replayed blind, and where a request's
// logged counts differ from the model's, it carries the difference as its luck.
// Every variant has the same luck, so the baseline costs the bill, and a miss
// that the model expected is still saved by the edit that ends its cause.

// billedTokens returns how the log says that a replayed request was billed. Absent
// is not zero: without a write count, the misses are written as the model would.
func billedTokens(u *prompt.Usage, res *sim.Result) (billing.Tokens, bool) {
	if res.Outcome != sim.Replayed || !u.Input.Known || !u.Cached.Known {
		return billing.Tokens{}, false
	}
	t := afterRead(res, min(int(u.Cached.N), res.Layout.Tokens))
	if u.Written.Known && res.Model.Cache.BillsWrites() {
		missed := t.Input() - t.Read
		written := min(missed, int(u.Written.N))
		t.Write12h = written * t.Write12h / max(1, t.Write30m+t.Write12h)
		if u.Written12h.Known && res.Rates.Write12h != catalog.NoRate {
			t.Write12h = min(written, int(u.Written12h.N))
		}
		t.Write30m, t.Ordinary = written-t.Write12h, missed-written
	}
	return t, true
}

// overlapAfterRead returns the positions that would have decided the bill, had the
// request read so many tokens.
func overlapAfterRead(res *sim.Result, read int) billing.Overlap {
	o := res.Overlap
	if read != res.Tokens.Read {
		o.Match, o.Covered = read, read
	}
	return o
}

// afterRead returns the model's bill, had the request read so many tokens.
func afterRead(res *sim.Result, read int) billing.Tokens {
	if read == res.Tokens.Read {
		return res.Tokens
	}
	t := overlapAfterRead(res, read).Split(res.Layout.Tokens)
	t.Output = res.Tokens.Output
	return t
}

// luckOf compares the model's result for a request as logged with its logged counts.
func luckOf(u *prompt.Usage, res *sim.Result) prompt.Luck {
	billed, ok := billedTokens(u, res)
	if !ok {
		return prompt.Luck{}
	}
	expected := afterRead(res, billed.Read)
	return prompt.Luck{
		Billed: true, ExpectedRead: int32(res.Tokens.Read), BilledRead: int32(billed.Read), LookedUp: int32(lastLookup(res)),
		NoWrites: expected.Write30m > 0 && billed.Write30m+billed.Write12h == 0,
		Extra30m: int32(billed.Write30m - expected.Write30m), Extra12h: int32(billed.Write12h - expected.Write12h),
	}
}

func lastLookup(res *sim.Result) int {
	if n := len(res.Plan.Boundaries); n > 0 {
		return int(res.Plan.Boundaries[n-1].Position)
	}
	return 0
}

// gridStep is the widest grid that reads have been seen to fall on (O1). A read
// that is short by less has lost the end of its prefix, whatever its length.
const gridStep = 2048

// withLuck returns the bill of an edited call that has its original's luck. A
// request that an edit adds, such as a keep-alive, misses when the one that it was
// made from did by chance, and so meets OpenAI's own misses as often as the log does.
func withLuck(c *Call) billing.Tokens {
	luck, res := &c.Request.Luck, c.Result
	expected, billed, read := int(luck.ExpectedRead), int(luck.BilledRead), res.Tokens.Read
	looksAsFar := lastLookup(res) >= int(luck.LookedUp)
	switch {
	case c.Request.Origin.Extra() && (billed >= expected || luck.Recurs):
	case billed < expected && expected-billed < gridStep:
		read = min(read, billed+max(0, read-expected))
	case billed < expected:
		read = min(read, billed)
	case billed > expected:
		limit := min(billed, unchangedTokens(c))
		if !looksAsFar {
			limit = min(limit, lastLookup(res))
		}
		read = max(read, min(read+billed-expected, limit))
	}
	t := afterRead(res, read)
	if !res.Model.Cache.BillsWrites() || c.Request.Origin.Extra() {
		return t
	}
	// Writes that the model did not expect stay, unless caching was cut short.
	missed := t.Input() - t.Read
	adjust := func(writes int, extra int32, most int) int {
		if writes == 0 && !looksAsFar {
			return 0
		}
		return max(0, min(writes+int(extra), most))
	}
	if res.Rates.Write12h != catalog.NoRate {
		t.Write12h = adjust(t.Write12h, luck.Extra12h, missed)
	}
	t.Write30m = adjust(t.Write30m, luck.Extra30m, missed-t.Write12h)
	if luck.NoWrites {
		t.Write30m = 0
	}
	t.Ordinary = missed - t.Write30m - t.Write12h
	return t
}

// unchangedTokens returns how many tokens a call's edits left as they were, from
// the start of its prompt.
func unchangedTokens(c *Call) int {
	was, r, res := c.Original, c.Request, c.Result
	switch {
	case was == nil: // a copy by load, which stands for a request like its original
		return res.Layout.Tokens
	case was.Hidden(res.Model) != r.Hidden(res.Model), !sameItem(was.Instructions, r.Instructions):
		return 0
	case was.Options.Key != r.Options.Key && res.Tokens.Read < int(r.Luck.ExpectedRead):
		return 0 // the new key has lost even what the model expected
	}
	for i, item := range r.Input {
		if i == len(was.Input) || !sameItem(was.Input[i], item) {
			if before, ok := (prompt.Place{Item: int32(i)}).Before(r); ok {
				return before.Position(r, &res.Layout)
			}
			return 0
		}
	}
	return res.Layout.Tokens
}

func sameItem(a, b *prompt.Item) bool { return a == b || a != nil && b != nil && a.ID == b.ID }
