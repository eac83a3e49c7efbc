package report

import (
	"math"
	"strings"
	"testing"
	"unicode"

	"charm.land/lipgloss/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func drawn(t require.TestingT, d Document, terminal Terminal) string {
	var b strings.Builder
	require.NoError(t, d.Text(&b, terminal))
	return b.String()
}

// awkwardText draws strings made of what means something to some format.
func awkwardText() *rapid.Generator[string] {
	pieces := rapid.SampledFrom(append(strings.Split("\\`*_[]()|~#$<>&@!-+=.:;\"' \t\n\r", ""),
		"word", "1", "12. ", "    ", "---", "```", "<img src=x>", "&amp;", "https://example.com", "www.example.com", "a@example.com",
		"\x1b[31m", "\x1b]0;title\a", "\u009b", "\u202e", "\u2028", "\u00a0", "\xff", "日本語", "é"))
	return rapid.Map(rapid.SliceOfN(pieces, 0, 12), func(all []string) string { return strings.Join(all, "") })
}

func TestATableGivesWayAsTheWindowNarrows(t *testing.T) {
	d := Document{Table{
		Columns: []Column{{Title: "cause"}, {Title: "place"}, {Title: "requests", Numeric: true, Optional: true}, {Title: "avoidable", Numeric: true}, {Bar: true, Optional: true}},
		Rows:    [][]Cell{{Cell{Text: "input_changed"}, Cell{Text: "input[0].content[0] (a timestamp)"}, Counts.cell(1926), Dollars.cell(13.46), {Value: 0.5}}},
	}}
	for _, tt := range []struct {
		name  string
		width int
		want  string
	}{
		{"all fits", 120, `
  cause          place                              requests  avoidable
  input_changed  input[0].content[0] (a timestamp)     1,926     $13.46  ████████
`},
		{"text wraps and the bar shrinks", 66, `
  cause          place                 requests  avoidable
  input_changed  input[0].content[0]      1,926     $13.46  ███
                 (a timestamp)
`},
		{"an optional column goes before the bar", 56, `
  cause          place                 avoidable
  input_changed  input[0].content[0]      $13.46  ███
                 (a timestamp)
`},
		{"the bar goes", 48, `
  cause          place                 avoidable
  input_changed  input[0].content[0]      $13.46
                 (a timestamp)
`},
		{"rows become records rather than break a word", 44, `
  input_changed                       ███
    place: input[0].content[0] (a timestamp)
    requests: 1,926  avoidable: $13.46
`},
	} {
		t.Run(tt.name, func(t *testing.T) { assert.Equal(t, tt.want[1:], drawn(t, d, Terminal{Width: tt.width})) })
	}
}

func TestAnyTableFitsAnyWindowAndKeepsItsFigures(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table := Table{Columns: []Column{{Title: "name"}, {Title: "other"}, {Title: "extra", Numeric: true, Optional: true}, {Title: "cost", Numeric: true}, {Bar: true, Optional: true}}}
		for range rapid.IntRange(1, 3).Draw(t, "rows") {
			table.Rows = append(table.Rows, []Cell{
				{Text: awkwardText().Draw(t, "name")}, {Text: awkwardText().Draw(t, "other")}, Counts.cell(1e9), Dollars.cell(1234), {Value: rapid.Float64().Draw(t, "bar")},
			})
		}
		terminal := Terminal{Width: rapid.IntRange(narrowest, widest).Draw(t, "width"), Color: rapid.Bool().Draw(t, "color")}
		out := drawn(t, Document{table}, terminal)
		for line := range strings.Lines(out) {
			assert.LessOrEqual(t, lipgloss.Width(line), terminal.Width, out)
		}
		assert.Equal(t, len(table.Rows), strings.Count(out, "$1,234.00"), out)
	})
}

func TestHyphensAtTheEdgeDoNotOverflow(t *testing.T) {
	const word = "abcdefgh---"
	for width := 1; width <= len(word); width++ {
		lines := wrapWithin(word, width)
		assert.Equal(t, word, strings.Join(lines, ""))
		for _, line := range lines {
			assert.LessOrEqual(t, len(line), width, lines)
		}
	}
}

func TestSparklines(t *testing.T) {
	assert.Equal(t, "▁ ▅█", sparkline([]float64{0, math.NaN(), 0.5, 1}, 40))
	assert.Equal(t, "▅█", sparkline([]float64{0, 1, math.NaN(), 1}, 2), "neighbours are averaged, without the gaps")
}

func TestUsersTextCannotDriveATerminal(t *testing.T) {
	assert.Equal(t, `  - a\n\x1b]0;x\a\u202e`+"\n", drawn(t, Document{List{"a\n\x1b]0;x\a\u202e"}}, Terminal{}))

	rapid.Check(t, func(t *rapid.T) {
		s := awkwardText().Draw(t, "text")
		d := Document{
			Lead(s), Heading(s), Paragraph(s), List{s}, Code(s), Sparkline{s, s, []float64{1}},
			Table{Columns: []Column{{Title: s}, {Title: s, Numeric: true}}, Rows: [][]Cell{{Cell{Text: s}, Cell{Text: s}}}},
		}
		for _, r := range drawn(t, d, Terminal{Width: rapid.IntRange(1, 200).Draw(t, "width")}) {
			assert.True(t, r == '\n' || !unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl), "%q", r)
		}
	})
}
