package serve

import (
	"fmt"
	"slices"

	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/prompt"
)

// The latest responses are stored, up to a count and a size of their requests.
const (
	maxStored      = 10_000
	maxStoredBytes = 256 << 20
)

// A storedResponse is what a later request can be compared with.
type storedResponse struct {
	id, organization string
	bytes            int
	// diagnosable is false for an older model, and then nothing below is set.
	diagnosable bool
	snapshot    explain.Snapshot
	// reusable holds the boundaries that it looked up, as far as it read or wrote.
	reusable []prompt.Boundary
}

func newStoredResponse(c *run.Call, bodyBytes int) *storedResponse {
	const pointerBytes = 8
	r, res := c.Request, c.Result
	s := &storedResponse{id: r.Response.ID, organization: r.Options.Organization, bytes: bodyBytes + pointerBytes*r.Inherited}
	if s.diagnosable = res.Model.Cache.Breakpoints; s.diagnosable {
		boundaries := res.Plan.Boundaries
		reach := int32(max(res.Overlap.Match, res.Overlap.Write))
		if end := slices.IndexFunc(boundaries, func(b prompt.Boundary) bool { return b.Position > reach }); end >= 0 && !res.Plan.Dense {
			boundaries = boundaries[:end]
		}
		s.snapshot, s.reusable = explain.Snap(c), slices.Clone(boundaries)
	}
	return s
}

// A responseStore keeps the latest responses, and has the rest forgotten.
type responseStore struct {
	byID   map[string]*storedResponse
	oldest []*storedResponse // first
	bytes  int
	forget func(id string)
}

func (s *responseStore) add(r *storedResponse) {
	s.byID[r.id], s.oldest, s.bytes = r, append(s.oldest, r), s.bytes+r.bytes
	for len(s.oldest) > maxStored || s.bytes > maxStoredBytes {
		old := s.oldest[0]
		s.oldest[0], s.oldest, s.bytes = nil, s.oldest[1:], s.bytes-old.bytes
		delete(s.byID, old.id)
		s.forget(old.id)
	}
}

// diagnose returns the prompt_cache_diagnostics of a call (D1). It compares the
// two prompts and not the cache. Assumed: an entry that expired is then no miss,
// since each documented reason is a difference.
func diagnose(earlier, later *storedResponse, c *run.Call) []byte {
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
		if reusable = b.Position; kept[b.Key] {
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
