package explain

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
)

// This file gives each dollar of input to the content that it paid for.

// A Part is a kind of content.
type Part uint8

// The parts of a prompt.
const (
	Other Part = iota // framing, schemas, compactions, and what a usage-only log does not show
	ToolDefinition
	Instructions
	UserMessage
	AssistantMessage
	Reasoning
	ToolCall
	ToolResult
	Media
)

// String returns the part's name in JSON.
func (p Part) String() string {
	return [...]string{
		"other", "tool_definition", "instructions", "user", "assistant", "reasoning", "tool_call", "tool_result", "media",
	}[p]
}

// MarshalText returns the part's name.
func (p Part) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// A Spend is what one kind of content was billed, each time that it was sent.
type Spend struct {
	Part Part `json:"part"`
	// Name is the tool's, for its definition, calls and results. For Other it may say what that is.
	Name   string      `json:"name"`
	Tokens int         `json:"tokens"`
	Cost   summary.USD `json:"cost_usd"`
	// NeverCalled marks the definition of a tool that the log shows no call to.
	NeverCalled bool `json:"never_called,omitzero"`
}

// A LargeItem is one block, and what it was billed over all the requests that sent it.
type LargeItem struct {
	Spend
	// Source and Path say where it was first sent, and Size is its tokens.
	prompt.Source
	Path string `json:"path"`
	Size int    `json:"size"`
	// Text is its first words, only under Options.ShowText.
	Text string `json:"text,omitempty"`
}

const (
	leastLargeItem  = 256  // tokens
	largeCandidates = 4096 // the most expensive items so far, of which the largest are taken
	largestItems    = 10
	maxToolNames    = 10_000
)

// unlogged names what a usage-only log cannot tell apart.
const unlogged = "tool results and user messages"

// A category is a line of the spend.
type category struct {
	part Part
	name string
}

type spent struct {
	tokens int
	cost   billing.Sum
}

// An item is a block that is large enough to be listed.
type item struct {
	category
	id     prompt.Hash
	source prompt.Source
	path   string
	text   string
	size   int32
	// unshared says that no other conversation can add to its cost.
	unshared bool
}

type spentOnItem struct {
	spent
	*item
	usd float64 // the cost, to rank by
}

// spend holds the totals of the entries that are closed.
type spend struct {
	categories []category
	numbers    map[category]int32 // in categories
	totals     []spent            // for each of categories
	items      map[prompt.Hash]spentOnItem
	cheapest   float64 // of the items kept at their last pruning, in dollars
	called     map[string]bool
	// sawReplies says that the log shows replies, so that a tool with no call was not called.
	sawReplies bool
	scratch    accounts
}

func newSpend() spend {
	s := spend{numbers: map[category]int32{}, items: map[prompt.Hash]spentOnItem{}, called: map[string]bool{}}
	s.number(category{part: Other})
	return s
}

// accounts has an entry for each block of a conversation's latest prompt. A request costs
// time only for the blocks that are new in it: a price for the whole of a prefix is noted on
// the prefix's last entry, and passed to the entry before when that one is closed.
type accounts []entry

type entry struct {
	key  prompt.Hash // of the block's end
	item *item       // if the block is large
	// rate is owed on each token up to the entry's end, and cost on this entry alone.
	rate, cost billing.Amount
	sends      int32 // requests that sent every token up to the entry's end
	end        int32 // position
	block      int32 // index in the layout's ends
	category   int32
}

func (a accounts) start(i int) int {
	if i == 0 {
		return 0
	}
	return int(a[i-1].end)
}

// charge adds a rate, which may be negative, to each token before a position.
func (a accounts) charge(position int, rate billing.Amount) {
	i, _ := slices.BinarySearchFunc(a, position+1, func(e entry, next int) int { return int(e.end) - next })
	if i > 0 {
		a[i-1].rate += rate
	}
	if i < len(a) {
		a[i].cost += rate * billing.Amount(position-a.start(i))
	}
}

// add bills the request that a search is about.
func (s *spend) add(at *search) {
	// Most first requests are also the last, so they are not kept open.
	a := &s.scratch
	if previous := at.previous; previous != nil && previous.content != nil {
		a, previous.accounts = previous.accounts, nil
		if a == nil {
			a = new(accounts)
		}
		at.now.accounts = a
	}
	kept := len(*a)
	for kept > 0 && !(*a)[kept-1].isIn(at.ends) {
		kept--
	}
	s.closeFrom(a, kept)
	next := 0
	if kept > 0 {
		next = int((*a)[kept-1].block) + 1
	}
	if !at.hasBlocks() {
		next = len(at.ends)
	}
	for i := next; i < len(at.ends); i++ {
		s.open(a, at, i)
	}
	for _, reply := range at.call.Request.Response.Output {
		s.noteCalls(reply)
	}
	if at.call.Counted {
		s.bill(*a, at)
	}
	if a == &s.scratch {
		s.closeFrom(a, 0)
	}
}

