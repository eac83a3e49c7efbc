package format

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/cachecast/cachecast/internal/jsontree"
	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/prompt"
)

// heliconeFormat reads the rows of Helicone's exporter and query API.
var heliconeFormat = &Format{
	Name: "helicone",
	detect: func(record gjson.Result) bool {
		row := firstRow(record)
		return hasAny(row, "request_created_at") && hasAny(row, "request_body", "response_status", "request_id")
	},
	NewDecoder: func() Decoder { return helicone{} },
	validates:  true,
}

// Helicone's own values of response_status. Its others are for calls that are
// pending or were cancelled, which did reach the model.
const heliconeTimeout, heliconeBlocked = -1, -4

type helicone struct{}

func (h helicone) Decode(out *Sink, _ []byte) error {
	return eachRow(out, func(r *prompt.Request, row *node) error { return h.read(out, r, row) })
}

func (helicone) read(out *Sink, r *prompt.Request, row *node) error {
	url := row.Get("target_url", "request_path").Text()
	api, known := endpoint(url)
	switch {
	case strings.Trim(row.Get("cache_reference_id").Text(), "0-") != "": // the nil UUID marks a miss
		out.Skip(gatewayHit)
		return nil
	case !known && otherEndpoint.MatchString(url):
		out.Skip(notAPrompt)
		return nil
	case row.Get("request_created_at") == nil:
		return &rawjson.ValueError{Path: "request_created_at", Problem: "is missing; want a row of a Helicone export"}
	}
	if err := setTimes(r, row.Get("request_created_at"), row.Get("response_created_at"), nil); err != nil {
		return err
	}
	r.End = cmp.Or(elapsed(r, duration(row.Get("delay_ms"), time.Millisecond)), r.End)
	r.FirstToken = elapsed(r, duration(row.Get("time_to_first_token"), time.Millisecond))
	status := row.Get("response_status")
	if code := status.Number(); code >= 400 || code == heliconeTimeout || code == heliconeBlocked {
		r.Failure = describeFailure(status)
	}
	properties := row.Get("request_properties", "properties")
	setLabels(out, r, properties)
	r.Conversation = properties.Get("Helicone-Session-Id", "helicone-session-id").Text()
	r.SetLabel("user", row.Get("request_user_id").Text())
	r.SetLabel("prompt", row.Get("prompt_id").Text())
	r.SetLabel("provider", row.Get("provider").Text())

	x := exchange{
		body: jsontree.Leaf(row.Get("request_body").Object()), response: row.Get("response_body").Object(),
		model:      row.Get("response_model", "model_override", "request_model", "model").Text(),
		responseID: row.Get("request_id").Text(),
		usage: prompt.Usage{
			Cached:  count(row.Get("prompt_cache_read_tokens")),
			Written: count(row.Get("prompt_cache_write_tokens")),
		},
	}
	// The columns are split by price, so each total is a sum.
	if ordinary := count(row.Get("prompt_tokens")); ordinary.Known {
		x.usage.Input = sum(ordinary, x.usage.Cached, x.usage.Written, count(row.Get("prompt_audio_tokens")))
	}
	if visible := count(row.Get("completion_tokens")); visible.Known {
		x.usage.Reasoning = count(row.Get("reasoning_tokens"))
		x.usage.Output = sum(visible, x.usage.Reasoning, count(row.Get("completion_audio_tokens")))
	}
	if x.usage.Written.N == 0 {
		x.usage.Written = prompt.Count{} // the column's default
	}
	if err := x.read(out, r); err != nil {
		return err
	}
	r.Options.Region = regionOf(url)
	if known {
		r.Options.API = api
	}
	out.Emit(r)
	return nil
}
