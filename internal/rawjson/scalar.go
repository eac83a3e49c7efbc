package rawjson

import (
	"bytes"
	"math"
	"strconv"
)

// Bool reads true or false.
func Bool(data []byte) (value bool, n int, err error) {
	if KindOf(data) != KindBool {
		n, err = mismatch(data, KindBool)
		return false, n, err
	}
	word, n, err := Raw(data)
	return string(word) == "true", n, err
}

// Float reads a number.
func Float(data []byte) (value float64, n int, err error) {
	if KindOf(data) != KindNumber {
		n, err = mismatch(data, KindNumber)
		return 0, n, err
	}
	number, n, err := Raw(data)
	if err != nil {
		return 0, 0, err
	}
	value, err = strconv.ParseFloat(string(number), 64)
	if err != nil {
		return 0, 0, &ValueError{Problem: "is too large a number"}
	}
	return value, n, nil
}

// Int reads a whole number, which may be spelled 37, 37.0 or 3.7e1.
func Int(data []byte) (value int64, n int, err error) {
	const safeDigits = 18 // cannot overflow
	start := Space(data)
	for n = start; n < len(data) && isDigit(data[n]); n++ {
		value = value*10 + int64(data[n]-'0')
	}
	if digits := n - start; digits == 1 || digits > 1 && digits <= safeDigits && data[start] != '0' {
		if n == len(data) || data[n] != '.' && data[n]|0x20 != 'e' {
			return value, n, nil
		}
	}
	f, n, err := Float(data)
	if err != nil {
		return 0, 0, err
	}
	value, err = strconv.ParseInt(string(data[start:n]), 10, 64)
	if err == nil {
		return value, n, nil
	}
	if f != math.Trunc(f) || math.Abs(f) >= 1<<63 {
		return 0, 0, &ValueError{Problem: "is not a whole number of at most 64 bits"}
	}
	return int64(f), n, nil
}

func skipWord(data []byte, i int, word string) (end int, err error) {
	for k := range len(word) {
		if i+k == len(data) || data[i+k] != word[k] {
			return 0, unexpected(data, i+k, "a value")
		}
	}
	return i + len(word), nil
}

func skipNumber(data []byte, i int) (end int, err error) {
	if data[i] == '-' {
		i++
	} else if !isDigit(data[i]) {
		return 0, unexpected(data, i, "a value")
	}
	if i < len(data) && data[i] == '0' {
		i++
	} else {
		i, err = skipDigits(data, i)
	}
	if err != nil {
		return 0, err
	}
	if i < len(data) && data[i] == '.' {
		i, err = skipDigits(data, i+1)
		if err != nil {
			return 0, err
		}
	}
	if i < len(data) && data[i]|0x20 == 'e' {
		i++
		if i < len(data) && (data[i] == '+' || data[i] == '-') {
			i++
		}
		return skipDigits(data, i)
	}
	return i, nil
}

// skipDigits passes one or more digits.
func skipDigits(data []byte, start int) (end int, err error) {
	for end = start; end < len(data) && isDigit(data[end]); {
		end++
	}
	if end == start {
		return 0, unexpected(data, end, "a digit")
	}
	return end, nil
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// Unquoted returns the content of a JSON string that holds a number, as
// spreadsheets and databases export them, and the string's length. For any
// other value it returns data itself and 0. An empty string stands for null.
func Unquoted(data []byte) (number []byte, quoted int) {
	if len(data) == 0 || data[0] != '"' {
		return data, 0
	}
	text, n, _ := Bytes(data)
	text = bytes.TrimSpace(text)
	if n > 0 && len(text) == 0 {
		return []byte("null"), n
	}
	if size, err := Skip(text); err != nil || size != len(text) || KindOf(text) != KindNumber {
		return data, 0
	}
	return text, n
}
