package redact

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/cachecast/cachecast/internal/store/record"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

var (
	errNotATrace = errors.New("not a redacted trace")
	errCutShort  = errors.New("the redacted trace is cut short; copy or redact it again")
	errDamaged   = errors.New("the redacted trace is damaged; copy or redact it again")
)

// A Reader reads a redacted trace. It must be closed.
type Reader struct {
	stream *zstd.Decoder
	in     *bufio.Reader // from stream
	key    KeyID
	merger *Merger

	decoder *record.Decoder
	parts   [][]byte // of the section
	weight  int      // of those parts

	requests int
	facts    Facts
	last     ttl.Time
	frame    []byte
}

// NewReader reads the start of a trace. The merger is nil if the trace is read alone.
func NewReader(from io.Reader, merger *Merger) (*Reader, error) {
	header := make([]byte, len(signature)+1)
	n, err := io.ReadFull(from, header)
	switch {
	case n < len(Magic) || !bytes.HasPrefix(header, []byte(Magic)):
		return nil, errNotATrace
	case err != nil:
		return nil, explain(err)
	case !bytes.HasPrefix(header, []byte(signature)):
		return nil, errors.New("the redacted trace was copied as text, which damaged it; copy it as binary")
	case header[len(signature)] < 1 || header[len(signature)] > version:
		return nil, fmt.Errorf("the redacted trace has version %d, and this release reads up to %d; upgrade cachecast",
			header[len(signature)], version)
	}
	stream, err := zstd.NewReader(from, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(windowBytes))
	if err != nil {
		return nil, err
	}
	r := &Reader{stream: stream, in: bufio.NewReader(stream), merger: merger}
	kind, err := r.readFrame()
	if err == nil && (kind != keyFrame || len(r.frame) != 8) {
		err = errDamaged
	}
	if err != nil {
		r.Close()
		return nil, explain(err)
	}
	r.key = KeyID(binary.LittleEndian.Uint64(r.frame))
	r.startSection()
	return r, nil
}

// Key identifies the key that the trace was written with.
func (r *Reader) Key() KeyID { return r.key }

// Facts returns the trace's facts, once Next has reached its end.
func (r *Reader) Facts() Facts { return r.facts }

// Close frees the reader's memory. It does not close the reader beneath.
func (r *Reader) Close() { r.stream.Close() }

// Next overwrites request with the next one, and reports whether there was one.
// Source.Line is its number in the trace. The checksum comes last, so requests
// can be trusted only once Next has returned false without an error.
func (r *Reader) Next(request *prompt.Request) (bool, error) {
	for {
		kind, err := r.readFrame()
		switch {
		case err != nil:
			return false, explain(err)
		case kind == requestFrame:
			err = r.decode(request)
			return err == nil, err
		case kind == partFrame && r.weight+len(r.frame)+partOverhead <= maxSectionBytes:
			r.parts, r.weight = append(r.parts, slices.Clone(r.frame)), r.weight+len(r.frame)+partOverhead
		case kind == sectionFrame && r.weight > 0:
			r.startSection()
		case kind == droppedFrame && r.facts.Dropped == Dropped{}:
			if !r.readDropped() {
				return false, errDamaged
			}
		case kind == sharedPrefixFrame && !r.facts.SharedPrefix.Known:
			tokens, size := binary.Uvarint(r.frame)
			if size <= 0 || size < len(r.frame) || tokens > prompt.MaxTokens {
				return false, errDamaged
			}
			r.facts.SharedPrefix = prompt.Known(int(tokens))
		case kind == endFrame:
			return false, r.finish()
		default:
			return false, errDamaged
		}
	}
}

// readDropped reads a droppedFrame, and reports whether it is sound.
func (r *Reader) readDropped() bool {
	const most = 1 << 40 // so that the counts of many traces can be added
	rest := r.frame
	for _, count := range [...]*int{&r.facts.Dropped.Duplicates, &r.facts.Dropped.Invalid} {
		n, size := binary.Uvarint(rest)
		if size <= 0 || n > most {
			return false
		}
		*count, rest = int(n), rest[size:]
	}
	return len(rest) == 0 && r.facts.Dropped != Dropped{}
}

func (r *Reader) startSection() {
	r.decoder, r.parts, r.weight = record.NewDecoder(r.part), nil, 0
	r.decoder.Restore = r.restoreItem
}

func (r *Reader) part(ref uint64) ([]byte, error) {
	if ref-1 >= uint64(len(r.parts)) {
		return nil, errDamaged
	}
	return r.parts[ref-1], nil
}

// restoreItem turns an item's sketches into token hashes, and checks it.
func (r *Reader) restoreItem(item *prompt.Item) error {
	room := prompt.MaxTokens
	for i := range item.Blocks {
		b := &item.Blocks[i]
		hashes, runs, ok := restoreHashes([]byte(b.TokenHashes), room)
		if !ok || b.Text != "" {
			return errDamaged
		}
		upgrade(b, b.TokenHashes[:len(b.TokenHashes)-len(runs)])
		b.TokenHashes, room = string(hashes), room-len(hashes)/wordBytes
		r.merger.add(b.ID, runs)
	}
	if !soundItem(item) {
		return errDamaged
	}
	item.Seal()
	return nil
}

func (r *Reader) readFrame() (frameKind, error) {
	kind, err := r.in.ReadByte()
	if err != nil {
		return 0, err
	}
	size, err := binary.ReadUvarint(r.in)
	if err != nil {
		return 0, err
	}
	if size > maxFrameBytes {
		return 0, errDamaged
	}
	r.frame = slices.Grow(r.frame[:0], int(size))[:size]
	_, err = io.ReadFull(r.in, r.frame)
	return frameKind(kind), err
}

func (r *Reader) decode(request *prompt.Request) error {
	step, size := binary.Varint(r.frame)
	r.last += ttl.Time(step)
	if size <= 0 || r.decoder.Decode(r.frame[size:], r.last, request) != nil || !sound(request) {
		return errDamaged
	}
	r.requests++
	request.Source.Line = r.requests
	return nil
}

// finish checks the end frame, and has the stream verify its checksum.
func (r *Reader) finish() error {
	if !bytes.Equal(r.frame, binary.AppendUvarint(nil, uint64(r.requests))) {
		return errDamaged
	}
	switch _, err := r.in.ReadByte(); {
	case errors.Is(err, io.EOF):
		return nil
	case err == nil, errors.Is(err, zstd.ErrMagicMismatch):
		return errors.New("more follows the end of the redacted trace; to merge traces, name each file")
	default:
		return explain(err)
	}
}

// explain words an error from beneath the frames.
func explain(err error) error {
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errCutShort
	case errors.Is(err, errDamaged):
		return err
	}
	return fmt.Errorf("%w (%w)", errDamaged, err)
}
