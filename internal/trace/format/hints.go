package format

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/jsontree"
	"github.com/cachecast/cachecast/internal/rawjson"
)

// placeHint returns the flags that would make a line readable.
func (e *envelope) placeHint() string {
	if len(findPath(e.line, 0, isPrompt)) > 1 || len(findPath(e.line, 0, isInputCount)) > 1 {
		if flags := e.missingFlags(); flags != "" {
			return "try " + flags
		}
	}
	return "say where the body is with --field request=PATH, or where the counts are with --field input_tokens=PATH"
}

// missingFlags returns the --field flags for what the line seems to hold in a
// place where it was not read, or "".
func (e *envelope) missingFlags() string {
	var flags []string
	suggest := func(f field, path []string) {
		if len(path) > 0 && !e.fields.mapped[f] {
			flags = append(flags, "--field "+shellWord(f.name()+"="+strings.Join(path, ".")))
		}
	}
	if !hasPrompt(e.r) && !e.body.hasInput {
		suggest(requestField, parent(findPath(e.line, 0, isPrompt)))
	}
	if !e.r.Response.Usage.Input.Known {
		if usage := parent(findPath(e.line, 0, isInputCount)); len(usage) > 1 && usage[len(usage)-1] == "usage" {
			suggest(responseField, parent(usage))
		} else {
			suggest(usageField, usage)
		}
	}
	if e.found[timeField].value == nil && Untimed(e.r) {
		suggest(timeField, findPath(e.line, 0, isDate))
	}
	return strings.Join(flags, " ")
}

func isPrompt(key, value []byte) bool {
	kind := rawjson.KindOf(value)
	return (string(key) == "messages" || string(key) == "input") && (kind == rawjson.KindArray || kind == rawjson.KindString)
}

func isInputCount(key, _ []byte) bool { return lookUp(key).field == inputTokensField }

// isDate takes a number for a time only under a name that suggests one.
func isDate(key, value []byte) bool {
	t, err := ParseTime(value)
	return err == nil && t >= FirstDate && (bytes.ContainsRune(value, ':') || timeName.Match(key))
}

var timeName = regexp.MustCompile(`(?i)time|date|epoch|when|(^|_)(at|ts?)$`)

// findPath returns the keys that lead to the first member that matches, in an
// object or in those inside it, or nil.
func findPath(object []byte, depth int, matches func(key, value []byte) bool) (path []string) {
	const deepest = 5
	// Broken JSON in a string merely ends the search.
	_, _ = rawjson.Object(object, func(key, rest []byte) (int, error) {
		if path != nil || depth == deepest {
			return 0, nil
		}
		value, n, err := rawjson.Raw(rest)
		if inner := jsontree.Object(value); inner != nil {
			path = findPath(inner, depth+1, matches)
		}
		if path != nil || err == nil && matches(key, value) {
			path = slices.Insert(path, 0, string(key))
		}
		return n, err
	})
	return path
}

func parent(path []string) []string { return path[:max(len(path)-1, 0)] }

var plainWord = regexp.MustCompile(`^[\w.=@/-]{1,200}$`)

// shellWord quotes a word from a log unless it is plain.
func shellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.Trim(fmt.Sprintf("%.200q", strings.ReplaceAll(word, "'", "")), `"`) + "'"
}
