// Package store keeps parsed requests as compact records, and reads them back
// in time order any number of times.
//
// It is an external merge sort. Writers, one for each parsing goroutine, sort
// their records into runs, and a cursor merges the runs. Past a budget the
// records go to temporary files, so memory does not follow the log's length.
package store

import (
	"errors"
	"slices"
	"sync"

	"github.com/cachecast/cachecast/internal/store/record"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// A Store holds the requests of some logs. Its methods are safe for concurrent use.
type Store struct {
	records spool
	parts   *parts
	amend   func(*prompt.Item) error

	mu       sync.Mutex
	encoder  *record.Encoder // forked for each writer; nil when none is needed
	segments []*placedSegment
	facts    Facts
	moves    []move // by OrderChains
}

// New returns an empty store, which must be closed.
func New() *Store { return newStore(spoolBudget) }

func newStore(budget int) *Store {
	return &Store{records: spool{budget: budget}, parts: newParts(budget)}
}

// Close frees the store's memory and temporary files.
func (s *Store) Close() error { return errors.Join(s.records.close(), s.parts.spool.close()) }

// Amend has cursors pass each item through amend, which may change it, before
// requests share it. Call it before the first Cursor.
func (s *Store) Amend(amend func(*prompt.Item)) {
	s.amend = func(item *prompt.Item) error {
		amend(item)
		return nil
	}
}

// A Placement says where in the logs a run belongs. A parser that works on one
// chunk of a file learns that only when the chunks before it are done.
type Placement struct {
	File       string   // becomes each request's Source.File
	Order      int      // of the file among those read
	LineOffset int      // added to Source.Line
	TimeOffset ttl.Time // added to Time, and to End and FirstToken if they are set
}

// A placedSegment is a segment that cursors read.
type placedSegment struct {
	segment
	Placement
	rank int // among all segments, in the order of placing
}

// Place makes a run's requests part of the store. A nil run has none. Where
// runs of one file share a line, place them in the file's order.
func (s *Store) Place(run *Run, p Placement) {
	if run == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, seg := range run.segments {
		seg.first += p.TimeOffset
		s.segments = append(s.segments, &placedSegment{seg, p, len(s.segments)})
	}
	facts := run.facts
	facts.First += p.TimeOffset
	facts.Last += p.TimeOffset
	s.facts.merge(facts)
}

// Facts describe the placed requests, so that later stages can skip work.
type Facts struct {
	Requests    int      // calls exported twice count twice
	First, Last ttl.Time // arrivals; 0 without requests

	// Each of these says whether any request is so.
	Chains    bool // has Previous, ServerConversation or an item_reference
	UsageOnly bool // has the grade UsageOnly
	Text      bool // has Input
	Billed    bool // has logged input and cached counts
	Traces    bool // is from a block-hash trace
	Reasoning bool // has a Reasoning block in its input or output
	// OutputOnly says that some response logs its reasoning tokens but no input count.
	OutputOnly bool
	// Generated says that the traffic is a workload, whose prose has sizes and no text.
	Generated bool
}

// Facts describes the requests placed so far.
func (s *Store) Facts() Facts {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.facts
}

func (f *Facts) add(r *prompt.Request) {
	f.span(1, r.Time, r.Time)
	f.Chains = f.Chains || r.Previous != "" || r.ServerConversation != "" || slices.ContainsFunc(r.Input, (*prompt.Item).IsReference)
	f.UsageOnly = f.UsageOnly || r.Grade == prompt.UsageOnly
	f.Billed = f.Billed || r.Response.Usage.Input.Known && r.Response.Usage.Cached.Known
	f.Text = f.Text || len(r.Input) > 0
	f.OutputOnly = f.OutputOnly || r.Response.Usage.Reasoning.N > 0 && !r.Response.Usage.Input.Known
	f.Traces = f.Traces || r.Trace.BlockTokens > 0
}

func (f *Facts) merge(other Facts) {
	f.span(other.Requests, other.First, other.Last)
	f.Chains = f.Chains || other.Chains
	f.UsageOnly = f.UsageOnly || other.UsageOnly
	f.Billed = f.Billed || other.Billed
	f.Text = f.Text || other.Text
	f.OutputOnly = f.OutputOnly || other.OutputOnly
	f.Traces = f.Traces || other.Traces
	f.Reasoning = f.Reasoning || other.Reasoning
}

func (f *Facts) span(requests int, first, last ttl.Time) {
	if f.Requests == 0 {
		f.First, f.Last = first, last
	}
	f.Requests, f.First, f.Last = f.Requests+requests, min(f.First, first), max(f.Last, last)
}
