package run

import (
	"cmp"
	"slices"

	"github.com/cachecast/cachecast/internal/totals"
	"github.com/cachecast/cachecast/summary"
)

const (
	// maxGapValues is the most values of one field that gaps are looked for in. A
	// field with more is an id, which names no part of the traffic.
	maxGapValues = 1000
	maxGaps      = 5
)

// A reconciler sets logged usage beside the blind forecast.
type reconciler struct {
	logged summary.Logged
	all    totals.Comparison
	// byField holds the comparisons of each model, key and label.
	byField totals.Groups[string, totals.Groups[string, totals.Comparison]]
}

// add counts a replayed call. Its comparison is empty unless it has logged counts.
func (r *reconciler) add(c *Call, one *totals.Comparison) {
	u := &c.Request.Response.Usage
	if c.Edited || !u.Input.Known {
		return
	}
	r.logged.Requests++
	r.logged.Input += int(u.Input.N)
	r.logged.Cached += int(u.Cached.N)
	r.logged.Written += int(u.Written.N)
	if !c.hasLogged {
		return
	}
	if c.Result.Model.Cache.BillsWrites() && !u.Written.Known {
		r.logged.WritesUnknown++
	}
	r.all.Merge(one)
	r.addTo("model", c.Result.Model.Name, one)
	r.addTo("key", c.Request.Options.Key, one)
	for _, label := range c.Request.Labels {
		r.addTo(label.Name, label.Value, one)
	}
}

func (r *reconciler) addTo(field, value string, one *totals.Comparison) {
	if value == "" {
		return
	}
	if values := r.byField.At(field); values.Len() <= maxGapValues {
		values.At(value).Merge(one)
	}
}

func (r *reconciler) summarize() summary.Logged {
	l := r.logged
	l.Comparison = r.all.Figures()
	for field, values := range r.byField.All() {
		for value, c := range values.All() {
			// A group that is all the traffic, or that agrees, points at nothing.
			gap := summary.Gap{Field: field, Value: value, Comparison: c.Figures()}
			if values.Len() <= maxGapValues && gap.Compared < l.Compared && gap.Gap() > 0 {
				l.Gaps = append(l.Gaps, gap)
			}
		}
	}
	slices.SortFunc(l.Gaps, func(a, b summary.Gap) int {
		return cmp.Or(cmp.Compare(b.Gap(), a.Gap()), cmp.Compare(a.Field, b.Field), cmp.Compare(a.Value, b.Value))
	})
	// Several labels often name the same requests.
	l.Gaps = slices.CompactFunc(l.Gaps, func(a, b summary.Gap) bool { return a.Comparison == b.Comparison })
	l.Gaps = l.Gaps[:min(len(l.Gaps), maxGaps)]
	return l
}
