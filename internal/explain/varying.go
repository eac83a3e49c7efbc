package explain

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/cachecast/cachecast/internal/edit"
)

// This file finds a pattern for the text that varies in a prompt, from examples of it.

// Varying describes the text that differs between prompts that are otherwise alike.
type Varying struct {
	Pattern *regexp.Regexp
	// PerConversation says that the text stays the same through each conversation.
	PerConversation bool
	// QuotesPrompt says that the pattern holds the fixed words around the text.
	QuotesPrompt bool
}

// A textPair is two forms of one text.
type textPair struct{ earlier, later string }

// textSamples keeps a few pairs, evenly spread over all that it is given.
type textSamples struct {
	pairs      []textPair
	seen, skip int // one pair in skip+1 is kept
}

func (t *textSamples) add(p textPair) {
	const most = 16
	if t.seen%(t.skip+1) == 0 {
		t.pairs = append(t.pairs, p)
	}
	t.seen++
	if len(t.pairs) == most {
		for i := range most / 2 {
			t.pairs[i] = t.pairs[2*i]
		}
		t.pairs, t.skip = t.pairs[:most/2], 2*t.skip+1
	}
}

// A slot is a stretch of text that differs within a pair, between a start that both
// share and ends that they share, in bytes.
type slot struct {
	textPair
	start, earlierEnd, laterEnd int
}

// varying returns the fewest patterns that cover what differs in the samples, or nil.
func (t *textSamples) varying() *Varying {
	var patterns []string
	var slots []slot
	for _, p := range t.pairs {
		for _, s := range p.slots() {
			known := volatilePatterns(s)
			if known == nil {
				slots = append(slots, s)
			}
			patterns = append(patterns, known...)
		}
	}
	// Words that stand beside one slot of many are themselves likely to vary.
	learned := cover(slots, min(2, (len(t.pairs)+1)/2))
	// In the table's order, a date with its time is matched before the date alone.
	var all []string
	for _, v := range volatile {
		if slices.Contains(patterns, v.pattern.String()) {
			all = append(all, v.pattern.String())
		}
	}
	pattern, err := regexp.Compile(strings.Join(append(all, learned...), "|"))
	if err != nil || pattern.MatchString("") {
		return nil
	}
	return &Varying{Pattern: pattern, QuotesPrompt: len(learned) > 0}
}

// sentences splits a text after each line and each full stop.
func sentences(text string) []string {
	var all []string
	for line := range strings.Lines(text) {
		all = append(all, strings.SplitAfter(line, ". ")...)
	}
	return all
}

// slots returns the stretches in which the two texts differ. So that one start serves both,
// each slot's earlier text has the later one's start.
func (p textPair) slots() (slots []slot) {
	a, b := sentences(p.earlier), sentences(p.later)
	add := func(h hunk) {
		before := strings.Join(b[:h.j], "")
		old, now := strings.Join(a[h.i:h.k], ""), strings.Join(b[h.j:h.l], "")
		start := commonPrefix(old, now)
		end := commonSuffix(old[start:], now[start:])
		texts, at := textPair{before + old + strings.Join(a[h.k:], ""), p.later}, len(before)
		slots = append(slots, slot{texts, at + start, at + len(old) - end, at + len(now) - end})
	}
	const mostSlots = 4
	for h := range hunks(a, b, func(h hunk) bool { return strings.TrimSpace(a[h.k]) != "" }) {
		if len(slots) > mostSlots {
			break
		}
		if !slices.EqualFunc(a[h.i:h.k], b[h.j:h.l], sameFirstWord) {
			add(h)
			continue
		}
		for n := range h.k - h.i {
			if a[h.i+n] != b[h.j+n] {
				add(hunk{h.i + n, h.i + n + 1, h.j + n, h.j + n + 1})
			}
		}
	}
	if len(slots) > mostSlots { // one long stretch varies, and some of its sentences agree by chance
		slots = nil
		add(hunk{0, len(a), 0, len(b)})
	}
	return slots
}

func sameFirstWord(a, b string) bool {
	return strings.TrimSpace(strings.TrimRightFunc(b[:commonPrefix(a, b)], inWord)) != ""
}

// volatilePatterns returns the patterns of the times and ids that make up all of a
// slot's differences, or nil. They quote no prompt.
func volatilePatterns(s slot) (patterns []string) {
	const mostEdits = 4
	a, b := s.earlier, s.later
	for range mostEdits {
		at := commonPrefix(a, b)
		v, end := volatileAt(b, at)
		if v == nil {
			return nil
		}
		_, oldEnd := volatileAt(a, at)
		a, b, patterns = a[oldEnd:], b[end:], append(patterns, v.pattern.String())
		if len(s.later)-len(b)+commonPrefix(a, b) >= s.laterEnd {
			return patterns
		}
	}
	return nil
}

