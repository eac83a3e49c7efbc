package scenarios

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/cachecast/cachecast/internal/textfile"
	"github.com/cachecast/cachecast/summary"
)

// savedName is what assertions call a Regression's summary.
const savedName = "saved"

// A Regression fails a baseline whose hit ratio is lower, or whose input cost
// for each request is higher, than a saved summary's. More traffic alone does
// not. Assertions can read that summary as the variant "saved".
type Regression struct {
	Saved *summary.Summary
	// Tolerance is how much worse each may be, as a share of its saved value.
	Tolerance float64
}

// LoadRegression reads a summary that `cachecast replay --format json` wrote.
func LoadRegression(path string, tolerance float64) (*Regression, error) {
	if !(0 <= tolerance && tolerance < 1) {
		return nil, fmt.Errorf("the tolerance is %s%%; want at least 0 and under 100%%, such as 1%%", number(100*tolerance))
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	const want = "want the output of cachecast replay --format json"
	var saved summary.Summary
	switch err := json.NewDecoder(textfile.Reader(f)).Decode(&saved); {
	case errors.Is(err, io.EOF):
		return nil, fmt.Errorf("%s: the file is empty; %s", path, want)
	case err != nil:
		return nil, fmt.Errorf("%s: %w; %s", path, err, want)
	case saved.Schema > summary.Schema:
		return nil, fmt.Errorf("%s: its schema is %d; want %d, or a newer cachecast", path, saved.Schema, summary.Schema)
	case saved.Schema < 1 || saved.Requests.Replayed < 1 || saved.Tokens.Input < 1:
		return nil, fmt.Errorf("%s: this is not a summary of any requests; %s", path, want)
	}
	return &Regression{&saved, tolerance}, nil
}

func (r *Regression) assertions() []string {
	if r == nil {
		return nil
	}
	return []string{
		fmt.Sprintf("baseline.hit_ratio >= %s * saved.hit_ratio", number(1-r.Tolerance)),
		fmt.Sprintf("baseline.cost_usd_per.request_input <= %s * saved.cost_usd_per.request_input", number(1+r.Tolerance)),
	}
}
