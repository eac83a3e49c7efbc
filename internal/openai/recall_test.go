package openai

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cachecast/cachecast/internal/jsontree"
	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/prompt"
)

// parallelCalls changes how the Chat results that follow it are read.
const parallelCalls = `{"role":"assistant","tool_calls":[{"function":{"name":"f"}},{"function":{"name":"g"}}]}`

// randomItem draws from few enough values that items recur, and share their
// first bytes, their last bytes or their length with others.
func randomItem(random *rand.Rand) string {
	padding := strings.Repeat(`é\n word`, []int{0, 20, 140}[random.IntN(3)])
	text := fmt.Sprintf(`"%s %d %s"`, padding, random.IntN(4), padding)
	switch n := random.IntN(100); {
	case n < 20:
		return itemSamples[random.IntN(len(itemSamples))].json
	case n < 21:
		return `{"role":"user"}`
	case n < 26:
		return parallelCalls
	case n < 46:
		return `{"role":"tool","content":` + text + `}`
	case n < 60:
		return `{"role":"user","content":[{"type":"input_text","text":` + text + `,` + marked + `}]}`
	}
	return fmt.Sprintf(`{"type":"function_call_output","output":%s,"call_id":"%d"}`, text, random.IntN(3))
}

// randomLog holds histories that grow, fork, lose their start and are rewritten.
func randomLog(random *rand.Rand, requests int) (log []string) {
	histories := [][]string{nil}
	tools := make([]string, runLength+4)
	for i := range tools {
		tools[i] = fmt.Sprintf(`{"type":"function","name":"f%d","description":%s,"parameters":%s}`, i, prose(random, 10*i), schemaAB)
	}
	for range requests {
		at := random.IntN(len(histories))
		history := slices.Clone(histories[at])
		for range random.IntN(10) {
			history = append(history, randomItem(random))
		}
		if len(history) > 0 {
			switch i := random.IntN(len(history)); random.IntN(20) {
			case 0:
				histories = append(histories, history[:i])
			case 1:
				history = history[i:]
			case 2:
				history[i] = randomItem(random)
			case 3:
				tools[0], tools[i%len(tools)] = tools[i%len(tools)], tools[0]
			}
		}
		histories[at] = history
		instructions := fmt.Sprintf(`"%s%d"`, strings.Repeat("rule ", 30), random.IntN(2))
		fields := fmt.Sprintf(`"instructions":%s,"tools":[%s],`, instructions, strings.Join(tools[:len(tools)-random.IntN(2)], ","))
		log = append(log, string(body(fields, history...)))
	}
	return log
}

// uncached reads a body with caches that hold next to nothing.
func uncached(t require.TestingT, data string) *prompt.Request {
	return parseBody(t, newParser(Options{}, 0, 0), data)
}

func TestResultsDoNotDependOnTheCaches(t *testing.T) {
	for seed := range uint64(8) {
		budget := []int{20_000, cacheBudget}[seed%2]
		p := newParser(Options{}, budget, budget)
		for i, line := range randomLog(rand.New(rand.NewPCG(seed, 0)), 20) {
			var got prompt.Request
			data := []byte(line)
			_, err := p.Request(data, &got)
			require.NoError(t, err)
			clear(data) // nothing may alias it
			require.True(t, reflect.DeepEqual(uncached(t, line), &got), "seed %d, request %d", seed, i)
		}
	}
}

func TestWorkersShareAParser(t *testing.T) {
	log := randomLog(rand.New(rand.NewPCG(1, 1)), 60)
	want := make([]*prompt.Request, len(log))
	for i, line := range log {
		want[i] = uncached(t, line)
	}
	p := newParser(Options{}, 50_000, cacheLimit)
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() {
			for i, line := range log {
				var got prompt.Request
				_, err := p.Request([]byte(line), &got)
				assert.NoError(t, err)
				assert.True(t, reflect.DeepEqual(want[i], &got), "request %d", i)
			}
		})
	}
	workers.Wait()
}

// respell writes a value with other spacing and escapes, and outside schemas,
// with its members in another order and among null ones.
func respell(random *rand.Rand, v *node, inSchema bool) string {
	space := func() string { return []string{"", "", " ", "\r\n\t"}[random.IntN(4)] }
	var members []string
	for c := range v.Each {
		member := space() + respell(random, c, inSchema || c.Among(schemaKeys)) + space()
		if v.Kind() == rawjson.KindObject {
			member = space() + respellString(random, c.Key) + space() + ":" + member
		}
		members = append(members, member)
	}
	switch v.Kind() {
	case rawjson.KindString:
		return respellString(random, v.Bytes())
	case rawjson.KindArray:
		return "[" + strings.Join(members, ",") + "]"
	case rawjson.KindObject:
		if !inSchema {
			members = append(members, `"extra":null`)
			random.Shuffle(len(members), reflect.Swapper(members))
		}
		return "{" + strings.Join(members, ",") + "}"
	default:
		return string(v.Bytes())
	}
}

