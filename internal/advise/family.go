package advise

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/field"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
)

// A class is the requests that the same options are open to.
type class struct{ model, api string }

// A sign is a value of one of signFields, by which an application's requests
// can be told from others.
type sign struct {
	field int
	value string
}

var (
	modelField, apiField = builtIn("model"), builtIn("api")
	// An application's prompt is known by how it begins or, if something varies
	// at the top, by how its system prompt ends.
	signFields = [...]field.Field{builtIn("prefix"), builtIn("ending")}
)

func builtIn(name string) field.Field {
	f, _ := field.Parse(name) // only an empty name fails
	return f
}

// A cell is all that decides a request's family.
type cell struct {
	class
	signs [len(signFields)]string
}

func cellOf(r *prompt.Request, models *catalog.Catalog) cell {
	s := field.Subject{Request: r}
	s.Model, _ = models.Find(r.Options.Model)
	c := cell{class: class{modelField.Value(s), apiField.Value(s)}}
	for i, f := range signFields {
		c.signs[i] = f.Value(s)
	}
	return c
}

// A size is how much traffic something has.
type size struct {
	requests, conversations, tokens, work int
}

func (s *size) add(more size, times int) {
	s.requests += times * more.requests
	s.conversations += times * more.conversations
	s.tokens += times * more.tokens
	s.work += times * more.work
}

const (
	maxCells    = 1 << 15
	maxFamilies = 16
	// A family has at least one part in leastShare of its class's input tokens.
	leastShare = 500
)

// A census counts the traffic by cell. When it is full it forgets the rarest
// cells, whose requests then belong to no family of their own.
type census struct {
	models  *catalog.Catalog
	cells   map[cell]*size
	classes map[class]*size
	// keys counts conversations by a hash of their cache key.
	keys [1 << 16]int32
	// unpriced says that some request was left out, as for an unknown model.
	unpriced bool
}

func newCensus(models *catalog.Catalog) *census {
	return &census{models: models, cells: map[cell]*size{}, classes: map[class]*size{}}
}

func (c *census) observe(call *run.Call) error {
	r := call.Original
	c.unpriced = c.unpriced || call.Result.Outcome == sim.LeftOut
	if r == nil || !call.Counted || call.Result.Outcome != sim.Replayed {
		return nil
	}
	one := size{requests: 1, tokens: call.Result.Layout.Tokens, work: work(call)}
	if r.FirstTurn {
		one.conversations = 1
		*c.withKey(r.Options.Key)++
	}
	at := cellOf(r, c.models)
	grow(c.classes, at.class, one)
	grow(c.cells, at, one)
	if len(c.cells) > maxCells {
		for least := 2; len(c.cells) > maxCells/2; least *= 2 {
			maps.DeleteFunc(c.cells, func(_ cell, s *size) bool { return s.requests < least })
		}
	}
	return nil
}

func (c *census) withKey(key string) *int32 { return &c.keys[uint16(prompt.HashString(key))] }

func grow[K comparable](sizes map[K]*size, key K, more size) {
	if sizes[key] == nil {
		sizes[key] = new(size)
	}
	sizes[key].add(more, 1)
}

// A group is a family before any of its requests is looked at: those of a class
// that have a sign and belong to no earlier group, or else the rest of the class.
type group struct {
	class
	sign // the zero sign for the rest
	size
	only string // the filter that selects it
}

func (g *group) holds(c cell) bool {
	return g.class == c.class && (g.value == "" || c.signs[g.field] == g.value)
}

// groups splits the traffic. A request belongs to the first group that holds it.
func (c *census) groups() []group {
	var groups []group
	for len(groups) < maxFamilies {
		g, ok := c.largest()
		if !ok {
			break
		}
		groups = append(groups, g)
		maps.DeleteFunc(c.cells, func(at cell, _ *size) bool { return g.holds(at) })
	}
	byName := func(a, b class) int { return cmp.Or(cmp.Compare(a.model, b.model), cmp.Compare(a.api, b.api)) }
	for _, class := range slices.SortedFunc(maps.Keys(c.classes), byName) {
		rest := group{class: class, size: *c.classes[class]}
		for _, g := range groups {
			if g.class == class {
				rest.add(g.size, -1)
			}
		}
		if rest.requests > 0 {
			groups = append(groups, rest)
		}
	}
	for i := range groups {
		groups[i].only = c.filter(groups, i)
	}
	return groups
}

// largest returns the sign that the most tokens have, of those that several conversations share.
func (c *census) largest() (best group, ok bool) {
	sizes := map[group]*size{}
	for at, s := range c.cells {
		for i, value := range at.signs {
			grow(sizes, group{class: at.class, sign: sign{i, value}}, *s)
		}
	}
	for g, s := range sizes {
		if g.size = *s; g.value == "" || g.conversations < 2 || g.tokens*leastShare < c.classes[g.class].tokens {
			continue
		}
		order := cmp.Or(best.tokens-g.tokens, g.field-best.field, cmp.Compare(g.value, best.value), cmp.Compare(g.model, best.model), cmp.Compare(g.api, best.api))
		if !ok || order < 0 {
			best, ok = g, true
		}
	}
	return best, ok
}

// filter returns the conditions, one a line, that tell one group from the others,
// and from requests to unknown models, which a change of model would bring in.
func (c *census) filter(groups []group, index int) string {
	g := &groups[index]
	var conditions []string
	if c.unpriced || slices.ContainsFunc(groups, func(other group) bool { return other.model != g.model }) {
		conditions = append(conditions, modelField.Name+"="+g.model)
	}
	if slices.ContainsFunc(groups, func(other group) bool { return other.model == g.model && other.api != g.api }) {
		conditions = append(conditions, apiField.Name+"="+g.api)
	}
	if g.value != "" && slices.ContainsFunc(groups, func(other group) bool { return other.class == g.class && other.sign != g.sign }) {
		conditions = append(conditions, signFields[g.field].Name+"="+g.value)
	}
	for i, f := range signFields {
		var taken []string
		for _, earlier := range groups[:index] {
			if earlier.class == g.class && earlier.field == i && (g.value == "" || g.field != i) {
				taken = append(taken, earlier.value)
			}
		}
		if len(taken) > 0 {
			conditions = append(conditions, f.Name+"!="+strings.Join(taken, "|"))
		}
	}
	return strings.Join(conditions, "\n")
}
