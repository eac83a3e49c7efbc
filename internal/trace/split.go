package trace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/internal/trace/format"
)

// limits bound the memory that reading takes. Tests shrink them.
type limits struct {
	// chunk is how many bytes a worker reads at once: few enough to stay in its
	// core's cache while it parses them.
	chunk int
	// record bounds one record, with the white space ahead of it.
	record  int
	workers int
}

func defaultLimits() limits {
	return limits{chunk: 1 << 20, record: 256 << 20, workers: runtime.GOMAXPROCS(0)}
}

func (l limits) exceeded() error {
	return fmt.Errorf("no record ends within %d MiB, the limit for one line or document; split a large export into smaller files",
		l.record>>20)
}

// A splitter cuts text into records: lines, elements of an array, or objects
// that span lines. It finds only their ends, and leaves checking to the
// decoders, which run in parallel. Where it cuts never depends on the chunk size.
type splitter struct {
	text   io.Reader
	limits limits
	rest   []byte // read, and not yet cut
	// err is what ended the reading: io.EOF, errCutShort or a failure.
	err error

	// The state after the last record.
	line    int  // the number of lines passed
	arrays  int  // how many arrays of records are open
	started bool // there was one
	midLine bool // the record did not end its line
	jsonl   bool // the last object was a line of its own
}

var errOpenArray = errors.New("the file ends before its array does")

func (s *splitter) lines() int { return s.line }

func (s *splitter) atEnd() bool { return errors.Is(s.err, io.EOF) || errors.Is(s.err, errCutShort) }

// next fills c with one or more records. After the last it returns s.err.
func (s *splitter) next(c *chunk) error {
	c.data, c.content = c.data[:0], content{records: c.records[:0]}
	c.reserve(min(len(s.rest)+s.limits.chunk, s.limits.record+1))
	c.data = append(c.data, s.rest...)
	for s.fill(c); ; s.extend(c) {
		used := s.cut(c)
		switch {
		case len(c.records) > 0:
			s.rest = append(s.rest[:0], c.data[used:]...)
			return nil
		case len(c.data) > s.limits.record:
			s.err = s.limits.exceeded()
		}
		if s.err != nil {
			s.rest = nil
			if errors.Is(s.err, io.EOF) && s.arrays > 0 {
				return errOpenArray
			}
			return s.err
		}
	}
}

// extend reads on in a record that is longer than a chunk: to the end of its
// line, or else to twice the length, so that cutting it anew stays linear.
func (s *splitter) extend(c *chunk) {
	oneLine := bytes.IndexByte(c.data, '\n') < 0
	for target := min(2*len(c.data), s.limits.record+1); len(c.data) < target && s.err == nil; {
		from := len(c.data)
		s.fill(c)
		if oneLine && bytes.IndexByte(c.data[from:], '\n') >= 0 {
			return
		}
	}
}

// fill reads another chunk's worth of bytes.
func (s *splitter) fill(c *chunk) {
	size := min(len(c.data)+s.limits.chunk, s.limits.record+1)
	if s.err == nil {
		c.reserve(size)
	}
	for len(c.data) < size && s.err == nil {
		var n int
		n, s.err = s.text.Read(c.data[len(c.data):size])
		c.data = c.data[:len(c.data)+n]
	}
}

// cut appends the whole records of c.data to c.records, and returns where the last ends.
func (s *splitter) cut(c *chunk) (used int) {
	for data, atEnd := c.data, s.atEnd(); ; {
		start, arrays := skipSeparators(data, used, s.arrays, atEnd)
		if start == len(data) {
			if atEnd && len(c.records) == 0 {
				s.arrays = arrays
			}
			return used
		}
		line := s.line
		if start > used {
			line += countLines(data[used:start])
		}
		rest := data[start:]
		n, whole := 0, false
		if arrays == 0 && (!s.midLine || line > s.line) {
			n, whole = objectLine(rest, atEnd)
		}
		if !whole && n == 0 {
			n = recordEnd(rest, arrays > 0, s.jsonl)
		}
		if n < 0 && !atEnd {
			return used
		}
		if n < 0 {
			// The line break that ends a line shows that its writer finished it.
			n = len(rest)
			first := bytes.IndexByte(rest, '\n')
			c.unfinished = first < 0 || len(bytes.TrimSpace(rest[first:])) > 0 && !s.jsonl
		}
		used = start + n
		c.records = append(c.records, format.Record{Data: data[start:used:used], Line: line + 1, First: !s.started})
		s.started = true
		s.line, s.arrays, s.midLine = line, arrays, data[used-1] != '\n'
		if whole {
			s.jsonl = true
			if s.midLine {
				c.unfinished = true
			} else {
				s.line++
			}
		} else if lines := countLines(rest[:n]); lines > 0 {
			s.line += lines
			s.jsonl = s.jsonl && !s.midLine
		}
	}
}

