package advise

import (
	"slices"
	"time"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/ttl"
)

// traits are the facts about some requests that decide which setups are open to them.
type traits struct {
	config *sim.Config // with what the bill shows about the rules
	model  *catalog.Model
	first  prompt.Options
	detail prompt.Detail // the most that any has
	// timed is false if the log's times or gaps are not the traffic's.
	timed bool

	// Each of these holds for some request.
	otherMode, otherTTL, marked                 bool // unlike the first; with a marker
	instructions, toolResults, keyed, writes12h bool
	followUps                                   bool

	machines int      // the most that a prefix spread over
	bursts   bool     // some request arrived while an earlier miss was being written
	writing  ttl.Time // when the latest miss became readable
}

func (t *traits) observe(c *run.Call) {
	r, res := c.Request, c.Result
	if t.model == nil {
		t.config, t.model, t.first, t.writing = new(*c.Engine.Config()), res.Model, r.Options, ttl.Never
	}
	t.detail = max(t.detail, r.Detail())
	t.otherMode = t.otherMode || r.Options.Explicit != t.first.Explicit
	t.otherTTL = t.otherTTL || r.Options.TTL.Or(ttl.Short) != t.first.TTL.Or(ttl.Short)
	t.marked = t.marked || len(r.Markers) > 0
	t.instructions = t.instructions || r.Instructions != nil
	t.toolResults = t.toolResults || len(r.Input) > 0 && r.Input[len(r.Input)-1].Role == prompt.Tool
	t.keyed = t.keyed || r.Options.Key != ""
	t.writes12h = t.writes12h || res.Tokens.Write12h > 0
	t.followUps = t.followUps || !r.FirstTurn
	t.machines = max(t.machines, res.Machine+1)
	if res.Overlap.Match == 0 {
		t.bursts, t.writing = t.bursts || r.Time < t.writing, res.Readable
	}
}

// modelUnder returns the model once a setup is applied.
func (t *traits) modelUnder(s setup) *catalog.Model {
	if i := slices.IndexFunc(s, edit.Model.By); i >= 0 {
		m, _ := t.config.Catalog.Find(s[i].Value())
		return m
	}
	return t.model
}

// altersContent reports whether the model would see something else under a setup.
func (t *traits) altersContent(s setup) bool {
	if !t.modelUnder(s).Cache.LateInstructions {
		s = s.Without(edit.Instructions().Is) // they render as that message already (P2)
	}
	return s.Alters(content)
}

// fit returns a setup without the edits that would change nothing, or that the log cannot judge.
func (t *traits) fit(s setup) setup {
	cache := &t.modelUnder(s).Cache
	hasOptions := cache.Breakpoints && t.config.Rules != sim.Ideal
	if !t.timed && asksLong(s) {
		return nil
	}
	return s.Without(func(e edit.Edit) bool {
		switch {
		case e.Definition().Needs.Detail > t.detail, !t.timed && (edit.Lifetime | edit.Routing).By(e):
			return true
		case edit.Markers.By(e):
			return !hasOptions || !t.otherMode && e.Is(edit.Mode(t.first.Explicit)) || !t.marked && e.Is(edit.Breakpoints())
		case e.SameKind(shortTTL):
			return !hasOptions || !t.otherTTL && e.Is(edit.TTL(t.first.TTL.Or(ttl.Short)))
		case e.SameKind(longRetention):
			// Under zero data retention it would store what the organization may not.
			return cache.Breakpoints || cache.Retention != catalog.ExtendedDefault || t.config.ZDR
		}
		return edit.Model.By(e) && e.Value() == t.model.Name
	})
}

// A requirement is what a user must first allow or change, for a setup to be advised.
type requirement uint8

const (
	mergedKeys requirement = 1 << iota
	responsesAPI
)

func (t *traits) requires(s setup) (needed requirement) {
	// Shards keep today's key in front, so they merge nothing.
	if t.keyed && (s.Has(edit.NoKey()) || s.Has(edit.KeyByConversation())) {
		needed |= mergedKeys
	}
	if t.first.API == prompt.Chat && (asksLong(s) || s.Has(edit.Prewarm())) {
		needed |= responsesAPI
	}
	return needed
}

// touchEvery returns how often a keep-alive must come: a minute before the lifetime
// ends that OpenAI promises, or the shorter one that the bill shows.
func (t *traits) touchEvery(s setup) time.Duration {
	model, promised, options := t.modelUnder(s), *t.config, t.first
	promised.ExtraLife = 0
	promised.PerModel = map[string]sim.Tuning{model.Name: {Lifetime: t.config.PerModel[model.Name].Lifetime}}
	if s.Has(longRetention) {
		options.Retention = prompt.Extended
	}
	life := promised.Lifetimes(model, &options).Touch(0).Expires.Sub(0)
	return max(time.Minute, min(life, units.Day)-time.Minute)
}
