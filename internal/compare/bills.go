package compare

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/summary"
)

// A Factor is one reason for a bill to change.
type Factor string

// The factors.
const (
	Volume       Factor = "volume"         // the number of requests
	InputLength  Factor = "input_length"   // input tokens a request, and the long-context surcharge
	Output       Factor = "output"         // output tokens a request
	ModelAndTier Factor = "model_and_tier" // the share of requests that each gets
	Price        Factor = "price"          // of the same model and tier, by date or region
	Cache        Factor = "cache"          // the shares of input that are read and written
	// UnloggedOutput is the share of requests whose output is in the totals. It
	// is a change in the log, not in the bill.
	UnloggedOutput Factor = "unlogged_output"
)

// Factors returns the factors in the order of a report.
func Factors() []Factor {
	return []Factor{Volume, InputLength, Output, ModelAndTier, Price, Cache, UnloggedOutput}
}

// A Bill is what one log cost: as logged where it has usage, and forecast elsewhere.
type Bill struct {
	// Name is what reports call the log.
	Name string `json:"name"`
	summary.Figures
	// Logged counts the requests that are priced from their logged usage.
	Logged int `json:"requests_logged"`
	// Services holds the requests of each model and tier, the busiest first.
	Services []Service `json:"models"`
	// Replay is the log's whole summary.
	Replay *summary.Summary `json:"forecast"`

	ledger ledger
}

// A Service is the use of one model on one tier.
type Service struct {
	Model    string `json:"model"`
	Tier     string `json:"tier"`
	Requests int    `json:"requests"`
}

// ReadBill replays a log for its bill.
func ReadBill(ctx context.Context, name string, log *run.Log) (*Bill, error) {
	b := &Bill{Name: name}
	summaries, err := log.Run(ctx, run.Variant{Observe: b.ledger.observe})
	if err != nil {
		return nil, err
	}
	b.Replay, b.Figures = summaries[0], summaries[0].Figures
	if b.Replay.Logged.Followed {
		b.Logged = b.Replay.Logged.Compared
	}
	for _, s := range b.ledger.Ranked(func(a *account) float64 { return a.requests }) {
		b.Services = append(b.Services, Service{s.Key.model, s.Key.tier.String(), int(s.Total.requests)})
	}
	return b, b.Replay.Err()
}

// String names the service, and its tier unless that is the standard one.
func (s Service) String() string {
	if s.Tier == "standard" {
		return s.Model
	}
	return fmt.Sprintf("%s (%s)", s.Model, s.Tier)
}

// A Difference says why one bill differs from another. It is what
// `compare BEFORE AFTER --format json` prints.
type Difference struct {
	Schema int   `json:"schema"`
	Before *Bill `json:"before"`
	After  *Bill `json:"after"`
	// InputOnly says that a log has no output, so that only input is compared.
	InputOnly bool `json:"input_only"`
	// Parts add up to Change. Both are in whole billionths of a dollar.
	Change summary.USD            `json:"change_usd"`
	Parts  map[Factor]summary.USD `json:"parts_usd"`
}

// Cost returns the part of a bill that is compared.
func (d *Difference) Cost(b *Bill) summary.USD {
	if d.InputOnly {
		return b.Cost.Input
	}
	return b.Cost.Total
}

// Explain splits the change from one bill to another among the factors.
func Explain(before, after *Bill) *Difference {
	const nano = 1e9
	noOutput := func(b *Bill) bool { return b.Requests.OutputUnknown == b.Requests.Replayed }
	d := &Difference{Schema: summary.Schema, Before: before, After: after, Parts: map[Factor]summary.USD{}}
	d.InputOnly = noOutput(before) || noOutput(after)
	parts := split(&before.ledger, &after.ledger, !d.InputOnly)
	rest := math.Round(float64(d.Cost(after)-d.Cost(before)) * nano)
	d.Change = summary.USD(rest / nano)
	// The largest part comes last and takes what rounding leaves over. A part
	// that is only the noise of floating point is none.
	noise := float64(max(d.Cost(before), d.Cost(after))) * 1e-10
	factors := Factors()
	slices.SortStableFunc(factors, func(a, b Factor) int { return cmp.Compare(math.Abs(parts[a]), math.Abs(parts[b])) })
	for i, f := range factors {
		part := 0.0
		if i == len(factors)-1 {
			part = rest
		} else if math.Abs(parts[f]) > max(noise, 0.5/nano) {
			part = math.Round(parts[f] * nano)
		}
		d.Parts[f], rest = summary.USD(part/nano), rest-part
	}
	return d
}
