package prompt

import (
	"math/bits"

	"github.com/cespare/xxhash/v2"
)

// A Hash identifies content or a prefix. Redacted traces store values derived
// from hashes, so the functions here must not change.
type Hash uint64

// HashString hashes decoded text.
func HashString(s string) Hash { return Hash(xxhash.Sum64String(s)) }

// HashBytes hashes decoded text. It agrees with HashString.
func HashBytes(b []byte) Hash { return Hash(xxhash.Sum64(b)) }

// Then returns the hash of h followed by next. Order matters.
func (h Hash) Then(next Hash) Hash {
	// Each step is a bijection of either argument, so two prefixes that differ
	// in one place cannot collide.
	x := (bits.RotateLeft64(uint64(h), 23) + 0x9e3779b97f4a7c15) ^ (uint64(next) * 0xc2b2ae3d27d4eb4f)
	x = (x ^ x>>32) * 0xd6e8feb86659fd93
	return Hash(x ^ x>>29)
}

// thenBlock is Then for the id of a trace's block. Nothing stores its values. It mixes the
// id apart from h, so that each block of a long prompt waits half as long for the one before.
func (h Hash) thenBlock(id uint64) Hash {
	id = (id ^ id>>32) * 0xc2b2ae3d27d4eb4f
	return Hash((bits.RotateLeft64(uint64(h), 29) ^ id ^ id>>32) * 0xd6e8feb86659fd93)
}
