// Package workload makes up traffic. A [Spec] describes it, its [Reader] yields
// the requests with sized blocks in place of text, and [Spec.WriteLog] spells the
// same requests out as a log. docs/workloads.md describes every field.
//
// Every kind of workload is one mechanism with other defaults: conversations
// arrive (arrivals.go), take turns and call tools (conversation.go), behind a
// shared prefix (stage.go) that events may change (stream.go).
package workload

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cachecast/cachecast/internal/units"
)

// defaultRequests ends a workload that is given no end.
const defaultRequests = 1000

// A Spec describes traffic. The zero Spec is the kind "plain". Copies of a Spec
// are independent.
type Spec struct {
	settings []setting // in the order given; later ones win
	events   []event
	mix      []Spec // the parts, which inherit settings and events
}

// A setting is a field with a value that it accepts.
type setting struct {
	field int // in the table
	value string
}

// An event changes fields from a time or a request on.
type event struct {
	at       time.Duration // since the start; negative if unset
	request  int           // from 1; 0 if unset
	once     bool          // for one request only
	compact  bool          // compact that request's conversation
	settings []setting
}

// Set gives a field a value, spelled as in a flag.
func (s *Spec) Set(name, value string) error {
	set, err := newSetting(name, value)
	if err == nil {
		s.settings = append(slices.Clip(s.settings), set)
	}
	return err
}

// newSetting checks a value. Its error for an unknown name may suggest one of the other keys.
func newSetting(name, value string, otherKeys ...string) (setting, error) {
	i := fieldIndex(name)
	if i < 0 {
		return setting{}, unknownField(name, otherKeys...)
	}
	field, value := new(shape).fields()[i], strings.TrimSpace(value)
	return setting{i, value}, invalid(field.Name, value, field.set(value))
}

func invalid(name, value string, want error) error {
	if want == nil {
		return nil
	}
	return fmt.Errorf("%s is %.80q; %w", name, value, want)
}

// WithSeed returns the same workload under another seed.
func (s Spec) WithSeed(seed uint64) Spec {
	_ = s.Set("seed", strconv.FormatUint(seed, 10)) // every number is a seed
	return s
}

// nextPair finds where a name=value begins. Values may hold commas.
var nextPair = regexp.MustCompile(`,\s*([\w-]+=)`)

// AddEvent adds an event that is spelled as in a flag: "at=2h,version=2".
func (s *Spec) AddEvent(text string) error {
	e := event{at: -1}
	for pair := range strings.SplitSeq(nextPair.ReplaceAllString(text, "\n$1"), "\n") {
		name, value, _ := strings.Cut(pair, "=")
		if err := e.set(strings.TrimSpace(name), value); err != nil {
			return err
		}
	}
	return s.addEvent(e)
}

func (s *Spec) addEvent(e event) error {
	switch {
	case (e.at < 0) == (e.request == 0):
		return errors.New("an event needs either at, a time since the start, or request, a number from 1")
	case len(e.settings) == 0 && !e.compact:
		return errors.New("the event changes nothing; give it a field, such as version, or compact")
	case len(s.events) == maxEvents:
		return fmt.Errorf("a workload may have at most %d events", maxEvents)
	}
	s.events = append(slices.Clip(s.events), e)
	return nil
}

func (e *event) set(name, value string) (err error) {
	switch name {
	case "at":
		e.at, err = units.ParseDuration(value)
	case "request":
		e.request, err = units.ParseCount(value, 1, maxRequests)
	case "once":
		e.once, err = units.ParseSwitch(value)
	case "compact":
		e.compact, err = units.ParseSwitch(value)
	default:
		set, err := newSetting(name, value, "at", "request", "once", "compact")
		if err != nil {
			return err
		}
		if field := &fields[set.field]; field.fixed {
			return fmt.Errorf("an event cannot change %s", field.Name)
		}
		e.settings = append(e.settings, set)
	}
	return invalid(name, value, err)
}

// Check returns an error if fields contradict each other.
func (s Spec) Check() error {
	for _, p := range s.parts() {
		current := p.shape
		if err := current.check(); err != nil {
			return err
		}
		for i, e := range p.events {
			changed := current.with(e.settings)
			if err := changed.check(); err != nil {
				return fmt.Errorf("after event %d: %w", i+1, err)
			}
			if !e.once {
				current = changed
			}
		}
	}
	return nil
}

// A mixPart is one stream of traffic, with all its fields filled in.
type mixPart struct {
	shape  shape
	events []event
}

// parts returns each part of a mix, or else the workload itself.
func (s Spec) parts() []mixPart {
	if len(s.mix) == 0 {
		return []mixPart{{newShape(s.settings), s.events}}
	}
	var parts []mixPart
	for i, own := range s.mix {
		p := mixPart{newShape(slices.Concat(s.settings, own.settings)), slices.Concat(s.events, own.events)}
		if p.shape.app == "" {
			p.shape.app = "part " + strconv.Itoa(i+1)
		}
		parts = append(parts, p)
	}
	return parts
}

// limit returns how many requests end the whole workload.
func (s Spec) limit() int {
	if requests := newShape(s.settings).requests; requests > 0 {
		return requests
	}
	for _, p := range s.parts() {
		if p.shape.requests == 0 && p.shape.conversations == 0 && p.shape.duration == 0 {
			return defaultRequests
		}
	}
	return maxRequests
}
