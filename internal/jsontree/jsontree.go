// Package jsontree holds JSON values as trees that point into their text.
//
// This file has the tree and its strict methods, for the API's own bodies.
// lenient.go has those for other tools' exports.
package jsontree

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"sync"

	"github.com/cachecast/cachecast/internal/rawjson"
)

// MaxNodes bounds the values that one pass finds, and so its memory.
const MaxNodes = 1 << 20

// ErrTooManyNodes reports a value that holds more than MaxNodes others.
var ErrTooManyNodes = fmt.Errorf("one item, tool, row or page holds more than the limit of %d JSON values", MaxNodes)

// A Node is a valid JSON value. Every method works on nil, which stands for a
// value that is absent. Children and text that are not known yet are found on
// first use, so a node belongs to one goroutine.
type Node struct {
	Key []byte // in the parent, if that is an object
	Raw []byte // the value as it is written; nil if NewObject or NewArray made it

	text     []byte // a string's content
	children []Node
	kind     rawjson.Kind
	known    bool // text or children has been found
}

// Leaf returns a node for JSON text without a look inside it, or nil for none.
func Leaf(raw []byte) *Node {
	if raw == nil {
		return nil
	}
	return &Node{Raw: raw, kind: rawjson.KindOf(raw)}
}

// NewString returns a string.
func NewString(text string) *Node {
	raw, _ := jsontext.AppendQuote(nil, text) // it fails only after replacing invalid UTF-8
	return &Node{Raw: raw, text: []byte(text), kind: rawjson.KindString, known: true}
}

// NewObject returns an object with these members.
func NewObject(members ...Node) *Node {
	return &Node{children: members, kind: rawjson.KindObject, known: true}
}

// NewArray returns an array with these elements.
func NewArray(elements ...Node) *Node {
	return &Node{children: elements, kind: rawjson.KindArray, known: true}
}

// As returns v as a member with a key. Nil becomes null.
func (v *Node) As(key []byte) Node {
	member := Node{Raw: null, kind: rawjson.KindNull}
	if v != nil {
		member = *v
	}
	member.Key = key
	return member
}

var null = []byte("null")

// A Tree holds the memory of nodes, for reuse.
type Tree struct {
	stack   []Node // the nodes whose parent has not ended
	slab    []Node // the latest of those that hold children
	decoded []byte
	count   int
	// reuse says that all nodes are dropped before the next value is read.
	reuse bool
}

// Decode reads all of the value at the start of data, and returns the bytes that
// it takes. The nodes are valid until the next call.
func (t *Tree) Decode(data []byte) (root *Node, n int, err error) {
	clear(t.slab)
	t.stack, t.slab, t.decoded, t.count, t.reuse = t.stack[:0], t.slab[:0], t.decoded[:0], 0, true
	n, err = t.read(nil, data, rawjson.MaxDepth)
	if err != nil {
		return nil, 0, err
	}
	return &t.stack[0], n, nil
}

var trees = sync.Pool{New: func() any { return new(Tree) }}

// Read validates the value at the start of data and returns the bytes that it
// takes. The same pass finds its descendants down to depth levels.
func Read(data []byte, depth int) (v *Node, n int, err error) {
	t := trees.Get().(*Tree)
	defer trees.Put(t)
	t.stack, t.count = t.stack[:0], 0
	n, err = t.read(nil, data, depth)
	if err != nil {
		return nil, 0, err
	}
	return new(t.stack[0]), n, nil
}

// Parse returns the value that is all of data, or nil if that is not JSON.
func Parse(data []byte, depth int) *Node {
	v, n, err := Read(data, depth)
	if err != nil || rawjson.End(data[n:]) != nil {
		return nil
	}
	return v
}

