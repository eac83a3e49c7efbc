package serve

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/cachecast/cachecast/internal/rawjson"
)

// keptMembers are what the log keeps of a real response. The rest repeats the
// request, credentials and all.
var keptMembers = []string{"id", "object", "model", "service_tier", "status", "output", "choices", "usage", "prompt_cache_diagnostics"}

// A realResponse is the members of an upstream's response, as JSON.
type realResponse map[string][]byte

// loggedResponse returns what the log keeps of a reply: an object, or a stream
// of events that may have broken off.
func loggedResponse(body []byte) []byte {
	r := realResponse{}
	if rawjson.KindOf(bytes.TrimSpace(body)) == rawjson.KindObject {
		r.merge(body)
	} else {
		r.mergeEvents(body)
	}
	logged := []byte{'{'}
	for _, name := range slices.Sorted(maps.Keys(r)) {
		logged = appendMember(logged, name, r[name])
	}
	return bytes.ToValidUTF8(append(logged, '}'), []byte("\uFFFD"))
}

// merge takes an object's members, as far as it is valid. Null and "" replace nothing.
func (r realResponse) merge(object []byte) {
	_, _ = rawjson.Object(bytes.TrimSpace(object), func(key, rest []byte) (int, error) {
		value, n, err := rawjson.Raw(rest)
		switch name := string(key); {
		case err != nil, string(value) == "null", string(value) == `""`:
		case name == "error":
			r.fail(value)
		case slices.Contains(keptMembers, name):
			r[name] = value
		}
		return n, err
	})
}

// fail keeps an error's type and code. Its message can quote the key.
func (r realResponse) fail(object []byte) {
	e := gjson.ParseBytes(object)
	kind, code := e.Get("type").String(), e.Get("code").String()
	if kind+code+e.Get("message").String()+e.Str != "" { // some gateways send an error of nulls with a good reply
		r["error"] = fmt.Appendf(nil, `{"type":%s,"code":%s}`, quote(cmp.Or(kind, "error")), quoteOrNull(code))
	}
}

// mergeEvents folds a stream of either API into the response that it amounts to.
// Of a Chat stream's text it keeps nothing, since the next request resends that.
func (r realResponse) mergeEvents(stream []byte) {
	items := []byte{'['}
	for line := range bytes.Lines(stream) {
		data, ok := bytes.CutPrefix(line, []byte("data:"))
		if !ok || !jsontext.Value(data).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
			continue
		}
		switch gjson.GetBytes(data, "type").Str {
		case "":
			r.merge(data)
		case "error":
			r.fail([]byte(first(gjson.ParseBytes(data), "error", "@this").Raw))
		case "response.output_item.done":
			if item := gjson.GetBytes(data, "item"); item.IsObject() {
				items = append(comma(items), item.Raw...)
			}
		default:
			r.merge([]byte(gjson.GetBytes(data, "response").Raw))
		}
	}
	delete(r, "choices")
	if len(items) > 1 && !gjson.GetBytes(r["output"], "0").Exists() {
		r["output"] = append(items, ']')
	}
}
