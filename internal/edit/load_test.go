package edit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/prompt"
)

// calm takes routing and the write delay out of a result.
const calm = ",routing=single,write_delay=0s"

// tally counts how often each value occurs.
func tally[T comparable](values []T) map[T]int {
	counts := map[T]int{}
	for _, v := range values {
		counts[v]++
	}
	return counts
}

func TestLoadSharesPrefixesAndNotConversations(t *testing.T) {
	const fields = "conversations=4 turns=3 gap=5m think=1m "
	// A turn adds a reply and a question: (6 + 100) + (4 + 100) tokens.
	want := map[int]int{0: 1, 2003: 19, 2107: 20, 2317: 20}
	for _, edits := range []string{"load=5x", "sample_rate=20%"} {
		o := try(t, generated(t, fields+"breakpoint=system"), edits+calm)
		assert.Equal(t, want, tally(o.cached()), edits)
		assert.Equal(t, 20, o.Conversations)
		assert.True(t, slices.IsSorted(o.times()))
		assert.Equal(t, 17*time.Minute, o.times()[59], "the period stays")
	}
	// An older model reads 1,920 of the system prompt, and 2,048 of a first turn.
	o := try(t, generated(t, fields+"model=gpt-5.4"), "load=5x"+calm)
	assert.Equal(t, map[int]int{0: 1, 1920: 19, 2048: 20, 2304: 20}, tally(o.cached()))
}

func TestCopiesKeepTheirGaps(t *testing.T) {
	for _, edits := range []string{"load=6x", "sample_rate=50%,load=3x"} {
		o := try(t, generated(t, "conversations=6 turns=3 gap=40m think=31m system=0 user=2000"), edits)
		require.Len(t, o.sent, 6*6*3)
		last := map[prompt.Hash]time.Duration{}
		for _, s := range o.sent {
			if !s.FirstTurn {
				assert.Equal(t, 31*time.Minute, s.at-last[s.Thread], edits)
			}
			last[s.Thread] = s.at
		}
		assert.Zero(t, o.Tokens.Cached, "every turn comes too late")
	}
}

func TestLoadOfOneConversationSharesItsLeadingBlock(t *testing.T) {
	o := try(t, generated(t, "conversations=1 turns=2 breakpoint=system"), "load=3x"+calm)
	assert.Equal(t, map[int]int{0: 1, 2003: 2, 2107: 3}, tally(o.cached()))
}

func TestLoadOnUsageOnlyLog(t *testing.T) {
	o := try(t, usageOnly("0 a 5000", "1 a 6000", "2 b 4000", "3 b 7000"), "shared_prefix=2000,load=3x"+calm)
	assert.Equal(t, map[int]int{0: 1, 2000: 5, 5000: 3, 4000: 3}, tally(o.cached()))
	assert.Equal(t, 3*22_000, o.Tokens.Input)
}

func TestLoadOnBlockHashTrace(t *testing.T) {
	var trace strings.Builder
	for i := range 3 { // each shares two blocks of 512 tokens, and has two of its own
		fmt.Fprintf(&trace, `{"timestamp":%d,"input_length":2048,"output_length":1,"hash_ids":[1,2,%d,%d]}`+"\n", i*10_000, 10+i, 20+i)
	}
	o := try(t, strings.NewReader(trace.String()), "model=gpt-6.1-sol,load=4x"+calm)
	assert.Equal(t, map[int]int{0: 1, 1024: 11}, tally(o.cached()))
}

// Two conversations part at reasoning that gpt-5.4 drops, so the copies must part after it too.
func TestCopiesDifferWhereReasoningIsDropped(t *testing.T) {
	var calls []*call
	for i, name := range []string{"a", "b"} {
		calls = append(calls, &call{at: time.Duration(i) * time.Minute, conversation: name, model: "gpt-5.4", input: []message{
			say("user", prose("task", 1100)), say("reasoning", strings.Repeat(name, 2000)),
			say("assistant", prose(name, 2000)), say("user", "Go on."),
		}})
	}
	assert.Equal(t, []int{0, 1024, 1024, 1024}, try(t, jsonLines(calls), "load=2x"+calm).cached())
}

func TestLoadKeepsAnApplicationsKeyAndRenewsAUsers(t *testing.T) {
	keys := func(fields string) map[string]int {
		return tally(column(try(t, generated(t, fields), "load=3x"), func(s sent) string { return s.Options.Key }))
	}
	assert.Len(t, keys("requests=10 key=shared"), 1)
	assert.Len(t, keys("requests=10 key=conversation"), 30)
}

func TestFractionalLoadTakesWholeConversations(t *testing.T) {
	for edits, want := range map[string]float64{"load=0.25x": 100, "load=1.5x": 600, "sample_rate=0.4": 1000} {
		o := try(t, generated(t, "conversations=400 turns=2 system=0 user=10 answer=5"), edits)
		assert.InDelta(t, want, o.Conversations, 30, "three deviations")
		assert.Len(t, o.sent, 2*o.Conversations)
	}
}