func countLines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }

// deepestArrays bounds the arrays around records: an array of pages, at most.
const deepestArrays = 2

// skipSeparators passes over what may stand between records, from i on. It
// returns where the next record starts, or len(data), and the arrays then open.
func skipSeparators(data []byte, i, arrays int, atEnd bool) (start, open int) {
	for ; i < len(data); i++ {
		switch c := data[i]; {
		case c == '{':
			return i, arrays
		case isSpace(c), c == ',', c == 0x1e: // RFC 7464 puts 0x1e ahead of each record
		case c == ']' && arrays > 0:
			arrays--
		case c == '[' && arrays < deepestArrays:
			// Anything else is text, such as "[INFO]".
			after := bytes.TrimLeft(data[i+1:], " \t\r\n")
			if len(after) == 0 && !atEnd {
				return len(data), arrays
			}
			if len(after) > 0 && after[0] != '{' && after[0] != ']' && after[0] != '[' {
				return i, arrays
			}
			arrays++
		default:
			return i, arrays
		}
	}
	return len(data), arrays
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

// objectLine reports whether data's first line begins and ends as an object
// does, and if so its length. n is -1 if more data is needed to tell.
func objectLine(data []byte, atEnd bool) (n int, whole bool) {
	if data[0] != '{' {
		return 0, false
	}
	n = bytes.IndexByte(data, '\n') + 1
	if n == 0 {
		if !atEnd {
			return -1, false
		}
		n = len(data)
	}
	last := n - 1
	for isSpace(data[last]) {
		last--
	}
	if data[last] != '}' {
		return 0, false
	}
	return n, true
}

// recordEnd returns the length of the record that data begins with, or -1 if
// it may go on. What is no object ends with its line, or in an array at the
// next object.
func recordEnd(data []byte, inArray, jsonl bool) int {
	if data[0] == '{' {
		return objectEnd(data, jsonl && !inArray)
	}
	if !inArray {
		if i := bytes.IndexByte(data, '\n'); i >= 0 {
			return i + 1
		}
		return -1
	}
	for i, previous := 1, data[0]; i < len(data); i++ {
		if c := data[i]; c == '\n' || c == ']' || c == '{' && previous == ',' {
			return i
		} else if !isSpace(c) {
			previous = c
		}
	}
	return -1
}

// objectEnd matches braces to find the length of the object that data begins
// with, or -1. A broken object ends where the next record evidently starts, so
// that it takes no other with it.
func objectEnd(data []byte, jsonl bool) int {
	var open [rawjson.MaxDepth]byte // brackets; a deeper object is refused anyway
	depth, previous, newLine := 0, byte(':'), false
	for i := 0; i < len(data); i++ {
		c := data[i]
		switch c {
		case ' ', '\r', '\t':
			continue
		case '\n':
			newLine = true
			continue
		case '"':
			n := stringEnd(data[i+1:])
			if n < 0 {
				return -1
			}
			i += n
			if data[i] == '\n' {
				return i + 1
			}
		case '{':
			fits := previous == ':' || previous == '[' || previous == ',' && (depth > len(open) || open[depth-1] == '[')
			if !fits && (newLine || previous == ',') || jsonl && newLine && data[i-1] == '\n' {
				return i
			}
			fallthrough
		case '[':
			depth++
			if depth <= len(open) {
				open[depth-1] = c
			}
		case '}', ']':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
		previous, newLine = c, false
	}
	return -1
}

// stringEnd returns the length of a string's content with its closing quote,
// or with the line break that breaks it, or -1.
func stringEnd(data []byte) int {
	for i := 0; ; {
		n := bytes.IndexByte(data[i:], '"')
		if n < 0 {
			n = len(data) - i
		}
		if line := bytes.IndexByte(data[i:i+n], '\n'); line >= 0 {
			return i + line + 1
		}
		i += n + 1
		if i > len(data) {
			return -1
		}
		escapes := 0
		for escapes < n && data[i-2-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return i
		}
	}
}
