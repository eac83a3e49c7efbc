package replay

import (
	"cmp"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
)

// Settings maps the names of settings to values, spelled as on the command line:
// Settings{"routing": "spill", "write_delay": "2s"}. A switch is "true" or "false",
// and a setting that repeats has one value a line. `cachecast help settings` lists them.
type Settings map[string]string

// Set stores a value under a setting's name or flag, after those already there
// if the setting repeats. It checks the name; [Check] checks values.
func (s Settings) Set(name, value string) error { return plan.Text(s).Set(name, value) }

// With returns a copy of s in which other's values replace its own, or follow
// them if the setting repeats.
func (s Settings) With(other Settings) Settings { return Settings(plan.Text(s).With(plan.Text(other))) }

// String spells the settings as [ParseVariant] reads them.
func (s Settings) String() string { return plan.Text(s).String() }

// Check returns an error if a name is unknown or a value is wrong.
func Check(s Settings) error {
	_, err := plan.Parse(plan.Text(s))
	return err
}

// Baseline is the name of the variant that changes nothing.
const Baseline = run.Baseline

// A Variant is one way to replay a log.
type Variant struct {
	Name string
	// Settings replace those that the log was opened with. Their edits apply to
	// the requests that their "only" matches, or to all.
	Settings Settings
	// Parts are more sets of edits, each with its own "only".
	Parts []Settings
	// Observe, if set, sees every call in time order, on one goroutine. An error
	// stops the run.
	Observe func(*Call) error
}

// ParseVariant reads settings as --try takes them, such as
// "mode=explicit,breakpoints=leading@12h,name=all_day". Without a name, the
// variant is named by the text.
func ParseVariant(text string) (Variant, error) {
	name, settings, err := plan.ParseTry(text)
	return Variant{Name: cmp.Or(name, text), Settings: Settings(settings)}, err
}

func parseVariants(base *plan.Plan, variants []Variant) ([]run.Variant, error) {
	parsed := make([]run.Variant, len(variants))
	for i, v := range variants {
		change, err := base.ParseChange(v.Settings, v.Parts...)
		if err != nil {
			return nil, run.InVariant(v.Name, err)
		}
		parsed[i] = run.Variant{Name: v.Name, Change: change, Observe: run.Public(v.Observe)}
	}
	return parsed, nil
}
