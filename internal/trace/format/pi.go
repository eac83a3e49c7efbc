package format

import (
	"cmp"

	"github.com/tidwall/gjson"
)

// piFormat reads the sessions of the pi coding agent.
var piFormat = &Format{
	Name: "pi",
	detect: func(record gjson.Result) bool {
		kind := record.Get("type").Str
		return kind == "session" && hasAny(record, "id") && hasAny(record, "cwd") ||
			kind == "message" && hasAny(record, "message.usage.cacheRead")
	},
	NewSequence: func() Sequence { return new(pi) },
}

type pi struct {
	inOrder
	session
}

func (p *pi) EndFile(*Sink) { *p = pi{} }

func (p *pi) Decode(out *Sink, _ []byte) error {
	entry, t := out.record.tree, &p.template
	switch string(entry.Get("type").Scalar()) {
	case "session":
		*p = pi{}
		t.Conversation, t.Options.Effort = entry.Get("id").Text(), entry.Get("thinkingLevel").Text()
		t.SetLabel("cwd", entry.Get("cwd").Text())
	case "thinking_level_change":
		t.Options.Effort = entry.Get("thinkingLevel").Text()
	case "compaction", "branch_summary":
		defer func() { p.compacted = true }()
		if entry.Get("usage") != nil { // of the call that wrote the summary
			return p.readCall(out, entry, entry)
		}
	case "message":
		if message := entry.Get("message"); message.Get("role").Is("assistant") {
			return p.readCall(out, entry, message)
		}
	}
	return nil
}

func (p *pi) readCall(out *Sink, entry, call *node) error {
	if provider := call.Get("provider"); provider != nil {
		p.template.SetLabel("provider", provider.Text())
		p.template.Options.Model, p.onPlan = call.Get("model").Text(), provider.Is("openai-codex")
	}
	r := p.begin(out, 0)
	if err := setTimes(r, call.Get("timestamp"), entry.Get("timestamp"), nil); err != nil {
		return err
	}
	u := call.Get("usage")
	usage := splitUsage(count(u.Get("input")), count(u.Get("cacheRead")), count(u.Get("cacheWrite")), count(u.Get("output")))
	// A fork copies its parent's entries, with their ids and times.
	p.emit(out, r, cmp.Or(call.Get("responseId"), entry.Get("id")).Text(), usage)
	return nil
}
