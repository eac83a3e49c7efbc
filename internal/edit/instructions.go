package edit

import (
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
)

var instructionsEdit = Definition{
	Name: "instructions", Value: "developer", Help: "send top-level instructions as a leading developer message",
	parse: func(value string, _ *sim.Config) (editor, error) {
		_, err := choose(value, "developer")
		return developerMessage{}, err
	},
}

type developerMessage struct{}

func (developerMessage) shape() string { return "developer" }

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
