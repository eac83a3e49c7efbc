// Package catalog holds models, their prices and their cache parameters, as data.
package catalog

// A Model is one row of the catalog. It is immutable once loaded.
type Model struct {
	Name    string
	Cache   Cache
	Framing Framing
	Image   Image
	Limits  Limits
	// DefaultEffort is the reasoning effort of a request that names none (P3,
	// observed), or "" if it is not known or the model does not reason.
	DefaultEffort string

	// LongContext and Regional say whether those surcharges apply (B3).
	LongContext, Regional bool
	// Periods holds the prices through time, oldest first, with no gaps.
	Periods []Period
	// Sources says where the prices came from: keys of [Catalog.Sources], and the
	// names of the price files that changed them.
	Sources []string
	// SingleSource says that the standard prices were seen in one place only.
	SingleSource bool
	Note         string

	current int // index of the period in force on the catalog's date
}

// Cache says how a model caches prompts.
type Cache struct {
	// Breakpoints is true from gpt-5.6: prefixes end at breakpoints. Older models
	// cache on a grid instead.
	Breakpoints bool `yaml:"breakpoints" json:"breakpoints"`
	// LeadingWrite says that implicit mode also writes the end of the leading
	// developer block (W2). LeadingWriteAssumed says that no recording of this
	// model's generation shows whether it does.
	LeadingWrite        bool `yaml:"leading_write" json:"leading_write"`
	LeadingWriteAssumed bool `yaml:"leading_write_assumed" json:"leading_write_assumed"`
	// LateInstructions says that top-level instructions render after the input
	// and are never cached (P2, observed).
	LateInstructions bool `yaml:"late_instructions" json:"late_instructions"`
	// KeepsReasoning says that reasoning from earlier turns stays in the prompt.
	KeepsReasoning bool `yaml:"keeps_reasoning" json:"keeps_reasoning"`
	// EffortUpdates says that a configuration_update item is accepted.
	EffortUpdates bool `yaml:"effort_updates" json:"effort_updates"`
	// An older model's boundaries fall every Interval tokens, counted from a
	// hidden prefix of Hidden tokens (O1). With no Interval it caches nothing.
	Interval int `yaml:"interval" json:"interval"`
	Hidden   int `yaml:"hidden" json:"hidden"`
	// WriteInterval, if not 0, is a multiple of Interval. Only boundaries that far
	// apart, counted from the first after the hidden prefix, are always written (O1).
	WriteInterval int       `yaml:"write_interval" json:"write_interval"`
	Retention     Retention `yaml:"retention" json:"retention"`
}

// BillsWrites reports whether a write costs more than ordinary input (B1, O2).
func (c *Cache) BillsWrites() bool { return c.Breakpoints }

// RefusesInMemory reports whether a request for "in_memory" retention gets a 400 (V1).
func (c *Cache) RefusesInMemory() bool { return c.Breakpoints || c.Retention == ExtendedOnly }

// AlwaysWrites reports whether an older model writes its boundary at a position
// even when the prompt goes on past the next one (O1).
func (c *Cache) AlwaysWrites(position int) bool {
	return c.WriteInterval == 0 || (position+c.Hidden-c.Interval)%c.WriteInterval == 0
}

// Minimum returns the shortest prefix that is cached, or 0 if none is (L2, O1).
func (c *Cache) Minimum() int {
	switch {
	case c.Breakpoints:
		return MinimumPrefix
	case c.Interval == 0:
		return 0
	}
	return (MinimumPrefix+c.Hidden+c.Interval-1)/c.Interval*c.Interval - c.Hidden
}

// Retention says which values of prompt_cache_retention a model has (O3, V1).
type Retention string

// The kinds of retention.
const (
	MemoryOnly      Retention = "in_memory"   // entries live in memory, whatever is asked
	ExtendedDefault Retention = "24h_default" // 24h, unless the request or zero data retention says in_memory
	ExtendedOnly    Retention = "24h_only"    // in_memory is refused
)

// Limits says which requests the API refuses on a model (V1). They hold a
// what-if back, and reject no logged request.
type Limits struct {
	// MaxInput is the longest prompt in tokens: the context window, less any part
	// that is reserved for output. It is 0 if not known.
	MaxInput  int       `yaml:"max_input" json:"max_input"`
	NoFlex    bool      `yaml:"no_flex" json:"no_flex"`
	ChatTools ChatTools `yaml:"chat_tools" json:"chat_tools"`
}

// ChatTools says when a model takes function tools on Chat Completions.
type ChatTools string

// The values of ChatTools.
const (
	ChatToolsAlways           ChatTools = "always"
	ChatToolsWithoutReasoning ChatTools = "without_reasoning" // only with the effort "none"
	ChatToolsNever            ChatTools = "never"
)

// Framing names a family of models that wrap content in the same tokens.
type Framing string

// The framing families.
const (
	FramingGPT4o   Framing = "gpt-4o" // also gpt-4.1
	FramingOSeries Framing = "o-series"
	FramingGPT5    Framing = "gpt-5"
	FramingGPT51   Framing = "gpt-5.1" // and later
)

// Image says how a model turns pixels into tokens: by 512 px tiles when Tile is
// set, otherwise by 32 px patches.
type Image struct {
	Base        int     `yaml:"base" json:"base"`                 // tokens for an image
	Tile        int     `yaml:"tile" json:"tile"`                 // tokens for each tile
	PatchFactor float64 `yaml:"patch_factor" json:"patch_factor"` // tokens for each patch
}
