package explain

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cachecast/cachecast/prompt"
)

// A Breakage says where the misses of a PrefixBroken finding are.
type Breakage struct {
	// Token is where most of the reads stopped, and Requests how many stopped there.
	// The prompt changes somewhere after it.
	Token    int `json:"token"`
	Requests int `json:"requests"`
	// Conversations are the named ones with the most misses, and Labels the labels, such as
	// "route=support", that are far commoner among the misses than in the traffic.
	Conversations []Count `json:"conversations"`
	Labels        []Count `json:"labels"`
}

// A Count is the number of misses under one name.
type Count struct {
	Name     string `json:"name"`
	Requests int    `json:"requests"`
}

// An origin is the names that a log gives to the sender of a request.
type origin struct {
	conversation string
	labels       []prompt.Label
}

func originOf(r *prompt.Request) origin { return origin{r.Conversation, slices.Clone(r.Labels)} }

// breaks counts a finding's PrefixBroken misses, for up to maxWatched values of each kind.
type breaks struct {
	reads         tally[int]
	conversations tally[string]
	labels        tally[prompt.Label]
}

type tally[K comparable] map[K]int

func (t *tally[K]) add(key K) {
	if *t == nil {
		*t = tally[K]{}
	}
	if len(*t) < maxWatched || (*t)[key] > 0 {
		(*t)[key]++
	}
}

func (b *breaks) add(r *Reason, from origin) {
	if r.Cause != PrefixBroken {
		return
	}
	b.reads.add(*r.Read)
	if from.conversation != "" {
		b.conversations.add(from.conversation)
	}
	b.labels.add(prompt.Label{Name: "model", Value: r.later.model.Name})
	if organization := r.later.options.Organization; organization != "" {
		b.labels.add(prompt.Label{Name: "organization", Value: organization})
	}
	for _, label := range from.labels {
		b.labels.add(label)
	}
}

// breakage sums up some misses, out of the traffic that w watched.
func (b *breaks) breakage(misses int, w watch) *Breakage {
	if len(b.reads) == 0 {
		return nil
	}
	token := slices.MaxFunc(slices.Sorted(maps.Keys(b.reads)), func(x, y int) int { return b.reads[x] - b.reads[y] })
	var conversations, labels []Count
	for name, n := range b.conversations {
		conversations = append(conversations, Count{name, n})
	}
	for label, n := range b.labels {
		// A label stands out if its requests miss at twice the rate of the rest.
		with, all := w.requests(label), w.requests(prompt.Label{})
		if with > 0 && with < all && n*(all-with) >= 2*(misses-n)*with && 10*n >= misses {
			labels = append(labels, Count{label.Name + "=" + label.Value, n})
		}
	}
	return &Breakage{Token: token, Requests: b.reads[token], Conversations: commonest(conversations), Labels: commonest(labels)}
}

func commonest(counts []Count) []Count {
	const most = 5
	slices.SortFunc(counts, func(a, b Count) int { return cmp.Or(b.Requests-a.Requests, cmp.Compare(a.Name, b.Name)) })
	return append([]Count{}, counts[:min(len(counts), most)]...)
}
