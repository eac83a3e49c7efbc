// Package redact writes and reads redacted traces: a log's sizes, times,
// settings and usage, with keyed hashes in place of its text and names.
//
// A trace holds requests as they were parsed, in time order, so it replays
// through the same stages as its log. Every later release must open the file.
package redact

import "github.com/cachecast/cachecast/prompt"

// A file is its signature, a byte for the version, and a Zstandard stream of frames.
const (
	// Magic begins every redacted trace.
	Magic = "\x89cachecast"
	// The line end shows a file that was converted as if it were text.
	signature = Magic + "\r\n\x00"
	// version is what is written. Each adds optional fields to the one before.
	version = 2
)

// A frame is its kind in a byte, its size as a varint, and its content. Append only.
type frameKind byte

const (
	// keyFrame comes first, and holds the KeyID in 8 bytes.
	keyFrame frameKind = iota + 1
	// partFrame holds a part of package record. Its reference is its number in
	// the section, from 1.
	partFrame
	// requestFrame holds the nanoseconds since the last request, or since the
	// epoch, as a signed varint, and a record.
	requestFrame
	// sectionFrame is empty. The parts before it are forgotten.
	sectionFrame
	// endFrame comes last, and holds the number of requests as a varint.
	endFrame
	// droppedFrame holds the counts of a Dropped as varints. It is left out if they are zero.
	droppedFrame
	// sharedPrefixFrame holds a number of tokens as a varint, if one was given. From version 2.
	sharedPrefixFrame
)

// Facts are what a trace holds of its log as a whole.
type Facts struct {
	// Dropped is stored, so that the trace's summary has the log's counts.
	Dropped Dropped
	// SharedPrefix is the value of --shared-prefix, if the log was read with one.
	SharedPrefix prompt.Count
}

// Dropped counts the lines of a log that its trace has no request for.
type Dropped struct {
	Duplicates int // calls exported twice
	Invalid    int // broken lines
}

// Add adds other's counts to d.
func (d *Dropped) Add(other Dropped) {
	d.Duplicates, d.Invalid = d.Duplicates+other.Duplicates, d.Invalid+other.Invalid
}

// Limits in bytes, which bound the memory of a writer and a reader.
const (
	// sectionBytes is the weight of parts after which a writer starts a section.
	// A part weighs its size and partOverhead.
	sectionBytes    = 24 << 20
	partOverhead    = 32
	maxSectionBytes = 2 * sectionBytes
	maxFrameBytes   = 16 << 20
	windowBytes     = 8 << 20 // of Zstandard
)
