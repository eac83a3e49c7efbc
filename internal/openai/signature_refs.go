package openai

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cachecast/cachecast/internal/rawjson"
)

const (
	// maxTypeDepth bounds the nesting that is rendered. The API accepts ten
	// levels of objects, each of which may sit in a union and an array.
	maxTypeDepth = 48
	// References and lists of types render parts of a schema again. Those parts
	// come to at most maxGrowth times its size, and at most maxRepeatedBytes,
	// which is more than a context window holds.
	maxGrowth        = 64
	maxRepeatedBytes = 8 << 20
)

// A schema is a JSON Schema's keywords, with those that it refers to merged in.
type schema map[string]*node

// has reports whether a keyword holds an object or array that is not empty.
func (s schema) has(keyword string) bool { return len(s[keyword].Children()) > 0 }

// str returns a keyword's value if it is a string.
func (s schema) str(keyword string) []byte {
	if s[keyword].Kind() == rawjson.KindString {
		return s[keyword].Bytes()
	}
	return nil
}

// merge adds the members of v that s lacks.
func (s schema) merge(v *node) {
	for member := range v.Each {
		if s[string(member.Key)] == nil {
			s[string(member.Key)] = member
		}
	}
}

// A typeWriter turns the JSON Schemas within one function's parameters into
// TypeScript types.
type typeWriter struct {
	root    *node
	open    []*node                    // the targets of the references being expanded
	indexes map[*node]map[string]*node // of the values that references pass through
	depth   int
	budget  int // the bytes that may still be rendered again
}

func newTypeWriter(root *node) *typeWriter {
	budget := min(maxRepeatedBytes, maxGrowth*len(root.Bytes()))
	return &typeWriter{root: root, open: []*node{root}, indexes: map[*node]map[string]*node{}, budget: budget}
}

// afford reports whether so many bytes can be rendered once more.
func (w *typeWriter) afford(bytes int) bool {
	w.budget -= bytes
	return w.budget >= 0
}

// resolve merges into v what its $ref or lone allOf points at; its own keywords
// win. A reference that is cyclic, dangling or too costly stays in the result.
func (w *typeWriter) resolve(v *node) schema {
	s := schema{}
	for s.merge(v); len(w.open) < maxTypeDepth; s.merge(v) {
		via := "$ref"
		v = w.target(string(s.str(via)))
		if v == nil && s.has("allOf") && len(s["allOf"].Children()) == 1 {
			via, v = "allOf", &s["allOf"].Children()[0]
		}
		if v.Kind() != rawjson.KindObject || slices.Contains(w.open, v) || !w.afford(len(v.Bytes())) {
			break
		}
		w.open = append(w.open, v)
		delete(s, via)
	}
	return s
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// target returns what a local reference points at, or nil.
func (w *typeWriter) target(ref string) *node {
	path, local := strings.CutPrefix(ref, "#/")
	if !local {
		return nil
	}
	v := w.root
	for key := range strings.SplitSeq(path, "/") {
		v = w.index(v)[pointerEscapes.Replace(key)]
	}
	return v
}

// index returns an object's members by name, or an array's elements by number.
func (w *typeWriter) index(v *node) map[string]*node {
	index, ok := w.indexes[v]
	if !ok {
		index = map[string]*node{}
		for child := range v.Each {
			if v.Kind() == rawjson.KindArray {
				index[strconv.Itoa(len(index))] = child
			} else {
				index[string(child.Key)] = child
			}
		}
		w.indexes[v] = index
	}
	return index
}
