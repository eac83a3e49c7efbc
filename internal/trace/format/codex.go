package format

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// codexFormat reads the rollouts of OpenAI's Codex.
var codexFormat = &Format{
	Name: "codex",
	detect: func(record gjson.Result) bool {
		kinds := []string{"session_meta", "turn_context", "response_item", "event_msg", "token_usage_record"}
		return slices.Contains(kinds, record.Get("type").Str) && record.Get("payload").IsObject() ||
			isEarlyRollout(record)
	},
	NewSequence: func() Sequence { return new(codex) },
	validates:   true,
}

// isEarlyRollout knows the first line of a rollout from before each line had a
// type and a payload. Such files stay in a folder of sessions for ever.
func isEarlyRollout(record gjson.Result) bool {
	return hasAny(record, "id") && hasAny(record, "timestamp") && hasAny(record, "instructions") &&
		!hasAny(record, "model", "input", "request")
}

const (
	// quickestCall is less than any call to a model takes. A fork writes its copy
	// of a call faster.
	quickestCall = 100 * time.Millisecond
	// longestCopy is more than a fork takes to copy its parent's rollout.
	longestCopy = time.Minute
)

// codex follows one rollout at a time.
type codex struct {
	inOrder
	session
	// created is when the thread began, and copying says that it is a fork which
	// has yet to make a call of its own.
	created ttl.Time
	copying bool

	// A rollout logs no request. One starts at ready, when its input is complete,
	// and ends with its last output item. end is 0 until there is one.
	ready, start, end ttl.Time

	// A call is logged as a token_usage_record, a token_count event or both, and
	// either may repeat. lastIDs holds the latest id of each kind.
	lastIDs   [2]string
	lastUsage prompt.Usage
	// unpaired marks the kind that alone has logged the latest call.
	unpaired [2]bool
}

// The kinds of usage line.
const (
	usageRecord = iota
	tokenCount
)

func (c *codex) EndFile(*Sink) { *c = codex{} }

func (c *codex) Decode(out *Sink, _ []byte) error {
	line, err := out.recordNode(2)
	if err != nil {
		return err
	}
	now, err := parseTime(line.Get("timestamp").JSON())
	if err != nil {
		return fmt.Errorf("timestamp: %w", err)
	}
	payload := line.Get("payload")
	switch string(line.Get("type").Scalar()) {
	case "":
		if line.Get("id") != nil {
			out.Skip("rollouts from an early Codex, which logged no usage")
		}
	case "session_meta":
		c.readSession(payload, now)
	case "turn_context":
		c.readSettings(payload)
	case "response_item":
		c.readItem(payload, now)
	case "compacted":
		c.ready, c.compacted = now, true
	case "token_usage_record":
		c.readUsage(out, usageRecord, payload.Get("usage"), payload.Get("response_id").Text(), now)
	case "event_msg":
		c.readEvent(out, payload, now)
	}
	return nil
}

func (c *codex) readSession(session *node, now ttl.Time) {
	t, id := &c.template, session.Get("id", "session_id").Text()
	switch {
	case t.Conversation == "":
	case id == t.Conversation: // the thread was resumed
		return
	case (c.copying || !c.lastUsage.Input.Known) && now.Sub(c.created) < longestCopy:
		c.copying = true // a fork's copy of its parent's first line
		return
	default:
		*c = codex{} // another rollout in the same stream
	}
	t.Conversation, c.created = id, now
	c.copying = cmp.Or(session.Get("forked_from_id", "parent_thread_id"), session.Get("source").Get("subagent")) != nil
	t.SetLabel("cwd", session.Get("cwd").Text())
	t.SetLabel("branch", session.Get("git").Get("branch").Text())
	t.SetLabel("originator", session.Get("originator").Text())
	t.SetLabel("provider", session.Get("model_provider").Text())
	t.SetLabel("agent", session.Get("agent_role").Text())
}

func (c *codex) readSettings(settings *node) {
	if model := settings.Get("model"); model != nil {
		o := &c.template.Options
		o.Model = model.Text()
		o.Effort = cmp.Or(settings.Get("effort", "reasoning_effort").Text(), o.Effort)
		o.Tier = cmp.Or(settings.Get("service_tier").Text(), o.Tier)
	}
}

func (c *codex) readItem(item *node, now ttl.Time) {
	kind := item.Get("type").Scalar()
	if string(kind) != "reasoning" && !bytes.HasSuffix(kind, []byte("_call")) && !item.Get("role").Is("assistant") {
		c.ready = now
		return
	}
	if c.end == 0 {
		c.start = c.ready
	}
	c.end = now
}

func (c *codex) readEvent(out *Sink, event *node, now ttl.Time) {
	switch string(event.Get("type").Scalar()) {
	case "task_started", "turn_aborted":
		c.ready, c.end = now, 0
	case "thread_settings_applied":
		c.template.Options.Tier = "" // the event lists every setting
		c.readSettings(event.Get("thread_settings"))
	case "token_count":
		if plan := event.Get("rate_limits").Get("plan_type"); plan != nil {
			c.template.SetLabel("plan", plan.Text())
			c.onPlan = true
		}
		// The thread's running total tells one call from the next.
		info := event.Get("info").Open(2)
		total := info.Get("total_token_usage")
		id := total.Get("input_tokens").Text() + "/" + total.Get("output_tokens").Text()
		c.readUsage(out, tokenCount, info.Get("last_token_usage"), id, now)
	}
}

// readUsage emits the call that a usage line ends, unless it is not a new one.
func (c *codex) readUsage(out *Sink, kind int, counts *node, id string, now ttl.Time) {
	usage := prompt.Usage{
		Input: count(counts.Get("input_tokens")), Cached: count(counts.Get("cached_input_tokens")),
		Written: count(counts.Get("cache_write_input_tokens")),
		Output:  count(counts.Get("output_tokens")), Reasoning: count(counts.Get("reasoning_output_tokens")),
	}
	if usage.Input.N == 0 { // an update of rate limits, or of the size after compaction
		return
	}
	same := usage.Input == c.lastUsage.Input && usage.Output == c.lastUsage.Output
	repeated, paired := same && id == c.lastIDs[kind], same && c.unpaired[1-kind]
	if repeated {
		return
	}
	c.lastIDs[kind], c.lastUsage, c.unpaired = id, usage, [2]bool{}
	if paired {
		return
	}
	c.unpaired[kind] = true
	start, end := cmp.Or(c.start, now), c.end
	c.copying = c.copying && (end.Sub(start) < quickestCall || now < c.created)
	if end == 0 {
		start, end = cmp.Or(c.ready, now), now
	}
	c.ready, c.end = max(c.ready, end), 0
	if c.copying {
		out.Skip("copied into a fork from its parent's rollout")
		return
	}
	r := c.begin(out, 0)
	r.Time, r.End = start, max(start, end)
	c.emit(out, r, r.Conversation+"/"+id, usage)
}
