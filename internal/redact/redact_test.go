package redact

import (
	"bytes"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/tokens"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

func testKey(t require.TestingT, secret string) *Key {
	key, err := NewKey([]byte(strings.Repeat(secret, minSecret)))
	require.NoError(t, err)
	return key
}

func textBlock(text string) prompt.Block {
	hashes := tokens.AppendHashes(nil, []byte(text))
	return prompt.Block{ID: prompt.HashString(text), TokenHashes: string(hashes), Tokens: int32(len(hashes) / wordBytes), Text: text}
}

func write(t require.TestingT, o Options, requests ...*prompt.Request) []byte {
	return writeSections(t, o, sectionBytes, requests)
}

func writeSections(t require.TestingT, o Options, limit int, requests []*prompt.Request) []byte {
	var file bytes.Buffer
	w, err := NewWriter(&file, o)
	require.NoError(t, err)
	w.limit = limit
	for _, r := range requests {
		require.NoError(t, w.Add(r))
	}
	require.NoError(t, w.Close())
	return file.Bytes()
}

func tryRead(file []byte) (all []*prompt.Request, err error) {
	reader, err := NewReader(bytes.NewReader(file), new(Merger))
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	for r := new(prompt.Request); ; all = append(all, r.Clone()) {
		if ok, err := reader.Next(r); !ok {
			return all, err
		}
	}
}

func read(t require.TestingT, file []byte) []*prompt.Request {
	all, err := tryRead(file)
	require.NoError(t, err)
	return all
}

// frames returns a trace's content without its compression.
func frames(t require.TestingT, file []byte) []byte {
	stream, err := zstd.NewReader(bytes.NewReader(file[len(signature)+1:]), zstd.WithDecoderConcurrency(1))
	require.NoError(t, err)
	defer stream.Close()
	content, err := io.ReadAll(stream)
	require.NoError(t, err)
	return content
}

// plant puts a secret in every string and hash under v, so that a field which
// is added to a request and not scrubbed shows in the trace.
func plant(v reflect.Value, path string) {
	switch {
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			plant(value, field.Name)
		}
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		plant(v.Index(0), path)
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		plant(v.Elem(), path)
	case v.Kind() == reflect.String:
		v.SetString(`"secret` + path + `"`)
	case v.Kind() == reflect.Uint64:
		v.SetUint(plantedHash)
	}
}

const plantedHash = 0x1122334455667788

func hashesIn(v reflect.Value) (all []uint64) {
	switch v.Kind() {
	case reflect.Struct:
		for _, value := range v.Fields() {
			all = append(all, hashesIn(value)...)
		}
	case reflect.Slice:
		for _, value := range v.Seq2() {
			all = append(all, hashesIn(value)...)
		}
	case reflect.Pointer:
		return hashesIn(v.Elem())
	case reflect.Uint64:
		return []uint64{v.Uint()}
	default:
	}
	return all
}

func TestOnlySettingsStayAsText(t *testing.T) {
	var r prompt.Request
	plant(reflect.ValueOf(&r).Elem(), "")
	r.Trace.BlockTokens = 1
	file := write(t, Options{Key: testKey(t, "k")}, &r)

	var kept []string
	for _, match := range regexp.MustCompile(`secret(\w*)`).FindAllSubmatch(frames(t, file), -1) {
		kept = append(kept, string(match[1]))
	}
	assert.ElementsMatch(t, []string{"Model", "Tier", "Region", "Effort", "Verbosity", "ReasoningContext", "Retention"}, kept)
	hashes := hashesIn(reflect.ValueOf(read(t, file)[0]))
	assert.NotEmpty(t, hashes)
	assert.NotContains(t, hashes, uint64(plantedHash))
}

func TestReasons(t *testing.T) {
	for reason, want := range map[string]string{
		`prompt_cache_options.ttl is "1h"; want "30m" or "12h"`: "prompt_cache_options.ttl is (redacted)",
		`it has the key "a \"b\"; want \\" here`:                "it has the key (redacted) here",
		"cut \"short\nin a quote":                               "cut (redacted)",
		"cache options":                                         "cache options",
	} {
		got := read(t, write(t, Options{Key: testKey(t, "k")}, &prompt.Request{Invalid: reason, Lost: reason, LeftOut: reason}))[0]
		assert.Equal(t, []string{want, want, want}, []string{got.Invalid, got.Lost, got.LeftOut})
	}
	for failure, want := range map[string]string{
		"status 429": "status 429", "status 500: no user alice": "status 500", "error acme_quota": "error", "": "",
	} {
		assert.Equal(t, want, read(t, write(t, Options{Key: testKey(t, "k")}, &prompt.Request{Failure: failure}))[0].Failure)
	}
}

func TestNamesKeepTheirMeaning(t *testing.T) {
	call := prompt.NewItem(prompt.Assistant, prompt.Block{Kind: prompt.Call, Link: 7})
	result := &prompt.Item{Role: prompt.Tool, Link: 7, Blocks: []prompt.Block{{ID: 1}}}
	got := read(t, write(t, Options{Key: testKey(t, "k"), Labels: []string{"route"}},
		&prompt.Request{
			Options: prompt.Options{Key: strings.Repeat("é", catalog.MaxKeyLength)}, Response: prompt.Response{ID: "resp_1"},
			Labels: []prompt.Label{{Name: "route", Value: "support"}, {Name: "user", Value: "alice"}},
		},
		&prompt.Request{
			Options:  prompt.Options{Key: strings.Repeat("e", catalog.MaxKeyLength+1)},
			Previous: "resp_1", Input: []*prompt.Item{call, result},
		},
	))
	assert.LessOrEqual(t, len(got[0].Options.Key), catalog.MaxKeyLength)
	assert.Greater(t, len(got[1].Options.Key), catalog.MaxKeyLength)
	assert.Equal(t, []prompt.Label{{Name: "route", Value: "support"}}, got[0].Labels)
	assert.Equal(t, got[0].Response.ID, got[1].Previous)
	assert.Empty(t, got[0].Previous)
	assert.Equal(t, got[1].Input[0].Blocks[0].Link, got[1].Input[1].Link)
	assert.Zero(t, got[1].Input[0].Name)
}

func conversation(turns int) (requests []*prompt.Request) {
	var input []*prompt.Item
	for turn := range turns {
		input = append(input, prompt.NewItem(prompt.User, textBlock(strings.Repeat(fmt.Sprint(" turn ", turn), 30))))
		requests = append(requests, &prompt.Request{Time: ttl.Time(turn) * 1e9, Conversation: "c", Input: slices.Clone(input)})
	}
	return requests
}

func TestKeys(t *testing.T) {
	log := conversation(3)
	file := write(t, Options{Key: testKey(t, "a")}, log...)
	assert.Equal(t, file, write(t, Options{Key: testKey(t, "a")}, log...))

	first, other := read(t, file)[0], read(t, write(t, Options{Key: testKey(t, "b")}, log...))[0]
	assert.NotEqual(t, first.Conversation, other.Conversation)
	assert.NotEqual(t, first.Input[0].ID, other.Input[0].ID)
	assert.Zero(t, first.Input[0].Blocks[0].SharedTokens(&other.Input[0].Blocks[0]))

	_, err := NewKey(make([]byte, minSecret-1))
	assert.ErrorContains(t, err, "want at least 16")
	assert.NotEqual(t, RandomSecret(), RandomSecret())
}

func TestSectionsChangeNoRequest(t *testing.T) {
	log, o := conversation(20), Options{Key: testKey(t, "k")}
	whole, divided := write(t, o, log...), writeSections(t, o, 300, log)
	assert.Greater(t, len(frames(t, divided)), 2*len(frames(t, whole)))
	assert.Equal(t, read(t, whole), read(t, divided))
}
