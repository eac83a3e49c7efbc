package format

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/internal/openai"
	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// Block-hash traces give each prompt as its length and the ids of its
// fixed-size blocks. They name no model.
var (
	mooncakeFormat = &Format{
		Name:       "mooncake",
		detect:     func(record gjson.Result) bool { return record.Get("hash_ids").Exists() },
		NewDecoder: func() Decoder { return &mooncake{hashLines{blockTokens: 512, unit: time.Millisecond}} },
		validates:  true,
	}
	bailianFormat = &Format{
		Name: "bailian",
		detect: func(record gjson.Result) bool {
			return record.Get("hash_ids").Exists() && record.Get("parent_chat_id").Exists()
		},
		NewSequence: func() Sequence { return &bailian{blockTokens: 16, unit: time.Second} },
		validates:   true,
	}
)

// hashLines reads the fields that block-hash traces share.
type hashLines struct {
	blockTokens int
	unit        time.Duration // of timestamp
}

// parse reads a line into r, and gives the fields that it does not know to other.
func (h *hashLines) parse(line []byte, r *prompt.Request, other func(key, rest []byte) (int, error)) error {
	var (
		length, block prompt.Count
		hasIDs        bool
	)
	n, err := rawjson.Object(line, func(key, rest []byte) (n int, err error) {
		switch string(key) {
		case "timestamp":
			return h.readTime(rest, r)
		case "input_length":
			return openai.Count(rest, &length)
		case "output_length":
			return openai.Count(rest, &r.Response.Usage.Output)
		case "block_size":
			return openai.Count(rest, &block)
		case "hash_ids":
			hasIDs = true
			r.Trace.IDs, n, err = appendIDs(r.Trace.IDs[:0], rest)
			return n, err
		}
		return other(key, rest)
	})
	if err == nil {
		err = rawjson.End(line[n:])
	}
	if err != nil {
		return err
	}
	if !length.Known || !hasIDs {
		return errors.New("a line of a block-hash trace needs input_length and hash_ids")
	}
	t := &r.Trace
	t.Tokens, t.BlockTokens = int(length.N), h.blockTokens
	if block.N > 0 {
		t.BlockTokens = int(block.N)
	}
	// Some traces leave out the id of a partial last block.
	if covered := len(t.IDs) * t.BlockTokens; covered <= t.Tokens-t.BlockTokens || covered >= t.Tokens+t.BlockTokens {
		return fmt.Errorf("hash_ids has %d ids, but an input_length of %d makes %d blocks of %d tokens; "+
			"if blocks have another size, give it on each line as block_size",
			len(t.IDs), t.Tokens, (t.Tokens+t.BlockTokens-1)/t.BlockTokens, t.BlockTokens)
	}
	return nil
}

func (h *hashLines) readTime(data []byte, r *prompt.Request) (int, error) {
	value, n, err := rawjson.Raw(data)
	if err != nil {
		return 0, err
	}
	whole, billionths, isNumber := parseDecimal(bytes.Trim(value, `"`))
	if !isNumber || whole < 0 || whole >= int64(LastDate)/int64(h.unit) {
		return n, valueError(setTime(r, nil, value))
	}
	r.Time = ttl.Time(whole*int64(h.unit) + billionths*int64(h.unit)/1e9)
	if r.Time < FirstDate {
		r.Clock = prompt.Relative
	}
	return n, nil
}

// maxIDs bounds the blocks of one request.
const maxIDs = 1 << 21

// appendIDs reads an array of block ids: numbers of any size, or strings.
func appendIDs(ids []uint64, data []byte) (extended []uint64, n int, err error) {
	extended, n = appendPlainIDs(ids, data)
	if n > 0 {
		return extended, n, nil
	}
	n, err = rawjson.Array(data, func(rest []byte) (int, error) {
		value, n, err := rawjson.Raw(rest)
		if kind := rawjson.KindOf(value); err == nil && kind != rawjson.KindNumber && kind != rawjson.KindString {
			err = &rawjson.ValueError{Problem: fmt.Sprintf("is %s; want a number or a string", kind)}
		}
		value = bytes.TrimSuffix(bytes.Trim(value, `"`), []byte(".0"))
		id, notPlain := strconv.ParseUint(string(value), 10, 64)
		if notPlain != nil {
			id = uint64(prompt.HashBytes(value))
		}
		ids = append(ids, id)
		if len(ids) > maxIDs {
			err = &rawjson.ValueError{Problem: fmt.Sprintf("is past the limit of %d ids", maxIDs)}
		}
		return n, err
	})
	return ids, n, err
}

