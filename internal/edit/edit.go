// Package edit rewrites traffic to answer "what if".
//
// An edit is one file and one line of [All]. Its [Definition] parses a value into
// an editor, which sees each request of a pass as a draft. An editor may also get
// ready for the pass (starter), add requests (source), explain itself (reporter),
// say how to apply it (instructor) or refuse the traffic (checker).
package edit

import (
	"errors"
	"reflect"
	"strings"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/store"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
	"github.com/cachecast/cachecast/ttl"
)

// A Definition describes one kind of edit. Callers must not change it.
type Definition struct {
	Name string // such as "keep_alive"
	// Value shows the form of its value, such as "30m|12h", or is "" for a switch.
	Value   string
	Help    string
	Repeats bool // a part may hold several edits of this kind
	Needs   Needs
	Alters  Alters

	verbatim bool // spaces at the ends of its value count
	resends  bool // a chain cannot express it, so the client must send the history itself
	// uncompacts says that the log's own compactions are undone, for all the edits of its part.
	uncompacts bool

	// A value is one of choices, which for a switch is the editor of "true", or else what parse reads.
	choices []editor
	parse   func(value string, c *catalog.Catalog) (editor, error)
	// join makes one editor for all of a part's edits of a kind that Repeats.
	join func(values []string) editor
	// candidates, if set, gives this kind's part of [Candidates].
	candidates func(Contexts) (keeps, trims []editor)
}

// Needs is what a log must hold for an edit to work on it.
type Needs struct {
	Detail prompt.Detail
	Text   bool // the log must be read with its text kept
}

// needsMessages is what every edit of a prompt's items needs.
var needsMessages = Needs{Detail: prompt.Messages}

// Alters is a set of the things that an edit changes.
type Alters uint16

// What an edit can change.
const (
	Traffic  Alters = 1 << iota // how much traffic there is, which is not the application's choice
	Output                      // the length of replies
	Model                       //
	Tier                        // the service tier, and so the price of every token
	Lifetime                    // how long entries last; only a complete log can judge that
	Routing                     // which requests can share entries
	Markers                     // where entries are written
	Prompt                      // the same content, in another arrangement
	Context                     // the model is sent less, or more, of the conversation
	Requests                    // it adds requests that only warm the cache
)

// Has reports whether a holds any of those in b.
func (a Alters) Has(b Alters) bool { return a&b != 0 }

// Parse reads one value. Its error says what values would work.
func (d *Definition) Parse(value string, c *catalog.Catalog) (Edit, error) {
	if d.verbatim {
		value = strings.Trim(value, "\r\n")
	} else {
		value = strings.TrimSpace(value)
	}
	parse := d.parse
	if parse == nil {
		parse = d.choose
	}
	e, err := parse(value, c)
	if err != nil {
		return Edit{}, err
	}
	return Edit{definition: d, value: value, parsed: e}, nil
}

// choose returns the choice that value spells, in any letter case, or nil for a switch that is off.
func (d *Definition) choose(value string, _ *catalog.Catalog) (editor, error) {
	if d.Value == "" {
		if on, err := units.ParseSwitch(value); !on {
			return nil, err
		}
		return d.choices[0], nil
	}
	for _, e := range d.choices {
		if strings.EqualFold(e.String(), strings.ReplaceAll(value, "-", "_")) {
			return e, nil
		}
	}
	return nil, errors.New("want " + strings.ReplaceAll(d.Value, "|", " or "))
}

// of returns the edit that an editor makes.
func (d *Definition) of(e editor) Edit { return Edit{definition: d, value: e.String(), parsed: e} }

// An Edit is a definition with a parsed value. It is immutable, so any number
// of passes may use it at once.
type Edit struct {
	definition *Definition
	value      string
	parsed     editor // sees no request: each pass has a copy
	// Quotes is the place in a prompt that words of the value were taken from, if any.
	// Such a value is shown only to a user who asks for prompt text.
	Quotes string
}

// newEditor returns the editor of one pass.
func (e Edit) newEditor() editor {
	parsed := reflect.ValueOf(e.parsed)
	if parsed.Kind() != reflect.Pointer {
		return e.parsed // it can keep no state
	}
	copied := reflect.New(parsed.Type().Elem())
	copied.Elem().Set(parsed.Elem())
	return copied.Interface().(editor)
}

// Definition returns the kind of edit, or nil for the zero Edit.
func (e Edit) Definition() *Definition { return e.definition }

// Value returns the value as it was written, or as Parse would read it if the
// edit was built in code.
func (e Edit) Value() string { return e.value }

// Off reports whether e is a switch that is off, and so changes nothing.
func (e Edit) Off() bool { return e.parsed == nil }

// String returns "name=value", or the name alone for a switch that is on.
func (e Edit) String() string {
	switch {
	case e.definition == nil:
		return ""
	case e.definition.Value == "" && !e.Off():
		return e.definition.Name
	}
	return e.definition.Name + "=" + e.value
}

// All returns every edit, in the order in which they apply.
//
// Content comes first, the history before the rest of it, so that later edits see what
// the new prompts share. New conversations come before the keys and markers that they
// need too, and requests that warm the cache come last, to match the finished ones.
func All() []*Definition {
	return []*Definition{
		modelEdit,
		outputScaleEdit,
		tierEdit,
		orderEdit,
		historyEdit,
		windowEdit,
		pruneEdit,
		clipEdit,
		compactEdit,
		instructionsEdit,
		toolsEdit,
		moveToEndEdit, // first, so that text which both match goes to the end, as the steps say
		moveAfterSystemEdit,
		lineOrderEdit, // once the text that varies is out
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

// A Part is a set of edits, and the requests that they apply to. The edits apply
// in the order of [All]. Of two of a kind that does not repeat, the later counts.
type Part struct {
	Only  Only
	Edits []Edit
}

// find returns the part's edit of one kind, or the zero Edit.
func (p Part) find(d *Definition) (found Edit) {
	var values []string
	for _, e := range p.Edits {
		if e.definition == d {
			found, values = e, append(values, e.value)
		}
	}
	if d.Repeats && len(values) > 1 {
		return d.of(d.join(values))
	}
	return found
}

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

// An editor is one edit with its value. It may keep state in fields that begin as zero.
type editor interface {
	// String spells the value as Parse would read it.
	String() string
	edit(d *draft)
}

// A starter is an editor that gets ready, or looks ahead, before the first request.
type starter interface {
	start(ahead *lookahead) error
}

// A splitter is an editor that can change what prompts have in common, although
// it keeps their content.
type splitter interface {
	// splitting returns the simplest edit that splits blocks as this one does, or
	// the zero Edit if it splits none.
	splitting() Edit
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
