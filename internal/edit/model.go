package edit

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
	"github.com/cachecast/cachecast/ttl"
)

var modelEdit = &Definition{
	Name: "model", Value: "MODEL", Help: "move the traffic to this model, or name the model of a trace",
	Alters: Model,
	parse: func(value string, c *catalog.Catalog) (editor, error) {
		target, ok := c.Find(value)
		if !ok {
			return nil, c.Unknown(value)
		}
		return &migration{name: target.Name}, nil
	},
}

// ToModel moves the traffic to a model.
func ToModel(m *catalog.Model) Edit { return modelEdit.of(&migration{name: m.Name}) }

// A migration moves requests to a model. The engine recounts their tokens.
type migration struct {
	name   string
	target *catalog.Model
	moved  bool // some request had named another model
}

func (m *migration) String() string { return m.name }

// start finds the model again for each pass, whose catalog may price it differently.
func (m *migration) start(ahead *lookahead) error {
	m.target, _ = ahead.env.Config.Catalog.Find(m.name)
	if m.target == nil {
		return ahead.env.Config.Catalog.Unknown(m.name)
	}
	return nil
}

func (m *migration) edit(d *draft) {
	if d.model == m.target {
		return
	}
	// Translating a request that its own model refuses would hide the refusal.
	refused := d.model != nil && !d.Response.Succeeded && sim.Refusal(d.Request, d.model) != ""
	hadUpdates := d.model == nil || d.model.Cache.EffortUpdates
	if d.Options.Model != "" {
		m.moved = true
		m.warn(d)
	}
	d.change().Options.Model, d.model = m.target.Name, m.target
	if !refused {
		if hadUpdates && !m.target.Cache.EffortUpdates {
			foldUpdates(d)
		}
		translateSettings(d)
		translateCaching(d)
	}
}

// warn notes what the move costs a request that translation cannot fix.
func (m *migration) warn(d *draft) {
	if d.Detail() == prompt.TokenCounts {
		d.note("kept the logged input count, since the log has no prompt to recount", "")
	}
	if d.Instructions != nil && m.target.Cache.LateInstructions {
		d.note("came with top-level instructions, which %s never caches unless instructions=developer moves them", m.target.Name)
	}
}

func (m *migration) report(e *summary.Effect) {
	if m.moved {
		say(e, "Output length is held constant, unless output_scale is given; another model may write or reason more or less.")
	}
}

func (m *migration) steps(*application) []summary.Action {
	return setting("move to "+m.name, "Change the model. Its answers are taken to be as long as the logged ones.",
		`{"model": `+strconv.Quote(m.name)+`}`)
}

func translateSettings(d *draft) {
	o := &d.change().Options
	if tier, ok := catalog.ParseTier(o.Tier); ok && tier != catalog.Standard && !d.price(tier).Published {
		d.note("moved to the standard tier from %s, which the model lacks", o.Tier)
		o.Tier = ""
	}
	if d.model.Framing == catalog.FramingGPT4o && (o.Effort != "" || o.Verbosity != "") {
		d.note("lost reasoning effort and verbosity, which the model lacks", "")
		o.Effort, o.Verbosity = "", ""
	}
	if o.Retention == prompt.InMemory && d.model.Cache.RefusesInMemory() {
		d.note("lost in_memory retention, which the model refuses", "")
		o.Retention = ""
	}
	if o.Retention == prompt.Extended && d.model.Cache.Retention == catalog.MemoryOnly {
		d.note("lost 24h retention, which the model lacks", "")
		o.Retention = ""
	}
}

func translateCaching(d *draft) {
	r := d.change()
	o := &r.Options
	isLong := func(m prompt.Marker) bool { return m.TTL == ttl.Long }
	switch {
	case !d.model.Cache.Breakpoints && (o.HasCacheOptions || len(r.Markers) > 0):
		d.note("lost markers and cache options, which need gpt-5.6 or later", "")
		if o.Prewarm {
			r.Response.Usage.Output = leastOutput(o.API)
		}
		o.HasCacheOptions, o.Explicit, o.TTL, o.Prewarm = false, false, ttl.Unset, false
		r.Markers, r.Comparison = r.Markers[:0], ""
	case (o.TTL == ttl.Long || slices.ContainsFunc(r.Markers, isLong)) && !d.pricesLongWrites():
		d.note("fell back to 30m, because "+noLongPrice, d.model.Name)
		o.TTL = min(o.TTL, ttl.Short)
		for i := range r.Markers {
			r.Markers[i].TTL = min(r.Markers[i].TTL, ttl.Short)
		}
	}
}

// leastOutput returns the smallest output limit that an API accepts.
func leastOutput(api prompt.API) prompt.Count {
	if api == prompt.Chat {
		return prompt.Known(1)
	}
	return prompt.Known(16)
}

const maxOutputScale = 100

var outputScaleEdit = &Definition{
	Name: "output_scale", Value: "FACTOR", Help: "multiply each reply's billed tokens, such as by 0.8 for a terser model",
	Alters: Output,
	parse: func(value string, _ *catalog.Catalog) (editor, error) {
		factor, err := units.ParseFactor(value, maxOutputScale)
		if err != nil {
			return nil, errors.New("want a factor from 0 to 100, such as 0.8 or 1.5x")
		}
		return outputScale(factor), nil
	},
}

type outputScale float64

func (s outputScale) String() string { return fmt.Sprint(float64(s)) }

func (s outputScale) edit(d *draft) {
	usage := d.Response.Usage
	if !usage.Output.Known {
		d.cannot("no output count was logged")
		return
	}
	usage.Output.N, usage.Reasoning.N = s.times(usage.Output.N), s.times(usage.Reasoning.N)
	if usage.Output != d.Response.Usage.Output {
		d.change().Response.Usage = usage
	}
}

func (s outputScale) times(tokens int32) int32 {
	return int32(min(math.Round(float64(s)*float64(tokens)), prompt.MaxTokens))
}

func (outputScale) report(e *summary.Effect) {
	remind(e, "Replies that later requests send back keep their logged length.")
}
