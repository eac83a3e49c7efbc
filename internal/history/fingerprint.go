package history

import "github.com/cachecast/cachecast/prompt"

// A fingerprint describes an input up to some point, in several ways. Each is
// blind to some of the changes that clients make to their history, so that a
// request's fingerprint at its end is found again, in at least one way, just
// ahead of a reply in the request that continues it.
//
// A question is what lies between two replies: user messages and tool results.
type fingerprint struct {
	items int // of the input
	// exact covers everything but reasoning, which many clients drop.
	exact prompt.Hash
	// questions covers the questions before the last.
	questions prompt.Hash
	// question covers the last one: user blocks in any order, and the calls that
	// results answer, whatever the results now say.
	question prompt.Hash
	results  prompt.Hash // the part of question that is not user blocks
	// reply and earlierReply cover the last two replies, or are 0.
	reply, earlierReply prompt.Hash
	// first and last are the outer user blocks of the last question, or nil.
	first, last *prompt.Block
	tokens      int32 // in its user blocks
}

// Each way of describing an input has its own keys.
const (
	byOutline prompt.Hash = iota + 1
	byExchange
	byQuestions
	byReply
	byBlock
	byEdge
)

// fingerprints appends to list the fingerprint ahead of each reply in r.Input[from:],
// and returns the one at its end. It also appends one, with only an exact hash,
// ahead of each user message that follows another: some clients resend no replies.
func fingerprints(list []fingerprint, r *prompt.Request, from int) (_ []fingerprint, f fingerprint) {
	f.exact = prompt.HashString(r.Options.Key)
	if r.Instructions != nil {
		f.exact = f.exact.Then(r.Instructions.ID)
	}
	replying := false
	for i, item := range r.Input[from:] {
		f.items = from + i
		switch {
		case item.Role == prompt.Assistant && !replying:
			list = append(list, f)
			f = fingerprint{exact: f.exact, questions: f.questions.Then(f.question), earlierReply: f.reply}
		case item.Role == prompt.User && f.last != nil:
			list = append(list, fingerprint{items: f.items, exact: f.exact})
		}
		replying = item.Role == prompt.Assistant
		f.add(item)
	}
	f.items = len(r.Input)
	return list, f
}

func (f *fingerprint) add(item *prompt.Item) {
	if item.IsReasoning() {
		return
	}
	f.exact = f.exact.Then(item.ID)
	switch item.Role {
	case prompt.Assistant:
		f.reply = f.reply.Then(item.ID)
	case prompt.Tool:
		result := byExchange.Then(item.Link)
		f.question, f.results = f.question+result, f.results+result
	case prompt.User, prompt.Setting:
		for b := range item.Blocks {
			f.last = &item.Blocks[b]
			if f.first == nil {
				f.first = f.last
			}
			f.question += f.last.ID
			f.tokens += f.last.Tokens
		}
	default: // instructions and tools change freely in the course of a conversation
	}
}

// wholeKeys appends the keys that cover the whole last question, the most telling first.
func (f *fingerprint) wholeKeys(keys []prompt.Hash) []prompt.Hash {
	keys = append(keys, f.exact)
	if f.question == 0 {
		return keys
	}
	if f.reply != 0 {
		keys = append(keys,
			byOutline.Then(f.questions).Then(f.reply).Then(f.question), // results were cleared, or documents reordered
			byExchange.Then(f.reply).Then(f.question))                  // early turns were dropped or summarized
	}
	return append(keys, byQuestions.Then(f.questions).Then(f.question)) // replies were rewritten
}

// replyKey covers the last reply, and none of the last question.
func (f *fingerprint) replyKey() prompt.Hash { return byReply.Then(f.reply) }

// sentParts appends a key for each part of the last question that a client may
// keep in its history, when it drops the notes or documents that came with it.
func (f *fingerprint) sentParts(keys []prompt.Hash) []prompt.Hash {
	if f.last == nil {
		return keys
	}
	switch rest := f.question - f.last.ID; {
	case f.results != 0:
		keys = append(keys, byExchange.Then(f.reply).Then(f.results))
	case rest != 0 && f.reply != 0:
		keys = append(keys, byExchange.Then(f.reply).Then(rest))
	case rest != 0:
		keys = append(keys, byBlock.Then(rest))
	}
	if f.first != f.last && (f.reply != 0 || f.question != f.first.ID+f.last.ID) {
		keys = append(keys, byBlock.Then(f.first.ID))
	}
	return f.appendLast(keys)
}

// keptParts appends the keys by which what is left of a question finds its sentParts.
func (f *fingerprint) keptParts(keys []prompt.Hash) []prompt.Hash {
	if f.last == nil {
		return keys
	}
	return f.appendLast(append(keys, byBlock.Then(f.question)))
}

// endsInDocument reports whether the last block outweighs those before it in its
// question. It may then be a document, which other conversations share.
func (f *fingerprint) endsInDocument() bool { return f.first != f.last && 2*f.last.Tokens > f.tokens }

func (f *fingerprint) appendLast(keys []prompt.Hash) []prompt.Hash {
	if f.reply != 0 || f.question != f.last.ID { // else a key for the whole question does as well
		keys = append(keys, byBlock.Then(f.last.ID))
	}
	if f.last.Tail != 0 {
		keys = append(keys, byEdge.Then(prompt.Hash(f.last.Tail)), byEdge.Then(prompt.Hash(f.last.Head)<<32))
	}
	return keys
}
