package openai

import (
	"slices"

	"github.com/cachecast/cachecast/prompt"
)

// dropCompacted removes the history that the latest compaction item replaces (P4).
//
// Observed: after the server compacts a conversation, it ignores what a client
// still sends ahead of the item. But /responses/compact returns the user's
// messages ahead of its item, and those are billed. Only the first kind of
// history holds anything that the model made.
func dropCompacted(r *prompt.Request) {
	latest := len(r.Input) - 1
	for latest > 0 && !r.Input[latest].IsCompaction() {
		latest--
	}
	if latest <= 0 || !slices.ContainsFunc(r.Input[:latest], fromModel) {
		return
	}
	r.Input = slices.Delete(r.Input, 0, latest)
	r.Markers = slices.DeleteFunc(r.Markers, func(m prompt.Marker) bool { return int(m.Item) < latest })
	for i := range r.Markers {
		r.Markers[i].Item -= int32(latest)
	}
}

func fromModel(item *prompt.Item) bool { return item.Role == prompt.Assistant || item.IsCompaction() }
