package format_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/internal/trace"
	"github.com/cachecast/cachecast/internal/trace/format"
	"github.com/cachecast/cachecast/prompt"
)

// fixture returns a file of testdata/exports. All their calls are just after epoch.
func fixture(t require.TestingT, name string) string {
	text, err := os.ReadFile(filepath.Join("testdata", "exports", name))
	require.NoError(t, err)
	return string(text)
}

// exportOf reads text, which must be detected as a format and have no error.
func exportOf(t *testing.T, format, text string) result {
	t.Helper()
	got := fromStdin(t, text, Options{})
	require.Empty(t, got.err)
	require.Equal(t, []string{format}, got.formats)
	return got
}

// briefs gives a line for each request: "start..end model grade input/cached/written>output failure".
// Times are in seconds from epoch, and what is not known is "?".
func (r result) briefs() (lines []string) {
	known := func(c prompt.Count) string {
		if !c.Known {
			return "?"
		}
		return fmt.Sprint(c.N)
	}
	for _, q := range r.requests {
		start, end, u := "?", "?", q.Response.Usage
		if q.Clock == prompt.Dated {
			start = fmt.Sprint(q.Time.Sub(secondsIn(0)).Seconds())
		}
		if q.End != 0 {
			end = fmt.Sprint(q.End.Sub(secondsIn(0)).Seconds())
		}
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s..%s %s %s %s/%s/%s>%s %s", start, end, q.Options.Model,
			[]string{"exact", "lossy", "usage"}[q.Grade], known(u.Input), known(u.Cached), known(u.Written), known(u.Output), q.Failure)))
	}
	return lines
}

func labelsOf(r *prompt.Request) map[string]string {
	labels := map[string]string{}
	for _, l := range r.Labels {
		labels[l.Name] = l.Value
	}
	return labels
}

// promptOf returns what a match depends on in r's prompt.
func promptOf(r *prompt.Request) (ids []prompt.Hash) {
	for i := int32(prompt.ItemTools); int(i) < len(r.Input); i++ {
		if item := r.ItemAt(i); item != nil {
			ids = append(ids, item.ID+prompt.Hash(i))
		}
	}
	return ids
}

// assertPrompt checks that r has the prompt of an OpenAI body.
func assertPrompt(t *testing.T, body string, r *prompt.Request) {
	t.Helper()
	want := exportOf(t, "envelope", body).requests[0]
	assert.Equal(t, promptOf(want), promptOf(r))
	assert.Equal(t, want.Options.API, r.Options.API)
}

