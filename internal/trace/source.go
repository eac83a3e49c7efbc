package trace

import (
	"bufio"
	"bytes"
	"io"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/cachecast/cachecast/internal/trace/format"
)

// A source cuts a file's text into records.
type source interface {
	// next fills c with one or more records. After the last it returns io.EOF or
	// a failure, as often as it is called.
	next(c *chunk) error
	// lines returns how many lines it has passed.
	lines() int
}

func newSource(text *bufio.Reader, l limits, fields *format.FieldMap) source {
	// Spreadsheets on a Mac may end lines with a carriage return alone.
	if start, _ := text.Peek(text.Size()); bytes.Count(start, []byte{'\r'}) > 1 && !bytes.ContainsRune(start, '\n') {
		text = bufio.NewReaderSize(transform.NewReader(text, runes.Map(returnAsNewline)), peekBytes)
	}
	t := &tableSource{text: io.LimitedReader{R: text}, limits: l}
	t.table = format.NewTable(text, &t.text, fields)
	if t.table == nil {
		return &splitter{text: text, limits: l}
	}
	return t
}

func returnAsNewline(c rune) rune {
	if c == '\r' {
		return '\n'
	}
	return c
}

// A tableSource gives the rows of a CSV file.
type tableSource struct {
	table  *format.Table
	text   io.LimitedReader // bounds a row, as one whose quote is never closed takes the rest of the file
	limits limits
	line   int
	err    error
}

func (t *tableSource) lines() int { return t.line }

func (t *tableSource) next(c *chunk) error {
	c.data, c.content = c.data[:0], content{records: c.records[:0]}
	c.reserve(t.limits.chunk)
	// A row without data takes memory too.
	for t.err == nil && len(c.data)+rowBytes*len(c.records) < t.limits.chunk {
		var record format.Record
		t.text.N = int64(t.limits.record)
		record, c.data, t.err = t.table.Next(c.data)
		if t.text.N == 0 {
			t.err = t.limits.exceeded()
		}
		if t.err == nil {
			c.records, t.line = append(c.records, record), record.Line
		}
	}
	if len(c.records) > 0 {
		return nil
	}
	return t.err
}

const rowBytes = 100
