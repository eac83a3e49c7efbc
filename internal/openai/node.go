package openai

import (
	"fmt"
	"slices"

	"github.com/go-faster/jx"

	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/prompt"
)

// maxNodes bounds the JSON values in one item or tool, and so a tree's memory.
const maxNodes = 1 << 21

var errTooManyNodes = fmt.Errorf("one item or tool holds more than the limit of %d JSON values", maxNodes)

// A node is a decoded JSON value, valid until its tree is reset. Its methods
// accept nil, which stands for a value that is absent or null.
type node struct {
	key         []byte // in the parent, if that is an object
	text        []byte // a string's decoded text; any other value's raw JSON
	first, next *node  // child and sibling
	kind        rawjson.Kind
}

// A tree holds the memory of nodes, for reuse.
type tree struct {
	nodes     []node // the latest slab
	count     int
	unescaped []byte
}

// decode resets the tree and reads the value at the start of data.
func (t *tree) decode(data []byte) (root *node, n int, err error) {
	clear(t.nodes)
	t.nodes, t.count, t.unescaped = t.nodes[:0], 0, t.unescaped[:0]
	return t.decodeValue(data, 0)
}

func (t *tree) decodeValue(data []byte, depth int) (v *node, n int, err error) {
	if t.count++; t.count > maxNodes {
		return nil, 0, errTooManyNodes
	}
	if len(t.nodes) == cap(t.nodes) {
		t.nodes = make([]node, 0, min(2*t.count+32, 1<<14))
	}
	t.nodes = t.nodes[:len(t.nodes)+1]
	v = &t.nodes[len(t.nodes)-1]
	link := &v.first
	child := func(key, rest []byte) (int, error) {
		c, n, err := t.decodeValue(rest, depth+1)
		if err == nil {
			c.key, *link, link = key, c, &c.next
		}
		return n, err
	}
	switch v.kind = rawjson.KindOf(data); {
	case v.kind == rawjson.KindString:
		v.text, n, err = rawjson.Text(data, &t.unescaped)
		return v, n, err
	case v.kind < rawjson.KindArray:
		n, err = rawjson.Skip(data)
	case depth == rawjson.MaxDepth:
		err = rawjson.ErrTooDeep
	case v.kind == rawjson.KindArray:
		n, err = rawjson.Array(data, func(rest []byte) (int, error) { return child(nil, rest) })
	default:
		n, err = rawjson.Object(data, child)
	}
	v.text = data[:n]
	return v, n, err
}

// get returns an object's member.
func (n *node) get(key string) *node {
	for c := range n.children {
		if string(c.key) == key && c.kind != rawjson.KindNull {
			return c
		}
	}
	return nil
}

// children yields an object's members or an array's elements.
func (n *node) children(yield func(*node) bool) {
	if n == nil {
		return
	}
	for c := n.first; c != nil && yield(c); {
		c = c.next
	}
}

func (n *node) is(kind rawjson.Kind) bool { return n != nil && n.kind == kind }

// bytes returns a string's decoded text, or another value's raw JSON.
func (n *node) bytes() []byte {
	if n == nil {
		return nil
	}
	return n.text
}

// str returns an object's member if it is a string.
func (n *node) str(key string) []byte {
	if c := n.get(key); c.is(rawjson.KindString) {
		return c.text
	}
	return nil
}

// flag reports whether an object's member is true.
func (n *node) flag(key string) bool {
	c := n.get(key)
	return c.is(rawjson.KindBool) && c.text[0] == 't'
}

// among reports whether a member's key is one of keys.
func (n *node) among(keys []string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return string(n.key) == key })
}

// schemaKeys name the members that hold a JSON schema.
var schemaKeys = []string{"parameters", "schema", "input_schema", "output_schema"}

// hash returns the identity of a value without some of its own members. The order
// of members does not count, nor do null ones outside a schema (P3).
func (n *node) hash(omit ...string) prompt.Hash {
	if n == nil {
		return 0
	}
	h := prompt.Hash(n.kind)
	switch n.kind {
	case rawjson.KindObject:
		var members prompt.Hash
		for c := range n.children {
			switch {
			case c.kind == rawjson.KindNull || c.among(omit):
			case c.among(schemaKeys):
				members += prompt.HashBytes(c.key).Then(c.schemaHash())
			default:
				members += prompt.HashBytes(c.key).Then(c.hash())
			}
		}
		return h.Then(members)
	case rawjson.KindArray:
		for c := range n.children {
			h = h.Then(c.hash())
		}
		return h
	default:
		return h.Then(prompt.HashBytes(n.text))
	}
}

// schemaHash returns the identity of a JSON Schema, in which the order of
// properties counts and the order of keywords does not (P3).
func (n *node) schemaHash() prompt.Hash {
	h := prompt.Hash(n.kind)
	switch n.kind {
	case rawjson.KindObject:
		var keywords prompt.Hash
		for c := range n.children {
			if c.among(nameMaps) {
				keywords += prompt.HashBytes(c.key).Then(c.orderedHash())
			} else {
				keywords += prompt.HashBytes(c.key).Then(c.schemaHash())
			}
		}
		return h.Then(keywords)
	case rawjson.KindArray:
		return h.Then(n.orderedHash())
	default:
		return h.Then(prompt.HashBytes(n.text))
	}
}

// orderedHash returns the identity of a list of schemas, named or not.
func (n *node) orderedHash() (h prompt.Hash) {
	for c := range n.children {
		h = h.Then(prompt.HashBytes(c.key)).Then(c.schemaHash())
	}
	return h
}

// compact returns the value as JSON without spacing, and without some of its own members.
func (n *node) compact(omit ...string) []byte {
	var e jx.Encoder
	n.encode(&e, omit)
	return e.Bytes()
}

func (n *node) encode(e *jx.Encoder, omit []string) {
	switch n.kind {
	case rawjson.KindString:
		e.ByteStr(n.text)
	case rawjson.KindObject:
		e.ObjStart()
		for c := range n.children {
			if !c.among(omit) {
				e.FieldStart(string(c.key))
				c.encode(e, nil)
			}
		}
		e.ObjEnd()
	case rawjson.KindArray:
		e.ArrStart()
		for c := range n.children {
			c.encode(e, nil)
		}
		e.ArrEnd()
	default:
		e.Raw(n.text)
	}
}

// mistyped returns the error for a value of the wrong kind.
func (n *node) mistyped(want string) error {
	return &rawjson.ValueError{Problem: fmt.Sprintf("is %s; want %s", n.kind, want)}
}
