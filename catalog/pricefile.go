package catalog

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/cachecast/cachecast/internal/strictyaml"
)

// fileVersion is the version of the price file format.
const fileVersion = 1

// priceFile is the format of models.yaml and of users' price files.
type priceFile struct {
	Version int              `yaml:"version"`
	Date    string           `yaml:"date"`
	Sources *strictyaml.Node `yaml:"sources"`
	Models  *strictyaml.Node `yaml:"models"`
}

// A row adds or changes one model. What it leaves out stays as it was.
type row struct {
	Like *strictyaml.Node `yaml:"like"`
	change
	History       []*strictyaml.Node `yaml:"history"`
	LongContext   bool               `yaml:"long_context"`
	Regional      bool               `yaml:"regional"`
	Cache         Cache              `yaml:"cache"`
	Framing       Framing            `yaml:"framing"`
	Image         Image              `yaml:"image"`
	Limits        Limits             `yaml:"limits"`
	DefaultEffort string             `yaml:"default_effort"`
	Aliases       []string           `yaml:"aliases"`
	Sources       []string           `yaml:"sources"`
	SingleSource  bool               `yaml:"single_source"`
	Note          string             `yaml:"note"`
}

// WithPrices returns a catalog with the models of a price file added or
// changed, in the file's order. The data is UTF-8 YAML or JSON, in the format
// of docs/model.md.
func (c *Catalog) WithPrices(fileName string, data []byte) (*Catalog, error) {
	root, err := strictyaml.Parse(fileName, data)
	if err != nil {
		return nil, err
	}
	// The version comes first, since a later one may have other keys.
	if node := root.Get("version"); node != nil {
		var version int
		if err := node.Decode(&version); err != nil || version != fileVersion {
			return nil, node.Invalid("1, the only version that this release reads")
		}
	}
	var file priceFile
	if err := root.Decode(&file); err != nil {
		return nil, err
	}
	if file.Models == nil || len(file.Models.Pairs) == 0 {
		return nil, cmp.Or(file.Models, root).Errorf("no models; want a mapping such as models: {gpt-6.1-sol: {input: 1.6}}")
	}
	next := c.clone()
	next.date = cmp.Or(c.date, file.Date)
	if err := next.addSources(file.Sources); err != nil {
		return nil, err
	}
	lines := map[*Model]int{}
	for _, pair := range file.Models.Pairs {
		if i, ok := next.slot(pair); ok && lines[next.models[i]] != 0 {
			return nil, pair.Key.Errorf("%s is already set on line %d", next.models[i].Name, lines[next.models[i]])
		}
		m, err := next.addRow(pair)
		if err != nil {
			return nil, err
		}
		lines[m] = pair.Key.Line
	}
	return next, nil
}

func (c *Catalog) addSources(node *strictyaml.Node) error {
	if node == nil {
		return nil
	}
	for _, pair := range node.Pairs {
		if err := pair.Value.Want(strictyaml.Scalar); err != nil {
			return err
		}
		c.sources = append(c.sources, Source{pair.Key.Text, pair.Value.Text})
	}
	return node.Want(strictyaml.Mapping)
}

// slot returns the index of the model that a row replaces. An alias stands for
// its model, unless the row says that it is like another.
func (c *Catalog) slot(pair strictyaml.Pair) (int, bool) {
	name := normalize(pair.Key.Text)
	i, ok := c.index[name]
	return i, ok && (pair.Value.Get("like") == nil || normalize(c.models[i].Name) == name)
}

func (c *Catalog) addRow(pair strictyaml.Pair) (*Model, error) {
	name := strings.TrimSpace(pair.Key.Text)
	if !isName(name) {
		return nil, pair.Key.Invalid("a model's name")
	}
	m, err := c.base(pair)
	if err != nil {
		return nil, err
	}
	r := row{
		LongContext: m.LongContext, Regional: m.Regional, Cache: m.Cache, Framing: m.Framing, Image: m.Image,
		Limits: m.Limits, DefaultEffort: m.DefaultEffort, Note: m.Note,
	}
	if err := pair.Value.Decode(&r); err != nil {
		return nil, err
	}
	r.Cache.fillIn(m.Cache, pair.Value.Get("cache"))
	if err := r.check(pair.Value); err != nil {
		return nil, err
	}
	if r.Sources == nil {
		r.Sources = append(slices.Clone(m.Sources), pair.Key.File)
	}
	m.LongContext, m.Regional, m.Cache, m.Framing, m.Image = r.LongContext, r.Regional, r.Cache, r.Framing, r.Image
	m.Limits, m.DefaultEffort = r.Limits, r.DefaultEffort
	m.Sources, m.SingleSource, m.Note = r.Sources, r.SingleSource || m.SingleSource && r.Input == nil, r.Note
	if err := m.reprice(&r, pair.Key); err != nil {
		return nil, err
	}
	i, ok := c.slot(pair)
	if ok {
		m.Name, c.models[i] = c.models[i].Name, m
	} else {
		m.Name, i, c.models = name, len(c.models), append(c.models, m)
	}
	c.index[normalize(name)] = i
	return m, c.addAliases(i, r.Aliases, pair.Value.Get("aliases"))
}

