package explain

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// A fix says what to change, and the ways to test that, the likeliest first.
type fix struct {
	advice   string
	remedies []edit.Set
}

// advise returns a fix that some edits test, if there are any.
func advise(advice string, edits ...edit.Edit) fix { return fix{advice: advice}.or(edits...) }

// always gives every finding of a cause the same fix.
func always(advice string, edits ...edit.Edit) func(*finding) fix {
	return func(*finding) fix { return advise(advice, edits...) }
}

// or adds another way to test the fix.
func (f fix) or(edits ...edit.Edit) fix {
	if len(edits) > 0 {
		f.remedies = append(f.remedies, edit.Set{}.With(edits...))
	}
	return f
}

// fix returns the finding's fix, without the remedies that its requests cannot show.
func (f *finding) fix() fix {
	found := causes[f.key.cause].fix(f)
	found.remedies = slices.DeleteFunc(found.remedies, func(r edit.Set) bool {
		return f.key.change == Reported || slices.ContainsFunc(r, func(e edit.Edit) bool {
			return e.Definition().Needs.Detail > f.example.later.detail
		})
	})
	return found
}

func breakpoints(places ...edit.Where) edit.Edit {
	rules := make([]edit.Rule, len(places))
	for i, at := range places {
		rules[i].At = at
	}
	return edit.Breakpoints(rules...)
}

func fixModel(f *finding) fix {
	const advice = "Keep a conversation on one model; each has its own cache."
	if f.example.earlier == nil {
		return advise(advice)
	}
	return advise(advice, edit.ToModel(f.example.earlier.model))
}

func fixTier(f *finding) fix {
	const advice = "Keep a conversation on one service tier; each has its own cache."
	if f.example.earlier == nil {
		return advise(advice)
	}
	return advise(advice, edit.ToTier(f.example.earlier.tier))
}

func fixProvider(f *finding) fix {
	if f.key.change == RandomMiss {
		return advise("--miss-rate sends this share of requests to a cold machine, whatever the client does.")
	}
	if f.key.change == RoundedDown {
		return advise("OpenAI read a little less than it had, as it does on some plans and models. There is nothing to fix.")
	}
	return advise("OpenAI did not find a prefix that it had been sent. That happens to a few percent of requests.")
}

func fixTools(f *finding) fix {
	switch f.key.change {
	case ToolsReordered:
		return advise("Send tools in one order.", edit.SortedTools())
	case ToolAdded, ToolRemoved:
		return advise("Send one superset of tools, and narrow it with allowed_tools.", edit.ToolUnion())
	case ToolsDropped:
		return advise(`A call leaves out the conversation's tools. Keep them, and send tool_choice "none".`, edit.ToolUnion())
	case SchemaKeysReordered:
		return advise("Serialize the properties of tool schemas in one order.")
	default:
		return advise("Keep tool definitions fixed, and put what varies in a later message.")
	}
}

func fixEffort(f *finding) fix {
	now, earlier := f.example.later, f.example.earlier
	if now.chat() || !now.model.Cache.EffortUpdates || earlier != nil && now.options.Pro != earlier.options.Pro {
		return advise("Keep the reasoning settings the same on every request that shares the prefix.")
	}
	return advise("Leave reasoning.effort alone, and append a configuration_update item to change it.", edit.EffortUpdates())
}

func fixMinimum(f *finding) fix {
	r := &f.example
	advice := fmt.Sprintf("A prefix under %s is never cached.", units.Plural(r.later.minimum(), "token"))
	if r.Avoidable == 0 && r.Tokens > 0 {
		return advise(advice + " This one is too short for padding to pay.")
	}
	advice += " Lengthen it with useful examples if it is used often enough."
	if r.later.model.Cache.Breakpoints {
		return advise(advice, edit.Pad(), breakpoints(edit.AtShared))
	}
	return advise(advice, edit.Pad())
}

