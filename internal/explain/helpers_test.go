package explain_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
)

type object = map[string]any

var vocabulary = strings.Fields("river stone light house green paper music table water bread glass field cloud horse chair night")

// words returns n tokens of text, the same for the same name.
func words(name string, n int) string {
	rng := rand.New(rand.NewPCG(uint64(prompt.HashString(name)), 0))
	var b strings.Builder
	for range n {
		b.WriteString(" " + vocabulary[rng.IntN(len(vocabulary))])
	}
	return b.String()
}

func say(role, text string) object { return object{"role": role, "content": text} }

func marked(role, text string) object {
	return object{"role": role, "content": []object{{"type": "input_text", "text": text, "prompt_cache_breakpoint": object{"mode": "explicit"}}}}
}

// The preamble ends at position 2,000, and each turn moves the position on by 100.
var (
	preambleText = words("preamble", 1997)
	preamble     = say("developer", preambleText)
)

func question(name string) object { return say("user", words(name, 96)) }
func answer(name string) object   { return say("assistant", words(name, 94)) }

func body(input ...object) object { return object{"model": "gpt-6.1-sol", "input": input} }

func with(o object, key string, value any) object {
	changed := maps.Clone(o)
	changed[key] = value
	return changed
}

// A line is a request at a time after the start, in a conversation if one is named.
type line struct {
	at           time.Duration
	body         object
	conversation string
}

func logOf(t testing.TB, lines []line) []byte {
	var log bytes.Buffer
	for _, l := range lines {
		at := time.Date(2026, 12, 1, 9, 0, 0, 0, time.UTC).Add(l.at)
		require.NoError(t, json.NewEncoder(&log).Encode(object{"timestamp": at, "request": l.body, "conversation": l.conversation}))
	}
	return log.Bytes()
}

// An explained is one request's causes, and how many tokens it did not read.
type explained struct {
	causes []explain.Reason
	unread int
}

// inputCost replays a log, and returns what its input cost.
func inputCost(t testing.TB, settings plan.Text, lines []line) summary.USD {
	log, err := run.Input{Paths: []string{"-"}, Stdin: bytes.NewReader(logOf(t, lines))}.Open(t.Context(), plan.MustParse(settings))
	require.NoError(t, err)
	defer log.Close()
	summary, err := log.Replay(t.Context())
	require.NoError(t, err)
	return summary.Cost.Input
}

// replayed explains a log, by line from 1.
func replayed(t testing.TB, settings plan.Text, keepText bool, lines []line) (map[int]explained, *explain.Report) {
	log, err := run.Input{Paths: []string{"-"}, Stdin: bytes.NewReader(logOf(t, lines)), KeepText: keepText}.Open(t.Context(), plan.MustParse(settings))
	require.NoError(t, err)
	defer log.Close()
	x, byLine := explain.New(explain.Options{}), map[int]explained{}
	_, err = log.Run(t.Context(), run.Variant{Observe: func(c *run.Call) error {
		if e := x.Explain(c); e != nil {
			byLine[e.Line] = explained{append([]explain.Reason(nil), e.Causes...), c.Result.Tokens.Input() - c.Result.Tokens.Read}
		}
		return nil
	}})
	require.NoError(t, err)
	return byLine, x.Report()
}
