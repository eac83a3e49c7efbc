// Package trace reads logs: files in, time-ordered requests out.
//
// It opens each file, cuts it into records, detects its format and shares the
// records among the cores. Package format turns them into requests.
package trace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/cachecast/cachecast/internal/store"
	"github.com/cachecast/cachecast/internal/trace/format"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/summary"
)

// Options say how to read logs.
type Options struct {
	// Format is one of FormatNames. If empty or "auto", each file's is detected.
	Format string
	// Fields maps fields of the envelope, such as "request", to dotted paths.
	Fields map[string]string
	// Interval is how long after the previous line a line without a time arrives.
	Interval time.Duration
	// SkipInvalid counts broken lines, which otherwise stop the reading.
	SkipInvalid bool
	// KeepText keeps the text of each block.
	KeepText bool
	// Stdin is read for the path "-".
	Stdin io.Reader
	// Progress, if set, is called by one goroutine at a time with the bytes read
	// as they are stored. totalBytes is 0 if unknown.
	Progress func(doneBytes, totalBytes int64)
}

// A Log holds the requests of some files. It must be closed.
type Log struct {
	*store.Store
	// Files are those read, in order, without the stray files of a folder.
	Files []string
	// Formats are the names of the files' formats, each once.
	Formats []string
	// Invalid counts the lines that SkipInvalid passed over.
	Invalid int
	// Duplicates counts the repeated calls that redaction dropped. A Cursor finds the others.
	Duplicates int
	// SharedPrefixes are the values of --shared-prefix that redacted traces were made with, each once.
	SharedPrefixes []int
	// Untimed counts the requests that follow another by the interval.
	Untimed int
	// Notes say what was skipped or assumed. They hold no prompt text.
	Notes []summary.Note
}

func (l *Log) warn(text string) { l.Notes = append(l.Notes, summary.Note{Text: text}) }

// Open parses files, folders and "-" for stdin, on all cores. A log without a
// request is an error. So is a broken line: the first, as "file:line: cause".
func Open(ctx context.Context, paths []string, o Options) (*Log, error) {
	return open(ctx, paths, o, defaultLimits())
}

func open(ctx context.Context, paths []string, o Options, l limits) (*Log, error) {
	r, err := newReader(o, l)
	if err != nil {
		return nil, err
	}
	log, err := r.read(ctx, paths)
	if err != nil {
		return nil, errors.Join(err, r.store.Close())
	}
	return log, nil
}

// FormatNames returns the names that Options.Format accepts.
func FormatNames() []string { return format.Names() }

// finish turns what the workers found into a Log.
func (r *reader) finish(ctx context.Context) (*Log, error) {
	if len(r.tally.stops) > 0 {
		return nil, r.tally.stops[0]
	}
	log := &Log{Store: r.store, Invalid: r.tally.invalid, Untimed: r.tally.untimed}
	r.skipRedactedCopies()
	var strays []string
	for _, f := range r.files {
		if f.stray != "" {
			strays = append(strays, fmt.Sprintf("%s (%s)", f.name, f.stray))
			continue
		}
		log.Files = append(log.Files, f.name)
		if f.format != nil && !slices.Contains(log.Formats, f.format.Name) {
			log.Formats = append(log.Formats, f.format.Name)
		}
	}
	if len(strays) > 0 {
		log.warn(skipped(len(strays), "file", firstFew(strays, len(strays))))
	}
	log.Notes = append(log.Notes, r.tally.report()...)
	r.mergeRedacted(log)
	if err := place(r.store, r.files, r.options.Interval); err != nil {
		return nil, err
	}
	delayed, err := r.store.OrderChains(ctx)
	if err != nil {
		return nil, err
	}
	if delayed > 0 {
		text := units.Plural(delayed, "request") + " came no later than the response named by previous_response_id, " +
			"so each was put just after it"
		log.Notes = append(log.Notes, summary.Note{Text: text, Minor: true})
	}
	facts := r.store.Facts()
	if facts.Requests == 0 {
		return nil, r.emptyError(log)
	}
	if facts.First < format.FirstDate && facts.Last >= format.FirstDate {
		log.warn("some requests have dates and others count from zero, so they lie decades apart, and rates over the whole log mean little")
	}
	if err := r.fields.CheckUsed(); err != nil {
		return nil, err
	}
	return log, nil
}

func (r *reader) emptyError(log *Log) error {
	var texts []string
	for _, note := range log.Notes {
		texts = append(texts, note.Text)
	}
	why := strings.Join(texts, "; ")
	switch {
	case why != "":
	case len(log.Formats) > 0:
		why = "read as " + strings.Join(log.Formats, " and ") + ", it has no call to a model"
	case len(r.files) == 0:
		why = "the folder has no files"
	default:
		why = "the log is empty"
	}
	return fmt.Errorf("%s: no requests: %s", firstFew(r.names, len(r.names)), why)
}
