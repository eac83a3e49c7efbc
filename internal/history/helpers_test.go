package history_test

import (
	"fmt"
	"time"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/history"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/ttl"
)

// On these models a message adds 4 tokens, an assistant's 6 and a reasoning item
// 2, and the prompt ends with 2.
const (
	newer = "gpt-6-sol"
	older = "gpt-5.4"
)

type items = []*prompt.Item

func block(kind prompt.Kind, basis prompt.Basis, content string, tokens int) prompt.Block {
	return prompt.Block{ID: prompt.HashString(content), Kind: kind, Basis: basis, Tokens: int32(tokens)}
}

func message(role prompt.Role, text string, tokens int) *prompt.Item {
	return prompt.NewItem(role, block(prompt.Text, prompt.Counted, text, tokens))
}

func user(text ...any) *prompt.Item      { return message(prompt.User, fmt.Sprintln(text...), 100) }
func assistant(text ...any) *prompt.Item { return message(prompt.Assistant, fmt.Sprintln(text...), 50) }
func developer(text ...any) *prompt.Item {
	return message(prompt.Developer, fmt.Sprintln(text...), 2000)
}
func result(text ...any) *prompt.Item { return message(prompt.Tool, fmt.Sprintln(text...), 30) }

func call(text ...any) *prompt.Item {
	return prompt.NewItem(prompt.Assistant, block(prompt.Call, prompt.Counted, fmt.Sprintln(text...), 10))
}

func file(name string, estimate int) *prompt.Item {
	return prompt.NewItem(prompt.User, block(prompt.File, prompt.Estimated, name, estimate))
}

func reasoning(content string, estimate int) *prompt.Item {
	b := block(prompt.Reasoning, prompt.Estimated, content, estimate)
	b.Bytes = int32(900 + 7*estimate)
	return prompt.NewItem(prompt.Assistant, b)
}

func request(input ...*prompt.Item) *prompt.Request {
	return &prompt.Request{Options: prompt.Options{Model: newer}, Input: append(items(nil), input...)}
}

func logged(input int, r *prompt.Request) *prompt.Request {
	r.Response.Usage.Input = prompt.Known(input)
	return r
}

func on(model string, r *prompt.Request) *prompt.Request {
	r.Options.Model = model
	return r
}

func after(previous string, r *prompt.Request) *prompt.Request {
	r.Previous = previous
	return r
}

func answered(r *prompt.Request, id string, output ...*prompt.Item) *prompt.Request {
	r.Response.ID, r.Response.Output = id, output
	return r
}

func render(r *prompt.Request, name string) *prompt.Layout {
	model, _ := catalog.Default().Find(name)
	var l prompt.Layout
	l.Render(r, model, 0)
	return &l
}

// A rig sends requests through a Resolver and the engine, ten seconds apart.
type rig struct {
	*history.Resolver
	engine *sim.Engine
	now    ttl.Time
}

func newRig(shared history.SharedPrefixes) *rig {
	return &rig{
		Resolver: history.New(history.Options{Catalog: catalog.Default(), Chains: true, SharedPrefixes: shared}),
		engine:   sim.New(sim.DefaultConfig()),
	}
}

func plainRig() *rig { return newRig(history.SharedPrefixes{}) }

func (g *rig) resolve(r *prompt.Request) *prompt.Request {
	g.now = g.now.Add(10 * time.Second)
	r.Time, r.Clock = g.now, prompt.Relative
	g.Resolve(r)
	return r
}

// read returns the tokens that r reads from the cache.
func (g *rig) read(r *prompt.Request) int {
	res := g.engine.Arrive(g.resolve(r))
	if res.Outcome != sim.Replayed {
		panic(res.Reason)
	}
	return res.Tokens.Read
}

// groups numbers the requests' threads in the order in which they appear.
func (g *rig) groups(requests ...*prompt.Request) []int {
	numbers, groups := map[prompt.Hash]int{}, []int{}
	for _, r := range requests {
		_, seen := numbers[g.resolve(r).Thread]
		if seen == r.FirstTurn {
			panic("FirstTurn must mark exactly the first request of a thread")
		}
		if !seen {
			numbers[r.Thread] = len(numbers)
		}
		groups = append(groups, numbers[r.Thread])
	}
	return groups
}

// Notes returns the text of the rig's notes.
func (g *rig) Notes() (texts []string) {
	for _, note := range g.Findings().Notes() {
		texts = append(texts, note.Text)
	}
	return texts
}
