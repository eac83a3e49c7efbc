package explain

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
	"github.com/cachecast/cachecast/ttl"
)

// maxFindings bounds the places that are told apart. Past it, a new place is counted under its cause alone.
const maxFindings = 1000

// A Report sums up the explanations of a replay's counted requests.
type Report struct {
	// Causes has a total for every cause, by name.
	Causes map[string]Total `json:"causes"`
	// Findings are the causes by place, most avoidable dollars first.
	Findings []Finding `json:"findings"`
	Warnings []Warning `json:"warnings"`
	// Spend adds up to the input's tokens and cost. It and Largest have the most expensive first.
	Spend   []Spend     `json:"spend"`
	Largest []LargeItem `json:"largest_items"`

	figures    summary.Figures // of the whole replay
	pastPrices bool            // some are not today's
	showText   bool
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
	Change Change `json:"change,omitempty"`
	// Keeps is the most turns that a window kept, or tool results that were left uncleared.
	Keeps int `json:"keeps,omitzero"`
	Total
	Began time.Time `json:"began"`
	// Example is the request in which it cost the most, and Reason its reason there.
	Example prompt.Source `json:"example"`
	Reason  Reason        `json:"example_reason"`
	// Breakage is set for PrefixBroken, and Varying where a pattern was found for changing text.
	Breakage *Breakage `json:"breakage,omitempty"`
	Varying  *Varying  `json:"-"`

	// Fix is advice, and Caveats say why it alone may save less than is avoidable.
	Fix     string   `json:"fix"`
	Caveats []string `json:"caveats,omitempty"`
	// Fixes are ways to test the advice, the likeliest first. None has been replayed.
	Fixes []edit.Set `json:"-"`
	// Blocked says that they would save little, since a change that no edit undoes hides behind this one.
	Blocked bool `json:"-"`
	// Trial is set by Verify.
	Trial
}

// Avoidable returns the total of the findings.
func (r *Report) Avoidable() (sum summary.USD) {
	for i := range r.Findings {
		sum += r.Findings[i].Avoidable
	}
	return sum
}

// FindingsOf returns the findings that some reasons are counted in.
func (r *Report) FindingsOf(reasons []Reason) (found []*Finding) {
	for i := range reasons {
		key := keyOf(&reasons[i])
		if at := slices.IndexFunc(r.Findings, func(f Finding) bool { return key == findingKey{f.Cause, f.Path, f.Change} }); at >= 0 {
			found = append(found, &r.Findings[at])
		}
	}
	return found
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
	byCause    [causeCount]total
	byKey      map[findingKey]*finding
	laterTurns bool // some request went on from another
}

type findingKey struct {
	cause  Cause
	path   string
	change Change
}

type finding struct {
	total
	key     findingKey
	began   ttl.Time
	example Reason
	keeps   int
	within  int // requests that were compared with their own conversation
	samples textSamples
	varying *Varying // from samples, once there are no more
	breaks  breaks
	// behind holds the part of the avoidable cost that each other finding would still spoil.
	behind map[*finding]billing.Sum
}

func newFindings() findings { return findings{byKey: map[findingKey]*finding{}} }

// add counts the reasons of one request. If its first is held, that comes later, by addReason.
func (f *findings) add(request *prompt.Request, reasons []Reason, held bool) {
	f.laterTurns = f.laterTurns || !request.FirstTurn
	if held {
		reasons = reasons[1:]
	}
	var found [maxReasons]*finding
	var counted [causeCount]bool
	for i := range reasons {
		r := &reasons[i]
		found[i] = f.addReason(r)
		if counted[r.Cause] {
			f.byCause[r.Cause].requests--
		}
		counted[r.Cause] = true
		if r.Cause == PrefixBroken {
			found[i].breaks.add(r, origin{request.Conversation, request.Labels})
		}
	}
	for i := range reasons {
		for j := 0; j < len(reasons) && reasons[i].Avoidable > 0; j++ {
			// Putting instructions or a turn back in its place also lengthens the prefix.
			lengthens := reasons[i].Cause == InstructionsUncached || reasons[i].Change == TurnRewritten
			if reasons[j].Tokens == 0 && (!lengthens || reasons[j].Cause != BelowMinimum) {
				found[i].addBehind(found[j], reasons[i].Avoidable)
			}
		}
	}
}

