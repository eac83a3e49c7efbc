package scenarios

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/settingsfile"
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
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	var variants settingsfile.Pairs
	for _, v := range s.Variants {
		var parts []settingsfile.Mapping
		// The first of a list is read as Settings, which with "only" act as a part does.
		if len(v.Settings) > 0 || len(v.Parts) == 0 || v.Parts[0][edit.OnlyName] == "" {
			parts = append(parts, relativeSettings(folder, v.Settings))
		}
		for _, part := range v.Parts {
			parts = append(parts, relativeSettings(folder, part))
		}
		variants = append(variants, v.Name, parts)
	}
	return settingsfile.Marshal(struct {
		Version     int                  `yaml:"version"`
		Name        string               `yaml:"name,omitempty"`
		Description string               `yaml:"description,omitempty"`
		Traffic     map[string][]string  `yaml:"traffic"`
		Settings    settingsfile.Mapping `yaml:"settings,omitempty"`
		Variants    settingsfile.Pairs   `yaml:"variants,omitempty"`
		Allow       Allowances           `yaml:"allow,omitempty"`
		Assert      []string             `yaml:"assert"`
	}{
		version, s.Name, s.Description, map[string][]string{"logs": relativePaths(folder, s.Logs)},
		relativeSettings(folder, s.Settings), variants, s.Allow, s.Assert,
	})
}

func relativeSettings(folder string, settings replay.Settings) settingsfile.Mapping {
	text := plan.Text{}.With(plan.Text(settings))
	if paths := text.Values(plan.Prices.Definition); paths != nil {
		text[plan.Prices.Name] = strings.Join(relativePaths(folder, paths), "\n")
	}
	return settingsfile.Mapping(text)
}

// relativePaths writes paths from an absolute folder, the same on every system.
func relativePaths(folder string, paths []string) (relative []string) {
	for _, path := range paths {
		if whole, err := filepath.Abs(path); err == nil {
			path = whole
		}
		if near, err := filepath.Rel(folder, path); err == nil { // there is none across drives
			path = near
		}
		relative = append(relative, filepath.ToSlash(path))
	}
	return relative
}
