package format

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/cachecast/cachecast/internal/suggest"
)

// A field is a part of the envelope.
type field uint8

const (
	noField field = iota
	requestField
	responseField
	responseIDField
	usageField
	modelField
	timeField
	endField
	firstTokenField
	latencyMillisField
	latencySecondsField
	firstTokenMillisField
	firstTokenSecondsField
	statusField
	errorField
	endpointField
	organizationField
	regionField
	conversationField
	labelsField
	diagnosticsField
	requestCountField
	inputTokensField
	cachedTokensField
	writtenTokensField
	outputTokensField
	reasoningTokensField
	uncachedTokensField
	totalTokensField
	fieldCount
)

// spellings gives each field's name, then the others that it goes by. Where a
// line has several, the earliest here counts. Letter case and punctuation do not.
// The name of a time may end in a unit.
var spellings = [fieldCount]string{
	requestField:    "request request_body body req request_json request_payload request_data payload params kwargs",
	responseField:   "response response_body resp res response_json response_payload response_data completion result",
	responseIDField: "response_id id",
	usageField:      "usage token_usage",
	modelField:      "model model_name",
	timeField: "timestamp start_time started_at request_time requested_at request_timestamp start_timestamp ts sent_at " +
		"logged_at created_at created datetime time date",
	endField:               "end_time ended_at completed_at finished_at end_timestamp response_timestamp",
	firstTokenField:        "first_token_time first_token_at completion_start_time",
	latencyMillisField:     "latency_ms duration_ms elapsed_ms response_time_ms",
	latencySecondsField:    "latency_s latency_sec latency_seconds duration_s duration_sec duration_seconds elapsed_s elapsed_seconds",
	firstTokenMillisField:  "ttft_ms time_to_first_token_ms first_token_ms",
	firstTokenSecondsField: "ttft_s ttft_seconds time_to_first_token_s time_to_first_token_seconds",
	statusField:            "status_code http_status response_status status",
	errorField:             "error err error_message exception",
	endpointField:          "url path endpoint",
	organizationField:      "organization organization_id organisation org org_id",
	regionField:            "region",
	conversationField:      "conversation conversation_id session_id session thread_id chat_id",
	labelsField:            "labels tags",
	diagnosticsField:       "prompt_cache_diagnostics",
	requestCountField: "request_count requests num_requests n_requests num_model_requests number_of_requests total_requests " +
		"api_requests calls call_count num_calls n_calls number_of_calls total_calls api_calls llm_calls count",
	inputTokensField: "input_tokens prompt_tokens tokens_in",
	cachedTokensField: "cached_tokens cached_input_tokens input_cached_tokens cached_prompt_tokens cache_read_tokens " +
		"cache_read_input_tokens cache_read",
	writtenTokensField: "cache_write_tokens cache_write_input_tokens input_cache_write_tokens cache_creation_tokens " +
		"cache_creation_input_tokens cache_write",
	outputTokensField:    "output_tokens completion_tokens tokens_out",
	reasoningTokensField: "reasoning_tokens reasoning_output_tokens",
	uncachedTokensField:  "uncached_tokens uncached_input_tokens input_uncached_tokens",
	totalTokensField:     "total_tokens",
}

func (f field) holdsFields() bool { return f == requestField || f == responseField || f == usageField }
func (f field) isTime() bool      { return timeField <= f && f <= firstTokenField }
func (f field) isCount() bool     { return f >= inputTokensField }
func (f field) isNumber() bool    { return timeField <= f && f <= firstTokenSecondsField || f.isCount() }

// name returns what --field calls f.
func (f field) name() string {
	if f == statusField {
		return "status" // which yields to the spellings that can only be HTTP's
	}
	name, _, _ := strings.Cut(spellings[f], " ")
	return name
}

// A spelling is a field, and how far down its list of spellings one comes, from 1.
type spelling struct {
	field field
	rank  uint8
}

