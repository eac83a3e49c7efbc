package format

import (
	"cmp"

	"github.com/cachecast/cachecast/prompt"
)

// A session is one conversation of a coding agent. Agents save neither their
// system prompt nor their tools, so every request is usage-only.
type session struct {
	// template holds the conversation's id, settings and labels so far.
	template prompt.Request
	// model and effort are those of the latest call that was answered, if there was one.
	model, effort string
	compacted     bool // since that call
	// onPlan says that the calls are paid for by a ChatGPT plan.
	onPlan bool
}

// begin returns the session's next call, which starts at offset in the record.
func (s *session) begin(out *Sink, offset int) *prompt.Request {
	r := out.begin(offset)
	source := r.Source
	r.Set(&s.template)
	r.Source, r.Grade, r.Conversation = source, prompt.UsageOnly, cmp.Or(r.Conversation, source.File)
	return r
}

// emit completes a call and gives it out. One without input tokens failed.
func (s *session) emit(out *Sink, r *prompt.Request, id string, usage prompt.Usage) {
	// With an id, a call that is saved in two files counts once.
	r.Response.ID = id
	if usage.Input.N == 0 {
		r.Failure = describeFailure(nil)
		out.Emit(r)
		return
	}
	r.Response.Usage, r.Response.Succeeded = usage, true
	if s.model != "" && s.model != r.Options.Model {
		r.Events |= prompt.SwitchedModel
	}
	if s.model != "" && s.effort != r.Options.Effort {
		r.Events |= prompt.SwitchedEffort
	}
	if s.compacted {
		r.Events |= prompt.Compacted
	}
	s.model, s.effort, s.compacted = r.Options.Model, r.Options.Effort, false
	if s.onPlan {
		out.warn("some requests ran on a ChatGPT plan, which caches by other rules than the API and is not billed by the token; " +
			"the dollars are for the same traffic on the API")
	}
	out.Emit(r)
}

// splitUsage returns the usage of a tool whose input count leaves out the tokens
// that were read or written. Such tools write 0 where no writes were reported.
func splitUsage(uncached, read, written, output prompt.Count) prompt.Usage {
	u := prompt.Usage{Input: sum(uncached, read, written), Cached: read, Output: output}
	if written.N > 0 {
		u.Written = written
	}
	return u
}
