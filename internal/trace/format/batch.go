package format

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/jsontree"
	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// batchFormat reads the input, output and error files of OpenAI's Batch API.
var batchFormat = &Format{
	Name: "batch",
	detect: func(record gjson.Result) bool {
		return hasAny(record, "custom_id") && (hasAny(record, "url") && hasAny(record, "body") || isBatchResult(record))
	},
	NewSequence: func() Sequence { return &batch{byID: map[string][]*batchResult{}, rows: map[prompt.Hash]struct{}{}} },
	validates:   true,
}

func isBatchResult(record gjson.Result) bool {
	return hasAny(record, "response.status_code", "response.body") || hasAny(record, "error") && !hasAny(record, "body", "request")
}

// batch joins requests to their results by custom_id. Result files come first
// and are kept in brief, so that the larger request files can stream past them.
type batch struct {
	results []*batchResult
	byID    map[string][]*batchResult // those not joined; ids are unique only in one batch
	rows    map[prompt.Hash]struct{}  // the ids of the results' rows
	// waiting holds requests whose result may follow in the same file.
	waiting []*prompt.Request
}

const (
	// maxBatch is the most requests that OpenAI takes in one batch.
	maxBatch = 50_000
	// maxCandidates is how many results with one custom_id are weighed for a request.
	maxCandidates = 64
)

// A batchResult is what is needed of a row of an output or error file.
type batchResult struct {
	source                               prompt.Source
	created, completed                   ttl.Time
	customID, model, responseID, failure string
	usage                                prompt.Usage
	diagnostics                          prompt.Diagnostics
	api                                  prompt.API
	joined                               bool
}

func (*batch) Rank(record gjson.Result) int64 {
	if isBatchResult(record) {
		return 0
	}
	return 1
}

// NewDecoder returns b itself, whose Decode touches b only in its later steps.
func (b *batch) NewDecoder() Decoder { return b }

func (b *batch) Decode(out *Sink, _ []byte) error {
	row, err := out.recordNode(1)
	if err != nil {
		return err
	}
	id := row.Get("custom_id").Text()
	switch {
	case id == "":
		return &rawjson.ValueError{Path: "custom_id", Problem: "is missing; want a line of a batch's input or output"}
	case row.Get("body") != nil:
		return b.readRequest(out, row, id)
	}
	return b.readResult(out, row, id)
}

func (b *batch) readResult(out *Sink, row *node, id string) error {
	r, response := out.begin(0), row.Get("response").Open(2)
	body := response.Get("body")
	if body.Get("object").Is("list", "text_completion") || body.Get("data", "results") != nil {
		out.Skip(notAPrompt)
		return nil
	}
	if status := response.Get("status_code"); status.Number() >= 400 || row.Get("error") != nil {
		r.Failure = describeFailure(status)
	}
	if err := setTimes(r, body.Get("created_at", "created"), body.Get("completed_at"), nil); err != nil {
		return err
	}
	x := exchange{response: body.JSON(), wire: true}
	if err := x.read(out, r); err != nil {
		return err
	}
	result := &batchResult{
		source: r.Source, created: r.Time, completed: r.End, customID: id,
		model: r.Options.Model, responseID: r.Response.ID, failure: r.Failure, usage: r.Response.Usage,
		diagnostics: r.Response.Diagnostics,
	}
	if body.Get("choices") != nil {
		result.api = prompt.Chat
	}
	var rowKey prompt.Hash
	if name := row.Get("id").Scalar(); name != nil {
		rowKey = prompt.HashBytes(name).Then(prompt.HashString(id))
	}
	out.later(func(out *Sink) { b.addResult(out, result, rowKey) })
	return nil
}

