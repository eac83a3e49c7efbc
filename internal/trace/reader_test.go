package trace

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cachecast/cachecast/internal/trace/format"
)

// A modelCall is what the slow twin expects of one record.
type modelCall struct {
	name       string
	file, line int
	seconds    int
	timed      bool
}

// scheduleSlowly applies the rule for untimed lines to a whole log in memory.
func scheduleSlowly(calls []modelCall) {
	const interval = 5
	for i := range calls {
		c := &calls[i]
		if c.timed {
			continue
		}
		earlier := slices.ContainsFunc(calls[:i], func(o modelCall) bool { return o.timed })
		earlierHere := slices.ContainsFunc(calls[:i], func(o modelCall) bool { return o.timed && o.file == c.file })
		ahead := slices.IndexFunc(calls[i:], func(o modelCall) bool { return o.timed })
		switch {
		case ahead >= 0 && (!earlier || !earlierHere && calls[i+ahead].file == c.file):
			c.seconds = calls[i+ahead].seconds - ahead*interval
		case i == 0:
			c.seconds = -epoch
		default:
			c.seconds = calls[i-1].seconds + interval
		}
	}
}

func TestAnyChunkSizeAndCoreCountGiveTheModelsResult(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		var (
			paths, broken []string
			calls         []modelCall
		)
		for file := range rapid.IntRange(1, 4).Draw(t, "files") {
			path, text := filepath.Join(dir, fmt.Sprint(file)), ""
			layout := rapid.SampledFrom([]string{"lines", "lines", "pretty", "array"}).Draw(t, "layout")
			for i := range rapid.IntRange(1, 30).Draw(t, "records") {
				if layout == "array" {
					text += "[,"[min(i, 1):][:1]
				}
				text += rapid.SampledFrom([]string{"", "", "\n", " \r\n\n"}).Draw(t, "space")
				call := modelCall{fmt.Sprint(len(calls)), file, strings.Count(text, "\n") + 1, rapid.IntRange(0, 40).Draw(t, "seconds"), rapid.Bool().Draw(t, "timed")}
				record := untimedLine(call.name)
				if call.timed {
					record = timedLine(call.name, call.seconds)
				}
				if layout == "lines" && i > 0 && rapid.IntRange(0, 30).Draw(t, "fault") == 30 {
					record = record[:rapid.IntRange(1, len(record)-1).Draw(t, "cut")]
					broken = append(broken, fmt.Sprintf("%s:%d: ", path, call.line))
				} else if calls = append(calls, call); layout == "pretty" {
					record = indented(record, " ")
				}
				if text += record; layout != "array" {
					text += "\n"
				}
			}
			if layout == "array" {
				text += "]"
			}
			require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
			paths = append(paths, path)
		}
		o := Options{SkipInvalid: rapid.Bool().Draw(t, "skip")}
		got := resultOf(t, paths, o, limits{rapid.IntRange(1, 600).Draw(t, "chunk"), 4 << 10, rapid.IntRange(1, 5).Draw(t, "workers")})
		if len(broken) > 0 && !o.SkipInvalid {
			require.True(t, strings.HasPrefix(got.err, broken[0]), "want %s, got %s", broken[0], got.err)
			return
		}
		require.Equal(t, len(broken), got.invalid, got.err+got.notes)
		scheduleSlowly(calls)
		slices.SortStableFunc(calls, func(a, b modelCall) int { return cmp.Compare(a.seconds, b.seconds) })
		require.Len(t, got.requests, len(calls))
		for i, r := range got.requests {
			seconds := int(r.Time.Sub(secondsIn(0)).Seconds())
			require.Equal(t, calls[i], modelCall{r.Conversation, slices.Index(paths, r.Source.File), r.Source.Line, seconds, calls[i].timed})
		}
	})
}

