package openai

import (
	"fmt"

	"github.com/cachecast/cachecast/internal/jsontree"
	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/prompt"
)

type node = jsontree.Node

// schemaKeys name the members that hold a JSON schema.
var schemaKeys = []string{"parameters", "schema", "input_schema", "output_schema"}

// contentHash returns the identity of a value without some of its own members. The order
// of members does not count, nor do null ones outside a schema (P3).
func contentHash(n *node, omit ...string) prompt.Hash {
	if n == nil {
		return 0
	}
	h := prompt.Hash(n.Kind())
	switch n.Kind() {
	case rawjson.KindObject:
		var members prompt.Hash
		for c := range n.Each {
			switch {
			case c.Kind() == rawjson.KindNull || c.Among(omit):
			case c.Among(schemaKeys):
				members += prompt.HashBytes(c.Key).Then(schemaHash(c))
			default:
				members += prompt.HashBytes(c.Key).Then(contentHash(c))
			}
		}
		return h.Then(members)
	case rawjson.KindArray:
		for c := range n.Each {
			h = h.Then(contentHash(c))
		}
		return h
	default:
		return h.Then(prompt.HashBytes(n.Bytes()))
	}
}

// schemaHash returns the identity of a JSON Schema, in which the order of
// properties counts and the order of keywords does not (P3).
func schemaHash(n *node) prompt.Hash {
	h := prompt.Hash(n.Kind())
	switch n.Kind() {
	case rawjson.KindObject:
		var keywords prompt.Hash
		for c := range n.Each {
			if c.Among(nameMaps) {
				keywords += prompt.HashBytes(c.Key).Then(orderedHash(c))
			} else {
				keywords += prompt.HashBytes(c.Key).Then(schemaHash(c))
			}
		}
		return h.Then(keywords)
	case rawjson.KindArray:
		return h.Then(orderedHash(n))
	default:
		return h.Then(prompt.HashBytes(n.Bytes()))
	}
}

// orderedHash returns the identity of a list of schemas, named or not.
func orderedHash(n *node) (h prompt.Hash) {
	for c := range n.Each {
		h = h.Then(prompt.HashBytes(c.Key)).Then(schemaHash(c))
	}
	return h
}

// mistyped returns the error for a value of the wrong kind.
func mistyped(n *node, want string) error {
	return &rawjson.ValueError{Problem: fmt.Sprintf("is %s; want %s", n.Kind(), want)}
}