// addResult keeps a result, unless its row was met before. A row without an id has the key 0.
func (b *batch) addResult(out *Sink, result *batchResult, rowKey prompt.Hash) {
	if _, seen := b.rows[rowKey]; seen {
		out.Skip("results of a batch that were given twice")
		return
	}
	if rowKey != 0 {
		b.rows[rowKey] = struct{}{}
	}
	b.results, b.byID[result.customID] = append(b.results, result), append(b.byID[result.customID], result)
}

func (b *batch) readRequest(out *Sink, row *node, id string) error {
	if _, ok := endpoint(row.Get("url").Text()); !ok && row.Get("url") != nil {
		out.Skip(notAPrompt)
		return nil
	}
	r, x := out.begin(0), exchange{body: jsontree.Leaf(row.Get("body").Object()), wire: true}
	if err := x.read(out, r); err != nil {
		return err
	}
	r.SetLabel("custom_id", id)
	r = r.Clone()
	out.later(func(out *Sink) { b.addRequest(out, r) })
	return nil
}

func (b *batch) addRequest(out *Sink, r *prompt.Request) {
	if b.join(out, r) {
		emitBatched(out, r)
		return
	}
	b.waiting = append(b.waiting, r)
	if len(b.waiting) > maxBatch {
		b.release(out, 1)
	}
}

// join gives r its result, and reports whether it has one.
func (b *batch) join(out *Sink, r *prompt.Request) bool {
	id := r.Label("custom_id")
	candidates := b.byID[id]
	if len(candidates) == 0 {
		return false
	}
	best := 0
	if len(candidates) > 1 {
		out.warn("several batches use the same custom_id; each request was joined to the result nearest in model and input size")
		size, _ := countedTokens(r)
		nearest := slices.MinFunc(candidates[:min(len(candidates), maxCandidates)], func(a, b *batchResult) int {
			return a.distance(r, size) - b.distance(r, size)
		})
		best = slices.Index(candidates, nearest)
	}
	candidates[best].complete(r)
	copy(candidates[1:], candidates[:best])
	b.byID[id] = candidates[1:]
	if len(candidates) == 1 {
		delete(b.byID, id)
	}
	return true
}

// distance says how unlikely the result is to be that of r, which has size tokens.
func (result *batchResult) distance(r *prompt.Request, size int) int {
	gap := int(result.usage.Input.N) - size
	if !strings.HasPrefix(result.model, r.Options.Model) {
		return prompt.MaxTokens + max(gap, -gap)
	}
	return max(gap, -gap)
}

func (result *batchResult) complete(r *prompt.Request) {
	result.joined = true
	r.Time, r.End, r.Failure = result.created, result.completed, result.failure
	r.Options.Model = cmp.Or(result.model, r.Options.Model)
	r.Response = prompt.Response{
		ID: result.responseID, Usage: result.usage, Diagnostics: result.diagnostics, Succeeded: result.failure == "",
	}
}

// release emits the first n waiting requests, with a result or without.
func (b *batch) release(out *Sink, n int) {
	for _, r := range b.waiting[:n] {
		if !b.join(out, r) {
			out.warn("some batch requests have no result in the log, so their times are assumed; add the batch's output file")
		}
		emitBatched(out, r)
	}
	clear(b.waiting[:n])
	b.waiting = b.waiting[n:]
}

func (b *batch) EndFile(out *Sink) { b.release(out, len(b.waiting)) }

func (b *batch) EndLog(out *Sink) {
	for _, result := range b.results {
		if result.joined {
			continue
		}
		r := prompt.Request{Source: result.source, Grade: prompt.UsageOnly, Options: prompt.Options{API: result.api}}
		result.complete(&r)
		r.SetLabel("custom_id", result.customID)
		if r.Failure == "" {
			out.warn("some batch results have no request in the log, so they have no text; add the batch's input file")
		}
		emitBatched(out, &r)
	}
}

// emitBatched emits r at the batch price, whatever tier its response names.
func emitBatched(out *Sink, r *prompt.Request) {
	r.Options.Tier = catalog.Batch.String()
	out.Emit(r)
}
