package serve_test

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/conversations"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/cachecast/cachecast/internal/serve"
)

func TestEmbeddingsAreStableUnitVectors(t *testing.T) {
	r := start(t, serve.Options{})
	reply, err := r.Embeddings.New(t.Context(), openai.EmbeddingNewParams{
		Model: "text-embedding-3-small", Input: openai.EmbeddingNewParamsInputUnion{OfArrayOfStrings: []string{"word", "word word",
			"word"}},
	})
	require.NoError(t, err)
	assert.Empty(t, misfits[openai.CreateEmbeddingResponse](reply.RawJSON()))
	assert.EqualValues(t, 4, reply.Usage.PromptTokens)
	vector := reply.Data[0].Embedding
	assert.Equal(t, vector, reply.Data[2].Embedding)
	assert.NotEqual(t, vector, reply.Data[1].Embedding)

	// The Python and Node SDKs ask for base64.
	packed := start(t, serve.Options{}).ok("POST /v1/embeddings",
		`{"model":"text-embedding-3-small","input":"word","encoding_format":"base64"}`)
	raw, err := base64.StdEncoding.DecodeString(packed.Get("data.0.embedding").Str)
	require.NoError(t, err)
	unpacked, squares := make([]float32, 1536), 0.0
	_, err = binary.Decode(raw, binary.LittleEndian, unpacked)
	require.NoError(t, err)
	require.Len(t, vector, len(unpacked))
	for i, value := range vector {
		require.Equal(t, unpacked[i], float32(value))
		squares += value * value
	}
	assert.InDelta(t, 1, squares, 1e-5)

	for members, want := range map[string]string{
		`"input":[1,2,3]`: "[3072]", `"input":[[1],[2]],"dimensions":8`: "[8,8]",
	} {
		assert.Equal(t, want, r.ok("POST /v1/embeddings", `{"model":"text-embedding-3-large",`+members+`}`).Get("data.#.embedding.#").Raw)
	}
	for _, members := range []string{`"input":""`, `"input":[]`, `"input":[{}]`, `"input":"a","dimensions":0`,
		`"input":"a","encoding_format":"x"`} {
		status, _ := r.call("POST /v1/embeddings", `{"model":"m",`+members+`}`)
		assert.Equal(t, http.StatusBadRequest, status, members)
	}
}

// count returns the input tokens of a body, which must be what it is then billed.
func (r *rig) count(body string) int {
	counted := r.ok("POST /v1/responses/input_tokens", body)
	assert.Empty(r.t, misfits[responses.InputTokenCountResponse](counted.Raw))
	billed := usageIn(r.ok("POST /v1/responses", body).Get("usage")).input
	assert.EqualValues(r.t, billed, counted.Get("input_tokens").Int())
	return billed
}

func TestTokensAreCountedAsTheyWillBeBilled(t *testing.T) {
	r := start(t, serve.Options{})
	assert.Equal(t, longInput, r.count(longBody))
	// A reply is 50 tokens and 6 of framing, and a new message of one token has 4.
	assert.Equal(t, longInput+56+5, r.count(`{"model":"`+model+`","input":"word","previous_response_id":"`+r.respond(long()).ID+`"}`))
	assert.Equal(t, 3, r.Result().Requests.Replayed, "counting is free")
}

func TestAConversationStartsWithItsItems(t *testing.T) {
	r := start(t, serve.Options{})
	created, err := r.Conversations.New(t.Context(), conversations.ConversationNewParams{
		Items:    []responses.ResponseInputItemUnionParam{responses.ResponseInputItemParamOfMessage(words(2000), "user")},
		Metadata: map[string]string{"topic": "words"},
	})
	require.NoError(t, err)
	assert.Empty(t, misfits[conversations.Conversation](created.RawJSON()))
	turn := `{"model":"` + model + `","input":"word","conversation":"` + created.ID + `"}`
	assert.Equal(t, longInput+5, r.count(turn))
	assert.Equal(t, longInput+5+56+5, r.count(turn))
	assert.Equal(t, "words", r.ok("GET /v1/conversations/"+created.ID, "").Get("metadata.topic").Str)

	status, reply := r.call("POST /v1/responses", `{"previous_response_id":"`+r.respond(long()).ID+`",`+turn[1:])
	assert.Equal(t, http.StatusBadRequest, status)
	assert.Contains(t, reply, "cannot be used with conversation")

	assert.Empty(t, misfits[conversations.ConversationDeletedResource](r.ok("DELETE /v1/conversations/"+created.ID, "").Raw))
	assert.NotEqual(t, created.ID, r.ok("POST /v1/conversations", "").Get("id").Str)
}

