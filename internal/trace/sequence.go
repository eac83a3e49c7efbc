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
	ahead := w.reader.readAhead(ctx, files)
	for next := range ahead.full {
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
func (w *worker) deliver(s format.Sequence, d delivery) {
	w.startSegment(d.file)
	defer w.endSegment()
	if d.err == nil {
		w.parseChunk(s, d.chunk)
		return
	}
	w.endOfFile(d.err)
	if !w.halted {
		s.EndFile(&w.sink)
	}
}

// A pipeline carries chunks from a goroutine that reads them, and back.
type pipeline struct {
	full  chan delivery
	empty chan *chunk
}

// A delivery is a file's next chunk, or the error that ended the file.
type delivery struct {
	file  *file
	chunk *chunk
	err   error
}

// readAhead reads and checks files on another core than the one that decodes them.
func (r *reader) readAhead(ctx context.Context, files []*file) pipeline {
	const buffers = 2
	p := pipeline{make(chan delivery, buffers), make(chan *chunk, buffers)}
	for range buffers {
		p.empty <- &chunk{large: r.large}
	}
	go func() {
		defer close(p.full)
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
				for i := 0; err == nil && i < len(c.records); i++ {
					_ = f.format.Check(&c.records[i]) // the decoding worker checks a broken one again
				}
				p.full <- delivery{f, c, err}
			}
		}
	}()
	return p
}
