package advise

import (
	"maps"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/ttl"
)

// A setup is some edits by name. An empty one leaves the requests as they are.
type setup plan.Text

// setupOf reads a setup that is spelled in this package, or by explain.
func setupOf(text string) setup {
	v, _ := run.ParseVariant(text) // an empty text is an empty setup
	return setup(v.Settings)
}

func (s setup) String() string { return plan.Text(s).String() }

func (s setup) with(other setup) setup { return setup(plan.Text(s).With(plan.Text(other))) }

func (s setup) without(names ...string) setup {
	rest := s.with(nil)
	for _, name := range names {
		delete(rest, name)
	}
	return rest
}

// places returns the rules of its breakpoints, such as "leading@12h".
func (s setup) places() []string {
	if s["breakpoints"] == "" || s["breakpoints"] == "none" {
		return nil
	}
	return strings.Split(s["breakpoints"], "+")
}

func (s setup) asksLong() bool {
	return s["ttl"] == "12h" || strings.Contains(s["breakpoints"], "@12h")
}

// reshapes reports whether it could split a block, move one, or change a scope.
func (s setup) reshapes() bool {
	return s["key"] != "" || s["instructions"] != "" || strings.Contains(s["breakpoints"], "shared") || strings.Contains(s["breakpoints"], "tokens")
}

// fixNames are the edits that change the prompt or the model. Explain suggests all but the last.
var fixNames = []string{"instructions", "tools", "effort", "move_to_end", "pad", "model"}

func (s setup) fixes() setup {
	fixes := s.with(nil)
	maps.DeleteFunc(fixes, func(name, _ string) bool { return !slices.Contains(fixNames, name) })
	return fixes
}

// efforts rank settings and places by how hard they are to adopt and keep up.
var efforts = map[string]int{
	"mode": 1, "ttl": 1, "retention": 1, "breakpoints": 1, "instructions": 2, "key": 4, "prewarm": 8, "keep_alive": 8,
	"tools": 16, "effort": 16, "move_to_end": 16, "pad": 16, "model": 64,
	"leading": 1, "last": 1, "user": 2, "tool_results": 2, "message": 2, "shared": 3, "tokens": 4,
}

func (s setup) effort() (total int) {
	for name, value := range s {
		total += efforts[name] * (1 + strings.Count(value, "\n"))
	}
	for _, place := range s.places() {
		place, _, timed := strings.Cut(place, "@")
		name, _, _ := strings.Cut(place, ":")
		if total += efforts[name]; timed {
			total++
		}
	}
	return total
}

// traits say which setups are open to a family, and which settings it has already.
type traits struct {
	config     *sim.Config
	usualModel *catalog.Model
	// usual holds the settings that no request differs from.
	usual setup

	chat, prompts, instructions, toolResults, keyed, followUps, paysLong bool
	bursts                                                               bool     // some request arrived while an earlier miss was being written
	writing                                                              ttl.Time // when the latest miss became readable
	machines                                                             int

	// timed is false if the log's times or gaps are not the traffic's.
	timed     bool
	mergeKeys bool
	models    []string
}

func (a *advisor) newTraits() traits {
	s := a.current
	return traits{
		usual: setupOf("mode=implicit,ttl=30m,breakpoints=none"), mergeKeys: a.MergeKeys, models: a.Models, writing: ttl.Never,
		timed: !s.MissingTurns && 2*s.Requests.Untimed < s.Requests.Replayed,
	}
}

func (t *traits) learn(c *run.Call) {
	r := c.Request
	if t.usualModel == nil {
		t.config, t.usualModel = new(*c.Engine.Config()), c.Result.Model
		if r.Options.Explicit {
			t.usual["mode"] = "explicit"
		}
		t.usual["ttl"] = r.Options.TTL.Or(ttl.Short).String()
	}
	if r.Options.Explicit != (t.usual["mode"] == "explicit") {
		delete(t.usual, "mode")
	}
	if r.Options.TTL.Or(ttl.Short).String() != t.usual["ttl"] {
		delete(t.usual, "ttl")
	}
	if len(r.Markers) > 0 {
		delete(t.usual, "breakpoints")
	}
	t.chat = t.chat || r.Options.API == prompt.Chat
	t.prompts = t.prompts || r.Grade != prompt.UsageOnly && r.Trace.BlockTokens == 0
	t.instructions = t.instructions || r.Instructions != nil
	t.toolResults = t.toolResults || len(r.Input) > 0 && r.Input[len(r.Input)-1].Role == prompt.Tool
	t.keyed = t.keyed || r.Options.Key != ""
	t.followUps = t.followUps || !r.FirstTurn
	t.paysLong = t.paysLong || c.Result.Tokens.Write12h > 0
	if res := c.Result; res.Overlap.Match == 0 {
		t.bursts, t.writing = t.bursts || r.Time < t.writing, res.Readable
	}
	t.machines = max(t.machines, c.Result.Machine+1)
}

// modelUnder returns the family's model once a setup is applied.
func (t *traits) modelUnder(s setup) *catalog.Model {
	if m, ok := t.config.Catalog.Find(s["model"]); ok {
		return m
	}
	return t.usualModel
}

// alters reports whether the model would see something else under a setup.
func (t *traits) alters(s setup) bool {
	fixes := s.fixes()
	if !t.modelUnder(s).Cache.LateInstructions {
		delete(fixes, "instructions") // they render as that message already (P2)
	}
	return len(fixes) > 0
}

// fit returns a setup without the settings that would change nothing.
func (t *traits) fit(s setup) setup {
	s = s.with(nil)
	maps.DeleteFunc(s, func(name, value string) bool { return t.usual[name] == value })
	cache := &t.modelUnder(s).Cache
	if !cache.Breakpoints || t.config.Rules == sim.Ideal {
		s = s.without("mode", "ttl", "breakpoints")
	}
	if cache.Breakpoints || cache.Retention != catalog.ExtendedDefault {
		delete(s, "retention")
	}
	if !t.prompts {
		s = s.without("mode", "breakpoints", "instructions", "tools", "effort", "move_to_end", "pad")
	}
	return s
}

// allows reports whether a setup may be advised.
func (t *traits) allows(s setup) bool {
	switch {
	case t.chat && (s.asksLong() || s["prewarm"] != ""): // both need the Responses API
		return false
	case t.config.ZDR && s["retention"] != "": // it would store what the organization may not
		return false
	case t.keyed && !t.mergeKeys && s["key"] != "" && !strings.HasPrefix(s["key"], "shards:"): // shards keep the key in front
		return false
	}
	return t.timed || !s.asksLong() && s["ttl"]+s["retention"]+s["keep_alive"]+s["prewarm"]+s["key"] == ""
}
