package rawjson

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// String reads a string into new memory, as valid UTF-8.
func String(data []byte) (value string, n int, err error) {
	text, n, err := Bytes(data)
	if utf8.Valid(text) {
		return string(text), n, err
	}
	return strings.ToValidUTF8(string(text), "\uFFFD"), n, err
}

// Bytes reads a string. The result aliases data unless it had escapes.
func Bytes(data []byte) (value []byte, n int, err error) {
	if i := Space(data); i < len(data) && data[i] == '"' {
		return readString(data, i)
	}
	n, err = mismatch(data, KindString)
	return nil, n, err
}

// Text reads a string in one pass. The result aliases data unless it had
// escapes, in which case it is appended to *scratch and aliases that.
func Text(data []byte, scratch *[]byte) (value []byte, n int, err error) {
	i := Space(data)
	if i == len(data) || data[i] != '"' {
		n, err = mismatch(data, KindString)
		return nil, n, err
	}
	end := skipPlain(data, i+1)
	if end < len(data) && data[end] == '"' {
		return data[i+1 : end : end], end + 1, nil
	}
	all, n, err := appendDecoded(append(*scratch, data[i+1:end]...), data, end)
	if err != nil {
		return nil, 0, err
	}
	value, *scratch = all[len(*scratch):], all
	return value, n, nil
}

// readString decodes the string whose opening quote is at i.
func readString(data []byte, i int) (value []byte, end int, err error) {
	end = skipPlain(data, i+1)
	if end < len(data) && data[end] == '"' {
		return data[i+1 : end : end], end + 1, nil
	}
	end, err = skipString(data, i)
	if err != nil {
		return nil, 0, err
	}
	return appendDecoded(make([]byte, 0, end-i), data, i+1)
}

// skipString validates the string whose opening quote is at i.
func skipString(data []byte, i int) (end int, err error) {
	for i++; ; {
		i = skipPlain(data, i)
		if i < len(data) && data[i] == '"' {
			return i + 1, nil
		}
		if shortEscape(data[i:]) != 0 {
			i += 2
			continue
		}
		if unicodeEscape(data[i:]) < 0 {
			return 0, escapeError(data, i)
		}
		for i += 6; unicodeEscape(data[i:]) >= 0; {
			i += 6
		}
	}
}

// appendDecoded decodes a string from i, which is inside it, to its end.
func appendDecoded(dst, data []byte, i int) (decoded []byte, end int, err error) {
	for {
		dst, i = appendWords(dst, data, i)
		end = skipPlain(data, i)
		dst, i = append(dst, data[i:end]...), end
		if i < len(data) && data[i] == '"' {
			return dst, i + 1, nil
		}
		if c := shortEscape(data[i:]); c != 0 {
			dst, i = append(dst, c), i+2
			continue
		}
		for r := unicodeEscape(data[i:]); r >= 0; r = unicodeEscape(data[i:]) {
			i += 6
			if utf16.IsSurrogate(r) {
				r = utf16.DecodeRune(r, unicodeEscape(data[i:]))
				if r != utf8.RuneError {
					i += 6
				}
			}
			dst = utf8.AppendRune(dst, r)
		}
		if i == end {
			return nil, 0, escapeError(data, i)
		}
	}
}

// appendWords decodes plain bytes and two-byte escapes, for as long as both slices have
// room to spare. Code has an escape every few bytes, so it copies each word as it tests it.
func appendWords(dst, data []byte, i int) (extended []byte, end int) {
	room, n := dst[:cap(dst)], len(dst)
	for i+wordBytes < len(data) && n+wordBytes <= len(room) {
		w := binary.LittleEndian.Uint64(data[i : i+wordBytes])
		binary.LittleEndian.PutUint64(room[n:n+wordBytes], w)
		found := notPlain(w)
		if found == 0 {
			i, n = i+wordBytes, n+wordBytes
			continue
		}
		plain := bits.TrailingZeros64(found) / 8
		i, n = i+plain, n+plain
		c := shortEscapes[data[i+1]]
		if data[i] != '\\' || c == 0 {
			break
		}
		room[n] = c
		i, n = i+2, n+1
	}
	return room[:n], i
}

const wordBytes = 8

// notPlain has the high bit of the first quote, backslash or control character in a word.
func notPlain(w uint64) uint64 {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	// Flipping bit 1 moves the quote to 0x20, next to the control characters.
	return (((w ^ 2*ones) - 0x21*ones) | ((w ^ '\\'*ones) - ones)) &^ w & highs
}

// skipPlain returns the index of the first quote, backslash or control
// character from i on, or len(data). It tests eight bytes at a time.
func skipPlain(data []byte, i int) int {
	for ; i+wordBytes <= len(data); i += wordBytes {
		if found := notPlain(binary.LittleEndian.Uint64(data[i : i+wordBytes])); found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(data) && data[i] >= ' ' && data[i] != '"' && data[i] != '\\' {
		i++
	}
	return i
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// shortEscape returns the byte that a two-byte escape at the start of data stands for, or 0.
func shortEscape(data []byte) byte {
	if len(data) < 2 || data[0] != '\\' {
		return 0
	}
	return shortEscapes[data[1]]
}

// unicodeEscape returns the code unit of a \uXXXX at the start of data, or a negative number.
func unicodeEscape(data []byte) rune {
	if len(data) < 6 || string(data[:2]) != `\u` {
		return -1
	}
	return hexDigits[data[2]]<<12 | hexDigits[data[3]]<<8 | hexDigits[data[4]]<<4 | hexDigits[data[5]]
}

// hexDigits holds the value of each hexadecimal digit, and -1 for other bytes.
var hexDigits = func() (values [256]rune) {
	for c := range values {
		values[c] = rune(strings.IndexRune("0123456789abcdef", unicode.ToLower(rune(c))))
	}
	return values
}()

// escapeError says why a string cannot go on at i, where no valid escape starts.
func escapeError(data []byte, i int) error {
	if i == len(data) || data[i] != '\\' {
		return unexpected(data, i, "a closing quote, or control characters in a string to be escaped")
	}
	i++
	if i == len(data) || data[i] != 'u' {
		return unexpected(data, i, `one of "\/bfnrtu after a backslash`)
	}
	for i++; i < len(data) && hexDigits[data[i]] >= 0; {
		i++
	}
	return unexpected(data, i, `four hexadecimal digits after \u`)
}
