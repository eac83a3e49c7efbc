// Package report is the document model, and draws a document as text, Markdown or
// HTML. It knows no command.
package report

import "slices"

// A Document is a report, from top to bottom. All its strings are plain text:
// each format escapes them, so they may hold anything that a user wrote.
type Document []Block

// A Block is a Lead, Heading, Paragraph, List, Code, Table or Sparkline; one that only
// a page shows: a Chart, Tiles, Panel or Byline; or more blocks: a Document or Verbose.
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

// Select returns the document as one flat list, with its Verbose blocks or without them.
func (d Document) Select(verbose bool) (flat Document) {
	for _, block := range d {
		switch more := block.(type) {
		case Document:
			flat = append(flat, more.Select(verbose)...)
		case Verbose:
			if verbose {
				flat = append(flat, Document(more).Select(true)...)
			}
		default:
			flat = append(flat, block)
		}
	}
	return flat
}

// Add appends blocks to the document.
func (d *Document) Add(blocks ...Block) { *d = append(*d, blocks...) }

// A Table is rows of cells under columns. If no column has a title, there is no header.
type Table struct {
	Columns []Column
	Rows    [][]Cell
}

// Add appends a row.
func (t *Table) Add(cells ...Cell) { t.Rows = append(t.Rows, cells) }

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

func (Document) block()  {}
func (Verbose) block()   {}
func (Lead) block()      {}
func (Heading) block()   {}
func (Paragraph) block() {}
func (List) block()      {}
func (Code) block()      {}
func (Table) block()     {}
func (Sparkline) block() {}

func (t Table) hasHeader() bool {
	return slices.ContainsFunc(t.Columns, func(c Column) bool { return c.Title != "" })
}
