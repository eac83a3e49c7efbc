// Package report is the document model, and draws a document as text, Markdown or
// HTML. It knows no command.
package report

// A Document is a report, from top to bottom. All its strings are plain text:
// each format escapes them, so they may hold anything that a user wrote.
type Document []Block

// A Block is a Lead, Heading, Paragraph, List, Code, Table, Sparkline or Verbose,
// or one that only a page shows: a Chart, Tiles, Panel or Byline.
type Block interface{ block() }

// A Lead is the verdict, in one sentence.
type Lead string

// A Heading opens a section.
type Heading string

// A Paragraph is running text.
type Paragraph string

// A List is some short points.
type List []string

// Code is shown as it is, and never wrapped.
type Code string

// Verbose holds blocks that do not change the conclusion. [Document.Select]
// keeps or drops them.
type Verbose []Block

// Select returns the document with its Verbose blocks in place, or without them.
func (d Document) Select(verbose bool) Document {
	var selected Document
	for _, block := range d {
		if more, ok := block.(Verbose); !ok {
			selected = append(selected, block)
		} else if verbose {
			selected = append(selected, Document(more).Select(true)...)
		}
	}
	return selected
}

// A Table is rows of cells under columns. If no column has a title, there is no header.
type Table struct {
	Columns []Column
	Rows    [][]Cell
}

// A Column is one column of a Table.
type Column struct {
	Title string
	// Numeric columns are set flush right, and sort by Cell.Value.
	Numeric bool
	// An Ordered column, such as one of times, is text that sorts by Cell.Value.
	Ordered bool
	// A Bar column draws Cell.Value, from 0 to 1, in place of text.
	Bar bool
	// An Optional column gives way on a phone, and in a narrow terminal: last
	// first, and bars after the rest.
	Optional bool
}

// A Cell is one value in a Table.
type Cell struct {
	Text   string
	Value  float64
	Strong bool
	// Tone, if set, colours a bar on a page.
	Tone Tone
}

// A Sparkline is a small curve of values from 0 to 1. NaN is a gap. HTML leaves
// it out, for a Chart to take its place.
type Sparkline struct {
	Title, Caption string
	Values         []float64
}

func (Verbose) block()   {}
func (Lead) block()      {}
func (Heading) block()   {}
func (Paragraph) block() {}
func (List) block()      {}
func (Code) block()      {}
func (Table) block()     {}
func (Sparkline) block() {}

func (t Table) hasHeader() bool {
	for _, c := range t.Columns {
		if c.Title != "" {
			return true
		}
	}
	return false
}
