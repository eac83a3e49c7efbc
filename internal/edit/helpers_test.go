package edit_test

import (
	"bytes"
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/workload"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
)

func variant(t require.TestingT, text string) run.Variant {
	v, err := run.ParseVariant(text)
	require.NoError(t, err)
	return v
}

// replayed parses a log, and replays it with a variant's settings.
func replayed(t require.TestingT, text io.Reader, v run.Variant) (*summary.Summary, error) {
	log, err := run.Input{Paths: []string{"-"}, Stdin: text}.Open(context.Background(), plan.MustParse(v.Settings))
	require.NoError(t, err)
	defer log.Close()
	summaries, err := log.Run(context.Background(), run.Variant{Parts: v.Parts, Observe: v.Observe})
	if err != nil {
		return nil, err
	}
	return summaries[0], nil
}

// generated returns the log of a plain workload, given fields such as "requests=3 gap=1h".
//
// Its requests have 4 + 2,000 + 4 + 100 + 2 = 2,110 tokens. The system prompt
// ends at 2,003 and the user's message at 2,107.
func generated(t *testing.T, fields string) *bytes.Buffer {
	var spec workload.Spec
	for field := range strings.FieldsSeq(fields) {
		name, value, _ := strings.Cut(field, "=")
		require.NoError(t, spec.Set(name, value))
	}
	var text bytes.Buffer
	require.NoError(t, spec.WriteLog(t.Context(), &text))
	return &text
}

// A sent is one request after its edits, and its bill.
type sent struct {
	*prompt.Request
	billing.Tokens
	at time.Duration // since start
}

// An outcome is a replay whose requests were all accepted.
type outcome struct {
	*summary.Summary
	sent []sent
}

func try(t *testing.T, log io.Reader, edits string) (o outcome) {
	t.Helper()
	v := variant(t, edits)
	v.Observe = func(c *run.Call) error {
		if c.Result.Outcome != sim.Replayed {
			t.Errorf("%s: %s", c.Request.Source, c.Result.Reason)
		}
		o.sent = append(o.sent, sent{c.Request.Clone(), c.Result.Tokens, c.Request.Time.UTC().Sub(start)})
		return nil
	}
	var err error
	o.Summary, err = replayed(t, log, v)
	require.NoError(t, err)
	return o
}

// column returns one value of each request.
func column[T any](o outcome, value func(sent) T) (values []T) {
	for _, s := range o.sent {
		values = append(values, value(s))
	}
	return values
}

func (o outcome) cached() []int { return column(o, func(s sent) int { return s.Read }) }

func (o outcome) times() []time.Duration {
	return column(o, func(s sent) time.Duration { return s.at })
}

func (o outcome) notes() (text string) {
	for _, e := range o.Edits {
		text += strings.Join(e.Notes, "\n") + "\n"
	}
	return text
}
