package edit

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/field"
	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
)

const maxShards = 1_000_000

var keyEdit = &Definition{
	Name: "key", Value: "none|conversation|label:NAME|shards:N", Help: "set prompt_cache_key",
	Alters: Routing,
	parse:  parseKey,
}

// NoKey sends no prompt_cache_key.
func NoKey() Edit { return Edit{keyEdit, "none", noKey} }

// KeyByConversation gives each conversation a key of its own.
func KeyByConversation() Edit { return Edit{keyEdit, "conversation", keyByConversation} }

// KeyByLabel takes each request's key from one of its labels.
func KeyByLabel(name string) Edit { return Edit{keyEdit, "label:" + name, keyByLabel(name)} }

// KeyShards spreads the conversations of each key over n keys, for n above 0.
func KeyShards(n int) Edit { return Edit{keyEdit, "shards:" + strconv.Itoa(n), keyShards(n)} }

func parseKey(value string, _ *catalog.Catalog) (maker, error) {
	kind, argument, hasArgument := strings.Cut(value, ":")
	kind, argument = strings.ToLower(kind), strings.TrimSpace(argument)
	switch {
	case kind == "none" && !hasArgument:
		return noKey, nil
	case kind == "conversation" && !hasArgument:
		return keyByConversation, nil
	case kind == "label" && argument != "":
		return keyByLabel(argument), nil
	case kind == "shards":
		shards, err := units.ParseCount(argument, 1, maxShards)
		if err != nil {
			return nil, fmt.Errorf("%w as the N of shards:N", err)
		}
		return keyShards(shards), nil
	}
	return nil, errors.New("want none, conversation, label:NAME or shards:N")
}

// A rekeyer gives each request the key that a function returns.
type rekeyer struct {
	key  func(d *draft) string
	step []summary.Action
}

func (k rekeyer) edit(d *draft)                       { setKey(d, k.key(d)) }
func (k rekeyer) steps(*application) []summary.Action { return k.step }

func keyStep(title, do, key string) []summary.Action {
	return setting(title, do, `{"prompt_cache_key": "`+key+`"}`)
}

func noKey(*sim.Config) editor {
	return rekeyer{
		func(*draft) string { return "" },
		setting("drop the cache keys", "Send no prompt_cache_key, so that all these requests share one cache.", ""),
	}
}

func keyByConversation(*sim.Config) editor {
	made := newNames()
	return rekeyer{
		func(d *draft) string { return conversationKey(d, made) },
		keyStep("use one key a conversation", "Give each conversation its own key.", "<the conversation's id>"),
	}
}

func keyByLabel(name string) maker {
	return func(*sim.Config) editor { return &labelKey{name: name, labels: field.NewLabelCheck(name)} }
}

func keyShards(shards int) maker {
	n := strconv.Itoa(shards)
	step := keyStep("spread over "+n+" keys", "Split each key in "+n+", keeping every conversation on one.",
		"<today's key, if any>-shard-<hash of the conversation's id, modulo "+n+">")
	return func(*sim.Config) editor {
		made := newNames()
		return rekeyer{func(d *draft) string { return made.numbered(d.Options.Key, "shard", uint64(d.Thread)%uint64(shards)) }, step}
	}
}

func setKey(d *draft, key string) {
	if d.Options.Key != key {
		d.change().Options.Key = key
	}
}

func conversationKey(d *draft, made names) string {
	if d.Conversation != "" {
		return fitKey(d.Conversation)
	}
	return made.numbered("", "conversation", uint64(d.Thread))
}

// A labelKey takes each request's key from one of its labels.
type labelKey struct {
	name   string
	labels field.LabelCheck
}

func (k *labelKey) edit(d *draft) {
	k.labels.See(d.Request)
	if value := d.Label(k.name); value != "" {
		setKey(d, fitKey(value))
	} else {
		d.skip("the label is missing", "")
	}
}

func (k *labelKey) steps(*application) []summary.Action {
	return keyStep("use one key for each "+k.name, "Make the key from the request's "+k.name+".", "<the label's value>")
}

func (k *labelKey) check() error { return k.labels.Err() }

// fitKey returns key or, if the API would refuse one so long, its start and its hash.
func fitKey(key string) string {
	if len(key) <= catalog.MaxKeyLength || utf8.RuneCountInString(key) <= catalog.MaxKeyLength {
		return key
	}
	const hashDigits = 16
	return fmt.Sprintf("%.*s-%0*x", catalog.MaxKeyLength-hashDigits-1, key, hashDigits, uint64(prompt.HashString(key)))
}

// names makes keys and ids, and remembers them so as to allocate each once.
type names struct{ cache *memo.Cache[string] }

func newNames() names {
	const budget, limit = 256 << 10, 4 << 20
	return names{memo.NewCache[string](budget, limit)}
}

// numbered returns "base-kind-n", or "kind-n" without a base, as a valid key.
func (m names) numbered(base, kind string, n uint64) string {
	id := uint64(prompt.HashString(base).Then(prompt.HashString(kind)).Then(prompt.Hash(n)))
	name, ok := m.cache.Get(id)
	if !ok {
		name = kind + "-" + strconv.FormatUint(n, 10)
		if base != "" {
			name = fitKey(base + "-" + name)
		}
		m.cache.Put(id, name, len(name))
	}
	return name
}
