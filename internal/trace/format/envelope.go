package format

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/cachecast/cachecast/internal/jsontree"
	"github.com/cachecast/cachecast/internal/openai"
	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/prompt"
)

// Envelope is our own format, with the spellings of home-grown logs: a
// request body, bare or beside its time, response and labels.
var Envelope = &Format{
	Name:       "envelope",
	detect:     func(record gjson.Result) bool { return isEnvelope(record) || listOfEnvelopes(record).Exists() },
	NewDecoder: func() Decoder { return new(envelope) },
	validates:  true,
}

func isEnvelope(record gjson.Result) (found bool) {
	if !record.IsObject() {
		return false
	}
	record.ForEach(func(key, value gjson.Result) bool {
		switch lookUp([]byte(key.Str)).field {
		case requestField, responseField:
			found = strings.Contains(value.Raw, `model`) || strings.Contains(value.Raw, `messages`) || strings.Contains(value.Raw, `input`)
		case usageField:
			found = value.IsObject()
		case inputTokensField, uncachedTokensField:
			found = true
		default:
			isPrompt := (key.Str == "input" || key.Str == "messages") && (value.IsArray() || value.Type == gjson.String || value.IsObject())
			found = key.Str == "messages" && value.IsArray() || isPrompt && record.Get("model").Exists()
		}
		return !found
	})
	return found
}

// listOfEnvelopes returns the list in a wrapper such as {"data": [...]}, if any.
func listOfEnvelopes(record gjson.Result) (list gjson.Result) {
	record.ForEach(func(_, value gjson.Result) bool {
		if value.IsArray() && isEnvelope(value.Get("0")) {
			list = value
		}
		return !list.Exists()
	})
	return list
}

// An envelope reads a line in one pass. It parses the body and the response
// where it meets them, since they are most of the bytes, and notes where the
// other fields are, to interpret them once it has seen which the line has.
type envelope struct {
	out    *Sink
	fields *FieldMap
	// found holds the line's fields, and filled has a bit for each that it has.
	found  [fieldCount]member
	filled uint32
	// A log's lines are alike, so these spare lookups and copies: the keys of the
	// latest line in order, its model field, and the latest model that takes prompts.
	keys                 []knownKey
	model, promptedModel string

	envelopeLine
}

type knownKey struct {
	key string
	spelling
}

// An envelopeLine is what starts afresh with each line.
type envelopeLine struct {
	r    *prompt.Request
	line []byte // once it has been checked
	read int    // how many of its keys have been

	labels []mappedLabel
	path   []byte // of the value being walked for --field
	body   body
	// usage is what the usage field says, and usageFault what is wrong with it.
	usage      prompt.Usage
	usageFault error
	// answered says that the response has been parsed into r, and how that went.
	answered      bool
	times         openai.Times
	responseFault error
	// unitless says that the line has a latency that does not state its unit.
	unitless bool
	// ownOutput says that the line is one of replay's.
	ownOutput bool
	// mentionsUsage says that the line has a field for usage, if an empty one.
	mentionsUsage bool
}

// A member is a field of a line, as it is spelled there.
type member struct {
	key, value []byte // value is nil if the line has none
	rank       uint8  // of the spelling; 0 if it is the user's
}

type mappedLabel struct {
	name  string
	value []byte
}

var (
	errNoPrompt  = errors.New("no request")
	errOwnOutput = errors.New(ownOutput)
)

func (e *envelope) Decode(out *Sink, record []byte) error {
	e.out, e.fields = out, out.Fields
	r := out.begin(0)
	n, err := e.parse(record, r)
	if syntax := rawjson.End(record[n:]); n > 0 && syntax != nil {
		return syntax
	}
	if errors.Is(err, errNoPrompt) {
		if list := listOfEnvelopes(gjson.ParseBytes(record)); list.Exists() {
			return e.decodeList(out, record, list.Index)
		}
	}
	return e.deliver(out, r, err)
}

