package edit

import (
	"slices"
	"strings"

	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
	"github.com/cachecast/cachecast/ttl"
)

// An instructor is an editor that can say, after the last request, how to make
// its change in the application.
type instructor interface {
	steps(app *application) []summary.Action
}

// An application is what steps depend on, of the code that sent one part's
// requests. It is learned from them as the edits leave them.
type application struct {
	requests, chat int
	chained        bool // some continue a response or a conversation that the server keeps
	keyed, marked  bool // some have a prompt_cache_key; a marker
	explicit, long bool // the latest one's prompt_cache_options
	prewarms       bool // its model and API take prewarm
}

func (a *application) observe(d *draft) {
	o := &d.Options
	a.requests++
	if o.API == prompt.Chat {
		a.chat++
	}
	a.chained = a.chained || d.Previous != "" || d.ServerConversation != ""
	a.keyed, a.marked = a.keyed || o.Key != "", a.marked || len(d.Markers) > 0
	a.explicit, a.long, a.prewarms = o.Explicit, o.TTL == ttl.Long, d.model != nil && d.canPrewarm()
}

// pick returns the spelling of the API that most requests use.
func (a *application) pick(responses, chat string) string {
	if 2*a.chat > a.requests {
		return chat
	}
	return responses
}

func (a *application) input() string { return a.pick("input", "messages") }

func (a *application) textBlock(text, more string) string {
	return `{"type": "` + a.pick("input_text", "text") + `", "text": "` + text + `"` + more + `}`
}

// cacheOptions returns prompt_cache_options with some members, and with the
// application's others that are not defaults, so that it can replace its own.
func (a *application) cacheOptions(members ...string) string {
	if a.long {
		members = slices.Insert(members, 0, `"ttl": "12h"`)
	}
	if a.explicit {
		members = slices.Insert(members, 0, `"mode": "explicit"`)
	}
	return `{"prompt_cache_options": {` + strings.Join(members, ", ") + `}}`
}

// once returns a sentence for a step that changes what a chain stores.
func (a *application) once() string {
	if a.chained {
		return " In a chain, send it in the first request only: the server keeps it."
	}
	return ""
}

const topLevel = "the top level of the request"

// setting returns the one step of an edit that sets a field of the request.
func setting(title, do, json string) []summary.Action {
	return []summary.Action{{Title: title, Do: do, Place: topLevel, JSON: json}}
}

// resendStep goes ahead of the steps of an edit that a chain cannot express.
var resendStep = summary.Action{
	Title: "resend the history",
	Do: "Stop using previous_response_id and conversation, since the server keeps every item that it is sent. " +
		"Keep the history yourself, with all of each reply's output, and send it in input.",
	Place: topLevel, JSON: `{"store": false, "include": ["reasoning.encrypted_content"]}`,
}

// stepsOf returns the steps that put one edit of the chain into the application.
func (c *Chain) stepsOf(s *step) []summary.Action {
	e, ok := s.editor.(instructor)
	if !ok || s.changed == 0 {
		return nil
	}
	app := c.applications[s.part]
	for _, other := range c.steps {
		if other.part != s.part || other.changed == 0 || !other.definition.resends || !app.chained {
			continue
		}
		app.chained = false
		if other == s {
			return append([]summary.Action{resendStep}, e.steps(&app)...)
		}
	}
	return e.steps(&app)
}
