package openai

import (
	"fmt"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/cachecast/cachecast/internal/jsontree"
	"github.com/cachecast/cachecast/internal/rawjson"
)

// constraints are the keywords of an output schema that the API enforces while
// it samples, and does not show to the model.
var constraints = []string{
	// Observed.
	"required", "additionalProperties", "$schema", "default", "format", "minimum", "maximum", "minItems", "maxItems",
	// Assumed, as the others of their kind.
	"exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength", "pattern",
}

// renderSchema appends text with as many tokens as an output schema takes in a
// prompt (observed).
func renderSchema(dst []byte, definition *node) []byte {
	dst = fmt.Appendf(dst, "# Response Formats\n\n## %s\n\n%s", definition.Str("name"), comment(definition.Str("description")))
	var shown []byte
	if schema := definition.Member("schema"); schema != nil {
		shown = withoutConstraints(schema, constraints).JSON()
	}
	for _, unit := range utf16.Encode([]rune(string(shown))) {
		if unit < utf8.RuneSelf {
			dst = append(dst, byte(unit))
		} else {
			dst = fmt.Appendf(dst, `\u%04x`, unit)
		}
	}
	return dst
}

// withoutConstraints returns a value without the members named in omit, and the
// schemas within it without their constraints.
func withoutConstraints(v *node, omit []string) *node {
	if v.Kind() < rawjson.KindArray {
		return v
	}
	var shown []node
	for child := range v.Each {
		switch {
		case child.Among(omit):
		case omit != nil && child.Among(nameMaps):
			shown = append(shown, withoutConstraints(child, nil).As(child.Key))
		default:
			shown = append(shown, withoutConstraints(child, constraints).As(child.Key))
		}
	}
	if v.Kind() == rawjson.KindArray {
		return jsontree.NewArray(shown...)
	}
	return jsontree.NewObject(shown...)
}

// nameMaps are the keywords whose own keys are names, not keywords.
var nameMaps = []string{"properties", "$defs", "definitions"}
