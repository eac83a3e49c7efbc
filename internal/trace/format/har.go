package format

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/tidwall/gjson"

	"github.com/cachecast/cachecast/internal/jsontree"
	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/prompt"
)

// harFormat reads HTTP archives, as browsers, mitmproxy and Polly.js save them,
// or their entries one to a line.
var harFormat = &Format{
	Name: "har",
	detect: func(record gjson.Result) bool {
		return record.Get("log.entries").IsArray() || hasAny(record, "startedDateTime") && hasAny(record, "request.url")
	},
	NewDecoder: func() Decoder { return har{} },
}

const (
	// entryDepth reaches from an entry to the text of its bodies.
	entryDepth = 3
	// maxInflated bounds a compressed body, in bytes.
	maxInflated = 64 << 20
)

type har struct{}

func (h har) Decode(out *Sink, record []byte) error {
	read := func(offset int, entry *node) error { return h.read(out, offset, entry) }
	if entries := out.record.tree.Get("log").Get("entries"); entries.Kind() == rawjson.KindArray {
		return eachElement(out, entries, entryDepth, read)
	}
	_, err := out.readRow(record, entryDepth, read)
	return err
}

func (har) read(out *Sink, offset int, entry *node) error {
	request, response := entry.Get("request"), entry.Get("response")
	if request.Get("url") == nil {
		return &rawjson.ValueError{Path: "request.url", Problem: "is missing; want an entry of an HTTP archive"}
	}
	api, ok := endpoint(request.Get("url").Text())
	if messages := entry.Get("_webSocketMessages"); ok && messages != nil {
		return readSocket(out, offset, entry, messages)
	}
	if !ok || !request.Get("method").Is("POST") || response.Get("status").Is("301", "302", "307", "308") {
		out.Skip(notAPrompt)
		return nil
	}
	r := out.begin(offset)
	if err := setTimes(r, entry.Get("startedDateTime"), nil, nil); err != nil {
		return err
	}
	r.End = elapsed(r, duration(entry.Get("time"), time.Millisecond))
	if status := response.Get("status"); status.Number() >= 400 || status.Is("0") {
		r.Failure = describeFailure(status)
	}
	r.Response.Succeeded = response.Get("status").Is("200")
	x := exchange{body: jsontree.Leaf(bodyText(request.Get("postData"))), wire: true}
	text := bodyText(response.Get("content"))
	if jsontree.Parse(text, 0).Kind() == rawjson.KindObject {
		x.response = text
	} else if r.Failure == "" {
		x.response, r.Failure = streamedResponse(text)
		// A Chat stream opens with its first token; a Responses stream does not wait for it.
		receiving := duration(entry.Get("timings").Get("receive"), time.Millisecond)
		if api == prompt.Chat && x.response != nil && receiving > 0 {
			r.FirstToken = elapsed(r, r.End.Sub(r.Time)-receiving)
		}
	}
	if err := x.read(out, r); err != nil {
		return err
	}
	if x.response == nil && r.Failure == "" {
		out.warn("some responses in the HTTP archive are missing, cut off or compressed with Brotli, so their usage is unknown")
	}
	r.Options.API = api
	describeEntry(r, entry)
	out.Emit(r)
	return nil
}

// describeEntry takes r's scope and labels from an entry's address and from a
// few named headers. No other header is looked at, since they carry credentials.
func describeEntry(r *prompt.Request, entry *node) {
	if address, err := url.Parse(entry.Get("request").Get("url").Text()); err == nil {
		r.SetLabel("host", address.Hostname())
		r.Options.Region = regionOf(address.Hostname())
		if _, deployment, ok := strings.Cut(address.Path, "/deployments/"); ok && r.Options.Model == "" {
			r.Options.Model, _, _ = strings.Cut(deployment, "/") // on Azure
		}
	}
	// Both sides may name the organization, and the response's name stands.
	for _, side := range [...]string{"request", "response"} {
		for _, header := range entry.Get(side).Get("headers").Open(2).List() {
			switch name := header.Get("name"); {
			case name.Is("openai-organization"):
				r.Options.Organization = header.Get("value").Text()
			case name.Is("openai-project"):
				r.SetLabel("project", header.Get("value").Text())
			case name.Is("x-stainless-lang"):
				r.SetLabel("sdk", header.Get("value").Text())
			}
		}
	}
}

// bodyText returns the decoded text of a request's or response's content, or nil.
func bodyText(content *node) []byte {
	text := content.Get("text").Scalar()
	if !content.Get("encoding").Is("base64") {
		return text
	}
	chunks := [][]byte{text}
	if list := jsontree.Parse(text, 1); list.Kind() == rawjson.KindArray { // Polly.js
		chunks = nil
		for _, chunk := range list.List() {
			chunks = append(chunks, chunk.Scalar())
		}
	}
	var data []byte
	for _, chunk := range chunks {
		var err error
		data, err = base64.StdEncoding.AppendDecode(data, chunk)
		if err != nil {
			return nil
		}
	}
	if compressed, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		data, _ = io.ReadAll(io.LimitReader(compressed, maxInflated)) // a part is of use to a stream
	}
	return data
}

// readSocket emits the calls on a WebSocket.
func readSocket(out *Sink, offset int, entry, messages *node) error {
	for _, c := range socketCalls(messages) {
		r, x := out.begin(offset), exchange{body: c.body, response: c.response.JSON(), wire: true}
		r.Failure = c.failure
		if err := cmp.Or(setTimes(r, c.sent, c.ended, c.firstToken), x.read(out, r)); err != nil {
			return err
		}
		describeEntry(r, entry)
		out.Emit(r)
	}
	return nil
}
