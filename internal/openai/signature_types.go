package openai

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/rawjson"
)

// A tsType is a rendered schema. What holds it decides where its comments go.
type tsType struct {
	heading string // comment lines
	code    string
	notes   string // its default and constraints
}

// needsLine reports whether the type cannot share a line with others.
func (t tsType) needsLine() bool { return t.heading != "" || t.notes != "" || t.tall() }

func (t tsType) tall() bool { return strings.Contains(t.code, "\n") }

// line returns the type on lines of its own, between a prefix and a suffix.
func (t tsType) line(prefix, suffix string) string {
	if t.notes != "" {
		suffix += " // " + t.notes
	}
	return t.heading + prefix + t.code + suffix + "\n"
}

// lines returns each type's line.
func lines(types []tsType, prefix, suffix string) string {
	var out strings.Builder
	for _, t := range types {
		out.WriteString(t.line(prefix, suffix))
	}
	return out.String()
}

// inline returns types on one line.
func inline(types []tsType, separator string) string {
	codes := make([]string, len(types))
	for i, t := range types {
		codes[i] = t.code
	}
	return strings.Join(codes, separator)
}

func (w *typeWriter) typeOf(v *node) tsType {
	open := len(w.open)
	t := w.render(w.resolve(v))
	w.open = w.open[:open]
	return t
}

func (w *typeWriter) render(s schema) tsType {
	if w.depth >= maxTypeDepth {
		return tsType{code: "any"}
	}
	w.depth++
	t := tsType{s.heading(), cmp.Or(w.code(s), "any"), s.notes()}
	w.depth--
	return t
}

// code returns a schema's type, or "" if it has none.
func (w *typeWriter) code(s schema) string {
	var variants []tsType
	switch kind, ref := string(s.str("type")), string(s.str("$ref")); {
	case ref != "":
		return ref[strings.LastIndexByte(ref, '/')+1:]
	case s.has("type"):
		variants = w.eachType(s)
	case s.has("enum") && kind != "null":
		for value := range s["enum"].Each {
			variants = append(variants, tsType{code: string(value.AppendCompact(nil))})
		}
	case s["const"] != nil:
		return string(s["const"].AppendCompact(nil))
	case s.has("anyOf"), s.has("oneOf"), s.has("allOf"):
		for variant := range cmp.Or(s["anyOf"], s["oneOf"], s["allOf"]).Each {
			variants = append(variants, w.typeOf(variant))
		}
	case kind == "object", kind == "" && s.has("properties"):
		return w.object(s)
	case kind == "array":
		return w.array(s)
	default:
		return kind
	}
	if slices.ContainsFunc(variants, tsType.needsLine) {
		return "\n" + lines(variants, " | ", "")
	}
	return inline(variants, " | ")
}

// eachType renders a schema with a list of types once for each. Each repeats the
// description (observed).
func (w *typeWriter) eachType(s schema) (variants []tsType) {
	size := 0
	for keyword, value := range s {
		size += len(keyword) + len(value.Bytes())
	}
	variant := maps.Clone(s)
	delete(variant, "default")
	for kind := range s["type"].Each {
		if kind.Kind() == rawjson.KindString && w.afford(size) {
			variant["type"] = kind
			variants = append(variants, w.render(variant))
		}
	}
	return variants
}

func (w *typeWriter) array(s schema) string {
	switch item := w.typeOf(s["items"]); {
	case item.needsLine():
		return "Array<\n" + item.line("", "") + ">"
	case strings.Contains(item.code, " "):
		return "Array<" + item.code + ">"
	default:
		return item.code + "[]"
	}
}

func (w *typeWriter) object(s schema) string {
	if !s.has("properties") {
		if values := s["additionalProperties"]; values != nil && string(values.Bytes()) != "false" {
			return "{ [key: string]: " + w.typeOf(values).code + " }"
		}
		return "object"
	}
	required := map[string]bool{}
	for name := range s["required"].Each {
		required[string(name.Bytes())] = true
	}
	var fields []tsType
	for property := range s["properties"].Each {
		fields = append(fields, field(string(property.Key), required[string(property.Key)], w.typeOf(property)))
	}
	if slices.ContainsFunc(fields, tsType.needsLine) {
		return "{\n" + lines(fields, "", ",") + "}"
	}
	return "{ " + inline(fields, ", ") + " }"
}

// field puts a property's name ahead of its type.
func field(name string, required bool, t tsType) tsType {
	if !required {
		name += "?"
	}
	if t.tall() {
		t.heading, t.notes = t.heading+comment([]byte(t.notes)), ""
	}
	if strings.HasPrefix(t.code, "\n") {
		t.code = name + ":" + t.code
	} else {
		t.code = name + ": " + t.code
	}
	return t
}

// heading returns the comment lines that go above a schema's type.
func (s schema) heading() string {
	title, description := comment(s.str("title")), comment(s.str("description"))
	if title != "" && description != "" {
		return title + "//\n" + description
	}
	return title + description
}

var (
	numberNotes = []string{"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
	notesByType = map[string][]string{
		"string":  {"format", "minLength", "maxLength", "pattern"},
		"array":   {"minItems", "maxItems"},
		"number":  numberNotes,
		"integer": numberNotes,
	}
)

// notes returns a schema's default, and the constraints that apply to its type.
func (s schema) notes() string {
	var notes []string
	if value := s["default"]; value != nil {
		notes = append(notes, "default: "+string(value.AppendCompact(nil)))
	}
	kind := string(s.str("type"))
	for _, keyword := range notesByType[kind] {
		if s[keyword] == nil {
			continue
		}
		value := string(s[keyword].AppendCompact(nil))
		switch {
		case keyword == "pattern":
			value = "/" + string(s[keyword].Bytes()) + "/"
		case kind == "number" && !strings.ContainsAny(value, ".eE"):
			value += ".0"
		}
		notes = append(notes, keyword+": "+value)
	}
	return strings.Join(notes, ", ")
}
