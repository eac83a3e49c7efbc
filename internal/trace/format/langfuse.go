package format

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/prompt"
)

// langfuseFormat reads Langfuse's observations: from its API or a table's
// export, in a trace's download, or in snake case from blob storage.
var langfuseFormat = &Format{
	Name: "langfuse",
	detect: func(record gjson.Result) bool {
		row := firstRow(record)
		observation := hasAny(row, "traceId", "trace_id") && hasAny(row, "startTime", "start_time") &&
			slices.Contains(observationTypes, strings.ToUpper(row.Get("type").Str))
		trace := hasAny(row, "trace.observations", "observations.0.traceId") ||
			hasAny(row, "observations") && hasAny(row, "trace", "projectId")
		// A blob export's folder also has traces and scores.
		other := hasAny(row, "project_id") && hasAny(row, "timestamp") && hasAny(row, "bookmarked", "data_type")
		return observation || trace || other
	},
	NewSequence: func() Sequence {
		return newDeduplicator(func(calls *deduplicator) Decoder { return &langfuse{calls: calls} })
	},
}

var observationTypes = []string{
	"GENERATION", "SPAN", "EVENT", "AGENT", "TOOL", "CHAIN", "RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL",
}

// What Langfuse's SDKs put in place of a whole input.
const (
	langfuseTruncated = "<truncated due to size exceeding limit>"
	langfuseMasked    = "<fully masked due to failed mask function>"
)

type langfuse struct {
	calls      *deduplicator
	transcript transcript
}

func (l *langfuse) Decode(out *Sink, _ []byte) error {
	return eachRow(out, func(r *prompt.Request, row *node) error {
		trace := cmp.Or(row.Get("trace"), row)
		observations := cmp.Or(row.Get("observations"), trace.Get("observations"))
		// An offset means nothing in JSON that a string held.
		if observations.Kind() != rawjson.KindArray || trace.Kind() != rawjson.KindObject || row.Kind() != rawjson.KindObject {
			return l.read(out, r, row, nil)
		}
		return eachElement(out, observations, 1, func(offset int, observation *node) error {
			return l.read(out, out.begin(offset), observation, trace)
		})
	})
}

// read reads an observation. trace is nil unless the export has it too.
func (l *langfuse) read(out *Sink, r *prompt.Request, o, trace *node) error {
	if !o.Get("type").Is("GENERATION") {
		out.Skip("Langfuse rows that are not generations")
		return nil
	}
	err := setTimes(r, o.Get("startTime", "start_time"), o.Get("endTime", "end_time"),
		o.Get("completionStartTime", "completion_start_time"))
	if err != nil {
		return err
	}
	if o.Get("level").Is("ERROR") {
		r.Failure = describeFailure(nil)
	}
	metadata := o.Get("metadata").Open(2)
	setLangfuseLabels(r, o, trace, metadata)
	l.transcript.reset()
	l.transcript.addTools(metadata.Get("tools"))
	call := genAICall{
		attributes: metadata.Get("attributes").Open(1), transcript: &l.transcript,
		input: o.Get("input"), output: o.Get("output"), parameters: o.Get("modelParameters", "model_parameters"),
		model: o.Get("model", "providedModelName", "provided_model_name").Text(), usage: observationUsage(o),
		instructions: metadata.Get("instructions"), status: metadata.Get("status"),
		place: spanPlace{
			trace: o.Get("traceId", "trace_id").Text(), id: o.Get("id").Text(), name: r.Label("name"),
			parent: o.Get("parentObservationId", "parent_observation_id").Text(), scope: metadata.Get("scope").Get("name").Text(),
		},
	}
	if err := call.read(out, r); err != nil {
		return err
	}
	l.calls.add(out, r, call.place)
	return nil
}

