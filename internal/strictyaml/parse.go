// Package strictyaml reads the YAML or JSON files that users write. Nothing in
// a file is ignored, and every error reads "file:line: cause".
//
// [Unmarshal] fills a struct. A field of type *[Node] keeps its value undecoded,
// with its line, for values that have several shapes, an order that matters, or
// checks that come later.
//
// The library only parses. Its own decoder reads 1.10 as the text "1.1", 1.5 as the
// integer 1 and an empty value as 0, all without an error.
package strictyaml

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// Limits on a file. Aliases count as the values that they stand for.
const (
	maxDepth  = 64
	maxValues = 20_000
	maxKey    = 1024 // bytes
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
	b := builder{file: file, anchors: map[string]*Node{}}
	for i, line := range bytes.Split(data, []byte("\n")) {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, b.at(i + 1).Errorf("this is not UTF-8 text; save the file as UTF-8")
		}
	}
	// The lexer counts a CRLF after a comment as two lines.
	tokens := lexer.Tokenize(string(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))))
	if err := b.checkLimits(tokens); err != nil {
		return nil, err
	}
	parsed, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		return nil, b.at(syntax.GetToken().Position.Line).Errorf("invalid YAML: %s", printable(syntax.GetMessage()))
	} else if err != nil {
		return nil, fmt.Errorf("%s: invalid YAML: %w", file, err)
	}
	var root *Node
	for _, doc := range parsed.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if root != nil {
			return nil, b.at(doc.Body.GetToken().Position.Line).Errorf("a second document starts here; want one in a file")
		}
		root, err = b.build(doc.Body)
		if err != nil {
			return nil, err
		}
	}
	if root == nil {
		return nil, b.at(1).Errorf("the file is empty")
	}
	return root, nil
}

// A builder turns the library's syntax tree into Nodes.
type builder struct {
	file    string
	anchors map[string]*Node
}

func (b *builder) at(line int) *Node { return &Node{File: b.file, Line: line, size: 1} }

// punctuation lists the tokens that start no key or value.
var punctuation = []token.Type{
	token.CommentType, token.CollectEntryType, token.MappingValueType, token.SequenceEndType, token.MappingEndType,
}

// checkLimits runs before the parser, whose time is quadratic in the length of
// a mapping, and which copies the whole path to every value.
func (b *builder) checkLimits(tokens token.Tokens) error {
	var brackets, values int
	var indents []int // columns of the open blocks
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(0, brackets-1)
		default:
		}
		isKey := t.NextType() == token.MappingValueType
		if isKey || t.Type == token.SequenceEntryType || t.Type == token.MappingKeyType {
			for len(indents) > 0 && (brackets > 0 || indents[len(indents)-1] >= t.Position.Column) {
				indents = indents[:len(indents)-1]
			}
			indents = append(indents, t.Position.Column)
		}
		if !slices.Contains(punctuation, t.Type) {
			values++
		}
		switch {
		case brackets+len(indents) > maxDepth:
			return b.at(t.Position.Line).tooDeep()
		case values > maxValues:
			return b.at(t.Position.Line).tooLarge()
		case isKey && len(t.Value) > maxKey:
			return b.at(t.Position.Line).Errorf("a key is over the limit of %d bytes", maxKey)
		}
	}
	return nil
}

func (n *Node) tooDeep() error { return n.Errorf("nesting is over the limit of %d levels", maxDepth) }

func (n *Node) tooLarge() error {
	return n.Errorf("the file is over the limit of %d keys and values, with aliases expanded", maxValues)
}

// swallowedItem matches unquoted text that runs on into what was meant as a list item.
var swallowedItem = regexp.MustCompile(`\S\s*\n\s*- `)

func (b *builder) build(source ast.Node) (*Node, error) {
	n := b.at(source.GetToken().Position.Line)
	switch source := source.(type) {
	case *ast.NullNode:
		return n, nil
	case *ast.MappingNode:
		n.Kind = Mapping
		return n, b.addPairs(n, source.Values)
	case *ast.SequenceNode:
		n.Kind = List
		return n, b.addItems(n, source.Values)
	case *ast.AnchorNode:
		value, err := b.build(source.Value)
		b.anchors[source.Name.GetToken().Value] = value
		return value, err
	case *ast.AliasNode:
		name := source.Value.GetToken().Value
		value := b.anchors[name]
		if value == nil {
			return nil, n.Errorf("no anchor %q is defined above; quote a value that starts with *", name)
		}
		alias := *value
		alias.Line = n.Line
		return &alias, nil
	case *ast.TagNode:
		return nil, n.Errorf("tags are not supported; quote a value that starts with !")
	case *ast.LiteralNode:
		n.Kind, n.Text = Scalar, source.Value.Value
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.InfinityNode, *ast.NanNode:
		t := source.GetToken()
		if t.Type == token.StringType && swallowedItem.MatchString(t.Origin) {
			return nil, n.Errorf("a list item is indented further than the one above it, so YAML joins the two; " +
				"line them up, or quote the value")
		}
		n.Kind, n.Text = Scalar, t.Value
	default:
		return nil, n.Errorf("unsupported YAML; want a value, a list or a mapping")
	}
	return n, nil
}

// child builds a value inside parent, and counts it against the limits.
func (b *builder) child(parent *Node, source ast.Node) (*Node, error) {
	n, err := b.build(source)
	if err != nil {
		return nil, err
	}
	parent.size += n.size
	parent.depth = max(parent.depth, n.depth+1)
	switch {
	case parent.size > maxValues:
		return nil, n.tooLarge()
	case parent.depth > maxDepth:
		return nil, n.tooDeep()
	}
	return n, nil
}

func (b *builder) addItems(list *Node, sources []ast.Node) error {
	for _, source := range sources {
		item, err := b.child(list, source)
		if err != nil {
			return err
		}
		list.Items = append(list.Items, item)
	}
	return nil
}

// addPairs fills a mapping. Its own keys win over those merged in with "<<".
func (b *builder) addPairs(mapping *Node, sources []*ast.MappingValueNode) error {
	lines := make(map[string]int, len(sources))
	var merged []Pair
	for _, source := range sources {
		value, err := b.child(mapping, source.Value)
		if err != nil {
			return err
		}
		if source.Key.IsMergeKey() {
			if err := value.Want(Mapping); err != nil {
				return err
			}
			merged = append(merged, value.Pairs...)
			continue
		}
		key, err := b.build(source.Key)
		if err != nil {
			return err
		}
		if key.Kind != Scalar {
			return key.Errorf("a key is %s; want a name", key.describe())
		}
		if line, ok := lines[key.Text]; ok {
			return key.Errorf("%q is already set on line %d", key.Text, line)
		}
		lines[key.Text], value.key = key.Line, key.Text
		mapping.Pairs = append(mapping.Pairs, Pair{key, value})
	}
	for _, pair := range merged {
		if _, ok := lines[pair.Key.Text]; !ok {
			lines[pair.Key.Text] = pair.Key.Line
			mapping.Pairs = append(mapping.Pairs, pair)
		}
	}
	return nil
}
