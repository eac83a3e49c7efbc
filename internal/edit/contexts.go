package edit

import (
	"cmp"
	"slices"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/prompt"
)

// Contexts says how long a log's conversations get, and how its clients keep them
// short. It holds the settings at which an edit of the context starts to bite.
type Contexts struct {
	Compactions Compactions
	// Window is the most turns that a request had just after its client trimmed some,
	// and Results the most whole tool results just after it cleared some. [Window]
	// and [Prune] with these never give the model less. Each is 0 if no client did.
	Window, Results int
	// The most that any request would have with its history put back.
	MostTurns, MostResults int
	// LongestPrompt and LongestResult are as logged, in tokens.
	LongestPrompt, LongestResult int
}

// Compactions describes those that a log's clients made.
type Compactions struct {
	Count int
	// Before and After are the median sizes of the prompt, in tokens.
	Before, After int
	// Regrowth is how much faster than usual prompts grew in the RegrowthRequests
	// requests after one, as when an agent reads its files again: 0.25 for a quarter.
	// It is 0 if the log cannot say.
	Regrowth float64
}

// RegrowthRequests is how many requests after a compaction count toward Regrowth.
const RegrowthRequests = 20

// A ContextSurvey finds [Contexts] in one pass over unedited traffic.
type ContextSurvey struct {
	catalog  *catalog.Catalog
	restorer *restorer
	sizer    sizer
	latest   byConversation[promptSize]

	found            Contexts
	before, after    []int
	usual, regrowing growth
}

// promptSize is that of a conversation's latest request.
type promptSize struct {
	tokens    int
	regrowing int // requests still to count toward Regrowth
}

// growth sums the tokens that some requests gained.
type growth struct{ tokens, requests int }

func (g growth) mean() float64 { return float64(g.tokens) / float64(g.requests) }

// NewContextSurvey returns a survey that has seen no request.
func NewContextSurvey(c *catalog.Catalog) *ContextSurvey {
	return &ContextSurvey{catalog: c, restorer: newRestorer(), latest: newByConversation[promptSize]()}
}

// Add takes the next request, with its history resolved.
func (s *ContextSurvey) Add(r *prompt.Request) {
	model, known := s.catalog.Find(r.Options.Model)
	if !known || settled(r) || r.Detail() == prompt.BlockHashes || asksForCompaction(r) {
		return
	}
	b, did := s.restorer.follow(r, model)
	s.addSize(r, s.sizer.tokens(r, model), did)
	if r.Detail() != prompt.Messages {
		return
	}
	found, full := &s.found, b.items()
	b.counts.catchUp(full)
	found.MostTurns, found.MostResults = max(found.MostTurns, b.counts.turns), max(found.MostResults, b.counts.results)
	for _, item := range afterLastReply(b.sent) {
		if item.Role == prompt.Tool {
			found.LongestResult = max(found.LongestResult, int(textTokens(item)))
		}
	}
	switch did {
	case trimmed:
		found.Window = max(found.Window, countTurns(b.sent[b.pinned:]))
	case rewrote:
		if cleared := countCleared(b.sent, full); cleared > 0 {
			found.Results = max(found.Results, countRole(b.sent, prompt.Tool)-cleared)
		}
	case appended, compacted:
	}
}

// historyCounts describes the first items of a history that only grows.
type historyCounts struct{ items, turns, results int }

// catchUp counts the items that are new.
func (c *historyCounts) catchUp(history []*prompt.Item) {
	for ; c.items < len(history); c.items++ {
		if startsRun(history, prompt.User, c.items) {
			c.turns++
		} else if history[c.items].Role == prompt.Tool {
			c.results++
		}
	}
}

func (s *ContextSurvey) addSize(r *prompt.Request, tokens int, did clientEdit) {
	s.found.LongestPrompt = max(s.found.LongestPrompt, tokens)
	last, continues := s.latest.get(r)
	now := promptSize{tokens, max(0, last.regrowing-1)}
	switch gain := tokens - last.tokens; {
	case did == compacted:
		s.before, s.after, now.regrowing = append(s.before, last.tokens), append(s.after, tokens), RegrowthRequests
	case !continues || gain < 0:
	case last.regrowing > 0:
		s.regrowing = growth{s.regrowing.tokens + gain, s.regrowing.requests + 1}
	default:
		s.usual = growth{s.usual.tokens + gain, s.usual.requests + 1}
	}
	s.latest.put(r, now)
}

// countCleared returns how many of the oldest results in sent are under half as
// long as they first were.
func countCleared(sent, full []*prompt.Item) (cleared int) {
	first := map[prompt.Hash]int32{}
	for _, item := range full {
		if item.Role == prompt.Tool {
			first[item.Link] = textTokens(item)
		}
	}
	results := 0
	for _, item := range sent {
		if item.Role != prompt.Tool {
			continue
		}
		results++
		if 2*textTokens(item) < first[item.Link] {
			cleared = results
		}
	}
	return cleared
}

// Result returns what the requests so far have shown.
func (s *ContextSurvey) Result() Contexts {
	found := s.found
	found.Compactions = Compactions{Count: len(s.after), Before: median(s.before), After: median(s.after)}
	if s.regrowing.requests > 0 && s.usual.tokens > 0 {
		found.Compactions.Regrowth = s.regrowing.mean()/s.usual.mean() - 1
	}
	return found
}

func median[T cmp.Ordered](values []T) (middle T) {
	if len(values) == 0 {
		return middle
	}
	return slices.Sorted(slices.Values(values))[(len(values)-1)/2]
}
