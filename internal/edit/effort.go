package edit

import (
	"cmp"
	"encoding/json/jsontext"
	"slices"
	"strconv"
	"sync"

	"github.com/cachecast/cachecast/internal/field"
	"github.com/cachecast/cachecast/internal/openai"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
)

var effortEdit = &Definition{
	Name: "effort", Value: "updates", Help: "change reasoning effort by appending a configuration_update",
	Needs: needsMessages, Alters: Prompt,
	choices: []editor{new(effortUpdates)},
}

// EffortUpdates changes reasoning effort by appending a configuration_update.
func EffortUpdates() Edit { return effortEdit.of(new(effortUpdates)) }

// effortUpdates holds reasoning.effort still, and asks for others in the input.
type effortUpdates struct {
	// usual is the first effort sent with each opening, so that conversations go
	// on sharing their prefix too. fixed is the one that each conversation took.
	usual, fixed dayMap[string]
	// asked is the first effort that was sent with each history. Later turns and
	// forks find their updates in it.
	asked  dayMap[string]
	varied bool // some request has wanted an update; until then no history holds one
}

func (*effortUpdates) String() string { return "updates" }

func (u *effortUpdates) edit(d *draft) {
	if !d.hasPrompt() || !d.hasModel() || len(d.Input) == 0 {
		return
	}
	model, wanted := prompt.HashString(d.model.Name), d.Options.Effort
	fixed := u.usual.first(d.Time, field.Opening(d.Request).Then(model), wanted)
	fixed = u.fixed.first(d.Time, d.Thread.Then(model), fixed)
	if whyNot := refusesUpdates(d); whyNot != "" {
		if wanted != fixed {
			d.skip(whyNot, "")
		}
		return
	}
	u.varied = u.varied || wanted != fixed
	if !u.varied {
		return
	}
	// Developer messages come and go, so a history is known without them.
	history, current := model, fixed
	after := 0 // the items that follow the last one that counts
	for after < len(d.Input)-1 && d.Input[len(d.Input)-1-after].Role.Instructs() {
		after++
	}
	for i := 0; i < len(d.Input)-after; i++ {
		item, last := d.Input[i], i == len(d.Input)-after-1
		if !item.Role.Instructs() {
			history = history.Then(item.ID)
		}
		effort, sent := wanted, !isUpdate(item) // the API refuses two updates in a row
		switch {
		case last:
			u.asked.first(d.Time, history, wanted)
		case (item.Role == prompt.User || item.Role == prompt.Tool) && !isUpdate(d.Input[i+1]):
			effort, sent = u.asked.Keep(d.Time, history)
		default:
			sent = false
		}
		if sent && effort != current {
			i, current = i+1, effort
			insertItem(d.change(), i, updateItem(effort))
		}
	}
	if wanted != fixed {
		d.change().Options.Effort = fixed
	}
}

func (*effortUpdates) steps(app *application) []summary.Action {
	do := "Keep reasoning.effort the same. To change it, add this item, and resend it in later turns."
	if app.chained {
		do = "Keep reasoning.effort the same. To change it, add this item once: the chain keeps it."
	}
	return []summary.Action{{
		Title: "change effort by updates", Do: do,
		Place: "the end of input", JSON: `{"type": "configuration_update", "reasoning": {"effort": "<the effort>"}}`,
	}}
}

// refusesUpdates says why the API would refuse a configuration_update in the request, if it would.
func refusesUpdates(d *draft) string {
	switch {
	case d.Options.API == prompt.Chat:
		return "configuration_update needs the Responses API, not Chat Completions"
	case !d.model.Cache.EffortUpdates:
		return "configuration_update needs gpt-6 or later; add model=MODEL"
	case d.Options.Pro:
		return "configuration_update does not work in pro mode"
	}
	return ""
}

func isUpdate(item *prompt.Item) bool {
	return item.Role == prompt.Setting && item.Blocks[0].Kind == prompt.Update
}

// foldUpdates replaces a request's updates by the effort that the last asks for.
func foldUpdates(d *draft) {
	if !slices.ContainsFunc(d.Input, isUpdate) {
		return
	}
	d.note("had configuration_update items, which the model lacks, turned into reasoning.effort", "")
	r := d.change()
	for i := 0; i < len(r.Input); i++ {
		if item := r.Input[i]; isUpdate(item) {
			r.Options.Effort = effortOf(item)
			replaceItems(r, i, i+1)
			i--
		}
	}
}

// effortOf returns the effort that an update asks for or, if that is hidden, a name for it.
func effortOf(update *prompt.Item) string {
	for effort, item := range usualUpdates() {
		if item.ID == update.ID {
			return effort
		}
	}
	return strconv.FormatUint(uint64(update.ID), 16)
}

var usualUpdates = sync.OnceValue(func() map[string]*prompt.Item {
	items := map[string]*prompt.Item{}
	for _, effort := range []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"} {
		items[effort] = parseUpdate(effort)
	}
	return items
})

// updateItem returns the configuration_update that asks for an effort.
func updateItem(effort string) *prompt.Item {
	// An update must name an effort; any name is as long as the default's.
	if item, ok := usualUpdates()[cmp.Or(effort, "medium")]; ok {
		return item
	}
	return parseUpdate(effort)
}

func parseUpdate(effort string) *prompt.Item {
	name, _ := jsontext.AppendQuote(nil, effort) // it fails only after replacing invalid UTF-8
	body := `{"input":[{"type":"configuration_update","reasoning":{"effort":` + string(name) + `}}]}`
	var r prompt.Request
	if _, err := openai.NewParser(openai.Options{}).Request([]byte(body), &r); err != nil {
		panic(err) // the body is valid whatever the effort
	}
	return r.Input[0]
}