// cover returns patterns for the slots, each time taking the one that matches the most,
// while that matches at least some number.
func cover(slots []slot, least int) (patterns []string) {
	const mostPatterns = 4
	var candidates []*regexp.Regexp
	for _, s := range slots {
		for _, text := range s.patterns() {
			known := slices.ContainsFunc(candidates, func(c *regexp.Regexp) bool { return c.String() == text })
			if pattern, err := regexp.Compile(text); err == nil && !known {
				candidates = append(candidates, pattern)
			}
		}
	}
	for len(slots) > 0 && len(patterns) < mostPatterns {
		best, fewest := "", slots
		for _, c := range candidates {
			if left := slices.DeleteFunc(slices.Clone(slots), func(s slot) bool { return s.matches(c) }); len(left) < len(fewest) {
				best, fewest = c.String(), left
			}
		}
		if len(slots)-len(fewest) < least {
			break
		}
		patterns, slots = append(patterns, best), fewest
	}
	return patterns
}

// contextBytes is the most fixed text that a pattern takes along, on each side.
const contextBytes = 60

// patterns returns ways to find the slot by the fixed words around it, the most natural first.
func (s slot) patterns() (patterns []string) {
	before := strings.TrimRightFunc(s.later[:s.start], inWord)
	after := strings.TrimLeftFunc(s.later[s.laterEnd:], inWord)
	multiline := strings.Contains(s.later[s.start:s.laterEnd]+s.earlier[s.start:s.earlierEnd], "\n")
	nearBefore := before[runeStart(before, max(0, len(before)-contextBytes)):]
	nearAfter := after[:runeStart(after, min(len(after), contextBytes))]

	var starts, ends []string
	if all := sentences(nearBefore); len(all) > 1 || len(all) == 1 && nearBefore == before {
		if sentence := all[len(all)-1]; strings.TrimSpace(sentence) != "" && !strings.HasSuffix(sentence, "\n") {
			starts = append(starts, quote(sentence))
		}
	}
	if words := lastWords(nearBefore); words != "" {
		starts = append(starts, quote(words))
	}
	restOfLine, _, lineEnds := strings.Cut(nearAfter, "\n")
	if !multiline && (lineEnds || nearAfter == after) && !strings.Contains(restOfLine, ". ") {
		ends = append(ends, ".*")
	}
	filler := ".*?"
	if multiline {
		filler = "(?s:.*?)"
	}
	if strings.HasPrefix(after, ". ") {
		ends = append(ends, filler+`\. `)
	}
	if words := firstWords(nearAfter); strings.TrimSpace(words) != "" {
		ends = append(ends, filler+quote(words))
	} else if multiline && nearAfter == after {
		ends = append(ends, "(?s:.*)")
	}
	for _, start := range starts {
		for _, end := range ends {
			patterns = append(patterns, start+end)
		}
	}
	if words := firstWords(nearAfter); strings.TrimSpace(words) != "" && (before == "" || strings.HasSuffix(before, "\n")) {
		patterns = append(patterns, lineStart+".*?"+quote(words))
	}
	return patterns
}

// lineStart begins a pattern that has no fixed words in front.
const lineStart = "(?m:^)"

var firstItem = regexp.MustCompile(`^(instructions|\w+\[0])`)

// Overfits reports whether one of the finding's edits has a pattern that is fitted to particular
// texts. One with no fixed words in front can be a template's only at the top of a prompt.
func (f *Finding) Overfits(e edit.Edit) bool {
	open := strings.Count(e.Value(), lineStart)
	return open > 1 || open == 1 && !firstItem.MatchString(f.Path)
}

// matches reports whether a pattern finds the slot in both texts, and little else.
func (s slot) matches(pattern *regexp.Regexp) bool {
	finds := func(text string, end int) bool {
		all := pattern.FindAllStringIndex(text, 2)
		if len(all) != 1 {
			return false
		}
		from, to := all[0][0], all[0][1]
		return from <= s.start && end <= to && to-from <= end-s.start+3*contextBytes
	}
	return finds(s.later, s.laterEnd) && finds(s.earlier, s.earlierEnd)
}

// inWord is false for Chinese and Japanese, which put no space between words.
func inWord(r rune) bool {
	return (unicode.IsLetter(r) || unicode.IsDigit(r)) && !unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
}

var (
	firstWords = regexp.MustCompile(`^\s*\S+(?: \S+){0,2}`).FindString
	lastWords  = regexp.MustCompile(`(?:\S+ ){0,2}\S+\s*$`).FindString
)

// quote returns a pattern for a text, on one line.
func quote(text string) string {
	return strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`).Replace(regexp.QuoteMeta(text))
}
