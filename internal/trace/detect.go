package trace

import (
	"bytes"

	"github.com/tidwall/gjson"

	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/internal/trace/format"
)

// Detection looks at a file's first records, within both of these bounds.
const (
	sampleRecords = 20
	sampleBytes   = 16 << 20
)

// A sample is what detection has learnt from a file's first records.
type sample struct {
	records, bytes int
	// objects counts the records that begin as objects do, and likely those of
	// them that a format accepted or that are too broken to tell.
	objects, likely int
	format          *format.Format
	accepted        gjson.Result // the record that showed the format
}

func (s *sample) enough() bool {
	return s.records == 1 && s.format != nil || s.records == sampleRecords || s.bytes >= sampleBytes
}

func (s *sample) add(record []byte, fields *format.FieldMap) {
	s.records++
	s.bytes += len(record)
	if record[0] != '{' {
		return
	}
	s.objects++
	short, _, err := outline(nil, record, 0)
	if err != nil {
		if bytes.HasPrefix(bytes.TrimSpace(record[1:]), []byte(`"`)) {
			s.likely++
		}
		return
	}
	parsed := gjson.ParseBytes(short)
	if found := format.Detect(parsed, fields); found != nil {
		s.likely++
		if s.format == nil {
			s.format, s.accepted = found, parsed
		}
	}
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
	var s sample
	for !s.enough() {
		if len(c.records) > 0 {
			f.held = append(f.held, c.clone())
		}
		if f.splitter.next(c) != nil {
			break // the error comes again after the held chunks
		}
		for i := 0; i < len(c.records) && !s.enough(); i++ {
			s.add(c.records[i].Data, r.fields)
		}
	}
	mayStray := f.found && !namedAsLog(f.name)
	switch {
	case s.records == 0:
		if mayStray && f.splitter.atEnd() {
			f.stray = "empty"
		}
	case mayStray && 2*s.likely < s.records && (s.format == nil || 2*s.objects < s.records):
		f.stray = "in no known format"
	case r.format != nil:
		f.format = r.format
	case s.format != nil:
		f.format = s.format
	default:
		f.format = format.Envelope // whose errors say what the lines lack
	}
	return s.accepted
}
