package edit

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/openai"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// requestOf returns a request of a conversation, with a user message for each text.
func requestOf(thread int, texts ...string) *prompt.Request {
	r := &prompt.Request{Thread: prompt.Hash(thread)}
	for _, text := range texts {
		r.Input = append(r.Input, prompt.NewItem(prompt.User, openai.TextBlock(text, false)))
	}
	return r
}

// parts returns where a's messages first differ from b's, each word being a token.
func parts(a, b [][]string) (p prompt.Place) {
	for i := range a {
		p = (prompt.Place{Item: int32(i)})
		if i == len(b) {
			return p
		}
		for n := int32(min(len(a[i]), len(b[i]))); p.Offset < n && a[i][p.Offset] == b[i][p.Offset]; {
			p.Offset++
		}
		if int(p.Offset) < max(len(a[i]), len(b[i])) {
			return p
		}
	}
	return prompt.Place{Item: int32(len(a))}
}

// The twin compares every pair of requests.
func TestSurveyFindsWhereEachRequestParts(t *testing.T) {
	words := rapid.SliceOfN(rapid.SampledFrom([]string{" cat", " dog"}), 1, 3)
	rapid.Check(t, func(t *rapid.T) {
		prompts := rapid.SliceOfN(rapid.SliceOfN(words, 1, 3), 1, 12).Draw(t, "prompts")
		s := newSurveyor(catalog.Default())
		s.tree.longPrompt = rapid.IntRange(1, 4).Draw(t, "long prompt")
		var requests []*prompt.Request
		for _, messages := range prompts {
			var texts []string
			for _, message := range messages {
				texts = append(texts, strings.Join(message, ""))
			}
			requests = append(requests, requestOf(rapid.IntRange(1, 4).Draw(t, "conversation"), texts...))
			s.add(requests[len(requests)-1], nil)
		}
		survey := s.finish()
		for i, r := range requests {
			var want prompt.Place
			for j, other := range requests {
				p := parts(prompts[i], prompts[j])
				if other.Thread != r.Thread && (p.Item > want.Item || p.Item == want.Item && p.Offset > want.Offset) {
					want = p
				}
			}
			got, own := survey.divergence(r, nil)
			require.Equal(t, want, got, "request %d", i)
			require.Equal(t, int(want.Item) < len(r.Input), own)
		}
	})
}

func TestFullTreeForgetsOnlyByTime(t *testing.T) {
	const customers, budget = 2000, 16 << 10
	system := strings.Repeat(" rule", 100)
	// Each customer has a message of their own, and comes back once in another conversation.
	survey := func(gap time.Duration) (*surveyor, *Prefix) {
		s := newSurveyor(catalog.Default())
		s.tree = newTree(budget)
		own := func(i int) string { return fmt.Sprint(i%customers, strings.Repeat(" ask", 50)) }
		for i := range 2 * customers {
			r := requestOf(i, system, own(i))
			r.Time, r.FirstTurn = ttl.Time(0).Add(time.Duration(i)*gap), true
			s.add(r, nil)
		}
		return s, s.finish().Longest(requestOf(0, system, own(0)))
	}
	_, prefix := survey(time.Second)
	assert.Equal(t, 3+100+4+51, prefix.Tokens)

	slow, prefix := survey(time.Hour)
	assert.Equal(t, 3+100, prefix.Tokens)
	assert.Equal(t, 2*customers, prefix.Conversations)
	assert.Less(t, slow.tree.budget, customers*nodeBytes)
}
