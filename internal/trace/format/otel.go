package format

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/cachecast/cachecast/internal/jsontree"
	"github.com/cachecast/cachecast/internal/rawjson"
)

// spansFormat reads OpenTelemetry spans: OTLP JSON, the downloads of Tempo and
// Jaeger, and flat dumps with one span to a record, as Phoenix and the console
// exporters write them. genai.go reads their attributes.
var spansFormat = &Format{
	Name: "otel",
	detect: func(record gjson.Result) bool {
		if hasAny(record, "resourceSpans", "resource_spans", "trace.resourceSpans", "result.resourceSpans", "batches.0.resource") {
			return true
		}
		row := firstRow(record)
		if first := row.Get("spans.0"); first.Exists() {
			row = first
		}
		return hasAny(row, spanStarts...) && (hasAny(row, `context\.span_id`, "SpanContext") ||
			hasAny(row, "span_id", "spanId", "spanID", "context.span_id") && hasAny(row, "attributes", "tags"))
	},
	NewSequence: func() Sequence {
		return newDeduplicator(func(calls *deduplicator) Decoder { return &spans{calls: calls} })
	},
	depth: 6 + spanDepth, // OTLP has its spans six levels down
}

const (
	// spanDepth reaches from a span to the values of its attributes.
	spanDepth = 4
	// maxWrappers bounds the objects around a span.
	maxWrappers = 8
)

type spans struct {
	calls      *deduplicator
	transcript transcript
	attributes []node // of the current span
}

// An emitter is what the objects around a span say of where it came from.
type emitter struct {
	resource *node
	scope    string
}

var (
	wrapperKeys = []string{
		"resourceSpans", "resource_spans", "batches", "trace", "result", "data",
		"scopeSpans", "scope_spans", "instrumentationLibrarySpans", "spans",
	}
	// spanKeys are fields that a span has and no wrapper does.
	spanKeys   = []string{"spanId", "span_id", "spanID", "context", "context.span_id", "SpanContext", "attributes"}
	spanStarts = []string{"startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime", "StartTime"}
)

func (s *spans) Decode(out *Sink, _ []byte) error { return s.walk(out, *out.record.tree, emitter{}, 0) }

