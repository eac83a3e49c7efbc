// Package rawjson walks JSON in a byte slice, validating as it goes. Unlike a
// decoder, it lets the caller consume a value by its own means, so that a large
// value that has been seen before need not be scanned at all.
//
// Every reader takes data that begins with a value, after optional white space,
// and returns how many bytes it consumed. It ignores what follows the value. As
// in encoding/json, null reads as the zero value of any type, and strings need
// not be valid UTF-8. Errors name fields and never quote values.
package rawjson

import "strconv"

// MaxDepth is how deeply arrays and objects may nest in a value given to Skip.
// A caller that recurses through Object or Array must Skip the value first.
const MaxDepth = 512

// A Kind is a type of JSON value.
type Kind uint8

// The kinds of value.
const (
	KindInvalid Kind = iota
	KindNull
	KindBool
	KindNumber
	KindString
	KindArray
	KindObject
)

// String returns the kind as a phrase, such as "an object".
func (k Kind) String() string {
	return [...]string{"not JSON", "null", "true or false", "a number", "a string", "an array", "an object"}[k]
}

// KindOf returns the kind of the value at the start of data, by its first byte.
func KindOf(data []byte) Kind {
	i := Space(data)
	if i == len(data) {
		return KindInvalid
	}
	switch data[i] {
	case '"':
		return KindString
	case '{':
		return KindObject
	case '[':
		return KindArray
	case 'n':
		return KindNull
	case 't', 'f':
		return KindBool
	case '-', '0', '1', '2', '3', '4', '5', '6', '7', '8', '9':
		return KindNumber
	}
	return KindInvalid
}

// Space returns the length of the white space at the start of data.
func Space(data []byte) int { return skipSpace(data, 0) }

func skipSpace(data []byte, i int) int {
	// The unsigned comparison lets the compiler drop the bounds checks.
	for uint(i) < uint(len(data)) && data[i] <= ' ' && (data[i] == ' ' || data[i] == '\n' || data[i] == '\r' || data[i] == '\t') {
		i++
	}
	return i
}

// End returns an error unless rest, which follows a whole value, is white space.
func End(rest []byte) error {
	if i := Space(rest); i < len(rest) {
		return unexpected(rest, i, "nothing after the value")
	}
	return nil
}

// Object calls field for each member of an object, with its decoded key and
// the data from the first byte of its value on. The callback returns the bytes
// that it consumed, or 0 to have the value skipped.
func Object(data []byte, field func(key, rest []byte) (n int, err error)) (n int, err error) {
	i := Space(data)
	if i == len(data) || data[i] != '{' {
		return mismatch(data, KindObject)
	}
	i, more := open(data, i, '}')
	for more {
		var key []byte
		key, i, err = member(data, i)
		if err != nil {
			return 0, err
		}
		n, err = field(key, data[i:])
		if err == nil && n == 0 {
			n, err = Skip(data[i:])
		}
		if err != nil {
			return 0, Within(string(key), err)
		}
		i, more, err = next(data, i+n, '}')
		if err != nil {
			return 0, err
		}
	}
	return i, nil
}

// Array calls element with the data from the first byte of each element on. The
// callback returns the bytes that it consumed, or 0 to have the element skipped.
func Array(data []byte, element func(rest []byte) (n int, err error)) (n int, err error) {
	i := Space(data)
	if i == len(data) || data[i] != '[' {
		return mismatch(data, KindArray)
	}
	i, more := open(data, i, ']')
	for index := 0; more; index++ {
		if i == len(data) {
			return 0, ErrTruncated
		}
		n, err = element(data[i:])
		if err == nil && n == 0 {
			n, err = Skip(data[i:])
		}
		if err != nil {
			return 0, Within("["+strconv.Itoa(index)+"]", err)
		}
		i, more, err = next(data, i+n, ']')
		if err != nil {
			return 0, err
		}
	}
	return i, nil
}

// Skip validates a value of any kind.
func Skip(data []byte) (n int, err error) { return skip(data, Space(data), 0) }

// Raw validates a value of any kind and returns its bytes, which alias data.
func Raw(data []byte) (value []byte, n int, err error) {
	n, err = Skip(data)
	if err != nil {
		return nil, 0, err
	}
	return data[Space(data):n], n, nil
}

// skip returns the end of the value that starts at i, inside depth others.
func skip(data []byte, i, depth int) (end int, err error) {
	if i == len(data) {
		return 0, ErrTruncated
	}
	switch c := data[i]; c {
	case '"':
		return skipString(data, i)
	case '{', '[':
		if depth == MaxDepth {
			return 0, ErrTooDeep
		}
		closer := c + 2 // in ASCII, for both kinds of bracket
		i, more := open(data, i, closer)
		for more && err == nil {
			if c == '{' {
				_, i, err = member(data, i)
			}
			if err == nil {
				i, err = skip(data, i, depth+1)
			}
			if err == nil {
				i, more, err = next(data, i, closer)
			}
		}
		return i, err
	case 'n':
		return skipWord(data, i, "null")
	case 't':
		return skipWord(data, i, "true")
	case 'f':
		return skipWord(data, i, "false")
	}
	return skipNumber(data, i)
}

// open passes the bracket at i, and its closer too if nothing is between them.
func open(data []byte, i int, closer byte) (end int, more bool) {
	i = skipSpace(data, i+1)
	if i < len(data) && data[i] == closer {
		return i + 1, false
	}
	return i, true
}

// next passes the comma or the closing bracket that follows a value.
func next(data []byte, i int, closer byte) (end int, more bool, err error) {
	i = skipSpace(data, i)
	if i < len(data) {
		switch data[i] {
		case ',':
			return skipSpace(data, i+1), true, nil
		case closer:
			return i + 1, false, nil
		}
	}
	return 0, false, unexpected(data, i, "',' or '"+string(rune(closer))+"'")
}

// member reads the key at i and its colon, and returns where the value starts.
func member(data []byte, i int) (key []byte, value int, err error) {
	if i == len(data) || data[i] != '"' {
		return nil, 0, unexpected(data, i, "a field name in double quotes")
	}
	key, i, err = readString(data, i)
	if err != nil {
		return nil, 0, err
	}
	i = skipSpace(data, i)
	if i == len(data) || data[i] != ':' {
		return nil, 0, unexpected(data, i, "':'")
	}
	i = skipSpace(data, i+1)
	if i == len(data) {
		return nil, 0, ErrTruncated
	}
	return key, i, nil
}
