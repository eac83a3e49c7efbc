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
	after, contains string
	where           field.Filter

	text  string
	calls []toolCall
}

// ParseScript reads a script in the format of docs/serve.md. The catalog is for
// the models that it names.
func ParseScript(file string, data []byte, models *catalog.Catalog) (*Script, error) {
	root, err := strictyaml.Parse(file, data)
	if err != nil {
		return nil, err
	}
	var written struct {
		Replies []*strictyaml.Node `yaml:"replies"`
	}
	if err := root.Decode(&written); err != nil {
		return nil, err
	}
	if len(written.Replies) == 0 {
		return nil, root.Errorf("the script is empty; want a list under replies")
	}
	s := &Script{make([]rule, len(written.Replies))}
	for i, node := range written.Replies {
		if s.rules[i], err = parseRule(node, models); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func parseRule(node *strictyaml.Node, models *catalog.Catalog) (r rule, err error) {
	var written struct {
		After    string     `yaml:"after"`
		Contains string     `yaml:"contains"`
		Where    string     `yaml:"where"`
		Text     string     `yaml:"text"`
		Calls    []toolCall `yaml:"calls"`
	}
	if err := node.Decode(&written); err != nil {
		return r, err
	}
	r = rule{after: written.After, contains: written.Contains, text: written.Text, calls: written.Calls}
	if r.text == "" && len(r.calls) == 0 {
		return r, node.Errorf("the reply is empty; want text, calls or both")
	}
	if written.Where != "" {
		if r.where, err = field.ParseFilter(written.Where, models); err != nil {
			return r, node.Get("where").Errorf("where: %v", err)
		}
	}
	return r, nil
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
		case rule.after == "" && len(answered) > 0, rule.after != "" && !slices.Contains(answered, rule.after):
		case len(rule.calls) > 0 && r.Options.ToolChoice == prompt.ChooseNone:
		case rule.where.Matches(subject) && endsWith(r, rule.contains):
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
