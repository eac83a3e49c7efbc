package report

import (
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"pgregory.net/rapid"
)

var tag = regexp.MustCompile(`<[^>]*>`)

// rendered reads a document's Markdown as GitHub does, and returns its tags and its visible text.
func rendered(t require.TestingT, d Document) (tags, visible string) {
	var source, page strings.Builder
	require.NoError(t, d.Markdown(&source))
	require.NoError(t, goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert([]byte(source.String()), &page))
	visible = html.UnescapeString(tag.ReplaceAllString(page.String(), ""))
	return strings.Join(tag.FindAllString(page.String(), -1), ""), strings.TrimSpace(strings.ReplaceAll(visible, "\u2060", ""))
}

func TestUsersTextStaysTextInMarkdown(t *testing.T) {
	for name, in := range map[string]func(string) Block{
		"lead":      func(s string) Block { return Lead(s) },
		"heading":   func(s string) Block { return Heading(s) },
		"paragraph": func(s string) Block { return Paragraph(s) },
		"list":      func(s string) Block { return List{s} },
		"code":      func(s string) Block { return Code(OneLine(s)) },
		"cell":      func(s string) Block { return Table{Columns: []Column{{}}, Rows: [][]Cell{{Cell{Text: s}}}} },
		"bold cell": func(s string) Block { return Table{Columns: []Column{{}}, Rows: [][]Cell{{{Text: s, Strong: true}}}} },
	} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			s := awkwardText().Filter(func(s string) bool { return strings.TrimSpace(s) != "" }).Draw(t, "text")
			plainTags, _ := rendered(t, Document{in("plain")})
			tags, visible := rendered(t, Document{in(s)})
			assert.Equal(t, plainTags, tags)
			assert.Equal(t, strings.TrimSpace(OneLine(s)), visible)
		}))
	}
}

func TestMarkdownNotifiesNobodyAndHasNoMath(t *testing.T) {
	assert.Equal(t, `@&#8288;all from \$1 to \$2`, markdownText("@all from $1 to $2"))
}

func TestControlsAreEscapedInEachFormatsOwnWay(t *testing.T) {
	assert.Equal(t, "é&#x9B;\n", PrintableXML("é\u009b\n"))
}
