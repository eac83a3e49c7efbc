package explain_test

import (
	"bytes"
	"encoding/json/v2"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/prompt"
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
	return object{"role": role, "content": []object{{"type": "input_text", "text": text,
		"prompt_cache_breakpoint": object{"mode": "explicit"}}}}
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
	more         object // of the envelope
}

var start = time.Date(2026, 12, 1, 9, 0, 0, 0, time.UTC)

func open(t testing.TB, settings plan.Text, keepText bool, lines []line) *run.Log {
	var text bytes.Buffer
	for _, l := range lines {
		envelope := object{"timestamp": start.Add(l.at), "conversation": l.conversation}
		if l.body != nil {
			envelope["request"] = l.body
		}
		maps.Copy(envelope, l.more)
		require.NoError(t, json.MarshalWrite(&text, envelope, json.Deterministic(true)))
		text.WriteByte('\n')
	}
	log, err := run.Input{Paths: []string{"-"}, Stdin: &text, KeepText: keepText}.Open(t.Context(), plan.MustParse(settings))
	require.NoError(t, err)
	t.Cleanup(func() { log.Close() })
	return log
}

// An explained is one request's causes, and how many tokens it did not read.
type explained struct {
	causes []explain.Reason
	unread int
}

// replayed explains a log, by line from 1.
func replayed(t testing.TB, settings plan.Text, keepText bool, lines []line) (map[int]explained, *explain.Report) {
	return explainWith(t, explain.New(explain.Options{}), open(t, settings, keepText, lines))
}

func explainWith(t testing.TB, x *explain.Explainer, log *run.Log) (map[int]explained, *explain.Report) {
	byLine := map[int]explained{}
	_, err := log.Run(t.Context(), run.Variant{Observe: func(c *run.Call) error {
		if e := x.Explain(c); e != nil {
			byLine[e.Line] = explained{slices.Clone(e.Causes), c.Result.Tokens.Input() - c.Result.Tokens.Read}
		}
		return nil
	}})
	require.NoError(t, err)
	return byLine, x.Report()
}

// verified explains a log with its text shown, and replays the fixes.
func verified(t testing.TB, settings plan.Text, lines []line) (*run.Log, *explain.Report) {
	log := open(t, settings, true, lines)
	_, report := explainWith(t, explain.New(explain.Options{ShowText: true}), log)
	require.NoError(t, explain.Verify(t.Context(), log, report))
	return log, report
}

// withoutW2 leaves the leading developer block unwritten, so that sharing it is not enough.
var withoutW2 = plan.Text{"leading_write": "off"}

func parseTry(t testing.TB, log *run.Log, try string) plan.Change {
	_, text, err := plan.ParseTry(try)
	require.NoError(t, err, try)
	change, err := log.Plan().ParseChange(text)
	require.NoError(t, err, try)
	return change
}

// savingOf replays a value of --try, as a user would.
func savingOf(t testing.TB, log *run.Log, try string) float64 {
	both, err := log.Run(t.Context(), run.Variant{}, run.Variant{Change: parseTry(t, log, try)})
	require.NoError(t, err, try)
	return float64(both[0].Cost.Total - both[1].Cost.Total)
}
