package trace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/cachecast/cachecast/internal/jsontree"
	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/internal/trace/format"
)

// A worker parses chunks on one goroutine.
type worker struct {
	output
	sink     format.Sink
	reader   *reader
	decoders map[*format.Format]format.Decoder
}

func (r *reader) newWorker() *worker {
	w := &worker{reader: r, decoders: map[*format.Format]format.Decoder{}}
	w.output = output{options: &r.options, writer: r.store.NewWriter(), tally: newTally()}
	w.sink = format.Sink{Output: &w.output, Parser: r.parser, Fields: r.fields, SkipInvalid: r.options.SkipInvalid}
	return w
}

func (w *worker) stopped() bool { return len(w.tally.stops) > 0 }

// run takes turns at the files until they are all read.
func (w *worker) run(ctx context.Context) {
	r := w.reader
	c := &chunk{large: r.large}
	for f := r.claim(); f != nil; f = r.claim() {
		w.takeTurn(ctx, f, c)
		if w.halted {
			r.stopAt(f)
		}
		c.done()
	}
}

// takeTurn reads one chunk of a claimed file, releases the file and parses the chunk.
func (w *worker) takeTurn(ctx context.Context, f *file, c *chunk) {
	r := w.reader
	w.file, w.halted = f, false
	err := ctx.Err()
	if err == nil && f.input == nil {
		err = r.start(ctx, f, c)
	} else if err == nil {
		err = r.nextChunk(f, c)
	}
	if errors.Is(err, errRedacted) {
		err = w.readRedacted(ctx, f)
	}
	if err != nil {
		w.endOfFile(err)
		r.release(f, false)
		return
	}
	w.startSegment(f)
	r.release(f, true)
	if w.decoders[f.format] == nil {
		w.decoders[f.format] = f.format.NewDecoder()
	}
	w.parseChunk(w.decoders[f.format], c)
	w.endSegment()
}

// endOfFile deals with the error that ended the reading of the current file.
func (w *worker) endOfFile(err error) {
	p, located := errors.AsType[*problem](err)
	switch {
	case errors.Is(err, io.EOF):
	case errors.Is(err, errCutShort), errors.Is(err, errOpenArray):
		w.unfinished(0, fmt.Errorf("%w; read as far as it goes", p.err))
	case located:
		w.stop(p)
	default:
		w.stop(&problem{file: w.file, err: err})
	}
}

func (w *worker) unfinished(line int, err error) {
	w.tally.numTails++
	w.tally.tails = earliest(w.tally.tails, &problem{w.file, line, err})
}

func (w *worker) parseChunk(d format.Decoder, c *chunk) {
	for i := 0; i < len(c.records) && !w.halted; i++ {
		record := &c.records[i]
		if errors.Is(record.Fault, format.ErrNoCall) {
			w.Skip(record.Fault.Error())
		} else if record.Fault != nil {
			w.invalid(&problem{w.file, record.Line, record.Fault})
		} else if err := w.decode(d, record); err != nil {
			w.retry(d, *record, err, c.unfinished && i == len(c.records)-1)
		}
	}
}

func (w *worker) decode(d format.Decoder, record *format.Record) error {
	if record.Data[0] != '{' {
		return format.ErrNotAnObject
	}
	if err := w.file.format.Check(record); err != nil {
		return err
	}
	return w.sink.Decode(d, w.file.name, record)
}

// retry deals with a record that could not be decoded. It may be several
// objects on a line, or the torn end of a file; otherwise it is invalid.
func (w *worker) retry(d format.Decoder, record format.Record, err error, last bool) {
	rest := record.Data
	// A few lines may have text ahead of their object, as where two files were joined.
	start := bytes.IndexByte(rest, '{')
	if start > 0 && !bytes.ContainsAny(rest[:start], "\"\x00") && jsontree.Parse(rest[start:], 0) != nil {
		rest, err = rest[start:], nil
	}
	for ; len(rest) > 0 && !w.halted; err = nil {
		n, syntax := len(rest), error(nil)
		if rest[0] == '{' {
			n, syntax = rawjson.Skip(rest)
		}
		if syntax != nil {
			w.brokenJSON(rest, record.Line, last)
			return
		}
		if err == nil || rawjson.End(rest[n:]) != nil {
			one := record
			one.Data = rest[:n:n]
			err = w.decode(d, &one)
		}
		if err != nil {
			w.invalid(&problem{w.file, record.Line, err})
		}
		next, _ := skipSeparators(rest, n, 0, true)
		rest = rest[next:]
	}
}

// brokenJSON reports a record that is not valid JSON, at the line of its fault.
func (w *worker) brokenJSON(record []byte, line int, last bool) {
	record = bytes.TrimRight(record, " \t\r\n")
	_, err := rawjson.Skip(record)
	if last && errors.Is(err, rawjson.ErrTruncated) {
		w.unfinished(line, errors.New("skipped the torn last line, as of a log still being written"))
		return
	}
	if syntax, ok := errors.AsType[*rawjson.SyntaxError](err); ok {
		at := len(record) - syntax.Remaining
		line += countLines(record[:at])
		if countLines(record) == 0 {
			err = fmt.Errorf("%w at byte %d of the object", err, at+1)
		}
	}
	w.invalid(&problem{w.file, line, err})
}
