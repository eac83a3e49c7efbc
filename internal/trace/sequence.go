package trace

import (
	"cmp"
	"context"
	"slices"

	"github.com/cachecast/cachecast/internal/trace/format"
)

// readSequences reads the files whose records need order, format by format.
func (r *reader) readSequences(ctx context.Context, w *worker) {
	slices.SortFunc(r.deferred, func(a, b *file) int { return cmp.Or(cmp.Compare(a.rank, b.rank), a.order-b.order) })
	for _, kind := range format.All {
		files := slices.DeleteFunc(slices.Clone(r.deferred), func(f *file) bool { return f.format != kind })
		if len(files) > 0 && !w.stopped() {
			w.runSequence(ctx, kind.NewSequence(), files)
		}
	}
}

// runSequence gives the records of some files to a sequence, in order.
func (w *worker) runSequence(ctx context.Context, s format.Sequence, files []*file) {
	w.sequenced = map[string]*file{}
	for _, f := range files {
		w.sequenced[f.name] = f
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ahead := w.reader.readAhead(ctx, s, files)
	for next := range ahead.full {
		<-next.prepared
		w.file = next.file
		if !w.halted {
			w.deliver(s, next)
		}
		if w.halted {
			cancel()
		}
		next.chunk.done()
		ahead.empty <- next.chunk
	}
	if !w.halted {
		w.startSegment(w.file)
		s.EndLog(&w.sink)
		w.endSegment()
	}
}

// deliver gives a sequence a chunk, or the end of a file.
func (w *worker) deliver(s format.Sequence, d *delivery) {
	w.startSegment(d.file)
	defer w.endSegment()
	_, joins := s.(format.Joiner)
	switch {
	case d.err != nil:
		w.endOfFile(d.err)
		if !w.halted {
			s.EndFile(&w.sink)
		}
	case joins:
		for _, step := range d.steps {
			step(&w.sink)
		}
		w.tally.add(&d.tally)
		w.halted = w.stopped()
	default:
		w.parseChunk(s.(format.Decoder), d.chunk)
	}
}

// A pipeline carries chunks from a goroutine that reads them, in order, and back.
type pipeline struct {
	full  chan *delivery
	empty chan *chunk
}

// A delivery is a file's next chunk, or the error that ended the file.
type delivery struct {
	file  *file
	chunk *chunk
	err   error

	// prepared is closed once the chunk is checked or, for a Joiner, decoded into steps and a tally.
	prepared chan struct{}
	steps    []format.Step
	tally    tally
}

// readAhead reads files on one core, and prepares their chunks on others.
func (r *reader) readAhead(ctx context.Context, s format.Sequence, files []*file) pipeline {
	// More would wait for the steps that are in order, and each holds a chunk.
	const mostDecoding = 8
	preparers := 1
	if _, joins := s.(format.Joiner); joins {
		preparers = min(r.limits.workers, mostDecoding)
	}
	buffers := preparers + 2 // one being read, and one being delivered
	p, unprepared := pipeline{make(chan *delivery, buffers), make(chan *chunk, buffers)}, make(chan *delivery, buffers)
	for range buffers {
		p.empty <- &chunk{large: r.large}
	}
	for range preparers {
		go r.newWorker().prepare(s, unprepared)
	}
	go func() {
		defer close(p.full)
		defer close(unprepared)
		for _, f := range files {
			for err := error(nil); err == nil; {
				c := <-p.empty
				err = ctx.Err()
				if err == nil && f.input == nil {
					err = r.openFile(ctx, f)
				}
				if err == nil {
					err = r.nextChunk(f, c)
				}
				d := &delivery{file: f, chunk: c, err: err, prepared: make(chan struct{})}
				unprepared <- d
				p.full <- d
			}
		}
	}()
	return p
}

// prepare does for each delivery all that needs no order.
func (w *worker) prepare(s format.Sequence, deliveries <-chan *delivery) {
	var decoder format.Decoder
	if joiner, ok := s.(format.Joiner); ok {
		decoder = joiner.NewDecoder()
	}
	for d := range deliveries {
		switch records := d.chunk.records; {
		case d.err != nil:
		case decoder != nil:
			w.file, w.halted, w.tally, w.sink.Steps = d.file, false, newTally(), nil
			w.parseChunk(decoder, d.chunk)
			d.steps, d.tally = w.sink.Steps, w.tally
		default:
			for i := range records {
				_ = d.file.format.Check(&records[i]) // a broken one is checked again in order
			}
		}
		close(d.prepared)
	}
}
