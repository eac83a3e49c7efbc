package edit

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// The edits in this file each set one request-level option.

var modeEdit = &Definition{
	Name: "mode", Value: "implicit|explicit", Help: "set prompt_cache_options.mode",
	Needs: needsMessages, Alters: Markers,
	parse: func(value string, _ *catalog.Catalog) (maker, error) {
		mode, err := choose(value, "implicit", "explicit")
		return modeMaker(mode == "explicit"), err
	},
}

// Mode sets prompt_cache_options.mode.
func Mode(explicit bool) Edit {
	if explicit {
		return Edit{modeEdit, "explicit", modeMaker(true)}
	}
	return Edit{modeEdit, "implicit", modeMaker(false)}
}

func modeMaker(explicit bool) maker { return always(editFunc(func(d *draft) { setMode(d, explicit) })) }

func setMode(d *draft, explicit bool) {
	// What explicit mode caches depends on markers, which need messages.
	if d.Options.Explicit == explicit || explicit && !d.hasPrompt() || !d.hasBreakpoints() {
		return
	}
	o := &d.change().Options
	o.HasCacheOptions, o.Explicit = true, explicit
}

var ttlEdit = &Definition{
	Name: "ttl", Value: "30m|12h", Help: "set prompt_cache_options.ttl",
	Alters: Lifetime,
	parse: func(value string, _ *catalog.Catalog) (maker, error) {
		lifetime, ok := ttl.Parse(strings.ToLower(value))
		if !ok {
			return nil, errors.New("want 30m or 12h")
		}
		return ttlMaker(lifetime), nil
	},
}

// TTL sets prompt_cache_options.ttl.
func TTL(lifetime ttl.TTL) Edit { return Edit{ttlEdit, lifetime.String(), ttlMaker(lifetime)} }

func ttlMaker(lifetime ttl.TTL) maker {
	return always(editFunc(func(d *draft) { setTTL(d, lifetime) }))
}

func setTTL(d *draft, lifetime ttl.TTL) {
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
	Alters: Lifetime,
	parse: func(value string, _ *catalog.Catalog) (maker, error) {
		retention, err := choose(strings.ReplaceAll(value, "-", "_"), prompt.InMemory, prompt.Extended)
		return retentionMaker(retention), err
	},
}

// Retention sets prompt_cache_retention to prompt.InMemory or prompt.Extended.
func Retention(retention string) Edit {
	return Edit{retentionEdit, retention, retentionMaker(retention)}
}

func retentionMaker(retention string) maker {
	return always(editFunc(func(d *draft) { setRetention(d, retention) }))
}

func setRetention(d *draft, retention string) {
	if !d.hasModel() {
		return
	}
	byDefault := prompt.Extended
	if d.model.Cache.Retention == catalog.MemoryOnly || d.config.ZDR && !refusesInMemory(d.model) {
		byDefault = prompt.InMemory
	}
	switch {
	case retention == prompt.InMemory && refusesInMemory(d.model):
		d.skip("%s refuses in_memory", d.model.Name)
	case retention == prompt.Extended && d.model.Cache.Retention == catalog.MemoryOnly:
		d.skip("%s has only in_memory", d.model.Name)
	case cmp.Or(d.Options.Retention, byDefault) != retention:
		d.change().Options.Retention = retention
	}
}

func refusesInMemory(m *catalog.Model) bool {
	return m.Cache.Breakpoints || m.Cache.Retention == catalog.ExtendedOnly
}

var tierEdit = &Definition{
	Name: "tier", Value: "TIER", Help: "set service_tier: " + strings.Join(catalog.TierNames(), ", "),
	Alters: Tier,
	parse: func(value string, _ *catalog.Catalog) (maker, error) {
		tier, ok := catalog.ParseTier(value)
		if !ok || value == "" {
			return nil, errors.New("want one of " + strings.Join(catalog.TierNames(), ", "))
		}
		return tierMaker(tier), nil
	},
}

// ToTier sets service_tier.
func ToTier(tier catalog.Tier) Edit { return Edit{tierEdit, tier.String(), tierMaker(tier)} }

func tierMaker(tier catalog.Tier) maker { return always(editFunc(func(d *draft) { setTier(d, tier) })) }

func setTier(d *draft, tier catalog.Tier) {
	switch logged, known := catalog.ParseTier(d.Options.Tier); {
	case known && logged == tier, !d.hasModel():
	case !d.price(tier).Published:
		d.skip("%s has no published price on that tier; give one with prices=FILE", d.model.Name)
	default:
		d.change().Options.Tier = tier.String()
	}
}