// appendPlainIDs is appendIDs for the spelling that makes up most of a trace's
// bytes: digits, a comma, and perhaps a space. For any other, n is 0.
func appendPlainIDs(ids []uint64, data []byte) (extended []uint64, n int) {
	const safeDigits = 19 // cannot overflow
	if len(data) == 0 || data[0] != '[' {
		return ids, 0
	}
	for i := 1; ; {
		start, id := i, uint64(0)
		for ; i < len(data) && data[i]-'0' <= 9; i++ {
			id = id*10 + uint64(data[i]-'0')
		}
		digits := i - start
		if i+1 >= len(data) || digits == 0 || digits > safeDigits || digits > 1 && data[start] == '0' {
			return ids, 0
		}
		ids = append(ids, id)
		switch {
		case len(ids) > maxIDs:
			return ids, 0
		case data[i] == ']':
			return ids, i + 1
		case data[i] != ',':
			return ids, 0
		case data[i+1] == ' ':
			ids, i = appendAlike(ids, data, i+2, digits)
		default:
			ids, i = appendAlike(ids, data, i+1, digits)
		}
	}
}

// appendAlike reads the ids from i on that have as many digits as the one before, as
// most do, and the same separator. It takes up to 8 digits in one step.
func appendAlike(ids []uint64, data []byte, i, digits int) (extended []uint64, end int) {
	const ones, wordBytes = 0x0101010101010101, 8
	if digits < 2 || digits > wordBytes {
		return ids, i
	}
	stride := digits + 1
	if data[i-1] == ' ' {
		stride++
	}
	// The last two bytes of a stride hold its separator, and perhaps a digit.
	mask := uint16(0xffff) << (8 * (digits + 2 - stride))
	separator, shift := binary.LittleEndian.Uint16(data[i-2:])&mask, uint(64-8*digits)%64
	room, n := ids[:cap(ids)], len(ids)
	for ; n < len(room) && i+2*wordBytes <= len(data); i, n = i+stride, n+1 {
		text := (*[2 * wordBytes]byte)(data[i : i+2*wordBytes])
		word := (binary.LittleEndian.Uint64(text[:]) ^ '0'*ones) << shift
		if (word|(word+6*ones))&(0xf0*ones) != 0 || text[0] == '0' || binary.LittleEndian.Uint16(text[stride-2:stride])&mask != separator {
			break
		}
		// Join the digits in twos, then fours, then all eight.
		word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
		word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
		room[n] = word * (10000<<32 + 1) >> 32
	}
	return room[:n], i
}

type mooncake struct{ hashLines }

func (m *mooncake) Decode(out *Sink, record []byte) error {
	r := out.begin(0)
	err := m.parse(record, r, func(key, rest []byte) (n int, err error) {
		if string(key) == "session_id" {
			r.Conversation, n, err = readName(rest)
		}
		return n, err
	})
	if err == nil {
		out.Emit(r)
	}
	return err
}

// bailianHorizon is how long a turn is remembered: as long as the cache could hold it.
const bailianHorizon = 24 * time.Hour

// A bailian follows each turn to the first of its conversation. chat_id names a
// request, and parent_chat_id the turn before it, or is -1.
type bailian struct {
	inOrder
	hashLines
	conversations *memo.Horizon[prompt.Hash, string] // by chat_id
}

func (b *bailian) Decode(out *Sink, record []byte) error {
	var chat, parent, kind string
	r := out.begin(0)
	err := b.parse(record, r, func(key, rest []byte) (n int, err error) {
		switch string(key) {
		case "chat_id":
			chat, n, err = readName(rest)
		case "parent_chat_id":
			parent, n, err = readName(rest)
		case "type":
			kind, n, err = readName(rest)
		}
		return n, err
	})
	if err != nil {
		return err
	}
	if b.conversations == nil {
		b.conversations = memo.NewHorizon[prompt.Hash, string](bailianHorizon)
	}
	r.Conversation = chat
	if parent != "" && parent != "-1" {
		first, _ := b.conversations.Get(prompt.HashString(parent))
		r.Conversation = cmp.Or(first, parent)
	}
	b.conversations.Put(r.Time, prompt.HashString(chat), r.Conversation)
	r.SetLabel("type", kind)
	out.Emit(r)
	return nil
}