func fixInstructions(f *finding) fix {
	const advice = "This model never caches top-level instructions. Send them as a first developer message, with a breakpoint."
	if f.example.later.marked {
		return advise(advice, edit.Instructions(), breakpoints(edit.AtLeading, edit.AtLast))
	}
	return advise(advice, edit.Instructions(), breakpoints(edit.AtLeading))
}

func fixInput(f *finding) fix {
	if f.varying != nil {
		return fixVarying(f)
	}
	switch f.key.change {
	case HistoryTrimmed:
		return fixWindow(f)
	case ResultsCleared:
		step := stepFor(f.keeps)
		advice := fmt.Sprintf("The client clears all but the last %s. "+
			"Let %d more build up and clear them at once, so that most turns only append.",
			units.Plural(f.keeps, "tool result"), step)
		return advise(advice, edit.Prune(max(1, f.keeps), step)).or(edit.History())
	case TurnRewritten:
		found := advise("A turn is stored differently from how it was sent, so what was written for it is never read. "+
			"Resend it unchanged, or use explicit mode with no breakpoint after it.", edit.History())
		if f.example.later.model.Cache.BillsWrites() {
			found = found.or(edit.Mode(true), breakpoints(edit.AtLeading))
		}
		return found
	case NoteMoved:
		return advise("A note is taken out and put back at the end on each turn. Leave it where it was first sent.", edit.History())
	case BlocksReordered, MessagesReordered:
		return advise("The same content comes back in another order. Keep the order in which it was first sent.", edit.Order())
	case KeysReordered:
		return advise("JSON is serialized again, with its keys in another order. Store the text, or sort the keys.", asFirstSent(f)...)
	case TextReordered:
		const advice = "The parts of one text come back in another order. Sort them, or store the text as it was sent."
		if f.example.sameLines {
			return advise(advice, edit.LineOrder())
		}
		return advise(advice) // no edit knows where the parts of a line end
	case HistoryRewritten:
		return advise("Only append to a conversation; leave earlier turns as they were sent.", edit.History())
	case ReasoningDropped:
		return advise("Earlier reasoning leaves the prompt at each user message. From gpt-5.6 it stays, if it is sent back.")
	case PromptShrank:
		return advise("Something left the history, such as old tool results, or the reasoning that models before gpt-5.6 drop at " +
			"each user message. Counts cannot show which.")
	case Whitespace:
		return advise("Build this text with the same whitespace every time.")
	case MessageInserted, MessageRemoved:
		return advise("Send the same messages in the same order, with those that come and go last.")
	case RoleChanged, BlocksSplit, APIChanged:
		return advise("Build the same text into the same messages and blocks every time.")
	case Timestamp, UUID:
		return advise("Leave this text out, or keep it as it was first sent.", asFirstSent(f)...)
	default:
		return advise("Put what varies after what does not.")
	}
}

// asFirstSent returns the edit that keeps a text as it was first sent. There is one only for a
// conversation's own messages: none rewrites the inside of a system prompt or of shared text.
func asFirstSent(f *finding) []edit.Edit {
	if f.example.inSystem || f.within == 0 {
		return nil
	}
	return []edit.Edit{edit.History()}
}

func fixVarying(f *finding) fix {
	toEnd, afterSystem := edit.MoveToEnd(f.varying.Pattern), edit.MoveAfterSystem(f.varying.Pattern)
	if f.varying.QuotesPrompt {
		place := cmp.Or(f.key.path, "the prompt")
		toEnd.Quotes, afterSystem.Quotes = place, place
	}
	if !f.varying.PerConversation {
		return advise("Move the text that varies after the stable part of the prompt.", toEnd)
	}
	const advice = "This text differs between conversations. Move it to a message of its own, right after the part that they share."
	if f.example.later.model.Cache.Breakpoints {
		return advise(advice, afterSystem, breakpoints(edit.AtShared)).or(toEnd)
	}
	return advise(advice, afterSystem).or(toEnd)
}

