package prompt

// Kind says what a block holds. Redacted traces store these numbers: append only.
type Kind uint8

// The kinds of block.
const (
	Text       Kind = iota
	Image           // sized from Width, Height and Detail under each model
	File            //
	Audio           //
	Call            // a tool call; its content is the arguments
	Reasoning       // dropped ahead of the last user message on older models
	Compaction      // stands for the history that it replaced
	Update          // a configuration_update
	Function        // a function definition
	CustomTool      // a custom tool's definition
	HostedTool      // a tool that OpenAI runs, with hidden text
	Schema          // an output schema
	Opaque          // anything else, such as an item type never seen before
	Span            // a stretch of a usage-only prompt; Tokens includes its framing
)

// Basis says where a token count came from. Append only.
type Basis uint8

// The bases of a count.
const (
	Counted   Basis = iota // by the tokenizer, or from an image's size
	Logged                 // from logged usage
	Estimated              // a guess; logged usage may correct it
)

// TokenHashBytes is the number of bytes that TokenHashes holds for each token.
const TokenHashBytes = 2

// A Block is a piece of content that a breakpoint can follow. It is immutable,
// and the same under every model.
type Block struct {
	// ID is the hash of everything in the block that counts toward a match.
	ID Hash
	// What rendering reads comes first, so that it shares a cache line with the item.
	Tokens int32 // of the content, without framing
	Kind   Kind
	Basis  Basis
	Traits Traits

	// Link ties a Call to the item with its result, a Reasoning block to the
	// response that made it, and a long Text to others that end alike. It does
	// not count toward a match.
	Link Hash
	// TokenHashes holds TokenHashBytes bytes of a running hash for each token, so that two
	// blocks' hashes agree as far as their texts do. Content without text has none.
	TokenHashes string
	// Text is the decoded text, or a tool's or schema's compact JSON. It is
	// empty unless the reader was asked to keep text.
	Text string
	// Name is a tool's or a call's name, or the type of an Opaque item.
	Name string

	// Head and Tail hash the first and the last few words of a Text, and are 0 if it
	// is shorter. They find a question again once the context around it is gone.
	Head, Tail uint32

	NameTokens int32 // of a Call's, Function's or Schema's name
	// Bytes is the size of encrypted or encoded content that Tokens was estimated from.
	Bytes         int32
	Width, Height int32 // of an Image, in pixels; 0 if unknown
}

// Traits are the facts about a block that its framing depends on. Append only.
type Traits uint16

// The traits of a block.
const (
	LowDetail      Traits = 1 << iota // an Image with detail "low"
	HighDetail                        // an Image with detail "high"
	OriginalDetail                    // an Image with detail "original"
	Undescribed                       // a Function without a description
	Deferred                          // a tool that is loaded by tool search
	Strict                            // a Schema with strict: true
	// JoinAdds and JoinSaves say that content counts one token more or less
	// where it meets framing: an instructing Text before a blank line, a listed
	// result before a closing bracket, or a tool's name after a dot.
	JoinAdds
	JoinSaves
	Commentary   // the first Text of an assistant message with phase "commentary"
	OpeningAdds  // a listed result counts one token more after an opening bracket
	WebSearch    // a HostedTool that searches the web
	OpeningSaves // an instructing Text counts one token less after a blank line
	// LooksTruncated says that a Text ends as one does that a logger cut, or is a placeholder.
	LooksTruncated
)

// Cut returns a hash of the block's first n tokens, for n above 0. Blocks that
// begin with the same n tokens give the same hash.
func (b *Block) Cut(n int) Hash {
	end := n * TokenHashBytes
	if end > len(b.TokenHashes) {
		return b.ID
	}
	// The hash runs on from token to token, so the last 8 bytes stand for all before them.
	var h Hash
	for _, c := range []byte(b.TokenHashes[max(0, end-8):end]) {
		h = h<<8 | Hash(c)
	}
	return h
}

// SharedTokens returns how many leading tokens b has in common with other, as
// far as their token hashes can tell.
func (b *Block) SharedTokens(other *Block) int {
	if b.ID == other.ID {
		return int(b.Tokens)
	}
	n := 0
	for limit := min(len(b.TokenHashes), len(other.TokenHashes)); n < limit && b.TokenHashes[n] == other.TokenHashes[n]; {
		n++
	}
	return n / TokenHashBytes
}

// Markable reports whether the API accepts a breakpoint marker on such a block (L3).
func (b *Block) Markable() bool { return b.Kind <= Audio || b.Kind == Span }
