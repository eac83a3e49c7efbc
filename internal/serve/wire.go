package serve

import (
	"encoding/json/jsontext"
	"fmt"
	"iter"
	"net/http"
	"strconv"
	"unicode/utf8"
)

func quote(text string) []byte {
	quoted, _ := jsontext.AppendQuote(nil, text) // it fails only after replacing invalid UTF-8
	return quoted
}

func quoteOrNull(text string) []byte {
	if text == "" {
		return []byte("null")
	}
	return quote(text)
}

// comma parts the next element or member from the one before, if there is one.
func comma(dst []byte) []byte {
	if last := dst[len(dst)-1]; last == '[' || last == '{' {
		return dst
	}
	return append(dst, ',')
}

// appendMember adds a member to an open object. The key must need no escapes.
func appendMember(dst []byte, key string, value []byte) []byte {
	dst = append(append(append(comma(dst), '"'), key...), `":`...)
	return append(dst, value...)
}

func sendJSON(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // a client that has gone needs no reply
}

// A stream writes server-sent events. A reply is complete before its first
// event, so events leave as the buffer fills. Writes to a client that has hung
// up fail at once, and are ignored.
type stream struct {
	w        http.ResponseWriter
	sequence int
}

func newStream(w http.ResponseWriter) *stream {
	w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	return &stream{w: w}
}

// event writes a named and numbered event, as the Responses API does.
func (s *stream) event(name, members string, args ...any) {
	fmt.Fprintf(s.w, "event: %s\ndata: {\"type\":\"%[1]s\",\"sequence_number\":%d,", name, s.sequence)
	fmt.Fprintf(s.w, members+"}\n\n", args...)
	s.sequence++
}

// data writes an event without a name, as Chat Completions does.
func (s *stream) data(format string, args ...any) { fmt.Fprintf(s.w, "data: "+format+"\n\n", args...) }

// deltas yields a text in short pieces, each as a JSON string.
func deltas(text string) iter.Seq[[]byte] {
	const pieceBytes = 24
	return func(yield func([]byte) bool) {
		for text != "" {
			end := min(pieceBytes, len(text))
			for end < len(text) && !utf8.RuneStart(text[end]) {
				end++
			}
			if !yield(quote(text[:end])) {
				return
			}
			text = text[end:]
		}
	}
}
