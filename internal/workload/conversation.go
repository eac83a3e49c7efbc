package workload

import (
	"slices"
	"strconv"
	"time"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/ttl"
)

// tokenTime is how long a model takes for each token of output.
const tokenTime = 12 * time.Millisecond

// A conversation is a user's turns. A turn is one request, and one more for each
// tool call.
type conversation struct {
	seed     seed
	name     string
	customer int
	forked   bool // a fork does not fork again

	due   ttl.Time // of the next request
	order int      // among those due at one time

	turn, turns int // done, and in all
	step        int // requests made in this turn
	calls       int // that this turn will make

	history     []*prompt.Item // after the shared part, ahead of any edit
	tokens      int            // of the content in history
	sent        int            // of those, what the edits of the context left
	compactions int
	reply       []*prompt.Item // what the next request adds: the output, and a call's result
}

func (c *conversation) setSeed(l seed) {
	var name [17]byte
	c.seed, c.name = l, string(strconv.AppendUint(append(name[:0], 'c'), uint64(l), 16))
}

// request returns the seed of the conversation's next request.
func (c *conversation) request() seed { return c.seed.of(forRequest).nth(c.turn).nth(c.step) }

func (c *conversation) add(items ...*prompt.Item) {
	for _, item := range items {
		c.history = append(c.history, item)
		c.tokens += int(item.Blocks[0].Tokens)
	}
}

// askForSummary makes r the call that compacts the history, and replaces the
// history with its summary. Only a pending tool call outlives that.
func (c *conversation) askForSummary(r *prompt.Request, st *stage) error {
	text, turn := c.request().of(forSummary), c.turn
	if c.step == 0 {
		c.add(c.reply...)
		c.reply, turn = c.reply[:0], turn-1
	}
	const askTokens = 20
	c.add(message(prompt.User, st.content.of(forSummary), askTokens))
	c.send(r, st, turn)
	err := c.trim(r, st)
	r.Response.Usage.Output = prompt.Known(st.summary)
	summary := message(prompt.User, text, st.summary)
	// Chat has no compaction item, and one would replace the examples of a preamble too (P4).
	isCompaction := st.api != "chat" && !slices.ContainsFunc(st.preamble, func(m sharedMessage) bool { return m.role == prompt.Assistant })
	if isCompaction {
		summary = newItem(prompt.Setting, encryptedBlock(prompt.Compaction, text, st.summary))
	}
	// A logged reply says that the API accepted the request.
	if model, ok := catalog.Default().Find(st.model); isCompaction && (!ok || sim.Refusal(r, model) == "") {
		r.Response.Output, r.Response.Succeeded = append(r.Response.Output, summary), true
	}
	c.history, c.tokens, c.sent = c.history[:0], 0, 0
	c.compactions++
	c.add(summary)
	return err
}

// trim takes r through the edits of the context, and measures the history that is left.
func (c *conversation) trim(r *prompt.Request, st *stage) error {
	c.sent = c.tokens
	if st.chain == nil {
		return nil
	}
	c.sent -= contentTokens(r.Input)
	// To the edits, each compaction begins another conversation, or they would undo it.
	r.Thread = prompt.Hash(c.seed.nth(c.compactions))
	err := st.chain.Apply(r, func(edited *prompt.Request) error {
		r.Input, r.Markers = append(r.Input[:0], edited.Input...), append(r.Markers[:0], edited.Markers...)
		return nil
	})
	r.Thread = 0
	c.sent += contentTokens(r.Input)
	return err
}

func contentTokens(items []*prompt.Item) (tokens int) {
	for _, item := range items {
		for i := range item.Blocks {
			tokens += int(item.Blocks[i].Tokens)
		}
	}
	return tokens
}