func (e *entry) isIn(ends []prompt.Boundary) bool {
	return int(e.block) < len(ends) && ends[e.block].Key == e.key && ends[e.block].Position == e.end
}

// bill charges each stretch of the prompt at its rate (B2).
func (s *spend) bill(a accounts, at *search) {
	res := at.call.Result
	t, rates := res.Tokens, &res.Rates
	readLater := 0 // past a 12h write over a 30m entry
	if t.Write12h > 0 {
		readLater = min(t.Read, max(0, res.Overlap.Match-res.Overlap.LongWrite))
	}
	blocksEnd, lateStart := a.start(len(a)), max(a.start(len(a)), t.Input()-res.Layout.Late)
	position := 0
	stretch := func(tokens int, rate billing.Amount) {
		from, to := position, position+tokens
		position = to
		if tokens == 0 {
			return
		}
		a.charge(to, rate)
		a.charge(from, -rate)
		other, late := min(to, lateStart)-max(from, blocksEnd), to-max(from, lateStart)
		if other > 0 {
			s.totals[0].add(other, rate*billing.Amount(other))
		}
		if late > 0 {
			n := s.number(category{part: Instructions})
			s.totals[n].add(late, rate*billing.Amount(late))
		}
	}
	stretch(t.Read-readLater, billing.Amount(rates.Read))
	stretch(t.Write12h, billing.Amount(rates.Write12h))
	stretch(readLater, billing.Amount(rates.Read))
	stretch(t.Write30m, billing.Amount(rates.Write30m))
	stretch(t.Ordinary, billing.Amount(rates.Input))
	if len(a) > 0 {
		a[len(a)-1].sends++
	}
}

func (s *spent) add(tokens int, cost billing.Amount) {
	s.tokens += tokens
	s.cost.Add(cost)
}

// open adds the entries for the block at ends[i], which takes the framing before it.
func (s *spend) open(a *accounts, at *search, i int) {
	r, end, block := at.call.Request, &at.ends[i], at.block(i)
	push := func(c category, position int32) *entry {
		*a = append(*a, entry{key: end.Key, end: position, block: int32(i), category: s.number(c)})
		return &(*a)[len(*a)-1]
	}
	c, id, start := categoryOf(r, end.Place()), block.ID, int32(at.start(i))
	if block.Kind == prompt.Span {
		id = end.Key
	}
	if block.Kind == prompt.Span && at.extends && at.nearest.content != nil && end.Item == at.nearest.items {
		// A usage-only prompt grows by the last reply, with its reasoning if there is room for that.
		reply, reasoning := at.nearest.reply, min(at.nearest.reasoning, at.nearest.reply)
		if reply > end.Position-start {
			reply, reasoning = min(reply-reasoning, end.Position-start), 0
		}
		if reasoning > 0 && start+reasoning < end.Position {
			push(category{part: Reasoning}, start+reasoning)
		}
		if reply > reasoning && start+reply < end.Position {
			push(category{part: AssistantMessage}, start+reply)
		} else if reply > 0 {
			c = category{part: AssistantMessage}
		}
		start = int32(a.start(len(*a)))
	}
	if end.Item >= 0 && end.Block == 0 {
		s.noteCalls(r.Input[end.Item])
	}
	if block.Kind == prompt.HostedTool && len(s.called) < maxToolNames {
		s.called[block.Name] = true // OpenAI runs it, and a log need not show that
	}
	e := push(c, end.Position)
	if size := min(block.Tokens, end.Position-start); size >= leastLargeItem {
		e.item = s.items[id].item
		if e.item == nil {
			e.item = &item{category: c, id: id, source: r.Source, path: end.Place().Path(r), text: block.Text, size: size}
			e.item.unshared = block.Kind == prompt.Span && c.part != Instructions
		}
	}
}

func categoryOf(r *prompt.Request, p prompt.Place) category {
	it, block := r.ItemAt(p.Item), p.In(r)
	switch block.Kind {
	case prompt.Function, prompt.CustomTool, prompt.HostedTool:
		return category{ToolDefinition, block.Name}
	case prompt.Image, prompt.File, prompt.Audio:
		return category{part: Media}
	case prompt.Call:
		return category{ToolCall, block.Name}
	case prompt.Reasoning:
		return category{part: Reasoning}
	default:
	}
	switch {
	case it.Role.Instructs():
		return category{part: Instructions}
	case block.Kind == prompt.Span:
		return category{Other, unlogged}
	case isResult(it):
		return category{ToolResult, calledTool(r.Input[:p.Item], it.Link)}
	case isUserMessage(it):
		return category{part: UserMessage}
	case isReply(it):
		return category{part: AssistantMessage}
	}
	return category{part: Other}
}

