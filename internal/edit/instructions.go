package edit

import (
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
)

var instructionsEdit = &Definition{
	Name: "instructions", Value: "developer", Help: "send top-level instructions as a leading developer message",
	Needs: needsMessages, Alters: Prompt,
	choices: []editor{developerMessage{}},
}

// Instructions sends top-level instructions as a leading developer message.
func Instructions() Edit { return instructionsEdit.of(developerMessage{}) }

type developerMessage struct{}

func (developerMessage) String() string { return "developer" }

func (developerMessage) edit(d *draft) {
	switch {
	case !d.hasPrompt(), d.Instructions == nil:
	case d.Instructions.Blocks[0].Kind != prompt.Text:
		d.skip("the text of a stored prompt template is not in the log", "")
	default:
		r := d.change()
		insertItem(r, 0, r.Instructions)
		r.Instructions = nil
	}
}

func (developerMessage) steps(app *application) []summary.Action {
	return []summary.Action{{
		Title: "send instructions as a message", Do: "Remove instructions, and send their text as the first message." + app.once(),
		Place: "input[0]", JSON: `{"role": "developer", "content": [` + app.textBlock("<the instructions>", "") + `]}`,
	}}
}
