package redact

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cachecast/cachecast/prompt"
)

func TestWhatDoesNotRenderDoesNotCountInAnEarlierTrace(t *testing.T) { // P3
	request := func(id prompt.Hash, rendered string) *prompt.Request {
		tool := textBlock(rendered)
		tool.ID, tool.Kind, tool.Name = id, prompt.Function, "find"
		update := prompt.Block{ID: 9, Kind: prompt.Update, Basis: prompt.Estimated, Tokens: 5}
		return &prompt.Request{Tools: prompt.NewItem(prompt.Toolset, tool), Input: []*prompt.Item{prompt.NewItem(prompt.Setting, update)}}
	}
	const plain = "type find = () => any;"
	got := read(t, write(t, Options{Key: testKey(t, "k")}, request(1, plain), request(2, plain), request(3, "// Finds.\n"+plain)))
	assert.Equal(t, got[0].Tools.ID, got[1].Tools.ID, "they differ only in strict")
	assert.NotEqual(t, got[0].Tools.ID, got[2].Tools.ID)
	assert.Zero(t, got[0].Input[0].Blocks[0].Tokens)
}
