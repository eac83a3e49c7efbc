// Package record turns a parsed request into compact bytes, and back.
//
// What requests have in common, such as items and options, is encoded apart
// from them, as parts, and a record holds a reference to each. A record leaves
// out the request's time and source, which whoever keeps it orders it by, and
// the fields that are set after parsing.
//
// Redacted traces hold these bytes and must open in every later release, so
// the encoding may gain optional fields but must not otherwise change.
package record

import "github.com/cachecast/cachecast/prompt"

// A record begins with a mask of the optional fields that follow. Append only.
const (
	hasCount      = 1 << 0 // and the next 5 bits, in the order of counts
	hasEnd        = 1 << 6
	hasFirstToken = 1 << 7
	hasItems      = 1 << 8
	hasMarkers    = 1 << 9
	hasTrace      = 1 << 10
	hasLabels     = 1 << 11
	succeeded     = 1 << 12
	noStore       = 1 << 13
	hasCauses     = 1 << 14 // events and diagnostics
	hasOwnItem    = 1 << 15 // the last of Input is in the record, not in a part
	hasOwnOutput  = 1 << 16 // likewise all of Response.Output
	hasOwnLabels  = 1 << 17 // and the labels
	hasString     = 1 << 20 // and the next bits, in the order of strings

	numCounts, numStrings = 6, 9

	countBits  = hasCount<<numCounts - hasCount
	stringBits = hasString<<numStrings - hasString
	knownBits  = hasOwnLabels<<1 - 1 | stringBits
)

func counts(u *prompt.Usage) [numCounts]*prompt.Count {
	return [...]*prompt.Count{&u.Input, &u.Cached, &u.Written, &u.Written12h, &u.Output, &u.Reasoning}
}

func strings(r *prompt.Request) [numStrings]*string {
	return [...]*string{
		&r.Response.ID, &r.Conversation, &r.Previous, &r.ServerConversation, &r.Lost, &r.Invalid, &r.Failure, &r.LeftOut, &r.Comparison,
	}
}

// Bytes in a generation of each cache of parts, at first and at most.
const (
	cacheBudget = 4 << 20
	cacheLimit  = 128 << 20
)
