package format_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/internal/trace/format"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

func TestMooncake(t *testing.T) {
	got := fromStdin(t, jsonLines(
		`{"timestamp": 0, "input_length": 1025, "output_length": 7, "hash_ids": [0, 1, 18446744073709551615]}`,
		`{"hash_ids":[ 0 ,"1", 2.0],"input_length":130.0,"block_size":64,"timestamp":1500,"session_id":4}`,
	), Options{})
	require.Equal(t, []string{"mooncake"}, got.formats, got.err)
	first, second := got.requests[0], got.requests[1]
	assert.Equal(t, prompt.Trace{IDs: []uint64{0, 1, 1<<64 - 1}, BlockTokens: 512, Tokens: 1025}, first.Trace)
	assert.Equal(t, prompt.Usage{Output: prompt.Known(7)}, first.Response.Usage)
	assert.Equal(t, prompt.Relative, first.Clock)
	assert.Empty(t, first.Options.Model)
	assert.Equal(t, prompt.Trace{IDs: []uint64{0, 1, 2}, BlockTokens: 64, Tokens: 130}, second.Trace)
	assert.Equal(t, ttl.Time(1500*time.Millisecond), second.Time)
	assert.Equal(t, "4", second.Conversation)
}

func TestHashIDsMustCoverTheInput(t *testing.T) {
	for length, fits := range map[int]bool{512: false, 513: true, 1024: true, 1535: true, 1536: false} {
		got := fromStdin(t, fmt.Sprintf(`{"timestamp":0,"input_length":%d,"hash_ids":[1,2]}`, length), Options{})
		assert.Equal(t, !fits, strings.Contains(got.err, "stdin:1: hash_ids has 2 ids"), length)
	}
}

func TestBailianTurnsJoinTheirConversation(t *testing.T) {
	var lines []string
	for i, link := range [][2]int{{10, -1}, {11, -1}, {12, 10}, {13, 12}, {14, 3}} {
		lines = append(lines, fmt.Sprintf(
			`{"chat_id":%d,"parent_chat_id":%d,"timestamp":%d.25,"input_length":20,"output_length":1,"type":"text","turn":1,"hash_ids":[5,6]}`, link[0], link[1], i))
	}
	got := fromStdin(t, jsonLines(lines...), Options{})
	require.Equal(t, []string{"bailian"}, got.formats, got.err)
	for i, conversation := range []string{"10", "11", "10", "10", "3"} {
		r := got.requests[i]
		assert.Equal(t, conversation, r.Conversation)
		assert.Equal(t, ttl.Time(time.Duration(i)*time.Second+250*time.Millisecond), r.Time)
		assert.Equal(t, 16, r.Trace.BlockTokens)
		assert.Equal(t, "text", r.Label("type"))
	}
}

// FuzzHashIDs checks the quick reader of ids against the general one, which a leading space selects.
func FuzzHashIDs(f *testing.F) {
	f.Add("[0, 1,9999999999999999999]}")
	f.Add("[01, 2,]}")
	f.Add("[12345678,87654321,123456789,10, 99, 9:, 9/, 07, 1, 2, 3, 4]}")
	f.Add("[12345678,87654321,123456789,10, 99, 100, 101, 1, 2, 3, 4]}")
	f.Add("[10, 11, 12,13,14,15, 16, 017, 18, 19, 20, 21, 22, 23, 24]}")
	f.Add("[10,11,12, 13, 14, 15,16,17,1e,19,20,21,22,23,24,25,26]}")
	f.Fuzz(func(t *testing.T, text string) {
		if quick, n := format.AppendPlainIDs(make([]uint64, 0, 16), []byte(text)); n > 0 {
			general, size, err := format.AppendIDs(nil, []byte(" "+text))
			require.NoError(t, err)
			require.Equal(t, general, quick)
			require.Equal(t, size-1, n)
			_, err = rawjson.Skip([]byte(text))
			require.NoError(t, err)
		}
	})
}
