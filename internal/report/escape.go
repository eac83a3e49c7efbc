package report

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Printable replaces what could drive a terminal, or reorder its text, with Go
// escapes. It keeps line breaks.
func Printable(s string) string { return escapeControls(s, "\n", goEscape) }

// OneLine is like Printable, but escapes line breaks too.
func OneLine(s string) string { return escapeControls(s, "", goEscape) }

// PrintableJSON escapes the controls that an encoder lets
// through. A parser reads the same values as before.
func PrintableJSON(s string) string {
	return escapeControls(s, "\n", func(r rune) string { return fmt.Sprintf(`\u%04x`, r) })
}

// PrintableXML does the same for XML.
func PrintableXML(s string) string {
	return escapeControls(s, "\n", func(r rune) string { return fmt.Sprintf("&#x%X;", r) })
}

func goEscape(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") }

func escapeControls(s, keep string, escape func(rune) string) string {
	if IsPlainASCII(s) { // this runs on each row of a call-by-call report
		return s
	}
	var b strings.Builder
	for _, r := range s {
		isControl := (r < ' ' || r > '~') && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
		if isControl && !strings.ContainsRune(keep, r) {
			b.WriteString(escape(r))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// IsPlainASCII reports whether s has nothing but printable ASCII.
func IsPlainASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' })
}
