package run

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/cachecast/cachecast/prompt"
)

// A stream reads the traffic once, resolves its history, and hands it in batches to
// some consumers. All of these run in parallel.
type stream struct {
	reader *resolvedReader
	// progress is told how many requests have been handed out.
	progress func(done int64)

	// Each channel has room for every batch.
	free, unresolved chan *batch
	consumers        []chan *batch
	// most bounds the requests of the next batch. No result depends on it.
	most atomic.Int32
}

// newStream returns a stream whose batches have room for so many unedited runs.
func newStream(reader *resolvedReader, consumers, uneditedRuns int) *stream {
	s := &stream{reader: reader, progress: func(int64) {}, free: make(chan *batch, batchCount), unresolved: make(chan *batch, batchCount)}
	s.most.Store(batchRequests)
	for range consumers {
		s.consumers = append(s.consumers, make(chan *batch, batchCount))
	}
	for range batchCount {
		s.free <- &batch{expected: make([][]expectation, uneditedRuns)}
	}
	return s
}

// start runs the stream in a group, whose context is ctx. Every consumer must then consume it.
func (s *stream) start(ctx context.Context, group *errgroup.Group) {
	group.Go(func() error { return s.read(ctx) })
	group.Go(s.resolve)
}

// read fills batches with the requests as they were logged.
func (s *stream) read(ctx context.Context) (err error) {
	defer close(s.unresolved)
	for more := true; more; {
		select {
		case b := <-s.free:
			more, err = b.read(s.reader.reader, int(s.most.Load()))
			if err != nil {
				return err
			}
			s.unresolved <- b
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// resolve completes each batch, and sends it to every consumer.
func (s *stream) resolve() error {
	var done int64
	for b := range s.unresolved {
		if err := s.reader.resolveAll(b.requests); err != nil {
			return err
		}
		s.most.Store(int32(b.fitting()))
		done += int64(len(b.requests))
		s.progress(done)
		b.readers.Store(int32(len(s.consumers)))
		for _, batches := range s.consumers {
			batches <- b
		}
	}
	for _, batches := range s.consumers {
		close(batches)
	}
	return nil
}

// consume shows use the rest of one consumer's batches, up to its first error.
func (s *stream) consume(ctx context.Context, consumer int, use func(*batch) error) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case b, ok := <-s.consumers[consumer]:
			if !ok {
				return nil
			}
			err := use(b)
			if b.readers.Add(-1) == 0 {
				s.free <- b
			}
			if err != nil {
				return err
			}
		}
	}
}

// scan shows visit each request of a reader.
func scan(ctx context.Context, reader *resolvedReader, visit func(*prompt.Request) error) error {
	s := newStream(reader, 1, 0)
	group, running := errgroup.WithContext(ctx)
	s.start(running, group)
	group.Go(func() error {
		return s.consume(running, 0, func(b *batch) error {
			for i := range b.requests {
				if err := visit(&b.requests[i]); err != nil {
					return err
				}
			}
			return nil
		})
	})
	return group.Wait()
}
