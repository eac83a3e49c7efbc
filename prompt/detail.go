package prompt

// Detail is how much of a prompt its log kept. Each level supports all that the
// ones before it do.
type Detail uint8

// The levels of detail.
const (
	TokenCounts Detail = iota // a usage-only row
	BlockHashes               // a block-hash trace: it shows where prompts part
	Messages                  // items, tools and their sizes, with or without their text
)

// Detail returns how much of the prompt is known.
func (r *Request) Detail() Detail {
	switch {
	case r.Trace.BlockTokens > 0:
		return BlockHashes
	case r.Grade == UsageOnly:
		return TokenCounts
	}
	return Messages
}
