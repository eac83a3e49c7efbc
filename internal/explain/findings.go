package explain

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
)

// maxFindings bounds the places that are told apart.
const maxFindings = 1000

// A Report sums up the explanations of a replay's counted requests.
type Report struct {
	// Causes has a total for every cause, by name.
	Causes map[string]Total `json:"causes"`
	// Findings are the causes by place, most avoidable dollars first.
	Findings []Finding `json:"findings"`
	Warnings []Warning `json:"warnings"`
}

// A Total adds up reasons. Requests counts those where the cause hides, too.
type Total struct {
	Requests  int         `json:"requests"`
	Tokens    int         `json:"tokens"`
	Cost      summary.USD `json:"cost_usd"`
	Avoidable summary.USD `json:"avoidable_usd"`
}

// A Finding is one cause at one place.
type Finding struct {
	Cause Cause `json:"cause"`
	// Path has [*] for an index where the place moves with the conversation.
	Path   string `json:"path"`
	Change string `json:"change,omitempty"`
	Total
	Began time.Time `json:"began"`
	// Example is the first request that it cost anything in, and Reason its reason there.
	Example prompt.Source `json:"example"`
	Reason  Reason        `json:"example_reason"`
	// Fix is advice, and Try the value of --try that tests it, if one can. Try
	// also mends the causes that hide behind this one, where that is needed.
	Fix string `json:"fix"`
	Try string `json:"try,omitempty"`
	// Caveats say why the fix alone may save less than is avoidable.
	Caveats []string `json:"caveats,omitempty"`
}

type total struct {
	requests, tokens int
	cost, avoidable  billing.Sum
}

func (t *total) add(r *Reason) {
	t.requests++
	t.tokens += r.Tokens
	t.cost.Add(r.Cost)
	t.avoidable.Add(r.Avoidable)
}

func (t *total) rounded() Total {
	return Total{t.requests, t.tokens, summary.USD(t.cost.USD()), summary.USD(t.avoidable.USD())}
}

type findings struct {
	byCause [causeCount]total
	byPlace map[place]*finding
}

type place struct {
	cause        Cause
	path, change string
}

type finding struct {
	total
	began, ended time.Time
	example      Reason
	behind       []hidden
}

func newFindings() findings { return findings{byPlace: map[place]*finding{}} }

func (f *findings) add(e *Explanation) {
	for i := range e.Causes {
		r := &e.Causes[i]
		f.byCause[r.Cause].add(r)
		at := placeOf(r)
		if f.byPlace[at] == nil && len(f.byPlace) >= maxFindings {
			at = place{cause: r.Cause}
		}
		found := f.byPlace[at]
		if found == nil {
			found = &finding{began: r.later.request.Time.UTC(), example: *r}
			f.byPlace[at] = found
		} else if found.example.Avoidable == 0 && r.Avoidable > 0 {
			found.example = *r
		}
		found.add(r)
		found.ended = r.later.request.Time.UTC()
		found.addHidden(r, e.Causes)
	}
}

// placeOf returns what a reason is grouped by.
func placeOf(r *Reason) place {
	switch {
	case r.Cause == FirstSeen:
		return place{cause: r.Cause}
	case r.Cause == ModelChanged, r.Cause == TierChanged, r.Cause == EffortChanged, r.Cause == VerbosityChanged:
		return place{cause: r.Cause, path: r.Path} // whichever way it changed
	case r.Path == pathUnlogged:
	case r.inHistory, r.Change == toolsReordered, r.Change == toolAdded, r.Change == toolRemoved, r.Change == betweenSteps:
		list, _, _ := strings.Cut(r.Path, "[")
		return place{r.Cause, list + "[*]", r.Change}
	}
	return place{r.Cause, r.Path, r.Change}
}

// Report sums up what has been explained so far.
func (x *Explainer) Report() *Report {
	report := &Report{Causes: map[string]Total{}, Findings: []Finding{}, Warnings: x.watch.warnings()}
	for cause := range causeCount {
		report.Causes[cause.String()] = x.findings.byCause[cause].rounded()
	}
	for at, f := range x.findings.byPlace {
		advice, _ := f.example.Fix()
		try, caveats := f.plan(&x.findings)
		report.Findings = append(report.Findings, Finding{
			Cause: at.cause, Path: at.path, Change: at.change, Total: f.rounded(), Began: f.began,
			Example: f.example.later.request.Source, Reason: f.example, Fix: advice, Try: try, Caveats: caveats,
		})
	}
	slices.SortFunc(report.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(b.Avoidable, a.Avoidable), cmp.Compare(a.Cause, b.Cause), b.Tokens-a.Tokens,
			cmp.Compare(a.Path, b.Path), cmp.Compare(a.Change, b.Change))
	})
	return report
}
