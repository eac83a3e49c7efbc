package advise

import (
	"cmp"
	"encoding/json/v2"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/units"
)

// follow changes the client as a step says, by its words and its JSON alone.
func (c *client) follow(t *testing.T, step Step) {
	var body any
	if len(step.JSON) > 0 {
		require.NoError(t, json.Unmarshal(step.JSON, &body))
	}
	if parts, ok := body.([]any); ok {
		body = parts[0]
	}
	fields, _ := body.(object)
	marker := fields["prompt_cache_breakpoint"]

	var found []string
	says := func(pattern string) bool {
		found = regexp.MustCompile(pattern).FindStringSubmatch(step.Do)
		return found != nil
	}
	number := func(i int) int {
		n, err := strconv.Atoi(strings.ReplaceAll(found[i], ",", ""))
		require.NoError(t, err)
		return n
	}
	duration := func(i int) time.Duration {
		d, err := units.ParseDuration(found[i])
		require.NoError(t, err)
		return d
	}
	pattern := func() *regexp.Regexp { return regexp.MustCompile(strings.ReplaceAll(found[1], " or ", "|")) }
	markPlace := func() {
		index, err := strconv.Atoi(regexp.MustCompile(`\d+`).FindString(step.Place))
		require.NoError(t, err)
		c.markItem[index] = marker
	}
	switch {
	case says(`^Stop using previous_response_id`):
		c.api = responses
	case says(`^Remove instructions`):
		c.asInstructions = false
	case says(`matches (.*) out of the system prompt.* Send it last, and leave it out of later turns`):
		require.NotEqual(t, chain, c.api, "a chain cannot leave anything out")
		c.toEnd = pattern()
	case says(`matches (.*) out of the system prompt.* Send it in a message of its own`):
		c.afterSystem = pattern()
	case says(`in the order of their names`):
		c.shuffleTools = false
	case says(`^Send every tool in every request`):
		c.shuffleTools, c.pickTools = false, false
	case says(`forbid their use`):
		c.forbidTools = true
	case says(`in the same order every time|before you join them|Keep the order in which it was first sent`):
		c.shuffleDocuments = false
	case says(`exactly as it was first sent|Leave it where it was first sent`):
		c.window, c.prune, c.shuffleDocuments, c.movedNote, c.stillNote = 0, 0, false, false, c.movedNote || c.stillNote
	case says(`reaches (\d+) turns, drop the oldest (\d+)`):
		c.window, c.windowStep = number(1)-number(2), number(2)
	case says(`When (\d+) tool results are whole, clear the oldest (\d+)`):
		c.prune, c.pruneStep = number(1)-number(2), number(2)
	case says(`^Keep reasoning.effort the same`):
		c.effortUpdates = true
	case says(`^Lengthen the shared text by (\d+) tokens`):
		c.padding = number(1)
	case says(`breakpoint on the last block of the leading`):
		c.markLeading = marker
	case says(`breakpoint on every user message`):
		c.markUser = marker
	case says(`breakpoint on every tool result`):
		c.markTools = marker
	case says(`breakpoint on this block`):
		markPlace()
	case says(`^Split the block in two after the [\d,]+ tokens or ([\d,]+) characters`):
		c.splitAt = number(1)
		markPlace()
	case says(`^Send no prompt_cache_key`):
		c.ownKeys = false
	case says(`^Split each key in (\d+)`):
		c.shards = number(1)
	case says(`^Send (the shared prefix|each conversation) again whenever it has been idle for (\w+), and stop (\w+) after`):
		c.warm = warming{conversations: found[1] == "each conversation", every: duration(2), limit: duration(3), options: fields}
	case says(`warm it ([\w.]+) before you send several`):
		c.warm = warming{lead: duration(1), options: fields}
	case step.Place == "the top level of the request" && fields != nil && !strings.Contains(string(step.JSON), "<"):
		c.options = append(c.options, fields)
	default:
		t.Fatalf("the client cannot follow %q", step.Do)
	}
}

