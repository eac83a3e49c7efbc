package view

import (
	"fmt"
	"math"

	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

// Cells and columns, so that every table writes its numbers alike.

func text(s string) report.Cell         { return report.Cell{Text: s} }
func count(n int) report.Cell           { return report.Cell{Text: units.Count(n), Value: float64(n)} }
func percent(share float64) report.Cell { return report.Cell{Text: units.Percent(share), Value: share} }
func dollars(usd summary.USD) report.Cell {
	return report.Cell{Text: units.USD(usd), Value: float64(usd)}
}
func textColumn(title string) report.Column   { return report.Column{Title: title} }
func numberColumn(title string) report.Column { return report.Column{Title: title, Numeric: true} }
func extraColumn(title string) report.Column {
	return report.Column{Title: title, Numeric: true, Optional: true}
}
func barColumn() report.Column { return report.Column{Bar: true, Optional: true} }

func table(columns ...report.Column) report.Table { return report.Table{Columns: columns} }

// factTable is for names, each with a line of text.
func factTable() report.Table { return table(textColumn(""), textColumn("")) }

func addFact(t *report.Table, name, format string, args ...any) {
	t.Add(text(name), text(fmt.Sprintf(format, args...)))
}

// ifRows returns a table, or nothing if it has no rows.
func ifRows(t report.Table) report.Document {
	if len(t.Rows) == 0 {
		return nil
	}
	return report.Document{t}
}

func strong(row ...report.Cell) []report.Cell {
	for i := range row {
		row[i].Strong = true
	}
	return row
}

// change writes how far a value is from its base, such as "+12.5%".
func change[N ~int | ~float64](value, base N) report.Cell {
	c := report.Cell{Value: units.Ratio(value-base, base)}
	switch {
	case value == base:
		c.Text = "0.0%"
	case base == 0:
		c.Text = "new"
	default:
		c.Text = fmt.Sprintf("%+.1f%%", 100*c.Value)
		if c.Text[1:] == "0.0%" {
			c.Text = "<0.1%"
		}
	}
	return c
}

// series takes one value from each item.
func series[T any, N ~int | ~float64](name string, tone report.Tone, items []T, value func(T) N) report.Series {
	s := report.Series{Name: name, Tone: tone, Values: make([]float64, len(items))}
	for i, item := range items {
		s.Values[i] = float64(value(item))
	}
	return s
}

// shareOrGap is a gap where there is nothing to divide by.
func shareOrGap(part, whole int) float64 {
	if whole == 0 {
		return math.NaN()
	}
	return units.Ratio(part, whole)
}

// first returns at most n items.
func first[S ~[]T, T any](items S, n int) S { return items[:min(len(items), n)] }
