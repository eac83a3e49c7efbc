package forecast_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/forecast"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/strictyaml"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/internal/workload"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
)

const month = 30 * units.Day

// certain holds every unknown at its default.
var certain = plan.Text{"routing": "default", "leading_write": "default", "extra_life": "0s", "miss_rate": "0", "write_delay": "500ms"}

// generated returns the log of a workload, given as the inside of a YAML mapping.
func generated(t *testing.T, fields string, settings plan.Text) *run.Log {
	t.Helper()
	spec := specOf(t, fields)
	facts, err := spec.Facts(t.Context())
	require.NoError(t, err)
	return logOf(t, run.Traffic{Open: func() run.Reader { return spec.Reader() }, Facts: facts}, settings)
}

func specOf(t *testing.T, fields string) (spec workload.Spec) {
	t.Helper()
	require.NoError(t, strictyaml.Unmarshal("workload.yaml", []byte("{"+fields+"}"), &spec))
	return spec
}

// rewritten returns a log's requests in memory, each as change leaves it after a replay under settings.
func rewritten(t *testing.T, log *run.Log, settings plan.Text, change func(*prompt.Request, *run.Call)) run.Traffic {
	t.Helper()
	var requests []*prompt.Request
	under, err := log.Plan().ParseChange(settings)
	require.NoError(t, err)
	_, err = log.Run(t.Context(), run.Variant{Change: under, Observe: func(c *run.Call) error {
		r := c.Request.Clone()
		change(r, c)
		requests = append(requests, r)
		return nil
	}})
	require.NoError(t, err)
	facts := log.Facts()
	facts.Billed = requests[0].Response.Usage.Cached.Known
	return run.TrafficOf(requests, facts)
}

func logOf(t *testing.T, traffic run.Traffic, settings plan.Text) *run.Log {
	t.Helper()
	log, err := traffic.Log(t.Context(), plan.MustParse(settings))
	require.NoError(t, err)
	return log
}

func mustForecast(t *testing.T, log *run.Log, o forecast.Options) *forecast.Result {
	t.Helper()
	if o.Period == 0 {
		o.Period = month
	}
	r, err := forecast.Run(t.Context(), log, o)
	require.NoError(t, err)
	return r
}

func replayed(t *testing.T, log *run.Log) *summary.Summary {
	t.Helper()
	summaries, err := log.Run(t.Context(), run.Variant{})
	require.NoError(t, err)
	return summaries[0]
}
