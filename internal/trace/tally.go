package trace

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

// few is how many examples a note names.
const few = 3

// A tally is what one worker has to tell the user. Tallies add up to the same
// whole however the work was shared.
type tally struct {
	skipped map[string]int // by reason
	notes   map[summary.Note]struct{}
	untimed int
	invalid int
	// Each of these holds the first few in file order.
	stops    []*problem // end the reading
	passed   []*problem // counted in invalid
	tails    []*problem // unfinished ends of files
	numTails int
}

func newTally() tally {
	return tally{skipped: map[string]int{}, notes: map[summary.Note]struct{}{}}
}

// warn adds a note that may change the conclusion.
func (t *tally) warn(text string) { t.notes[summary.Note{Text: text}] = struct{}{} }

// A problem is an error at a place in the log.
type problem struct {
	file *file
	line int // 0 for the whole file
	err  error
}

func (p *problem) Error() string {
	if p.line == 0 {
		return fmt.Sprintf("%s: %v", p.file.name, p.err)
	}
	return fmt.Sprintf("%s:%d: %v", p.file.name, p.line, p.err)
}

func (p *problem) Unwrap() error { return p.err }

// earliest returns the first few problems of both lists.
func earliest(list []*problem, more ...*problem) []*problem {
	list = append(list, more...)
	slices.SortStableFunc(list, func(a, b *problem) int {
		return cmp.Or(a.file.order-b.file.order, a.line-b.line, strings.Compare(a.err.Error(), b.err.Error()))
	})
	return list[:min(len(list), few)]
}

func (t *tally) add(other *tally) {
	for reason, n := range other.skipped {
		t.skipped[reason] += n
	}
	maps.Copy(t.notes, other.notes)
	t.untimed += other.untimed
	t.invalid += other.invalid
	t.numTails += other.numTails
	t.stops = earliest(t.stops, other.stops...)
	t.passed = earliest(t.passed, other.passed...)
	t.tails = earliest(t.tails, other.tails...)
}

// report returns the notes for the user.
func (t *tally) report() []summary.Note {
	var notes []summary.Note
	if t.invalid > 0 {
		notes = append(notes, summary.Note{Text: skipped(t.invalid, "invalid line", firstFew(t.passed, t.invalid))})
	}
	if t.numTails > 0 {
		notes = append(notes, summary.Note{Text: firstFew(t.tails, t.numTails)})
	}
	for _, reason := range slices.Sorted(maps.Keys(t.skipped)) {
		notes = append(notes, summary.Note{Text: skipped(t.skipped[reason], "record", reason), Minor: true})
	}
	byText := func(a, b summary.Note) int { return strings.Compare(a.Text, b.Text) }
	return append(notes, slices.SortedFunc(maps.Keys(t.notes), byText)...)
}

func skipped(n int, what, why string) string { return "skipped " + units.Plural(n, what) + ": " + why }

// firstFew names the first few of a total.
func firstFew[T any](examples []T, total int) string {
	var shown []string
	for _, example := range examples[:min(len(examples), few)] {
		shown = append(shown, fmt.Sprint(example))
	}
	if total > len(shown) {
		shown = append(shown, fmt.Sprintf("and %d more", total-len(shown)))
	}
	return strings.Join(shown, " | ")
}
