package report

import (
	"math"
	"slices"

	"github.com/cachecast/cachecast/internal/units"
)

// A Chart draws series of values over the same labels. Only HTML shows it, so
// what a terminal needs must be in a Table too.
type Chart struct {
	Title string
	// Caption says what the chart shows, and stands in for it in a screen reader.
	Caption string
	Kind    ChartKind
	Unit    Unit
	// Axis says what the Labels are, such as "time (UTC)".
	Axis   string
	Labels []string
	Series []Series
	Marks  []Mark
	// Overall, if the Labels divide one whole, names its figure, such as "Total".
	Overall string
	// A Wide chart has a row to itself. Others share one where there is room.
	Wide bool
}

// A ChartKind is a way to draw a Chart.
type ChartKind string

// The kinds of chart.
const (
	Lines   ChartKind = "lines"
	Columns ChartKind = "columns" // stacked, left to right
	Bars    ChartKind = "bars"    // stacked, top to bottom, for long labels
)

// A Unit says how a Chart's values are written.
type Unit string

// The units.
const (
	Counts  Unit = "count"
	Dollars Unit = "usd"
	Shares  Unit = "share" // from 0 to 1
)

// A Series has a value for each of a Chart's labels. NaN is a gap.
type Series struct {
	Name    string
	Values  []float64
	Overall float64 // see Chart.Overall
	// Tone may be left out, to take the palette's colours in order.
	Tone Tone
}

// A Tone is a colour of the palette, named for what it means on every chart.
type Tone string

// The tones.
const (
	ToneRead     Tone = "read"
	ToneWrite30m Tone = "write30m"
	ToneWrite12h Tone = "write12h"
	ToneOrdinary Tone = "ordinary"
	ToneOutput   Tone = "output"
)

// Palette holds the tones in the order in which series take them.
var Palette = []Tone{ToneRead, ToneWrite30m, ToneOutput, ToneWrite12h, ToneOrdinary}

// A Mark is a labelled line at a value or, if Between, among the labels: 1.5 is
// between the second and the third.
type Mark struct {
	Label   string  `json:"label"`
	At      float64 `json:"at"`
	Between bool    `json:"between"`
}

// Tiles are a page's key figures. Only HTML shows them.
type Tiles []Tile

// A Tile is one figure, with a few words that qualify it.
type Tile struct{ Label, Value, Note string }

func (Chart) block() {}
func (Tiles) block() {}

// table returns the chart's values, as its text alternative. It leaves out labels
// that have none.
func (c Chart) table() tableView {
	t := tableView{Columns: []Column{{Title: c.Axis, Ordered: c.Kind != Bars}}}
	for _, s := range c.Series {
		t.Columns = append(t.Columns, Column{Title: s.Name, Numeric: true})
	}
	for i, label := range c.Labels {
		hasValue := func(s Series) bool { return !math.IsNaN(s.Values[i]) && (s.Values[i] != 0 || c.Unit == Shares) }
		if c.Overall != "" && !slices.ContainsFunc(c.Series, hasValue) {
			continue
		}
		row := []Cell{{Text: label, Value: float64(i)}}
		for _, s := range c.Series {
			row = append(row, c.Unit.cell(s.Values[i]))
		}
		t.Add(row...)
	}
	if c.Overall != "" {
		t.Foot = []Cell{{Text: c.Overall}}
		for _, s := range c.Series {
			t.Foot = append(t.Foot, c.Unit.cell(s.Overall))
		}
	}
	return t
}

func (u Unit) cell(value float64) Cell {
	switch {
	case math.IsNaN(value):
		return Cell{}
	case u == Dollars:
		return Cell{Text: units.USD(value), Value: value}
	case u == Shares:
		return Cell{Text: units.Percent(value), Value: value}
	}
	return Cell{Text: units.Count(int(math.Round(value))), Value: math.Round(value)}
}
