package serve

import (
	"bytes"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
)

// A retimer makes text that gives the present time follow the simulated clock.
// Tests end within a minute, so a prompt that starts with the minute would
// otherwise hit in them and miss in production. It is not safe for concurrent use.
type retimer struct {
	finder timestampFinder
	wall   func() time.Time
	// phases holds how far ahead of the clock each timestamp runs, by the words ahead
	// of it. It starts at the end of a minute, so that any second request has the next.
	phases map[string]time.Duration
	// sentAt holds when each message was new, since it is resent as it was.
	sentAt   map[prompt.Hash]time.Time
	requests int // that had a timestamp
	limit    int // on the entries of the maps
}

// maxTimes bounds the times that a run keeps, at some 200 MB. To forget one could change a result.
const maxTimes = 2_000_000

func newRetimer(wall func() time.Time, limit int) *retimer {
	return &retimer{
		finder: timestampFinder{started: wall(), seen: map[prompt.Hash]match{}}, wall: wall, limit: limit,
		phases: map[string]time.Duration{}, sentAt: map[prompt.Hash]time.Time{},
	}
}

// checkRoom refuses a request once the run has as many times as it can keep.
func (t *retimer) checkRoom() *refusal {
	if len(t.finder.seen)+len(t.phases)+len(t.sentAt) < t.limit {
		return nil
	}
	return badRequest("cachecast cannot simulate this request: the prompts so far reach the limit of %s different times; "+
		"split the tests between runs", units.Count(t.limit))
}

// retime returns a body whose timestamps are those of a request that arrives at
// a simulated time, or nil if it has none.
func (t *retimer) retime(body []byte, arrival time.Time) []byte {
	stamps := t.finder.find(body, t.wall())
	if len(stamps) == 0 {
		return nil
	}
	var out []byte
	copied := 0
	for _, p := range promptParts(body) {
		for len(stamps) > 0 && stamps[0].start < p.start {
			stamps = stamps[1:]
		}
		for ; len(stamps) > 0 && stamps[0].end <= p.end; stamps = stamps[1:] {
			s := stamps[0]
			out, copied = append(out, body[copied:s.start]...), s.end
			at := t.written(p, surroundings(body, s), arrival)
			if !s.isDate {
				at = at.Add(t.phase(out, at))
			}
			out = append(out, s.format(at)...)
		}
	}
	if out == nil {
		return nil
	}
	t.requests++
	return append(out, body[copied:]...)
}

func (t *retimer) phase(before []byte, at time.Time) time.Duration {
	words := precedingText(before)
	words = words[strings.LastIndexByte(words, '"')+1:] // within its string, however the message is wrapped
	phase, ok := t.phases[words]
	if !ok {
		phase = at.Truncate(time.Minute).Add(time.Minute - 1).Sub(at)
		t.phases[words] = phase
	}
	return phase
}

// surroundings returns a timestamp with the text around it, within its JSON string.
func surroundings(body []byte, s timestamp) []byte {
	const reach = 256
	from, to := max(0, s.start-reach), min(len(body), s.end+reach)
	after, _, _ := bytes.Cut(body[s.end:to], []byte(`"`))
	return body[from+bytes.LastIndexByte(body[from:s.start], '"')+1 : s.end+len(after)]
}

// written returns when some text in a part of a prompt was written.
func (t *retimer) written(p promptPart, text []byte, arrival time.Time) time.Time {
	if p.leading {
		return arrival
	}
	message := prompt.HashBytes(text).Then(p.follows)
	if p.reply == 0 {
		t.sentAt[message] = arrival
		return arrival
	}
	// Conversations can open alike, and then the reply tells them apart.
	answered := message.Then(p.reply)
	at, ok := t.sentAt[answered]
	if !ok {
		at, ok = t.sentAt[message]
	}
	if !ok {
		at = arrival
	}
	t.sentAt[answered] = at
	return at
}

// A promptPart is a stretch of a body that bears on the cache.
type promptPart struct {
	start, end int
	// leading is set for what comes before the conversation. Assumed: an
	// application writes that afresh for each request.
	leading bool
	// follows and reply are the hashes of the nearest items from the model, before and after, or 0.
	follows, reply prompt.Hash
}

// promptParts returns the parts of a body, in order.
func promptParts(body []byte) (parts []promptPart) {
	for name, value := range gjson.ParseBytes(body).ForEach {
		switch name.Str {
		case "input", "messages":
			parts = append(parts, inputParts(value)...)
		case "instructions", "prompt", "tools", "functions", "text", "response_format", "prompt_cache_key":
			parts = append(parts, promptPart{start: value.Index, end: value.Index + len(value.Raw), leading: true})
		}
	}
	return parts
}

func inputParts(input gjson.Result) (parts []promptPart) {
	if !input.IsArray() {
		return []promptPart{{start: input.Index, end: input.Index + len(input.Raw)}}
	}
	leading, answered := true, 0
	var latest prompt.Hash
	for _, item := range input.ForEach {
		role, kind := item.Get("role").Str, item.Get("type").Str
		leading = leading && (role == "developer" || role == "system")
		parts = append(parts, promptPart{start: item.Index, end: item.Index + len(item.Raw), leading: leading, follows: latest})
		if role == "assistant" || kind == "reasoning" || strings.HasSuffix(kind, "_call") {
			latest = prompt.HashString(item.Raw)
			for ; answered < len(parts); answered++ {
				parts[answered].reply = latest
			}
		}
	}
	return parts
}
