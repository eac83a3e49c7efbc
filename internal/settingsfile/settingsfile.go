// Package settingsfile reads settings from YAML: a file of their own, or a
// mapping in a scenario.
package settingsfile

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/strictyaml"
	"github.com/cachecast/cachecast/internal/textfile"
)

// Read reads a YAML or JSON file of settings, such as a calibration, and
// returns the plan that they make under over, which may be nil. It names the
// line of a wrong value that came from the file.
func Read(path string, over plan.Text) (*plan.Plan, error) {
	data, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	root, err := strictyaml.Parse(path, data)
	if err != nil {
		return nil, err
	}
	var m Mapping
	if err := root.Decode(&m); err != nil {
		return nil, err
	}
	p, err := plan.Parse(plan.Text(m).With(over))
	if bad, ok := errors.AsType[*plan.SettingError](err); ok {
		if given, ok := (plan.Text{}).With(over)[bad.Name]; !ok || !slices.Contains(strings.Split(given, "\n"), bad.Value) {
			if n := ValueOf(root, bad.Name); n != nil {
				err = n.Errorf("%v", bad)
			}
		}
	}
	return p, err
}

// A Mapping is settings as YAML holds them.
type Mapping plan.Text

// UnmarshalNode reads a mapping of settings from a settings or scenario file. A
// list gives a repeating setting several values, and is otherwise joined with
// "+". A price file is relative to the file that names it.
func (m *Mapping) UnmarshalNode(n *strictyaml.Node) error {
	if err := n.Want(strictyaml.Mapping); err != nil {
		return err
	}
	*m = Mapping{}
	for _, pair := range n.Pairs {
		d, err := plan.DefinitionOf(pair.Key.Text)
		if err != nil {
			return pair.Key.Errorf("%v", err)
		}
		values, err := scalars(pair.Value)
		if err != nil {
			return err
		}
		for i, value := range values {
			if d.Name == "prices" && !filepath.IsAbs(value) {
				values[i] = filepath.Join(filepath.Dir(n.File), value)
			}
		}
		separator := "+"
		if d.Repeats {
			separator = "\n"
		}
		(*m)[d.Name] = strings.Join(values, separator)
	}
	return nil
}

// ValueOf returns where a mapping gives a setting, under any of its names, or nil.
func ValueOf(mapping *strictyaml.Node, name string) *strictyaml.Node {
	for _, pair := range mapping.Pairs {
		if d, _ := plan.DefinitionOf(pair.Key.Text); d.Name == name {
			return pair.Value
		}
	}
	return nil
}

func scalars(n *strictyaml.Node) ([]string, error) {
	items := []*strictyaml.Node{n}
	if n.Kind == strictyaml.List && len(n.Items) > 0 {
		items = n.Items
	}
	values := make([]string, len(items))
	for i, item := range items {
		if err := item.Want(strictyaml.Scalar); err != nil {
			return nil, err
		}
		values[i] = item.Text
	}
	return values, nil
}