func jsonString(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

// exportsOfText hold one call with a user's text, in each format that may edit
// it. They take the text as JSON, and the input count, which may be null.
var exportsOfText = map[string]func(id int, text, count string) string{
	"litellm": func(id int, text, count string) string {
		return fmt.Sprintf(`{"id":"c%d","call_type":"completion","trace_id":"t","startTime":%d,"model":"m","prompt_tokens":%s,`+
			`"messages":[{"role":"user","content":%s}]}`, id, epoch+id, count, text)
	},
	"helicone": func(id int, text, count string) string {
		return fmt.Sprintf(`{"request_id":"c%d","request_created_at":%d,"prompt_tokens":%s,"request_properties":{"Helicone-Session-Id":"t"},`+
			`"request_body":{"model":"m","messages":[{"role":"user","content":%s}]}}`, id, epoch+id, count, text)
	},
	"otel": func(id int, text, count string) string {
		return fmt.Sprintf(`{"trace_id":"t","span_id":"s%d","start_time":%d,"attributes":{"gen_ai.request.model":"m",`+
			`"gen_ai.usage.input_tokens":%s,"gen_ai.prompt.0.role":"user","gen_ai.prompt.0.content":%s}}`, id, epoch+id, count, text)
	},
	"langfuse": func(id int, text, count string) string {
		return fmt.Sprintf(`{"id":"o%d","traceId":"t","type":"GENERATION","startTime":%d,"model":"m","usageDetails":{"input":%s},`+
			`"input":[{"role":"user","content":%s}]}`, id, epoch+id, count, text)
	},
}

func TestCutTextFakesNoHit(t *testing.T) {
	for format, row := range exportsOfText {
		for _, text := range []string{
			"head... (litellm_truncated skipped 9000 chars) ...tail", "redacted-by-litellm", "[base64_data truncated: 2MB]", "__REDACTED__",
		} {
			t.Run(format+" "+text, func(t *testing.T) {
				counted := exportOf(t, format, row(1, jsonString(text), "900"))
				r := counted.requests[0]
				assert.Equal(t, prompt.UsageOnly, r.Grade)
				assert.Empty(t, r.Input)
				assert.Equal(t, "t", r.Conversation)
				assert.Contains(t, counted.notes, "cut or hid")

				first := row(1, jsonString(text), "null")
				twins := exportOf(t, format, jsonLines(first, row(2, jsonString(text), "null"), first)).requests
				require.Len(t, twins, 2, "a row that is exported twice is still one call")
				a, b := twins[0].Input[0].Blocks[0], twins[1].Input[0].Blocks[0]
				assert.Equal(t, "prompt text", twins[0].Lost)
				assert.Equal(t, a.Tokens, b.Tokens)
				assert.NotEqual(t, a.ID, b.ID)
				assert.NotEqual(t, a.Cut(1), b.Cut(1), "older models match inside a block")
			})
		}
	}
}

func TestTextTooShortForItsCount(t *testing.T) {
	words := func(n int) string { return jsonString(strings.Repeat(" word", n)) } // a token each
	tests := []struct {
		name, text, count string
		usageOnly         bool
	}{
		{"a quarter is missing", words(3000), "4000", false},
		{"over a quarter is missing", words(2980), "4000", true},
		{"too small to be cached", words(10), "1023", false},
		{"large enough to be cached", words(10), "1024", true},
		{"an image of unknown size may explain it", `[{"type":"image_url","image_url":{"url":"https://example.com/a.png"}}]`, "4000", false},
	}
	for format, row := range exportsOfText {
		for _, tt := range tests {
			t.Run(format+" "+tt.name, func(t *testing.T) {
				r := exportOf(t, format, row(1, tt.text, tt.count)).requests[0]
				assert.Equal(t, tt.usageOnly, r.Grade == prompt.UsageOnly)
			})
		}
	}
}

func TestPlaceholderSearchMatchesPlainSearch(t *testing.T) {
	texts, pieces := format.Placeholders(), []string{"_", "-", " ", "l", "r"}
	for _, text := range texts {
		pieces = append(pieces, text[:1], text[1:], text[:len(text)-1], text[len(text)-1:])
	}
	rapid.Check(t, func(t *rapid.T) {
		body := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 8).Draw(t, "pieces"), "")
		want := false
		for _, text := range texts {
			want = want || strings.Contains(body, text)
		}
		require.Equal(t, want, format.HasPlaceholder([]byte(body)))
	})
}

func TestEnvelopesWithOtherToolsFields(t *testing.T) {
	for _, fields := range []string{
		`"trace_id":"t","span_id":"s","start_time":1796115600,"tags":["a"],"type":"SPAN"`,
		`"startTime":1796115600,"spend":0.1,"call_type":"chat"`,
		`"request_created_at":1796115600,"request_id":"r"`,
		`"custom_id":"c","error":null`,
	} {
		assert.Len(t, exportOf(t, "envelope", `{`+fields+`,"request":{"model":"m","input":"hi"}}`).requests, 1)
	}
}

func exportFixtures(t require.TestingT) (names []string) {
	files, err := os.ReadDir(filepath.Join("testdata", "exports"))
	require.NoError(t, err)
	for _, f := range files {
		names = append(names, f.Name())
	}
	return names
}

