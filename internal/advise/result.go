package advise

import (
	"encoding/json/jsontext"

	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
)

// A Result is the advice. Floor <= Advised.Cost.Input <= Current.Cost.Input.
type Result struct {
	Schema  int              `json:"schema"`
	Current *summary.Summary `json:"current"`
	// Advised is one replay of the whole log with every change.
	Advised *summary.Summary `json:"advised"`
	// MonthlySaving is nil if the log is too short to say.
	MonthlySaving *summary.USD `json:"monthly_saving_usd"`
	// Floor is a lower bound on the input cost of the prompts, as logged or as
	// advised. LoggedFloor is that of the prompts as logged.
	Floor       summary.USD `json:"floor_usd"`
	LoggedFloor summary.USD `json:"floor_as_logged_usd"`
	// Changes holds first those that leave prompts alone, each kind by its saving.
	Changes  []Change `json:"changes"`
	Families []Family `json:"families"`
	// Withheld, Unfixed and LessContext are not in Advised. Unfixed holds the notable
	// causes that no edit can undo.
	Withheld    []Withheld     `json:"withheld,omitempty"`
	Unfixed     []Miss         `json:"unfixed,omitempty"`
	LessContext []ContextPoint `json:"less_context,omitempty"`
	Notes       []summary.Note `json:"notes,omitempty"`

	settings, change plan.Change // those of Current, and what Advised adds
}

// A Family is requests to one model that get the same advice.
type Family struct {
	Number int `json:"number"` // from 1, most expensive first
	// Only selects the requests, as the setting of that name; it is empty for all.
	Only  []string `json:"only"`
	Model string   `json:"model"`
	API   string   `json:"api"`
	// Labels are those that all its requests have.
	Labels        map[string]string `json:"labels,omitempty"`
	Example       prompt.Source     `json:"example"`
	Requests      int               `json:"requests"`
	Conversations int               `json:"conversations"`
	Current       summary.USD       `json:"current_input_usd"`
	Advised       summary.USD       `json:"advised_input_usd"`
	// Searched is the share of its model's requests that setups were ranked on.
	Searched float64 `json:"searched_share"`
}

// A Change is a setup for one family.
type Change struct {
	Family int    `json:"family"`
	Title  string `json:"title"`
	// Saving is of the total cost, over the log. For a change that alters the
	// prompt, it is what it adds to the saving of the family's other change.
	Saving summary.USD `json:"saving_usd"`
	// AltersPrompt says that the model sees something else, or is another model.
	AltersPrompt bool `json:"alters_prompt"`
	// Replaces says that its steps stand in for those of the family's other
	// change. Otherwise they add to them.
	Replaces bool `json:"replaces,omitzero"`
	// Settings are the family's whole setup once the change is made, as edits.
	Settings plan.Text `json:"settings"`
	// Hidden says that a pattern was left out of Settings and Steps, since it quotes a prompt.
	Hidden bool   `json:"pattern_hidden,omitzero"`
	Steps  []Step `json:"steps"`
	// Ends names what the client does today that breaks its prefix, and then would not.
	Ends []explain.Change `json:"ends,omitempty"`
	// HeldOut is the saving on the requests that the search did not rank on, if
	// there were enough to hold some out.
	HeldOut     *summary.USD `json:"held_out_saving_usd"`
	Assumptions []Assumption `json:"readings,omitempty"`
	// Warnings say where the saving did not hold, or could not be confirmed.
	Warnings []summary.Note `json:"warnings,omitempty"`
}

// A Step is one thing to change in the code that makes the requests.
type Step struct {
	Do string `json:"do"`
	// JSON goes in the request at Place. Text in <angle brackets> stands for the user's own.
	Place string         `json:"place"`
	JSON  jsontext.Value `json:"json,omitzero"`
}

// An Assumption is a change's saving if something that OpenAI does not publish is otherwise.
type Assumption struct {
	Name      string      `json:"name"`    // "leading_write" or "routing"
	Condition string      `json:"reading"` // completes "if ..."
	Saving    summary.USD `json:"saving_usd"`
	// Baseline is the family's input cost today, on the same condition.
	Baseline summary.USD `json:"current_input_usd"`
}

// A Withheld is a saving that needs a decision of the user's.
type Withheld struct {
	Needs string `json:"needs"` // NeedsMergedKeys or NeedsResponses
	// Saving is beyond that of the advice.
	Saving summary.USD `json:"saving_usd"`
}

// What a Withheld can need.
const (
	NeedsMergedKeys = "merge_keys"
	NeedsResponses  = "responses_api"
)

// A Miss is a cause of misses, as explain finds it.
type Miss struct {
	Cause  explain.Cause  `json:"cause"`
	Change explain.Change `json:"change,omitempty"`
	Path   string         `json:"path"`
	explain.Total
	Example prompt.Source `json:"example"`
	Fix     string        `json:"fix"`
}

// A ContextPoint is what the advised traffic would cost if the model were sent less.
type ContextPoint struct {
	Setting string `json:"setting"`
	Value   string `json:"value"`
	// Cost and Saving are of input and output, compactions included.
	Cost   summary.USD `json:"total_usd"`
	Saving summary.USD `json:"saving_usd"`
	// BreakEven is how much more work would cancel the saving: 0.5 for half as many requests again.
	BreakEven float64 `json:"break_even"`
	// LoggedWork is how much more work so many compactions would be, going by how fast
	// prompts grew after the log's own. It is nil if the log cannot say.
	LoggedWork *float64 `json:"logged_extra_work,omitempty"`
}
