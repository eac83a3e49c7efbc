package trace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/cachecast/cachecast/internal/openai"
	"github.com/cachecast/cachecast/internal/redact"
	"github.com/cachecast/cachecast/internal/store"
	"github.com/cachecast/cachecast/internal/trace/format"
)

// A reader does the work of one call to Open.
//
// Workers take turns at a file: each reads the next chunk into its own buffer,
// hands the file back and parses the chunk. So reading or decompressing
// overlaps with parsing, and text is parsed by the core whose cache holds it.
// A worker that finds every open file taken opens the next.
type reader struct {
	options Options
	limits  limits
	format  *format.Format // chosen by the user, or nil
	fields  *format.FieldMap
	parser  *openai.Parser
	store   *store.Store
	merger  redact.Merger
	names   []string // of the paths given
	files   []*file
	large   *largeBuffer

	mu          sync.Mutex
	changed     sync.Cond // signals a file handed back
	idle        []*file   // open and unclaimed, in order
	claimed     int
	next        int // in files, the first not yet opened
	end         int // in files: none from here on is read, after an error
	deferred    []*file
	done, total int64 // bytes
	tally       tally
}

func newReader(o Options, l limits) (*reader, error) {
	if o.Interval < 0 {
		return nil, fmt.Errorf("the interval is %v; want zero or more", o.Interval)
	}
	chosen, err := format.Named(o.Format)
	if err != nil {
		return nil, err
	}
	fields, err := format.NewFieldMap(o.Fields)
	if err != nil {
		return nil, err
	}
	r := &reader{
		options: o, limits: l, format: chosen, fields: fields,
		parser: openai.NewParser(openai.Options{KeepText: o.KeepText}),
		store:  store.New(), large: newLargeBuffer(l), tally: newTally(),
	}
	r.changed.L = &r.mu
	return r, nil
}

func (r *reader) read(ctx context.Context, paths []string) (log *Log, err error) {
	r.files, err = listFiles(paths, &r.tally)
	if err != nil {
		return nil, err
	}
	r.names = slices.Clone(paths)
	if slices.Contains(paths, "-") {
		if r.options.Stdin == nil {
			return nil, errors.New("there is no stdin to read for -")
		}
		r.names[slices.Index(paths, "-")] = stdinName
	}
	sized := !slices.ContainsFunc(r.files, func(f *file) bool { return f.stream })
	for _, f := range r.files {
		defer f.close()
		if sized {
			r.total += f.size
		}
	}
	r.end = len(r.files)

	workers := make([]*worker, r.limits.workers)
	var group sync.WaitGroup
	for i := range workers {
		workers[i] = r.newWorker()
		group.Go(func() { workers[i].run(ctx) })
	}
	group.Wait()
	if !slices.ContainsFunc(workers, (*worker).stopped) {
		r.readSequences(ctx, workers[0])
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var requestsAlone, responsesAlone bool
	for _, w := range workers {
		r.tally.add(&w.tally)
		requestsAlone, responsesAlone = requestsAlone || w.sink.RequestsAlone, responsesAlone || w.sink.ResponsesAlone
	}
	if requestsAlone && responsesAlone {
		r.tally.warn("some lines have only a request and others only a response; " +
			"if they are halves of one call, it is counted twice, so join them into one line")
	}
	return r.finish(ctx)
}

// claim returns a file to read a chunk from, or nil when there will be none.
func (r *reader) claim() *file {
	r.mu.Lock()
	defer r.mu.Unlock()
	for {
		var f *file
		switch {
		case len(r.idle) > 0 && r.idle[0].order < r.end:
			f = r.idle[0]
			r.idle = slices.Delete(r.idle, 0, 1)
		case r.next < r.end:
			f = r.files[r.next]
			r.next++
		case r.claimed == 0:
			return nil
		default:
			r.changed.Wait()
			continue
		}
		if f.stray == "" {
			r.claimed++
			return f
		}
	}
}

// release hands a claimed file back, for another turn if it has more.
func (r *reader) release(f *file, more bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if more {
		at, _ := slices.BinarySearchFunc(r.idle, f, func(a, b *file) int { return a.order - b.order })
		r.idle = slices.Insert(r.idle, at, f)
	} else if f.inSequence() {
		r.deferred = append(r.deferred, f)
	}
	r.claimed--
	r.changed.Broadcast()
}

// stopAt ends the reading of a file and those after it. The files before it go
// on, since the error to report is the first in file order.
func (r *reader) stopAt(f *file) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.end = min(r.end, f.order)
}

func (f *file) inSequence() bool { return f.format != nil && f.format.NewSequence != nil }

func (r *reader) openFile(ctx context.Context, f *file) (err error) {
	f.input, err = openInput(ctx, f, r.options.Stdin)
	if err != nil {
		return &problem{file: f, err: err}
	}
	f.source = newSource(f.input.Reader, r.limits, r.fields)
	return nil
}

// start opens a file and detects its format. If the workers are to share it,
// start leaves its first chunk in c; otherwise it returns io.EOF.
func (r *reader) start(ctx context.Context, f *file, c *chunk) error {
	if err := r.openFile(ctx, f); err != nil {
		return err
	}
	if f.input.isRedacted() {
		f.format = format.Redacted
		return errRedacted
	}
	c.records = c.records[:0]
	accepted := r.detect(f, c)
	switch {
	case f.stray != "":
		r.advance(f, f.size)
		f.close()
		return io.EOF
	case f.inSequence():
		f.rank = f.format.NewSequence().Rank(accepted)
		if !f.stream {
			f.close() // a folder can hold more files than may be open
			return io.EOF
		}
	case len(f.held) == 0 && len(c.records) > 0:
		r.advance(f, f.input.stored.n)
		f.unwrap(c)
		return nil
	}
	if len(c.records) > 0 {
		f.held = append(f.held, c.clone())
	}
	if f.inSequence() {
		return io.EOF
	}
	return r.nextChunk(f, c)
}

// nextChunk reads on in an open file. At its end, it closes the file and
// returns io.EOF or a problem.
func (r *reader) nextChunk(f *file, c *chunk) error {
	if len(f.held) > 0 {
		c.content = f.held[0]
		f.held = slices.Delete(f.held, 0, 1)
		f.unwrap(c)
		return nil
	}
	err := f.source.next(c)
	r.advance(f, f.input.stored.n)
	if err == nil {
		f.unwrap(c)
		return nil
	}
	if f.unwrapper != nil {
		c.content = content{records: f.unwrapper.Flush(nil), unfinished: true}
		if len(c.records) > 0 {
			return nil // the error comes again
		}
	}
	defer f.close()
	if errors.Is(err, io.EOF) {
		return io.EOF
	}
	return &problem{f, f.source.lines() + 1, withoutPath(err)}
}

// unwrap takes a chunk's records out of their logger's lines, if the file has such.
func (f *file) unwrap(c *chunk) {
	if f.unwrapper == nil {
		return
	}
	records := make([]format.Record, 0, len(c.records))
	for _, record := range c.records {
		records = f.unwrapper.Append(records, record)
	}
	c.records = records
}

// advance reports that a file has been read up to a byte.
func (r *reader) advance(f *file, position int64) {
	if r.options.Progress == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.done += position - f.reported
	f.reported = position
	if r.total > 0 {
		r.total = max(r.total, r.done) // a log may grow while it is read
	}
	r.options.Progress(r.done, r.total)
}
