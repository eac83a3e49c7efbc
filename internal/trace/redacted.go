package trace

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/cachecast/cachecast/internal/redact"
	"github.com/cachecast/cachecast/internal/trace/format"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
)

// errRedacted ends the reading of a file as text.
var errRedacted = errors.New("the file is a redacted trace")

func (in *input) isRedacted() bool {
	start, _ := in.Peek(len(redact.Magic))
	return string(start) == redact.Magic
}

// readRedacted reads a whole open trace, and returns io.EOF. Any fault in it
// stops the reading, since what came before the fault is not yet verified.
func (w *worker) readRedacted(ctx context.Context, f *file) error {
	defer f.close()
	w.startSegment(f)
	w.segment.timed = true
	if err := w.copyRedacted(ctx, f); err != nil {
		w.stop(&problem{file: f, err: err})
	}
	w.endSegment()
	return io.EOF
}

func (w *worker) copyRedacted(ctx context.Context, f *file) error {
	const reportEvery = 1024 // requests
	var merger *redact.Merger
	if len(w.reader.files) > 1 {
		merger = &w.reader.merger
	}
	trace, err := redact.NewReader(f.input, merger)
	if err != nil {
		return err
	}
	defer trace.Close()
	f.key = trace.Key()
	for r := new(prompt.Request); ; {
		if ok, err := trace.Next(r); !ok {
			w.reader.advance(f, f.input.stored.n)
			f.redaction = trace.Facts()
			return err
		}
		w.segment.last = r.Time
		if r.Source.Line == 1 {
			w.segment.first = r.Time
		}
		if r.Clock == prompt.Assumed { // it keeps the time that it was given
			w.tally.untimed++
		}
		if err := w.writer.Add(r); err != nil {
			return err
		}
		if r.Source.Line%reportEvery == 0 {
			w.reader.advance(f, f.input.stored.n)
			if ctx.Err() != nil {
				return ctx.Err()
			}
		}
	}
}

// skipRedactedCopies leaves out the redacted traces that a folder holds beside
// other logs, as they were most likely made from those.
func (r *reader) skipRedactedCopies() {
	isText := func(f *file) bool { return f.stray == "" && f.format != nil && f.format != format.Redacted }
	if !slices.ContainsFunc(r.files, isText) {
		return
	}
	for _, f := range r.files {
		if f.found && f.format == format.Redacted {
			f.stray, f.segments, f.redaction = "a redacted trace beside other logs; name it to read it", nil, redact.Facts{}
		}
	}
}

// mergeRedacted joins what the traces say of each block, and tells log what
// redaction dropped or hides from this reading.
func (r *reader) mergeRedacted(log *Log) {
	var dropped redact.Dropped
	keys, redacted := map[redact.KeyID]bool{}, false
	for _, f := range r.files {
		dropped.Add(f.redaction.Dropped)
		if shared := f.redaction.SharedPrefix; shared.Known && !slices.Contains(log.SharedPrefixes, int(shared.N)) {
			log.SharedPrefixes = append(log.SharedPrefixes, int(shared.N))
		}
		if f.format != nil && f.stray == "" {
			keys[f.key], redacted = true, redacted || f.format == format.Redacted
		}
	}
	if redacted {
		r.store.Amend(r.merger.Complete)
	}
	log.Duplicates, log.Invalid = dropped.Duplicates, log.Invalid+dropped.Invalid
	if dropped.Invalid > 0 {
		log.warn("skipped " + units.Plural(dropped.Invalid, "invalid line") + " before redaction")
	}
	if len(keys) > 1 {
		log.warn("the files were not all redacted with one key, so they seem to share no prompt or conversation; " +
			"redact each with the same --key-file")
	}
	if redacted && r.options.KeepText {
		log.warn("a redacted trace has no text to show or edit")
	}
}
