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
	"github.com/cachecast/cachecast/summary"
)

const maxShards = 1_000_000

var keyEdit = &Definition{
	Name: "key", Value: "none|conversation|label:NAME|shards:N", Help: "set prompt_cache_key",
	Alters: Routing,
	parse:  parseKey,
}

// NoKey sends no prompt_cache_key.
func NoKey() Edit { return keyEdit.of(noKey{}) }

// KeyByConversation gives each conversation a key of its own.
func KeyByConversation() Edit { return keyEdit.of(conversationKey{}) }

// KeyShards spreads the conversations of each key over n keys, for n above 0.
func KeyShards(n int) Edit { return keyEdit.of(shardKey(n)) }

func parseKey(value string, _ *catalog.Catalog) (editor, error) {
	kind, argument, hasArgument := strings.Cut(value, ":")
	kind, argument = strings.ToLower(kind), strings.TrimSpace(argument)
	switch {
	case kind == "none" && !hasArgument:
		return noKey{}, nil
	case kind == "conversation" && !hasArgument:
		return conversationKey{}, nil
	case kind == "label" && argument != "":
		return &labelKey{name: argument}, nil
	case kind == "shards":
		shards, err := units.ParseCount(argument, 1, maxShards)
		if err != nil {
			return nil, fmt.Errorf("%w as the N of shards:N", err)
		}
		return shardKey(shards), nil
	}
	return nil, errors.New("want none, conversation, label:NAME or shards:N")
}

func setKey(d *draft, key string) {
	if d.Options.Key != key {
		d.change().Options.Key = key
	}
}

func keyStep(title, do, key string) []summary.Action {
	return setting(title, do, `{"prompt_cache_key": "`+key+`"}`)
}

type noKey struct{}

func (noKey) String() string { return "none" }
func (noKey) edit(d *draft)  { setKey(d, "") }

func (noKey) steps(*application) []summary.Action {
	return setting("drop the cache keys", "Send no prompt_cache_key, so that all these requests share one cache.", "")
}

type conversationKey struct{}

func (conversationKey) String() string { return "conversation" }

func (conversationKey) edit(d *draft) {
	if d.Conversation != "" {
		setKey(d, fitKey(d.Conversation))
	} else {
		setKey(d, d.numbered("", "conversation", uint64(d.Thread)))
	}
}

func (conversationKey) steps(*application) []summary.Action {
	return keyStep("use one key a conversation", "Give each conversation its own key.", "<the conversation's id>")
}

// A shardKey splits each key in so many.
type shardKey int

func (k shardKey) String() string { return "shards:" + strconv.Itoa(int(k)) }
func (k shardKey) edit(d *draft) {
	setKey(d, d.numbered(d.Options.Key, "shard", uint64(d.Thread)%uint64(k)))
}

func (k shardKey) steps(*application) []summary.Action {
	n := strconv.Itoa(int(k))
	return keyStep("spread over "+n+" keys", "Split each key in "+n+", keeping every conversation on one.",
		"<today's key, if any>-shard-<hash of the conversation's id, modulo "+n+">")
}

// A labelKey takes each request's key from one of its labels.
type labelKey struct {
	name   string
	labels field.LabelCheck
}

var _ starter = new(labelKey)

func (k *labelKey) String() string { return "label:" + k.name }

func (k *labelKey) start(*lookahead) error {
	k.labels = field.NewLabelCheck(k.name)
	return nil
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

// numbered returns "base-kind-n", or "kind-n" without a base, as a valid key. The
// step at work remembers it, so as to allocate each once.
func (d *draft) numbered(base, kind string, n uint64) string {
	if d.step.names == nil {
		const budget, limit = 256 << 10, 4 << 20
		d.step.names = memo.NewCache[string](budget, limit)
	}
	id := uint64(prompt.HashString(base).Then(prompt.HashString(kind)).Then(prompt.Hash(n)))
	name, ok := d.step.names.Get(id)
	if !ok {
		name = kind + "-" + strconv.FormatUint(n, 10)
		if base != "" {
			name = fitKey(base + "-" + name)
		}
		d.step.names.Put(id, name, len(name))
	}
	return name
}
