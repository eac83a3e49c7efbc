// Package prompt describes a request as the cache sees it: sized, hashed blocks,
// and their positions under a model.
package prompt

import (
	"fmt"
	"slices"

	"github.com/cachecast/cachecast/ttl"
)

// MaxTokens bounds every token count of one request, far above any context
// window, so that positions fit in 32 bits and a request's cost in 64.
const MaxTokens = 50_000_000

// A Request is one call to the API, from any log format or generator.
//
// A request that is passed to a callback is valid until the callback returns,
// and belongs to the caller: keep or change a Clone.
type Request struct {
	Source Source
	Time   ttl.Time // arrival
	// End and FirstToken are when the reply ended and began, or 0 if not logged.
	End, FirstToken ttl.Time
	Options         Options

	// The prompt. Tools has one block for each tool; Instructions has the
	// Developer role. Each of the three may be nil.
	Tools, Schema, Instructions *Item
	Input                       []*Item
	Markers                     []Marker // in prompt order, at most one for each block
	// Trace stands in for the prompt in a block-hash trace.
	Trace Trace
	// InputCorrection is the logged input count minus our own under the logged model.
	// It is set when history is resolved, and carries over to every what-if.
	InputCorrection int

	// Previous is previous_response_id, and ServerConversation the id of a server-side
	// conversation. Resolving history puts what they stand for ahead of Input.
	Previous, ServerConversation string
	// Inherited is how many leading items of Input came from Previous or ServerConversation.
	Inherited int
	Response  Response
	// NoStore says that store is false, so no later request can name the response.
	NoStore bool
	// Comparison is prompt_cache_options.comparison_response_id (D1).
	Comparison string
	// Events is what the log says happened since the conversation's previous request.
	Events Events

	// Conversation is the id that the log gives, if any.
	Conversation string
	// Thread identifies the conversation, whether logged or inferred, and FirstTurn
	// marks its first request. Both are set when history is resolved.
	Thread    Hash
	FirstTurn bool
	Labels    []Label // sorted by name

	// Luck and Unselected are set by the runner ahead of any edit, so that the
	// requests that an edit copies from this one have them too. Unselected says
	// that "where" leaves the request, as logged, out of the totals.
	Luck       Luck
	Unselected bool

	Clock  Clock
	Grade  Grade
	Origin Origin
	// The reasons that follow put any text from the log in double quotes, which
	// is how redaction finds it.

	// Lost names what the log dropped from a Lossy request, such as "cache options".
	Lost string
	// Invalid is why the API would refuse the body on any model (V1).
	Invalid string
	// Failure describes a logged failure, such as "status 429".
	Failure string
	// LeftOut is why the request cannot be replayed.
	LeftOut string
}

// Clone returns a copy that shares only immutable items with r.
func (r *Request) Clone() *Request {
	c := new(Request)
	c.Set(r)
	return c
}

// Set makes r a copy of from, reusing the memory of r's slices.
func (r *Request) Set(from *Request) {
	input, markers, ids, output, labels := r.Input, r.Markers, r.Trace.IDs, r.Response.Output, r.Labels
	*r = *from
	r.Input = append(input[:0], from.Input...)
	r.Markers = append(markers[:0], from.Markers...)
	r.Trace.IDs = append(ids[:0], from.Trace.IDs...)
	r.Response.Output = append(output[:0], from.Response.Output...)
	r.Labels = append(labels[:0], from.Labels...)
}

// Reset empties r and keeps the memory of its slices.
func (r *Request) Reset() {
	input, markers, ids, output, labels := r.Input, r.Markers, r.Trace.IDs, r.Response.Output, r.Labels
	*r = Request{}
	r.Input, r.Markers, r.Trace.IDs, r.Response.Output, r.Labels = input[:0], markers[:0], ids[:0], output[:0], labels[:0]
}

// Label returns the value of the named label, or "".
func (r *Request) Label(name string) string {
	if i := slices.IndexFunc(r.Labels, func(l Label) bool { return l.Name == name }); i >= 0 {
		return r.Labels[i].Value
	}
	return ""
}

// SetLabel sets a label and keeps the labels sorted. It ignores an empty value.
func (r *Request) SetLabel(name, value string) {
	i := 0
	for i < len(r.Labels) && r.Labels[i].Name < name {
		i++
	}
	switch {
	case value == "":
	case i < len(r.Labels) && r.Labels[i].Name == name:
		r.Labels[i].Value = value
	default:
		r.Labels = slices.Insert(r.Labels, i, Label{name, value})
	}
}

// A Source is the place in a log where a request begins.
type Source struct {
	File string `json:"file"`
	Line int    `json:"line"` // from 1
}

// String returns "file:line".
func (s Source) String() string { return fmt.Sprintf("%s:%d", s.File, s.Line) }

// A Label is a name and value that the log attaches to a request.
type Label struct{ Name, Value string }

// A Marker is an explicit breakpoint after Input[Item].Blocks[Block].
type Marker struct {
	Item, Block int32
	TTL         ttl.TTL
}

// A Trace is a prompt known only by the hashes of its fixed-size blocks (O4).
type Trace struct {
	IDs         []uint64 // the last block may be partial
	BlockTokens int      // 0 if the request is not from a block-hash trace
	Tokens      int
}

// BlockAt returns the index of the block that follows so many tokens.
func (t *Trace) BlockAt(tokens int) int {
	return int(uint32(tokens) / uint32(t.BlockTokens)) // both fit, and dividing 64 bits takes thrice as long
}

// FullBlocks returns how many of the blocks are not partial.
func (t *Trace) FullBlocks() int { return min(len(t.IDs), t.BlockAt(t.Tokens)) }

// A Response is what the log says of the reply.
type Response struct {
	ID string
	// Output holds the reply's items as a later request would send them back.
	Output      []*Item
	Usage       Usage
	Diagnostics Diagnostics
	// Succeeded says that the log shows that the API accepted the request as
	// it stands, so that it is never rejected (V1).
	Succeeded bool
}

// Usage holds logged token counts. Input includes Cached and Written, Written
// includes Written12h, and Output includes Reasoning.
type Usage struct {
	Input, Cached, Written, Written12h, Output, Reasoning Count
}

// A Count is a logged number of tokens. Absent is not zero.
type Count struct {
	N     int32
	Known bool
}

// Known returns a count of n, which must be at most MaxTokens.
func Known(n int) Count { return Count{int32(n), true} }

// Clock says where a request's time came from. Append only.
type Clock uint8

// The kinds of clock. Only a Dated request pays the price in force at its time;
// the others pay the latest.
const (
	Dated    Clock = iota // logged, with a date
	Relative              // logged as an offset from the start of a trace
	Assumed               // not logged: it follows the previous line by an interval
)

// Grade says how much of a request the log kept. Append only.
type Grade uint8

// The grades.
const (
	Exact     Grade = iota // the whole body
	Lossy                  // a body without what Request.Lost names
	UsageOnly              // token counts and no prompt
)

// Origin says why a request is in the traffic.
type Origin uint8

// The origins. All but FromLog are added by what-if edits.
const (
	FromLog Origin = iota
	FromLoad
	FromCompaction
	FromPrewarm
	FromKeepAlive
)

// Extra reports whether such a request serves no user: it is neither a request
// of the log nor a copy that stands for one.
func (o Origin) Extra() bool { return o != FromLog && o != FromLoad }

// String returns the name of the edit that adds such requests, or "log".
func (o Origin) String() string {
	return [...]string{"log", "load", "compact_at", "prewarm", "keep_alive"}[o]
}
