package serve

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"sync"
)

// net/http writes 4 KB at a time, and a response echoes its request's tools and
// instructions: three times, in a stream. Each write is a system call that wakes
// the client, so a reply goes out in batches of this size.
const batchBytes = 64 << 10

var batches = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, batchBytes) }}

// A batchingConn is a connection whose writes a handler can hold back.
type batchingConn struct {
	*net.TCPConn
	batch *bufio.Writer // nil outside batched
}

func (c *batchingConn) Write(p []byte) (int, error) {
	if c.batch != nil {
		return c.batch.Write(p)
	}
	return c.TCPConn.Write(p)
}

type batchingListener struct{ net.Listener }

func (l batchingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if tcp, ok := conn.(*net.TCPConn); ok {
		return &batchingConn{TCPConn: tcp}, err
	}
	return conn, err
}

type connKey struct{}

func withConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, conn)
}

// batched sends what write gives to w in as few writes as it can.
func batched(w http.ResponseWriter, r *http.Request, write func()) {
	conn, ok := r.Context().Value(connKey{}).(*batchingConn)
	if !ok {
		write()
		return
	}
	batch := batches.Get().(*bufio.Writer)
	batch.Reset(conn.TCPConn)
	conn.batch = batch
	write()
	flushed := http.NewResponseController(w).Flush() == nil && batch.Flush() == nil
	conn.batch = nil
	if !flushed {
		conn.Close() // net/http may not have seen the failure
	}
	batch.Reset(nil)
	batches.Put(batch)
}
