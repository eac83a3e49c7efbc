package view

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/units"
)

func priceColumns() []report.Column {
	return []report.Column{numberColumn("input"), numberColumn("cached"), numberColumn("30m"), numberColumn("12h"), numberColumn("output")}
}

func priceCells(p ListedPrice) (cells []report.Cell) {
	for _, usd := range p.columns() {
		cell := text("-")
		if usd != nil {
			cell = report.Cell{Text: strconv.FormatFloat(*usd, 'f', -1, 64), Value: *usd}
			if _, decimals, _ := strings.Cut(cell.Text, "."); len(decimals) < 2 {
				cell.Text = strconv.FormatFloat(*usd, 'f', 2, 64)
			}
		}
		cells = append(cells, cell)
	}
	return cells
}

const noPrice = "30m and 12h are cache writes. A dash is no price: before gpt-5.6 a write costs what input does, " +
	"as does a read with no price; from gpt-5.6, a request that needs the 12h price is left out."

var (
	longContextRule = fmt.Sprintf("over %s input tokens, a request pays %v× for input and %v× for output",
		units.Count(catalog.LongContext), catalog.LongInputFactor, catalog.LongOutputFactor)
	regionalRule = fmt.Sprintf("in a region other than global, a request pays %v×", catalog.RegionalFactor)
)

// shortList is how many of the built-in models are listed without --verbose.
const shortList = 21

// Models returns a row for the newest models and those that the user changed or,
// if verbose, for every model with its sources.
func Models(list *PriceList, verbose bool) report.Document {
	t := report.Table{Columns: slices.Concat([]report.Column{textColumn("model")}, priceColumns(), []report.Column{textColumn("also")})}
	if verbose {
		t.Columns = append(t.Columns, textColumn("sources"))
	}
	var remarks report.List
	for i, m := range list.Models {
		if !verbose && i >= shortList && !m.byUser {
			continue
		}
		standard := m.Prices[slices.IndexFunc(m.Prices, func(p ListedPrice) bool { return p.Current })]
		cells := slices.Concat([]report.Cell{text(m.Name)}, priceCells(standard), []report.Cell{text(m.marks()), text(list.citations(m))})
		t.Add(cells[:len(t.Columns)]...)
		if remark := m.remark(); remark != "" {
			remarks = append(remarks, m.Name+": "+remark)
		}
	}
	sources := table(report.Column{Numeric: true}, report.Column{})
	for i, s := range list.Sources {
		sources.Add(count(i+1), text(cmp.Or(s.Description, s.Key)))
	}
	listed, next := units.Plural(len(list.Models), "model"), "For one model's tiers, dates, limits and sources, run: cachecast models NAME"
	if len(t.Rows) < len(list.Models) {
		listed, next = fmt.Sprintf("%d of %s", len(t.Rows), listed), "Add --verbose for all of them. "+next
	}
	return report.Document{
		report.Lead(fmt.Sprintf("%s, with standard prices as of %s in US dollars for a million tokens.", listed, list.Date)), t,
		report.List{
			"30m and 12h are cache writes; a dash is no price.",
			"Also: B is batch, F flex, P fast (priority), U ultrafast, W background windows and S scale; " +
				"L and R are the surcharges for long context and regions.",
			next,
		},
		report.Verbose{
			report.List{noPrice, "L: " + longContextRule + ".", "R: " + regionalRule + ".", "A ! marks prices seen in one place only."},
			report.Heading("Other names and dates"), remarks, report.Heading("Sources"), sources,
		},
	}
}

var tierMarks = map[catalog.Tier]string{
	catalog.Batch: "B", catalog.Flex: "F", catalog.Fast: "P", catalog.Ultrafast: "U", catalog.Scale: "S",
	catalog.Background2h: "W", catalog.Background8h: "W",
}

// marks returns a letter for each of the model's other tiers and surcharges.
func (m *ListedModel) marks() string {
	var marks []string
	for _, p := range m.Prices {
		if p.Current && p.Tier != catalog.Standard {
			marks = append(marks, tierMarks[p.Tier])
		}
	}
	if m.LongContext {
		marks = append(marks, "L")
	}
	if m.Regional {
		marks = append(marks, "R")
	}
	return strings.Join(slices.Compact(marks), " ")
}

// remark returns the model's other names and the dates of its price changes, or "".
func (m *ListedModel) remark() string {
	var facts, changes []string
	if len(m.Aliases) > 0 {
		facts = append(facts, "also called "+strings.Join(m.Aliases, ", "))
	}
	for _, p := range m.Prices {
		if p.From != "" {
			changes = append(changes, p.From)
		}
	}
	if len(changes) > 0 {
		facts = append(facts, "new prices from "+strings.Join(slices.Compact(changes), ", "))
	}
	return strings.Join(facts, "; ")
}

