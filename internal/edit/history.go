package edit

import (
	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
)

var historyEdit = &Definition{
	Name: "history", Value: "append", Help: "only ever append to a conversation: trim, clear, move and rewrite nothing",
	Alters: Prompt, uncompacts: true,
	parse: func(value string, _ *catalog.Catalog) (maker, error) {
		_, err := choose(value, "append")
		return newAppender, err
	},
}

// History makes each request the one before it in its conversation, as that was
// sent, plus what is new. It never gives the model less.
func History() Edit { return Edit{historyEdit, "append", newAppender} }

type appender struct{ restorer *restorer }

func newAppender(*sim.Config) editor { return appender{newRestorer()} }

func (a appender) edit(d *draft) {
	if d.hasTurns() {
		a.restorer.restore(d)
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
