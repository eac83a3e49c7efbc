package strictyaml

import (
	"encoding"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/cachecast/cachecast/internal/suggest"
)

// An Unmarshaler decodes itself. Its errors should come from the node's methods.
type Unmarshaler interface {
	UnmarshalNode(*Node) error
}

// Decode stores the node in what target points to. Struct fields that the file
// does not mention keep their values, so defaults can be set beforehand.
//
// It fills structs (by `yaml:"name"` tags; embedded structs are inlined), slices,
// pointers, strings, booleans, numbers, *Node, Unmarshaler and encoding.TextUnmarshaler.
// An unknown key or an empty value is an error. Any other type is a bug, and panics.
func (n *Node) Decode(target any) error { return n.decode(reflect.ValueOf(target).Elem()) }

func (n *Node) decode(v reflect.Value) error {
	switch target := v.Addr().Interface().(type) {
	case **Node:
		*target = n
		return nil
	case Unmarshaler:
		return target.UnmarshalNode(n)
	case encoding.TextUnmarshaler:
		return n.decodeText(target)
	}
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		return n.decode(v.Elem())
	case reflect.Struct:
		return n.decodeStruct(v)
	case reflect.Slice:
		return n.decodeSlice(v)
	default:
		return n.decodeScalar(v)
	}
}

func (n *Node) require(ok bool, want string) error {
	if !ok {
		return n.Invalid(want)
	}
	return nil
}

func (n *Node) decodeText(target encoding.TextUnmarshaler) error {
	if err := n.Want(Scalar); err != nil {
		return err
	}
	if err := target.UnmarshalText([]byte(n.Text)); err != nil {
		return n.Errorf("%w", err)
	}
	return nil
}

func (n *Node) decodeScalar(v reflect.Value) error {
	digits := strings.ReplaceAll(n.Text, "_", "")
	switch {
	case v.Kind() == reflect.String:
		v.SetString(n.Text)
		return n.Want(Scalar)
	case v.Kind() == reflect.Bool:
		v.SetBool(strings.EqualFold(n.Text, "true"))
		return n.require(v.Bool() || strings.EqualFold(n.Text, "false"), "true or false")
	case v.CanInt():
		i, err := strconv.ParseInt(digits, 10, v.Type().Bits())
		v.SetInt(i)
		return n.require(err == nil, "a whole number")
	case v.CanUint():
		u, err := strconv.ParseUint(digits, 10, v.Type().Bits())
		v.SetUint(u)
		return n.require(err == nil, "a whole number, 0 or more")
	case v.CanFloat():
		f, err := strconv.ParseFloat(digits, v.Type().Bits())
		v.SetFloat(f)
		return n.require(err == nil && !math.IsNaN(f) && !math.IsInf(f, 0), "a number")
	}
	panic("strictyaml: cannot decode into " + v.Type().String())
}

func (n *Node) decodeSlice(v reflect.Value) error {
	if err := n.Want(List); err != nil {
		return err
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.Items), len(n.Items)))
	for i, item := range n.Items {
		if err := item.decode(v.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) decodeStruct(v reflect.Value) error {
	if err := n.Want(Mapping); err != nil {
		return err
	}
	var names []string
	fields := map[string][]int{}
	for _, field := range reflect.VisibleFields(v.Type()) {
		if name, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); name != "" && name != "-" {
			names = append(names, name)
			fields[name] = field.Index
		}
	}
	for _, pair := range n.Pairs {
		index, ok := fields[pair.Key.Text]
		if !ok {
			return pair.Key.Errorf("unknown key %.80q; %s", pair.Key.Text, suggest.Hint(pair.Key.Text, names))
		}
		if err := pair.Value.decode(v.FieldByIndex(index)); err != nil {
			return err
		}
	}
	return nil
}
