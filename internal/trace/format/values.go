package format

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/cachecast/cachecast/internal/jsontree"
	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/prompt"
)

type node = jsontree.Node

// valueError lets rawjson put a field's path ahead of an error, or passes nil.
func valueError(err error) error {
	if _, misread := errors.AsType[Misread](err); err == nil || misread {
		return err
	}
	return &rawjson.ValueError{Problem: "is wrong: " + err.Error()}
}

// readName reads an id or a label's value, of any JSON type, as text. An array's
// elements are joined by commas, and an object gives its id or name.
func readName(data []byte) (name string, n int, err error) {
	switch rawjson.KindOf(data) {
	case rawjson.KindArray:
		var names []string
		n, err = rawjson.Array(data, func(rest []byte) (n int, err error) {
			name, n, err = readScalar(rest)
			if name != "" {
				names = append(names, name)
			}
			return n, err
		})
		return strings.Join(names, ","), n, err
	case rawjson.KindObject:
		n, err = rawjson.Object(data, func(key, rest []byte) (n int, err error) {
			if string(key) == "id" || string(key) == "name" && name == "" {
				name, n, err = readScalar(rest)
			}
			return n, err
		})
		return name, n, err
	default:
		return readScalar(data)
	}
}

// readScalar reads a string, number or boolean as text, and anything else as "".
func readScalar(data []byte) (text string, n int, err error) {
	kind := rawjson.KindOf(data)
	if kind == rawjson.KindString {
		return rawjson.String(data)
	}
	value, n, err := rawjson.Raw(data)
	if kind == rawjson.KindNumber || kind == rawjson.KindBool {
		text = strings.TrimSuffix(string(value), ".0")
	}
	return text, n, err
}

// fieldList names an object's first fields for a message.
func fieldList(object []byte) string {
	const most, longest = 16, 40 // fields, and characters in each
	var names []string
	// The object has been checked.
	_, _ = rawjson.Object(object, func(key, _ []byte) (int, error) {
		if len(names) < most {
			names = append(names, fmt.Sprintf("%.*q", longest, key))
		} else if len(names) == most {
			names = append(names, "…")
		}
		return 0, nil
	})
	if len(names) == 0 {
		return "no fields"
	}
	return "the fields " + strings.Join(names, ", ")
}

// eachChild calls visit with each field of an object, or each index of an array.
func eachChild(data []byte, visit func(key, rest []byte) (int, error)) (n int, err error) {
	if rawjson.KindOf(data) != rawjson.KindArray {
		return rawjson.Object(data, visit)
	}
	index := -1
	return rawjson.Array(data, func(rest []byte) (int, error) {
		index++
		return visit(strconv.AppendInt(nil, int64(index), 10), rest)
	})
}

// count returns v as a number of tokens. Tools write -1 for one that they lack.
func count(v *node) prompt.Count {
	if f := v.Number(); f >= 0 && f <= prompt.MaxTokens {
		return prompt.Known(int(f))
	}
	return prompt.Count{}
}

// duration returns v units of time, or 0 unless that is positive and under a month.
func duration(v *node, unit time.Duration) time.Duration {
	const longest = 31 * 24 * time.Hour
	if d := v.Number() * float64(unit); d > 0 && d < float64(longest) {
		return time.Duration(math.Round(d))
	}
	return 0
}

// memberOf returns an object whose one member is v, or nil if v is.
func memberOf(name string, v *node) *node {
	if v == nil {
		return nil
	}
	return jsontree.NewObject(v.As([]byte(name)))
}