// walk reads the spans in v. It takes a copy, so that what it finds in a large
// document is not kept.
func (s *spans) walk(out *Sink, v node, from emitter, depth int) error {
	if v.Kind() < rawjson.KindArray || depth > 2*maxWrappers {
		return nil
	}
	if v.Open(1) == nil {
		return jsontree.ErrTooManyNodes
	}
	if v.Get(spanKeys...) != nil {
		if err := s.read(out, out.offsetOf(v.Raw), &v, from); err != nil {
			out.Fail(out.source(out.offsetOf(v.Raw)), err)
		}
		return nil
	}
	from.resource = cmp.Or(resourceOf(v.Get("resource")), from.resource)
	from.scope = cmp.Or(v.Get("scope", "instrumentationLibrary").Get("name").Text(), from.scope)
	for child := range v.Each {
		if v.Kind() == rawjson.KindObject && !child.Among(wrapperKeys) {
			continue
		}
		if err := s.walk(out, *child, from, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (s *spans) read(out *Sink, offset int, span *node, from emitter) error {
	s.attributes = appendSpanAttributes(s.attributes[:0], span)
	a := jsontree.NewObject(s.attributes...)
	if !isModelCall(a) {
		out.Skip("spans that are not calls to a model")
		return nil
	}
	r := out.begin(offset)
	end := span.Get("endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime", "EndTime")
	if err := setTimes(r, span.Get(spanStarts...), end, nil); err != nil {
		return err
	}
	if span.Get("spanID") != nil { // Jaeger
		r.End = elapsed(r, duration(span.Get("duration"), time.Microsecond))
	}
	status := cmp.Or(span.Get("status", "Status").Get("code", "Code", "status_code"), span.Get("status_code"))
	if status.Is("2", "ERROR", "STATUS_CODE_ERROR") || cmp.Or(a.Get("langfuse.observation.level"), a.Get("otel.status_code")).Is("ERROR") ||
		a.Get("error.type") != nil {
		r.Failure = describeFailure(a.Get("error.type", "http.response.status_code"))
	}
	place := placeOf(span)
	place.scope = cmp.Or(from.scope, place.scope, a.Get("otel.scope.name").Text())
	r.SetLabel("name", place.name)
	resource := cmp.Or(from.resource, resourceOf(span.Get("resource", "Resource")))
	r.SetLabel("service", resource.Get("service.name").Text())
	r.SetLabel("version", resource.Get("service.version").Text())
	r.SetLabel("environment", resource.Get("deployment.environment.name", "deployment.environment").Text())

	s.transcript.reset()
	call := genAICall{
		attributes: a, transcript: &s.transcript, place: place,
		dropped: span.Get("droppedAttributesCount", "dropped_attributes_count").Number() > 0,
	}
	call.takeLangfuseAttributes()
	if err := call.read(out, r); err != nil {
		return err
	}
	s.calls.add(out, r, place)
	return nil
}

// A spanPlace says where a span or an observation lies in its trace.
type spanPlace struct {
	trace, id, parent string
	scope, name       string // the instrumentation that made it, and what that called it
}

func placeOf(span *node) spanPlace {
	ids := cmp.Or(span.Get("context", "SpanContext"), span)
	parent := cmp.Or(span.Get("parentSpanId", "parent_span_id", "parent_id"),
		span.Get("parentSpanContext", "Parent").Get("spanId", "SpanID"))
	for _, reference := range span.Get("references").List() { // Jaeger
		parent = cmp.Or(parent, reference.Get("spanID"))
	}
	return spanPlace{
		trace:  ids.Get("traceId", "trace_id", "traceID", "TraceID", "context.trace_id").Text(),
		id:     ids.Get("spanId", "span_id", "spanID", "SpanID", "context.span_id").Text(),
		parent: parent.Text(), name: span.Get("name", "Name").Text(),
		scope: span.Get("scope", "instrumentation_scope", "instrumentationScope", "InstrumentationScope").Get("name", "Name").Text(),
	}
}

// appendSpanAttributes appends a span's attributes, as members with dotted
// names and plain values.
func appendSpanAttributes(dst []node, span *node) []node {
	if attributes := span.Get("attributes", "Attributes", "tags"); attributes != nil {
		dst = appendAttributes(dst, attributes.Open(spanDepth-1))
	} else {
		for _, column := range span.List() { // of a table from Phoenix
			if name, ok := bytes.CutPrefix(column.Key, []byte("attributes.")); ok && column.Kind() != rawjson.KindNull {
				dst = appendFlat(dst, name, &column)
			}
		}
	}
	for _, event := range span.Get("events", "span_events").List() {
		if event.Get("name").Is("gen_ai.content.prompt", "gen_ai.client.inference.operation.details") {
			dst = appendAttributes(dst, event.Get("attributes"))
		}
	}
	return dst
}

// resourceOf returns the attributes of a span's resource, as one flat object.
func resourceOf(resource *node) *node {
	if resource == nil {
		return nil
	}
	return jsontree.NewObject(appendAttributes(nil, cmp.Or(resource.Get("attributes"), resource))...)
}

// appendAttributes appends attributes from an object, or from a list of keys and values.
func appendAttributes(dst []node, attributes *node) []node {
	list := attributes.List()
	for i := range list {
		if a := &list[i]; a.Key != nil {
			dst = appendFlat(dst, a.Key, a)
		} else if value := plainValue(a.Get("value", "Value"), 0); value != nil {
			dst = appendFlat(dst, a.Get("key", "Key").Scalar(), value)
		}
	}
	return dst
}

// Phoenix turns dotted names into objects and arrays. Those under one of the
// namespaces get their dots back, but for the values that are JSON themselves.
var (
	namespaces = []string{"gen_ai", "input", "llm", "openinference", "output", "session", "user"}
	jsonValues = []string{
		"arguments", "content", "definitions", "invocation_parameters", "json_schema", "messages", "output_messages",
		"parameters", "prompt", "system_instructions", "value",
	}
)

// appendFlat appends a value under a name, or else its descendants under theirs.
func appendFlat(dst []node, name []byte, v *node) []node {
	const longest = 128 // bytes in a name, which bounds the depth
	namespace, _, _ := bytes.Cut(name, []byte("."))
	if v.Kind() < rawjson.KindArray || len(name) > longest || !slices.Contains(namespaces, string(namespace)) ||
		slices.Contains(jsonValues, string(name[bytes.LastIndexByte(name, '.')+1:])) {
		return append(dst, v.As(name))
	}
	children := v.List()
	for i := range children {
		key := children[i].Key
		if key == nil {
			key = strconv.AppendInt(nil, int64(i), 10)
		}
		dst = appendFlat(dst, slices.Concat(name, []byte("."), key), &children[i])
	}
	return dst
}

// plainValue takes a value out of OTLP's AnyValue, which names each value's type.
func plainValue(v *node, depth int) *node {
	const deepest = 32
	if v.Kind() != rawjson.KindObject {
		return v
	}
	if len(v.List()) != 1 || depth == deepest {
		return v.Get("Value") // as Go's exporter has it, beside Type
	}
	typed := &v.List()[0]
	isList := strings.HasPrefix(string(typed.Key), "array")
	if !isList && !strings.HasPrefix(string(typed.Key), "kvlist") {
		return typed
	}
	typed = typed.Get("values")
	if typed.Kind() != rawjson.KindArray {
		return nil
	}
	var children []node
	for element := range typed.Open(spanDepth).Each {
		var key []byte
		if !isList {
			key, element = element.Get("key").Scalar(), element.Get("value")
		}
		if value := plainValue(element, depth+1); value != nil {
			children = append(children, value.As(key))
		}
	}
	if isList {
		return jsontree.NewArray(children...)
	}
	return jsontree.NewObject(children...)
}
