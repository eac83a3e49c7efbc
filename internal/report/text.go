package report

import (
	"io"
	"math"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
)

// A Terminal says how text will be shown. The zero value suits a file or a pipe.
type Terminal struct {
	Width int // columns
	Color bool
}

const (
	widest    = 100 // columns, for a file or a wide window
	narrowest = 30
	indent    = "  "
	gutter    = "  "
)

var (
	boldStyle  = lipgloss.NewStyle().Bold(true)
	faintStyle = lipgloss.NewStyle().Faint(true)
	markStyle  = lipgloss.NewStyle().Foreground(lipgloss.Blue)
)

// Text writes the document for a terminal or a plain file.
func (d Document) Text(w io.Writer, t Terminal) error {
	if t.Width <= 0 {
		t.Width = widest
	}
	t.Width = min(widest, max(narrowest, t.Width))
	d = d.Select(false)
	var lines []string
	for i, block := range d {
		drawn := t.draw(block)
		if len(drawn) > 0 && i > 0 && spaced(d[i-1], block) {
			lines = append(lines, "")
		}
		lines = append(lines, drawn...)
	}
	for _, line := range lines {
		if _, err := io.WriteString(w, strings.TrimRight(line, " ")+"\n"); err != nil {
			return err
		}
	}
	return nil
}

// spaced reports whether a blank line parts two blocks. A heading holds on to
// what follows it, and points and their code run on.
func spaced(before, after Block) bool {
	point := func(b Block) bool {
		_, list := b.(List)
		_, code := b.(Code)
		return list || code
	}
	_, heading := before.(Heading)
	return !heading && (!point(before) || !point(after))
}

func (t Terminal) draw(block Block) (lines []string) {
	switch b := block.(type) {
	case Lead:
		return t.styled(boldStyle, Wrap(string(b), t.Width))
	case Heading:
		return t.styled(boldStyle, Wrap(string(b), t.Width))
	case Paragraph:
		return Wrap(string(b), t.Width)
	case List:
		for _, point := range b {
			lines = append(lines, hang(indent+"- ", Wrap(point, t.Width-len(indent)-2))...)
		}
	case Code:
		return hang(indent+indent, strings.Split(Printable(strings.TrimRight(string(b), "\n")), "\n"))
	case Table:
		return t.table(b)
	case Sparkline:
		title := OneLine(b.Title) + gutter
		curve := sparkline(b.Values, min(40, t.Width-len(indent)-lipgloss.Width(title)))
		line := indent + title + t.style(markStyle, curve)
		if lipgloss.Width(line+gutter+b.Caption) <= t.Width {
			return []string{line + gutter + OneLine(b.Caption)}
		}
		return append([]string{line}, hang(indent, Wrap(b.Caption, t.Width-len(indent)))...)
	}
	return lines
}

func (t Terminal) style(s lipgloss.Style, text string) string {
	if !t.Color || text == "" {
		return text
	}
	return s.Render(text)
}

func (t Terminal) styled(s lipgloss.Style, lines []string) []string {
	for i := range lines {
		lines[i] = t.style(s, lines[i])
	}
	return lines
}

// Wrap breaks text at spaces only, so that flags and paths can be copied.
func Wrap(text string, width int) []string {
	lines, used := []string{""}, 0
	for i, word := range strings.Split(OneLine(text), " ") {
		size := lipgloss.Width(word)
		switch {
		case i == 0:
			lines[0], used = word, size
		case used+1+size > width:
			lines, used = append(lines, word), size
		default:
			lines[len(lines)-1] += " " + word
			used += 1 + size
		}
	}
	return lines
}

// hang puts a prefix before the first line, and as many spaces before the rest.
func hang(prefix string, lines []string) []string {
	for i := range lines {
		lines[i], prefix = prefix+lines[i], strings.Repeat(" ", len(prefix))
	}
	return lines
}

// bar draws a share of width, in eighths of a column.
func bar(share float64, width int) string {
	if !(share > 0) {
		return ""
	}
	eighths := int(math.Ceil(min(1, share) * float64(8*width)))
	return strings.Repeat("█", eighths/8) + [...]string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}

// sparkline draws values in at most width columns, averaging neighbours to fit.
func sparkline(values []float64, width int) string {
	levels := []rune("▁▂▃▄▅▆▇█")
	var b strings.Builder
	for chunk := range slices.Chunk(values, max(1, (len(values)+width-1)/max(1, width))) {
		sum, n := 0.0, 0.0
		for _, v := range chunk {
			if !math.IsNaN(v) {
				sum, n = sum+min(1, max(0, v)), n+1
			}
		}
		if n == 0 {
			b.WriteByte(' ')
		} else {
			b.WriteRune(levels[int(math.Round(sum/n*float64(len(levels)-1)))])
		}
	}
	return b.String()
}
