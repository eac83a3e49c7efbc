package workload

import (
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/strictyaml"
)

// UnmarshalNode reads a mapping of fields, with its lists "events" and "mix", or
// the bare name of a kind. What s already has stays, unless the node overrides it.
func (s *Spec) UnmarshalNode(n *strictyaml.Node) error {
	if n.Kind == strictyaml.Scalar {
		return at(n, s.Set("kind", n.Text))
	}
	if err := s.decode(n, false); err != nil {
		return err
	}
	return at(n, s.Check())
}

func (s *Spec) decode(n *strictyaml.Node, inMix bool) error {
	if err := n.Want(strictyaml.Mapping); err != nil {
		return err
	}
	for _, pair := range n.Pairs {
		var err error
		switch name := pair.Key.Text; {
		case inMix && (name == "mix" || name == "seed"):
			err = pair.Key.Errorf("a part of a mix cannot have its own %s", name)
		case name == "mix" && pair.Value.Kind == strictyaml.List && len(pair.Value.Items) == 0:
			err = pair.Key.Errorf("a mix needs at least one part")
		case name == "mix":
			err = eachItem(pair.Value, s.decodePart)
		case name == "events":
			err = eachItem(pair.Value, s.decodeEvent)
		case fieldIndex(name) < 0:
			err = at(pair.Key, unknownField(name, "events", "mix"))
		default:
			err = decodeField(pair, s.Set)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Spec) decodePart(n *strictyaml.Node) error {
	if len(s.mix) == maxParts {
		return n.Errorf("a mix may have at most %d parts", maxParts)
	}
	var own Spec
	err := own.decode(n, true)
	s.mix = append(slices.Clip(s.mix), own)
	return err
}

func (s *Spec) decodeEvent(n *strictyaml.Node) error {
	if err := n.Want(strictyaml.Mapping); err != nil {
		return err
	}
	e := event{at: -1}
	for _, pair := range n.Pairs {
		if err := decodeField(pair, e.set); err != nil {
			return err
		}
	}
	return at(n, s.addEvent(e))
}

// decodeField passes a value to set as a flag would spell it.
func decodeField(pair strictyaml.Pair, set func(name, value string) error) error {
	name, n := pair.Key.Text, pair.Value
	if n.Kind == strictyaml.Mapping && name == labelsField {
		for _, label := range n.Pairs {
			if err := label.Value.Want(strictyaml.Scalar); err != nil {
				return err
			}
			if err := set(name, label.Key.Text+"="+label.Value.Text); err != nil {
				return at(label.Key, err)
			}
		}
		return nil
	}
	values := []string{n.Text}
	if n.Kind != strictyaml.List || !takesList(name) {
		if err := n.Want(strictyaml.Scalar); err != nil {
			return err
		}
	} else if err := n.Decode(&values); err != nil {
		return err
	}
	return at(pair.Key, set(name, strings.Join(values, ",")))
}

func eachItem(list *strictyaml.Node, visit func(*strictyaml.Node) error) error {
	if err := list.Want(strictyaml.List); err != nil {
		return err
	}
	for _, item := range list.Items {
		if err := visit(item); err != nil {
			return err
		}
	}
	return nil
}

// at puts a node's file and line in front of an error, if there is one.
func at(n *strictyaml.Node, err error) error {
	if err == nil {
		return nil
	}
	return n.Errorf("%w", err)
}

// JSONSchema describes what UnmarshalNode reads, for editors. It has no
// references, so it can be placed anywhere in another schema.
func JSONSchema() map[string]any {
	type schema = map[string]any
	object := func(properties schema) schema {
		return schema{"type": "object", "properties": properties, "additionalProperties": false}
	}
	event := schema{
		"at":      schema{"type": []string{"string", "number"}, "description": "the time since the start, such as 2h"},
		"request": schema{"type": "integer", "minimum": 1, "description": "the number of the first request to change"},
		"once":    schema{"type": "boolean", "description": "change one request only"},
		"compact": schema{"type": "boolean", "description": "compact that request's conversation"},
	}
	events := schema{"type": "array", "items": object(event), "description": "changes from a time or a request on"}
	part, whole := schema{"events": events}, schema{"events": events}
	whole["mix"] = schema{"type": "array", "items": object(part), "description": "workloads that run side by side"}
	for _, f := range fields {
		whole[f.Name] = f.schema()
		if f.Name != "seed" {
			part[f.Name] = f.schema()
		}
		if !f.fixed {
			event[f.Name] = f.schema()
		}
	}
	return schema{"oneOf": []schema{{"enum": Kinds()}, object(whole)}}
}

func (f *Field) schema() map[string]any {
	schema := map[string]any{"description": f.Help}
	switch {
	case f.Name == labelsField:
		schema["type"] = []string{"object", "string"}
	case f.Switch():
		schema["type"] = "boolean"
	case f.Choices() != nil:
		schema["enum"] = f.Choices()
	case takesList(f.Name):
		schema["type"] = []string{"string", "array"}
	default:
		schema["type"] = []string{"string", "number"}
	}
	return schema
}
