package edit

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/prompt"
)

// Findings holds what edits have learned by scanning one log, so that many
// variants share each scan. The zero value is empty. It is safe for concurrent use.
type Findings struct {
	byKey sync.Map // of *finding
}

func (f *Findings) headBytes() *memo.Cache[int] {
	const budget, limit = 1 << 20, 8 << 20
	cache, _ := find(f, "head bytes", func() (*memo.Cache[int], error) { return memo.NewCache[int](budget, limit), nil })
	return cache
}

type finding struct {
	mu    sync.Mutex
	value any
}

// find returns what is kept under key, or else what learn returns. A failure,
// such as a cancelled scan, is not kept.
func find[T any](f *Findings, key string, learn func() (T, error)) (T, error) {
	entry, _ := f.byKey.LoadOrStore(key, new(finding))
	e := entry.(*finding)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.value != nil {
		return e.value.(T), nil
	}
	value, err := learn()
	if err == nil {
		e.value = value
	}
	return value, err
}

// A lookahead shows one step the traffic that is to come.
type lookahead struct {
	env    Env
	before []*step
	step   *step
}

var errLive = errors.New("it looks ahead in the traffic, so it needs a log and not a live session")

// A watcher is an editor that only looks.
type watcher func(d *draft)

func (watcher) String() string  { return "" }
func (w watcher) edit(d *draft) { w(d) }

// scan takes the traffic through some edits, and then shows visit each
// request that only matches.
func (l *lookahead) scan(edits []partEdit, only Only, visit watcher) error {
	if l.env.Scan == nil {
		return errLive
	}
	watch := watcher(func(d *draft) {
		d.step = l.step // which takes the notes
		visit(d)
	})
	c, err := newChain(append(edits, partEdit{new(Definition).of(watch), only}), l.env)
	if err != nil {
		return err
	}
	discard := func(*prompt.Request) error { return nil }
	if err := l.env.Scan(func(r *prompt.Request) error { return c.Apply(r, discard) }); err != nil {
		return err
	}
	return c.Flush(discard)
}

// earlier returns the edits of the steps before this one, other than the same
// edit of other parts.
func (l *lookahead) earlier() (edits []partEdit) {
	for _, s := range l.before {
		if s.definition != l.step.definition {
			edits = append(edits, s.partEdit)
		}
	}
	return edits
}

// survey returns the survey of all the traffic, with its prompts as the steps
// before this one leave them.
func (l *lookahead) survey() (*Survey, error) {
	var edits []partEdit
	var key strings.Builder
	key.WriteString("survey")
	for _, s := range l.before {
		var reshapes Edit
		if e, ok := s.editor.(splitter); ok {
			reshapes = e.splitting()
		} else if s.definition.Alters.Has(Model | Prompt | Context) {
			reshapes = s.Edit
		}
		if !reshapes.Off() {
			edits = append(edits, partEdit{reshapes, s.only})
			fmt.Fprintf(&key, " %q,%q", reshapes, s.only)
		}
	}
	return find(l.env.Findings, key.String(), func() (*Survey, error) {
		s := newSurveyor(l.env.Config.Catalog)
		err := l.scan(edits, Only{}, func(d *draft) { s.add(d.Request, d.model) })
		if s.tree.weight > treeLimit {
			return nil, fmt.Errorf("a day of this traffic has over %d GiB of prompts to compare; try a sample of it", treeLimit>>30)
		}
		return s.finish(), err
	})
}