func TestExportsHoldNoSecrets(t *testing.T) {
	for _, name := range exportFixtures(t) {
		got := fromStdin(t, fixture(t, name), Options{})
		require.Empty(t, got.err, name)
		for _, r := range got.requests {
			assert.NotContains(t, fmt.Sprintf("%+v %s", *r, got.notes), "SECRET", name)
		}
	}
}

func TestExportsGivenTwiceCountOnce(t *testing.T) {
	for _, name := range exportFixtures(t) {
		t.Run(name, func(t *testing.T) {
			text := fixture(t, name)
			// A call that got no response has no id to be known by.
			answered := func(r result) (ids []string) {
				for _, q := range r.requests {
					if q.Response.ID != "" {
						ids = append(ids, q.Response.ID)
					}
				}
				return ids
			}
			once := answered(fromStdin(t, text, Options{}))
			require.NotEmpty(t, once)
			assert.ElementsMatch(t, once, answered(fromFolder(t, map[string]string{"a.json": text, "b.json": text}, ".")))
		})
	}
}

func TestRowsOfAnotherFormatAreErrors(t *testing.T) {
	for _, format := range []string{"litellm", "helicone", "har", "batch", "codex", "otel", "langfuse"} {
		got := fromStdin(t, `{"request":{"model":"m","input":"private words"}}`+"\n", Options{Format: format})
		assert.NotEmpty(t, got.err, format)
		assert.NotContains(t, got.err, "private", format)
	}
}

// FuzzExports checks that no input panics, and that what comes out can be replayed.
func FuzzExports(f *testing.F) {
	names := trace.FormatNames()
	for _, name := range exportFixtures(f) {
		text := fixture(f, name)
		f.Add(text, uint8(len(names)))
		for line := range strings.Lines(text) {
			if json.Valid([]byte(line)) {
				f.Add(line, uint8(len(names)))
			}
		}
	}
	f.Fuzz(func(t *testing.T, text string, format uint8) {
		o := Options{SkipInvalid: true}
		if int(format) < len(names) {
			o.Format = names[format]
		}
		checkReplayable(t, fromStdin(t, text, o))
	})
}

func checkReplayable(t require.TestingT, got result) {
	for _, r := range got.requests {
		u := r.Response.Usage
		for _, c := range []prompt.Count{u.Input, u.Cached, u.Written, u.Written12h, u.Output, u.Reasoning} {
			require.True(t, c.N >= 0 && c.N <= prompt.MaxTokens && (c.Known || c.N == 0))
		}
		require.True(t, !u.Input.Known || u.Cached.N <= u.Input.N)
		require.True(t, r.Grade != prompt.UsageOnly || len(promptOf(r)) == 0)
		require.Equal(t, r.Grade == prompt.Lossy, r.Lost != "")
	}
}

// TestExportsWithValuesOfOtherTypes reaches what a fuzzer's edits rarely do:
// valid JSON of an unexpected shape.
func TestExportsWithValuesOfOtherTypes(t *testing.T) {
	names := exportFixtures(t)
	others := []string{"null", "true", "-1", "1e99", `""`, `"x"`, "{}", "[]", "[null]", `[[]]`, `{"":{}}`, `"{\"a\""`, `"[{\"role\":1}]"`}
	rapid.Check(t, func(t *rapid.T) {
		text := fixture(t, rapid.SampledFrom(names).Draw(t, "file"))
		for range rapid.IntRange(1, 8).Draw(t, "changes") {
			at := int(prompt.Hash(rapid.Uint64().Draw(t, "place")).Then(1) % prompt.Hash(len(text)))
			before, rest, found := strings.Cut(text[at:], `":`)
			if !found {
				continue
			}
			if n, err := rawjson.Skip([]byte(rest)); err == nil {
				value := rapid.SampledFrom(append(others, jsonString(rest[:n]), "["+rest[:n]+"]")).Draw(t, "value")
				text = text[:at] + before + `":` + value + rest[n:]
			}
		}
		checkReplayable(t, fromStdin(t, text, Options{SkipInvalid: true}))
	})
}
