// Package jsontree reads JSON values as trees that point into their text.
package jsontree

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/cachecast/cachecast/internal/rawjson"
)

// A Node is a valid JSON value in another tool's export. Those tools change
// their types between versions, so a node is lenient: a string that holds an
// Object or array reads as that value, a number may be quoted, and what is
// absent or of no use is a nil *Node, on which every method works.
//
// A Node points into its record. Its children are found on first use.
type Node struct {
	Key, Raw []byte
	// held is the content of a string that looks like JSON. The pass that finds
	// the string's end decodes it, since such strings are most of some logs.
	held     []byte
	children []Node
	expanded bool
}

// Read validates the value at the start of data and returns the bytes that
// it takes. The same pass finds its descendants down to depth levels.
func Read(data []byte, depth int) (v *Node, n int, err error) {
	t := treeReaders.Get().(*treeReader)
	defer treeReaders.Put(t)
	t.stack, t.found = t.stack[:0], 0
	if n, err = t.read(nil, data, depth); err != nil {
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

// ObjectOf returns an object with these members, to look them up in.
func ObjectOf(members []Node) *Node {
	return &Node{Raw: emptyObject, children: members, expanded: true}
}

var emptyObject = []byte("{}")

// maxNodes bounds the values that one pass finds, and so its memory.
const maxNodes = 1 << 20

var errTooManyNodes = fmt.Errorf("the row or page holds more than the limit of %d JSON values; give its rows one to a line", maxNodes)

// A treeReader collects nodes on a stack until their parent ends.
type treeReader struct {
	stack   []Node
	decoded []byte
	found   int
}

var treeReaders = sync.Pool{New: func() any { return new(treeReader) }}

func (t *treeReader) read(key, data []byte, depth int) (n int, err error) {
	if t.found++; t.found > maxNodes {
		return 0, errTooManyNodes
	}
	first, kind := len(t.stack), rawjson.KindOf(data)
	expand := depth > 0 && (kind == rawjson.KindObject || kind == rawjson.KindArray)
	var held []byte
	switch {
	case bytes.HasPrefix(data, []byte(`"{\"`)) || bytes.HasPrefix(data, []byte(`"[{\"`)):
		t.decoded = t.decoded[:0]
		held, n, err = rawjson.Text(data, &t.decoded)
		held = bytes.Clone(held)
	case !expand:
		n, err = rawjson.Skip(data)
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
		children = slices.Clone(t.stack[first:])
	}
	if first == cap(t.stack) {
		t.stack = slices.Grow(t.stack, first+1) // doubling leaves the least garbage
	}
	t.stack = t.stack[:first+1]
	v := &t.stack[first]
	v.Key, v.Raw, v.held, v.children, v.expanded = key, data[rawjson.Space(data):n], held, children, expand
	return n, nil
}

func (v *Node) Kind() rawjson.Kind {
	if v == nil {
		return rawjson.KindInvalid
	}
	return rawjson.KindOf(v.Raw)
}

// Open returns v as an object or an array, or nil if it is neither. If v has
// yet to be scanned, one pass finds depth levels of it.
func (v *Node) Open(depth int) *Node {
	if v == nil || v.expanded {
		return v
	}
	data := v.Raw
	if v.held != nil {
		data = v.held
	}
	for range 2 { // some exports quote twice
		if rawjson.KindOf(data) == rawjson.KindString {
			data, _, _ = rawjson.Bytes(data)
		}
	}
	opened := Parse(data, depth)
	if opened == nil || !opened.expanded {
		return nil
	}
	if v.Kind() != rawjson.KindString {
		v.children, v.expanded = opened.children, true
	}
	return opened
}

// List returns the members of an object or the elements of an array.
func (v *Node) List() []Node {
	if v = v.Open(1); v == nil {
		return nil
	}
	return v.children
}

// Get returns the first of the named members that is neither null nor "".
func (v *Node) Get(names ...string) *Node {
	members := v.List()
	for _, name := range names {
		for i := range members {
			if m := &members[i]; string(m.Key) == name && m.Raw[0] != 'n' && string(m.Raw) != `""` {
				return m
			}
		}
	}
	return nil
}

// Filled returns v if it is an object or an array with something in it.
func (v *Node) Filled(depth int) *Node {
	if v = v.Open(depth); v == nil || len(v.children) == 0 {
		return nil
	}
	return v
}

// Object returns the JSON of the object that v is or holds, or nil. It does
// not check what a string holds.
func (v *Node) Object() []byte {
	if v != nil && v.held != nil {
		return Object(v.held)
	}
	return Object(v.JSON())
}

// JSON returns v as it is written.
func (v *Node) JSON() []byte {
	if v == nil {
		return nil
	}
	return v.Raw
}

// Scalar returns a string's content, or the spelling of a number or a boolean.
func (v *Node) Scalar() []byte {
	switch v.Kind() {
	case rawjson.KindString:
		if v.held != nil {
			return v.held
		}
		text, _, _ := rawjson.Bytes(v.Raw)
		return text
	case rawjson.KindNumber, rawjson.KindBool:
		return v.Raw
	default:
		return nil
	}
}

// Text returns a copy of scalar, as valid UTF-8.
func (v *Node) Text() string { return strings.ToValidUTF8(string(v.Scalar()), "\uFFFD") }

// Is reports whether v is one of these words, in any letter case.
func (v *Node) Is(words ...string) bool {
	text := v.Scalar()
	return slices.ContainsFunc(words, func(word string) bool {
		return len(word) == len(text) && bytes.EqualFold(text, []byte(word))
	})
}

// Number returns v's value, or NaN.
func (v *Node) Number() float64 {
	if v == nil {
		return math.NaN()
	}
	f, err := strconv.ParseFloat(string(v.Scalar()), 64)
	if err != nil {
		return math.NaN()
	}
	return f
}

// HoldsJSON reports whether v is a string that begins as JSON does, whether or not it goes on so.
func (v *Node) HoldsJSON() bool { return v != nil && v.held != nil }

// Object returns the object that a value is or that it holds in a string, or nil.
func Object(value []byte) []byte {
	if rawjson.KindOf(value) == rawjson.KindString {
		value, _, _ = rawjson.Bytes(value)
	}
	if rawjson.KindOf(value) != rawjson.KindObject {
		return nil
	}
	return value[rawjson.Space(value):]
}
