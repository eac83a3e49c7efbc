package record

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cachecast/cachecast/prompt"
)

// A shelf keeps parts in memory. A reference is an index, plus one.
type shelf [][]byte

func (s *shelf) put(part []byte) uint64 {
	*s = append(*s, slices.Clone(part))
	return uint64(len(*s))
}

func (s *shelf) get(ref uint64) ([]byte, error) { return (*s)[ref-1], nil }

// notStored names the fields of a request that a record leaves out.
var notStored = []string{"Luck", "Unselected", "Source", "InputCorrection", "Inherited", "Thread", "FirstTurn", "Origin"}

// fill gives random values to everything in v, so that a field which is added
// to a request and not to the encoding fails the round trip.
func fill(t *rapid.T, v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			if v.Type() != reflect.TypeFor[prompt.Request]() || !slices.Contains(notStored, field.Name) {
				fill(t, value)
			}
		}
	case reflect.Slice:
		for i := range rapid.IntRange(0, 3).Draw(t, "length") {
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
			fill(t, v.Index(i))
		}
	case reflect.Pointer:
		if rapid.IntRange(0, 3).Draw(t, "present") > 0 {
			v.Set(reflect.New(v.Type().Elem()))
			fill(t, v.Elem())
		}
	case reflect.String:
		v.SetString(string(rapid.SliceOfN(rapid.Byte(), 0, 3).Draw(t, "string")))
	case reflect.Bool:
		v.SetBool(rapid.Bool().Draw(t, "bool"))
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		v.SetInt(rapid.Int64().Draw(t, "int"))
	default:
		v.SetUint(rapid.Uint64().Draw(t, "uint"))
	}
	keepInvariants(v.Addr().Interface())
}

func keepInvariants(filled any) {
	switch v := filled.(type) {
	case *prompt.Item:
		v.Blocks = append([]prompt.Block{}, v.Blocks...)
		v.Seal()
	case *prompt.Response:
		v.Output = slices.DeleteFunc(v.Output, func(item *prompt.Item) bool { return item == nil })
		if len(v.Output) == 0 {
			v.Output = nil
		}
	case *prompt.Count:
		if !v.Known {
			v.N = 0
		}
	case *prompt.Trace:
		if v.BlockTokens == 0 {
			*v = prompt.Trace{}
		}
	}
}

func TestEveryFieldSurvives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var parts shelf
		encoder, decoder := NewEncoder(parts.put), NewDecoder(parts.get)
		if rapid.Bool().Draw(t, "rewrites") {
			encoder.Rewrite = func(item *prompt.Item) *prompt.Item { return item }
		}
		var got prompt.Request // reused, so that nothing may linger in it
		for range 2 {
			var want prompt.Request
			fill(t, reflect.ValueOf(&want).Elem())
			require.NoError(t, decoder.Decode(encoder.Append(nil, &want), want.Time, &got))
			require.Equal(t, &want, got.Clone())
		}
	})
}

func TestItemsWithOneIDKeepTheirDifferences(t *testing.T) {
	first := prompt.NewItem(prompt.Tool, prompt.Block{ID: 7})
	second := first.WithBlocks(prompt.Block{ID: 7, Basis: prompt.Estimated})
	second.Link = 2
	require.Equal(t, first.ID, second.ID)

	var parts shelf
	var got prompt.Request
	record := NewEncoder(parts.put).Append(nil, &prompt.Request{Input: []*prompt.Item{first, second, first}})
	require.NoError(t, NewDecoder(parts.get).Decode(record, 0, &got))
	assert.Equal(t, []*prompt.Item{first, second, first}, got.Input)
	assert.Same(t, got.Input[0], got.Input[2])
	assert.Len(t, parts, 3, "the options and two items")
}

func TestDecodeRefusesWhatItCannotRead(t *testing.T) {
	var parts shelf
	var got prompt.Request
	record := NewEncoder(parts.put).Append(nil, &prompt.Request{
		Conversation: "c", Input: []*prompt.Item{prompt.NewItem(prompt.User, prompt.Block{ID: 1})},
		Labels: []prompt.Label{{Name: "a", Value: "b"}},
	})
	for size := range record {
		assert.ErrorIs(t, NewDecoder(parts.get).Decode(record[:size], 0, &got), errDamaged, fmt.Sprint("cut at ", size))
	}
	assert.ErrorIs(t, NewDecoder(parts.get).Decode(append(record, 0), 0, &got), errDamaged, "a byte too many")

	unread := errors.New("no disk")
	assert.ErrorIs(t, NewDecoder(func(uint64) ([]byte, error) { return nil, unread }).Decode(record, 0, &got), unread)

	record[3] = 0x80
	assert.ErrorIs(t, NewDecoder(parts.get).Decode(record, 0, &got), errDamaged, "an unknown field")
}