func (e *envelope) decodeList(out *Sink, record []byte, offset int) error {
	_, err := rawjson.Array(record[offset:], func(rest []byte) (int, error) {
		r := out.begin(len(record) - len(rest))
		n, err := e.parse(rest, r)
		err = e.deliver(out, r, err)
		if err != nil {
			out.Fail(r.Source, err)
		}
		return n, nil
	})
	return err
}

// deliver acts on the outcome of parse.
func (e *envelope) deliver(out *Sink, r *prompt.Request, err error) error {
	switch {
	case err == nil:
		e.noteAssumptions(out)
		if r.Grade == prompt.Exact {
			e.gradeText(out)
		}
		out.Emit(r)
	case errors.Is(err, errOtherEndpoint):
		out.Skip(notAPrompt)
	case errors.Is(err, errOwnOutput):
		out.Skip(ownOutput)
	case errors.Is(err, errNoPrompt) && e.isOtherLogLine():
		out.Skip(ErrNoCall.Error())
	case errors.Is(err, errNoPrompt) && !out.SkipInvalid:
		return fmt.Errorf("%w (if only some lines are calls, pass --skip-invalid)", err)
	default:
		return err
	}
	return nil
}

// noteAssumptions tells the user how a line may have been misread.
func (e *envelope) noteAssumptions(out *Sink) {
	r := e.r
	if r.Clock == prompt.Relative {
		out.warn("times before the year 2000 were read as seconds from the start of the log, unless their name gives a unit")
	}
	if e.fields.mapped[inputTokensField] && !r.Response.Usage.Cached.Known {
		out.warn("input_tokens was taken to include cached tokens; " + splitCountsHint)
	}
	if e.unitless && r.End == 0 {
		out.mention("a latency without a unit was ignored; name it with --field latency_ms=… or --field latency_s=…")
	}
	if out.record.First { // the search is slow, and a file's lines are alike
		out.record.First = false
		if flags := e.missingFlags(); flags != "" {
			out.warn("the lines seem to hold more than was read; try " + flags)
		}
	}
	switch answered := e.found[responseField].value != nil; {
	case answered && r.Grade == prompt.UsageOnly && e.found[requestField].value == nil:
		out.ResponsesAlone = true
	case !answered && !r.Response.Usage.Input.Known && r.Failure == "":
		out.RequestsAlone = true
	}
}

// isOtherLogLine reports whether the line is an application's message about something else.
func (e *envelope) isOtherLogLine() bool {
	return (e.out.record.FromLogger || hasAny(gjson.ParseBytes(e.line), "level", "levelname", "severity")) && e.missingCall() == nil
}

// gradeText grades a request whose logger may have cut its text.
func (e *envelope) gradeText(out *Sink) {
	switch short := fallsShort(e.r); {
	case e.body.cut, short && (hasPlaceholder(e.line) || hasCutMark(e.line)):
		distrust(out, e.r, func(*prompt.Block) bool { return true })
	case gradeMarkedText(out, e.r):
	case short:
		out.warn("some prompts are far shorter than their logged input counts, as if the logger cut them; " +
			"the missing tokens count as uncached")
		e.r.Grade, e.r.Lost = prompt.Lossy, lostPart
	}
}

// parse reads the object at the start of data into an empty request. n is its
// length if it is valid JSON, even with an error, and otherwise 0.
func (e *envelope) parse(data []byte, r *prompt.Request) (n int, err error) {
	for ; e.filled != 0; e.filled &= e.filled - 1 {
		e.found[bits.TrailingZeros32(e.filled)] = member{}
	}
	e.envelopeLine = envelopeLine{r: r, labels: e.labels[:0], path: e.path[:0]}
	n, err = rawjson.Object(data, e.topField)
	if err != nil {
		return 0, err
	}
	e.line = data[:n]
	return n, e.interpret()
}