// FuzzOpen checks that no input panics, and that none gives a result that
// depends on how it was shared out.
func FuzzOpen(f *testing.F) {
	a := timedLine("a", 0)
	for _, seed := range []string{
		jsonLines(a, untimedLine("b"), a[:50]), indented("["+a+","+a+"]", " "), "title\n" + a + a + ",", `{"data":[` + a + `,{}]}`, gzipped(a),
		`{"ts":"2026-12-01 09:00:00+01","body":"{\"input\":\"x\"}","response":{"status":200,"body":{"usage":{"input_tokens":3}}},"tags":["a",1],"ttft_ms":"5"}`,
		`{"model":"m","prompt_tokens":5,"error":{},"messages":[],"params":{"tools":[]},"conversation":{"id":"c"}}`,
		"Calls\nts;model;input_tokens\n1796115600;m;1.300\n;;\n", "2026-12-01 09:00:00 INFO " + a + "\nup\n",
		`{"log":"{\"model\":\"m\","}` + "\n" + `{"events":[{"message":"\"input\":\"a\"}"}]}`,
		`{"timestamp": 0, "input_length": 600, "output_length": 5, "hash_ids": [0, 1]}`,
		`{"chat_id":1,"parent_chat_id":-1,"timestamp":0.5,"input_length":17,"hash_ids":["a",-2]}`,
	} {
		f.Add(seed, uint8(7), true)
	}
	f.Fuzz(func(t *testing.T, text string, chunk uint8, skip bool) {
		read := func(l limits) result {
			return resultOf(t, []string{"-"}, Options{Stdin: strings.NewReader(text), SkipInvalid: skip}, l)
		}
		require.Equal(t, read(limits{len(text) + 1, 1 << 20, 1}), read(limits{int(chunk) + 1, 1 << 20, 3}))
	})
}

func TestALineAllocatesNothing(t *testing.T) {
	r, err := newReader(Options{}, defaultLimits())
	require.NoError(t, err)
	defer r.store.Close()
	for name, line := range map[string]string{
		"mooncake": `{"timestamp": 3000, "input_length": 1025, "output_length": 7, "hash_ids": [0, 14, 15]}`,
		"envelope": `{"timestamp":"2026-12-01T09:00:00Z","model":"m","usage":{"input_tokens":20,"output_tokens":3}}`,
	} {
		kind, err := format.Named(name)
		require.NoError(t, err)
		w, d, record := r.newWorker(), kind.NewDecoder(), &format.Record{Data: []byte(line)}
		w.file = &file{format: kind}
		w.startSegment(w.file)
		require.Zero(t, testing.AllocsPerRun(1000, func() { err = w.decode(d, record) }), name)
		require.NoError(t, err)
	}
}

// TestWrappedAndTabularTextInAnyOrder reaches the joins between parts and rows, which a fuzzer's edits rarely do.
func TestWrappedAndTabularTextInAnyOrder(t *testing.T) {
	a := timedLine("a", 0)
	pieces := []string{
		"\n", "\n", "\n", ";", `"`, "{", "}", " ", "1.300", "1796115600;m;", "INFO ", "2026-12-01T09:00:00Z stdout P ", "2026-12-01T09:00:00Z stdout F ",
		a, a[:20], a[20:], fmt.Sprintf(`{"log":%q}`, a[:20]), fmt.Sprintf(`{"log":%q}`, a[20:]), `{"log":""}`, `{"events":[null,{"message":{}},7]}`,
	}
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SampledFrom([]string{"ts;model;input_tokens\n", "INFO " + a + "\n", ""}).Draw(t, "start") +
			strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 12).Draw(t, "pieces"), "")
		read := func(l limits) result {
			return resultOf(t, []string{"-"}, Options{Stdin: strings.NewReader(text), SkipInvalid: true}, l)
		}
		require.Equal(t, read(limits{1 << 14, 1 << 20, 1}), read(limits{rapid.IntRange(1, 200).Draw(t, "chunk"), 1 << 20, 3}))
	})
}