// calledTool returns the name in the latest call with a link, or "".
func calledTool(input []*prompt.Item, link prompt.Hash) string {
	const furthest = 512 // items between a call and its result
	for _, it := range slices.Backward(input[max(0, len(input)-furthest):]) {
		for i := range it.Blocks {
			if b := &it.Blocks[i]; b.Kind == prompt.Call && b.Link == link {
				return b.Name
			}
		}
	}
	return ""
}

func (s *spend) noteCalls(it *prompt.Item) {
	s.sawReplies = s.sawReplies || isReply(it)
	for i := range it.Blocks {
		if b := &it.Blocks[i]; b.Kind == prompt.Call && len(s.called) < maxToolNames {
			s.called[b.Name] = true
		}
	}
}

// number returns a category's index. Past maxToolNames, further tools have no name.
func (s *spend) number(c category) int32 {
	n, ok := s.numbers[c]
	if ok {
		return n
	}
	if c.name != "" && len(s.categories) >= maxToolNames {
		return s.number(category{part: c.part})
	}
	n = int32(len(s.categories))
	s.numbers[c], s.categories, s.totals = n, append(s.categories, c), append(s.totals, spent{})
	return n
}

// close adds a record's open entries to the totals.
func (s *spend) close(r *record) {
	if r.accounts != nil {
		s.closeFrom(r.accounts, 0)
	}
}

func (s *spend) closeFrom(open *accounts, first int) {
	a := *open
	for i := len(a) - 1; i >= first; i-- {
		e, size := &a[i], int(a[i].end)-a.start(i)
		if i > 0 {
			a[i-1].rate += e.rate
			a[i-1].sends += e.sends
		}
		tokens, cost := size*int(e.sends), e.cost+e.rate*billing.Amount(size)
		s.totals[e.category].add(tokens, cost)
		if e.item != nil && tokens > 0 {
			s.addToItem(e.item, tokens, cost)
		}
	}
	clear(a[first:])
	*open = a[:first]
}

func (s *spend) addToItem(it *item, tokens int, cost billing.Amount) {
	total := s.items[it.id]
	if total.item == nil && it.unshared && cost.USD() < s.cheapest {
		return
	}
	total.item = cmp.Or(total.item, it)
	total.add(tokens, cost)
	total.usd = total.cost.USD()
	s.items[it.id] = total
	if len(s.items) >= 2*largeCandidates {
		ranked := s.itemsByCost()
		for _, cheap := range ranked[largeCandidates:] {
			delete(s.items, cheap.id)
		}
		s.cheapest = ranked[largeCandidates].usd
	}
}

func (s *spend) itemsByCost() []spentOnItem {
	return slices.SortedFunc(maps.Values(s.items), func(a, b spentOnItem) int {
		if a.usd != b.usd {
			return cmp.Compare(b.usd, a.usd)
		}
		return cmp.Or(cmp.Compare(a.source.Line, b.source.Line), cmp.Compare(a.id, b.id))
	})
}

// report returns the totals, as if the records' entries were closed, the most expensive first.
func (s *spend) report(open []*record, o Options) ([]Spend, []LargeItem) {
	final := *s
	final.totals, final.items = slices.Clone(s.totals), maps.Clone(s.items)
	var copied accounts
	for _, r := range open {
		if r.content != nil && r.accounts != nil {
			copied = append(copied, *r.accounts...)
			final.closeFrom(&copied, 0)
		}
	}
	line := func(c category, total spent) Spend {
		unused := c.part == ToolDefinition && c.name != "" && s.sawReplies && !s.called[c.name]
		return Spend{Part: c.part, Name: c.name, Tokens: total.tokens, Cost: summary.USD(total.cost.USD()), NeverCalled: unused}
	}
	lines, largest := []Spend{}, []LargeItem{}
	for n, total := range final.totals {
		if total.tokens > 0 {
			lines = append(lines, line(s.categories[n], total))
		}
	}
	slices.SortFunc(lines, func(a, b Spend) int {
		return cmp.Or(cmp.Compare(b.Cost, a.Cost), cmp.Compare(a.Part, b.Part), cmp.Compare(a.Name, b.Name))
	})
	for _, it := range final.itemsByCost()[:min(len(final.items), largestItems)] {
		large := LargeItem{Spend: line(it.category, it.spent), Source: it.source, Path: it.path, Size: int(it.size)}
		if o.ShowText {
			large.Text, _ = excerpt(it.text, 0)
		}
		largest = append(largest, large)
	}
	return lines, largest
}
