package edit

import (
	"github.com/cachecast/cachecast/summary"
)

var historyEdit = &Definition{
	Name: "history", Value: "append", Help: "only ever append to a conversation: trim, clear, move and rewrite nothing",
	Alters: Prompt, uncompacts: true,
	choices: []editor{appender{}},
}

// History makes each request the one before it in its conversation, as that was
// sent, plus what is new. It never gives the model less.
func History() Edit { return historyEdit.of(appender{}) }

type appender struct{}

func (appender) String() string { return "append" }

func (appender) edit(d *draft) {
	if d.hasTurns() {
		d.restore()
	}
}

func (appender) steps(app *application) []summary.Action {
	return []summary.Action{{
		Title: "only append to the history",
		Do: "Store each message and tool result exactly as it was first sent, and resend it unchanged and in its place. " +
			"Add anything new at the end.",
		Place: app.input(),
	}}
}
