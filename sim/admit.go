package sim

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// Refusal returns why the API would answer a request to this model with a 400,
// or "" if it would accept it (V1).
func Refusal(r *prompt.Request, m *catalog.Model) string {
	o := &r.Options
	switch {
	case r.Invalid != "":
		return r.Invalid
	case len(o.Key) > catalog.MaxKeyLength && utf8.RuneCountInString(o.Key) > catalog.MaxKeyLength:
		return fmt.Sprintf("prompt_cache_key is too long; want at most %d characters", catalog.MaxKeyLength)
	case !m.Cache.Breakpoints && o.HasCacheOptions:
		return "prompt_cache_options needs gpt-5.6 or later, not " + m.Name
	case !m.Cache.Breakpoints && len(r.Markers) > 0:
		return "prompt_cache_breakpoint needs gpt-5.6 or later, not " + m.Name
	case o.API == prompt.Chat && o.Prewarm:
		return "prompt_cache_options.prewarm needs the Responses API"
	case o.API == prompt.Chat && o.TTL == ttl.Long:
		return `prompt_cache_options.ttl "12h" needs the Responses API`
	case o.Retention == prompt.InMemory && m.Cache.RefusesInMemory():
		return `prompt_cache_retention is "in_memory"; ` + m.Name + ` has only "24h"`
	}
	return ""
}

// Unsupported returns why the API would refuse a request of so many input tokens
// for the model's limits, or "" (V1). The reason is the same for all requests that
// pass one limit. The engine does not ask, since a log outranks the catalog: it is
// for requests that a what-if has changed.
func Unsupported(r *prompt.Request, m *catalog.Model, inputTokens int) string {
	limits := &m.Limits
	if limits.MaxInput > 0 && inputTokens > limits.MaxInput {
		return fmt.Sprintf("%s takes at most %d input tokens", m.Name, limits.MaxInput)
	}
	if limits.NoFlex && strings.EqualFold(r.Options.Tier, catalog.Flex.String()) {
		return m.Name + " does not offer the flex tier"
	}
	switch {
	case r.Options.API != prompt.Chat || r.Tools == nil || !slices.ContainsFunc(r.Tools.Blocks, isFunction):
	case limits.ChatTools == catalog.ChatToolsNever:
		return m.Name + " takes function tools only on the Responses API"
	case limits.ChatTools == catalog.ChatToolsWithoutReasoning && r.Options.EffortOn(m) != "none":
		return m.Name + ` takes function tools on Chat Completions only with reasoning_effort "none"`
	}
	return ""
}

func isFunction(b prompt.Block) bool { return b.Kind == prompt.Function }

// A scope is what follows from a request's model, tier, region, organization
// and key. The engine keeps the last, since the next is often the same.
type scope struct {
	name, tierName, region, organization, key string

	model    *catalog.Model
	tier     catalog.Tier
	regional bool
	hash     prompt.Hash
	unknown  string // why the scope cannot be priced
}

func (s *scope) update(o *prompt.Options, c *catalog.Catalog) {
	sameModel := s.model != nil && s.name == o.Model
	if sameModel && s.tierName == o.Tier && s.region == o.Region && s.organization == o.Organization && s.key == o.Key {
		return
	}
	model := s.model
	if !sameModel {
		model, _ = c.Find(o.Model)
	}
	*s = scope{name: o.Model, tierName: o.Tier, region: o.Region, organization: o.Organization, key: o.Key, model: model}
	var knownTier bool
	s.tier, knownTier = catalog.ParseTier(o.Tier)
	switch {
	case o.Model == "":
		s.unknown = "no model named"
	case model == nil:
		s.unknown = fmt.Sprintf("unknown model %q", o.Model)
	case !knownTier:
		s.unknown = fmt.Sprintf("unknown service tier %q", o.Tier)
	default:
		s.hash = prompt.HashString(model.Name).Then(prompt.Hash(s.tier)).
			Then(prompt.HashString(o.Organization)).Then(prompt.HashString(o.Key))
		s.regional = o.Regional()
		if s.regional {
			s.hash = s.hash.Then(prompt.HashString(strings.ToLower(o.Region)))
		}
	}
}

// admit renders, plans and prices a request without touching the cache, and
// returns what is to become of it.
func (e *Engine) admit(r *prompt.Request) (Outcome, string) {
	s, res := &e.scope, &e.result
	s.update(&r.Options, e.config.Catalog)
	res.Model = s.model
	switch {
	case r.Failure != "":
		return Rejected, "logged failure: " + r.Failure
	case r.LeftOut != "":
		return LeftOut, r.LeftOut
	case s.unknown != "":
		return LeftOut, s.unknown
	case !r.Response.Succeeded:
		if reason := Refusal(r, s.model); reason != "" {
			return Rejected, reason
		}
	}
	res.Layout.Render(r, s.model, s.hash)
	if res.Layout.Tokens > prompt.MaxTokens {
		return LeftOut, fmt.Sprintf("the prompt is over the limit of %d tokens", prompt.MaxTokens)
	}
	res.Tier, res.Scope, res.Group = s.tier, s.hash, res.Layout.Head
	if !s.model.Cache.Breakpoints && r.Options.Key != "" {
		res.Group = s.hash
	}
	e.plan(r)

	quote := catalog.Quote{Tier: s.tier, Regional: s.regional, Long: res.Layout.Tokens > catalog.LongContext, At: e.config.PriceDate(r)}
	rates, err := s.model.Rates(quote)
	if err != nil {
		return LeftOut, err.Error()
	}
	res.Rates, res.RegionalFee = rates, s.regional && s.model.Regional
	if res.Overlap.LongWrite > 0 && res.Rates.Write12h == catalog.NoRate {
		return LeftOut, s.model.Name + " has no published price for 12h writes"
	}
	return Replayed, ""
}

// plan chooses the request's boundaries, and which writes it would pay for.
func (e *Engine) plan(r *prompt.Request) {
	res := &e.result
	res.Overlap.Write, res.Overlap.LongWrite = 0, 0
	switch {
	case e.config.Rules == Ideal:
		res.Plan.Every(res.Layout.Ends, ttl.Short)
		return
	case !res.Model.Cache.Breakpoints:
		if r.Detail() == prompt.BlockHashes {
			res.Plan.Every(res.Layout.Grid, ttl.Short)
		} else {
			res.Plan.Grid(res.Layout.Grid, &res.Model.Cache, e.config.Rules == Expected)
		}
		return // O2: writes are free
	case r.Detail() == prompt.BlockHashes:
		res.Plan.Every(res.Layout.Grid, r.Options.TTL)
	default:
		res.Plan.Breakpoints(res.Plan.Candidates(&res.Layout), &r.Options, e.config.WritesLeading(res.Model))
	}
	res.Overlap.Write, res.Overlap.LongWrite = res.Plan.Furthest(ttl.Short), res.Plan.Furthest(ttl.Long)
}
