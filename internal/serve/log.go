package serve

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/cachecast/cachecast/prompt"
)

// CreateLog opens an empty log that only its owner can read. A file with anything
// in it may be someone's traffic, so it gives way only if overwrite is set.
func CreateLog(path string, overwrite bool) (*os.File, error) {
	const ownerOnly = 0o600
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, ownerOnly)
	if err != nil {
		return nil, err
	}
	switch info, statErr := file.Stat(); {
	case statErr != nil || !info.Mode().IsRegular():
		err = statErr
	case info.Size() > 0 && !overwrite:
		err = fmt.Errorf("%s exists; name another file, or add --overwrite", path)
	default:
		err = file.Chmod(ownerOnly)
		if err == nil {
			err = os.Truncate(path, 0)
		}
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// A logWriter records exchanges as envelopes. It has no buffer, so a line is
// with the system before its reply is sent.
type logWriter struct {
	out  io.Writer // nil if there is no log
	line []byte
	size int64 // of the whole lines
	err  error // the first; a log with a hole would replay otherwise
}

func (l *logWriter) write(x *exchange) error {
	if l.out == nil || l.err != nil {
		return l.err
	}
	l.line = append(flatten(x.appendEnvelope(l.line[:0])), '\n')
	if _, err := l.out.Write(l.line); err != nil {
		l.err = fmt.Errorf("the log ends before request %d: %w", x.request.Source.Line, err)
		if file, ok := l.out.(interface{ Truncate(int64) error }); ok {
			_ = file.Truncate(l.size) // at worst, the last line stays broken
		}
	}
	l.size += int64(len(l.line))
	return l.err
}

func (x *exchange) appendEnvelope(dst []byte) []byte {
	r := &x.request
	dst = fmt.Appendf(dst, `{"timestamp":"%s","end_time":"%s"`, formatTime(r.Time), formatTime(r.End))
	if r.FirstToken != 0 {
		dst = appendMember(dst, "first_token_time", quote(formatTime(r.FirstToken)))
	}
	if x.endpoint.compacts() {
		dst = appendMember(dst, "url", quote("/v1"+compactPath))
	}
	for _, m := range [...][2]string{
		{"organization", r.Options.Organization}, {"region", r.Options.Region},
		{"conversation", r.Conversation}, {"model", x.endpoint.deployment},
	} {
		if m[1] != "" {
			dst = appendMember(dst, m[0], quote(m[1]))
		}
	}
	if len(r.Labels) > 0 {
		dst = append(dst, `,"labels":{`...)
		for _, label := range r.Labels {
			dst = fmt.Appendf(comma(dst), "%s:%s", quote(label.Name), quote(label.Value))
		}
		dst = append(dst, '}')
	}
	dst = append(dst, `,"request":`...)
	switch {
	case x.body == nil:
		dst = append(dst, `{"model":null}`...)
	case x.fields["input"] == nil && len(r.Input) == r.Inherited && x.api == prompt.Responses && x.request.Failure == "":
		// Without it, a line with usage would read as one whose prompt was not logged.
		dst = append(appendMember(append(dst, x.body[:len(x.body)-1]...), "input", []byte("[]")), '}')
	default:
		dst = append(dst, x.body...)
	}
	return append(x.appendOutcome(dst), '}')
}

func (x *exchange) appendOutcome(dst []byte) []byte {
	switch {
	case x.outcome != nil:
		return append(dst, x.outcome...)
	case x.request.Failure != "":
		return fmt.Appendf(dst, `,"status":%d,"response":%s`, x.refusal.status, x.refusal.body())
	case x.refusal != nil: // the API might have taken it, and a replay with more prices can
		return appendMember(dst, "left_out", quote(x.refusal.message))
	case x.api == prompt.Chat:
		return x.appendCompletion(append(dst, `,"status":200,"response":`...))
	case x.endpoint.compacts():
		return append(append(dst, `,"status":200,"response":`...), x.compaction()...)
	}
	dst = fmt.Appendf(dst, `,"status":200,"response":{"id":"%s","output":%s`, x.reply.id, x.output)
	return append(x.appendResponseUsage(append(dst, `,"usage":`...)), '}')
}

// flatten puts valid JSON on one line, in place. A line break in it can only be white space.
func flatten(data []byte) []byte {
	for _, lineBreak := range []byte("\n\r") {
		for rest := data; ; {
			i := bytes.IndexByte(rest, lineBreak)
			if i < 0 {
				break
			}
			rest[i], rest = ' ', rest[i+1:]
		}
	}
	return data
}
