package format

import (
	"bytes"
	"errors"

	"github.com/cachecast/cachecast/internal/openai"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
)

var (
	// ErrNoCall is the Fault of a line that a file may well have between its calls.
	ErrNoCall = errors.New("lines that hold no call")
	// ErrNotAnObject reports a record in no syntax that logs have.
	ErrNotAnObject = errors.New("this is not a JSON object; want JSON, or CSV with a header such as timestamp,model,input_tokens " +
		"(--field names other columns; --skip-invalid passes over a title or a comment)")
)

// A Record is one object of a log, as the reader cut it out.
type Record struct {
	Data []byte
	Line int // in the file, from 1
	// Fault stands in for Data where there is none: ErrNoCall, or what is wrong with the line.
	Fault error
	// LoggedAt is text of a logger's that may tell when it wrote the record.
	LoggedAt []byte
	// FromLogger says that it was taken out of a logger's line, so it may be about anything.
	FromLogger bool
	// First says that it is its file's first.
	First bool

	tree *node // once Check has passed it
}

// Clone returns a copy that outlives the reader's buffer.
func (r Record) Clone() Record {
	r.Data, r.LoggedAt = bytes.Clone(r.Data), bytes.Clone(r.LoggedAt)
	return r
}

// A Misread is an error which shows that a file's other lines would be read
// wrongly too. Skipping its line would give a wrong number, so it is never skipped.
type Misread struct{ error }

// An Output takes what decoders find.
type Output interface {
	// Emit adds a call to the log. If it is Untimed, it follows the call emitted
	// before it by the interval.
	Emit(r *prompt.Request)
	// Skip counts a record that is no call to a model. The reason completes
	// "skipped 3 records: ", as in "answered from the gateway's response cache".
	Skip(reason string)
	// Note tells the user something about the log. Equal notes are shown once.
	Note(note summary.Note)
	// Fail reports one broken call, so that a decoder can go on to the others in
	// its record. It has the effect of an error from Decode.
	Fail(at prompt.Source, err error)
}

// A Sink is all that a decoder works with. Offsets are in bytes from the start of
// the record being decoded: 0 for the record itself, or where one of its calls starts.
type Sink struct {
	Output
	Parser      *openai.Parser
	Fields      *FieldMap
	SkipInvalid bool
	// Some envelopes had a request alone, and some a response alone.
	RequestsAlone, ResponsesAlone bool

	// Steps are what a Joiner's decoder has left to be done in order.
	Steps []Step

	secretNames map[string]bool // remembers isSecretName

	file    string
	record  *Record
	request prompt.Request
	// line is that of offset in record. Calls come in order, so a document is counted once.
	line, offset int
}

// A Step finishes a record that was decoded apart. It holds nothing of the record's memory.
type Step func(out *Sink)

// later has a step taken after those of all earlier records.
func (s *Sink) later(step Step) { s.Steps = append(s.Steps, step) }

// Decode gives a record of a file to a decoder.
func (s *Sink) Decode(d Decoder, file string, r *Record) error {
	s.file, s.record, s.line, s.offset = file, r, r.Line, 0
	return d.Decode(s, r.Data)
}

// begin returns an empty request whose Source is the line of offset. The next
// call reuses it: a sequence that holds a request back keeps a Clone.
func (s *Sink) begin(offset int) *prompt.Request {
	s.request.Reset()
	s.request.Source = s.source(offset)
	return &s.request
}

// offsetOf returns where a part of the record starts. Slices of one record all
// reach to its end, so their capacities tell.
func (s *Sink) offsetOf(part []byte) int { return cap(s.record.Data) - cap(part) }

// source returns the place of offset in the log.
func (s *Sink) source(offset int) prompt.Source {
	if offset > s.offset {
		s.line += bytes.Count(s.record.Data[s.offset:offset], []byte{'\n'})
	} else if offset < s.offset {
		s.line -= bytes.Count(s.record.Data[offset:s.offset], []byte{'\n'})
	}
	s.offset = offset
	return prompt.Source{File: s.file, Line: s.line}
}

// warn adds a note that may change the conclusion.
func (s *Sink) warn(text string) { s.Note(summary.Note{Text: text}) }

// mention adds a note that does not.
func (s *Sink) mention(text string) { s.Note(summary.Note{Text: text, Minor: true}) }

// Untimed reports whether the log gave r no time.
func Untimed(r *prompt.Request) bool {
	return r.Time == 0 && r.Clock == prompt.Dated || r.Clock == prompt.Assumed
}
