// Package run replays traffic: logs, a plan and variants in, summaries out. It is
// the one runner, which every command and the Go API go through.
//
// [Input.Open] parses logs once. [Log.Replay] then gives the summary, [Log.Run]
// tries variants side by side, and [Trials] serves searches that try many.
package run

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/history"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/store"
	"github.com/cachecast/cachecast/internal/trace"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
)

// A Log is parsed traffic that can be replayed any number of times, also at
// once. Close it to free its temporary files.
type Log struct {
	// Progress, if set, is told how many requests of the total each pass has replayed.
	// Its last call in a pass has done equal to total.
	Progress func(done, total int64)

	plan    *plan.Plan
	traffic Traffic
	history history.Options
	parsed  *trace.Log // nil unless the traffic came from files
	hasText bool
	label   func(*prompt.Request) // see Labelled; may be nil
	shared  *learned
}

// learned is what passes find out about the unedited traffic, for later ones.
type learned struct {
	findings edit.Findings

	mu  sync.Mutex
	fit *fit
}

// Input says what to read.
type Input struct {
	// Paths are files, folders, or "-" for Stdin.
	Paths []string
	Stdin io.Reader
	// KeepText keeps prompt text, which takes more temporary space. It is kept in any
	// case if the plan's own edits need it.
	KeepText bool
	// Progress, if set, is called as the logs are read. The total is 0 if unknown.
	Progress func(doneBytes, totalBytes int64)
}

// Open reads log files and folders in any known format. The plan is the base of
// every replay.
func (in Input) Open(ctx context.Context, p *plan.Plan) (*Log, error) {
	read := p.Read
	read.Stdin, read.Progress, read.KeepText = in.Stdin, in.Progress, in.KeepText || p.Given.NeedsText()
	parsed, err := trace.Open(ctx, in.Paths, read)
	if err != nil {
		return nil, err
	}
	l := &Log{plan: p, parsed: parsed, hasText: read.KeepText, shared: new(learned)}
	l.traffic = Traffic{Open: func() Reader { return parsed.Cursor() }, Facts: parsed.Facts()}
	if err := l.prepare(ctx); err != nil {
		_ = l.Close() // err says more
		return nil, err
	}
	return l, nil
}

// A Reader yields requests in time order.
type Reader interface {
	// Next overwrites r, reusing its slices, and reports whether there was a request.
	Next(r *prompt.Request) (bool, error)
}

// Traffic is requests that come from a program rather than from files.
type Traffic struct {
	// Open starts a pass. Every pass yields the same requests.
	Open  func() Reader
	Facts store.Facts
	// Resolved says that the requests came from [Log.Scan], and are complete.
	Resolved bool
}

// TrafficOf returns resolved requests that are held in memory, in time order, as traffic.
func TrafficOf(requests []*prompt.Request, facts store.Facts) Traffic {
	return Traffic{Open: func() Reader { return &sliceReader{requests} }, Facts: facts, Resolved: true}
}

type sliceReader struct{ rest []*prompt.Request }

func (s *sliceReader) Next(r *prompt.Request) (bool, error) {
	if len(s.rest) == 0 {
		return false, nil
	}
	r.Set(s.rest[0])
	s.rest = s.rest[1:]
	return true, nil
}

// Log returns the traffic as a log with the given base plan.
func (t Traffic) Log(ctx context.Context, p *plan.Plan) (*Log, error) {
	l := &Log{plan: p, traffic: t, hasText: true, shared: new(learned)}
	return l, l.prepare(ctx)
}

// Derive returns traffic that was drawn from l's, such as a sample, as a log with
// its own plan. It keeps what l's bill shows about the rules, and l's Progress.
func (l *Log) Derive(ctx context.Context, t Traffic, p *plan.Plan) (*Log, error) {
	shared, err := l.inherited(ctx)
	if err != nil {
		return nil, err
	}
	derived, err := t.Log(ctx, p)
	derived.Progress, derived.shared = l.Progress, shared
	return derived, err
}

// WithPlan returns the same traffic, as l read and resolves it, with another base plan and
// nothing learned yet. Like Unedited's, the result needs no Close of its own.
func (l *Log) WithPlan(p *plan.Plan) *Log {
	other := *l
	other.plan, other.shared = p, new(learned)
	return &other
}

// Labelled is WithPlan, but keeps what l's bill shows about the rules, and passes
// each request through label once its history is resolved.
func (l *Log) Labelled(ctx context.Context, p *plan.Plan, label func(*prompt.Request)) (_ *Log, err error) {
	labelled := l.WithPlan(p)
	labelled.label = label
	labelled.shared, err = l.inherited(ctx)
	return labelled, err
}

// inherited returns what a log that is made from l knows from the start.
func (l *Log) inherited(ctx context.Context) (*learned, error) {
	f, err := l.fit(ctx)
	if err != nil {
		return nil, err
	}
	return &learned{fit: &fit{findings: f.findings, models: f.models}}, nil
}

