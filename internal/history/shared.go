package history

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// SharedPrefixes says how many leading tokens the conversations of a usage-only
// log have in common. The zero value is none. It is immutable.
type SharedPrefixes struct {
	fixed    int32
	inferred map[string]int32 // by the catalog's name; "" is every unknown model
}

// FixedSharedPrefix returns a prefix of the same size under every model.
func FixedSharedPrefix(tokens int) SharedPrefixes {
	return SharedPrefixes{fixed: int32(min(max(tokens, 0), prompt.MaxTokens))}
}

func (s SharedPrefixes) of(model *catalog.Model) int32 {
	if s.inferred == nil {
		return s.fixed
	}
	return s.inferred[modelName(model)]
}

func modelName(model *catalog.Model) string {
	if model == nil {
		return ""
	}
	return model.Name
}

// firstTurns is what the first requests of conversations read from one model's cache.
type firstTurns struct {
	cached map[int32]int // how many read each count
	total  int
	latest ttl.Time
}

// InferSharedPrefixes takes each model's shared prefix to be the median of what
// conversations' first turns read from the cache. scan must call visit for each
// request of the log, unresolved and in time order.
func InferSharedPrefixes(c *catalog.Catalog, scan func(visit func(*prompt.Request)) error) (SharedPrefixes, error) {
	models := models{catalog: c}
	seen := memo.NewHorizon[prompt.Hash, struct{}](idHorizon)
	byModel := map[*catalog.Model]*firstTurns{}
	err := scan(func(r *prompt.Request) {
		if r.Detail() != prompt.TokenCounts || failed(r) || r.LeftOut != "" || r.Previous != "" {
			return
		}
		if id := cmp.Or(r.Conversation, r.ServerConversation); id != "" {
			key := prompt.HashString(id)
			if _, ok := seen.Keep(r.Time, key); ok {
				return
			}
			seen.Put(r.Time, key, struct{}{})
		}
		model := models.of(r)
		if byModel[model] == nil {
			byModel[model] = &firstTurns{cached: map[int32]int{}, latest: ttl.Never}
		}
		byModel[model].add(r)
	})
	if err != nil {
		return SharedPrefixes{}, err
	}
	shared := SharedPrefixes{inferred: map[string]int32{}}
	for model, turns := range byModel {
		if tokens := turns.median(); tokens > 0 {
			shared.inferred[modelName(model)] = tokens
		}
	}
	return shared, nil
}

// add counts a first turn, unless its miss says nothing: the prompt is too short
// to cache, or what it shares with the one before may have expired.
func (f *firstTurns) add(r *prompt.Request) {
	usage := &r.Response.Usage
	if !usage.Cached.Known || usage.Input.N < catalog.MinimumPrefix {
		return
	}
	if usage.Cached.N > 0 || r.Time <= f.latest.Add(catalog.MemoryLife) {
		f.cached[usage.Cached.N]++
		f.total++
	}
	f.latest = r.Time
}

// median returns the middle count, or the lower of two.
func (f *firstTurns) median() int32 {
	below := 0
	for _, tokens := range slices.Sorted(maps.Keys(f.cached)) {
		below += f.cached[tokens]
		if 2*below >= f.total {
			return tokens
		}
	}
	return 0
}