func respellString(random *rand.Rand, text []byte) string {
	out := []byte{'"'}
	for _, r := range string(text) {
		if r >= ' ' && r != '"' && r != '\\' && random.IntN(8) > 0 {
			out = append(out, string(r)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return string(out) + `"`
}

func TestResultsDoNotDependOnSpelling(t *testing.T) {
	p := NewParser(Options{})
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		line := randomLog(random, 3)[2]
		v, _, err := new(jsontree.Tree).Decode([]byte(line))
		require.NoError(t, err)
		require.Equal(t, parseBody(t, p, line), parseBody(t, p, respell(random, v, false)))
	})
}

func TestResentHistoryIsRecalledInRunsWithoutAllocating(t *testing.T) {
	const conversations, turns = 3, 40
	log := agentLog(rand.New(rand.NewPCG(1, 2)), conversations, turns, 200)
	p := NewParser(Options{})
	var r prompt.Request
	read := func(data []byte) {
		r.Reset()
		if _, err := p.Request(data, &r); err != nil {
			t.Fatal(err)
		}
	}
	for _, line := range log {
		read(line)
	}
	for _, line := range log[len(log)-conversations:] {
		for range 4 {
			read(line) // for the newest items to be seen again, and to join a run
		}
		assert.Zero(t, testing.AllocsPerRun(10, func() { read(line) }))

		l := list{parser: p, request: new(prompt.Request), array: line[bytes.Index(line, []byte(`"input":`))+len(`"input":`):]}
		lookups := 0
		_, err := rawjson.Array(l.array, func(rest []byte) (int, error) {
			c, err := l.next(rest)
			l.add(c)
			lookups++
			return c.size, err
		})
		require.NoError(t, err)
		assert.LessOrEqual(t, lookups, 2*turns/runLength+runLength+2)
	}
}

func TestTextsThatSharePassagesKeepTheirOwnTokens(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	template, err := strconv.Unquote(prose(random, 10*passageBytes))
	require.NoError(t, err)
	p := NewParser(Options{})
	for i := range 20 {
		at := random.IntN(len(template))
		text := fmt.Sprintf("Time: %d\n%s%d%s", i*i, template[:at], i, template[at:])
		require.Equal(t, TextBlock(text, false), parseBody(t, p, fmt.Sprintf(`{"input":%q}`, text)).Input[0].Blocks[0])
	}
}

func TestErrorAfterARunNamesItsElement(t *testing.T) {
	items := make([]string, 3*runLength)
	for i := range items {
		items[i] = message("user", fmt.Sprintf(`"%d"`, i))
	}
	p := NewParser(Options{})
	for range 5 {
		_, err := p.Request(body("", append(items, "7")...), new(prompt.Request))
		require.EqualError(t, err, fmt.Sprintf("input[%d] is a number; want an object", len(items)))
	}
}

func TestTornLineIsTruncatedEvenWhenItsItemsAreKnown(t *testing.T) {
	line := agentLog(rand.New(rand.NewPCG(1, 2)), 1, 20, 20)[19]
	p := NewParser(Options{})
	for end := len(line) - 1; end >= 0; end -= 1 + (len(line)-end)/50 {
		_, err := p.Request(line[:end], new(prompt.Request))
		require.ErrorIs(t, err, rawjson.ErrTruncated, "at %d", end)
	}
}

// fuzzParser checks that read accepts only valid JSON, finds no fault of syntax
// in valid JSON, and gives the same with warm caches as with none.
func fuzzParser(f *testing.F, read func(*Parser, []byte, *prompt.Request) (int, error)) {
	warm := NewParser(Options{KeepText: true})
	f.Fuzz(func(t *testing.T, data []byte) {
		var want prompt.Request
		n, err := read(newParser(Options{KeepText: true}, 0, 0), data, &want)
		if err == nil {
			require.True(t, json.Valid(data[:n]))
		}
		if json.Valid(data) {
			_, syntax := errors.AsType[*rawjson.SyntaxError](err)
			require.False(t, syntax || errors.Is(err, rawjson.ErrTruncated), err)
		}
		for range 3 {
			var got prompt.Request
			gotN, gotErr := read(warm, data, &got)
			require.Equal(t, []any{n, err, want}, []any{gotN, gotErr, got})
		}
		for _, item := range slices.Concat(want.Input, want.Response.Output) {
			require.NotEmpty(t, item.Blocks)
		}
		for _, m := range want.Markers {
			require.True(t, want.Input[m.Item].Blocks[m.Block].Markable())
		}
	})
}

func FuzzRequest(f *testing.F) {
	for _, sample := range itemSamples {
		f.Add(body("", sample.json))
	}
	f.Add(body("", slices.Repeat([]string{`{"role":"user","content":[{"type":"text","text":"a",` + marked + `}]}`}, runLength+1)...))
	f.Add([]byte(`{"instructions":"a","prompt":{"id":"p"},"input":"b","web_search_options":{},` +
		function(`,"parameters":`+schemaAB) + `}`))
	f.Add([]byte(`{"text":{"format":{"type":"json_schema","schema":` + schemaAB +
		`}},"reasoning":{"effort":"low"},"tool_choice":{"type":"x"}}`))
	f.Add([]byte(`{"prompt_cache_options":{"mode":"explicit","ttl":"12h"},"prompt_cache_retention":"24h","conversation":{"id":"c"},` +
		`"store":false}`))
	f.Add([]byte("{" + parts(`{"type":"input_image","image_url":"data:image/gif;base64,R0lGODlhAQABAAAAACw="}`) + "}"))
	fuzzParser(f, (*Parser).Request)
}

func FuzzResponse(f *testing.F) {
	for _, sample := range itemSamples {
		f.Add([]byte(`{"output":[` + sample.json + `]}`))
	}
	f.Add([]byte(`{"id":"r","created":1.5,"status":"failed","error":{"code":"x"},"instructions":"a","tools":[],"text":1,"choices":[]}`))
	f.Add([]byte(`{"usage":{"input_tokens":9,"input_tokens_details":{"cached_tokens":1.0},` +
		`"output_tokens_details":{"reasoning_tokens":null}}}`))
	fuzzParser(f, func(p *Parser, data []byte, r *prompt.Request) (int, error) {
		n, _, err := p.Response(data, r)
		return n, err
	})
}
