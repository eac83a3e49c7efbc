package history

import "github.com/cachecast/cachecast/prompt"

// A log is called sampled when at least leastGaps requests, and one in gapsOneIn of
// those that continue another, skip a turn. A few lost lines move no verdict.
const leastGaps, gapsOneIn = 3, 10

// sampling counts the turns that are plainly missing from a log: those between two
// logged turns of one conversation. A history that the log never showed is no
// evidence. It may be older than the log, or a set of examples.
type sampling struct {
	continuations int
	gaps          int // continuations that skip a turn
	missingTurns  int
}

// add counts a request that comes so many turns after its conversation's last.
func (s *sampling) add(turns int) {
	s.continuations++
	if turns > 1 {
		s.gaps++
		s.missingTurns += turns - 1
	}
}

func (s *sampling) sampled() bool {
	return s.gaps >= leastGaps && s.gaps*gapsOneIn >= s.continuations
}

// A replySize is what the log says of a reply. Each count is -1 if it is not known.
type replySize struct{ calls, tokens int32 }

func sizeOfReply(r *prompt.Request) replySize {
	size := replySize{-1, -1}
	if output := r.Response.Usage.Output; output.Known {
		size.tokens = output.N
	}
	switch {
	case r.Options.SerialCalls:
		size.calls = 1
	case hasReply(r):
		size.calls = 0
		for _, item := range r.Response.Output {
			if item.Blocks[0].Kind == prompt.Call {
				size.calls++
			}
		}
	}
	return size
}

// holds reports whether the reply can have made so many calls, of so many tokens in all.
func (s replySize) holds(calls, tokens int32) bool {
	return (s.calls < 0 || calls <= s.calls) && (s.tokens < 0 || tokens <= s.tokens)
}

// countTurns returns how many replies are among items. Some clients send each
// parallel call next to its result, so a call that follows a result belongs to
// the first reply, if that can hold it.
func countTurns(items []*prompt.Item, first replySize) (turns int) {
	before := prompt.User
	var calls, tokens int32
	for _, item := range items {
		switch item.Role {
		case prompt.Assistant:
			parallel := false
			if block := &item.Blocks[0]; block.Kind == prompt.Call {
				calls, tokens = calls+1, tokens+block.Tokens
				parallel = turns > 0 && first.holds(calls, tokens)
			}
			if before == prompt.User || before == prompt.Tool && !parallel {
				turns++
			}
			before = item.Role
		case prompt.User, prompt.Tool:
			before = item.Role
		default:
		}
	}
	return turns
}
