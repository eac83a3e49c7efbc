package run

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/field"
	"github.com/cachecast/cachecast/internal/trace"
	"github.com/cachecast/cachecast/sim"
)

const (
	defaultInterval = 5 * time.Second
	inferShared     = -1 // config.sharedPrefix when the user gave none
)

// A config is settings, parsed.
type config struct {
	read         trace.Options
	sharedPrefix int
	engine       sim.Config
	where        field.Filter
	warmup       time.Duration
	by           []field.Field
	edits        []edit.Part
}

// configure parses settings. It leaves edits to configureVariant.
func configure(given Settings) (*config, error) {
	s := Settings{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if err := s.Set(name, given[name]); err != nil {
			return nil, err
		}
	}
	c := &config{
		read:         trace.Options{Interval: defaultInterval, Fields: map[string]string{}},
		sharedPrefix: inferShared,
		engine:       sim.DefaultConfig(),
	}
	for _, d := range Definitions() {
		text, ok := s[d.Name]
		if !ok {
			continue
		}
		values := []string{text}
		if d.Repeats {
			values = strings.Split(text, "\n")
		}
		for _, value := range values {
			if err := d.apply(c, value); err != nil {
				return nil, &SettingError{d.Name, value, err}
			}
		}
		c.read.KeepText = c.read.KeepText || d.needsText
	}
	return c, nil
}

// configureVariant parses a variant over the settings of its log.
func configureVariant(base Settings, v Variant) (*config, error) {
	base, own := Settings{}.With(base), Settings{}.With(v.Settings)
	c, err := configure(base.With(own))
	if err != nil {
		return nil, err
	}
	if err := requireKinds(own, "is fixed when the log is read, so a variant cannot change it", Pricing, Engine, Counting, Edit); err != nil {
		return nil, err
	}
	// The base's edits keep their own "only". An edit of all the traffic
	// replaces the base's of the same name.
	inherited := editsOf(base)
	if own["only"] == "" {
		maps.DeleteFunc(inherited, func(name, _ string) bool { _, replaced := own[name]; return replaced })
	}
	parts := []Settings{inherited, own}
	for _, part := range v.Parts {
		part = Settings{}.With(part)
		parsed, err := configure(base.With(own).With(part))
		if err != nil {
			return nil, err
		}
		if err := requireKinds(part, "applies to the whole traffic, not to a part", Edit); err != nil {
			return nil, err
		}
		parts, c.read.KeepText = append(parts, part), c.read.KeepText || parsed.read.KeepText
	}
	for _, s := range parts {
		part, err := parsePart(s, c.engine.Catalog)
		if err != nil {
			return nil, err
		}
		c.edits = append(c.edits, part)
	}
	return c, nil
}

// requireKinds returns an error if s has a setting of another kind.
func requireKinds(s Settings, why string, kinds ...Kind) error {
	for _, d := range Definitions() {
		if value, ok := s[d.Name]; ok && !slices.Contains(kinds, d.Kind) {
			return &SettingError{d.Name, value, fmt.Errorf("it %s", why)}
		}
	}
	return nil
}

func parsePart(s Settings, c *catalog.Catalog) (part edit.Part, err error) {
	if only, ok := s[edit.OnlyName]; ok {
		part.Only, err = edit.ParseOnly(strings.Split(only, "\n"), c)
		if err != nil {
			return part, &SettingError{edit.OnlyName, only, err}
		}
	}
	for _, d := range edit.All() {
		text, ok := s[d.Name]
		if !ok {
			continue
		}
		values := []string{text}
		if d.Repeats {
			values = strings.Split(text, "\n")
		}
		for _, value := range values {
			e, err := d.Parse(value, c)
			if err != nil {
				return part, &SettingError{d.Name, value, err}
			}
			part.Edits = append(part.Edits, e)
		}
	}
	return part, nil
}

func editsOf(s Settings) Settings {
	part := Settings{}
	for _, d := range Definitions() {
		if value, ok := s[d.Name]; ok && d.Kind == Edit {
			part[d.Name] = value
		}
	}
	return part
}

// EngineConfig returns the engine's configuration under some settings, with the
// catalog that their prices and aliases make.
func EngineConfig(s Settings) (sim.Config, error) {
	c, err := configure(s)
	if err != nil {
		return sim.Config{}, err
	}
	return c.engine, nil
}