// prepare learns what resolving history needs to know before the first request.
func (l *Log) prepare(ctx context.Context) (err error) {
	models := l.plan.Engine.Catalog
	l.history = history.Options{Catalog: models, Chains: l.traffic.Facts.Chains}
	switch given := l.GivenSharedPrefixes(); {
	case len(given) > 1:
		return fmt.Errorf("the traces were redacted with different values of --shared-prefix, %v; give one", given)
	case len(given) == 1:
		l.history.SharedPrefixes = history.FixedSharedPrefix(given[0])
	case l.traffic.Facts.UsageOnly && !l.traffic.Resolved:
		l.history.SharedPrefixes, err = history.InferSharedPrefixes(models, func(visit func(*prompt.Request)) error {
			reader := l.traffic.Open()
			if cursor, ok := reader.(*store.Cursor); ok {
				cursor.Skim()
			}
			return scan(ctx, &resolvedReader{reader: reader}, func(r *prompt.Request) error { visit(r); return nil })
		})
	}
	return err
}

// GivenSharedPrefixes returns the plan's shared prefix in tokens, or else those
// that redacted traces hold. An open log has one at most.
func (l *Log) GivenSharedPrefixes() []int {
	switch {
	case l.plan.SharedPrefix != plan.InferShared:
		return []int{l.plan.SharedPrefix}
	case l.parsed != nil:
		return l.parsed.SharedPrefixes
	}
	return nil
}

// Plan returns the plan that the log was opened with.
func (l *Log) Plan() *plan.Plan { return l.plan }

// Unedited returns the same traffic, without the edits that the log was opened
// with. It is valid until l is closed, and needs no Close of its own.
func (l *Log) Unedited() *Log {
	unedited := *l
	unedited.plan = l.plan.Unedited()
	return &unedited
}

// Ungrouped returns the same traffic without "by", for replays whose groups would not
// be read. Like Unedited's, the result needs no Close of its own.
func (l *Log) Ungrouped() *Log {
	ungrouped, p := *l, *l.plan
	p.By, ungrouped.plan = nil, &p
	return &ungrouped
}

// Facts says what the log holds.
func (l *Log) Facts() store.Facts { return l.traffic.Facts }

// Files returns the paths of the files that were read.
func (l *Log) Files() []string {
	if l.parsed == nil {
		return nil
	}
	return l.parsed.Files
}

// Notes say what reading the files skipped or assumed. A summary has them too.
func (l *Log) Notes() []summary.Note {
	if l.parsed == nil {
		return nil
	}
	return slices.Clone(l.parsed.Notes)
}

// Dropped counts the lines that reading passed over: repeated calls that a
// redacted trace no longer has, and broken lines.
func (l *Log) Dropped() (duplicates, invalid int) {
	if l.parsed == nil {
		return 0, 0
	}
	return l.parsed.Duplicates, l.parsed.Invalid
}

// Scan passes over the requests in time order, with their history resolved and
// before any edit. A request is valid only until visit returns.
func (l *Log) Scan(ctx context.Context, visit func(*prompt.Request) error) error {
	return scan(ctx, l.newResolvedReader(), visit)
}

// Survey returns the survey of the unedited traffic. It is taken once, and
// edits use the same one.
func (l *Log) Survey(ctx context.Context) (*edit.Survey, error) {
	env := l.editEnv(ctx, l.plan)
	env.Config = &sim.Config{Catalog: l.history.Catalog}
	return edit.TakeSurvey(env)
}

// editEnv returns what a variant's edits may know of the log.
func (l *Log) editEnv(ctx context.Context, p *plan.Plan) edit.Env {
	env := edit.Env{Facts: l.traffic.Facts, Scan: func(visit edit.Emit) error { return l.Scan(ctx, visit) }}
	// A variant with a catalog of its own may see other models in the traffic.
	if p.Engine.Catalog == l.plan.Engine.Catalog {
		env.Findings = &l.shared.findings
	}
	return env
}

// ScanParsed is like Scan, but yields each request as its line had it.
func (l *Log) ScanParsed(ctx context.Context, visit func(*prompt.Request) error) error {
	return scan(ctx, &resolvedReader{reader: l.traffic.Open()}, visit)
}

// Close frees the log's memory and temporary files.
func (l *Log) Close() error {
	if l.parsed == nil {
		return nil
	}
	return l.parsed.Close()
}

// annotate adds what reading the log found to a summary.
func (l *Log) annotate(s *summary.Summary, p *resolvedReader) {
	s.Requests.Duplicates, s.Requests.Invalid = l.Dropped()
	s.Notes = append(s.Notes, l.Notes()...)
	if cursor, ok := p.reader.(*store.Cursor); ok {
		s.Requests.Duplicates += cursor.Duplicates()
	}
	if n := s.Requests.Duplicates; n > 0 {
		s.Notes = append(s.Notes, summary.Notef("%s repeated a call that was already counted.", units.Plural(n, "line")))
	}
	if n := s.Requests.Untimed; n > 0 {
		s.Notes = append(s.Notes, summary.Notef("%s had no time, and followed the line before by %s (--interval).",
			units.Plural(n, "request"), units.Duration(l.plan.Read.Interval)))
	}
	if p.resolver != nil {
		findings := p.resolver.Findings()
		s.MissingTurns = findings.Sampled
		s.Notes = append(s.Notes, findings.Notes()...)
	}
}

func (l *Log) reportProgress(done int64) {
	if total := int64(l.Facts().Requests); l.Progress != nil {
		l.Progress(min(done, total), total)
	}
}
