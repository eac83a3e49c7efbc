package serve

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/field"
	"github.com/cachecast/cachecast/internal/openai"
	"github.com/cachecast/cachecast/internal/tokens"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// A reply is what the model is made to say, in neither API's shape.
type reply struct {
	id     string
	serial string // in the ids of the reply and its parts
	text   string // "" for none
	calls  []toolCall
	tokens int
}

type toolCall struct{ id, name, arguments string }

// A replier makes up replies. It is safe for concurrent use.
type replier struct {
	script                 *Script
	parser                 *openai.Parser
	catalog                *catalog.Catalog
	run                    uint32   // keeps ids apart from those of a server that started at another time
	words                  []string // words[n] is the first n words of the filler
	replies, conversations atomic.Int64

	mu sync.Mutex
	// called names the tool of each call, for results that come without theirs: some 50 bytes a call.
	called map[prompt.Hash]string
}

// A filler reply opens with its number, since real replies differ and so separate
// the conversations that resend them. Three digits are a token, and so is each word.
const (
	numberFormat = "%09d"
	numberLimit  = 1_000_000_000
	numberTokens = 3
	fillerWords  = "is a simulated reply that stands in for the words of a model and"
)

// The bounds of a filler reply's length.
const (
	MinReplyTokens = numberTokens
	MaxReplyTokens = 128_000
)

func newReplier(o Options, parser *openai.Parser, models *catalog.Catalog, start ttl.Time) *replier {
	var filler strings.Builder
	cycle, words := strings.Fields(fillerWords), []string{""}
	for i := range o.ReplyTokens - numberTokens {
		filler.WriteString(" " + cycle[i%len(cycle)])
		words = append(words, filler.String())
	}
	return &replier{
		script: o.Script, parser: parser, catalog: models, words: words, run: uint32(prompt.Hash(0).Then(prompt.Hash(start))),
		called: map[prompt.Hash]string{},
	}
}

// answer gives an exchange its reply, and the request what a log would say of it.
func (a *replier) answer(x *exchange) {
	r := &x.request
	x.reply = a.write(x)
	if x.api == prompt.Responses {
		const opening = `{"output":`
		appendOutput := x.reply.appendOutput
		if x.endpoint.compacts() {
			appendOutput = x.appendCompacted
		}
		x.written = append(appendOutput(append(x.written[:0], opening...)), '}')
		x.output = x.written[len(opening) : len(x.written)-1]
		if _, _, err := a.parser.Response(x.written, r); err != nil {
			x.refusal = malformed(err) // a compaction repeats parts of the request
		}
	}
	r.Response.ID, r.Response.Usage.Output = x.reply.id, prompt.Known(min(x.reply.tokens*x.choices, prompt.MaxTokens))
}

func (a *replier) serial(number int64) string { return fmt.Sprintf("%08x%012x", a.run, number) }

// write returns the script's reply to a request or, failing that, the least that
// the request demands: a call, JSON, or filler.
func (a *replier) write(x *exchange) reply {
	r, number := &x.request, a.replies.Add(1)
	p := reply{serial: a.serial(number)}
	p.id = [...]string{prompt.Responses: "resp_", prompt.Chat: "chatcmpl-"}[x.api] + p.serial
	if r.Options.Prewarm {
		return p
	}
	if !x.endpoint.compacts() {
		p.text, p.calls = a.required(x)
	}
	if p.text == "" && len(p.calls) == 0 {
		words := min(len(a.words)-1, max(0, x.outputLimit()-numberTokens))
		p.text, p.tokens = fmt.Sprintf(numberFormat, number%numberLimit)+a.words[words], numberTokens+words
		return p
	}
	p.tokens = tokens.Count([]byte(p.text))
	for i := range p.calls {
		call := &p.calls[i]
		call.id = fmt.Sprintf("call_%s_%d", p.serial, i)
		p.tokens += tokens.Count([]byte(call.name)) + tokens.Count([]byte(call.arguments))
		a.mu.Lock()
		a.called[prompt.HashString(call.id)] = call.name
		a.mu.Unlock()
	}
	return p
}

// required returns the reply that the script or the request calls for, if any.
func (a *replier) required(x *exchange) (text string, calls []toolCall) {
	if scripted := a.scripted(&x.request); scripted != nil {
		return scripted.Text, slices.Clone(scripted.Calls)
	}
	if calls := x.forcedCall(); calls != nil {
		return "", calls
	}
	return x.requiredJSON(), nil
}

// scripted returns the script's rule for a request, or nil.
func (a *replier) scripted(r *prompt.Request) *rule {
	if a.script == nil {
		return nil
	}
	model, _ := a.catalog.Find(r.Options.Model)
	return a.script.find(field.Subject{Request: r, Model: model}, a.answeredTools(r))
}

// requiredJSON returns a text in the format that the request asks for, or "" if any will do.
func (x *exchange) requiredJSON() string {
	switch r := &x.request; {
	case r.Schema != nil && x.api == prompt.Chat:
		return sample(gjson.GetBytes(x.fields["response_format"], "json_schema.schema"))
	case r.Schema != nil:
		return sample(gjson.GetBytes(x.fields["text"], "format.schema"))
	case r.Options.JSONObject:
		return "{}"
	}
	return ""
}

// outputLimit returns the most tokens that the request allows its reply.
func (x *exchange) outputLimit() int {
	for _, name := range [...]string{"max_output_tokens", "max_completion_tokens", "max_tokens"} {
		if limit := gjson.ParseBytes(x.fields[name]).Int(); limit > 0 {
			return int(min(limit, MaxReplyTokens))
		}
	}
	return MaxReplyTokens
}

// answeredTools returns the tools whose results end a request. A name is "" if
// the call is neither a recent one nor in the request.
func (a *replier) answeredTools(r *prompt.Request) []string {
	first := len(r.Input)
	for first > 0 && r.Input[first-1].Role == prompt.Tool {
		first--
	}
	resent := map[prompt.Hash]string{}
	for i := first - 1; first < len(r.Input) && i >= 0 && r.Input[i].Role == prompt.Assistant; i-- {
		for _, block := range r.Input[i].Blocks {
			if block.Kind == prompt.Call {
				resent[block.Link] = block.Name
			}
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	var names []string
	for _, result := range r.Input[first:] {
		name, ok := resent[result.Link]
		if !ok {
			name = a.called[result.Link]
		}
		names = append(names, name)
	}
	return names
}

// forcedCall returns a call to the function that tool_choice names or, if it
// requires any, to the first.
func (x *exchange) forcedCall() []toolCall {
	choice := x.request.Options.ToolChoice
	if choice != prompt.ChooseNamed && choice != prompt.ChooseRequired {
		return nil
	}
	function := func(v gjson.Result) gjson.Result {
		if x.api == prompt.Chat {
			return v.Get("function")
		}
		return v
	}
	wanted := function(gjson.ParseBytes(x.fields["tool_choice"])).Get("name").Str
	for _, tool := range gjson.ParseBytes(x.fields["tools"]).Array() {
		name := function(tool).Get("name").Str
		if tool.Get("type").Str == "function" && (choice == prompt.ChooseRequired || name == wanted) {
			return []toolCall{{name: name, arguments: sample(function(tool).Get("parameters"))}}
		}
	}
	return nil
}
