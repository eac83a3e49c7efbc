package edit

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/internal/openai"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
)

var moveToEndEdit = &Definition{
	Name: "move_to_end", Value: "REGEX", Repeats: true, verbatim: true,
	Help:  "move matching text, such as a timestamp, into a developer message after the input",
	Needs: Needs{Detail: prompt.Messages, Text: true}, Alters: Prompt, resends: true,
	parse: toEnd.parse, join: toEnd.join,
}

var moveAfterSystemEdit = &Definition{
	Name: "move_after_system", Value: "REGEX", Repeats: true, verbatim: true,
	Help:  "move matching text that is fixed for a conversation, such as a name, to just after the system prompt",
	Needs: Needs{Detail: prompt.Messages, Text: true}, Alters: Prompt,
	parse: afterSystem.parse, join: afterSystem.join,
}

// MoveToEnd moves the text that a pattern matches into a developer message after
// the input, which the next turn leaves out. The pattern must not match empty text.
func MoveToEnd(pattern *regexp.Regexp) Edit {
	return moveToEndEdit.of(toEnd.join([]string{pattern.String()}))
}

// MoveAfterSystem is MoveToEnd for text that is fixed for a conversation. Its message
// follows the leading developer block, and any later message that had a match.
func MoveAfterSystem(pattern *regexp.Regexp) Edit {
	return moveAfterSystemEdit.of(afterSystem.join([]string{pattern.String()}))
}

// A destination is where text moves to.
type destination uint8

const (
	toEnd destination = iota
	afterSystem
)

func (to destination) parse(value string, _ *catalog.Catalog) (editor, error) {
	pattern, err := regexp.Compile(value)
	if err != nil {
		return nil, fmt.Errorf("want a regular expression in RE2 syntax (%w)", err)
	}
	if pattern.MatchString("") {
		return nil, errors.New("want a regular expression that does not match empty text")
	}
	return to.join([]string{value}), nil
}

// join takes regular expressions that each compile.
func (to destination) join(patterns []string) editor { return &mover{to: to, patterns: patterns} }

// A mover takes text out of the instructions, the developer and system messages
// and the first user message, and puts it in a developer message. At the end of
// the input no breakpoint follows that message, and the next turn leaves it out,
// so a growing conversation keeps its prefix.
type mover struct {
	to       destination
	patterns []string
	*moveMemo
	generated bool // text that is missing was never made, so nothing in it matches

	found []found // in the request at hand
	text  []byte
}

// A moveMemo holds what some patterns have made of a log. Matching and tokenizing
// cost more than the rest of a pass, so passes share it.
type moveMemo struct {
	pattern  *pattern
	stripped *derived[*stripped]
	messages *memo.Cache[*prompt.Item] // by their text
	// texts is by each text block's ID, since blocks come back in other items.
	texts *memo.Cache[strippedText]
}

type strippedText struct {
	matches []string
	shorter bool         // some match was not empty
	rest    *prompt.Item // a message with what is left of a shorter Text block, or nil for nothing
}

// stripped is an item without its matches.
type stripped struct {
	item    *prompt.Item // nil if nothing is left
	matches []string
	// blocks holds each block's new index. One that was emptied has that of the
	// block before, or -1.
	blocks   []int32
	redacted bool // the item has text that the log does not
}

type found struct {
	index int32
	*stripped
}

func (m *mover) String() string { return strings.Join(m.patterns, "\n") }

func (m *mover) start(ahead *lookahead) (err error) {
	m.generated = ahead.env.Facts.Generated
	m.moveMemo, err = find(ahead.env.Findings, fmt.Sprintf("moves %q", m.patterns), func() (*moveMemo, error) {
		const budget, limit = 8 << 20, 32 << 20
		messages, texts := memo.NewCache[*prompt.Item](budget, limit), memo.NewCache[strippedText](budget, limit)
		pattern, err := compilePattern("(?:" + strings.Join(m.patterns, ")|(?:") + ")") // some compile only apart
		return &moveMemo{pattern, newDerived[*stripped](), messages, texts}, err
	})
	return err
}

func (m *mover) edit(d *draft) {
	if !d.hasPrompt() {
		return
	}
	if !m.search(d) {
		d.cannot("a redacted trace has no text")
		return
	}
	if d.Tools != nil && len(m.strip(d.Tools).matches) > 0 {
		d.note("had a match in a tool's definition, which cannot move", "")
	}
	if len(m.found) == 0 {
		return
	}
	r := d.change()
	at := len(r.Input)
	if m.to == afterSystem {
		at = max(leadingItems(r), int(m.found[len(m.found)-1].index)+1)
	}
	insertItem(r, at, m.moved())
	for _, f := range slices.Backward(m.found) {
		replace(r, f)
	}
}

