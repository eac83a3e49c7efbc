package jsontree

import (
	"encoding/json/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// FuzzTrees checks that a tree holds what the standard decoder finds, however much of it is read at first.
func FuzzTrees(f *testing.F) {
	f.Add(` {"a": [1, {"b\n": "{\"c\":\u00e9"}, [], {}], "d": null, "e": [[true], ","]}`, uint8(1))
	f.Add(`[["x", ["y"]], 2.5]`, uint8(0))
	f.Fuzz(func(t *testing.T, text string, depth uint8) {
		var want any
		lazy := Parse([]byte(text), int(depth))
		if json.Unmarshal([]byte(text), &want) != nil || lazy == nil {
			return
		}
		eager, _, err := new(Tree).Decode([]byte(text))
		if err != nil {
			return // it is past a limit
		}
		for _, v := range []*Node{lazy, eager} {
			var got any
			require.NoError(t, json.Unmarshal(v.AppendCompact(nil), &got))
			require.Equal(t, want, got)
		}
	})
}

func TestOnlyLenientMethodsLookInsideStrings(t *testing.T) {
	v := Parse([]byte(`{"empty":"","held":"{\"n\":\"3\"}","none":null}`), 1)
	assert.Equal(t, 3.0, v.Get("none", "empty", "held").Get("n").Number())
	assert.Nil(t, v.Member("held").Member("n"))
	assert.NotNil(t, v.Member("empty"))
	assert.Nil(t, v.Get("absent").Get("n").Open(1))
}

func TestAnAssembledValueHasJSON(t *testing.T) {
	var absent *Node
	v := NewObject(NewArray(*NewString(`"`), *Leaf([]byte("[ 1 ]"))).As([]byte("a")), absent.As([]byte("b")))
	assert.JSONEq(t, `{"a":["\"",[1]],"b":null}`, string(v.JSON()))
}
