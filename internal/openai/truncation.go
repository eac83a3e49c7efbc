package openai

import (
	"bytes"
	"math/bits"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// markBytes is the most that a logger's mark takes.
const markBytes = 80

var (
	// markWords spare most texts the patterns.
	markWords = []string{"truncated", "redacted", "omitted", "masked", "hidden", "filtered", "removed", " more ", "***"}
	// placeholder matches a text that is nothing but a mark, such as "<redacted>".
	placeholder = regexp.MustCompile(`^(\*{3,}|(redacted|truncated)[\w-]*|` +
		`[\[<({*_]+[\w ]*?(truncated|redacted|omitted|masked|hidden|filtered|removed)[^\n]*[\]>)}*_])$`)
	// finalMark matches the end of a text such as "a...[truncated]" or "a… 900 more characters".
	finalMark = regexp.MustCompile(`(\.\.\.|…)[\w +]{0,24}(truncated|omitted|more (chars|characters|bytes))[\w .…]{0,24}$|` +
		`[\[<(][\w .…+]*(truncated|omitted|more (chars|characters|bytes))[^\n\]>)]*[\]>)][ .…]*$`)
	// aside matches the end of prose such as "(double precision is omitted)". A logger gives a count or an ellipsis.
	aside = regexp.MustCompile(`(^|[^.… ]|[^.]\.) *\([a-z_ ]+ omitted[a-z_ ]*\)[ .]*$`)
)

// looksTruncated reports whether a text has the look of one that a logger cut
// or hid. A prompt may speak of such marks, so one counts only where it ends or
// replaces the text, but for LiteLLM's, which cuts out the middle.
func looksTruncated(text []byte) bool {
	if n := len(text); n > 0 && text[n-1] <= ' ' { // few do, and trimming takes long to set up
		text = bytes.TrimRight(text, " \r\n")
	}
	if head, ok := cutEllipsis(text); ok && (isLimit(utf8.RuneCount(head)) || isLimit(utf8.RuneCount(text))) {
		return true
	}
	if len(text) > markBytes && bytes.Contains(text, []byte("(litellm_truncated")) {
		return true
	}
	end := text[max(len(text)-markBytes, 0):]
	if !mayBeMark(end) {
		return false
	}
	lower := bytes.ToLower(end)
	if !slices.ContainsFunc(markWords, func(word string) bool { return bytes.Contains(lower, []byte(word)) }) {
		return false
	}
	return finalMark.Match(lower) && !aside.Match(lower) || len(text) <= markBytes && placeholder.Match(lower)
}

// mayBeMark is a quick test that most texts fail: a mark closes a bracket, has an ellipsis or is one word.
func mayBeMark(end []byte) bool {
	return len(end) > 0 && strings.IndexByte("]>)}*_", end[len(end)-1]) >= 0 || bytes.IndexByte(end, ' ') < 0 ||
		bytes.Contains(end, []byte("...")) || bytes.Contains(end, []byte("…"))
}

func cutEllipsis(text []byte) (head []byte, found bool) {
	head, found = bytes.CutSuffix(text, []byte("..."))
	if found {
		return head, true
	}
	return bytes.CutSuffix(text, []byte("…"))
}

// isLimit reports whether a length is one that a programmer would choose as a limit.
func isLimit(n int) bool { return n >= 100 && (n%100 == 0 || bits.OnesCount(uint(n)) == 1) }
