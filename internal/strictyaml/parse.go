// Package strictyaml reads the YAML or JSON files that users write. Nothing in
// a file is ignored, and every error reads "file:line: cause".
//
// [Unmarshal] fills a struct. A field of type *[Node] keeps its value undecoded,
// with its line, for values that have several shapes, an order that matters, or
// checks that come later.
//
// The library only parses. Its own decoder passes over an empty value, and its
// errors name Go's types and not what would work.
package strictyaml

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// Limits on a file. Aliases count as the values that they stand for.
const (
	maxDepth  = 64
	maxValues = 20_000
)

// Unmarshal parses data and decodes it into what target points to.
func Unmarshal(file string, data []byte, target any) error {
	root, err := Parse(file, data)
	if err != nil {
		return err
	}
	return root.Decode(target)
}

// Parse reads one document of UTF-8 text. The file's name is used in errors.
func Parse(file string, data []byte) (*Node, error) {
	b := builder{file: file, lines: strings.Split(string(data), "\n")}
	if i := slices.IndexFunc(b.lines, func(line string) bool { return !utf8.ValidString(line) || strings.Contains(line, "\x00") }); i >= 0 {
		return nil, b.at(i + 1).Errorf("this is not UTF-8 text; save the file as UTF-8")
	}
	var documents []yaml.Node
	err := yaml.Load(toYAML11(data), &documents, yaml.WithAllDocuments())
	if syntax, ok := errors.AsType[*yaml.LoadError](err); ok {
		// Quoting the line shows a tab or a no-break space, which an editor does not.
		line := min(max(syntax.Mark.Line, 1), len(b.lines))
		return nil, b.at(line).Errorf("invalid YAML: %s, in %.40q", syntax.Message, strings.TrimRight(b.lines[line-1], "\r"))
	} else if err != nil {
		return nil, b.at(1).Errorf("invalid YAML: %w", err)
	}
	documents = slices.DeleteFunc(documents, func(d yaml.Node) bool { return d.Content[0].Tag == nullTag })
	switch len(documents) {
	case 0:
		return nil, b.at(1).Errorf("the file is empty")
	case 1:
		return b.build(documents[0].Content[0], 0)
	}
	return nil, b.at(documents[1].Content[0].Line).Errorf("a second document starts here; want one in a file")
}

const nullTag, mergeTag = "!!null", "!!merge"

var (
	version    = regexp.MustCompile(`(?m)^%YAML 1\.2`)
	jsonString = regexp.MustCompile(`"(\\.|[^\\"])*"`)
)

// toYAML11 rewrites what the library refuses of YAML 1.2: its version number, and the
// surrogate pairs that JSON may escape a character as. Lines stay where they are.
func toYAML11(data []byte) []byte {
	if !jsontext.Value(data).IsValid() {
		return version.ReplaceAll(data, []byte("%YAML 1.1"))
	}
	return jsonString.ReplaceAllFunc(data, func(quoted []byte) []byte {
		text, _ := jsontext.AppendUnquote(nil, quoted) // it is valid
		return strconv.AppendQuote(nil, string(text))  // Go's escapes are YAML's too
	})
}

// A builder turns the library's tree into Nodes.
type builder struct {
	file   string
	lines  []string
	values int // so far
}

func (b *builder) at(line int) *Node { return &Node{File: b.file, Line: line} }

func (b *builder) build(source *yaml.Node, depth int) (*Node, error) {
	n := b.at(source.Line)
	source = cmp.Or(source.Alias, source)
	b.values++
	switch {
	case depth > maxDepth:
		return nil, n.Errorf("nesting is over the limit of %d levels", maxDepth)
	case b.values > maxValues:
		return nil, n.Errorf("the file is over the limit of %d keys and values, with aliases expanded", maxValues)
	case source.Style&yaml.TaggedStyle != 0:
		return nil, n.Errorf("tags are not supported; quote a value that starts with !")
	}
	var children []*Node
	for _, source := range source.Content {
		child, err := b.build(source, depth+1)
		if err != nil {
			return nil, err
		}
		children = append(children, child)
	}
	switch {
	case source.Kind == yaml.MappingNode:
		n.Kind = Mapping
		return n, n.setPairs(children, source.Content)
	case source.Kind == yaml.SequenceNode:
		n.Kind, n.Items = List, children
	case source.Tag != nullTag:
		n.Kind, n.Text = Scalar, source.Value
		return n, b.checkRunOn(source)
	}
	return n, nil
}

// checkRunOn refuses unquoted text that runs on into what was meant as a list item.
// Two assertions would become one subtraction.
func (b *builder) checkRunOn(scalar *yaml.Node) error {
	if scalar.Style != 0 || !strings.Contains(scalar.Value, " - ") || scalar.Line > len(b.lines) {
		return nil
	}
	if strings.Contains(b.lines[scalar.Line-1], scalar.Value) {
		return nil // it is all on one line
	}
	for i, line := range b.lines[scalar.Line:] {
		line, _, _ = strings.Cut(line, " #")
		switch line := strings.TrimSpace(line); {
		case !strings.Contains(scalar.Value, line):
			return nil
		case strings.HasPrefix(line, "- "):
			return b.at(scalar.Line + i + 1).Errorf("a list item is indented further than the one above it, so YAML joins the two; " +
				"line them up, or quote the value")
		}
	}
	return nil
}

// setPairs fills a mapping from its keys and values in turn. Its own keys win over
// those merged in with "<<".
func (n *Node) setPairs(children []*Node, sources []*yaml.Node) error {
	lines := map[string]int{}
	var merged []Pair
	for i := 0; i < len(children); i += 2 {
		switch key, value := children[i], children[i+1]; {
		case sources[i].Tag == mergeTag && value.Kind != Mapping:
			return value.Want(Mapping)
		case sources[i].Tag == mergeTag:
			merged = append(merged, value.Pairs...)
		case key.Kind != Scalar:
			return key.Errorf("a key is %s; want a name", key.Kind)
		case lines[key.Text] != 0:
			return key.Errorf("%.80q is already set on line %d", key.Text, lines[key.Text])
		default:
			lines[key.Text], value.key = key.Line, key.Text
			n.Pairs = append(n.Pairs, Pair{key, value})
		}
	}
	for _, pair := range merged {
		if lines[pair.Key.Text] == 0 {
			lines[pair.Key.Text] = pair.Key.Line
			n.Pairs = append(n.Pairs, pair)
		}
	}
	return nil
}
