package format

import (
	"cmp"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/prompt"
)

// opencodeFormat reads what `opencode export` prints: one session.
var opencodeFormat = &Format{
	Name: "opencode",
	detect: func(record gjson.Result) bool {
		return hasAny(record, "info.id") && record.Get("messages").IsArray() && !hasAny(record, "messages.0.role")
	},
	NewDecoder: func() Decoder { return opencode{} },
}

type opencode struct{}

func (o opencode) Decode(out *Sink, _ []byte) error {
	var s session
	export := out.record.tree
	if export.Get("messages").Kind() != rawjson.KindArray {
		return &rawjson.ValueError{Path: "messages", Problem: "is missing; want what opencode export prints"}
	}
	s.template.Conversation = export.Get("info").Get("id").Text()
	s.template.SetLabel("cwd", export.Get("info").Get("directory").Text())
	return eachElement(out, export.Get("messages"), 1, func(offset int, message *node) error { return o.read(out, &s, offset, message) })
}

func (opencode) read(out *Sink, s *session, offset int, message *node) error {
	info, t := message.Get("info").Open(2), &s.template
	if !info.Get("role").Is("assistant") {
		t.Options.Effort = cmp.Or(info.Get("variant"), info.Get("model").Get("variant")).Text()
		return nil
	}
	t.Options.Model, t.Options.Effort = info.Get("modelID").Text(), cmp.Or(info.Get("variant").Text(), t.Options.Effort)
	t.SetLabel("provider", info.Get("providerID").Text())
	t.SetLabel("agent", info.Get("agent", "mode").Text())
	// Early versions put a whole turn in one message, whose own counts are those of its last step.
	var steps []*node
	for part := range message.Get("parts").Open(2).Each {
		if part.Get("type").Is("step-finish") {
			steps = append(steps, part)
		}
	}
	if len(steps) < 2 {
		steps = []*node{info}
	}
	for i, step := range steps {
		r := s.begin(out, offset)
		if err := setTimes(r, info.Get("time").Get("created"), info.Get("time").Get("completed"), nil); err != nil {
			return err
		}
		if r.End != 0 { // steps have no times of their own
			share := r.End.Sub(r.Time) / time.Duration(len(steps))
			r.Time, r.End = r.Time.Add(time.Duration(i)*share), r.Time.Add(time.Duration(i+1)*share)
		}
		s.emit(out, r, info.Get("id").Text()+"/"+strconv.Itoa(i), opencodeUsage(step.Get("tokens").Open(2)))
	}
	s.compacted = s.compacted || info.Get("summary").Is("true")
	return nil
}

func opencodeUsage(tokens *node) prompt.Usage {
	cache, reasoning := tokens.Get("cache"), count(tokens.Get("reasoning"))
	u := splitUsage(count(tokens.Get("input")), count(cache.Get("read")), count(cache.Get("write")), count(tokens.Get("output")))
	// Versions differ in whether output includes reasoning. Those that leave it out have a total.
	if count(tokens.Get("total")).N > u.Input.N+u.Output.N || reasoning.N > u.Output.N {
		u.Output = sum(u.Output, reasoning)
	}
	u.Reasoning = reasoning
	return u
}
