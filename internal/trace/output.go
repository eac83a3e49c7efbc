package trace

import (
	"errors"

	"github.com/cachecast/cachecast/internal/store"
	"github.com/cachecast/cachecast/internal/trace/format"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
)

// An output stores the requests that one worker decodes, and tallies the rest.
type output struct {
	options *Options
	writer  *store.Writer
	tally   tally
	halted  bool // an error has ended the reading

	file      *file
	sequenced map[string]*file // the files of a sequence, by name
	segment   *segment
}

func (o *output) Emit(r *prompt.Request) {
	if r.Source.File != o.segment.file.name {
		o.endSegment()
		o.startSegment(o.fileOf(r.Source))
	}
	o.schedule(r)
	if o.halted {
		return
	}
	if err := o.writer.Add(r); err != nil {
		o.stop(&problem{file: o.file, err: err})
	}
}

func (o *output) Skip(reason string)     { o.tally.skipped[reason]++ }
func (o *output) Note(note summary.Note) { o.tally.notes[note] = struct{}{} }

func (o *output) Fail(at prompt.Source, err error) { o.invalid(&problem{o.fileOf(at), at.Line, err}) }

func (o *output) fileOf(at prompt.Source) *file {
	if f := o.sequenced[at.File]; f != nil {
		return f
	}
	return o.file
}

func (o *output) invalid(p *problem) {
	if _, misread := errors.AsType[format.Misread](p.err); misread || !o.options.SkipInvalid {
		o.stop(p)
		return
	}
	o.tally.invalid++
	o.tally.passed = earliest(o.tally.passed, p)
}

func (o *output) stop(p *problem) {
	o.halted = true
	o.tally.stops = earliest(o.tally.stops, p)
}

// schedule gives a request without a time its place after the one before.
func (o *output) schedule(r *prompt.Request) {
	s := o.segment
	if format.Untimed(r) && r.End >= format.FirstDate {
		r.Time = r.End
		if r.FirstToken >= format.FirstDate {
			r.Time = min(r.FirstToken, r.End)
		}
	}
	if !format.Untimed(r) {
		if !s.timed {
			s.lead, s.timed, s.first = o.endRun(), true, r.Time
		}
		s.last = r.Time
		return
	}
	next, ok := after(s.last, 1, o.options.Interval)
	if !ok {
		o.stop(&problem{file: s.file, err: intervalError(o.options.Interval)})
	}
	if !s.timed {
		s.leading++
	}
	o.tally.untimed++
	s.last, r.Time, r.Clock = next, next, prompt.Assumed
	// What is left of End and FirstToken are offsets from the arrival.
	if r.End != 0 {
		r.End += r.Time
	}
	if r.FirstToken >= format.FirstDate {
		r.FirstToken = 0
	} else if r.FirstToken != 0 {
		r.FirstToken += r.Time
	}
}

// startSegment begins the next segment of a file, which the caller must have claimed.
func (o *output) startSegment(f *file) {
	o.segment = &segment{file: f}
	f.segments = append(f.segments, o.segment)
}

func (o *output) endSegment() {
	if o.segment.timed {
		o.segment.rest = o.endRun()
	} else {
		o.segment.lead = o.endRun()
	}
}

func (o *output) endRun() *store.Run {
	run, err := o.writer.EndRun()
	if err != nil {
		o.stop(&problem{file: o.file, err: err})
	}
	return run
}
