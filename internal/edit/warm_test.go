package edit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/prompt"
)

func TestPrewarmGoesAheadOfEachColdBurst(t *testing.T) {
	const bursts, lead = "requests=6 burst=3 gap=1h ", 1500 * time.Millisecond
	tests := []struct {
		name, fields string
		warming      billing.Tokens
		read         int
	}{
		// The system message and the 3 tokens that close it and open a reply.
		{"with a marker", "breakpoint=system", billing.Tokens{Write30m: 2003, Ordinary: 3}, 2003},
		{"implicit mode looks up the leading block", "", billing.Tokens{Write30m: 2003, Ordinary: 3}, 2003},
		{"Chat needs a real request", "api=chat", billing.Tokens{Write30m: 2003, Ordinary: 3, Output: 1}, 2003},
		{"so does an older model, with a question of one token", "model=gpt-5.4", billing.Tokens{Ordinary: 2006 + 5, Output: 16}, 1920},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			assert.Zero(t, try(t, generated(t, bursts+tt.fields), "prewarm=false").Tokens.Cached, "W3")
			o := try(t, generated(t, bursts+tt.fields), "prewarm")
			require.Equal(t, []time.Duration{-lead, 0, 0, 0, time.Hour - lead, time.Hour, time.Hour, time.Hour}, o.times())
			assert.Equal(t, slices.Repeat([]int{0, tt.read, tt.read, tt.read}, 2), o.cached())
			assert.Equal(t, tt.warming, o.sent[0].Tokens)
			assert.Equal(t, tt.warming.Output == 0, o.sent[0].Options.Prewarm)
			assert.Equal(t, 6, o.Conversations)
		})
	}
}

func TestPrewarmsAreBilledAndShown(t *testing.T) {
	o := try(t, generated(t, "requests=3 burst=3 mode=explicit breakpoint=system"), "prewarm")
	const warming, each = 2003*2.5e-6 + 3*2e-6, 2003*0.1e-6 + 107*2e-6
	require.Len(t, o.Added, 1)
	assert.Equal(t, "prewarm", o.Added[0].Kind)
	assert.InDelta(t, warming, float64(o.Added[0].Cost.Total), 1e-12)
	assert.InDelta(t, warming+3*each, float64(o.Cost.Input), 1e-12)
}

func TestPrewarmAddsOnlyWhatCanHelp(t *testing.T) {
	for fields, added := range map[string]int{
		"requests=6 burst=3 gap=30m breakpoint=system":                1, // the second burst is warm
		"requests=6 burst=3 gap=11h breakpoint=system@12h":            1,
		"requests=6 gap=61s":                                          0, // no burst
		"conversations=2 turns=3 think=1s gap=1h":                     0, // turns of one conversation
		"requests=6 burst=3 system=900":                               0, // L2
		"requests=6 burst=3 mode=explicit":                            0, // L3
		"requests=6 burst=3 model=gpt-6.2-sol system_as=instructions": 0, // P2
	} {
		assert.Equal(t, added, try(t, generated(t, fields), "prewarm").Edits[0].Changed, fields)
	}
}

func TestKeepAlive(t *testing.T) {
	tests := []struct {
		name, fields, value string
		minutes, cached     []int
	}{
		{"bridges a gap", "requests=2 gap=1h breakpoint=system", "25m", []int{0, 25, 50, 60}, []int{0, 2003, 2003, 2003}},
		{"busy traffic needs none", "requests=3 gap=25m breakpoint=system", "25m", []int{0, 25, 50}, []int{0, 2003, 2003}},
		{"gives up at its limit", "requests=2 gap=3h breakpoint=system", "25m/1h", []int{0, 25, 50, 180}, []int{0, 2003, 2003, 0}},
		{"a late touch pays for a write", "requests=2 gap=1h breakpoint=system", "31m", []int{0, 31, 60}, []int{0, 0, 2003}},
		{"an older model", "requests=2 gap=10m model=gpt-4o", "4m", []int{0, 4, 8, 10}, []int{0, 1920, 1920, 1920}},
		{"a conversation", "conversations=1 turns=2 think=1h", "25m@conversation", []int{0, 25, 50, 60}, []int{0, 2107, 2107, 2107}},
		{"a lone conversation, unasked", "conversations=1 turns=2 think=1h", "25m", []int{0, 25, 50, 60}, []int{0, 2107, 2107, 2107}},
		{
			"each key has its own", "requests=3 gap=20m breakpoint=system customers=2 key=customer", "25m",
			[]int{0, 20, 25, 40}, []int{0, 0, 2003, 2003},
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			o := try(t, generated(t, tt.fields), "keep_alive="+tt.value)
			assert.Equal(t, tt.minutes, column(o, func(s sent) int { return int(s.at.Minutes()) }))
			assert.Equal(t, tt.cached, o.cached())
		})
	}
}

func TestTouchesAreBilledAndShown(t *testing.T) {
	o := try(t, generated(t, "requests=2 gap=1h breakpoint=system"), "keep_alive=25m")
	require.Len(t, o.Added, 1)
	assert.Equal(t, prompt.FromKeepAlive.String(), o.Added[0].Kind)
	assert.InDelta(t, 2*(2003*0.1e-6+3*2e-6), float64(o.Added[0].Cost.Total), 1e-12)
}

// usageOnly returns a log of rows that are each "minute conversation input_tokens".
func usageOnly(rows ...string) *strings.Reader {
	var text strings.Builder
	for _, row := range rows {
		f := strings.Fields(row)
		at, _ := time.ParseDuration(f[0] + "m")
		fmt.Fprintf(&text, `{"timestamp":%d,"conversation":%q,"model":"gpt-6.1-sol","usage":{"input_tokens":%s,"output_tokens":10}}`+"\n",
			start.Add(at).Unix(), f[1], f[2])
	}
	return strings.NewReader(text.String())
}

func TestWhatIfsOnUsageOnlyLog(t *testing.T) {
	for edits, cached := range map[string][]int{
		"ttl=30m":                      {0, 0},
		"ttl=12h":                      {0, 5000},
		"keep_alive=25m":               {0, 5000, 5000, 5000},
		"model=gpt-5.4,keep_alive=25m": {0, 4992, 4992, 4992},
	} {
		assert.Equal(t, cached, try(t, usageOnly("0 a 5000", "60 a 6000"), edits).cached(), edits)
	}
}
