package edit

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
	"github.com/cachecast/cachecast/ttl"
)

// The edits in this file each set one request-level option.

var modeEdit = &Definition{
	Name: "mode", Value: "implicit|explicit", Help: "set prompt_cache_options.mode",
	Needs: needsMessages, Alters: Markers,
	choices: modes, candidates: always(modes...),
}

var modes = []editor{explicitMode(false), explicitMode(true)}

// Mode sets prompt_cache_options.mode.
func Mode(explicit bool) Edit { return modeEdit.of(explicitMode(explicit)) }

type explicitMode bool

func (m explicitMode) String() string {
	if m {
		return "explicit"
	}
	return "implicit"
}

func (m explicitMode) steps(app *application) []summary.Action {
	switch {
	case !bool(m):
		return setting("use implicit mode", "Set implicit mode.", app.cacheOptions(`"mode": "implicit"`))
	case !app.marked:
		return setting("turn caching off here", "Explicit mode with no breakpoint neither reads nor writes.", app.cacheOptions())
	}
	return setting("use explicit mode", "Set explicit mode, so that only marked prefixes are written.", app.cacheOptions())
}

func (m explicitMode) edit(d *draft) {
	explicit := bool(m)
	// What explicit mode caches depends on markers, which need messages.
	if d.Options.Explicit == explicit || explicit && !d.hasPrompt() || !d.hasBreakpoints() {
		return
	}
	o := &d.change().Options
	o.HasCacheOptions, o.Explicit = true, explicit
}

var ttlEdit = &Definition{
	Name: "ttl", Value: "30m|12h", Help: "set prompt_cache_options.ttl",
	Alters:  Lifetime,
	choices: lifetimes, candidates: always(lifetimes...),
}

var lifetimes = []editor{ttlOption{ttl.Short}, ttlOption{ttl.Long}}

// TTL sets prompt_cache_options.ttl.
func TTL(lifetime ttl.TTL) Edit { return ttlEdit.of(ttlOption{lifetime}) }

type ttlOption struct{ ttl.TTL }

func (t ttlOption) steps(app *application) []summary.Action {
	json, name := app.cacheOptions(), t.String()
	if !app.long {
		json = app.cacheOptions(`"ttl": "` + name + `"`)
	}
	return setting("use a "+name+" lifetime", "Set a "+name+" lifetime.", json)
}

func (t ttlOption) edit(d *draft) {
	lifetime := t.TTL
	if slices.ContainsFunc(d.Markers, func(m prompt.Marker) bool { return m.TTL.Or(lifetime) != lifetime }) {
		d.note("came with markers whose own ttl wins, unless breakpoints replaces them", "")
	}
	switch {
	case d.Options.TTL.Or(ttl.Short) == lifetime, !d.hasBreakpoints():
	case lifetime == ttl.Long && d.Options.API == prompt.Chat:
		d.skip("12h needs the Responses API, not Chat Completions", "")
	case lifetime == ttl.Long && !d.pricesLongWrites():
		d.skip(noLongPrice, d.model.Name)
	default:
		o := &d.change().Options
		o.HasCacheOptions, o.TTL = true, lifetime
	}
}

var retentionEdit = &Definition{
	Name: "retention", Value: "in_memory|24h", Help: "set prompt_cache_retention, on models before gpt-5.6",
	Alters:     Lifetime,
	choices:    []editor{retentionOption(prompt.InMemory), retentionOption(prompt.Extended)},
	candidates: always(retentionOption(prompt.Extended)),
}

// Retention sets prompt_cache_retention to prompt.InMemory or prompt.Extended.
func Retention(retention string) Edit { return retentionEdit.of(retentionOption(retention)) }

type retentionOption string

func (r retentionOption) String() string { return string(r) }

func (r retentionOption) steps(*application) []summary.Action {
	json := `{"prompt_cache_retention": "` + string(r) + `"}`
	if r == prompt.InMemory {
		return setting("keep entries in memory only", "Ask for in-memory retention.", json)
	}
	return setting("keep entries longer", "Ask for extended retention, if you may let OpenAI store the cache.", json)
}

func (r retentionOption) edit(d *draft) {
	retention := string(r)
	if !d.hasModel() {
		return
	}
	byDefault := prompt.Extended
	if d.model.Cache.Retention == catalog.MemoryOnly || d.config.ZDR && !d.model.Cache.RefusesInMemory() {
		byDefault = prompt.InMemory
	}
	switch {
	case retention == prompt.InMemory && d.model.Cache.RefusesInMemory():
		d.skip("%s refuses in_memory", d.model.Name)
	case retention == prompt.Extended && d.model.Cache.Retention == catalog.MemoryOnly:
		d.skip("%s has only in_memory", d.model.Name)
	case cmp.Or(d.Options.Retention, byDefault) != retention:
		d.change().Options.Retention = retention
	}
}

var tierEdit = &Definition{
	Name: "tier", Value: "TIER", Help: "set the service tier or background window: " + strings.Join(catalog.TierNames(), ", "),
	Alters: Tier,
	parse: func(value string, _ *catalog.Catalog) (editor, error) {
		tier, ok := catalog.ParseTier(value)
		if !ok || value == "" {
			return nil, errors.New("want one of " + strings.Join(catalog.TierNames(), ", "))
		}
		return tierOption{tier}, nil
	},
}

// ToTier sets service_tier.
func ToTier(tier catalog.Tier) Edit { return tierEdit.of(tierOption{tier}) }

type tierOption struct{ catalog.Tier }

func (t tierOption) steps(*application) []summary.Action {
	tier := t.Tier
	name := tier.String()
	title := "use the " + name + " tier"
	switch {
	case tier == catalog.Batch:
		return []summary.Action{{Title: title, Do: "Send these requests through the Batch API.", Place: "a batch's input file"}}
	case tier.IsBackground():
		window := strings.TrimPrefix(name, "background_")
		return setting("run in the background", "Run in the background, where a reply may take "+window+".",
			`{"background": true, "background_options": {"completion_window": "`+window+`"}}`)
	case tier == catalog.Standard:
		name = "default"
	}
	return setting(title, "Set the service tier.", `{"service_tier": "`+name+`"}`)
}

func (t tierOption) edit(d *draft) {
	tier := t.Tier
	switch logged, known := catalog.ParseTier(d.Options.Tier); {
	case known && logged == tier, !d.hasModel():
	case tier.IsBackground() && d.Options.API == prompt.Chat:
		d.skip("a background window needs the Responses API, not Chat Completions", "")
	case !d.price(tier).Published && (tier != catalog.Flex || !d.model.Limits.NoFlex): // the chain refuses that one
		d.skip("%s has no published price on that tier; give one with prices=FILE", d.model.Name)
	default:
		d.change().Options.Tier = tier.String()
	}
}
