package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/cachecast/cachecast/internal/atomicfile"
)

const megabyte = 1_000_000

// An input is a file that cases read. Equal sizes give equal bytes under one
// release of Go, whose sources supply the text.
type input struct {
	name string // of the file
	size int    // at a scale of 1, in whatever unit write counts
	// write makes the file. w keeps its first error, so write need not check.
	write func(w *bufio.Writer, size int) error
}

func (in *input) scaled(scale float64) int { return max(1, int(float64(in.size)*scale)) }

func (in *input) path(dir string, scale float64) string {
	if scale == 1 {
		return filepath.Join(dir, in.name)
	}
	return filepath.Join(dir, fmt.Sprintf("x%g-%s", scale, in.name))
}

// makeInputs writes the files that some cases need and dir lacks.
func makeInputs(ctx context.Context, chosen []benchCase, dir string, scale float64) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	var inputs []*input
	for _, c := range chosen {
		inputs = append(inputs, c.input)
		if base, ok := c.base(); ok {
			inputs = append(inputs, base.input)
		}
	}
	for _, in := range inputs {
		if err := ctx.Err(); err != nil {
			return err
		}
		path := in.path(dir, scale)
		if _, err := os.Stat(path); err == nil {
			continue
		}
		if err := atomicfile.Write(path, func(w io.Writer) error { return in.writeTo(w, in.scaled(scale)) }); err != nil {
			return err
		}
	}
	return nil
}

func (in *input) writeTo(w io.Writer, size int) error {
	buffered := bufio.NewWriterSize(w, 1<<20)
	if err := in.write(buffered, size); err != nil {
		return err
	}
	return buffered.Flush()
}

// tenth returns the same input at a tenth of the size.
func (in *input) tenth() *input { return &input{"tenth-" + in.name, in.size / 10, in.write} }

// tenfold returns the same input at ten times the size.
func (in *input) tenfold() *input { return &input{"tenfold-" + in.name, in.size * 10, in.write} }

func gzipped(in *input) *input {
	return compressed(in, ".gz", func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil })
}

func zstandard(in *input) *input {
	return compressed(in, ".zst", func(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w) })
}

func compressed(in *input, extension string, open func(io.Writer) (io.WriteCloser, error)) *input {
	return &input{in.name + extension, in.size, func(w *bufio.Writer, size int) error {
		packer, err := open(w)
		if err != nil {
			return err
		}
		if err := in.writeTo(packer, size); err != nil {
			return err
		}
		return packer.Close()
	}}
}

// reordered returns an input with the same lines in another order.
func reordered(in *input, prefix string, reorder func(lines [][]byte)) *input {
	return &input{prefix + "-" + in.name, in.size, func(w *bufio.Writer, size int) error {
		var whole bytes.Buffer
		if err := in.writeTo(&whole, size); err != nil {
			return err
		}
		lines := bytes.SplitAfter(whole.Bytes(), []byte("\n"))
		reorder(lines)
		_, err := w.Write(bytes.Join(lines, nil))
		return err
	}}
}

func shuffle(lines [][]byte) {
	newRandom().Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
}

func newRandom() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }
