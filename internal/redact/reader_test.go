package redact

import (
	"bytes"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// version1 is the log that testdata/version1.redacted was written from. It has
// every field of that version. Neither may change.
func version1() []*prompt.Request {
	at := ttl.At(time.Date(2026, 12, 1, 9, 0, 0, 0, time.UTC))
	text := prompt.NewItem(prompt.User, textBlock(strings.Repeat(" word", 300)), prompt.Block{
		ID: 1, Kind: prompt.Image, Width: 640, Height: 480, Traits: prompt.LowDetail,
	})
	text.Name, text.NameTokens = 2, 3
	call := prompt.NewItem(prompt.Assistant, prompt.Block{ID: 4, Link: 5, Kind: prompt.Call, Name: "search", NameTokens: 1, Tokens: 9})
	return []*prompt.Request{{
		Time: at, End: at.Add(3 * time.Second), FirstToken: at.Add(time.Second),
		Options: prompt.Options{
			Organization: "acme", Region: "eu", Model: "gpt-6-sol", Key: "customer", Tier: "flex", Effort: "low", Verbosity: "high",
			ReasoningContext: "all_turns", Retention: prompt.Extended, ToolChoice: prompt.ChooseRequired, TTL: ttl.Long,
			SerialCalls: true, Pro: true, HasCacheOptions: true,
		},
		Tools:        prompt.NewItem(prompt.Toolset, prompt.Block{ID: 6, Kind: prompt.Function, Name: "search", Tokens: 40}),
		Schema:       prompt.NewItem(prompt.Setting, prompt.Block{ID: 7, Kind: prompt.Schema, Tokens: 20}),
		Instructions: prompt.NewItem(prompt.Developer, textBlock("Be brief.")),
		Input:        []*prompt.Item{text}, Markers: []prompt.Marker{{Block: 1, TTL: ttl.Short}},
		Response: prompt.Response{ID: "resp_1", Output: []*prompt.Item{call}, Succeeded: true, Usage: prompt.Usage{
			Input: prompt.Known(500), Cached: prompt.Known(0), Written: prompt.Known(400), Written12h: prompt.Known(300),
			Output: prompt.Known(20), Reasoning: prompt.Known(10),
		}},
		Conversation: "c42", Labels: []prompt.Label{{Name: "route", Value: "support"}},
	}, {
		Time: at.Add(time.Minute), Clock: prompt.Assumed, Grade: prompt.Lossy, NoStore: true,
		Options: prompt.Options{Model: "gpt-4o", API: prompt.Chat, JSONObject: true, HasCacheOptions: true, Explicit: true, Prewarm: true},
		Input: []*prompt.Item{text, {Role: prompt.Tool, Link: 5, Blocks: []prompt.Block{
			{ID: 8, Kind: prompt.File, Basis: prompt.Estimated, Bytes: 4000, Tokens: 1000},
		}}},
		Previous: "resp_1", ServerConversation: "conv_1", Comparison: "resp_0",
		Lost: "cache options", Invalid: "input is missing", Failure: "status 429", LeftOut: "no prompt",
	}, {
		Time: at.Add(time.Hour), Clock: prompt.Relative, Trace: prompt.Trace{IDs: []uint64{0, 1, 2}, BlockTokens: 512, Tokens: 1100},
	}}
}

func golden(t require.TestingT) []byte {
	file, err := os.ReadFile("testdata/version1.redacted")
	require.NoError(t, err)
	return file
}

func version1Options(t require.TestingT) Options {
	o := Options{Key: testKey(t, "golden"), Labels: []string{"route"}}
	o.Cuts.offsets = map[prompt.Hash][]int32{version1()[0].Input[0].Blocks[0].ID: {2, 128, 130, 300}}
	return o
}

func TestVersion1StillOpensAndMerges(t *testing.T) {
	got := read(t, golden(t))
	assert.Equal(t, read(t, write(t, version1Options(t), version1()...)), got, "the same key must give the same hashes")

	// Apart from what is hashed, the trace holds the log.
	for i, want := range version1() {
		want.Source.Line = i + 1
		assert.Equal(t, withoutHashes(want), withoutHashes(got[i]))
	}
}

func withoutHashes(r *prompt.Request) *prompt.Request {
	c := r.Clone()
	for _, name := range []*string{
		&c.Options.Organization, &c.Options.Key, &c.Conversation, &c.Response.ID, &c.Previous, &c.ServerConversation, &c.Comparison,
	} {
		if *name != "" {
			*name = "set"
		}
	}
	clear(c.Trace.IDs)
	bare := func(item *prompt.Item) *prompt.Item {
		if item == nil {
			return nil
		}
		blocks := slices.Clone(item.Blocks)
		for i := range blocks {
			b := &blocks[i]
			b.ID, b.Link, b.Name, b.Text, b.TokenHashes = 0, min(b.Link, 1), "", "", strings.Repeat(".", len(b.TokenHashes))
		}
		return &prompt.Item{Role: item.Role, Link: min(item.Link, 1), Name: min(item.Name, 1), NameTokens: item.NameTokens, Blocks: blocks}
	}
	c.Tools, c.Schema, c.Instructions = bare(c.Tools), bare(c.Schema), bare(c.Instructions)
	for _, items := range [][]*prompt.Item{c.Input, c.Response.Output} {
		for i := range items {
			items[i] = bare(items[i])
		}
	}
	return c
}

func TestBrokenFilesAreErrors(t *testing.T) {
	file, whole := golden(t), read(t, golden(t))
	for size := len(Magic); size < len(file); size++ {
		_, err := tryRead(file[:size])
		require.ErrorIs(t, err, errCutShort, "cut at %d", size)
	}
	for i := 0; i < len(file); i += 3 {
		changed := slices.Clone(file)
		changed[i] ^= 1 << (i % 8)
		if got, err := tryRead(changed); err == nil {
			require.Equal(t, whole, got, "a change in byte %d went unseen", i)
		}
	}
	_, err := tryRead(slices.Concat(file, file))
	assert.ErrorContains(t, err, "name each file")
	_, err = tryRead([]byte(`{"model":"gpt-6-sol"}`))
	assert.ErrorIs(t, err, errNotATrace)
	_, err = tryRead(bytes.ReplaceAll(file, []byte("\r\n"), []byte("\n")))
	assert.ErrorContains(t, err, "copy it as binary")

	file[len(signature)] = version + 1
	_, err = tryRead(file)
	assert.ErrorContains(t, err, "upgrade cachecast")
}

func TestImpossibleValuesAreErrors(t *testing.T) {
	for name, spoil := range map[string]func(r *prompt.Request){
		"a marker past the input":  func(r *prompt.Request) { r.Markers[0].Item = 1 },
		"a marker past the item":   func(r *prompt.Request) { r.Markers[0].Block = 2 },
		"a marker twice":           func(r *prompt.Request) { r.Markers = append(r.Markers, r.Markers[0]) },
		"a missing item":           func(r *prompt.Request) { r.Response.Output[0] = nil },
		"an item without a block":  func(r *prompt.Request) { r.Tools.Blocks = nil },
		"an unknown role":          func(r *prompt.Request) { r.Tools.Role = 200 },
		"an unknown endpoint":      func(r *prompt.Request) { r.Options.API = 2 },
		"an unknown lifetime":      func(r *prompt.Request) { r.Options.TTL = 3 },
		"negative tokens":          func(r *prompt.Request) { r.Schema.Blocks[0].Tokens = -1 },
		"too much usage":           func(r *prompt.Request) { r.Response.Usage.Output.N = prompt.MaxTokens + 1 },
		"a time beyond all others": func(r *prompt.Request) { r.Time = ttl.Forever },
	} {
		r := version1()[0]
		spoil(r)
		o := Options{Key: testKey(t, "k")}
		w, err := NewWriter(io.Discard, o)
		require.NoError(t, err)
		assert.ErrorIs(t, w.Add(r), errPastLimits, name)

		var forged bytes.Buffer
		w, err = NewWriter(&forged, o)
		require.NoError(t, err)
		w.encoder.Rewrite = w.item // without its check
		w.add(r)
		require.NoError(t, w.Close())
		_, err = tryRead(forged.Bytes())
		assert.ErrorIs(t, err, errDamaged, name)
	}
}

// FuzzReader changes a trace beneath its compression, whose checksum would
// otherwise stop nearly every change.
func FuzzReader(f *testing.F) {
	f.Add(frames(f, golden(f)))
	compressor, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	require.NoError(f, err)
	model, _ := catalog.Default().Find("gpt-4o")
	f.Fuzz(func(_ *testing.T, content []byte) {
		requests, _ := tryRead(compressor.EncodeAll(content, append([]byte(signature), version)))
		var layout prompt.Layout
		for _, r := range requests {
			layout.Render(r, model, 0)
		}
	})
}
