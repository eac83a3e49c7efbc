package explain

import (
	"bytes"
	"encoding/json/jsontext"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cachecast/cachecast/prompt"
)

// A volatileText is a kind of text that changes from request to request. Its
// pattern is also what the suggested move_to_end edit takes.
type volatileText struct {
	change Change
	// hint is in every match, once its digits are zeros. It spares most texts the pattern.
	hint    string
	pattern *regexp.Regexp
}

const (
	weekday = `(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?`
	month   = `(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*`
)

var volatile = []volatileText{
	{UUID, "-", regexp.MustCompile(`[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}`)},
	{Timestamp, "0000-00-00", regexp.MustCompile(`\d{4}-\d\d-\d\d[T ][\d:.+Z-]*[\dZ]`)},
	{Timestamp, "0000-00-00", regexp.MustCompile(`\d{4}-\d\d-\d\d`)},
	{Timestamp, "0:00", regexp.MustCompile(`\d\d?:\d\d(?::\d\d)?(?: [AP]M)?`)},
	{Timestamp, "0/0000", regexp.MustCompile(`\d\d?/\d\d?/\d{4}`)},
	{Timestamp, " 0000", regexp.MustCompile(weekday + month + ` \d\d?,? \d{4}`)},
	{Timestamp, " 0000", regexp.MustCompile(weekday + `\d\d? ` + month + `,? \d{4}`)},
	{Timestamp, "0000000000", regexp.MustCompile(`\b1\d{9,12}(?:\.\d+)?\b`)},
}

// A textChange is the first difference between two texts.
type textChange struct {
	change   Change
	offset   int // in characters
	excerpts Excerpts
}

func diffText(earlier, later string) textChange {
	at := commonPrefix(earlier, later)
	c := textChange{change: TextChanged, offset: utf8.RuneCountInString(later[:at])}
	c.excerpts.Earlier, _ = excerpt(earlier, at)
	c.excerpts.Later, _ = excerpt(later, at)
	if v, _ := volatileAt(later, at); v != nil {
		c.change = v.change
	} else if sameButForSpace(earlier[at:], later[at:]) {
		c.change = Whitespace
	} else if rearranged(earlier[at:], later[at:]) {
		c.change = TextReordered
	}
	return c
}

// rearranged reports whether two texts hold the same bytes in another order, over a
// stretch that is too long for that to be chance.
func rearranged(a, b string) bool {
	const shortest = 32
	if len(a) != len(b) || len(a)-commonSuffix(a, b) < shortest {
		return false
	}
	var counts [256]int
	for i := range len(a) {
		counts[a[i]]++
		counts[b[i]]--
	}
	return counts == [256]int{}
}

// sameJSON reports whether two texts are one JSON value, with its keys in two orders.
func sameJSON(earlier, later string) bool {
	if len(earlier) != len(later) {
		return false
	}
	a, b := jsontext.Value(earlier), jsontext.Value(later)
	sorted := jsontext.ReorderRawObjects(true)
	return a.Format(sorted) == nil && b.Format(sorted) == nil && bytes.Equal(a, b)
}

// volatileAt returns the kind of volatile text at a byte offset and where it
// ends, or nil and the offset.
func volatileAt(text string, at int) (*volatileText, int) {
	near, inside := excerpt(text, at)
	shape := strings.Map(zeroIfDigit, near)
	for i := range volatile {
		if !strings.Contains(shape, volatile[i].hint) {
			continue
		}
		for _, span := range volatile[i].pattern.FindAllStringIndex(near, -1) {
			if span[0] <= inside && inside < span[1] {
				return &volatile[i], at - inside + span[1]
			}
		}
	}
	return nil, at
}

// sampleOf returns the least hash of the stretches that start a long text's
// words, which a few edits seldom change. It returns 0 for a short text.
func sampleOf(text string) (least prompt.Hash) {
	const shortest, longest, size = 1 << 10, 8 << 10, 32
	if len(text) < shortest {
		return 0
	}
	for i := range min(len(text), longest) - size {
		if text[i] == ' ' || text[i] == '\n' {
			if h := prompt.HashString(text[i : i+size]); least == 0 || h < least {
				least = h
			}
		}
	}
	return least
}

func zeroIfDigit(r rune) rune {
	if '0' <= r && r <= '9' {
		return '0'
	}
	return r
}

// excerpt returns the text around a byte offset, and that offset within it.
func excerpt(s string, at int) (string, int) {
	const reach = 48 // bytes: enough for a UUID or a timestamp on either side
	start, end := runeStart(s, max(0, at-reach)), runeStart(s, min(len(s), at+reach))
	return s[start:end], at - start
}

func runeStart(s string, i int) int {
	for i > 0 && i < len(s) && !utf8.RuneStart(s[i]) {
		i--
	}
	return i
}

func sameButForSpace(a, b string) bool {
	for {
		a, b = strings.TrimLeftFunc(a, unicode.IsSpace), strings.TrimLeftFunc(b, unicode.IsSpace)
		n := commonPrefix(a, b)
		if n == 0 {
			return a == b
		}
		a, b = a[n:], b[n:]
	}
}

// commonPrefix returns the bytes in the whole characters that two texts start with.
func commonPrefix(a, b string) int {
	const stride = 64 // comparing strings is much faster than comparing their bytes
	n, limit := 0, min(len(a), len(b))
	for n+stride <= limit && a[n:n+stride] == b[n:n+stride] {
		n += stride
	}
	for n < limit && a[n] == b[n] {
		n++
	}
	return runeStart(b, n)
}

// commonSuffix returns the bytes in the whole characters that two texts end with.
func commonSuffix(a, b string) int {
	const stride = 64
	n, limit := 0, min(len(a), len(b))
	for n+stride <= limit && a[len(a)-n-stride:len(a)-n] == b[len(b)-n-stride:len(b)-n] {
		n += stride
	}
	for n < limit && a[len(a)-n-1] == b[len(b)-n-1] {
		n++
	}
	for n > 0 && !utf8.RuneStart(b[len(b)-n]) {
		n--
	}
	return n
}

// mostlyIn reports whether most of a few samples of a text occur in another, as
// they do when it has several small edits.
func mostlyIn(text, other string) bool {
	const samples, size, allowedMisses = 8, 32, 2
	misses := 0
	for i := 0; i < samples && misses <= allowedMisses; i++ {
		start := (2*i + 1) * (len(text) - size) / (2 * samples)
		if !strings.Contains(other, text[start:start+size]) {
			misses++
		}
	}
	return misses <= allowedMisses
}
