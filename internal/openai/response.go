package openai

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/cachecast/cachecast/internal/jsontree"
	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// Times holds when a response was created and completed, or 0 where it does not say.
type Times struct{ Created, Completed ttl.Time }

// lastSecond is the start of the year 2200, past which a ttl.Time cannot go.
const lastSecond = 7_258_118_400

// Response reads either API's response, at the start of data, into r.Response
// and r.Failure. Its model and service tier replace the request's. If r is
// NoStore and in no stored conversation, Output gets only the reasoning items.
func (p *Parser) Response(data []byte, r *prompt.Request) (n int, times Times, err error) {
	var answered bool
	var failure string
	n, err = rawjson.Object(data, func(key, rest []byte) (n int, err error) {
		switch string(key) {
		case "id":
			r.Response.ID, n, err = rawjson.String(rest)
		case "model":
			n, err = p.readName(rest, &r.Options.Model)
		case "service_tier":
			var tier string
			n, err = p.readName(rest, &tier)
			r.Options.SetServedTier(tier)
		case "usage":
			n, err = Usage(rest, &r.Response.Usage)
		case "prompt_cache_diagnostics":
			r.Response.Diagnostics, n, err = Diagnostics(rest)
		case "created", "created_at":
			times.Created, n, err = readSeconds(rest)
		case "completed_at":
			times.Completed, n, err = readSeconds(rest)
		case "output", "choices":
			if rawjson.KindOf(rest) == rawjson.KindArray {
				answered = true
				if string(key) == "output" {
					n, err = p.output(rest, r)
				}
			}
		case "error":
			var reason string
			reason, n, err = readError(rest)
			failure = cmp.Or(reason, failure)
		case "status":
			var status node
			status, n, err = readLeaf(rest)
			switch string(status.Bytes()) {
			case "failed":
				failure = cmp.Or(failure, "status failed")
			case "completed", "incomplete":
				answered = true
			}
		case "instructions", "tools", "text":
			n, err = p.skipEcho(rest)
		}
		return n, err
	})
	if err != nil {
		return 0, Times{}, err
	}
	r.Failure = cmp.Or(r.Failure, failure)
	answered = answered || r.Response.ID != "" || r.Response.Usage.Input.Known
	r.Response.Succeeded = r.Failure == "" && (r.Response.Succeeded || answered)
	return n, times, nil
}

// Diagnostics reads prompt_cache_diagnostics. Any value but an object is none.
func Diagnostics(data []byte) (d prompt.Diagnostics, n int, err error) {
	if rawjson.KindOf(data) != rawjson.KindObject {
		return d, 0, nil
	}
	var kind, reason string
	n, err = rawjson.Object(data, func(key, rest []byte) (n int, err error) {
		switch string(key) {
		case "type":
			kind, n, err = rawjson.String(rest)
		case "reason":
			reason, n, err = rawjson.String(rest)
		}
		return n, err
	})
	return prompt.ParseDiagnostics(kind, reason), n, err
}

// skipEcho passes over a part of the request that the response repeats.
func (p *Parser) skipEcho(data []byte) (n int, err error) {
	if rawjson.KindOf(data) < rawjson.KindString {
		return rawjson.Skip(data)
	}
	_, n, err = p.optional(asEcho, data)
	return n, err
}

// output reads a reply's items, which are always new and so are not recalled.
func (p *Parser) output(data []byte, r *prompt.Request) (n int, err error) {
	b := p.builders.Get().(*builder)
	defer p.builders.Put(b)
	unreachable := r.NoStore && r.ServerConversation == ""
	r.Response.Output = r.Response.Output[:0]
	return rawjson.Array(data, func(rest []byte) (int, error) {
		v, n, err := b.start(rest)
		if err != nil || v.Kind() != rawjson.KindObject || unreachable && string(v.Str("type")) != "reasoning" {
			return n, err
		}
		item, err := b.item(v)
		if b.textBytes > maxText {
			return 0, errTooMuchText
		}
		if err == nil {
			r.Response.Output = append(r.Response.Output, item)
		}
		return n, err
	})
}

// readSeconds reads an epoch time, and gives 0 for anything else.
func readSeconds(data []byte) (t ttl.Time, n int, err error) {
	if rawjson.KindOf(data) != rawjson.KindNumber {
		return 0, 0, nil
	}
	seconds, n, err := rawjson.Float(data)
	if seconds <= 0 || seconds >= lastSecond {
		return 0, n, err
	}
	return ttl.At(time.UnixMicro(int64(math.Round(seconds * 1e6)))), n, err
}

// errorCode matches what is safe to repeat of an error. Its message can quote the prompt.
var errorCode = regexp.MustCompile(`^[a-z0-9_]{1,48}$`)

// readError describes a response's error, or gives "" for an empty one.
func readError(data []byte) (reason string, n int, err error) {
	if rawjson.KindOf(data) == rawjson.KindNull {
		return "", 0, nil
	}
	v, n, err := jsontree.Read(data, 1)
	if err != nil {
		return "", 0, err
	}
	if !IsError(v) {
		return "", n, nil
	}
	for _, code := range [][]byte{v.Member("code").Bytes(), v.Str("type")} {
		if errorCode.Match(code) {
			return "error " + string(code), n, nil
		}
	}
	return "error", n, nil
}

// noError is how languages, databases and spreadsheets write false or nothing.
var noError = []string{
	"false", "f", "no", "n", "off", "0", "0.0", "ok",
	"none", "null", "nil", "<nil>", "undefined", "nan", "na", "<na>", "n/a", "-", "{}", "[]",
}

// IsError reports whether a logged error holds anything. Loggers and typed
// clients write an empty one beside a success, such as {"code": 0, "message": null}.
func IsError(v *node) bool {
	if v.Kind() < rawjson.KindArray {
		return len(v.Scalar()) > 0 && !v.Is(noError...)
	}
	return slices.ContainsFunc(v.Children(), func(child node) bool { return IsError(&child) })
}
