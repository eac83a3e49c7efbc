package report

import (
	"cmp"
	"crypto/sha256"
	_ "embed" // for the page's assets
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strconv"
	"strings"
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

// pageTemplate returns the template of a page whose text goes through shorten.
func pageTemplate(shorten *strings.Replacer) *template.Template {
	line := func(s any) string { return OneLine(shorten.Replace(fmt.Sprint(s))) }
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"line":      line,
		"lines":     func(s Code) string { return Printable(shorten.Replace(strings.TrimRight(string(s), "\n"))) },
		"number":    func(v float64) string { return strconv.FormatFloat(v, 'g', -1, 64) },
		"width":     func(share float64) string { return fmt.Sprintf("%.1f%%", 100*min(1, max(0, share))) },
		"hasHeader": Table.hasHeader,
		"views":     views,
		"spec":      func(c Chart) (string, error) { return c.spec(line) },
	}).Parse(pageSource))
}

// A Panel is a titled box within a section of a page.
type Panel struct {
	Title, Aside string
	Body         Document
	Wide         bool // has a row to itself
}

// A Byline says what a page is about, above its verdict.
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

type tableView struct {
	Table
	Foot []Cell
}

type chartView struct {
	Chart
	Table tableView
}

// HTML writes the document as one page that needs no other file. Its policy
// lets a browser run its own scripts and style, and fetch nothing. A page is made
// to be sent on, so paths in it lose the given folders, which end in a separator.
func (d Document) HTML(w io.Writer, folders ...string) error {
	d = d.Select(true) // a page has room for everything
	library, _, _ := strings.Cut(chartLibrary, "//# sourceMappingURL=")
	library = "/*\n" + chartLicense + "\n" + colorLicense + "*/\n" + library
	page := pageView{
		Style: template.CSS(pageStyle),
		Policy: "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src " + hashSource(pageStyle) +
			"; script-src " + hashSource(pageScript),
		Scripts: []template.JS{template.JS(pageScript)},
	}
	if slices.ContainsFunc(d, func(block Block) bool { _, ok := block.(Chart); return ok }) {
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
	var pairs []string
	for _, folder := range folders {
		pairs = append(pairs, folder, "")
	}
	return pageTemplate(strings.NewReplacer(pairs...)).Execute(w, page)
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// views names each block by its type, since a template cannot tell types apart.
func views(d Document) []blockView {
	var all []blockView
	for _, block := range d.Select(true) {
		view := blockView{strings.TrimPrefix(fmt.Sprintf("%T", block), "report."), block}
		switch b := block.(type) {
		case Table:
			view.Block = tableView{Table: b}
		case Chart:
			b.Series = slices.Clone(b.Series)
			for n := range b.Series {
				b.Series[n].Tone = cmp.Or(b.Series[n].Tone, Palette[n%len(Palette)])
			}
			view.Block = chartView{b, b.table()}
		}
		all = append(all, view)
	}
	return all
}

// spec returns the JSON that the page's script draws the chart from. A gap is a
// point without text.
func (c Chart) spec(line func(any) string) (string, error) {
	type point struct {
		Value float64 `json:"value"`
		Text  string  `json:"text"`
	}
	labels, points := make([]string, len(c.Labels)), make([][]point, len(c.Series))
	for i, label := range c.Labels {
		labels[i] = line(label)
		for n, s := range c.Series {
			cell := c.Unit.cell(s.Values[i])
			points[n] = append(points[n], point{cell.Value, cell.Text})
		}
	}
	spec, err := json.Marshal(map[string]any{
		"kind": cmp.Or(c.Kind, Lines), "unit": cmp.Or(c.Unit, Counts), "marks": c.Marks, "labels": labels, "points": points,
	}, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return string(spec), err
}