var spellingOf = func() map[string]spelling {
	table := map[string]spelling{}
	for f, list := range spellings {
		for i, name := range strings.Fields(list) {
			folded, s := string(fold(nil, []byte(name))), spelling{field(f), uint8(i + 1)}
			table[folded] = s
			// With a unit, these names are more often those of durations.
			if s.field.isTime() && !slices.Contains([]string{"time", "request_time", "first_token_time"}, name) {
				for _, u := range timeUnits {
					table[folded+u.suffix] = s
				}
				table[folded+"utc"] = s
			}
		}
	}
	return table
}()

// lookUp returns the field that a key spells, or noField.
func lookUp(key []byte) spelling {
	var buffer [32]byte
	return spellingOf[string(fold(buffer[:0], key))]
}

// fold appends a key in lower case and without punctuation.
func fold(dst, key []byte) []byte {
	for _, c := range key {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		if c-'a' < 26 || c-'0' < 10 || c >= utf8.RuneSelf {
			dst = append(dst, c)
		}
	}
	return dst
}

// labelPrefix begins a --field name that makes one label.
const labelPrefix = "label."

// A FieldMap holds the user's --field flags. The zero value has none.
type FieldMap struct {
	mappings []*mapping
	// nodes has each mapped path, and each start of one that a dot follows.
	nodes map[string]*pathNode
	// mapped marks the fields whose usual spellings are thus ignored.
	mapped [fieldCount]bool
}

type mapping struct {
	flag  string // name=path
	field field  // or noField for a label
	label string
	used  atomic.Bool
}

type pathNode struct {
	mappings []*mapping // that end here
	deeper   bool       // others go on
}

// NewFieldMap checks the paths of --field, by the name of their field.
func NewFieldMap(paths map[string]string) (*FieldMap, error) {
	m := &FieldMap{nodes: map[string]*pathNode{}}
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		path := strings.TrimPrefix(strings.TrimPrefix(paths[name], "$."), ".")
		to := &mapping{flag: name + "=" + paths[name], field: lookUp([]byte(name)).field}
		if label, ok := strings.CutPrefix(name, labelPrefix); ok && label != "" {
			to.label = label
		} else if to.field == noField {
			return nil, fmt.Errorf("--field: unknown field %q; %s", name, suggest.Hint(name, fieldNames()))
		}
		if path == "" {
			return nil, fmt.Errorf("--field %s has no path; want one such as request=payload.req", name)
		}
		path = strings.NewReplacer("[", ".", "]", "").Replace(path)
		for i := range path {
			if path[i] == '.' {
				m.node(path[:i]).deeper = true
			}
		}
		node := m.node(path)
		node.mappings, m.mappings = append(node.mappings, to), append(m.mappings, to)
		m.mapped[to.field] = true
	}
	return m, nil
}

func (m *FieldMap) node(path string) *pathNode {
	if m.nodes[path] == nil {
		m.nodes[path] = new(pathNode)
	}
	return m.nodes[path]
}

func fieldNames() []string {
	var names []string
	for f := noField + 1; f < fieldCount; f++ {
		names = append(names, f.name())
	}
	return append(names, labelPrefix+"NAME")
}

// at returns the field that the user has put under a key, if any.
func (m *FieldMap) at(key string) (f field, mapped bool) {
	node := m.nodes[key]
	if node != nil && len(node.mappings) > 0 {
		f = node.mappings[0].field
	}
	return f, node != nil
}

// locateCall reports whether the user has said where calls are, and a record has such a place.
func (m *FieldMap) locateCall(record gjson.Result) (found bool) {
	if m.mapped[requestField] || m.mapped[responseField] || m.mapped[usageField] ||
		m.mapped[inputTokensField] || m.mapped[uncachedTokensField] {
		record.ForEach(func(key, _ gjson.Result) bool {
			found = m.nodes[key.Str] != nil
			return !found
		})
	}
	return found
}

// CheckUsed refuses a flag that had no effect, as its result would mislead.
func (m *FieldMap) CheckUsed() error {
	for _, to := range m.mappings {
		if !to.used.Load() {
			return fmt.Errorf("--field %s: no line that was read as an envelope has that path", to.flag)
		}
	}
	return nil
}
