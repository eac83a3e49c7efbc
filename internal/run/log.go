// Package replay forecasts the prompt cache's hit ratio and bill for logged
// traffic: logs, settings and variants in, totals out.
//
// [Open] parses logs once. [Log.Replay] then gives the forecast, and [Log.Run]
// tries any number of variants side by side.
package run

import (
	"context"
	"io"

	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/history"
	"github.com/cachecast/cachecast/internal/store"
	"github.com/cachecast/cachecast/internal/trace"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
)

// A Log is parsed traffic that can be replayed any number of times, also at
// once. Close it to free its temporary files.
type Log struct {
	settings Settings
	traffic  Traffic
	history  history.Options
	parsed   *trace.Log // nil unless the traffic came from files
	hasText  bool
	findings edit.Findings
}

// Input says what to read.
type Input struct {
	// Paths are files, folders, or "-" for Stdin.
	Paths []string
	Stdin io.Reader
	// KeepText keeps prompt text, which takes more temporary space. The
	// move_to_end edit needs it.
	KeepText bool
	// Variants, if given, are checked before the logs are read, and text is kept
	// if one needs it.
	Variants []Variant
	// Progress, if set, is called as the logs are read. The total is 0 if unknown.
	Progress func(doneBytes, totalBytes int64)
}

// Open reads log files and folders in any known format. The settings, which may
// be nil, are the base of every replay.
func Open(ctx context.Context, s Settings, paths ...string) (*Log, error) {
	return Input{Paths: paths}.Open(ctx, s)
}

// Open is like the function [Open].
func (in Input) Open(ctx context.Context, s Settings) (*Log, error) {
	c, err := configure(s)
	if err != nil {
		return nil, err
	}
	read := c.read
	read.Stdin, read.Progress, read.KeepText = in.Stdin, in.Progress, read.KeepText || in.KeepText
	for _, v := range in.Variants {
		varied, err := configureVariant(s, v)
		if err != nil {
			return nil, v.describe(err)
		}
		read.KeepText = read.KeepText || varied.read.KeepText
	}
	parsed, err := trace.Open(ctx, in.Paths, read)
	if err != nil {
		return nil, err
	}
	l := &Log{settings: s.With(nil), parsed: parsed, hasText: read.KeepText}
	l.traffic = Traffic{Open: func() Reader { return parsed.Cursor() }, Facts: parsed.Facts()}
	if err := l.prepare(ctx, c); err != nil {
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

// Facts say what some traffic holds, so that a replay can skip work.
type Facts = store.Facts

// Traffic is requests that come from a program rather than from files.
type Traffic struct {
	// Open starts a pass. Every pass yields the same requests.
	Open  func() Reader
	Facts Facts
	// Resolved says that the requests came from [Log.Scan], and are complete.
	Resolved bool
}

// Log returns the traffic as a log with the given base settings.
func (t Traffic) Log(ctx context.Context, s Settings) (*Log, error) {
	c, err := configure(s)
	if err != nil {
		return nil, err
	}
	l := &Log{settings: s.With(nil), traffic: t, hasText: true}
	return l, l.prepare(ctx, c)
}

// prepare learns what resolving history needs to know before the first request.
func (l *Log) prepare(ctx context.Context, c *config) (err error) {
	l.history = history.Options{Catalog: c.engine.Catalog, Chains: l.traffic.Facts.Chains}
	switch {
	case c.sharedPrefix != inferShared:
		l.history.SharedPrefixes = history.FixedSharedPrefix(c.sharedPrefix)
	case l.traffic.Facts.UsageOnly && !l.traffic.Resolved:
		l.history.SharedPrefixes, err = history.InferSharedPrefixes(c.engine.Catalog, func(visit func(*prompt.Request)) error {
			return l.ScanParsed(ctx, func(r *prompt.Request) error { visit(r); return nil })
		})
	}
	return err
}

// Settings returns a copy of the settings that the log was opened with.
func (l *Log) Settings() Settings { return l.settings.With(nil) }

// Unedited returns the same traffic, without the edits that the log was opened
// with. It is valid until l is closed, and needs no Close of its own.
func (l *Log) Unedited() *Log {
	settings := l.Settings()
	for name := range editsOf(settings) {
		delete(settings, name)
	}
	return &Log{settings: settings, traffic: l.traffic, history: l.history, parsed: l.parsed, hasText: l.hasText}
}

// Facts says what the log holds.
func (l *Log) Facts() Facts { return l.traffic.Facts }

// Files returns the paths of the files that were read.
func (l *Log) Files() []string {
	if l.parsed == nil {
		return nil
	}
	return l.parsed.Files
}

// Notes say what reading the files skipped or assumed. A summary has them too.
func (l *Log) Notes() []string {
	if l.parsed == nil {
		return nil
	}
	var notes []string
	for _, note := range l.parsed.Notes {
		notes = append(notes, note.Text)
	}
	return notes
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
	return scan(ctx, l.newPass(), visit)
}

// Reader starts a pass that yields what Scan would.
func (l *Log) Reader() Reader { return l.newPass() }

// A Survey says what the conversations of a log have in common. It serves the
// advise command: unlike the rest of this package, its fields may change.
type Survey = edit.Survey

// Survey returns the survey of the unedited traffic. It is taken once, and
// edits use the same one.
func (l *Log) Survey(ctx context.Context) (*Survey, error) {
	env := l.editEnv(ctx, Variant{})
	env.Config = &sim.Config{Catalog: l.history.Catalog}
	return edit.TakeSurvey(env)
}

// editEnv returns what a variant's edits may know of the log.
func (l *Log) editEnv(ctx context.Context, v Variant) edit.Env {
	env := edit.Env{Facts: l.traffic.Facts, Scan: func(visit edit.Emit) error { return l.Scan(ctx, visit) }}
	// A variant with a catalog of its own may see other models in the traffic.
	if own := (Settings{}).With(v.Settings); own["prices"] == "" && own["alias"] == "" {
		env.Findings = &l.findings
	}
	return env
}

// ScanParsed is like Scan, but yields each request as its line had it.
func (l *Log) ScanParsed(ctx context.Context, visit func(*prompt.Request) error) error {
	return scan(ctx, l.traffic.Open(), visit)
}

func scan(ctx context.Context, reader Reader, visit func(*prompt.Request) error) error {
	var r prompt.Request
	for n := 0; ; n++ {
		if n%batchRequests == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if ok, err := reader.Next(&r); err != nil || !ok {
			return err
		}
		if err := visit(&r); err != nil {
			return err
		}
	}
}

// Close frees the log's memory and temporary files.
func (l *Log) Close() error {
	if l.parsed == nil {
		return nil
	}
	return l.parsed.Close()
}
