package summary

import (
	"time"

	"github.com/cachecast/cachecast/prompt"
)

// A Call is a copy of what happened to one request.
type Call struct {
	Source prompt.Source
	Time   time.Time
	Model  string
	// Conversation is the log's id, or one that was inferred.
	Conversation string
	Labels       map[string]string
	// Outcome is "replayed", "rejected" or "left_out". The last two have a Reason.
	Outcome, Reason string
	Machine         int
	// Figures are the totals of this request alone.
	Figures
	// AddedBy names the edit that added the request, or is "" for one from the log.
	AddedBy string
	// Edited says that an edit changed or added the request.
	Edited bool
	// Counted is false for a call that "warmup" or "where" leaves out of the totals.
	Counted bool
}
