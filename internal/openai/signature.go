package openai

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
)

// renderFunction appends text with as many tokens as a function's definition
// takes in a prompt, where it is a TypeScript type (observed). parameters may be nil.
func renderFunction(dst []byte, definition, parameters *node) []byte {
	types, argument := newTypeWriter(parameters), ""
	if s := types.resolve(parameters); s.has("properties") {
		argument = "_: " + s.heading() + types.object(s)
	}
	return appendDefinition(dst, definition, comment(definition.Str("description")), argument)
}

// The tokens of the notices that the API adds to a custom tool's description.
const (
	customNotice  = 13 // observed
	grammarNotice = 31 // from published prompts
)

// renderCustomTool is renderFunction for a tool whose input is free text.
func renderCustomTool(dst []byte, definition *node) []byte {
	comments, format := comment(definition.Str("description")), definition.Member("format")
	notices := customNotice
	if grammar := cmp.Or(format.Member("grammar"), format).Str("definition"); len(grammar) > 0 {
		comments, notices = comments+comment(grammar), notices+grammarNotice
	}
	comments += "//" + strings.Repeat(" x", notices-1) + "\n"
	return appendDefinition(dst, definition, comments, "FREEFORM")
}

func appendDefinition(dst []byte, definition *node, comments, argument string) []byte {
	// The comment's opening slashes share a token with the line break before
	// them. Without them, a list of definitions counts as the sum of its parts.
	return fmt.Appendf(dst, "%stype %s = (%s) => any;\n\n", strings.TrimPrefix(comments, "//"), definition.Str("name"), argument)
}

// comment returns text as comment lines, each trimmed.
func comment(text []byte) string {
	var out strings.Builder
	for line := range bytes.Lines(bytes.TrimSpace(text)) {
		out.WriteString("//")
		line = bytes.TrimSpace(line)
		if len(line) > 0 {
			out.WriteByte(' ')
			out.Write(line)
		}
		out.WriteByte('\n')
	}
	return out.String()
}
