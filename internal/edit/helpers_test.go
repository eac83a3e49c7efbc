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

// replayed parses a log, and replays it with some settings, spelled as for --try.
// observe may be nil.
func replayed(t require.TestingT, text io.Reader, settings string, observe func(*run.Call) error) (*summary.Summary, error) {
	_, given, err := plan.ParseTry(settings)
	require.NoError(t, err)
	log, err := run.Input{Paths: []string{"-"}, Stdin: text}.Open(context.Background(), plan.MustParse(given))
	require.NoError(t, err)
	defer log.Close()
	summaries, err := log.Run(context.Background(), run.Variant{Observe: observe})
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
	observe := func(c *run.Call) error {
		if c.Result.Outcome != sim.Replayed {
			t.Errorf("%s: %s", c.Request.Source, c.Result.Reason)
		}
		o.sent = append(o.sent, sent{c.Request.Clone(), c.Result.Tokens, c.Request.Time.UTC().Sub(start)})
		return nil
	}
	var err error
	o.Summary, err = replayed(t, log, edits, observe)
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
		for _, note := range e.Notes {
			text += note.Text + "\n"
		}
	}
	return text
}
