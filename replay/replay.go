// Package replay gives the prompt cache's hit ratio and bill for logged traffic:
// logs, settings and variants in, summaries out.
//
// [Open] parses logs once. [Log.Replay] then gives the summary, and [Log.Run]
// tries any number of variants side by side.
package replay

import (
	"context"
	"io"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/summary"
)

// Summary is the result of one replay. Package summary describes it and its parts.
type Summary = summary.Summary

// Call is a copy of what happened to one request.
type Call = summary.Call

// Figures are the totals of some requests.
type Figures = summary.Figures

// Requests counts what became of requests.
type Requests = summary.Requests

// Tokens counts tokens by how they were billed.
type Tokens = summary.Tokens

// Cost is a bill.
type Cost = summary.Cost

// USD is dollars.
type USD = summary.USD

// Group is the requests that share the values of the fields in "by".
type Group = summary.Group

// A Log is parsed traffic that can be replayed any number of times, also at
// once. Close it to free its temporary files.
type Log struct{ log *run.Log }

// Open reads log files and folders in any known format. The settings, which may
// be nil, are the base of every replay.
func Open(ctx context.Context, s Settings, paths ...string) (*Log, error) {
	return Input{Paths: paths}.Open(ctx, s)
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

// Open is like the function [Open].
func (in Input) Open(ctx context.Context, s Settings) (*Log, error) {
	p, err := plan.Parse(plan.Text(s))
	if err != nil {
		return nil, err
	}
	variants, err := parseVariants(p, in.Variants)
	if err != nil {
		return nil, err
	}
	keepText := in.KeepText || run.NeedText(variants)
	log, err := run.Input{Paths: in.Paths, Stdin: in.Stdin, KeepText: keepText, Progress: in.Progress}.Open(ctx, p)
	if err != nil {
		return nil, err
	}
	return &Log{log}, nil
}

// Replay gives the log's summary under the settings that it was opened with, and
// prices the other reading of each assumption that it depends on. It is an error
// if no request could be replayed. The observers, if any, see every call.
func (l *Log) Replay(ctx context.Context, observers ...func(*Call) error) (*Summary, error) {
	adapted := make([]func(*run.Call) error, len(observers))
	for i, observe := range observers {
		adapted[i] = run.Public(observe)
	}
	return l.log.Replay(ctx, adapted...)
}

// Run replays the variants in parallel, and returns their summaries in the same order.
func (l *Log) Run(ctx context.Context, variants ...Variant) ([]*Summary, error) {
	parsed, err := parseVariants(l.log.Plan(), variants)
	if err != nil {
		return nil, err
	}
	return l.log.Run(ctx, parsed...)
}

// Settings returns a copy of the settings that the log was opened with.
func (l *Log) Settings() Settings { return Settings(l.log.Plan().Given.Text()) }

// Files returns the paths of the files that were read.
func (l *Log) Files() []string { return l.log.Files() }

// Close frees the log's memory and temporary files.
func (l *Log) Close() error { return l.log.Close() }