// citations gives a model's sources by their numbers in the list.
func (list *PriceList) citations(m ListedModel) string {
	var numbers []string
	for i, s := range list.Sources {
		if slices.Contains(m.Sources, s.Key) {
			numbers = append(numbers, strconv.Itoa(i+1))
		}
	}
	if m.SingleSource {
		numbers = append(numbers, "!")
	}
	return strings.Join(numbers, " ")
}

// Model returns what a list says of its first model. Unless verbose, it leaves out
// the prices of other dates that are the same as today's.
func Model(list *PriceList, verbose bool) report.Document {
	m := list.Models[0]
	t := report.Table{Columns: slices.Concat([]report.Column{textColumn("tier")}, priceColumns(), []report.Column{textColumn("in force")})}
	for _, p := range m.Prices {
		if !verbose && !p.Current && slices.ContainsFunc(m.Prices, p.sameToday) {
			continue
		}
		cells := priceCells(p)
		for i, computed := range []bool{p.computed.Input, p.computed.Read, p.computed.Write30m, p.computed.Write12h, p.computed.Output} {
			if computed && p.columns()[i] != nil {
				cells[i].Text = "*" + cells[i].Text
			}
		}
		t.Add(slices.Concat([]report.Cell{text(p.Tier.String())}, cells, []report.Cell{text(p.inForce())})...)
	}
	facts := factTable()
	add := func(applies bool, name, value string) {
		if applies {
			facts.Add(text(name), text(value))
		}
	}
	add(len(m.Aliases) > 0, "Also called", strings.Join(m.Aliases, ", "))
	add(true, "Cache", cacheBehaviour(m.Cache))
	add(m.Limits.MaxInput > 0, "Longest prompt", units.Plural(m.Limits.MaxInput, "token"))
	add(m.Limits.ChatTools != catalog.ChatToolsAlways, "Tools on Chat", strings.ReplaceAll(string(m.Limits.ChatTools), "_", " "))
	add(m.DefaultEffort != "", "Default effort", m.DefaultEffort)
	add(m.LongContext, "Long context", longContextRule)
	add(m.Regional, "Regions", regionalRule)
	add(m.Note != "", "Note", m.Note)
	add(m.SingleSource, "Caution", "the standard prices were seen in one place only")
	for _, s := range list.Sources {
		add(true, "Source", cmp.Or(s.Description, s.Key))
	}
	return report.Document{
		report.Lead(fmt.Sprintf("%s, with prices as of %s in US dollars for a million tokens.", m.Name, list.Date)), t,
		report.Paragraph(noPrice + " A tier that is not listed has no price. A * marks a price that follows from another."), facts,
	}
}

// sameToday reports whether other is today's price of p's tier, and equals it.
func (p ListedPrice) sameToday(other ListedPrice) bool {
	return other.Current && other.Tier == p.Tier && other.rates == p.rates
}

func (p ListedPrice) inForce() string {
	var parts []string
	if p.Current {
		parts = append(parts, "now")
	}
	if p.From != "" {
		parts = append(parts, "from "+p.From)
	}
	if p.Before != "" {
		parts = append(parts, "before "+p.Before)
	}
	return strings.Join(parts, ", ")
}

func cacheBehaviour(c catalog.Cache) string {
	if c.Minimum() == 0 {
		return "none"
	}
	if !c.Breakpoints {
		retention := strings.ReplaceAll(string(c.Retention), "_default", " by default")
		return fmt.Sprintf("every %s, with no write fee; retention is %s", units.Plural(c.Interval, "token"), retention)
	}
	behaviour := "at breakpoints"
	if c.LeadingWrite {
		behaviour += " and the end of the leading developer block"
	}
	if c.LateInstructions {
		behaviour += "; top-level instructions are never cached"
	}
	return behaviour
}

// ModelsCSV writes a row for each model, period and tier. No price is an empty cell.
func ModelsCSV(w io.Writer, list *PriceList) error {
	r := row("model,tier,from,before,current,input,cached,write_30m,write_12h,output,long_context,regional,aliases,sources,date\n")
	for _, m := range list.Models {
		for _, p := range m.Prices {
			r = r.cells(m.Name, p.Tier.String(), p.From, p.Before, p.Current, p.Input, p.Cached, p.Write30m, p.Write12h, p.Output,
				m.LongContext, m.Regional, strings.Join(m.Aliases, " "), strings.Join(m.Sources, " "), list.Date).end()
		}
	}
	return r.writeTo(w)
}
