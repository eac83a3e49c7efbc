package redact

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/cachecast/cachecast/internal/store/record"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// Options say how to redact.
type Options struct {
	Key *Key
	// Labels names the labels to keep, as they are. The others are dropped.
	Labels []string
	// Cuts should hold every request of the log. Without a request's cuts, its
	// logged model is replayed only as closely as any other.
	Cuts Cuts
	Facts
}

// A Writer writes a redacted trace. The same requests and options give the same bytes.
type Writer struct {
	scrubber
	stream *zstd.Encoder
	out    *bufio.Writer // to stream
	err    error         // the first

	encoder *record.Encoder
	refs    map[prompt.Hash]uint64 // of the section's parts, by their hash
	weight  int                    // of those parts
	limit   int                    // for weight

	requests uint64
	last     ttl.Time
	frame    []byte
}

// NewWriter begins a trace, which is whole only after Close.
func NewWriter(to io.Writer, o Options) (*Writer, error) {
	if _, err := to.Write(append([]byte(signature), version)); err != nil {
		return nil, err
	}
	stream, err := zstd.NewWriter(to,
		zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithWindowSize(windowBytes), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	w := &Writer{Options: o, stream: stream, out: bufio.NewWriter(stream), limit: sectionBytes}
	w.write(keyFrame, binary.LittleEndian.AppendUint64(nil, uint64(o.Key.id())))
	w.startSection()
	return w, nil
}

// Add redacts and writes a request as it was parsed, with its history not
// resolved. Requests come in time order. It neither keeps nor changes r.
func (w *Writer) Add(r *prompt.Request) error {
	w.require(sound(r))
	if w.err == nil {
		w.add(r)
	}
	if errors.Is(w.err, errPastLimits) {
		return fmt.Errorf("%s: %w", r.Source, w.err)
	}
	return w.err
}

func (w *Writer) add(r *prompt.Request) {
	if w.weight > w.limit {
		w.write(sectionFrame, nil)
		w.startSection()
	}
	w.frame = w.encoder.Append(binary.AppendVarint(w.frame[:0], int64(r.Time-w.last)), w.request(r))
	w.write(requestFrame, w.frame)
	w.requests, w.last = w.requests+1, r.Time
}

// Close ends the trace. It does not close the writer beneath.
func (w *Writer) Close() error {
	if d := w.Dropped; d != (Dropped{}) {
		w.write(droppedFrame, binary.AppendUvarint(binary.AppendUvarint(nil, uint64(d.Duplicates)), uint64(d.Invalid)))
	}
	if w.SharedPrefix.Known {
		w.write(sharedPrefixFrame, binary.AppendUvarint(nil, uint64(w.SharedPrefix.N)))
	}
	w.write(endFrame, binary.AppendUvarint(nil, w.requests))
	if w.err == nil {
		w.err = w.out.Flush()
	}
	if w.err == nil {
		w.err = w.stream.Close()
	}
	return w.err
}

func (w *Writer) startSection() {
	w.encoder, w.refs, w.weight = record.NewEncoder(w.put), map[prompt.Hash]uint64{}, 0
	w.encoder.Rewrite = func(item *prompt.Item) *prompt.Item {
		w.require(soundItem(item))
		return w.item(item)
	}
}

func (w *Writer) put(part []byte) uint64 {
	hash := prompt.HashBytes(part)
	if w.refs[hash] == 0 {
		w.weight += len(part) + partOverhead
		w.write(partFrame, part)
		w.refs[hash] = uint64(len(w.refs) + 1)
	}
	return w.refs[hash]
}

var errPastLimits = errors.New("a size, count or time of the request is past the limits of a redacted trace")

func (w *Writer) require(withinLimits bool) {
	if !withinLimits && w.err == nil {
		w.err = errPastLimits
	}
}

func (w *Writer) write(kind frameKind, content []byte) {
	w.require(len(content) <= maxFrameBytes && w.weight <= maxSectionBytes)
	if w.err != nil {
		return
	}
	header := binary.AppendUvarint(append(w.out.AvailableBuffer(), byte(kind)), uint64(len(content)))
	_, _ = w.out.Write(header) // the next write repeats an error
	_, w.err = w.out.Write(content)
}