// ask brings the history up to the next request.
func (s *stream) ask(c *conversation, st *stage) {
	if c.step > 0 {
		c.add(c.reply...)
		return
	}
	l := c.request()
	c.calls = 0
	if st.tools > 0 {
		c.calls = st.calls.count(l.of(forCalls))
	}
	question := textBlock(l.of(forUser), st.user.count(l.of(forUser)))
	if last := len(c.history) - 1; st.followUp == "extend" && last >= 0 && c.history[last].Role == prompt.User {
		c.history[last] = c.history[last].WithBlocks(append(slices.Clip(c.history[last].Blocks), question)...)
		c.tokens += int(question.Tokens)
		return
	}
	c.add(c.reply...)
	for i := range st.retrieved.count(l.of(forRetrieved)) {
		document := st.content.of(forDocument).nth(s.documents.pick(st.documents, st.popularity, l.of(forDocument).nth(i)))
		c.add(message(prompt.User, document, st.documentTokens.count(document)))
	}
	c.add(newItem(prompt.User, question))
}

// send completes r with the conversation's own part, in a turn from 0.
func (c *conversation) send(r *prompt.Request, st *stage, turn int) {
	if st.customerTokens > 0 {
		r.Input = append(r.Input, message(prompt.Developer, st.content.of(forCustomer).nth(c.customer), st.customerTokens))
	}
	r.Input = append(r.Input, c.history...)
	r.Conversation = c.name
	if len(st.efforts) > 0 {
		r.Options.Effort = st.efforts[turn%len(st.efforts)]
	}
	var customer string
	if st.customers > 1 || st.key == "customer" {
		customer = "customer-" + strconv.Itoa(c.customer+1)
		r.SetLabel("customer", customer)
	}
	switch st.key {
	case "shared":
		r.Options.Key = "shared"
	case "customer":
		r.Options.Key = customer
	case "conversation":
		r.Options.Key = c.name
	}
}

// answer gives r its usage and times, and moves the conversation on.
func (s *stream) answer(c *conversation, r *prompt.Request, st *stage) {
	l := c.request()
	calling := c.step < c.calls && st.tools > 0
	reasoning, output, pause := st.reasoning.count(l.of(forReasoning)), st.answer.count(l.of(forAnswer)), &st.think
	c.step++
	if !calling {
		c.turn, c.step = c.turn+1, 0
	}
	goesOn := c.turn < c.turns
	c.reply = c.reply[:0]
	if reasoning > 0 && goesOn && st.api != "chat" {
		c.reply = append(c.reply, newItem(prompt.Assistant, encryptedBlock(prompt.Reasoning, l.of(forReasoning), reasoning)))
	}
	if calling {
		call := s.definer.call(l.of(forTool).below(st.tools), l.of(forCalls).below(callIDs))
		result := message(prompt.Tool, l.of(forResult), st.result.count(l.of(forResult)))
		call.Link, result.Link = prompt.Hash(l), prompt.Hash(l)
		c.reply = append(c.reply, newItem(prompt.Assistant, call), result)
		output, pause = int(call.NameTokens+call.Tokens), &st.toolTime
	} else if goesOn {
		c.reply = append(c.reply, message(prompt.Assistant, l.of(forAnswer), max(output, minText)))
	}
	if st.prewarm {
		reasoning, output = 0, 0
	}
	r.Response.Usage.Output = prompt.Known(reasoning + output)
	if reasoning > 0 {
		r.Response.Usage.Reasoning = prompt.Known(reasoning)
	}
	if wait := st.firstToken.duration(l.of(forFirstToken)); wait > 0 {
		r.FirstToken = r.Time.Add(wait)
		r.End = r.FirstToken.Add(time.Duration(reasoning+output) * tokenTime)
	}
	if goesOn {
		c.due = max(r.Time, r.End).Add(pause.duration(l.of(forPause)))
	}
}

// fork returns a conversation that goes on from where c is after r, or nil.
func (c *conversation) fork(r *prompt.Request, st *stage) *conversation {
	if st.forks == 0 || c.step > 0 || c.forked {
		return nil
	}
	l := c.request().of(forFork)
	if l.share() >= st.forks {
		return nil
	}
	fork := *c
	fork.setSeed(l)
	fork.forked, fork.history, fork.reply = true, slices.Clone(c.history), slices.Clone(c.reply)
	fork.due = max(r.Time, r.End).Add(st.think.duration(l.of(forPause)))
	return &fork
}
