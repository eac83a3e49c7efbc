package rawjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var samples = []string{
	`{"a":[1,-2.5e+3,true,false,null,{}],"b\u0041":{"c":[]}}`, ` [ 1 , { "a" : "b" } ] `,
	`"plain text that is longer than one word! #1 [x] ]"`, `"a\n\"\\\/\b\f\r\t\u00e9\u00E9 and then some more"`,
	`"\ud83d\ude00"`, `"\ud83d"`, `"\ud83dx"`, `"\ud83d\ud83d\ude00"`, `"\ude00\n"`, `"é世界 é世界 é世界"`, "\"\xff\xa2\xdc12345678\"",
	`0`, `-0`, `01`, `1.`, `.5`, `1e`, `+1`, `-`, `37.0`, `[1.,2]`, `9223372036854775807`, `1e400`, `nul`, `nulL`, `NaN`, ``,
	`[1,]`, `[,1]`, `{"a":1,}`, `{"a"}`, `{a:1}`, `{"a":1]`, `[1}`, `[1 2]`, `{} x`, `"\x"`, `"\u12g4"`, "\"a\tb\"", "\"0123456\x1f89\"",
}

// decode builds what encoding/json would, through this package's readers.
func decode(data []byte) (value any, n int, err error) {
	switch KindOf(data) {
	case KindObject:
		object := map[string]any{}
		n, err = Object(data, func(key, rest []byte) (n int, err error) {
			object[string(key)], n, err = decode(rest)
			return n, err
		})
		return object, n, err
	case KindArray:
		array := []any{}
		n, err = Array(data, func(rest []byte) (int, error) {
			element, n, err := decode(rest)
			array = append(array, element)
			return n, err
		})
		return array, n, err
	case KindString:
		scratch := []byte("kept")
		text, n, err := Text(data, &scratch)
		return string(text), n, err
	case KindNumber:
		return Float(data)
	case KindBool:
		return Bool(data)
	default:
		n, err = Skip(data)
		return nil, n, err
	}
}

func FuzzAgreesWithEncodingJSON(f *testing.F) {
	for _, sample := range samples {
		f.Add([]byte(sample))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		n, err := Skip(data)
		if errors.Is(err, ErrTooDeep) {
			t.Skip()
		}
		require.Equal(t, json.Valid(data), err == nil && End(data[n:]) == nil)

		var want any
		wantErr := json.Unmarshal(data, &want)
		got, n, err := decode(data)
		require.Equal(t, wantErr == nil, err == nil && End(data[n:]) == nil)
		if wantErr == nil && utf8.Valid(data) {
			require.Equal(t, want, got)
		}
		var wantInt int64
		if json.Unmarshal(data, &wantInt) == nil {
			gotInt, _, err := Int(data)
			require.NoError(t, err)
			require.Equal(t, wantInt, gotInt)
		}
	})
}

func TestEveryPrefixOfAValueIsTruncated(t *testing.T) {
	data := []byte(`{"a": [1, -2.5e+3, true, null, "\ud83d\ude00\n"], "b\u0041": {"c": false}}`)
	for end := range data {
		_, err := Skip(data[:end])
		require.ErrorIs(t, err, ErrTruncated, "%s", data[:end])
		_, _, err = decode(data[:end])
		require.ErrorIs(t, err, ErrTruncated, "%s", data[:end])
	}
}

func TestNestingLimit(t *testing.T) {
	nested := func(depth int) []byte { return []byte(strings.Repeat("[", depth) + strings.Repeat("]", depth)) }
	_, err := Skip(nested(MaxDepth))
	require.NoError(t, err)
	_, err = Skip(nested(MaxDepth + 1))
	require.ErrorIs(t, err, ErrTooDeep)
}

func TestInt(t *testing.T) {
	for text, want := range map[string]int64{"37": 37, "37.0,": 37, "3.7e1": 37, "-4": -4, "null": 0,
		"1767225600123456789": 1767225600123456789} {
		got, _, err := Int([]byte(text))
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"37.5", "1e19", "9223372036854775808", `"37"`, ""} {
		_, _, err := Int([]byte(text))
		assert.Error(t, err, text)
	}
}

func TestErrorsSayWhereWithoutQuoting(t *testing.T) {
	_, err := Object([]byte(`{"skipped":[1],"input":[{"n":1},{"n":"secret"}]}`), func(key, rest []byte) (int, error) {
		if string(key) != "input" {
			return 0, nil
		}
		return Array(rest, func(rest []byte) (int, error) {
			return Object(rest, func(_, rest []byte) (int, error) {
				_, n, err := Int(rest)
				return n, err
			})
		})
	})
	require.EqualError(t, err, "input[1].n is a string; want a number")

	data := []byte(`{"a":[1 secret]}`)
	_, _, err = decode(data)
	var syntax *SyntaxError
	require.ErrorAs(t, err, &syntax)
	assert.Equal(t, bytes.IndexByte(data, 's'), len(data)-syntax.Remaining)
	assert.EqualError(t, err, "invalid JSON: want ',' or ']'")
}
