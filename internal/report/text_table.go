package report

import (
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
)

// Widths, in columns of a terminal.
const (
	widestBar    = 16
	narrowestBar = 6
	roomyText    = 20 // optional columns go before text is wrapped any tighter
	tightText    = 12 // a table becomes records before text is wrapped any tighter
	longestWord  = 30 // that is kept whole
)

// A span is the widths that one column could have.
type span struct{ least, roomy, most int }

func (t Terminal) table(table Table) (lines []string) {
	rows := table.Rows
	if table.hasHeader() {
		header := make([]Cell, len(table.Columns))
		for i, c := range table.Columns {
			header[i].Text = c.Title
		}
		rows = slices.Insert(slices.Clone(rows), 0, header)
	}
	widths, ok := t.fit(table.Columns, rows)
	if !ok {
		return t.records(table)
	}
	for r, row := range rows {
		cells, height := make([][]string, len(row)), 1
		for i, cell := range row {
			cells[i] = t.cell(cell, table.Columns[i], widths[i], r == 0 && table.hasHeader())
			height = max(height, len(cells[i]))
		}
		for line := range height {
			var parts []string
			for i, cell := range cells {
				if line < len(cell) {
					parts = append(parts, cell[line])
				} else if widths[i] > 0 {
					parts = append(parts, strings.Repeat(" ", widths[i]))
				}
			}
			lines = append(lines, indent+strings.Join(parts, gutter))
		}
	}
	return lines
}

func (t Terminal) measure(column Column, i int, rows [][]Cell) span {
	if column.Bar {
		return span{narrowestBar, narrowestBar, widestBar}
	}
	var most, word int
	for _, row := range rows {
		if i < len(row) {
			text := OneLine(row[i].Text)
			most = max(most, min(t.Width, lipgloss.Width(text)))
			for w := range strings.SplitSeq(text, " ") {
				word = max(word, min(longestWord, lipgloss.Width(w)))
			}
		}
	}
	if column.Numeric {
		return span{most, most, most}
	}
	return span{min(most, max(word, tightText)), min(most, max(word, roomyText)), most}
}

// fit returns each column's width, which is 0 for one that has to go. It fails if
// the columns that must stay are too wide for the window.
func (t Terminal) fit(columns []Column, rows [][]Cell) (widths []int, ok bool) {
	spans := make([]span, len(columns))
	for i, c := range columns {
		spans[i] = t.measure(c, i, rows)
	}
	tooWide := func(width func(span) int) bool {
		total := len(indent) - len(gutter)
		for _, s := range spans {
			if s.most > 0 {
				total += width(s) + len(gutter)
			}
		}
		return total > t.Width
	}
	for _, bars := range []bool{false, true} {
		for i, c := range slices.Backward(columns) {
			if c.Optional && c.Bar == bars && tooWide(func(s span) int { return s.roomy }) {
				spans[i] = span{}
			}
		}
	}
	if tooWide(func(s span) int { return s.least }) {
		return nil, false
	}
	for tooWide(func(s span) int { return s.most }) {
		loosest := &spans[0]
		for i, s := range spans {
			if s.most-s.least >= loosest.most-loosest.least {
				loosest = &spans[i]
			}
		}
		loosest.most--
	}
	for _, s := range spans {
		widths = append(widths, s.most)
	}
	return widths, true
}

// cell returns a cell's lines, padded to width.
func (t Terminal) cell(c Cell, column Column, width int, header bool) []string {
	if width == 0 {
		return nil
	}
	lines := wrapWithin(c.Text, width)
	for i, line := range lines {
		switch {
		case header:
			line = t.style(faintStyle, line)
		case column.Bar:
			line = t.style(markStyle, bar(c.Value, width))
		case c.Strong:
			line = t.style(boldStyle, line)
		}
		padding := strings.Repeat(" ", max(0, width-lipgloss.Width(line)))
		lines[i] = line + padding
		if column.Numeric {
			lines[i] = padding + line
		}
	}
	return lines
}

// records draws a table that is too wide as a short paragraph for each row: its
// first cell and its bar, and below them the other cells with their titles.
func (t Terminal) records(table Table) (lines []string) {
	for _, row := range table.Rows {
		if len(row) == 0 {
			continue
		}
		head := t.styled(boldStyle, wrapWithin(row[0].Text, t.Width-len(indent+gutter)-narrowestBar))
		var fields []string
		for i, cell := range row[1:] {
			switch column := table.Columns[i+1]; {
			case column.Bar:
				padding := strings.Repeat(" ", max(1, t.Width-len(indent)-narrowestBar-lipgloss.Width(head[0])))
				head[0] += padding + t.style(markStyle, bar(cell.Value, narrowestBar))
			case cell.Text != "" && column.Title != "":
				fields = append(fields, column.Title+": "+cell.Text)
			case cell.Text != "":
				fields = append(fields, cell.Text)
			}
		}
		lines = append(lines, hang(indent, head)...)
		lines = append(lines, hang(indent+indent, pack(fields, t.Width-len(indent+indent)))...)
	}
	return lines
}

// pack puts as many whole fields on each line as fit.
func pack(fields []string, width int) (lines []string) {
	for _, field := range fields {
		field = OneLine(field)
		if last := len(lines) - 1; last >= 0 && lipgloss.Width(lines[last]+gutter+field) <= width {
			lines[last] += gutter + field
		} else {
			lines = append(lines, wrapWithin(field, width)...)
		}
	}
	return lines
}

// wrapWithin is like wrap, but also breaks a word that is wider than a line.
func wrapWithin(text string, width int) (lines []string) {
	for _, line := range Wrap(text, width) {
		if lipgloss.Width(line) > width {
			// The first prefers hyphens, but can leave some past the edge.
			line = ansi.Hardwrap(lipgloss.Wrap(line, width, ""), width, true)
		}
		lines = append(lines, strings.Split(line, "\n")...)
	}
	return lines
}