func (f *findings) addReason(r *Reason) *finding {
	f.byCause[r.Cause].add(r)
	key := keyOf(r)
	found := f.byKey[key]
	if found == nil && len(f.byKey) >= maxFindings {
		key = findingKey{cause: r.Cause}
		found = f.byKey[key]
	}
	if found == nil {
		found = &finding{key: key, began: r.later.time, example: *r}
		f.byKey[key] = found
	}
	if cmp.Or(cmp.Compare(r.Avoidable, found.example.Avoidable), cmp.Compare(r.Cost, found.example.Cost)) > 0 {
		found.example = *r
	}
	found.add(r)
	found.began, found.keeps = min(found.began, r.later.time), max(found.keeps, r.Keeps)
	if r.sameThread() {
		found.within++
	}
	if r.texts != (textPair{}) {
		found.samples.add(r.texts)
	}
	return found
}

func (f *finding) addBehind(hidden *finding, avoidable billing.Amount) {
	if f.behind == nil {
		f.behind = map[*finding]billing.Sum{}
	}
	sum := f.behind[hidden]
	sum.Add(avoidable)
	f.behind[hidden] = sum
}

// keyOf returns what a reason is grouped by.
func keyOf(r *Reason) findingKey {
	key := findingKey{r.Cause, r.Path, r.Change}
	switch {
	case r.Change == Reported:
	case r.Cause == FirstSeen, r.Cause == ProviderMiss, r.Cause == PrefixBroken:
		key.path = ""
	case r.Cause == ModelChanged, r.Cause == TierChanged, r.Cause == EffortChanged, r.Cause == VerbosityChanged:
		key.change = "" // whichever way it changed
	case r.Path == PathUnlogged:
	case r.inHistory, slices.Contains(movingChanges, r.Change):
		list, _, _ := strings.Cut(r.Path, "[")
		key.path = list + "[*]"
	}
	return key
}

// movingChanges are the changes whose first index differs from one request to the next.
var movingChanges = []Change{
	ToolsReordered, ToolAdded, ToolRemoved, BetweenSteps, BlocksReordered, MessagesReordered, NoteMoved, TurnRewritten,
}

// withWaiting returns the findings as they would be if no waiting miss recurred.
func (f findings) withWaiting(waiting []*miss) findings {
	f.byKey = maps.Clone(f.byKey)
	key := findingKey{cause: ProviderMiss}
	if f.byKey[key] != nil {
		f.byKey[key] = new(*f.byKey[key])
	}
	for _, s := range waiting {
		if s.counted && !s.settled {
			f.addReason(&s.reason)
		}
	}
	return f
}

// Report sums up what has been explained so far.
func (x *Explainer) Report() *Report {
	all := x.findings.withWaiting(x.recurrence.waiting)
	report := &Report{Causes: map[string]Total{}, Findings: []Finding{}, Warnings: x.watch.warnings()}
	report.figures, report.pastPrices, report.showText = x.totals.Figures(), x.pastPrices, x.options.ShowText
	report.Spend, report.Largest = x.spend.report(x.memory.records[x.memory.emptied:], x.options)
	for cause := range causeCount {
		report.Causes[cause.String()] = all.byCause[cause].rounded()
	}
	// Finding a pattern is slow, so it is done only for the findings that matter.
	const mostPatterns = 8
	ranked := slices.SortedFunc(maps.Values(all.byKey), compareFindings)
	withText := slices.DeleteFunc(slices.Clone(ranked), func(f *finding) bool { return len(f.samples.pairs) == 0 })
	for _, f := range withText[:min(len(withText), mostPatterns)] {
		f.varying = f.samples.varying()
		if f.varying != nil {
			f.varying.PerConversation = all.laterTurns && 10*f.within < f.requests
		}
	}
	for _, f := range ranked {
		found := Finding{
			Cause: f.key.cause, Path: f.key.path, Change: f.key.change, Keeps: f.keeps, Total: f.rounded(), Began: f.began.UTC(),
			Example: f.example.later.source, Reason: f.example, Breakage: f.breaks.breakage(f.requests, x.watch), Varying: f.varying,
		}
		f.addFixes(&found)
		report.Findings = append(report.Findings, found)
	}
	return report
}

// compareFindings puts the most avoidable first, then the most expensive misses, and new content last.
func compareFindings(a, b *finding) int {
	missed := func(f *finding) float64 {
		if f.key.cause == FirstSeen {
			return -1
		}
		return f.cost.USD()
	}
	return cmp.Or(cmp.Compare(b.avoidable.USD(), a.avoidable.USD()), cmp.Compare(missed(b), missed(a)),
		cmp.Compare(a.key.cause, b.key.cause), cmp.Compare(a.key.path, b.key.path), cmp.Compare(a.key.change, b.key.change))
}
