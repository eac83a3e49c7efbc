package explain

import (
	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/prompt"
)

// This file squares what the model expected with what was billed.

// unread holds the tokens of a request that were billed as anything but a read, and
// that have no cause yet.
type unread struct {
	tokens billing.Tokens
	rates  *catalog.Rates
	// expected is what the model alone would have read. The bill shows surprise more, or less
	// if that is negative, apart from any difference in how the same text was counted.
	expected, surprise int
	// credit is the part of a positive surprise that has not yet been taken off a cause.
	credit int
}

func newUnread(c *run.Call) unread {
	res := c.Result
	surprise := res.Tokens.Read - c.Forecast.Read
	if res.Tokens.Read > 0 && isMiscount(surprise, c.Request.InputCorrection, res.Tokens.Input()) {
		surprise = 0
	}
	return unread{tokens: res.Tokens, rates: &res.Rates, expected: c.Forecast.Read, surprise: surprise, credit: max(0, surprise)}
}

// isMiscount reports whether a read differs from the model's only as the whole input does: the
// same way, by no more, and by about as much. Then it ended where the model expected.
func isMiscount(readDifference, inputDifference, input int) bool {
	const slackTokens, slackShare = 32, 20 // the part of the difference that may lie after the read
	if inputDifference < 0 {
		readDifference, inputDifference = -readDifference, -inputDifference
	}
	return 0 <= readDifference && readDifference <= inputDifference && inputDifference-readDifference <= slackTokens+input/slackShare
}

// remaining returns how many more tokens the model expected to go unread.
func (u *unread) remaining() int { return u.tokens.Input() - u.tokens.Read + u.credit }

// charge gives a reason the next tokens. In a prompt, 12h writes come first, then 30m
// writes, then ordinary input (B2).
func (u *unread) charge(r *Reason, tokens int) {
	take := func(left *int, rate catalog.Rate) {
		n := min(tokens, *left)
		*left -= n
		tokens -= n
		r.Tokens += n
		r.Cost += billing.Charge(n, rate)
		r.Avoidable += billing.Charge(n, max(0, rate-u.rates.Read))
	}
	take(&u.tokens.Write12h, u.rates.Write12h)
	take(&u.tokens.Write30m, u.rates.Write30m)
	take(&u.tokens.Ordinary, u.rates.Input)
}

// isRounding reports whether a read fell short by no more than OpenAI's own grid explains.
// Of 1,035 reads that fell short in real Codex and pi sessions, 940 did so by at most 1,536
// tokens, 3 by up to 2,048, which is the widest step that a model has (O1), and 92 by more.
func isRounding(short, read int) bool {
	const widestStep = 2048
	return short <= widestStep && short <= read
}

func (x *Explainer) addRounding(tokens int) {
	r := x.reason(ProviderMiss, x.search.nearest)
	x.unread.charge(r, tokens)
	r.endingAt(&x.search, x.search.call.Result.Tokens.Read+1)
	r.Change, r.Avoidable = RoundedDown, 0
}

// addSurprise accounts for tokens that the model expected to be read, and that were not.
func (x *Explainer) addSurprise() {
	s := &x.search
	request, read := s.call.Request, s.call.Result.Tokens.Read
	short := -x.unread.surprise
	if short <= 0 || isRounding(short, read) {
		if short > 0 {
			x.addRounding(short)
		}
		if x.unread.expected > 0 {
			x.recurrence.addHit(s)
		}
		return
	}
	r := x.newReason(ProviderMiss, s.nearest)
	x.unread.charge(r, short)
	r.endingAt(s, read+1)
	r.Read = new(read)
	knownSame := request.Grade == prompt.Exact || request.Response.Diagnostics.Type == prompt.CacheHit
	if cause, ok := reportedCause(request); ok {
		r.Cause, r.Change, r.Path = cause, Reported, s.now.pathOfSetting(cause)
	} else if !knownSame && (x.recurrence.addMiss(s, r) || x.options.Hindsight[s.now.serial]) {
		r.Cause = PrefixBroken
	}
	if r.Cause == ProviderMiss || r.Cause == Compacted {
		r.Avoidable = 0
	}
}

// reportedCause returns the reason for a miss that the response or the session gives.
func reportedCause(r *prompt.Request) (Cause, bool) {
	switch d := r.Response.Diagnostics; {
	case d.Type == prompt.CacheMiss && d.Reason != prompt.NoReason:
		return causeOf(d.Reason), true
	case d.Type == prompt.CacheHit:
	case r.Events.Has(prompt.SwitchedModel):
		return ModelChanged, true
	case r.Events.Has(prompt.SwitchedEffort):
		return EffortChanged, true
	case r.Events.Has(prompt.Compacted):
		return Compacted, true
	}
	return 0, false
}
