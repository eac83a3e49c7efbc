package trace

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/cachecast/cachecast/internal/textfile"
)

// Compressed input may grow to maxExpansion times its size, or to freeExpansion
// bytes if that is more. Logs that resend their history reach about 1,000 times.
const (
	maxExpansion  = 5000
	freeExpansion = 256 << 20
	maxWindow     = 256 << 20 // bytes; zstd --long needs half of it
)

// peekBytes is how much of a file's start shows whether it is CSV.
const peekBytes = 16 << 10

// errCutShort ends compressed text whose writer has not finished it.
var errCutShort = errors.New("the compressed data ends early")

// An input is the text of an open file.
type input struct {
	// Each reader beneath repeats its error, so one that Peek meets comes again.
	*bufio.Reader
	stored  countingReader // the bytes ahead of decompression
	closers []func()
}

// openInput opens a file, or stdin, and undoes its compression and encoding.
func openInput(ctx context.Context, f *file, stdin io.Reader) (*input, error) {
	in := &input{stored: countingReader{reader: stdin}}
	if !f.stdin {
		opened, err := os.Open(f.name)
		if err != nil {
			return nil, withoutPath(err)
		}
		in.stored.reader = opened
		in.closers = append(in.closers, func() { opened.Close() })
	}
	if f.stream {
		in.stored.reader = interruptible{ctx, in.stored.reader}
	}
	text, err := in.decompress(bufio.NewReader(&in.stored))
	if err != nil {
		in.close()
		return nil, err
	}
	in.Reader = bufio.NewReaderSize(text, peekBytes)
	// Text that begins in ASCII has no byte order mark, and is spared the decoder's copying.
	if first, _ := in.Peek(1); len(first) > 0 && first[0] >= utf8.RuneSelf {
		in.Reader = bufio.NewReaderSize(textfile.Reader(in.Reader), peekBytes)
	}
	return in, nil
}

func (in *input) close() {
	for _, closeOne := range in.closers {
		closeOne()
	}
}

// decompress chooses by content, as files are often misnamed.
func (in *input) decompress(stored *bufio.Reader) (io.Reader, error) {
	magic, err := stored.Peek(4)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, withoutPath(err)
	}
	expanded := &expansion{stored: &in.stored}
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		expanded.reader, expanded.err = gzip.NewReader(bufio.NewReaderSize(stored, 64<<10))
	case string(magic) == "\x28\xb5\x2f\xfd", len(magic) == 4 && string(magic[1:]) == "\x2a\x4d\x18":
		decoder, err := zstd.NewReader(stored, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, err
		}
		expanded.reader, in.closers = decoder, append(in.closers, decoder.Close)
	default:
		return stored, nil
	}
	return expanded, nil
}

// withoutPath strips the operation and path from an error, for callers that name the file.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// A countingReader counts bytes, and repeats its first error.
type countingReader struct {
	reader io.Reader
	n      int64
	err    error
}

func (c *countingReader) Read(p []byte) (n int, err error) {
	if c.err == nil {
		n, c.err = c.reader.Read(p)
		c.n += int64(n)
	}
	return n, c.err
}

// An expansion reads from a decompressor, within the limit on growth.
type expansion struct {
	reader io.Reader
	stored *countingReader
	n      int64
	err    error
}

func (e *expansion) Read(p []byte) (n int, err error) {
	if e.err == nil {
		n, e.err = e.reader.Read(p)
	}
	e.n += int64(n)
	switch {
	case e.n > max(freeExpansion, maxExpansion*e.stored.n):
		return n, fmt.Errorf("it decompresses to over %d times its size, the limit; if it is a real log, decompress it first", maxExpansion)
	case e.err == nil, errors.Is(e.err, io.EOF):
		return n, e.err
	case errors.Is(e.err, io.ErrUnexpectedEOF):
		return n, errCutShort
	}
	return n, fmt.Errorf("cannot decompress: %w", e.err)
}

// An interruptible reads from a pipe or terminal, which can block for ever. A
// read that is given up may still fill its buffer, which must not be used again.
type interruptible struct {
	ctx    context.Context
	reader io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	var (
		n    int
		err  error
		done = make(chan struct{})
	)
	go func() {
		defer close(done)
		for n < len(p) && err == nil {
			var more int
			more, err = r.reader.Read(p[n:])
			n += more
		}
	}()
	select {
	case <-done:
		return n, err
	case <-r.ctx.Done():
		return 0, r.ctx.Err()
	}
}
