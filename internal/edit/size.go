package edit

import (
	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
)

// A sizer counts the tokens of prompts.
type sizer struct {
	layout   prompt.Layout
	of       *catalog.Model
	gridless catalog.Model // a copy of it, for which no grid is laid out
}

func (s *sizer) tokens(r *prompt.Request, model *catalog.Model) int {
	if r.Detail() == prompt.TokenCounts {
		return int(spanTokens(r.Input))
	}
	if s.of != model {
		s.of, s.gridless = model, *model
		s.gridless.Cache.Interval = 0
	}
	s.layout.Render(r, &s.gridless, 0)
	return s.layout.Tokens
}

// unsupported returns why a model's limits refuse r, or "". It counts only a
// prompt that may be too long.
func (s *sizer) unsupported(r *prompt.Request, model *catalog.Model) string {
	tokens := 0
	if limit := model.Limits.MaxInput; limit > 0 && mayExceed(r, limit) {
		tokens = s.tokens(r, model)
	}
	return sim.Unsupported(r, model, tokens)
}

// mayExceed reports false only if r has at most limit tokens under every model.
func mayExceed(r *prompt.Request, limit int) bool {
	const mostHidden = 8192 // tokens that a model adds to a prompt, at most
	const longHistory = 64
	if len(r.Input) > longHistory {
		return true // a Layout then counts faster, since it keeps the earlier turns
	}
	most := mostHidden + r.InputCorrection + r.Trace.Tokens
	for i := int32(prompt.ItemTools); int(i) < len(r.Input) && most <= limit; i++ {
		most += r.ItemAt(i).MostTokens()
	}
	return most > limit
}
