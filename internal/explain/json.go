package explain

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// keywords are the keys that the API and JSON Schema define. Any other key is
// prompt text, so a path gives its position unless the user asks for text.
var keywords = strings.Fields(`function custom json_schema format name description parameters schema strict type tools
	syntax definition grammar defer_loading filters server_label server_url allowed_tools vector_store_ids container user_location
	properties items prefixItems required enum const default examples title pattern additionalProperties patternProperties
	anyOf oneOf allOf not $defs definitions $ref $schema minimum maximum minLength maxLength minItems maxItems`)

// diffJSON narrows the reason's path to the first difference between two
// definitions of a tool or schema, if their text was kept.
func (r *Reason) diffJSON(earlier, later string) {
	if earlier != "" && later != "" {
		r.namedPath = r.Path
		r.descend(gjson.Parse(earlier), gjson.Parse(later), false)
	}
}

// descend reports whether two values differ. Only inside a schema does the
// order of keys count (P3).
func (r *Reason) descend(a, b gjson.Result, inSchema bool) bool {
	switch {
	case a.Raw == b.Raw:
		return false
	case a.Type == gjson.String && b.Type == gjson.String:
		if a.Str != b.Str {
			r.setText(diffText(a.Str, b.Str))
		}
		return a.Str != b.Str
	case a.IsObject() && b.IsObject():
		return r.descendObject(a, b, inSchema)
	case a.IsArray() && b.IsArray():
		old, now := a.Array(), b.Array()
		for i := range min(len(old), len(now)) {
			if member := index("", i); r.step(member, member, old[i], now[i], inSchema) {
				return true
			}
		}
		return len(old) != len(now)
	}
	return true
}

func (r *Reason) descendObject(a, b gjson.Result, inSchema bool) bool {
	oldKeys, keys := keysOf(a), keysOf(b)
	if inSchema && !slices.Equal(oldKeys, keys) {
		if slices.Equal(slices.Sorted(slices.Values(oldKeys)), slices.Sorted(slices.Values(keys))) {
			r.Change = SchemaKeysReordered
		}
		return true
	}
	old, now := a.Map(), b.Map()
	for i, key := range slices.Concat(keys, oldKeys) {
		member := index("", min(i, len(keys)))
		if slices.Contains(keywords, key) {
			member = "." + key
		}
		if r.step(member, "."+key, old[key], now[key], inSchema || key == "parameters" || key == "schema") {
			return true
		}
	}
	return false
}

// step descends into a member, and keeps it in the path if it differs.
func (r *Reason) step(member, named string, a, b gjson.Result, inSchema bool) bool {
	outer, outerNamed := r.Path, r.namedPath
	r.Path, r.namedPath = outer+member, outerNamed+named
	differs := r.descend(a, b, inSchema)
	if !differs {
		r.Path, r.namedPath = outer, outerNamed
	}
	return differs
}

func keysOf(object gjson.Result) (keys []string) {
	for key := range object.ForEach {
		keys = append(keys, key.Str)
	}
	return keys
}
