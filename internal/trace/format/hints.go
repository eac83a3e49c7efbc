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
	if e.missingCall() != nil {
		return "try " + e.missingFlags()
	}
	return "say where the body is with --field request=PATH, or where the counts are with --field input_tokens=PATH, " +
		"or uncached_tokens=PATH if that count leaves out cached tokens"
}

// missingFlags returns the --field flags for what the line seems to hold in a
// place where it was not read, or "".
func (e *envelope) missingFlags() string {
	flags := e.missingCall()
	if e.found[timeField].value == nil && Untimed(e.r) {
		flags = e.appendFlag(flags, timeField, findPath(e.line, 0, isDate))
	}
	return strings.Join(flags, " ")
}

// missingCall returns the flags for a body or usage that was not read.
func (e *envelope) missingCall() (flags []string) {
	if !hasPrompt(e.r) && !e.body.hasInput {
		flags = e.appendFlag(flags, requestField, findPath(e.line, 0, isBody))
	}
	u := &e.r.Response.Usage
	if u.Input.Known {
		return flags
	}
	usage := parent(findPath(e.line, 0, isCount(inputTokensField)))
	if len(usage) == 0 && !u.Output.Known {
		usage = parent(findPath(e.line, 0, isCount(outputTokensField)))
	}
	if len(usage) > 1 && usage[len(usage)-1] == "usage" {
		return e.appendFlag(flags, responseField, parent(usage))
	}
	return e.appendFlag(flags, usageField, usage)
}

func (e *envelope) appendFlag(flags []string, f field, path []string) []string {
	if len(path) == 0 || e.fields.mapped[f] {
		return flags
	}
	return append(flags, "--field "+shellWord(f.name()+"="+strings.Join(path, ".")))
}

// isBody tells a request from other things that have an input, such as a tool's call.
func isBody(_, value []byte) bool {
	body, _, _ := jsontree.Read(jsontree.Object(value), 1)
	return holdsMessages(body.Get("messages", "input").Open(2)) || body.Get("input") != nil && body.Get("model") != nil
}

func isCount(f field) func(key, value []byte) bool {
	return func(key, value []byte) bool { return lookUp(key).field == f && jsontree.Leaf(value).Number() > 0 }
}

// isDate takes a number for a time only under a name that suggests one.
func isDate(key, value []byte) bool {
	t, err := parseTime(value)
	return err == nil && t >= FirstDate && (bytes.ContainsRune(value, ':') || timeName.Match(key))
}

var (
	timeName = regexp.MustCompile(`(?i)time|date|epoch|when|(^|_)(at|ts?)$`)
	// runningTotal matches the name of counts that are not one call's.
	runningTotal = regexp.MustCompile(`(?i)total|cumulative`)
)

// findPath returns the keys that lead to the first member that matches, in an
// object or in those inside it, or nil.
func findPath(object []byte, depth int, matches func(key, value []byte) bool) (path []string) {
	const deepest = 5
	// Broken JSON in a string merely ends the search.
	_, _ = rawjson.Object(object, func(key, rest []byte) (int, error) {
		if path != nil || depth == deepest || runningTotal.Match(key) {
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
