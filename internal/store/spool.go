package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
)

const (
	spoolBudget = 4 << 20   // bytes that a spool holds before it takes a file
	spoolTail   = 256 << 10 // bytes that it then gathers for one write
	sizeBytes   = 4         // ahead of each frame, holding the frame's size
)

var errClosed = errors.New("the store of requests is closed")

// A spool is an append-only run of bytes, in memory while it is small and then
// in a private temporary file. It is safe for concurrent use.
type spool struct {
	mu      sync.RWMutex
	budget  int // for tail
	file    *os.File
	named   bool   // the file could not be unlinked while open
	written int64  // bytes in file
	tail    []byte // the bytes after those
	err     error  // the first failure, after which nothing is appended
}

// append adds pieces end to end, and returns the offset of the first.
func (s *spool) append(pieces ...[]byte) (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	offset := s.written + int64(len(s.tail))
	for _, piece := range pieces {
		if s.err != nil {
			break
		}
		size := len(s.tail) + len(piece)
		if size > s.budget {
			s.err = s.flush(piece)
			continue
		}
		if size > cap(s.tail) {
			s.tail = slices.Grow(s.tail, min(2*size, s.budget)-len(s.tail))
		}
		s.tail = append(s.tail, piece...)
	}
	return offset, s.err
}

// flush writes the tail and one more piece to the file.
func (s *spool) flush(piece []byte) (err error) {
	pieces := [...][]byte{s.tail, piece}
	s.tail = s.tail[:0]
	if s.file == nil {
		s.tail, s.budget = nil, min(s.budget, spoolTail)
		s.file, err = os.CreateTemp("", "cachecast-")
		if err != nil {
			return diskError(err)
		}
		// Without a name, the file goes with the process however that ends.
		s.named = os.Remove(s.file.Name()) != nil
	}
	for _, p := range pieces {
		if _, err := s.file.Write(p); err != nil {
			return diskError(err)
		}
		s.written += int64(len(p))
	}
	return nil
}

func diskError(err error) error {
	return fmt.Errorf("a long log needs a temporary file: %w; set TMPDIR (TMP on Windows) to a folder with room", err)
}

// readAt fills buf from offset on, as far as the spool goes, and returns what it filled.
func (s *spool) readAt(buf []byte, offset int64) ([]byte, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.err != nil {
		return nil, s.err
	}
	n := int(max(0, min(int64(len(buf)), s.written-offset)))
	if n > 0 {
		if _, err := s.file.ReadAt(buf[:n], offset); err != nil {
			return nil, fmt.Errorf("reading a temporary file: %w", err)
		}
	}
	if from := offset + int64(n) - s.written; from >= 0 && from < int64(len(s.tail)) {
		n += copy(buf[n:], s.tail[from:])
	}
	return buf[:n], nil
}

func (s *spool) failure() error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.err
}

func (s *spool) close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil {
		err = s.file.Close()
		if s.named {
			err = errors.Join(err, os.Remove(s.file.Name()))
		}
	}
	s.file, s.tail, s.err = nil, nil, errClosed
	return err
}

// A window reads a spool's frames through a buffer. A frame is its size, in
// sizeBytes, and then its bytes.
type window struct {
	spool *spool
	start int64 // the offset of buf in the spool
	buf   []byte
}

// buffered returns the frame at offset, or nil if the buffer lacks any of it.
func (w *window) buffered(offset int64) []byte {
	if at := offset - w.start; at >= 0 && at+sizeBytes <= int64(len(w.buf)) {
		rest := w.buf[at+sizeBytes:]
		if size := int(binary.LittleEndian.Uint32(w.buf[at:])); size <= len(rest) {
			return rest[:size]
		}
	}
	return nil
}

// frame returns the frame at offset, which is valid until the next call. If it
// has to read, it reads at least ahead bytes.
func (w *window) frame(offset int64, ahead int) ([]byte, error) {
	if frame := w.buffered(offset); frame != nil {
		return frame, nil
	}
	if err := w.fill(offset, ahead); err != nil {
		return nil, err
	}
	if size := sizeBytes + int(binary.LittleEndian.Uint32(w.buf)); size > len(w.buf) {
		if err := w.fill(offset, size); err != nil {
			return nil, err
		}
	}
	return w.buffered(offset), nil
}

func (w *window) fill(offset int64, size int) (err error) {
	if cap(w.buf) < size || cap(w.buf) > max(mostAhead, 4*size) {
		w.buf = make([]byte, size)
	}
	w.start = offset
	w.buf, err = w.spool.readAt(w.buf[:size], offset)
	return err
}
