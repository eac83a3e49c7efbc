package serve

import (
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Schemas can refer to themselves, so a sample is cut off, with null, at a depth
// and after so many bytes of schema have been visited.
const (
	sampleDepth = 24
	sampleWork  = 8 << 20
)

// sample returns a small JSON object that fits a schema, so that a client can
// parse a reply. It knows types, choices, references and bounds on numbers, but not
// patterns or formats.
func sample(schema gjson.Result) string {
	if !schema.IsObject() {
		return "{}"
	}
	s := sampler{root: schema}
	s.value(schema, 0)
	return string(s.out)
}

type sampler struct {
	root gjson.Result
	out  []byte
	work int
}

func (s *sampler) value(schema gjson.Result, depth int) {
	s.work += len(schema.Raw) + 1
	if depth > sampleDepth || s.work > sampleWork {
		s.out = append(s.out, "null"...)
		return
	}
	kind := schema.Get("type")
	if kind.IsArray() {
		kind = kind.Get("0")
	}
	fixed, choices := first(schema, "const", "enum.0"), first(schema, "anyOf", "oneOf", "allOf")
	switch reference := schema.Get("$ref").Str; {
	case fixed.Exists():
		s.out = append(s.out, fixed.Raw...)
	case reference != "":
		s.value(s.resolve(reference), depth+1)
	case choices.Exists():
		// Null, where it is allowed, is what ends a recursive type.
		s.value(first(choices, `#(type=="null")`, "0"), depth+1)
	case kind.Str == "object" || kind.Str == "" && depth == 0:
		s.object(schema, depth)
	case kind.Str == "array":
		s.array(schema, depth)
	case kind.Str == "string":
		s.out = append(s.out, `"filler"`...)
	case kind.Str == "integer" || kind.Str == "number":
		s.out = strconv.AppendFloat(s.out, nearestZero(schema), 'f', -1, 64)
	case kind.Str == "boolean":
		s.out = append(s.out, "false"...)
	default:
		s.out = append(s.out, "null"...)
	}
}

func (s *sampler) object(schema gjson.Result, depth int) {
	s.out = append(s.out, '{')
	for name, property := range schema.Get("properties").ForEach {
		s.out = append(append(comma(s.out), quote(name.Str)...), ':')
		s.value(property, depth+1)
	}
	s.out = append(s.out, '}')
}

func (s *sampler) array(schema gjson.Result, depth int) {
	s.out = append(s.out, '[')
	items := schema.Get("items")
	for n := schema.Get("minItems").Int(); n > 0 && s.work <= sampleWork; n-- {
		s.out = comma(s.out)
		s.value(items, depth+1)
	}
	s.out = append(s.out, ']')
}

// resolve follows a reference within the schema, such as "#/$defs/step".
func (s *sampler) resolve(reference string) gjson.Result {
	at := s.root
	for _, step := range strings.Split(reference, "/")[1:] {
		s.work += len(at.Raw) / 8 // skipping is cheaper than a visit
		at = at.Get(gjson.Escape(step))
	}
	return at
}

// nearestZero returns the whole number nearest to 0 within a schema's bounds.
func nearestZero(schema gjson.Result) float64 {
	low, high := math.Ceil(schema.Get("minimum").Num), math.Floor(schema.Get("maximum").Num)
	if bound := schema.Get("exclusiveMinimum"); bound.Type == gjson.Number {
		low = math.Floor(bound.Num) + 1
	}
	if bound := schema.Get("exclusiveMaximum"); bound.Type == gjson.Number {
		high = math.Ceil(bound.Num) - 1
	}
	switch {
	case low > 0:
		return min(low, math.MaxInt64)
	case high < 0:
		return max(high, math.MinInt64)
	}
	return 0
}

// first returns the value at the first path that has one.
func first(v gjson.Result, paths ...string) (found gjson.Result) {
	for _, path := range paths {
		found = v.Get(path)
		if found.Exists() {
			break
		}
	}
	return found
}
