package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/cachecast/cachecast/internal/jsontree"
	"github.com/cachecast/cachecast/internal/openai"
	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// within puts the member's key ahead of the path in an error.
func (m *member) within(err error) error {
	if err == nil || m.value == nil {
		return err
	}
	return rawjson.Within(string(m.key), err)
}

// name returns the member's value as text, or "".
func (m *member) name() string {
	if m.value == nil {
		return ""
	}
	name, _, _ := readName(m.value) // it has been checked
	return name
}

// interpret completes the request from the fields that the line turned out to have.
func (e *envelope) interpret() error {
	if e.ownOutput {
		return errOwnOutput
	}
	e.settleBody()
	r := e.r
	if e.body.extra != nil {
		_, err := e.out.Parser.Request(e.body.extra, r)
		e.body.fault = cmp.Or(e.body.fault, rawjson.Within("extra_body", heldError(err)))
	}
	if e.fields.mapped[modelField] {
		r.Options.Model = cmp.Or(e.found[modelField].name(), r.Options.Model)
	}
	responseErr := e.readResponse()
	if r.Options.Model == "" {
		r.Options.Model = e.modelName()
	}
	if e.toOtherEndpoint() {
		return errOtherEndpoint
	}
	if err := cmp.Or(responseErr, e.readUsage()); err != nil {
		return err
	}
	if m := e.found[diagnosticsField].value; m != nil {
		r.Response.Diagnostics, _, _ = openai.Diagnostics(jsontree.Object(m)) // one of another shape says nothing
	}
	e.readOutcome()
	e.readLabels()
	if err := e.grade(); err != nil {
		return err
	}
	if r.Grade == prompt.UsageOnly && r.Response.ID == "" && e.countsSeveralCalls() {
		return Misread{errors.New("this row " + totalsOnly)}
	}
	return e.readTimes()
}

// countsSeveralCalls reports whether the line, or its usage, says that it adds up more than one call.
func (e *envelope) countsSeveralCalls() bool {
	count := e.found[requestCountField].name()
	if usage := e.found[usageField].value; count == "" && bytes.Contains(usage, []byte("requests")) {
		count = gjson.GetBytes(jsontree.Object(usage), "requests").String() // as agent frameworks total a run
	}
	return count != "" && isDigits(count[:1]) && count != "0" && count != "1"
}

func (e *envelope) modelName() string {
	m := &e.found[modelField]
	if n := len(m.value); n < 2 || m.value[0] != '"' || string(m.value[1:n-1]) != e.model {
		e.model = m.name()
	}
	return e.model
}

// readUsage adds the counts that stand outside the response.
func (e *envelope) readUsage() error {
	u, usage := &e.r.Response.Usage, &e.found[usageField]
	if e.usageFault != nil {
		return usage.within(heldError(e.usageFault))
	}
	if usage.value != nil {
		if *u != (prompt.Usage{}) {
			fillUsage(&e.usage, *u)
		}
		*u = e.usage
		if err := openai.CheckUsage(u); err != nil {
			return usage.within(err)
		}
		if u.Input.N == 0 || !u.Cached.Known {
			e.unwrap(jsontree.Object(usage.value), field.isCount)
		}
	}
	var uncached, total prompt.Count
	loose := false
	for i, count := range [...]*prompt.Count{&u.Input, &u.Cached, &u.Written, &u.Output, &u.Reasoning, &uncached, &total} {
		if m := &e.found[inputTokensField+field(i)]; m.value != nil && (!count.Known || m.rank == 0) {
			if _, err := openai.Count(m.value, count); err != nil {
				return m.within(err)
			}
			loose = true
		}
	}
	if uncached.Known && (!u.Input.Known || e.fields.mapped[uncachedTokensField]) {
		u.Input = sum(uncached, u.Cached, u.Written)
	} else if loose && e.inputLeavesOutCache(total) {
		u.Input = sum(u.Input, u.Cached, u.Written)
	}
	if u.Input.Known && u.Input.N == 0 && u.Cached.N == 0 { // no prompt is empty, so this zero is a logger's default
		u.Input, u.Cached, u.Written = prompt.Count{}, prompt.Count{}, prompt.Count{}
		if u.Output.N == 0 {
			*u = prompt.Usage{}
		}
	}
	if !loose {
		return nil
	}
	err := rawjson.Within("the usage", openai.CheckUsage(u))
	if u.Input.Known && u.Cached.N+u.Written.N > u.Input.N {
		return Misread{fmt.Errorf("%w; %s", err, splitCountsHint)}
	}
	return err
}

const splitCountsHint = "if the log's count leaves them out, name it with --field uncached_tokens=PATH, and them with cached_tokens=PATH"

// inputLeavesOutCache reports whether the line's input count is of the uncached
// tokens alone. Its total shows that, or else Anthropic's names for the counts.
func (e *envelope) inputLeavesOutCache(total prompt.Count) bool {
	u := &e.r.Response.Usage
	if !u.Input.Known || u.Cached.N+u.Written.N == 0 {
		return false
	}
	if total.Known && u.Output.Known {
		return total.N == u.Input.N+u.Cached.N+u.Written.N+u.Output.N
	}
	return string(e.found[inputTokensField].key) == "input_tokens" && string(e.found[cachedTokensField].key) == "cache_read_input_tokens"
}

var failedStatuses = []string{"error", "errored", "fail", "failed", "failure", "timeout", "rate_limited"}

