package rawjson

import (
	"errors"
	"fmt"
	"strings"
)

var (
	// ErrTruncated reports input that is valid as far as it goes, but ends early.
	ErrTruncated = errors.New("the JSON ends before its value does")
	// ErrTooDeep reports input that nests more than MaxDepth levels.
	ErrTooDeep = fmt.Errorf("the JSON nests more than %d levels deep", MaxDepth)
)

// A SyntaxError reports a byte that JSON does not allow where it stands.
type SyntaxError struct {
	// Remaining counts the bytes from the fault to the end of the data, so the
	// fault is at len(data)-Remaining whichever reader met it.
	Remaining int
	want      string
}

func (e *SyntaxError) Error() string { return "invalid JSON: want " + e.want }

// A ValueError reports valid JSON that is not what its place calls for. Object
// and Array extend its path as it passes through them.
type ValueError struct {
	Path    string // such as "input[3].role"
	Problem string // such as "is a number; want a string"
}

func (e *ValueError) Error() string {
	if e.Path == "" {
		return "the value " + e.Problem
	}
	return e.Path + " " + e.Problem
}

// Within puts a field name or an "[index]" at the front of a ValueError's path.
// It returns any other error, or nil, as it is.
func Within(step string, err error) error {
	e, ok := errors.AsType[*ValueError](err)
	if !ok {
		return err
	}
	if e.Path != "" && !strings.HasPrefix(e.Path, "[") {
		step += "."
	}
	return &ValueError{step + e.Path, e.Problem}
}

// unexpected returns the error for finding something other than want at i.
func unexpected(data []byte, i int, want string) error {
	if i >= len(data) {
		return ErrTruncated
	}
	return &SyntaxError{len(data) - i, want}
}

// mismatch handles a value that is not of the wanted kind, which only null may be.
func mismatch(data []byte, want Kind) (n int, err error) {
	n, err = Skip(data)
	if err != nil {
		return 0, err
	}
	if found := KindOf(data); found != KindNull {
		return 0, &ValueError{Problem: fmt.Sprintf("is %s; want %s", found, want)}
	}
	return n, nil
}
