package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

// Spend returns what each kind of content cost with all its later reads, the tools that
// were never called, and the most expensive single items.
func Spend(e Explained) report.Document {
	const mostLines = 16
	if len(e.Spend) == 0 {
		return nil
	}
	return report.Document{spendTable(e, e.Spend, mostLines), neverCalled(e), ifRows(largestItems(e.Largest))}
}

// briefSpend is Spend in a few lines, with all the tools' definitions in one.
func briefSpend(e Explained) report.Document {
	const mostLines = 4
	definitions := explain.Spend{Part: explain.ToolDefinition}
	var lines []explain.Spend
	for _, s := range e.Spend {
		if s.Part == explain.ToolDefinition {
			definitions.Tokens, definitions.Cost = definitions.Tokens+s.Tokens, definitions.Cost+s.Cost
		} else {
			lines = append(lines, s)
		}
	}
	if definitions.Tokens > 0 {
		lines = append(lines, definitions)
	}
	slices.SortStableFunc(lines, func(a, b explain.Spend) int { return cmp.Compare(b.Cost, a.Cost) })
	return report.Document{spendTable(e, lines, mostLines), neverCalled(e)}
}

func spendTable(e Explained, lines []explain.Spend, most int) report.Table {
	t := table(textColumn("content"), extraColumn("tokens sent"), numberColumn("cost"), numberColumn("of input cost"), barColumn())
	row := func(name string, s explain.Spend) {
		share := units.Ratio(s.Cost, e.Cost.Input)
		t.Add(text(name), count(s.Tokens), dollars(s.Cost), percent(share), report.Cell{Value: share})
	}
	if len(lines) <= most+1 {
		most = len(lines)
	}
	for _, s := range lines[:most] {
		row(contentName(s), s)
	}
	if most < len(lines) {
		var rest explain.Spend
		for _, s := range lines[most:] {
			rest.Tokens, rest.Cost = rest.Tokens+s.Tokens, rest.Cost+s.Cost
		}
		row(units.Count(len(lines)-most)+" more", rest)
	}
	return t
}

func contentName(s explain.Spend) string {
	if s.Name != "" {
		return [...]string{
			explain.ToolDefinition: "definition of ", explain.ToolCall: "calls to ", explain.ToolResult: "results of ", explain.Other: "",
		}[s.Part] + s.Name
	}
	return [...]string{
		explain.Other: "other", explain.ToolDefinition: "tool definitions", explain.Instructions: "system prompt",
		explain.UserMessage: "user messages", explain.AssistantMessage: "replies", explain.Reasoning: "reasoning",
		explain.ToolCall: "tool calls", explain.ToolResult: "tool results", explain.Media: "images, files and audio",
	}[s.Part]
}

func neverCalled(e Explained) report.Document {
	const mostNames = 3
	var names []string
	var cost summary.USD
	for _, s := range e.Spend {
		if s.NeverCalled {
			names, cost = append(names, s.Name), cost+s.Cost
		}
	}
	if len(names) == 0 {
		return nil
	}
	named := strings.Join(first(names, mostNames), ", ")
	if len(names) > mostNames {
		named += " and " + units.Count(len(names)-mostNames) + " more"
	}
	return report.Document{report.Paragraph(fmt.Sprintf("Tools that were never called cost %s to define: %s.", units.USD(cost), named))}
}

func largestItems(items []explain.LargeItem) report.Table {
	const most = 5
	t := table(textColumn("most expensive items"), textColumn("first sent"), extraColumn("tokens"), numberColumn("cost"))
	for _, it := range first(items, most) {
		name, where := contentName(it.Spend), it.String()
		if it.Text != "" {
			name += ": " + report.OneLine(it.Text) + "…"
		}
		if it.Path != explain.PathUnlogged {
			where += ", " + it.Path
		}
		t.Add(text(name), text(where), count(it.Size), dollars(it.Cost))
	}
	return t
}