// readOutcome decides whether the call failed, succeeded, or does not say.
func (e *envelope) readOutcome() {
	const firstFailure = 400
	r, status, code := e.r, strings.ToLower(e.found[statusField].name()), 0
	for _, c := range []byte(status[:min(len(status), 4)]) { // as in 429 or "429 Too Many Requests"
		if c-'0' > 9 {
			break
		}
		code = code*10 + int(c-'0')
	}
	switch failure := e.found[errorField].value; {
	case code >= firstFailure:
		r.Failure = fmt.Sprintf("status %d", code)
	case r.Failure != "":
	case status != "" && slices.Contains(failedStatuses, status):
		r.Failure = "status " + status
	case failure != nil && openai.IsError(cmp.Or(jsontree.Leaf(failure).Open(1), jsontree.Leaf(failure))):
		r.Failure = "error" // its text could quote the prompt
	}
	r.Response.Succeeded = r.Failure == "" && (r.Response.Succeeded || code/100 == 2 || r.Response.Usage.Input.Known)
}

// readLabels reads the ids and names that a line attaches to its request.
func (e *envelope) readLabels() {
	r := e.r
	r.Options.Organization, r.Options.Region = e.found[organizationField].name(), e.found[regionField].name()
	if r.Options.Region == "" {
		r.Options.Region = regionOf(e.found[endpointField].name())
	}
	if m := &e.found[responseIDField]; r.Response.ID == "" && m.value != nil {
		// A plain id may be the row's own.
		if id := m.name(); m.rank <= 1 || isResponseID(id) {
			r.Response.ID = id
		}
	}
	// In a bare body, conversation is the API's parameter if it has the API's form.
	m, bare := &e.found[conversationField], e.found[requestField].value == nil && e.body.hasInput && r.Options.API == prompt.Responses
	if id := m.name(); bare && m.rank == 1 && (strings.HasPrefix(id, "conv_") || m.value[0] == '{') {
		r.ServerConversation = id
	} else {
		r.Conversation = id
	}
	if labels := &e.found[labelsField]; labels.value != nil {
		if object := jsontree.Object(labels.value); object != nil {
			e.readLabelObject(object)
		} else {
			r.SetLabel(strings.ToValidUTF8(string(labels.key), "?"), labels.name())
		}
	}
	for _, label := range e.labels {
		r.SetLabel(label.name, (&member{value: label.value}).name())
	}
	switch r.Label("event") {
	case "model":
		r.Events = prompt.SwitchedModel
	case "effort":
		r.Events = prompt.SwitchedEffort
	case "compact", "compaction":
		r.Events = prompt.Compacted
	}
}

// maxLabels bounds the labels of one request, which are kept sorted by insertion.
const maxLabels = 1000

func (e *envelope) readLabelObject(object []byte) {
	// Labels held in a string are read as far as they go.
	_, _ = rawjson.Object(object, func(key, rest []byte) (int, error) {
		value, n, err := readName(rest)
		if len(e.r.Labels) < maxLabels {
			e.r.SetLabel(strings.ToValidUTF8(string(key), "?"), value)
		}
		return n, err
	})
}

// readTimes reads when the request arrived, and when its reply began and ended.
func (e *envelope) readTimes() error {
	r, start := e.r, &e.found[timeField]
	if err := setTime(r, start.key, start.value); err != nil {
		return start.within(valueError(err))
	}
	if r.Clock == prompt.Relative && start.rank > 1 && e.times.Created != 0 {
		r.Time, r.Clock = 0, prompt.Dated // a small number under a name such as time is a duration
	}
	end, latency, err := e.readMoment(endField, latencyMillisField, latencySecondsField)
	if err != nil {
		return err
	}
	first, wait, err := e.readMoment(firstTokenField, firstTokenMillisField, firstTokenSecondsField)
	if err != nil {
		return err
	}
	if Untimed(r) && e.times.Created != 0 {
		// Whole seconds on the server's clock compare only with each other.
		r.Time = e.times.Created
		if end == 0 && latency == 0 && e.times.Completed > r.Time {
			end = e.times.Completed
		}
	}
	if Untimed(r) && end >= FirstDate {
		r.Time = end.Add(-latency)
	}
	if Untimed(r) && e.out.record.FromLogger {
		if written := e.out.record.LoggerTime(); written != 0 {
			r.Time = written.Add(-latency) // a line that knows its latency was written after the call
		}
	}
	r.End, r.FirstToken = end, first
	if end == 0 && latency > 0 {
		r.End = r.Time.Add(latency)
	}
	if first == 0 && wait > 0 {
		r.FirstToken = r.Time.Add(wait)
	}
	return nil
}

// readMoment reads a moment that a log gives as a time, or as a delay after the arrival.
func (e *envelope) readMoment(instant, millis, seconds field) (at ttl.Time, delay time.Duration, err error) {
	if e.filled&(1<<instant|1<<millis|1<<seconds) == 0 {
		return 0, 0, nil
	}
	at, err = parseNamedTime(e.found[instant].key, e.found[instant].value)
	if err != nil {
		return 0, 0, e.found[instant].within(valueError(err))
	}
	m, unit := &e.found[millis], time.Millisecond
	if m.value == nil {
		m, unit = &e.found[seconds], time.Second
	}
	if m.value == nil {
		return at, 0, nil
	}
	const longest = 7 * 24 * time.Hour
	number, _ := rawjson.Unquoted(m.value)
	value, _, err := rawjson.Float(number)
	if err == nil && value*float64(unit) > float64(longest) {
		err = &rawjson.ValueError{Problem: "is longer than a week; want a duration, in the unit that the name gives"}
	}
	// Some loggers write -1 for a duration that they did not measure.
	return at, time.Duration(max(value, 0)*float64(unit) + 0.5), m.within(err)
}
