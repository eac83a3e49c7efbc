package settingsfile

import (
	"regexp"
	"strconv"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/token"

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

// Marshal writes a value as YAML. Any text but plain words is quoted, since the
// library's own choice loses tabs. Go's escapes are YAML's too.
func Marshal(value any) ([]byte, error) {
	return yaml.MarshalWithOptions(value, yaml.IndentSequence(true), yaml.CustomMarshaler(func(text string) ([]byte, error) {
		if plainWords.MatchString(text) && !token.IsNeedQuoted(text) {
			return []byte(text), nil
		}
		return []byte(strconv.Quote(text)), nil
	}))
}

var plainWords = regexp.MustCompile(`^\w[\w .,:/+=@<>*()%$-]*$`)
