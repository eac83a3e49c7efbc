package settingsfile

import (
	"github.com/goccy/go-yaml"

	"github.com/cachecast/cachecast/internal/plan"
)

// MarshalYAML gives the settings in the order in which they apply. One that has
// several values is a list.
func (m Mapping) MarshalYAML() (any, error) {
	text, pairs := plan.Text{}.With(plan.Text(m)), yaml.MapSlice{} // under their own names
	for _, d := range plan.Definitions() {
		switch values := text.Values(d); len(values) {
		case 0:
		case 1:
			pairs = append(pairs, yaml.MapItem{Key: d.Name, Value: values[0]})
		default:
			pairs = append(pairs, yaml.MapItem{Key: d.Name, Value: values})
		}
	}
	return pairs, nil
}
