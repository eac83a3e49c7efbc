package edit

import (
	"fmt"
	"strings"

	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

// maxRemarks bounds the remarks of one edit, whose details come from the log.
const maxRemarks = 32

// stepCounts say what one step did.
type stepCounts struct {
	// A request is matched by "only", then seen unless no edit can help it.
	matched, seen, changed int
	restored               int    // had history put back
	unsupported            int    // lacked something that the edit needs
	lacking                string // what the last of those did
	remarks                []remark
}

type remark struct {
	text, detail string
	skipped      bool
	requests     int
}

func (r *stepCounts) count(text, detail string, skipped bool) {
	for i := range r.remarks {
		if m := &r.remarks[i]; m.text == text && m.detail == detail {
			m.requests++
			return
		}
	}
	if len(r.remarks) < maxRemarks {
		r.remarks = append(r.remarks, remark{text, detail, skipped, 1})
	}
}

func (m remark) String() string {
	text := strings.Replace(m.text, "%s", m.detail, 1)
	if m.skipped {
		return fmt.Sprintf("Skipped %s: %s.", units.Plural(m.requests, "request"), text)
	}
	return fmt.Sprintf("%s %s.", units.Plural(m.requests, "request"), text)
}

// Effects reports on each edit, after Flush. It is an error if the traffic
// could not support one at all.
func (c *Chain) Effects() ([]summary.Effect, error) {
	if err := c.parts.labels.Err(); err != nil {
		return nil, fmt.Errorf("%s: %w", OnlyName, err)
	}
	var effects []summary.Effect
	for _, s := range c.steps {
		e, err := s.effect()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.definition.Name, err)
		}
		e.Steps = c.stepsOf(s)
		effects = append(effects, e)
	}
	return effects, nil
}

func (s *step) effect() (summary.Effect, error) {
	e := summary.Effect{Setting: s.definition.Name, Value: s.value, Only: s.only.String(), Changed: s.changed}
	if s.seen > 0 && s.unsupported == s.seen {
		return e, fmt.Errorf("this log cannot show the change, because %s", s.lacking)
	}
	if c, ok := s.editor.(checker); ok && s.seen > 0 {
		if err := c.check(); err != nil {
			return e, err
		}
	}
	if s.matched == 0 && !s.only.IsZero() {
		say(&e, "No request matches its only.")
	} else if r, ok := s.editor.(reporter); ok && s.seen > 0 {
		r.report(&e)
	}
	if s.restored > 0 {
		remind(&e, "%s had history put back that the client had trimmed, rewritten or compacted.", units.Plural(s.restored, "request"))
	}
	for _, m := range s.remarks {
		say(&e, "%s", m)
	}
	return e, nil
}

// say adds a note that may change the conclusion.
func say(e *summary.Effect, format string, args ...any) {
	e.Notes = append(e.Notes, summary.Notef(format, args...))
}

// remind adds a note that does not.
func remind(e *summary.Effect, format string, args ...any) {
	e.Notes = append(e.Notes, summary.MinorNotef(format, args...))
}
