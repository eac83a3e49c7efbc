package serve

import (
	"fmt"
	"slices"

	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/prompt"
)

// A comparedResponse is what a later request can be compared with.
type comparedResponse struct {
	organization string
	// diagnosable is false for an older model, and then nothing below is set.
	diagnosable bool
	snapshot    explain.Snapshot
	// reusable holds the boundaries that it looked up, as far as it read or wrote.
	reusable []prompt.Boundary
}

func newComparedResponse(c *run.Call) *comparedResponse {
	r, res := c.Request, c.Result
	s := &comparedResponse{organization: r.Options.Organization, diagnosable: res.Model.Cache.Breakpoints}
	if s.diagnosable {
		boundaries := res.Plan.Boundaries
		reach := int32(max(res.Overlap.Match, res.Overlap.Write))
		if end := slices.IndexFunc(boundaries, func(b prompt.Boundary) bool { return b.Position > reach }); end >= 0 && !res.Plan.Dense {
			boundaries = boundaries[:end]
		}
		s.snapshot, s.reusable = explain.Snap(c), slices.Clone(boundaries)
	}
	return s
}

// diagnose returns the prompt_cache_diagnostics of a call (D1). It compares the
// two prompts and not the cache. Assumed: an entry that expired is then no miss,
// since each documented reason is a difference.
func diagnose(earlier, later *comparedResponse, c *run.Call) []byte {
	switch {
	case !later.diagnosable:
		return []byte(`{"type":"unavailable"}`)
	case earlier == nil || earlier.organization != later.organization:
		return []byte(`{"type":"comparison_response_not_found"}`)
	case !earlier.diagnosable:
		return []byte(`{"type":"unavailable"}`)
	}
	kept := map[prompt.Hash]bool{}
	for _, end := range c.Result.Layout.Ends {
		kept[end.Key] = true
	}
	var reusable, intact int32
	for _, b := range earlier.reusable {
		reusable = b.Position
		if kept[b.Key] {
			intact = b.Position
		}
	}
	// A change past the reusable prefix is no miss, unless there is no such prefix.
	differences := explain.Differences(earlier.snapshot, later.snapshot, explain.Options{})
	if intact == reusable && (reusable > 0 || len(differences) == 0) {
		return []byte(`{"type":"cache_hit"}`)
	}
	reason := explain.InputChanged // the same items can render otherwise
	if len(differences) > 0 {
		reason = differences[0].Cause
	}
	return fmt.Appendf(nil, `{"type":"cache_miss","reason":"%s","cache_missed_tokens":%d,"comparison_reusable_tokens":%d}`,
		reason, reusable-intact, reusable)
}
