package serve

import (
	"encoding/json/jsontext"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/field"
	"github.com/cachecast/cachecast/internal/strictyaml"
	"github.com/cachecast/cachecast/prompt"
)

// A Script is a list of replies, each with the requests that it answers. It has
// no position, so conversations may run through it side by side.
type Script struct{ rules []rule }

type rule struct {
	After    string     `yaml:"after"`
	Contains string     `yaml:"contains"`
	Where    string     `yaml:"where"`
	Text     string     `yaml:"text"`
	Calls    []toolCall `yaml:"calls"`

	filter field.Filter // Where, parsed
}

// ParseScript reads a script in the format of docs/serve.md. The catalog is for
// the models that it names.
func ParseScript(path string, data []byte, models *catalog.Catalog) (*Script, error) {
	root, err := strictyaml.Parse(path, data)
	if err != nil {
		return nil, err
	}
	var file struct {
		Replies []rule `yaml:"replies"`
	}
	if err := root.Decode(&file); err != nil {
		return nil, err
	}
	if len(file.Replies) == 0 {
		return nil, root.Errorf("the script is empty; want a list under replies")
	}
	for i, node := range root.Get("replies").Items {
		switch r := &file.Replies[i]; {
		case r.Text == "" && len(r.Calls) == 0:
			return nil, node.Errorf("the reply is empty; want text, calls or both")
		case r.Where != "":
			r.filter, err = field.ParseFilter(r.Where, models)
			if err != nil {
				return nil, node.Get("where").Errorf("where: %v", err)
			}
		}
	}
	return &Script{file.Replies}, nil
}

// UnmarshalNode reads one of a reply's calls.
func (c *toolCall) UnmarshalNode(node *strictyaml.Node) error {
	var written struct {
		Name      string           `yaml:"name"`
		Arguments *strictyaml.Node `yaml:"arguments"`
	}
	if err := node.Decode(&written); err != nil {
		return err
	}
	c.name, c.arguments = written.Name, "{}"
	switch {
	case c.name == "":
		return node.Errorf("the call has no name")
	case written.Arguments == nil:
	case written.Arguments.Kind == strictyaml.Scalar && jsontext.Value(written.Arguments.Text).IsValid():
		c.arguments = written.Arguments.Text
	default:
		return written.Arguments.Invalid(`JSON in quotes, such as '{"city": "Paris"}'`)
	}
	return nil
}

// find returns the first rule that answers a request, or nil. A request that ends
// in tool results is only for rules that say so, or a call would loop forever.
func (s *Script) find(subject field.Subject, answered []string) *rule {
	r := subject.Request
	for i := range s.rules {
		switch rule := &s.rules[i]; {
		case rule.After == "" && len(answered) > 0, rule.After != "" && !slices.Contains(answered, rule.After):
		case len(rule.Calls) > 0 && r.Options.ToolChoice == prompt.ChooseNone:
		case rule.filter.Matches(subject) && endsWith(r, rule.Contains):
			return rule
		}
	}
	return nil
}

// endsWith reports whether a request's last item contains some text.
func endsWith(r *prompt.Request, text string) bool {
	return text == "" || len(r.Input) > 0 &&
		slices.ContainsFunc(r.Input[len(r.Input)-1].Blocks, func(b prompt.Block) bool { return strings.Contains(b.Text, text) })
}
