package edit

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
)

var windowEdit = &Definition{
	Name: "window", Value: "N[/STEP]", Help: "keep the last N turns, and drop older ones STEP at a time",
	Needs: needsMessages, Alters: Context, resends: true,
	parse: func(value string, _ *catalog.Catalog) (maker, error) {
		keep, err := parseLastN(value)
		return windowMaker(keep), err
	},
}

// Window keeps the leading developer block and the last n turns. It drops older
// turns step at a time. Both numbers are above 0.
func Window(n, step int) Edit {
	keep := lastN{n, step}
	return Edit{windowEdit, keep.String(), windowMaker(keep)}
}

// lastN keeps the last n of something, and lets go of the rest step at a time.
type lastN struct{ n, step int }

const maxLastN = 1_000_000

func parseLastN(value string) (lastN, error) {
	nText, stepText, stepped := strings.Cut(value, "/")
	if !stepped {
		stepText = "1"
	}
	n, nErr := units.ParseCount(nText, 1, maxLastN)
	step, stepErr := units.ParseCount(stepText, 1, maxLastN)
	if nErr != nil || stepErr != nil {
		return lastN{}, errors.New("want how many to keep, and perhaps how many go at a time, each from 1 to 1,000,000, such as 8 or 8/4")
	}
	return lastN{n, step}, nil
}

func (k lastN) String() string {
	if k.step == 1 {
		return strconv.Itoa(k.n)
	}
	return fmt.Sprintf("%d/%d", k.n, k.step)
}

// dropped returns how many of the oldest have gone, of so many in all.
func (k lastN) dropped(all int) int { return max(0, all-k.n) / k.step * k.step }

func windowMaker(keep lastN) maker {
	return func(*sim.Config) editor { return &window{keep: keep, restorer: newRestorer()} }
}

type window struct {
	keep     lastN
	restorer *restorer
	pinned   bool // some request kept items that its client never trims
}

func (w *window) edit(d *draft) {
	if !d.hasPrompt() {
		return
	}
	b := w.restorer.restore(d)
	if b == nil {
		return
	}
	from := min(leadingItems(d.Request)+b.pinned, len(d.Input))
	history := d.Input[from:]
	drop := w.keep.dropped(countTurns(history))
	if drop == 0 {
		return
	}
	w.pinned = w.pinned || b.pinned > 0
	to := 0
	for turns := 0; turns <= drop; to++ {
		if startsTurn(history, to) {
			turns++
		}
	}
	replaceItems(d.change(), from, from+to-1)
}

// startsTurn reports whether items[i] is a user message that follows no other,
// so that a question and the documents sent with it are one turn.
func startsTurn(items []*prompt.Item, i int) bool {
	return items[i].Role == prompt.User && (i == 0 || items[i-1].Role != prompt.User)
}

func countTurns(items []*prompt.Item) (n int) {
	for i := range items {
		if startsTurn(items, i) {
			n++
		}
	}
	return n
}

func (w *window) report(e *summary.Effect) {
	if w.pinned {
		remind(e, "Opening messages that the client keeps when it trims were kept too.")
	}
}

func (w *window) steps(app *application) []summary.Action {
	kept := "the system prompt"
	if w.pinned {
		kept += " and the opening messages that you keep today"
	}
	step := summary.Action{
		Title: "keep the last " + units.Plural(w.keep.n, "turn"),
		Do:    fmt.Sprintf("Send %s, and the last %s, unchanged.", kept, units.Plural(w.keep.n, "turn")),
		Place: app.input(),
	}
	if w.keep.step > 1 {
		step.Title = fmt.Sprintf("trim the history %d turns at a time", w.keep.step)
		step.Do = fmt.Sprintf("When the history reaches %d turns, drop the oldest %d, and otherwise only append to it. Keep %s.",
			w.keep.n+w.keep.step, w.keep.step, kept)
	}
	step.Do += " A turn starts at a user message."
	return []summary.Action{step}
}
