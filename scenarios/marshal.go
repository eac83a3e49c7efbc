package scenarios

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/replay"
)

// Marshal returns the scenario as the text of a file to be saved at path, with
// its logs and price files relative to that. It is for scenarios over logs.
func (s *Scenario) Marshal(path string) ([]byte, error) {
	if len(s.Logs) == 0 || slices.Contains(s.Logs, "-") {
		return nil, errors.New("a scenario file must name its logs; save standard input to a file first")
	}
	if s.Against != nil {
		return nil, errors.New("a scenario file cannot hold a saved summary")
	}
	if err := s.Validate(); err != nil {
		return nil, err
	}
	w := &fileWriter{folder: filepath.Dir(path)}
	w.line("version: %d", version)
	w.optional("name", s.Name)
	w.optional("description", s.Description)
	w.line("traffic:\n  logs: %s", list(w.relative(s.Logs)))
	if len(s.Settings) > 0 {
		w.line("settings: %s", w.mapping(s.Settings))
	}
	w.variants(s.Variants)
	if s.Allow != (Allowances{}) {
		w.line("allow: {rejected: %s, left_out: %s}", s.Allow.Rejected, s.Allow.LeftOut)
	}
	w.line("assert:")
	for _, assertion := range s.Assert {
		w.line("  - %s", scalar(assertion, plainLine))
	}
	return w.text, w.err
}

// A fileWriter lays a scenario out as a person would: a variant or part a line.
type fileWriter struct {
	folder string
	text   []byte
	err    error
}

func (w *fileWriter) line(format string, args ...any) {
	w.text = fmt.Appendf(w.text, format+"\n", args...)
}

func (w *fileWriter) optional(key, value string) {
	if value != "" {
		w.line("%s: %s", key, scalar(value, plainLine))
	}
}

func (w *fileWriter) variants(variants []replay.Variant) {
	if len(variants) > 0 {
		w.line("variants:")
	}
	for _, v := range variants {
		if len(v.Parts) == 0 {
			w.line("  %s: %s", v.Name, w.mapping(v.Settings))
			continue
		}
		// The first of a list is read as Settings, which with "only" act as a part does.
		w.line("  %s:", v.Name)
		if len(v.Settings) > 0 || v.Parts[0]["only"] == "" {
			w.line("    - %s", w.mapping(v.Settings))
		}
		for _, part := range v.Parts {
			w.line("    - %s", w.mapping(part))
		}
	}
}

func (w *fileWriter) mapping(settings replay.Settings) string {
	settings = replay.Settings{}.With(settings) // under their own names
	var pairs []string
	for _, d := range plan.Definitions() {
		value, ok := settings[d.Name]
		switch values := strings.Split(value, "\n"); {
		case !ok:
		case d.Name == "prices":
			pairs = append(pairs, d.Name+": "+list(w.relative(values)))
		case d.Repeats && len(values) > 1:
			pairs = append(pairs, d.Name+": "+list(values))
		default:
			pairs = append(pairs, d.Name+": "+scalar(value, plainWord))
		}
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

// relative spells paths from the file's folder, the same on every system.
func (w *fileWriter) relative(paths []string) (spelled []string) {
	for _, path := range paths {
		folder, errFolder := filepath.Abs(w.folder)
		path, errPath := filepath.Abs(path)
		w.err = errors.Join(w.err, errFolder, errPath)
		if near, err := filepath.Rel(folder, path); err == nil { // there is none across drives
			path = near
		}
		spelled = append(spelled, filepath.ToSlash(path))
	}
	return spelled
}

// These match text that needs no quotes, inside brackets and at the end of a line.
var (
	plainWord = regexp.MustCompile(`^(\w|\.\./)[\w./+=@-]*$`)
	plainLine = regexp.MustCompile(`^\w([\w ./+=@<>*(),%$-]*[\w.)%])?$`)
)

// scalar quotes text unless it is plain. Go's escapes are YAML's too.
func scalar(text string, plain *regexp.Regexp) string {
	if plain.MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(text)
}

func list(values []string) string {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = scalar(value, plainWord)
	}
	return "[" + strings.Join(words, ", ") + "]"
}
