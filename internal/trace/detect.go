package trace

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/internal/trace/format"
)

// Detection looks at a file's first sampleRecords, and goes on within sampleBytes
// until one shows a format: an application may log much else before its first call.
const (
	sampleRecords = 20
	sampleBytes   = 16 << 20
)

// A sample is what detection has learnt from a file's first records.
type sample struct {
	fields         *format.FieldMap
	records, bytes int
	// objects counts the records that begin as objects do, and likely those of
	// them that a format accepted or that are too broken to tell.
	objects, likely int
	unusable        string // why the file is no log, if a record shows that

	format   *format.Format
	accepted gjson.Result // the record that showed the format
	// wrapped says that it was in a logger's line, and stamped that the line had a time.
	wrapped, stamped bool
	unwrapper        format.Unwrapper
}

func (s *sample) enough() bool {
	return s.format != nil && (s.records == 1 || s.records >= sampleRecords) || s.unusable != "" || s.bytes >= sampleBytes
}

func (s *sample) add(record format.Record) {
	const leastBytes = 256 // what a record counts for, which bounds their number
	s.bytes += max(len(record.Data), leastBytes)
	if errors.Is(record.Fault, format.ErrNoCall) {
		return
	}
	s.records++
	if record.Fault != nil {
		s.likely++
		return
	}
	if record.Data[0] == '{' {
		s.objects++
		s.identify(record.Data)
	}
	if s.format != nil {
		return
	}
	for _, inner := range s.unwrapper.Append(nil, record) {
		if s.format == nil && inner.Fault == nil && len(inner.Data) != len(record.Data) {
			s.identify(inner.Data)
			s.wrapped, s.stamped = s.format != nil, inner.LoggerTime() != 0
		}
	}
}

func (s *sample) identify(object []byte) {
	short, _, err := outline(nil, object, 0)
	if err != nil {
		if rawjson.KindOf(object[1:]) == rawjson.KindString {
			s.likely++
		}
		return
	}
	parsed := gjson.ParseBytes(short)
	if s.format == nil {
		s.unusable = format.Unusable(parsed)
	}
	if found := format.Detect(parsed, s.fields); found != nil {
		s.likely++
		if s.format == nil {
			s.format, s.accepted = found, parsed
		}
	}
}

// isStray reports whether a file that was found in a folder is something else
// than a log, such as a README with an example.
func (s *sample) isStray(name string) bool {
	if s.wrapped {
		return !s.stamped && !strings.Contains(filepath.Base(name), ".log")
	}
	return 2*s.likely < s.records && (s.format == nil || 2*s.objects < s.records)
}

// outline appends a JSON value to dst without the late elements of its large
// arrays or the ends of its large strings, so that detection takes one pass
// over a huge document, and little memory.
func outline(dst, data []byte, depth int) (extended []byte, n int, err error) {
	const large = 1 << 20
	start := len(dst)
	switch kind := rawjson.KindOf(data); {
	case depth == rawjson.MaxDepth:
		return dst, 0, rawjson.ErrTooDeep
	case len(data) < large || kind != rawjson.KindObject && kind != rawjson.KindArray:
		n, err = rawjson.Skip(data)
		if n < large || kind != rawjson.KindString {
			return append(dst, data[:n]...), n, err
		}
		// No escape goes on past a space or a comma.
		kept := max(bytes.LastIndexAny(data[:large/16], " ,"), 1)
		return append(append(dst, data[:kept]...), '"'), n, nil
	case kind == rawjson.KindArray:
		dst = append(dst, '[')
		n, err = rawjson.Array(data, func(rest []byte) (n int, err error) {
			if len(dst)-start < large {
				dst, n, err = outline(dst, rest, depth+1)
				dst = append(dst, ',')
			}
			return n, err
		})
		return append(bytes.TrimSuffix(dst, []byte(",")), ']'), n, err
	}
	dst = append(dst, '{')
	n, err = rawjson.Object(data, func(key, rest []byte) (n int, err error) {
		dst, n, err = outline(append(gjson.AppendJSONString(dst, string(key)), ':'), rest, depth+1)
		dst = append(dst, ',')
		return n, err
	})
	return append(bytes.TrimSuffix(dst, []byte(",")), '}'), n, err
}

// detect reads the start of a file into c and f.held, and sets the file's
// format or marks it as a stray. It returns the record that showed the format.
func (r *reader) detect(f *file, c *chunk) gjson.Result {
	s := sample{fields: r.fields, unwrapper: format.Unwrapper{MaxBytes: r.limits.record}}
	var err error // it comes again after the held chunks
	for err == nil && !s.enough() {
		if len(c.records) > 0 {
			f.held = append(f.held, c.clone())
		}
		err = f.source.next(c)
		for i := 0; i < len(c.records) && !s.enough(); i++ {
			s.add(c.records[i])
		}
	}
	mayStray := f.found && !namedAsLog(f.name)
	switch {
	case s.records == 0:
		if mayStray && errors.Is(err, io.EOF) {
			f.stray = "empty"
		}
		if len(f.held) > 0 {
			f.format = format.Envelope // a table without a row
		}
	case s.unusable != "":
		f.stray = s.unusable
	case mayStray && s.isStray(f.name):
		f.stray = "in no known format"
	default:
		f.format = cmp.Or(r.format, s.format, format.Envelope) // whose errors say what the lines lack
	}
	if s.wrapped {
		f.unwrapper = &format.Unwrapper{MaxBytes: r.limits.record}
	}
	return s.accepted
}