func (c *Catalog) addAliases(model int, aliases []string, at *strictyaml.Node) error {
	for _, alias := range aliases {
		alias = normalize(alias)
		if !isName(alias) {
			return at.Errorf("an alias is %.80q; want a name", alias)
		}
		if i, ok := c.index[alias]; ok && i != model && normalize(c.models[i].Name) == alias {
			return at.Errorf("%s is a model of its own; to price it as another, give it a row with like", alias)
		}
		c.index[alias] = model
	}
	return nil
}

func isName(s string) bool { return s != "" && !strings.ContainsFunc(s, unicode.IsControl) }

// base returns a copy of the model that a row starts from.
func (c *Catalog) base(pair strictyaml.Pair) (*Model, error) {
	if err := pair.Value.Want(strictyaml.Mapping); err != nil {
		return nil, err
	}
	if like := pair.Value.Get("like"); like != nil {
		found, ok := c.Find(like.Text)
		if !ok {
			return nil, cmp.Or(like.Want(strictyaml.Scalar), like.Errorf("%w", c.Unknown(like.Text)))
		}
		// Another model's past and provenance say nothing about this one.
		m := *found
		m.Sources, m.SingleSource, m.Note = nil, false, ""
		m.Periods, m.current = []Period{{Always, found.Period(Latest).Tiers}}, 0
		return &m, nil
	}
	if found, ok := c.Find(pair.Key.Text); ok {
		m := *found
		return &m, nil
	}
	for _, key := range []string{"input", "cached", "output", "cache", "framing"} {
		if pair.Value.Get(key) == nil {
			const howToAdd = `to add a model, name the one that it caches like, as in "like: gpt-6.1-sol"`
			return nil, pair.Key.Errorf("%w (%s)", c.Unknown(pair.Key.Text), howToAdd)
		}
	}
	return &Model{Cache: Cache{Retention: MemoryOnly}, Limits: Limits{ChatTools: ChatToolsAlways}, Periods: []Period{{From: Always}}}, nil
}

// fillIn sets the parameters that a row leaves out, where they depend on others
// that it changed. given is nil if the row has no cache.
func (c *Cache) fillIn(old Cache, given *strictyaml.Node) {
	if c.Breakpoints && !old.Breakpoints && given.Get("leading_write") == nil {
		c.LeadingWrite = true
	}
	if c.Interval != old.Interval && given.Get("write_interval") == nil {
		c.WriteInterval = 0
	}
}

// check refuses parameters that the engine could not run with.
func (r *row) check(node *strictyaml.Node) error {
	const most = 100_000 // tokens; far above any real parameter
	cache, image := cmp.Or(node.Get("cache"), node), cmp.Or(node.Get("image"), node)
	switch {
	case !slices.Contains([]Framing{FramingGPT4o, FramingOSeries, FramingGPT5, FramingGPT51}, r.Framing):
		return node.Get("framing").Invalid("gpt-4o, o-series, gpt-5 or gpt-5.1")
	case !slices.Contains([]Retention{MemoryOnly, ExtendedDefault, ExtendedOnly}, r.Cache.Retention):
		return cache.Get("retention").Invalid("in_memory, 24h_default or 24h_only")
	case r.Cache.Interval != 0 && (r.Cache.Interval < ReadRounding || r.Cache.Interval > most):
		return cache.Get("interval").Invalid("0, or from 128 to 100000 tokens")
	case r.Cache.Hidden < 0 || r.Cache.Hidden >= max(r.Cache.Interval, r.Cache.WriteInterval, 1):
		return cache.Errorf("hidden is %d; want 0, or fewer tokens than interval", r.Cache.Hidden)
	case r.Cache.WriteInterval != 0 && (r.Cache.Interval == 0 || r.Cache.WriteInterval < 0 || r.Cache.WriteInterval%r.Cache.Interval != 0):
		return cache.Errorf("write_interval is %d; want 0, or a multiple of interval", r.Cache.WriteInterval)
	case r.Limits.MaxInput < 0:
		return node.Get("limits").Get("max_input").Invalid("a number of tokens, or 0 for no limit")
	case !slices.Contains([]ChatTools{ChatToolsAlways, ChatToolsWithoutReasoning, ChatToolsNever}, r.Limits.ChatTools):
		return node.Get("limits").Get("chat_tools").Invalid("always, without_reasoning or never")
	case r.Cache.Breakpoints && r.Cache.Interval != 0:
		return cache.Errorf("a model has breakpoints or an interval, not both; set interval: 0 or breakpoints: false")
	case min(r.Image.Base, r.Image.Tile) < 0, max(r.Image.Base, r.Image.Tile) > most, r.Image.PatchFactor < 0, r.Image.PatchFactor > 100:
		return image.Errorf("image is out of range; want base and tile from 0 to %d, and patch_factor from 0 to 100", most)
	case r.Image.Tile != 0 && r.Image.PatchFactor != 0:
		return image.Errorf("an image has tiles or patches, not both; set tile or patch_factor to 0")
	}
	return nil
}