func TestAStoredResponseCanBeRetrievedUntilItIsDeleted(t *testing.T) {
	r := start(t, serve.Options{})
	streamed, _ := r.streamed(long(), set("instructions", `"Be brief"`))
	unstored := r.respond(long(), set("store", "false"))
	retrieved, err := r.Responses.Get(t.Context(), streamed.ID, responses.ResponseGetParams{})
	require.NoError(t, err)
	assert.JSONEq(t, streamed.RawJSON(), retrieved.RawJSON())

	require.NoError(t, r.Responses.Delete(t.Context(), streamed.ID))
	for _, id := range []string{streamed.ID, unstored.ID} {
		_, err = r.Responses.Get(t.Context(), id, responses.ResponseGetParams{})
		require.ErrorContains(t, err, "404")
		_, err = r.Responses.New(t.Context(), long(), option.WithJSONSet("previous_response_id", id))
		require.ErrorContains(t, err, "400")
	}
}

func TestCompactionIsBilledAndShortensThePrompt(t *testing.T) {
	r := start(t, serve.Options{})
	input := fmt.Sprintf(`[{"role":"user","content":"Go"},{"role":"assistant","content":%q}]`, words(2000))
	compacted, err := r.Responses.Compact(t.Context(), responses.ResponseCompactParams{Model: model}, set("input", input))
	require.NoError(t, err)
	reply := gjson.Parse(compacted.RawJSON())
	assert.Equal(t, "Go", reply.Get("output.0.content.0.text").Str)
	assert.Equal(t, `["message","compaction"]`, reply.Get("output.#.type").Raw)
	assert.Empty(t, misfits[responses.ResponseCompactionItem](reply.Get("output.1").Raw))
	assert.Empty(t, misfits[responses.ResponseUsage](reply.Get("usage").Raw))
	assert.Greater(t, r.Result().Tokens.Input, 2000)
	assert.Less(t, r.count(`{"model":"`+model+`","input":`+reply.Get("output").Raw+`}`), 200)
}

func TestAzuresPaths(t *testing.T) {
	r := start(t, serve.Options{})
	chat := fmt.Sprintf(`{"messages":[{"role":"user","content":%q}]}`, words(2000))
	r.cached()
	for _, c := range [][2]string{
		{"/openai/responses", longBody}, {"/openai/v1/responses", longBody},
		{"/openai/deployments/" + model + "/chat/completions", chat}, {"/v1/deployments/" + model + "/chat/completions", chat},
	} {
		assert.Equal(t, longPrefix, usageIn(r.ok("POST "+c[0]+"?api-version=2025-04-01-preview", c[1]).Get("usage")).cached, c[0])
	}
	assert.Equal(t, "search", r.ok("POST /openai/deployments/search/embeddings", `{"input":"Hi"}`).Get("model").Str)
}

func TestLargeBodiesTakeTurnsAndSmallOnesDoNot(t *testing.T) {
	r := start(t, serve.Options{})
	const continues = "HTTP/1.1 100 Continue\r\n\r\n" // the server is reading the body
	reading := func(conn io.Reader) error {
		_, err := io.ReadFull(conn, make([]byte, len(continues)))
		return err
	}
	first := r.dial("Expect: 100-continue\r\nContent-Length: %d\r\n\r\n", 40<<20)
	require.NoError(t, reading(first))
	second := r.dial("Expect: 100-continue\r\nContent-Length: %d\r\n\r\n", 40<<20)
	r.cached()
	require.NoError(t, second.SetReadDeadline(time.Now().Add(100*time.Millisecond)))
	require.ErrorContains(t, reading(second), "timeout")

	require.NoError(t, first.Close())
	require.NoError(t, second.SetReadDeadline(time.Now().Add(time.Minute)))
	require.NoError(t, reading(second))
	require.NoError(t, second.Close())
	r.ok("POST /v1/responses", longBody+strings.Repeat(" ", 2<<20))
}

func TestAResponseToAPromptOverTheContextWindowIsNotStored(t *testing.T) {
	r := start(t, serve.Options{})
	for tokens, want := range map[int]int{100_000: http.StatusOK, 130_000: http.StatusNotFound} { // gpt-4o takes 128,000
		id := r.ok("POST /v1/responses", fmt.Sprintf(`{"model":"gpt-4o","input":%q}`, words(tokens))).Get("id").Str
		status, _ := r.call("GET /v1/responses/"+id, "")
		assert.Equal(t, want, status, tokens)
	}
}
