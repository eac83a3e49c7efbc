package edit

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
)

var windowEdit = &Definition{
	Name: "window", Value: "N[/STEP]", Help: "keep the last N turns, and drop older ones STEP at a time",
	Needs: needsMessages, Alters: Context, resends: true,
	parse: func(value string, _ *catalog.Catalog) (editor, error) {
		keep, err := parseLastN(value)
		return &window{lastN: keep}, err
	},
	candidates: func(c Contexts) (keeps, trims []editor) {
		return lastNCandidates(c.Window, c.MostTurns, func(keep lastN) editor { return &window{lastN: keep} })
	},
}

// Window keeps the leading developer block and the last n turns. It drops older
// turns step at a time. Both numbers are above 0.
func Window(n, step int) Edit { return windowEdit.of(&window{lastN: lastN{n, step}}) }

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

// lastNCandidates returns ways to keep as many as the log's client does, if it has a
// limit, and drop the rest in steps; and ways to keep fewer, of the most that there are.
func lastNCandidates(limit, most int, keeping func(lastN) editor) (keeps, trims []editor) {
	for step := 4; step <= 32 && limit > 0; step *= 2 {
		keeps = append(keeps, keeping(lastN{limit, step}))
	}
	for _, n := range below(cmp.Or(limit, most/2), 2, 32, 16, 8, 4, 2) {
		trims = append(trims, keeping(lastN{n, max(n, 8)}))
	}
	return keeps, trims
}

type window struct {
	lastN
	pinned bool // some request kept items that its client never trims
}

func (w *window) edit(d *draft) {
	if !d.hasPrompt() {
		return
	}
	b := d.restore()
	if b == nil {
		return
	}
	from := min(leadingItems(d.Request)+b.pinned, len(d.Input))
	history := d.Input[from:]
	drop := w.dropped(countTurns(history))
	if drop == 0 {
		return
	}
	w.pinned = w.pinned || b.pinned > 0
	replaceItems(d.change(), from, from+runStart(history, prompt.User, drop))
}

// countTurns counts runs of user messages, so that a question and the documents sent with it are one turn.
func countTurns(items []*prompt.Item) int { return countRuns(items, prompt.User) }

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
		Title: "keep the last " + units.Plural(w.n, "turn"),
		Do:    fmt.Sprintf("Send %s, and the last %s, unchanged.", kept, units.Plural(w.n, "turn")),
		Place: app.input(),
	}
	if w.step > 1 {
		step.Title = fmt.Sprintf("trim the history %d turns at a time", w.step)
		step.Do = fmt.Sprintf("When the history reaches %d turns, drop the oldest %d, and otherwise only append to it. Keep %s.",
			w.n+w.step, w.step, kept)
	}
	step.Do += " A turn starts at a user message."
	return []summary.Action{step}
}
