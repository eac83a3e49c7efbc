package view

import (
	"regexp"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/report"
)

// Traffic is some logs, and the settings that they were replayed with.
type Traffic struct {
	Paths    []string
	Settings plan.Text
}

// tryLine returns a command for a shell that tests a fix on the traffic. Where no short
// command could name the logs, it says what to add to one.
func (t Traffic) tryLine(try string) report.Document {
	const mostPaths = 8
	if try == "" {
		return nil
	}
	var flags []string
	for _, d := range plan.Definitions() {
		if values, ok := t.Settings[d.Name]; ok {
			for value := range strings.SplitSeq(values, "\n") {
				flags = append(flags, "--"+d.Flag()+"="+value)
			}
		}
	}
	flags = append(flags, "--try", try)
	if len(t.Paths) == 0 || len(t.Paths) > mostPaths || slices.Contains(t.Paths, "-") {
		return report.Document{report.Paragraph("To see that, give the same log to cachecast compare, with " + shellWords(flags))}
	}
	return report.Document{report.Code("cachecast compare " + shellWords(slices.Concat(t.Paths, flags)))}
}

// plainWord matches what a shell leaves as it is.
var plainWord = regexp.MustCompile(`^[\w./-][\w./=:+,@-]*$`)

func shellWords(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			quoted[i] = shellQuote(word)
		}
	}
	return strings.Join(quoted, " ")
}

// shellQuote makes any text one word for a POSIX shell.
func shellQuote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
