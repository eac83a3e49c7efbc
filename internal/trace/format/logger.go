package format

import (
	"bytes"
	"errors"
	"regexp"
	"slices"

	"github.com/cachecast/cachecast/internal/jsontree"
	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/ttl"
)

var (
	// messageKeys are where loggers and collectors put what the application wrote.
	messageKeys = []string{"log", "message", "@message", "MESSAGE", "msg", "line", "textPayload", "jsonPayload", "_source"}
	// eventKeys are where CloudWatch lists its events.
	eventKeys = []string{"events", "logEvents"}
	// containerPrefix matches what Kubernetes puts ahead of a line, or of a part of one (P).
	containerPrefix = regexp.MustCompile(`^\S{20,40} std(?:out|err) ([PF]) `)
	prefixTime      = regexp.MustCompile(`\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d([.,]\d+)?(Z| ?[-+]\d\d:?\d\d)?`)
	// callWords tell a call whose JSON is broken from other text with a brace.
	callWords = regexp.MustCompile(`"(model|input|messages|request|usage)"`)
)

// maxWrapping bounds how many loggers and collectors stand around a record.
const maxWrapping = 4

// An Unwrapper takes records out of what loggers put around them: text on the
// same line, or a collector's object. It sees one file's records in order, as
// containers cut a line into parts of 16 KiB.
type Unwrapper struct {
	// MaxBytes bounds a line that is joined from parts.
	MaxBytes int
	partial  Record // the parts so far
}

// Append appends the records that r holds.
func (u *Unwrapper) Append(dst []Record, r Record) []Record {
	r.FromLogger = true
	if r.Fault != nil {
		return append(dst, r)
	}
	if r.Data[0] == '{' {
		return u.object(dst, r, 0)
	}
	m := containerPrefix.FindSubmatchIndex(r.Data[:min(len(r.Data), 52)])
	if m == nil {
		return u.line(dst, r, 0)
	}
	kind := r.Data[m[2]]
	r.LoggedAt, r.Data = r.Data[:m[1]], r.Data[m[1]:]
	if kind == 'P' {
		r.Data = bytes.TrimRight(r.Data, "\r\n")
	}
	return u.part(dst, r, kind == 'P', 0)
}

// Flush appends the line that has been begun, if any.
func (u *Unwrapper) Flush(dst []Record) []Record {
	r := u.partial
	if r.Data == nil {
		return dst
	}
	u.partial = Record{}
	return u.line(dst, r, 1)
}

var errIsCall = errors.New("the object is a call")

// object unwraps a collector's object, and passes any other on.
func (u *Unwrapper) object(dst []Record, r Record, depth int) []Record {
	var message, events []byte
	loggedAt := r.LoggedAt
	_, err := rawjson.Object(r.Data, func(key, rest []byte) (int, error) {
		f := lookUp(key).field
		if f == requestField || f == responseField || f == usageField || f == modelField {
			return 0, errIsCall
		}
		value, n, err := rawjson.Raw(rest)
		switch kind := rawjson.KindOf(value); {
		case f == timeField:
			loggedAt = value
		case kind >= rawjson.KindString && len(value) > len(message) && slices.Contains(messageKeys, string(key)):
			message = value
		case kind == rawjson.KindArray && slices.Contains(eventKeys, string(key)):
			events = value
		}
		return n, err
	})
	inner := r
	inner.LoggedAt = loggedAt
	switch {
	case err != nil || depth >= maxWrapping:
	case rawjson.KindOf(message) == rawjson.KindObject:
		inner.Data = message
		return u.object(dst, inner, depth+1)
	case rawjson.KindOf(message) == rawjson.KindString:
		inner.Data, _, _ = rawjson.Bytes(message)
		return u.part(dst, inner, false, depth+1)
	case events != nil:
		passed := 0 // bytes of r.Data whose lines have been counted
		for event := range jsontree.Parse(events, 1).Each {
			start := cap(r.Data) - cap(event.Raw)
			inner.Line += bytes.Count(r.Data[passed:start], []byte{'\n'})
			inner.Data, passed = event.Raw, start
			dst = u.object(dst, inner, depth+1)
		}
		return dst
	}
	return append(dst, r)
}

// part takes a line or a part of one. Unless the collector says that more
// follows, that shows in JSON which has begun and not ended.
func (u *Unwrapper) part(dst []Record, r Record, more bool, depth int) []Record {
	if u.partial.Data == nil && !more && !stopsInside(r.Data) {
		return u.line(dst, r, depth)
	}
	if u.partial.Data == nil {
		u.partial = r.Clone()
	} else {
		u.partial.Data = append(u.partial.Data, r.Data...)
	}
	// A full part is hardly the last, and is not worth a scan of all before it.
	const fullPart = 16_000
	more = more || len(r.Data) >= fullPart && !bytes.ContainsAny(r.Data[len(r.Data)-1:], "}\n")
	if len(u.partial.Data) > u.MaxBytes || !more && !stopsInside(u.partial.Data) {
		return u.Flush(dst)
	}
	return dst
}

// stopsInside reports whether text stops inside an object, with no line break.
func stopsInside(text []byte) bool {
	if bytes.HasSuffix(text, []byte("\n")) {
		return false
	}
	_, _, err := longestObject(text)
	return errors.Is(err, rawjson.ErrTruncated)
}

// line takes the object out of a line of text.
func (u *Unwrapper) line(dst []Record, r Record, depth int) []Record {
	start, end, err := longestObject(r.Data)
	prefix, object := r.Data[:start], r.Data[start:end:end]
	if bytes.IndexByte(r.Data, 0) >= 0 { // an archive or a database may have JSON in it, and not all of it in lines
		return append(dst, Record{Line: r.Line, Fault: ErrNotAnObject})
	}
	if start == end || err != nil && !callWords.Match(object) {
		return append(dst, Record{Line: r.Line, Fault: ErrNoCall})
	}
	if r.LoggedAt == nil {
		r.LoggedAt = prefix
	}
	r.Data = object
	return u.object(dst, r, depth+1)
}

// longestObject finds the longest JSON object in text, as a logger may print
// others for context. A broken one reaches to the end.
func longestObject(text []byte) (start, end int, err error) {
	for i := 0; ; {
		next := bytes.IndexByte(text[i:], '{')
		if next < 0 {
			return start, end, nil
		}
		i += next
		n, err := rawjson.Skip(text[i:])
		switch {
		case err == nil && n > end-start:
			start, end = i, i+n
		case err != nil && len(text)-i > end-start && rawjson.KindOf(text[i+1:]) == rawjson.KindString:
			return i, len(text), err
		case err != nil && rawjson.KindOf(text[i+1:]) == rawjson.KindString:
			return start, end, nil
		}
		i += max(n, 1)
	}
}

// LoggerTime returns the time that a logger or a collector gave the record, or 0.
func (r *Record) LoggerTime() ttl.Time {
	t, err := parseTime(r.LoggedAt)
	if err != nil {
		t, _ = parseTime(prefixTime.Find(r.LoggedAt))
	}
	if t < FirstDate {
		return 0
	}
	return t
}