// read pushes the value at the start of data on the stack.
func (t *Tree) read(key, data []byte, depth int) (n int, err error) {
	t.count++
	if t.count > MaxNodes {
		return 0, ErrTooManyNodes
	}
	first, kind, known := len(t.stack), rawjson.KindOf(data), true
	var text []byte
	switch {
	case kind == rawjson.KindString && t.reuse:
		text, n, err = rawjson.Text(data, &t.decoded)
	case kind == rawjson.KindString && quotesJSON(data):
		// Such strings are most of some logs, and one pass finds their end and their content.
		t.decoded = t.decoded[:0]
		text, n, err = rawjson.Text(data, &t.decoded)
		text = bytes.Clone(text)
	case kind >= rawjson.KindArray && depth == 0 && t.reuse:
		err = rawjson.ErrTooDeep
	case kind < rawjson.KindArray || depth == 0:
		n, err = rawjson.Skip(data)
		known = false
	case kind == rawjson.KindObject:
		n, err = rawjson.Object(data, func(key, rest []byte) (int, error) { return t.read(key, rest, depth-1) })
	default:
		n, err = rawjson.Array(data, func(rest []byte) (int, error) { return t.read(nil, rest, depth-1) })
	}
	if err != nil {
		return 0, err
	}
	var children []Node
	if len(t.stack) > first {
		children = t.keep(t.stack[first:])
	}
	if first == cap(t.stack) {
		t.stack = slices.Grow(t.stack, first+1) // doubling leaves the least garbage
	}
	t.stack = t.stack[:first+1]
	v := &t.stack[first]
	v.Key, v.Raw, v.text, v.children, v.kind, v.known = key, data[rawjson.Space(data):n], text, children, kind, known
	return n, nil
}

// keep copies nodes off the stack.
func (t *Tree) keep(nodes []Node) []Node {
	const largestSlab = 1 << 14
	if !t.reuse {
		return slices.Clone(nodes)
	}
	if len(t.slab)+len(nodes) > cap(t.slab) {
		t.slab = make([]Node, 0, max(len(nodes), min(2*t.count+32, largestSlab)))
	}
	t.slab = append(t.slab, nodes...)
	return t.slab[len(t.slab)-len(nodes):]
}

// Kind returns v's type.
func (v *Node) Kind() rawjson.Kind {
	if v == nil {
		return rawjson.KindInvalid
	}
	return v.kind
}

// Children returns an object's members or an array's elements.
func (v *Node) Children() []Node {
	if v == nil {
		return nil
	}
	if !v.known {
		v.expand(rawjson.MaxDepth)
	}
	return v.children
}

// Each yields an object's members or an array's elements.
func (v *Node) Each(yield func(*Node) bool) {
	children := v.Children()
	for i := 0; i < len(children) && yield(&children[i]); {
		i++
	}
}

// expand finds a string's content, or depth levels of an object or an array.
func (v *Node) expand(depth int) {
	if v.kind == rawjson.KindString {
		v.text, _, _ = rawjson.Bytes(v.Raw)
		v.known = true
	} else if v.kind >= rawjson.KindArray {
		if found := Parse(v.Raw, depth); found != nil {
			v.children, v.known = found.children, true
		}
	}
}

// Member returns an object's member, unless it is null.
func (v *Node) Member(key string) *Node {
	members := v.Children()
	for i := range members {
		if m := &members[i]; string(m.Key) == key && m.kind != rawjson.KindNull {
			return m
		}
	}
	return nil
}

// Bytes returns a string's content, or another value's JSON.
func (v *Node) Bytes() []byte {
	if v.Kind() != rawjson.KindString {
		return v.JSON()
	}
	if !v.known {
		v.expand(0)
	}
	return v.text
}

// Str returns the content of an object's member, if that is a string.
func (v *Node) Str(key string) []byte {
	if m := v.Member(key); m.Kind() == rawjson.KindString {
		return m.Bytes()
	}
	return nil
}

// Flag reports whether an object's member is true.
func (v *Node) Flag(key string) bool {
	m := v.Member(key)
	return m != nil && m.kind == rawjson.KindBool && m.Raw[0] == 't'
}

// Among reports whether a member's key is one of keys.
func (v *Node) Among(keys []string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return string(v.Key) == key })
}

// JSON returns v as it is written, or as it would be.
func (v *Node) JSON() []byte {
	switch {
	case v == nil:
		return nil
	case v.Raw == nil:
		return v.AppendCompact(nil)
	}
	return v.Raw
}

// AppendCompact appends v as JSON without spacing, and without some of its own members.
func (v *Node) AppendCompact(dst []byte, omit ...string) []byte {
	if v.kind == rawjson.KindString {
		dst, _ = jsontext.AppendQuote(dst, v.Bytes())
		return dst
	}
	if v.kind < rawjson.KindArray {
		return append(dst, v.Raw...)
	}
	brackets := "[]"
	if v.kind == rawjson.KindObject {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for child := range v.Each {
		if child.Among(omit) {
			continue
		}
		if v.kind == rawjson.KindObject {
			dst, _ = jsontext.AppendQuote(dst, child.Key)
			dst = append(dst, ':')
		}
		dst = append(child.AppendCompact(dst), ',')
	}
	return append(bytes.TrimSuffix(dst, []byte(",")), brackets[1])
}
