package catalog

import (
	_ "embed" // for the built-in price file
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cachecast/cachecast/internal/suggest"
)

//go:embed models.yaml
var builtIn []byte

// A Catalog is a set of models and their names. It is immutable, and so safe
// for concurrent use; callers must not change the models that it returns.
type Catalog struct {
	date    string
	sources []Source
	models  []*Model
	index   map[string]int // into models, by lower-case name or alias
}

// A Source is a place where prices were read.
type Source struct {
	Key         string `json:"key"`
	Description string `json:"description"`
}

var defaultCatalog = sync.OnceValue(func() *Catalog {
	c, err := loadBuiltIn()
	if err != nil {
		panic(err)
	}
	return c
})

func loadBuiltIn() (*Catalog, error) {
	return (&Catalog{index: map[string]int{}}).WithPrices("models.yaml", builtIn)
}

// Default returns the built-in catalog.
func Default() *Catalog { return defaultCatalog() }

// Date says when the built-in prices were collected, such as "2026-12".
func (c *Catalog) Date() string { return c.date }

// Sources explains the keys in [Model.Sources].
func (c *Catalog) Sources() []Source { return slices.Clone(c.sources) }

// Models returns the built-in models, newest first, and then those added.
func (c *Catalog) Models() []*Model { return slices.Clone(c.models) }

// Names returns the names of the models, in the order of Models.
func (c *Catalog) Names() []string {
	names := make([]string, len(c.models))
	for i, m := range c.models {
		names[i] = m.Name
	}
	return names
}

// Aliases returns the other names that are listed for a model, sorted.
func (c *Catalog) Aliases(m *Model) []string {
	var aliases []string
	for name, i := range c.index {
		if c.models[i] == m && name != normalize(m.Name) {
			aliases = append(aliases, name)
		}
	}
	slices.Sort(aliases)
	return aliases
}

// Find returns the model that a request names, in any letter case. A name that
// is not listed is tried without its snapshot date and its gateway's prefix.
// Every name of a model gives the same pointer.
func (c *Catalog) Find(name string) (*Model, bool) {
	i, ok := c.find(name)
	if !ok {
		return nil, false
	}
	return c.models[i], true
}

func (c *Catalog) find(name string) (int, bool) {
	if i, ok := c.index[name]; ok {
		return i, true
	}
	name = normalize(name)
	bare := withoutGateway(name)
	// A snapshot with a row of its own comes before any undated name.
	for _, candidate := range [...]string{name, bare, undated(name), undated(bare)} {
		if i, ok := c.index[candidate]; ok {
			return i, true
		}
	}
	return 0, false
}

func normalize(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// withoutGateway strips the route that a gateway puts ahead of a name, as in
// "azure/eu/gpt-5.4" and Bedrock's "us.openai.gpt-5.4".
func withoutGateway(name string) string {
	name = name[strings.LastIndexByte(name, '/')+1:]
	if _, model, ok := strings.Cut(name, "openai."); ok {
		return model
	}
	return name
}

// undated strips the date from a snapshot's name.
func undated(name string) string {
	const suffix = "-" + time.DateOnly
	if cut := len(name) - len(suffix); cut > 0 && name[cut] == '-' {
		if _, err := time.Parse(suffix, name[cut:]); err == nil {
			return name[:cut]
		}
	}
	return name
}

// WithAlias returns a catalog in which from names the model that to names now,
// whatever from meant before.
func (c *Catalog) WithAlias(from, to string) (*Catalog, error) {
	if normalize(from) == "" {
		return nil, errors.New("an alias needs a name; want FROM=TO")
	}
	i, ok := c.find(to)
	if !ok {
		return nil, c.Unknown(to)
	}
	next := c.clone()
	next.index[normalize(from)] = i
	return next, nil
}

// Unknown returns the error for a name that Find does not know, with a suggestion.
func (c *Catalog) Unknown(name string) error {
	return fmt.Errorf("unknown model %.80q; %s", name, suggest.Hint(name, c.Names()))
}

// Meant returns the model that an unknown name spells, but for its punctuation or
// a gateway's prefix. It is a guess to show, never one to price by.
func (c *Catalog) Meant(name string) (*Model, bool) {
	name = normalize(name[strings.LastIndexAny(name, "/:")+1:])
	if m, ok := c.Find(name); ok {
		return m, true
	}
	bare := strings.NewReplacer("-", "", "_", "", ".", "", " ", "").Replace
	for _, known := range slices.Sorted(maps.Keys(c.index)) {
		if bare(known) == bare(name) {
			return c.Find(known)
		}
	}
	return nil, false
}

func (c *Catalog) clone() *Catalog {
	return &Catalog{c.date, slices.Clone(c.sources), slices.Clone(c.models), maps.Clone(c.index)}
}
