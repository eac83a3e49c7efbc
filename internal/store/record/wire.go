package record

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/cachecast/cachecast/prompt"
)

// errDamaged says that bytes are not what an Encoder wrote.
var errDamaged = errors.New("damaged record")

func appendInt[T ~int | ~int32 | ~int64](buf []byte, n T) []byte {
	return binary.AppendVarint(buf, int64(n))
}

func appendCount(buf []byte, n int) []byte { return binary.AppendUvarint(buf, uint64(n)) }

func appendHash(buf []byte, h prompt.Hash) []byte {
	return binary.LittleEndian.AppendUint64(buf, uint64(h))
}

func appendString(buf []byte, s string) []byte { return append(appendCount(buf, len(s)), s...) }

// bit returns mask if set is true, and otherwise 0.
func bit(set bool, mask uint64) uint64 {
	if set {
		return mask
	}
	return 0
}

// A reader takes values off the front of some bytes. After its first error it
// yields zeros, so that a caller checks once, with finish.
type reader struct {
	rest []byte
	err  error
}

func (in *reader) fail(err error) {
	in.rest = nil
	if in.err == nil {
		in.err = err
	}
}

// finish returns the first error. Bytes left over are one.
func (in *reader) finish() error {
	if len(in.rest) > 0 {
		return errDamaged
	}
	return in.err
}

func (in *reader) uint() uint64 {
	if len(in.rest) > 0 && in.rest[0] < 0x80 {
		n := in.rest[0]
		in.rest = in.rest[1:]
		return uint64(n)
	}
	n, size := binary.Uvarint(in.rest)
	if size <= 0 {
		in.fail(errDamaged)
		return 0
	}
	in.rest = in.rest[size:]
	return n
}

func (in *reader) int() int64 { return unzigzag(in.uint()) }

func unzigzag(n uint64) int64 { return int64(n>>1) ^ -int64(n&1) }

// count reads the length of a list whose elements take at least size bytes each.
func (in *reader) count(size int) int {
	n := in.uint()
	if left := uint64(len(in.rest)); n > left || n*uint64(size) > left {
		in.fail(errDamaged)
		return 0
	}
	return int(n)
}

func (in *reader) hash() prompt.Hash {
	if len(in.rest) < 8 {
		in.fail(errDamaged)
		return 0
	}
	h := binary.LittleEndian.Uint64(in.rest)
	in.rest = in.rest[8:]
	return prompt.Hash(h)
}

func (in *reader) string() string {
	n := in.count(1)
	s := string(in.rest[:n])
	in.rest = in.rest[n:]
	return s
}

// stepOfOne is 1 as a varint.
const stepOfOne = 2

// appendSteps appends a list as each number's difference from the one before,
// which is small for a trace's ids and for references.
func appendSteps(buf []byte, list []uint64) []byte {
	buf = appendCount(buf, len(list))
	var last uint64
	for _, n := range list {
		if n-last == 1 { // most steps in a trace
			buf = append(buf, stepOfOne)
		} else {
			buf = binary.AppendVarint(buf, int64(n-last))
		}
		last = n
	}
	return buf
}

// steps reads what appendSteps wrote, into the memory of list.
func (in *reader) steps(list []uint64) []uint64 {
	count := in.count(1)
	list = slices.Grow(list[:0], count)[:count]
	rest, at, last := in.rest, 0, uint64(0)
	for i := range list {
		if at < len(rest) && rest[at] == stepOfOne {
			last++
			at++
		} else if step, size := binary.Varint(rest[at:]); size > 0 {
			last += uint64(step)
			at += size
		} else {
			in.fail(errDamaged)
			return list[:0]
		}
		list[i] = last
	}
	in.rest = rest[at:]
	return list
}
