package run

import (
	"github.com/cachecast/cachecast/internal/history"
	"github.com/cachecast/cachecast/prompt"
)

// A resolvedReader reads the traffic once, and resolves its history.
type resolvedReader struct {
	reader   Reader
	resolver *history.Resolver     // nil if the traffic is resolved
	label    func(*prompt.Request) // may be nil

	// Where no input count can correct a guess at resent reasoning, a second
	// reader runs ahead by up to lookahead requests, to find its true size.
	scout   Reader
	scouted prompt.Request
	lead    int
}

const lookahead = 64

func (l *Log) newResolvedReader() *resolvedReader {
	p := &resolvedReader{reader: l.traffic.Open(), label: l.label}
	if !l.traffic.Resolved {
		p.resolver = history.New(l.history)
		if facts := l.traffic.Facts; facts.Reasoning && facts.OutputOnly {
			p.scout = l.traffic.Open()
		}
	}
	return p
}

// resolveAll completes the next requests, which were read ahead.
func (p *resolvedReader) resolveAll(requests []prompt.Request) error {
	if p.resolver != nil {
		p.resolver.Prefetch(requests)
	}
	for i := range requests {
		if err := p.resolve(&requests[i]); err != nil {
			return err
		}
		if p.label != nil {
			p.label(&requests[i])
		}
	}
	return nil
}

func (p *resolvedReader) resolve(r *prompt.Request) error {
	if p.resolver == nil {
		return nil
	}
	for p.lead--; p.scout != nil && p.lead < lookahead; p.lead++ {
		if more, _ := p.scout.Next(&p.scouted); more { // reader will meet the same error
			p.resolver.Preview(&p.scouted, r.Time)
		} else {
			p.scout = nil
		}
	}
	p.resolver.Resolve(r)
	return p.resolver.Err()
}
