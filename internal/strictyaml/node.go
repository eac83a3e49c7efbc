package strictyaml

import (
	"cmp"
	"fmt"
	"strings"
)

// Kind is the shape of a value.
type Kind uint8

// The shapes.
const (
	Null Kind = iota // null, ~, or nothing after a key
	Scalar
	List
	Mapping
)

// String names the shape as an error would.
func (k Kind) String() string {
	return [...]string{"empty", "a single value", "a list", "a mapping (key: value)"}[k]
}

// A Node is a value and where it was written.
type Node struct {
	File  string
	Line  int
	Kind  Kind
	Text  string  // of a Scalar, as written but unquoted: 1.10 stays "1.10"
	Items []*Node // of a List
	Pairs []Pair  // of a Mapping, in the file's order

	key string // that this is the value of, if any
}

// A Pair is one entry of a mapping. Its key is a Scalar.
type Pair struct{ Key, Value *Node }

// Get returns the value of a mapping's key, or nil. The node may be nil.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	for _, pair := range n.Pairs {
		if pair.Key.Text == key {
			return pair.Value
		}
	}
	return nil
}

// Errorf returns an error that starts with the node's "file:line: ".
func (n *Node) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", n.File, n.Line, fmt.Errorf(format, args...))
}

// Want returns an error unless the node has the given shape.
func (n *Node) Want(kind Kind) error {
	if n.Kind != kind {
		return n.Invalid(kind.String())
	}
	return nil
}

// Invalid returns an error such as `file:3: seed is "x"; want a whole number`.
func (n *Node) Invalid(want string) error {
	found := n.Kind.String()
	if n.Kind == Scalar {
		found = fmt.Sprintf("%.80q", n.Text)
	}
	name := strings.Trim(fmt.Sprintf("%.80q", cmp.Or(n.key, "this")), `"`) // without control characters
	return n.Errorf("%s is %s; want %s", name, found, want)
}
