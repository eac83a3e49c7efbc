// Package format turns the records of logs into requests. A record is one JSON
// object: a line, an element of an array at the top level, or a whole document.
//
// Each format is one entry of All, in a file of its name.
package format

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/cachecast/cachecast/internal/jsontree"
	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/internal/suggest"
)

// All lists every format, in the order in which detection tries them.
var All = []*Format{
	Redacted,
	bailianFormat,
	mooncakeFormat,
	codexFormat,
	piFormat,
	opencodeFormat,
	liteLLMFormat,
	heliconeFormat,
	harFormat,
	batchFormat,
	spansFormat,
	langfuseFormat,
	Envelope, // last, as it accepts the most
}

// A Format is one kind of log. It sets either NewDecoder or NewSequence.
type Format struct {
	// Name is the value of --input-format.
	Name string
	// NewDecoder is for records that are independent of each other. Each worker
	// gets a decoder, which sees any records of any file in any order.
	NewDecoder func() Decoder
	// NewSequence is for records that need order, state or joins. One sequence
	// sees all the records of all the log's files in this format.
	NewSequence func() Sequence

	// detect reports whether a file that holds this record, one of its first
	// few, is in this format.
	detect func(record gjson.Result) bool
	// validates says that Decode finds broken JSON itself. Otherwise it may rely
	// on a valid object, and on the record's tree.
	validates bool
	// depth is how many levels of that tree are worth finding at once, if more than two.
	depth int
}

// A Decoder turns records into requests.
type Decoder interface {
	// Decode gives out the calls in a record: none, one or many. The record's
	// memory is reused afterwards, so strings that are kept must be copies. The
	// reader puts file and line ahead of an error, which must hold no prompt text.
	Decode(out *Sink, record []byte) error
}

// A Sequence sees each file's records in order, one file after another, on one
// goroutine. It is either a Decoder or a Joiner.
type Sequence interface {
	// Rank orders the files by the record that showed their format: lowest first,
	// and as the user named them where equal.
	Rank(record gjson.Result) int64
	// EndFile follows each file's last record.
	EndFile(out *Sink)
	// EndLog follows the last file. It emits the requests still held, those of
	// one file together.
	EndLog(out *Sink)
}

// A Joiner is a sequence whose records can be decoded apart, on several cores, and then joined.
type Joiner interface {
	Sequence
	// NewDecoder returns one worker's decoder. That leaves all that touches the
	// sequence, or emits a request, to the steps that it gives to [Sink.later].
	NewDecoder() Decoder
}

// inOrder is embedded in a sequence for the methods that it has no use for.
type inOrder struct{}

func (inOrder) Rank(gjson.Result) int64 { return 0 }
func (inOrder) EndFile(*Sink)           {}
func (inOrder) EndLog(*Sink)            {}

// Names returns the names that Named accepts.
func Names() []string {
	var names []string
	for _, f := range All {
		names = append(names, f.Name)
	}
	return names
}

// Named returns the format that the user chose, or nil for detection.
func Named(name string) (*Format, error) {
	if name == "" || name == "auto" {
		return nil, nil
	}
	if i := slices.IndexFunc(All, func(f *Format) bool { return strings.EqualFold(f.Name, name) }); i >= 0 {
		return All[i], nil
	}
	return nil, fmt.Errorf("unknown input format %q; %s", name, suggest.Hint(name, Names()))
}

const (
	ownOutput  = "cachecast's own output"
	totalsOnly = "has totals and no calls; record the calls with cachecast serve --upstream"
)

// Unusable says why a file that holds this record is no log although it looks
// like one, or gives "".
func Unusable(record gjson.Result) string {
	has := func(paths ...string) bool { return hasAny(record, paths...) }
	switch {
	case has("num_model_requests", "n_requests", "data.0.n_requests"),
		cmp.Or(record.Get("data.0.object").Str, record.Get("object").Str) == "bucket":
		return "OpenAI's usage export " + totalsOnly
	case has("file") && has("line") && has("output_known", "causes", "rejected", "left_out", "write_30m_tokens"),
		has("write_30m_tokens") && has("ordinary_tokens"):
		return ownOutput
	}
	return ""
}

// Detect returns the format that a record shows, or nil.
func Detect(record gjson.Result, fields *FieldMap) *Format {
	if fields.locateCall(record) {
		return Envelope
	}
	for _, f := range All {
		if f.detect(record) {
			return f
		}
	}
	return nil
}

// Check does what may be done for a record on another core than the one that
// decodes it: it validates it, unless the decoder will, and gives it its tree.
func (f *Format) Check(r *Record) error {
	if f.validates || r.tree != nil || r.Fault != nil {
		return nil
	}
	tree, n, err := jsontree.Read(r.Data, max(f.depth, 2))
	if errors.Is(err, jsontree.ErrTooManyNodes) {
		tree, n, err = jsontree.Read(r.Data, 2)
	}
	if err == nil {
		err = rawjson.End(r.Data[n:])
	}
	if err == nil {
		r.tree = tree
	}
	return err
}

// Redacted is what the redact command writes. It is binary, so it is known by
// its first bytes, and has no records.
var Redacted = &Format{
	Name:       "redacted",
	NewDecoder: func() Decoder { return notRedacted{} },
	detect:     func(gjson.Result) bool { return false },
}

// notRedacted gets the records of a file that was wrongly said to be redacted.
type notRedacted struct{}

func (notRedacted) Decode(*Sink, []byte) error {
	return errors.New("this is JSON, not a redacted trace; leave out --input-format")
}
