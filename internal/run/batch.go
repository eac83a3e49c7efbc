package run

import (
	"slices"
	"sync/atomic"

	"github.com/cachecast/cachecast/prompt"
)

// A batch is some consecutive requests that every job reads. It is small enough
// to stay in a processor's cache, however large the prompts are.
type batch struct {
	requests []prompt.Request
	expected [][]expectation // by uneditedRun; empty until that has replayed the batch
	readers  atomic.Int32    // jobs that have yet to finish with it
}

const (
	batchRequests = 128
	batchBytes    = 1 << 20
	batchCount    = 6
	// boundaryBytes is what a block costs a replay, if the batch does not hold its content.
	boundaryBytes = 64
)

// read replaces b's requests with the next, up to a number, and reports whether there may be more.
func (b *batch) read(reader Reader, most int) (more bool, err error) {
	b.requests = b.requests[:0]
	for i := range b.expected {
		b.expected[i] = b.expected[i][:0]
	}
	for bytes := 0; len(b.requests) < most && bytes < batchBytes; {
		n := len(b.requests)
		b.requests = slices.Grow(b.requests, 1)
		r := &b.requests[:n+1][n] // keeps the slices of its last use
		if ok, err := reader.Next(r); !ok || err != nil {
			return false, err
		}
		b.requests, bytes = b.requests[:n+1], bytes+weight(r)
	}
	return true, nil
}

// fitting returns how many requests a batch has room for, if resolving their
// history makes them as long as b's.
func (b *batch) fitting() int {
	items := 1
	for i := range b.requests {
		items += len(b.requests[i].Input)
	}
	return min(1+len(b.requests)*(batchBytes/boundaryBytes)/items, batchRequests)
}

// weight returns about how many bytes a request adds to a batch, and to its replay, if
// it shares no item with another. A long input is judged by its newest items.
func weight(r *prompt.Request) int {
	return boundaryBytes*len(r.Trace.IDs) + r.Tools.Weight() + r.Schema.Weight() + r.Instructions.Weight() +
		listWeight(r.Input) + listWeight(r.Response.Output)
}

func listWeight(items []*prompt.Item) (bytes int) {
	const sample = 16
	for _, item := range items[max(0, len(items)-sample):] {
		bytes += item.Weight()
	}
	return bytes * (1 + len(items)/sample)
}

// prefetch brings the newest items or the block ids of each request into this core's cache, so that the
// waits for them overlap. The caller keeps the result, or the compiler would drop the reads.
func (b *batch) prefetch() (sum int) {
	const newest, idsInLine = 4, 8
	for i := range b.requests {
		input, ids := b.requests[i].Input, b.requests[i].Trace.IDs
		for at := 0; at < len(ids); at += idsInLine {
			sum += int(ids[at])
		}
		for _, item := range input[max(0, len(input)-newest):] {
			sum += int(item.Blocks[0].Tokens)
		}
	}
	return sum
}
