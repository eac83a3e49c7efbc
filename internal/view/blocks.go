package view

import (
	"github.com/cachecast/cachecast/internal/report"
)

// section puts a heading over some blocks, if there are any.
func section(heading report.Heading, blocks ...report.Block) report.Document {
	if len(report.Document(blocks).Select(true)) == 0 {
		return nil
	}
	return report.Document{heading, report.Document(blocks)}
}

// widePanel puts some blocks in a panel with a row to itself, if there are any.
func widePanel(title string, body report.Document) report.Document {
	if len(body) == 0 {
		return nil
	}
	return report.Document{report.Panel{Title: title, Body: body, Wide: true}}
}

// list returns some points, or nothing if there are none.
func list(points ...string) report.Document {
	if len(points) == 0 {
		return nil
	}
	return report.Document{report.List(points)}
}

// paragraph returns some text, or nothing if it is "".
func paragraph(text string) report.Document {
	if text == "" {
		return nil
	}
	return report.Document{report.Paragraph(text)}
}
