package jsontree

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/cachecast/cachecast/internal/rawjson"
)

// Other tools change their types between versions. So with these methods a
// string that holds an object or an array reads as that value, a number may be
// quoted, and what is of no use is nil.

// Open returns v as an object or an array, or nil if it is neither. If v has
// yet to be scanned, one pass finds depth levels of it.
func (v *Node) Open(depth int) *Node {
	if v.Kind() == rawjson.KindString {
		held := Leaf(v.Bytes())
		if held.Kind() == rawjson.KindString { // some exports quote twice
			held = Leaf(held.Bytes())
		}
		if held.Kind() < rawjson.KindArray {
			return nil
		}
		return Parse(held.Raw, depth)
	}
	if v.Kind() < rawjson.KindArray {
		return nil
	}
	if !v.known {
		v.expand(depth)
	}
	if !v.known {
		return nil
	}
	return v
}

// List returns the members of an object or the elements of an array.
func (v *Node) List() []Node {
	switch {
	case v == nil:
		return nil
	case v.known && v.kind >= rawjson.KindArray:
		return v.children
	}
	return v.Open(1).Children()
}

// Get returns the first of the named members that is neither null nor "".
func (v *Node) Get(names ...string) *Node {
	members := v.List()
	for _, name := range names {
		for i := range members {
			if m := &members[i]; string(m.Key) == name && m.kind != rawjson.KindNull && string(m.Raw) != `""` {
				return m
			}
		}
	}
	return nil
}

// Filled returns v if it is an object or an array with something in it.
func (v *Node) Filled(depth int) *Node {
	opened := v.Open(depth)
	if len(opened.Children()) == 0 {
		return nil
	}
	return opened
}

// HoldsJSON reports whether v is a string that begins as JSON does, whether or not it goes on so.
func (v *Node) HoldsJSON() bool { return v != nil && quotesJSON(v.Raw) }

func quotesJSON(raw []byte) bool {
	return bytes.HasPrefix(raw, []byte(`"{\"`)) || bytes.HasPrefix(raw, []byte(`"[{\"`))
}

// Object returns the JSON of the object that v is or holds, or nil. It does
// not check what a string holds.
func (v *Node) Object() []byte { return Object(v.Bytes()) }

// Object returns the object that some JSON is or holds in a string, or nil.
func Object(value []byte) []byte {
	if rawjson.KindOf(value) == rawjson.KindString {
		value, _, _ = rawjson.Bytes(value)
	}
	if rawjson.KindOf(value) != rawjson.KindObject {
		return nil
	}
	return value[rawjson.Space(value):]
}

// Scalar returns a string's content, or the spelling of a number or a boolean.
func (v *Node) Scalar() []byte {
	if kind := v.Kind(); kind == rawjson.KindString || kind == rawjson.KindNumber || kind == rawjson.KindBool {
		return v.Bytes()
	}
	return nil
}

// Text returns a copy of Scalar, as valid UTF-8.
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