func fixWindow(f *finding) fix {
	if f.keeps == 0 {
		return advise("The client drops the oldest messages. Drop many at once and seldom, so that most turns only append.", edit.History())
	}
	step := stepFor(f.keeps)
	advice := fmt.Sprintf("The client keeps a sliding window of %s. "+
		"Let %d more build up and drop them at once, so that most turns only append.",
		units.Plural(f.keeps, "turn"), step)
	return advise(advice, edit.Window(f.keeps, step)).or(edit.History())
}

// stepFor returns how many turns or results to drop at once, where n are kept. Each turn then
// rewrites n/step of them and reads step/2 more, and a rewrite costs about ten reads.
func stepFor(n int) int {
	const readsPerRewrite = 10
	return int(math.Ceil(math.Sqrt(2 * readsPerRewrite * float64(max(1, n)))))
}

func fixExpired(f *finding) fix {
	r, now := &f.example, f.example.later
	keepAlive := edit.KeepAlive(now.shortLife*5/6, 0, edit.AnyTarget)
	switch {
	case !now.model.Cache.Breakpoints && now.canExtend():
		return advise(`Ask for prompt_cache_retention "24h".`, edit.Retention(prompt.Extended))
	case !now.model.Cache.Breakpoints, now.chat():
		return advise("Touching a prefix while it is idle keeps it, and pays if it is long and comes back soon.", keepAlive)
	case r.earlier != nil && r.earlier.longLived():
		return advise("12h coverage ended; a read does not restart it.")
	case r.leading && now.detail == prompt.Messages && r.Path != pathInstructions:
		return advise("Keep the shared prefix for 12 hours, which pays from its third use.",
			edit.Breakpoints(edit.Rule{At: edit.AtLeading, TTL: ttl.Long}))
	}
	return advise("Keep the prefix for 12 hours, or touch it while it is idle. Either pays only if enough of it comes back.",
		edit.TTL(ttl.Long)).or(keepAlive)
}

func fixSpilled(f *finding) fix {
	r := &f.example
	rate := units.Plural(r.later.spillRate, "request")
	if r.later.model.Cache.Breakpoints {
		return advise("Above " + rate + " a minute, a prefix is written once on each machine that it spreads to. " +
			"The router is an assumption.")
	}
	advice := "Spread busy traffic over cache keys, so that each stays under " + rate + " a minute."
	if r.leading || !r.sameThread() && !r.inHistory { // a key for each conversation would lose what they share
		const shards = 4
		return advise(advice+" compare --sweep finds the best number.", edit.KeyShards(shards))
	}
	return advise(advice, edit.KeyByConversation())
}

func fixBreakpoint(f *finding) fix {
	switch r := &f.example; {
	case !r.later.model.Cache.Breakpoints, r.Change == BetweenSteps:
		return advise("This model caches only at fixed steps, so the end of a shared prefix is billed in full.")
	case r.Avoidable == 0 && r.Tokens > 0:
		return advise("The shared text ends in a reply, which takes no breakpoint.")
	case r.later.options.Explicit && r.sameThread():
		return advise("Mark the last message of every turn, and keep the earlier markers; or use implicit mode.", edit.Mode(false))
	case r.leading && r.Path == pathInstructions:
		return advise("Send the instructions as a developer message, and put a breakpoint at its end.",
			edit.Instructions(), breakpoints(edit.AtLeading))
	case r.leading && r.later.marked && r.later.options.Explicit:
		return advise("Put a breakpoint at the end of the leading developer block too.", breakpoints(edit.AtLeading, edit.AtLast))
	case r.leading:
		return advise("Put a breakpoint at the end of the leading developer block.", breakpoints(edit.AtLeading))
	}
	return advise("End a text block where the shared text ends, and put a breakpoint there.", breakpoints(edit.AtShared))
}
