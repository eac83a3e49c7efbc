package settingsfile

import (
	"go.yaml.in/yaml/v4"

	"github.com/cachecast/cachecast/internal/plan"
)

// Marshal writes a value as YAML.
func Marshal(value any) ([]byte, error) {
	return yaml.Dump(value, yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1), yaml.WithQuotePreference(yaml.QuoteDouble))
}

// Pairs are keys and values in turn, which are written as a mapping in that order.
type Pairs []any

// MarshalYAML returns the mapping.
func (p Pairs) MarshalYAML() (any, error) {
	var list yaml.Node
	err := list.Encode([]any(p))
	return &yaml.Node{Kind: yaml.MappingNode, Content: list.Content}, err
}

// MarshalYAML gives the settings in the order in which they apply. One that has
// several values is a list.
func (m Mapping) MarshalYAML() (any, error) {
	text, pairs := plan.Text{}.With(plan.Text(m)), Pairs{} // under their own names
	for _, d := range plan.Definitions() {
		if values := text.Values(d); len(values) == 1 {
			pairs = append(pairs, d.Name, values[0])
		} else if len(values) > 1 {
			pairs = append(pairs, d.Name, values)
		}
	}
	return pairs.MarshalYAML()
}