func (e *envelope) topField(key, rest []byte) (n int, err error) {
	if e.fields.mappings != nil {
		n, err = e.follow(key, rest)
		if err != nil {
			return 0, err
		}
	}
	s := e.lookUpNext(key)
	if string(key) == "input" && (rawjson.KindOf(rest) == rawjson.KindObject || bytes.HasPrefix(rest, []byte(`"{`)) && isBody(key, rest)) {
		s = spelling{requestField, lastRank} // as tracing tools call a function's arguments
	}
	switch {
	case s.field != noField && !e.fields.mapped[s.field]:
		return e.take(s, key, rest)
	case string(key) == "latency", string(key) == "duration":
		e.unitless = rawjson.KindOf(rest) == rawjson.KindNumber
	case string(key) == "output_known":
		e.ownOutput = true
	case s.field == noField && e.found[requestField].value == nil:
		return e.column(key, rest)
	}
	return n, nil
}

const lastRank = 255

// lookUpNext is lookUp for the line's next key.
func (e *envelope) lookUpNext(key []byte) spelling {
	const most = 64 // keys to remember
	i := e.read
	e.read++
	if i < len(e.keys) && e.keys[i].key == string(key) {
		return e.keys[i].spelling
	}
	s := lookUp(key)
	if i == len(e.keys) && i < most {
		e.keys = append(e.keys, knownKey{string(key), s})
	}
	return s
}

func (e *envelope) set(f field, m member) {
	e.found[f] = m
	e.filled |= 1 << f
}

// follow takes what the user's paths lead to, in a field of the value at e.path.
func (e *envelope) follow(key, rest []byte) (n int, err error) {
	parent := len(e.path)
	defer func() { e.path = e.path[:parent] }()
	e.path = append(e.path, key...)
	node := e.fields.nodes[string(e.path)]
	if node == nil {
		return 0, nil
	}
	for _, to := range node.mappings {
		if !to.used.Load() {
			to.used.Store(true)
		}
		if to.field != noField {
			n, err = e.take(spelling{field: to.field}, key, rest)
		} else {
			n, err = rawjson.Skip(rest)
			e.labels = append(e.labels, mappedLabel{to.label, rest[:n]})
		}
		if err != nil {
			return 0, err
		}
	}
	if !node.deeper {
		return n, nil
	}
	e.path = append(e.path, '.')
	if rawjson.KindOf(rest) >= rawjson.KindArray {
		return eachChild(rest, e.follow)
	}
	if held := jsontree.Object(rest); held != nil {
		_, err = eachChild(held, e.follow)
	}
	return n, heldError(err)
}

// take makes a value the line's field, unless it is empty or the line has a better one.
func (e *envelope) take(s spelling, key, rest []byte) (n int, err error) {
	m, kind := &e.found[s.field], rawjson.KindOf(rest)
	e.mentionsUsage = e.mentionsUsage || s.field == usageField || s.field == inputTokensField
	isEmpty := kind == rawjson.KindNull || len(rest) > 1 && string(rest[:2]) == `""`
	if isEmpty || m.value != nil && m.rank <= s.rank {
		return 0, nil
	}
	switch {
	case s.field == requestField && s.rank > 1 && kind != rawjson.KindObject && jsontree.Object(rest) == nil:
		return 0, nil
	case s.field == requestField:
		n, err = e.readBody(rest)
	case s.field == responseField && m.value == nil && kind == rawjson.KindObject && e.found[requestField].value != nil:
		n, e.times, e.responseFault = e.out.Parser.Response(rest, e.r)
		e.answered = true
	case s.field == responseField && e.answered && kind != rawjson.KindObject:
		return 0, nil
	case s.field == responseField:
		e.answered = false
	case s.field == usageField:
		e.usage, e.usageFault = prompt.Usage{}, nil
		if kind == rawjson.KindObject {
			n, e.usageFault = openai.Usage(rest, &e.usage)
		} else if held := jsontree.Object(rest); held != nil {
			_, e.usageFault = openai.Usage(held, &e.usage)
		}
		if e.usageFault != nil {
			n = 0
		}
	}
	if n == 0 && err == nil {
		n, err = rawjson.Skip(rest)
	}
	e.set(s.field, member{key, rest[:n], s.rank})
	return n, err
}
