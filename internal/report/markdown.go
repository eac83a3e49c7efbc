package report

import (
	"io"
	"regexp"
	"strings"
)

// markup escapes whatever GitHub would read as formatting, HTML, math or a link.
// An invisible joiner after @ keeps a label from notifying anyone.
var markup = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", `*`, `\*`, `_`, `\_`, `[`, `\[`, `]`, `\]`, `|`, `\|`, `~`, `\~`, `#`, `\#`, `$`, `\$`,
	`<`, `&lt;`, `>`, `&gt;`, `&`, `&amp;`, `@`, `@&#8288;`, `://`, `:&#8288;//`, `www.`, `www&#8288;.`,
)

// listOrRule matches the start of a line that would open a list or draw a rule.
var listOrRule = regexp.MustCompile(`^(\d+[.)](\s|$)|[-+](\s|$)|--)`)

// markdownText escapes text for use within a line. Space at its ends would undo
// the emphasis around it, or indent it as code.
func markdownText(s string) string { return markup.Replace(strings.TrimSpace(OneLine(s))) }

// markdownLine is like markdownText, for text that starts a line.
func markdownLine(s string) string {
	s = markdownText(s)
	if listOrRule.MatchString(s) {
		mark := strings.IndexAny(s, ".)-+")
		return s[:mark] + `\` + s[mark:]
	}
	return s
}

// Markdown writes the document as GitHub-flavoured Markdown.
func (d Document) Markdown(w io.Writer) error {
	var blocks []string
	for _, block := range d.Select(false) {
		if drawn := markdownBlock(block); drawn != "" {
			blocks = append(blocks, drawn)
		}
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n\n")+"\n")
	return err
}

func markdownBlock(block Block) string {
	switch b := block.(type) {
	case Lead:
		return "**" + markdownText(string(b)) + "**"
	case Heading:
		return "### " + markdownText(string(b))
	case Paragraph:
		return markdownLine(string(b))
	case List:
		points := make([]string, len(b))
		for i, point := range b {
			points[i] = "- " + markdownLine(point)
		}
		return strings.Join(points, "\n")
	case Code:
		fence := "```"
		for strings.Contains(string(b), fence) {
			fence += "`"
		}
		return fence + "\n" + Printable(strings.TrimRight(string(b), "\n")) + "\n" + fence
	case Table:
		return markdownTable(b)
	case Sparkline:
		return markdownLine(b.Title) + " `" + sparkline(b.Values, 40) + "` " + markdownText(b.Caption)
	}
	return ""
}

func markdownTable(t Table) string {
	var header, rule string
	for _, c := range t.Columns {
		switch {
		case c.Bar:
		case c.Numeric:
			header, rule = header+"| "+markdownText(c.Title)+" ", rule+"|--:"
		default:
			header, rule = header+"| "+markdownText(c.Title)+" ", rule+"|---"
		}
	}
	lines := []string{header + "|", rule + "|"}
	for _, row := range t.Rows {
		var line strings.Builder
		for i, cell := range row {
			if s := markdownText(cell.Text); cell.Strong && s != "" {
				line.WriteString("| **" + s + "** ")
			} else if !t.Columns[i].Bar {
				line.WriteString("| " + s + " ")
			}
		}
		lines = append(lines, line.String()+"|")
	}
	return strings.Join(lines, "\n")
}
