package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

func groups(s *summary.Summary) report.Document {
	return section(report.Heading("By "+strings.Join(s.By, " and ")), groupRows(s, 0))
}

// groupRows shows a summary's first groups, if it has any. It may have had more, which were dropped.
func groupRows(s *summary.Summary, dropped int) report.Document {
	if len(s.By) == 0 {
		return nil
	}
	d := report.Document{groupTable(s.By, first(s.Groups, shownGroups), s)}
	if more := len(s.Groups) + dropped - shownGroups; more > 0 {
		d.Add(report.Paragraph(units.Count(more) + " more are in --format csv or json."))
	}
	return d
}

func groupTable(by []string, groups []summary.Group, s *summary.Summary) report.Table {
	total, followed := s.Cost.Total, s.Logged.Followed
	var t report.Table
	for _, name := range by {
		t.Columns = append(t.Columns, textColumn(name))
	}
	t.Columns = append(t.Columns, numberColumn("requests"), numberColumn("hit ratio"), numberColumn("cost"), extraColumn("caching saves"))
	// Where the hit ratio is the logged one, the other figure is the blind forecast's.
	logged := slices.ContainsFunc(groups, func(g summary.Group) bool { return g.Logged.Compared > 0 })
	other := func(c summary.Comparison) float64 { return c.HitRatio }
	if logged && followed {
		t.Columns = append(t.Columns, extraColumn("blind forecast"))
		other = func(c summary.Comparison) float64 { return c.ForecastHitRatio }
	} else if logged {
		t.Columns = append(t.Columns, extraColumn("logged hit ratio"))
	}
	t.Columns = append(t.Columns, barColumn())
	for _, g := range groups {
		var row []report.Cell
		for _, value := range g.Values {
			row = append(row, text(cmp.Or(value, "(none)")))
		}
		if g.Requests.Replayed == 0 {
			t.Add(append(row, count(0), text("-"), text("unknown"))...)
			continue
		}
		row = append(row, count(g.Requests.Replayed), percent(g.HitRatio), dollars(g.Cost.Total), dollars(g.Cost.Saving()))
		if g.Logged.Compared > 0 {
			row = append(row, percent(other(g.Logged)))
		} else if logged {
			row = append(row, report.Cell{})
		}
		t.Add(append(row, report.Cell{Value: units.Ratio(g.Cost.Total, total)})...)
	}
	return t
}
