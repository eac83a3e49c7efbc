package report

import (
	"cmp"
	"crypto/sha256"
	_ "embed" // for the page's assets
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
)

var (
	//go:embed assets/page.html
	pageSource string
	//go:embed assets/page.css
	pageStyle string
	//go:embed assets/page.js
	pageScript string
	//go:embed assets/third_party/chart.umd.min.js
	chartLibrary string
	//go:embed assets/third_party/LICENSE.chart.js.md
	chartLicense string
	//go:embed assets/third_party/LICENSE.kurkle-color.md
	colorLicense string
)

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"line":      func(s any) string { return OneLine(fmt.Sprint(s)) },
		"lines":     func(s Code) string { return Printable(strings.TrimRight(string(s), "\n")) },
		"number":    func(v float64) string { return strconv.FormatFloat(v, 'g', -1, 64) },
		"width":     func(share float64) string { return fmt.Sprintf("%.1f%%", 100*min(1, max(0, share))) },
		"hasHeader": Table.hasHeader,
		"views":     views,
	}).Parse(pageSource))
})

// A panel is a titled box within a section of a page.
type Panel struct {
	Title, Aside string
	Body         Document
	Wide         bool // has a row to itself
}

// A byline says what a page is about, above its verdict.
type Byline []string

func (Panel) block()  {}
func (Byline) block() {}

type pageView struct {
	Title    string
	Policy   string
	Style    template.CSS
	Scripts  []template.JS
	Top      Document
	Sections []sectionView
}

type sectionView struct {
	Heading Heading
	Body    Document
}

// A blockView is a block with the name of the template that draws it.
type blockView struct {
	Kind  string
	Block any
}

type chartView struct {
	Chart
	Table Table
	Spec  string // JSON: what the script needs besides the table
}

// HTML writes the document as one page that needs no other file. Its policy
// lets a browser run its own scripts and style, and fetch nothing.
func (d Document) HTML(w io.Writer) error {
	library, _, _ := strings.Cut(chartLibrary, "//# sourceMappingURL=")
	library = "/*\n" + chartLicense + "\n" + colorLicense + "*/\n" + library
	page := pageView{
		Style: template.CSS(pageStyle),
		Policy: "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src " + hashSource(pageStyle) +
			"; script-src " + hashSource(pageScript),
		Scripts: []template.JS{template.JS(pageScript)},
	}
	if d.hasChart() {
		page.Policy += " " + hashSource(library)
		page.Scripts = slices.Insert(page.Scripts, 0, template.JS(library))
	}
	body := &page.Top
	for _, block := range d {
		if heading, ok := block.(Heading); ok {
			page.Sections = append(page.Sections, sectionView{Heading: heading})
			body = &page.Sections[len(page.Sections)-1].Body
			continue
		}
		if lead, ok := block.(Lead); ok {
			page.Title = cmp.Or(page.Title, string(lead))
		}
		*body = append(*body, block)
	}
	return pageTemplate().Execute(w, page)
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func (d Document) hasChart() bool {
	return slices.ContainsFunc(d, func(block Block) bool { _, ok := block.(Chart); return ok })
}

// views names each block by its type, since a template cannot tell types apart.
func views(d Document) ([]blockView, error) {
	all := make([]blockView, len(d))
	for i, block := range d {
		all[i] = blockView{strings.TrimPrefix(fmt.Sprintf("%T", block), "report."), block}
		if c, ok := block.(Chart); ok {
			c.Series = slices.Clone(c.Series)
			for n := range c.Series {
				c.Series[n].Tone = cmp.Or(c.Series[n].Tone, Palette[n%len(Palette)])
			}
			spec, err := json.Marshal(map[string]any{"kind": cmp.Or(c.Kind, Lines), "unit": cmp.Or(c.Unit, Counts), "marks": c.Marks})
			if err != nil {
				return nil, err
			}
			all[i].Block = chartView{c, c.table(), string(spec)}
		}
	}
	return all, nil
}