func TestThePrintedStepsGiveThePromisedCost(t *testing.T) {
	all, resending, onResponses := []api{responses, chat, chain}, []api{responses, chat}, []api{responses, chain}
	luna, _ := catalog.Default().Find("gpt-6-luna")
	const hour = time.Hour
	tests := []struct {
		name    string
		apis    []api
		client  client
		options Options
		want    string // matches the advised settings
	}{
		{"a long question", all, client{conversations: 30, question: 2000}, Options{}, `^mode=explicit,breakpoints=leading$`},
		{"nothing is shared", all, client{system: 1, question: 3000}, Options{}, `^mode=explicit$`},
		{"a shared start inside a message", resending, client{conversations: 30, inlineQuestion: true}, Options{}, `breakpoints=tokens:`},
		{"a short system prompt", all, client{conversations: 60, system: 900, question: 20}, Options{}, `pad`},
		{"a clock", resending, client{turns: 6, clock: true}, Options{}, `move_to_end`},
		{"a clock in instructions", onResponses, client{turns: 6, clock: true, asInstructions: true}, Options{}, `move_to_end`},
		{"a clock on an older model", resending, client{turns: 6, clock: true, model: "gpt-5.4"}, Options{}, `^move_to_end[^,]*$`},
		{"a name", all, client{turns: 3, name: true}, Options{}, `move_after_system`},
		{"a name in instructions", onResponses, client{turns: 3, name: true, asInstructions: true}, Options{}, `move_after_system`},
		{"instructions that are never cached", onResponses, client{turns: 4, asInstructions: true, model: "gpt-6.2-sol"}, Options{},
			`instructions=`},
		{"shuffled tools", all, client{turns: 4, tools: 6, shuffleTools: true}, Options{}, `^tools=sorted$`},
		{"picked tools", all, client{turns: 4, tools: 6, pickTools: true}, Options{}, `^tools=union$`},
		{"dropped tools", all, client{turns: 4, tools: 6, result: 800, dropTools: true, model: "gpt-5.1"}, Options{}, `^tools=union$`},
		{"shuffled documents", resending, client{turns: 5, documents: true, shuffleDocuments: true}, Options{}, `^order=stable$`},
		{"documents shuffled in one text", resending, client{turns: 5, documents: true, shuffleDocuments: true, joinDocuments: true},
			Options{}, `^line_order=stable$`},
		{"a sliding window", resending, client{conversations: 3, turns: 30, question: 300, window: 6}, Options{}, `^window=6/`},
		{"cleared results", resending, client{conversations: 3, turns: 30, result: 800, prune: 4}, Options{}, `^prune=4/`},
		{"a moved note", resending, client{conversations: 3, turns: 12, result: 800, movedNote: true}, Options{},
			`history=append|order=stable`},
		{"changing effort", onResponses, client{turns: 6, question: 500, varyEffort: true, model: "gpt-6.1-sol"}, Options{},
			`effort=updates`},
		{"a key for each request", all, client{turns: 3, ownKeys: true}, Options{MergeKeys: true}, `key=none`},
		{"an older model spills", resending, client{conversations: 150, turns: 4, gap: 2 * time.Second, model: "gpt-4o"}, Options{},
			`key=`},
		{"minutes between turns", all,
			client{turns: 4, think: hour / 3, model: "gpt-5.4", options: []object{{"prompt_cache_retention": "in_memory"}}},
			Options{}, `retention=24h`},
		{"an hour between requests", all, client{conversations: 30, gap: hour}, Options{}, `keep_alive=.*@shared`},
		{"long pauses between turns", all, client{turns: 8, gap: hour / 6, think: 3 * hour / 4, question: 3000}, Options{},
			`@conversation`},
		{"hours between turns", onResponses, client{turns: 8, think: 9 * hour, question: 1000}, Options{}, `12h`},
		{"bursts", onResponses, client{conversations: 40, burst: 10, gap: 48 * hour}, Options{}, `prewarm`},
		{"another model", all, client{turns: 3}, Options{Models: []*catalog.Model{luna}}, `model=gpt-6-luna`},
		{"five faults at once", resending, client{
			conversations: 8, turns: 16, question: 200, clock: true, name: true, tools: 6, shuffleTools: true,
			documents: true, shuffleDocuments: true, window: 5,
		}, Options{}, `tools=sorted.*move_`},
	}
	for _, tt := range tests {
		for _, api := range tt.apis {
			t.Run(fmt.Sprint(tt.name, " on ", api), func(t *testing.T) {
				t.Parallel()
				c, options := tt.client.on(api), tt.options
				options.ShowText = true
				r := advice(t, c.log(t), options)
				require.NotEmpty(t, r.Changes)
				assert.Regexp(t, tt.want, r.Changes[len(r.Changes)-1].Settings.String())
				for _, change := range r.Changes {
					if change.Replaces {
						c = tt.client.on(api)
					}
					for _, step := range change.Steps {
						c.follow(t, step)
					}
				}
				followed, err := c.log(t).Replay(t.Context())
				require.NoError(t, err)
				assert.Zero(t, followed.Requests.Rejected+followed.Requests.LeftOut, followed.Skipped)
				assert.InEpsilon(t, float64(r.Advised.Cost.Input), float64(followed.Cost.Input), 0.02, settingsOf(r))
			})
		}
	}
}

// on returns the client on an API, with defaults for what it leaves out.
func (c client) on(api api) client {
	c.api, c.model, c.markItem, c.options = api, cmp.Or(c.model, "gpt-5.6-sol"), map[int]any{}, slices.Clone(c.options)
	c.conversations, c.system, c.question = cmp.Or(c.conversations, 10), cmp.Or(c.system, 2000), cmp.Or(c.question, 100)
	c.gap, c.think = cmp.Or(c.gap, time.Minute), cmp.Or(c.think, 20*time.Second)
	return c
}
