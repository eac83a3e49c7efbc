package scenarios

import (
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"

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
	file := writtenFile{
		Version: version, Name: s.Name, Description: s.Description, Settings: w.mapping(s.Settings), Assert: s.Assert,
	}
	file.Traffic.Logs = w.relative(s.Logs)
	for _, v := range s.Variants {
		file.Variants = append(file.Variants, yaml.MapItem{Key: v.Name, Value: w.variant(v)})
	}
	if s.Allow != (Allowances{}) {
		file.Allow = map[string]string{"rejected": s.Allow.Rejected.String(), "left_out": s.Allow.LeftOut.String()}
	}
	text, err := yaml.MarshalWithOptions(file, yaml.IndentSequence(true), yaml.CustomMarshaler(scalar))
	return text, errors.Join(w.err, err)
}

type writtenFile struct {
	Version     int    `yaml:"version"`
	Name        string `yaml:"name,omitempty"`
	Description string `yaml:"description,omitempty"`
	Traffic     struct {
		Logs []string `yaml:"logs"`
	} `yaml:"traffic"`
	Settings yaml.MapSlice     `yaml:"settings,omitempty"`
	Variants yaml.MapSlice     `yaml:"variants,omitempty"`
	Allow    map[string]string `yaml:"allow,omitempty"`
	Assert   []string          `yaml:"assert"`
}

// A fileWriter spells settings for a file in some folder.
type fileWriter struct {
	folder string
	err    error
}

func (w *fileWriter) variant(v replay.Variant) any {
	if len(v.Parts) == 0 {
		return w.mapping(v.Settings)
	}
	var parts []yaml.MapSlice
	// The first of a list is read as Settings, which with "only" act as a part does.
	if len(v.Settings) > 0 || v.Parts[0]["only"] == "" {
		parts = append(parts, w.mapping(v.Settings))
	}
	for _, part := range v.Parts {
		parts = append(parts, w.mapping(part))
	}
	return parts
}

func (w *fileWriter) mapping(settings replay.Settings) (pairs yaml.MapSlice) {
	settings = replay.Settings{}.With(settings) // under their own names
	for _, d := range plan.Definitions() {
		value, ok := settings[d.Name]
		switch values := strings.Split(value, "\n"); {
		case !ok:
		case d.Name == "prices":
			pairs = append(pairs, yaml.MapItem{Key: d.Name, Value: w.relative(values)})
		case d.Repeats && len(values) > 1:
			pairs = append(pairs, yaml.MapItem{Key: d.Name, Value: values})
		default:
			pairs = append(pairs, yaml.MapItem{Key: d.Name, Value: value})
		}
	}
	return pairs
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

// plain matches text that needs no quotes.
var plain = regexp.MustCompile(`^(\w|\.\./)([\w ./+=@<>*(),%$-]*[\w.)%])?$`)

// scalar quotes text unless it is plain. The library's own choice would lose tabs.
func scalar(text string) ([]byte, error) {
	if plain.MatchString(text) && !strings.EqualFold(text, "null") {
		return []byte(text), nil
	}
	return strconv.AppendQuote(nil, text), nil // Go's escapes are YAML's too
}
