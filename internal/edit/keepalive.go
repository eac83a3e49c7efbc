package edit

import (
	"cmp"
	"container/list"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
	"github.com/cachecast/cachecast/ttl"
)

var keepAliveEdit = &Definition{
	Name: "keep_alive", Value: "EVERY[/LIMIT][@shared|@conversation]",
	Help:   "touch an idle prefix this often, until it has been idle for the limit (default 4h); such as 25m or 25m/12h",
	Alters: Lifetime | Requests,
	parse:  parseKeepAlive,
}

const (
	// usualIdleLimit is about when touches every 25 minutes, at a tenth of the
	// input price, have cost as much as the write that they would save.
	usualIdleLimit = 4 * time.Hour
	// maxTouches bounds those of one idle period.
	maxTouches = 10_000
)

// A Target is what keep_alive touches.
type Target string

// The targets.
const (
	AnyTarget      Target = "" // shared prefixes, and conversations where little else can be seen
	SharedPrefixes Target = "shared"
	Conversations  Target = "conversation"
)

// KeepAlive touches each idle target this often, until it has been idle for
// limit. A limit of 0 is the usual one.
func KeepAlive(every, limit time.Duration, what Target) Edit {
	return keepAliveEdit.of(&keepAlive{every: every, limit: limit, what: what})
}

func (k *keepAlive) String() string {
	value := units.Duration(k.every)
	if k.limit > 0 {
		value += "/" + units.Duration(k.limit)
	}
	if k.what != AnyTarget {
		value += "@" + string(k.what)
	}
	return value
}

func parseKeepAlive(value string, _ *catalog.Catalog) (editor, error) {
	times, name, chosen := strings.Cut(strings.ToLower(value), "@")
	everyText, limitText, limited := strings.Cut(times, "/")
	every, err := units.ParseDuration(everyText)
	var limit time.Duration
	if err == nil && limited {
		limit, err = units.ParseDuration(limitText)
	}
	what := Target(name)
	switch {
	case err != nil, chosen && what != SharedPrefixes && what != Conversations:
		return nil, errors.New("want how often to touch, such as 25m, then perhaps a limit and what to touch, " +
			"as in 25m/12h@shared or 25m/1h@conversation")
	case every < time.Minute:
		return nil, errors.New("want at least 1m between touches")
	case limited && (limit < every || limit/every > maxTouches):
		return nil, errors.New("want a limit that allows from 1 to 10,000 touches")
	}
	return &keepAlive{every: every, limit: limit, what: what}, nil
}

// A keepAlive touches prefixes while they are idle. Like a real client, it does
// not know whether one will be used again.
type keepAlive struct {
	warmer
	every, limit          time.Duration
	what                  Target // as asked
	shared, conversations bool   // what it touches

	queue  list.List // of *warmPrefix, by when each is due
	byName map[prompt.Hash]*list.Element
	spare  pool[warmPrefix]
	late   bool // some prefix lapses before it is touched
}

// A warmPrefix is a prefix that is being kept alive.
type warmPrefix struct {
	name      prompt.Hash
	request   prompt.Request // that has the prefix
	target    target
	used, due ttl.Time
}

func (k *keepAlive) start(ahead *lookahead) (err error) {
	k.engine, k.byName = sim.New(*ahead.env.Config), map[prompt.Hash]*list.Element{}
	k.limit = cmp.Or(k.limit, max(k.every, usualIdleLimit))
	k.shared, k.conversations = k.what != Conversations, k.what == Conversations
	if k.conversations {
		return nil
	}
	k.survey, err = ahead.survey()
	if err != nil || k.what == SharedPrefixes {
		return err
	}
	// Unless told, it touches conversations only where little else can be seen.
	cacheable := slices.ContainsFunc(k.survey.Prefixes, func(p *Prefix) bool { return p.Tokens >= catalog.MinimumPrefix })
	k.conversations = k.survey.Requests > k.survey.Conversations && (!cacheable || ahead.env.Facts.UsageOnly && !ahead.env.Facts.Traces)
	return nil
}

func (k *keepAlive) edit(d *draft) {
	res := k.engine.Preview(d.Request)
	if res.Outcome != sim.Replayed {
		return
	}
	k.late = k.late || d.config.Lifetimes(d.model, &d.Options).Touch(d.Time).Expires < d.Time.Add(k.every)
	var shared target
	whyNot := "nothing is written to the cache"
	if k.shared {
		shared, whyNot = k.sharedTarget(d, res)
		if whyNot == "" {
			// A later turn reads its own conversation's entry, which refreshes no other (T2).
			k.use(d, shared.key, shared, shared.write != ttl.Unset || d.FirstTurn)
		}
	}
	if own, ok := ownTarget(d, res); ok && k.conversations && own.key != shared.key {
		k.use(d, d.Thread.Then(res.Scope), own, true)
	} else if whyNot != "" {
		d.skip(whyNot, "")
	}
}

// use records that a request has a target, and whether it renews its life.
func (k *keepAlive) use(d *draft, name prompt.Hash, t target, renews bool) {
	element, known := k.byName[name]
	if !known {
		element = k.queue.PushBack(k.spare.get())
		k.byName[name] = element
	}
	p := element.Value.(*warmPrefix)
	if !known || p.target.key != t.key {
		p.request.Set(d.Request)
		p.name, p.target = name, t
	}
	p.used = d.Time
	if renews || !known {
		p.due = d.Time.Add(k.every)
		k.queue.MoveToBack(element)
	}
}

func (k *keepAlive) due() ttl.Time {
	if k.queue.Len() == 0 {
		return ttl.Forever
	}
	return k.queue.Front().Value.(*warmPrefix).due
}

func (k *keepAlive) release(d *draft) bool {
	element := k.queue.Front()
	p := element.Value.(*warmPrefix)
	if p.due.Sub(p.used) <= k.limit {
		d.beginAdded(&p.request, nil, prompt.FromKeepAlive)
		if k.toWarmup(d, p.target, p.due) {
			p.due = p.due.Add(k.every)
			k.queue.MoveToBack(element)
			return true
		}
	}
	delete(k.byName, p.name)
	k.spare = append(k.spare, k.queue.Remove(element).(*warmPrefix))
	return false
}

// touched names what it touches, given the words for each kind.
func (k *keepAlive) touched(prefix, conversation string) string {
	switch {
	case !k.conversations:
		return prefix
	case !k.shared:
		return conversation
	}
	return prefix + " and each conversation"
}

func (k *keepAlive) report(e *summary.Effect) {
	remind(e, "Each %s is touched after every idle %s, until it has been idle for %s.",
		k.touched("shared prefix", "conversation"), units.Duration(k.every), units.Duration(k.limit))
	if !k.conversations && k.survey.Requests > k.survey.Conversations {
		remind(e, "To keep conversations alive instead, add @conversation to the value.")
	}
	if k.late && e.Changed > 0 {
		say(e, "That is longer than a touch keeps an entry, so touches may find it gone.")
	}
}

func (k *keepAlive) steps(app *application) []summary.Action {
	what := k.touched("the shared prefix", "each conversation")
	do := fmt.Sprintf("Send %s again whenever it has been idle for %s, and stop %s after its last real use.",
		what, units.Duration(k.every), units.Duration(k.limit))
	if app.chained && k.conversations {
		do += " Repeat the last request with its own previous_response_id, and never continue from the repeat."
	}
	return warmingStep(app, "keep "+what+" alive", do)
}
