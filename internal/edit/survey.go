package edit

import (
	"cmp"
	"slices"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// A Survey says what the conversations of a log have in common. It compares
// content alone, whatever the requests' keys, organizations and settings. It is
// immutable.
type Survey struct {
	// Prefixes holds every shared prefix, each after its parent.
	Prefixes []*Prefix
	// Requests and Conversations count those that can be replayed.
	Requests, Conversations int
	First, Last             ttl.Time

	catalog *catalog.Catalog
	root    *node
	// commonKeys holds the cache keys that belong to an application rather than
	// to one of its users.
	commonKeys map[string]bool
	// ends holds when the latest conversations make their last request.
	ends *memo.Horizon[prompt.Hash, ttl.Time]
}

// A Prefix is a beginning that two or more conversations share, up to a place
// where some of them part.
type Prefix struct {
	Index  int     // in Survey.Prefixes
	Parent *Prefix // the longest shorter one, or nil
	End    prompt.Place
	// Tokens is its length, under the model of one request that has it.
	Tokens int
	// Conversations counts those whose first request begins with it, and is at least 2.
	Conversations int
}

// Conversations agree by chance on a few words past what they really share, so
// a longer prefix counts only if it adds leastGain tokens, and one part in gainShare.
const leastGain, gainShare = 32, 16

// A key is common if it has at least two conversations, and one in commonShare
// of all those with a key.
const commonShare = 20

// TakeSurvey surveys the unedited traffic, or returns the survey that
// env.Findings holds.
func TakeSurvey(env Env) (*Survey, error) {
	env.Findings = cmp.Or(env.Findings, new(Findings))
	return (&lookahead{env: env}).survey()
}

// Longest returns the longest shared prefix that r begins with, or nil.
func (s *Survey) Longest(r *prompt.Request) *Prefix {
	var model *catalog.Model
	if r.Instructions != nil { // nothing else depends on the model
		model, _ = s.catalog.Find(r.Options.Model)
	}
	return s.longest(r, model)
}

func (s *Survey) longest(r *prompt.Request, model *catalog.Model) *Prefix {
	c := newCursor(r, model)
	return s.root.descend(&c).prefix
}

// divergence returns where r parts from every other conversation: some tokens,
// perhaps none, into a block. It reports false if all of r is shared.
func (s *Survey) divergence(r *prompt.Request, model *catalog.Model) (prompt.Place, bool) {
	c := newCursor(r, model)
	s.root.descend(&c)
	// A usage-only prompt begins with what is known to be shared. With no other
	// conversation to compare, the tools and the leading block are taken to be.
	if r.Detail() == prompt.TokenCounts || s.Conversations == 1 {
		for r.Detail() != prompt.BlockHashes && !c.done && (c.Item < 0 || r.Input[c.Item].Role.Instructs()) {
			c.nextBlock()
		}
	}
	return c.Place, !c.done
}

// wholeBlocks returns the end of the block before, if the prefix ends only a
// few tokens into its last one.
func (p *Prefix) wholeBlocks(r *prompt.Request) (prompt.Place, bool) {
	if p.End.Offset == 0 || p.End.Offset >= leastGain {
		return p.End, false
	}
	return p.End.Before(r)
}

// A surveyor takes a Survey.
type surveyor struct {
	survey Survey
	tree   *tree
	// keys counts conversations by key, a little low: when it is full, every
	// count drops by one (Misra and Gries).
	keys  map[string]int
	keyed int
}

const maxSurveyKeys = 4096

func newSurveyor(c *catalog.Catalog) *surveyor {
	const horizon = 365 * units.Day
	ends := memo.NewHorizon[prompt.Hash, ttl.Time](horizon)
	return &surveyor{survey: Survey{catalog: c, ends: ends}, tree: newTree(treeBudget), keys: map[string]int{}}
}

func (s *surveyor) add(r *prompt.Request, model *catalog.Model) {
	s.survey.Requests++
	if s.survey.Requests == 1 {
		s.survey.First = r.Time
	}
	s.survey.Last = r.Time
	s.survey.ends.Put(r.Time, r.Thread, r.Time)
	if s.tree.weight <= treeLimit {
		s.tree.add(r, model)
	}
	if !r.FirstTurn {
		return
	}
	s.survey.Conversations++
	if r.Options.Key == "" {
		return
	}
	s.keyed++
	s.keys[r.Options.Key]++
	if len(s.keys) > maxSurveyKeys {
		for key := range s.keys {
			s.keys[key]--
			if s.keys[key] == 0 {
				delete(s.keys, key)
			}
		}
	}
}

func (s *surveyor) finish() *Survey {
	survey := s.survey
	survey.root, survey.commonKeys = s.tree.shared(), map[string]bool{}
	for key, conversations := range s.keys {
		if conversations >= 2 && conversations*commonShare >= s.keyed {
			survey.commonKeys[key] = true
		}
	}
	for stack := []*node{survey.root}; len(stack) > 0; {
		n := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if gains(n.prefix, n.tokens) {
			n.prefix = &Prefix{len(survey.Prefixes), n.prefix, n.end, n.tokens, max(2, n.firstTurns)}
			survey.Prefixes = append(survey.Prefixes, n.prefix)
		}
		children := slices.SortedFunc(n.each, func(a, b *node) int { return cmp.Or(b.created-a.created, cmp.Compare(b.first, a.first)) })
		for _, child := range children {
			child.prefix = n.prefix
		}
		stack = append(stack, children...)
	}
	return &survey
}

// gains reports whether a prefix of this length is worth telling from a shorter one.
func gains(shorter *Prefix, tokens int) bool {
	if shorter == nil {
		return tokens >= leastGain
	}
	reachesMinimum := shorter.Tokens < catalog.MinimumPrefix && tokens >= catalog.MinimumPrefix
	return reachesMinimum || tokens-shorter.Tokens >= max(leastGain, shorter.Tokens/gainShare)
}