// search fills m.found, and reports whether the log has the text to search.
func (m *mover) search(d *draft) bool {
	first, end := int32(prompt.ItemInstructions), len(d.Input)
	if d.Instructions == nil || d.model != nil && d.model.Cache.LateInstructions {
		first = 0 // late instructions follow the input already (P2)
	}
	for end > 0 && d.Input[end-1].Role.Instructs() {
		end-- // and so do these
	}
	m.found = m.found[:0]
	for i, asked := first, false; int(i) < end; i++ {
		item := d.ItemAt(i)
		if !item.Role.Instructs() && (asked || item.Role != prompt.User) {
			continue
		}
		asked = asked || item.Role == prompt.User
		if s := m.strip(item); s.redacted && !m.generated {
			return false
		} else if len(s.matches) > 0 {
			m.found = append(m.found, found{i, s})
		}
	}
	return true
}

func (m *mover) strip(item *prompt.Item) *stripped {
	return m.stripped.of(item, 0, func() *stripped {
		s := new(stripped)
		var blocks []prompt.Block
		for _, block := range item.Blocks {
			s.redacted = s.redacted || lacksText(&block)
			text := m.stripText(&block)
			s.matches = append(s.matches, text.matches...)
			if !text.shorter || block.Kind != prompt.Text {
				blocks = append(blocks, block)
			} else if text.rest != nil {
				blocks = append(blocks, text.rest.Blocks[0])
			}
			s.blocks = append(s.blocks, int32(len(blocks))-1)
		}
		if len(blocks) > 0 {
			if last := &blocks[len(blocks)-1]; item.Role.Instructs() && last.Kind == prompt.Text && last.Text != "" {
				last.Traits |= openai.BlankLineTraits([]byte(last.Text))
			}
			s.item = item.WithBlocks(blocks...)
		}
		return s
	})
}

func (m *mover) stripText(block *prompt.Block) strippedText {
	key := block.ID
	if block.Kind != prompt.Text || block.Text == "" { // whose ID does not stand for its Text
		key = prompt.HashString(block.Text)
	}
	s, ok := m.texts.Get(uint64(key))
	if ok {
		return s
	}
	rest := m.pattern.ReplaceAllStringFunc(block.Text, func(match string) string {
		s.matches = append(s.matches, strings.Clone(match)) // so that the text can go
		return ""
	})
	s.shorter = len(rest) < len(block.Text)
	if s.shorter && rest != "" && block.Kind == prompt.Text {
		s.rest = m.message(rest)
	}
	m.texts.Put(uint64(key), s, len(block.Text)-len(rest)+s.rest.Weight())
	return s
}

// replace puts a stripped item in r, or removes an emptied one. Markers stay
// with what is left.
func replace(r *prompt.Request, f found) {
	if f.item == nil && f.index >= 0 {
		replaceItems(r, int(f.index), int(f.index)+1)
		return
	}
	r.SetItem(f.index, f.item)
	for i := range r.Markers {
		if m := &r.Markers[i]; m.Item == f.index {
			m.Block = f.blocks[m.Block]
		}
	}
	r.Markers = slices.DeleteFunc(r.Markers, func(m prompt.Marker) bool { return m.Block < 0 })
	r.Markers = slices.CompactFunc(r.Markers, sameBlock)
}

// moved returns the message that holds the matches found, one a line.
func (m *mover) moved() *prompt.Item {
	m.text = m.text[:0]
	for _, f := range m.found {
		for _, match := range f.matches {
			m.text = append(append(m.text, match...), '\n')
		}
	}
	return m.message(string(m.text[:len(m.text)-1]))
}

// message returns a developer message with some text. What is left of a prompt
// is mostly the same each time, and is then tokenized once.
func (m *mover) message(text string) *prompt.Item {
	key := uint64(prompt.HashString(text))
	item, ok := m.messages.Get(key)
	if !ok {
		item = prompt.NewItem(prompt.Developer, openai.TextBlock(text, true))
		m.messages.Put(key, item, item.Weight())
	}
	return item
}

func (m *mover) report(e *summary.Effect) {
	where := "the input, which the next turn leaves out"
	if m.to == afterSystem {
		where = "the system prompt"
	}
	if e.Changed > 0 {
		remind(e, "The text went into a developer message after %s. The model sees a different prompt.", where)
	}
}

func (m *mover) steps(app *application) []summary.Action {
	step := summary.Action{
		Do:   "Take text that matches " + strings.Join(m.patterns, " or ") + " out of the system prompt and the first user message. ",
		JSON: `{"role": "developer", "content": "<the text>"}`,
	}
	if m.to == toEnd {
		step.Title, step.Place = "move changing text to the end", "the end of "+app.input()
		step.Do += "Send it last, and leave it out of later turns' history."
	} else {
		step.Title = "move varying text after the system prompt"
		step.Place = app.input() + ", after the system prompt and any message that the text came from"
		step.Do += "Send it in a message of its own." + app.once()
	}
	return []summary.Action{step}
}
