// Package edit rewrites traffic to answer "what if".
//
// An edit is one file and one line of the table below. Its parse function
// returns an editor, which sees each request as a draft. An editor may also
// look ahead in the traffic (starter), change what prompts share (reshaper),
// add requests (source), explain itself (reporter) or refuse the traffic (checker).
package edit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/store"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
	"github.com/cachecast/cachecast/ttl"
)

// A Definition describes one what-if setting.
type Definition struct {
	Name string // such as "keep_alive"
	// Value shows the form of its value, such as "30m|12h", or is "" for a switch.
	Value     string
	Help      string
	Repeats   bool // several values may be given, and arrive one a line
	NeedsText bool // the log must be read with its text kept
	verbatim  bool // spaces at the ends of its value count

	// parse returns a fresh editor, or nil for a value that changes nothing.
	parse func(value string, c *sim.Config) (editor, error)
}

// trim removes what is around a value and no part of it.
func (e *Definition) trim(value string) string {
	if e.verbatim {
		return strings.Trim(value, "\r\n")
	}
	return strings.TrimSpace(value)
}

// All returns every edit, in the order in which they apply.
//
// Content comes first, so that the rest see what the new prompts share. New
// conversations come before the keys and markers that they need too, and
// requests that warm the cache come last, to match the finished ones.
func All() []Definition {
	return []Definition{
		onlyEdit,
		modelEdit,
		outputScaleEdit,
		tierEdit,
		instructionsEdit,
		toolsEdit,
		moveEdit,
		effortEdit,
		padEdit,
		sampleRateEdit,
		loadEdit,
		keyEdit,
		modeEdit,
		ttlEdit,
		retentionEdit,
		breakpointsEdit,
		prewarmEdit,
		keepAliveEdit,
	}
}

// A Part is a set of edits by name. Its "only" limits them to part of the traffic.
type Part map[string]string

// Env is what edits may know of the run.
type Env struct {
	Config *sim.Config
	Facts  store.Facts
	// Scan passes over the unedited traffic in time order, for edits that look
	// ahead. It is nil in a live session.
	Scan func(visit Emit) error
	// Findings, if set, keeps what is learned through Scan for other chains that
	// have the same traffic and catalog.
	Findings *Findings
}

// Emit takes a request, which it must not keep or change.
type Emit func(*prompt.Request) error

// Check returns an error if an edit cannot take a value, saying what it can.
func Check(name, value string, c *sim.Config) error {
	for _, e := range All() {
		if e.Name == name {
			_, err := e.parse(e.trim(value), c)
			return err
		}
	}
	return fmt.Errorf("unknown edit %q", name)
}

// An editor is one edit with its value, in one pass over the traffic.
type editor interface {
	edit(d *draft)
}

// editFunc is an editor that keeps no state.
type editFunc func(d *draft)

func (f editFunc) edit(d *draft) { f(d) }

// A starter is an editor that looks ahead before the first request.
type starter interface {
	start(ahead *lookahead) error
}

// A reshaper is an editor that can change what prompts have in common.
type reshaper interface {
	// shape returns the simplest value that changes prompts as this one does,
	// or "" if it does not.
	shape() string
}

// A source is an editor that adds requests. Later edits apply to them.
type source interface {
	// due returns the time of the next request, or ttl.Forever.
	due() ttl.Time
	// release begins d with that request, or reports that there is none after all.
	release(d *draft) bool
}

// A reporter is an editor with something to say after the last request.
type reporter interface {
	report(e *summary.Effect)
}

// A checker is an editor that can tell, after the last request, that its value
// makes no sense on this traffic.
type checker interface {
	check() error
}

// choose returns the choice that value spells, in any letter case.
func choose(value string, choices ...string) (string, error) {
	if value = strings.ToLower(value); slices.Contains(choices, value) {
		return value, nil
	}
	return "", errors.New("want " + strings.Join(choices, " or "))
}
