package edit

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
)

var compactEdit = &Definition{
	Name: "compact_at", Value: "TOKENS[/AFTER]", Help: "compact a conversation that would pass this size, to AFTER tokens; such as 100k",
	Alters: Context, uncompacts: true,
	parse: func(value string, _ *catalog.Catalog) (editor, error) {
		limitText, afterText, sized := strings.Cut(value, "/")
		limit, err := parseTokens(limitText)
		if err != nil || !sized {
			return &compactor{limit: limit}, err
		}
		after, err := parseTokens(afterText)
		if err != nil || after >= limit {
			return nil, errors.New("want a smaller size after the slash, such as 100k/20k")
		}
		return &compactor{limit: limit, after: after}, nil
	},
	candidates: func(c Contexts) (_, trims []editor) {
		const k = 1000
		for _, limit := range below(cmp.Or(c.Compactions.Before, c.LongestPrompt), 3, 250*k, 150*k, 100*k, 50*k, 30*k, 20*k) {
			if limit >= 2*c.Compactions.After { // a compaction must leave room to work in
				trims = append(trims, &compactor{limit: limit})
			}
		}
		return nil, trims
	},
}

// parseTokens reads a size above 0, such as 2000 or 100k.
func parseTokens(value string) (int, error) {
	digits, thousands := strings.CutSuffix(strings.ToLower(strings.TrimSpace(value)), "k")
	if thousands {
		digits += "000"
	}
	tokens, err := units.ParseCount(digits, 1, prompt.MaxTokens)
	if err != nil {
		return 0, fmt.Errorf("want a number of tokens from 1 to %s, such as 2000 or 100k", units.Count(prompt.MaxTokens))
	}
	return tokens, nil
}

func spellTokens(tokens int) string {
	if tokens%1000 == 0 {
		return strconv.Itoa(tokens/1000) + "k"
	}
	return strconv.Itoa(tokens)
}

// summaryTokens is the most that a compaction is taken to write (assumed). If the
// prompt is longer afterwards, the rest is text that the client carries over.
const summaryTokens = 4000

// A compactor replaces all that follows the leading developer block by one user message.
type compactor struct {
	limit, after int         // after is 0 for the leading block and summaryTokens
	own          Compactions // the log's, if after was not given
	sizer        sizer
	calls        int
}

func (c *compactor) String() string {
	if c.after == 0 {
		return spellTokens(c.limit)
	}
	return spellTokens(c.limit) + "/" + spellTokens(c.after)
}

func (c *compactor) start(ahead *lookahead) (err error) {
	if c.after > 0 || ahead.env.Scan == nil {
		return nil
	}
	c.own, err = find(ahead.env.Findings, "compactions "+ahead.step.only.String(), func() (Compactions, error) {
		survey := NewContextSurvey(ahead.env.Config.Catalog)
		err := ahead.scan(nil, ahead.step.only, func(d *draft) { survey.Add(d.Request) })
		return survey.Result().Compactions, err
	})
	if c.own.After < c.limit {
		c.after = c.own.After
	}
	return err
}

func (c *compactor) edit(d *draft) {
	if !d.hasTurns() || !d.hasModel() {
		return
	}
	b := d.restore()
	if b == nil {
		return
	}
	leading := leadingItems(d.Request)
	if b.summary != nil {
		since := min(len(b.items())-b.compacted, len(d.Input)-leading)
		replaceItems(d.change(), leading, len(d.Input)-since, b.summary)
	}
	limit := min(c.limit, cmp.Or(d.model.Limits.MaxInput, c.limit))
	// A first request has no history to compact.
	if b.requests == 1 || c.sizer.tokens(d.Request, d.model) <= limit {
		return
	}
	shortest := d.Clone()
	replaceItems(shortest, leading, len(shortest.Input), summaryItem(d, b, 0))
	fixed := c.sizer.tokens(shortest, d.model)
	tokens := summaryTokens
	if c.after > fixed {
		tokens = c.after - fixed
	} else if c.after > 0 {
		d.note("had a leading block too long for AFTER, and got a summary of %s tokens", units.Count(summaryTokens))
	}
	if fixed+tokens >= limit {
		d.skip("the tools, the leading block and a summary alone reach the limit", "")
		return
	}
	call := d.precede(prompt.FromCompaction)
	// No call can read more than its model takes, so it goes without the newest items.
	for most := d.model.Limits.MaxInput; most > 0 && len(call.Input) > leading+1 && c.sizer.tokens(call, d.model) > most; {
		replaceItems(call, len(call.Input)-1, len(call.Input))
	}
	call.Response.Usage.Output = prompt.Known(min(tokens, summaryTokens))
	c.calls++
	b.compacted, b.summary = len(b.items()), summaryItem(d, b, tokens)
	replaceItems(d.change(), leading, len(d.Input), b.summary)
}

// summaryItem returns the message that stands for all of a branch so far.
func summaryItem(d *draft, b *branch, tokens int) *prompt.Item {
	block := prompt.Block{ID: d.Thread.Then(prompt.Hash(d.Time)).Then(prompt.Hash(b.requests)), Tokens: int32(tokens)}
	block.Basis = prompt.Estimated
	if d.Detail() == prompt.TokenCounts {
		block.Kind = prompt.Span
	}
	return prompt.NewItem(prompt.User, block)
}

func (c *compactor) report(e *summary.Effect) {
	if c.calls == 0 {
		say(e, "No conversation was compacted.")
		return
	}
	size := fmt.Sprintf("the leading block and %s tokens", units.Count(summaryTokens))
	if c.after > 0 {
		size = units.Plural(c.after, "token")
	}
	if c.after > 0 && c.after == c.own.After {
		size += ", the median of the log's own " + units.Count(c.own.Count)
	}
	say(e, "Each of %s is a billed call, and leaves %s. The work afterwards is taken to be the same.",
		units.Plural(c.calls, "compaction"), size)
}

func (c *compactor) steps(app *application) []summary.Action {
	size := "about " + units.Plural(summaryTokens, "token")
	if c.after > 0 {
		size = "a size that brings the prompt to about " + units.Plural(c.after, "token")
	}
	do := fmt.Sprintf("When a prompt would pass %s, first send it to be summarized. Then keep the tools and the system prompt, "+
		"and replace the rest by the summary, of %s.", units.Plural(c.limit, "token"), size)
	if app.chained {
		do += " That request starts a new chain."
	}
	return []summary.Action{{
		Title: "compact at " + units.Plural(c.limit, "token"), Do: do,
		Place: app.input(), JSON: `{"role": "user", "content": "<the summary>"}`,
	}}
}
