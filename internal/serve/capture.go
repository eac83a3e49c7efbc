package serve

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/semaphore"

	"github.com/cachecast/cachecast/ttl"
)

// A capture is a body that keeps a copy of what is read from it. It never makes
// its reader wait: when the copy outgrows its limit or the budget, it is dropped.
type capture struct {
	io.ReadCloser
	budget   *semaphore.Weighted // nil to keep no copy
	encoding string              // its Content-Encoding
	expected int64               // its Content-Length, or less
	mark     []byte              // if set, markedAt is when these bytes first came

	// The transport can still be reading a request after its reply has ended.
	mu       sync.Mutex
	data     []byte
	ended    bool
	markedAt ttl.Time
}

func (c *capture) Read(p []byte) (int, error) {
	// The transport reads once more after the end. By then a quick reply may have
	// made the server close the body, and that error would cut the reply off.
	if c.complete() {
		return 0, io.EOF
	}
	n, err := c.ReadCloser.Read(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ended = err == io.EOF
	if c.mark != nil && c.markedAt == 0 && bytes.Contains(p[:n], c.mark) {
		c.markedAt = ttl.At(time.Now())
	}
	if c.budget != nil && len(c.data)+n <= maxBodyBytes && c.budget.TryAcquire(int64(n)) {
		if c.data == nil {
			c.data = make([]byte, 0, min(max(c.expected, 0), smallBodyBytes))
		}
		c.data = append(c.data, p[:n]...)
	} else {
		c.drop()
	}
	return n, err
}

// complete reports whether the body was read to its end.
func (c *capture) complete() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.ended
}

func (c *capture) drop() {
	if c.budget != nil {
		c.budget.Release(int64(len(c.data)))
	}
	c.budget, c.data = nil, nil
}

// release gives the copy's bytes back to the budget.
func (c *capture) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop()
}

// decoded returns as much of the body as arrived and can be decompressed.
func (c *capture) decoded() []byte {
	c.mu.Lock()
	data := c.data
	c.mu.Unlock()
	var plain io.Reader
	var err error
	switch packed := bytes.NewReader(data); strings.ToLower(c.encoding) {
	case "", "identity":
		return data
	case "gzip":
		plain, err = gzip.NewReader(packed)
	case "deflate":
		plain, err = zlib.NewReader(packed)
	case "br":
		plain = brotli.NewReader(packed)
	case "zstd": // with one decoder it starts no goroutine, and needs no Close
		plain, err = zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxBodyBytes))
	}
	if plain == nil || err != nil {
		return nil
	}
	data, _ = io.ReadAll(io.LimitReader(plain, maxBodyBytes)) // the first part of a stream is of use
	return data
}