func setLangfuseLabels(r *prompt.Request, o, trace, metadata *node) {
	either := func(names ...string) *node { return cmp.Or(o.Get(names...), trace.Get(names...)) }
	r.Conversation = cmp.Or(either("sessionId", "session_id"), metadata.Get("thread_id")).Text()
	setTags(r, either("tags", "traceTags"))
	r.SetLabel("name", o.Get("name").Text())
	r.SetLabel("trace_name", cmp.Or(o.Get("traceName", "trace_name"), trace.Get("name")).Text())
	r.SetLabel("user", either("userId", "user_id").Text())
	r.SetLabel("environment", either("environment").Text())
	r.SetLabel("release", either("release").Text())
	r.SetLabel("version", either("version").Text())
	r.SetLabel("prompt", o.Get("promptName", "prompt_name").Text())
	r.SetLabel("prompt_version", o.Get("promptVersion", "prompt_version").Text())
}

// takeLangfuseAttributes reads a span from one of Langfuse's SDKs as the
// observation that it would become.
func (c *genAICall) takeLangfuseAttributes() {
	const prefix = "langfuse.observation."
	if a := c.attributes; a.Get(prefix+"type") != nil {
		c.input, c.output, c.parameters = a.Get(prefix+"input"), a.Get(prefix+"output"), a.Get(prefix+"model.parameters")
		c.model, c.usage = a.Get(prefix+"model.name").Text(), langfuseUsage(a.Get(prefix+"usage_details").Open(1))
		c.instructions, c.status = a.Get(prefix+"metadata.instructions"), a.Get(prefix+"metadata.status")
		c.transcript.addTools(a.Get(prefix + "metadata.tools"))
	}
}

func observationUsage(o *node) prompt.Usage {
	if details := cmp.Or(o.Get("usageDetails", "usage_details").Filled(1), o.Get("usage").Filled(1)); details != nil {
		return langfuseUsage(details)
	}
	return prompt.Usage{Input: count(o.Get("promptTokens", "inputUsage")), Output: count(o.Get("completionTokens", "outputUsage"))}
}

// langfuseUsage returns the totals of some usage details. Langfuse splits them
// by price, so "input" leaves out cached tokens, unless "total" shows that this
// row's integration left them in.
func langfuseUsage(details *node) prompt.Usage {
	u := prompt.Usage{
		Input:  count(details.Get("input", "input_tokens", "prompt_tokens", "promptTokens")),
		Output: count(details.Get("output", "output_tokens", "completion_tokens", "completionTokens")),
	}
	var inputParts, outputParts prompt.Count
	for _, d := range details.List() {
		name, n := string(bytes.ToLower(d.Key)), count(&d)
		switch {
		case strings.HasSuffix(name, "cache_write_tokens_details"):
			u.Written12h = count(d.Get("ttl_12h_tokens"))
		case !n.Known || strings.HasSuffix(name, "cost") || name == "input_tokens" || name == "output_tokens":
		case strings.Contains(name, "cache") && (strings.Contains(name, "write") || strings.Contains(name, "creation")):
			u.Written = prompt.Known(int(max(u.Written.N, n.N)))
		case strings.Contains(name, "cache") && !strings.Contains(name, "miss"):
			u.Cached = prompt.Known(int(max(u.Cached.N, n.N)))
		case strings.Contains(name, "reasoning"):
			u.Reasoning = n
		case strings.HasPrefix(name, "input_"):
			inputParts = sum(inputParts, n)
		case strings.HasPrefix(name, "output_"):
			outputParts = sum(outputParts, n)
		}
	}
	input, output := sum(u.Input, u.Cached, u.Written, inputParts), sum(u.Output, u.Reasoning, outputParts)
	total := count(details.Get("total", "total_tokens", "totalTokens"))
	inputWhole := total.Known && (total.N == u.Input.N+u.Output.N || total.N == u.Input.N+output.N)
	outputWhole := total.Known && (total.N == u.Input.N+u.Output.N || total.N == input.N+u.Output.N)
	if !u.Input.Known && total.Known && u.Output.Known {
		// The JavaScript SDK loses the count when it subtracts a detail that is no number.
		u.Input, u.Output = prompt.Known(int(max(total.N-output.N, input.N))), output
		return u
	}
	if !inputWhole {
		u.Input = input
	}
	if !outputWhole {
		u.Output = output
	}
	return u
}
