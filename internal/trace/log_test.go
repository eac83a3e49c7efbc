package trace

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/cachecast/cachecast/internal/redact"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// epoch is 2026-12-01T09:00:00Z.
const epoch = 1_796_115_600

func secondsIn(seconds float64) ttl.Time {
	return ttl.Time(epoch*time.Second + time.Duration(seconds*1e3)*time.Millisecond)
}

// timedLine and untimedLine are envelopes whose conversation tells them apart.
func timedLine(name string, seconds int) string {
	return fmt.Sprintf(`{"timestamp":%d,%s`, epoch+seconds, untimedLine(name)[1:])
}

func untimedLine(name string) string {
	return fmt.Sprintf(`{"conversation":%q,"request":{"model":"m","input":[{"role":"user","content":"a \"}\" \\"}]}}`, name)
}

func jsonLines(lines ...string) string { return strings.Join(lines, "\n") + "\n" }

// A result is all that Open gives.
type result struct {
	requests       []*prompt.Request
	files, formats []string
	invalid        int
	notes          string
	err            string
}

// summary returns "name@seconds" for each request.
func (r result) summary() string {
	var parts []string
	for _, request := range r.requests {
		parts = append(parts, fmt.Sprintf("%s@%g", request.Conversation, request.Time.Sub(secondsIn(0)).Seconds()))
	}
	return strings.Join(parts, " ")
}

func (r result) lines() (lines []int) {
	for _, request := range r.requests {
		lines = append(lines, request.Source.Line)
	}
	return lines
}

func resultOf(t require.TestingT, paths []string, o Options, l limits) result {
	if o.Interval == 0 {
		o.Interval = 5 * time.Second
	}
	log, err := open(context.Background(), paths, o, l)
	if err != nil {
		return result{err: err.Error()}
	}
	defer log.Close()
	got := result{files: log.Files, formats: log.Formats, invalid: log.Invalid}
	for _, note := range log.Notes {
		got.notes += note.Text + "\n"
	}
	got.notes = strings.TrimSpace(got.notes)
	for cursor := log.Cursor(); ; {
		r := new(prompt.Request)
		more, err := cursor.Next(r)
		require.NoError(t, err)
		if !more {
			return got
		}
		got.requests = append(got.requests, r)
	}
}

func fromStdin(t require.TestingT, text string, o Options) result {
	o.Stdin = strings.NewReader(text)
	return resultOf(t, []string{"-"}, o, limits{chunk: 4 << 10, record: 4 << 20, workers: 2})
}

// fromFolder reads a new working folder that holds some files.
func fromFolder(t *testing.T, files map[string]string, paths ...string) result {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
	return resultOf(t, paths, Options{}, defaultLimits())
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	fmt.Fprint(w, text)
	w.Close()
	return out.String()
}

func zstdCompressed(text string) string {
	return string(zstd.EncodeTo(nil, []byte(text)))
}

func inUTF16(text string, order unicode.Endianness) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func indented(text, indent string) string {
	var out bytes.Buffer
	if err := json.Indent(&out, []byte(text), "", indent); err != nil {
		panic(err)
	}
	return out.String()
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	a, b := timedLine("a", 0), timedLine("b", 1)
	clean := jsonLines(a, b)
	tests := []struct {
		name, text string
		lines      []int
	}{
		{"clean", clean, []int{1, 2}},
		{"no last line break", a + "\n" + b, []int{1, 2}},
		{"CRLF", a + "\r\n" + b + "\r\n", []int{1, 2}},
		{"CR", a + "\r" + b + "\r", []int{1, 2}},
		{"blank lines", "\n \n" + a + "\n\t\r\n" + b + "\n\n", []int{3, 5}},
		{"byte order mark", "\ufeff" + clean, []int{1, 2}},
		{"joined files with marks", "\ufeff" + a + "\n\ufeff" + b, []int{1, 2}},
		{"UTF-16LE", inUTF16(clean, unicode.LittleEndian), []int{1, 2}},
		{"UTF-16BE in gzip", gzipped(inUTF16(clean, unicode.BigEndian)), []int{1, 2}},
		{"gzip members", gzipped(a+"\n") + gzipped(b+"\n"), []int{1, 2}},
		{"zstd", zstdCompressed(clean), []int{1, 2}},
		{"array on one line", "[" + a + "," + b + "]", []int{1, 1}},
		{"array of lines", "[\n" + a + ",\n" + b + "\n]\n", []int{2, 3}},
		{"an array a line", "[" + a + "]\n[" + b + "]\n", []int{1, 2}},
		{"trailing commas", a + ",\n" + b + ",\n", []int{1, 2}},
		{"concatenated", a + b, []int{1, 1}},
		{"JSON text sequence", "\x1e" + a + "\n\x1e" + b + "\n", []int{1, 2}},
		// Pretty-printed, an envelope takes 13 lines.
		{"pretty", jsonLines(indented(a, "  "), indented(b, "  ")), []int{1, 14}},
		{"pretty without indents", jsonLines(indented(a, ""), indented(b, "")), []int{1, 14}},
		{"pretty array", indented("["+a+","+b+"]", "\t"), []int{2, 15}},
		{"a line, then pretty", jsonLines(a, indented(b, " ")), []int{1, 2}},
		{"wrapped list", "{\"count\":2,\"data\":[\n" + a + ",\n" + b + "\n]}", []int{2, 3}},
	}
	want := fromStdin(t, clean, Options{}).requests[0].Input[0].ID
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			got := fromStdin(t, tt.text, Options{})
			require.Equal(t, "a@0 b@1", got.summary(), got.err)
			assert.Equal(t, tt.lines, got.lines())
			assert.Equal(t, want, got.requests[1].Input[0].ID)
			assert.Empty(t, got.notes)
		})
	}
}

func TestBadInputNamesItsCause(t *testing.T) {
	a := timedLine("a", 0)
	corrupt := []byte(gzipped(jsonLines(a, a)))
	corrupt[len(corrupt)-6]++ // in the checksum
	tests := []struct{ name, text, want string }{
		{"empty", "", "stdin: no requests: the log is empty"},
		{"blank", "\n\n", "the log is empty"},
		{"empty array", "[]", "the log is empty"},
		{"only a torn line", a[:40], "no requests: stdin:1: skipped the torn last line"},
		{"only embeddings", `{"model":"text-embedding-3-small","input":["a"]}`, "no requests: skipped 1 record: not calls to Responses"},
		{"syntax", jsonLines(a, `{"request":{"input" 1}}`, "junk"), "stdin:2: invalid JSON: want ':' at byte 21"},
		{"syntax in a pretty object", jsonLines(a, "{", ` "a": 1,`, ` b: 2`, "}"), "stdin:4: invalid JSON: want a field name"},
		{"NaN", jsonLines(`{"ms":NaN}`), "stdin:1: invalid JSON"},
		{"a printed dict", jsonLines(`{'input': 'a'}`), "stdin:1: invalid JSON"},
		{"a comma too many", jsonLines(`{"input":"a", }`), "stdin:1: invalid JSON"},
		{"a cut line", jsonLines(a, a[:40], a), "stdin:2: the JSON ends before its value does"},
		{"a cut first line", jsonLines(a[:24], a), "stdin:1: the JSON ends before its value does"},
		{"a cut last line that was finished", jsonLines(a, a[:24]), "stdin:2: the JSON ends before its value does"},
		{"a broken last line that is not torn", a + "\n{oops", "stdin:2: invalid JSON"},
		{"text after the object", jsonLines(a, a+" ok"), "stdin:2: this is not a JSON object"},
		{"title", jsonLines("Export of our requests", a), "stdin:1: this is not a JSON object"},
		{"a line that lost its start", jsonLines(a, a[9:]), "stdin:2: this is not a JSON object"},
		{"not an object", jsonLines(a, "42"), "stdin:2: this is not a JSON object"},
		{"CSV", "when,what,tokens\n1,m,2\n", "stdin:1: this is not a JSON object"},
		{"prose", "Dear reader\n", "stdin:1: this is not a JSON object"},
		{"zip", "PK\x03\x04\x00\x00", "stdin:1: this is not a JSON object"},
		{"binary", "\x89PNG\r\n\x1a\n\x00\x00", "stdin:1: this is not a JSON object"},
		{"UTF-16 without a mark", inUTF16(jsonLines(a), unicode.LittleEndian)[2:], "stdin:1: invalid JSON"},
		{"compressed twice", gzipped(gzipped(a)), "stdin:1: this is not a JSON object"},
		{"corrupt gzip", string(corrupt), "stdin:3: cannot decompress"},
		{"nesting", `{"x":` + strings.Repeat("[", 1000) + strings.Repeat("]", 1000) + "}", "stdin:1: the JSON nests more than 512 levels"},
		{"a long line", a + "\n" + `{"input":"` + strings.Repeat("x", 4<<20), "stdin:2: no record ends within 4 MiB"},
		{"endless blank space", gzipped(strings.Repeat("\n", 5<<20)), "no record ends within 4 MiB"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			assert.Contains(t, fromStdin(t, tt.text, Options{}).err, tt.want)
		})
	}
}

func TestSkipInvalidLosesOnlyTheBrokenRecords(t *testing.T) {
	a, b, c := timedLine("a", 0), timedLine("b", 1), timedLine("c", 2)
	got := fromStdin(t, jsonLines("Title", a, a[:30], b, a[:strings.Index(a, "[")+1], c, "{}", "null"), Options{SkipInvalid: true})
	assert.Equal(t, "a@0 b@1 c@2", got.summary())
	assert.Equal(t, 5, got.invalid)
	assert.Regexp(t, `^skipped 5 invalid lines: stdin:1: .* \| stdin:3: .* \| stdin:5: .* \| and 2 more$`, got.notes)

	assert.Equal(t, "a@0", fromStdin(t, strings.Repeat("starting up\n", 2*sampleRecords)+a, Options{SkipInvalid: true}).summary())

	for _, array := range []string{"[" + a + ", null, " + b[:len(b)-1] + ", " + c + "]", jsonLines("[", a+",", "7,", b[:len(b)-1]+",", "  "+c, "]")} {
		got = fromStdin(t, array, Options{SkipInvalid: true})
		assert.Equal(t, "a@0 c@2", got.summary())
		assert.Equal(t, 2, got.invalid)
	}
}

func TestALogStillBeingWritten(t *testing.T) {
	a, b := timedLine("a", 0), timedLine("b", 1)
	for cut := 1; cut < len(b); cut++ {
		got := fromStdin(t, a+"\n"+b[:cut], Options{})
		require.Equal(t, "a@0", got.summary(), "cut at %d: %s", cut, got.err)
		require.Contains(t, got.notes, "stdin:2: skipped the torn last line")
	}
	assert.Contains(t, fromStdin(t, "["+a+",\n", Options{}).notes, "stdin: the file ends before its array does")
	for _, compress := range []func(string) string{gzipped, zstdCompressed} {
		last := compress(jsonLines(b))
		got := fromStdin(t, compress(jsonLines(a))+last[:len(last)/2], Options{})
		assert.Equal(t, "a@0", got.summary(), got.err)
		assert.Contains(t, got.notes, "stdin: the compressed data ends early")
	}
}

func TestOrderAndAssumedTimes(t *testing.T) {
	u := untimedLine
	tests := []struct {
		name, first, second, want string
	}{
		{"files merge by time", jsonLines(timedLine("c", 9), timedLine("a", 1)), jsonLines(timedLine("b", 4)), "a@1 b@4 c@9"},
		{"equal times keep file order", jsonLines(timedLine("a", 1), timedLine("b", 1)), jsonLines(timedLine("c", 1)), "a@1 b@1 c@1"},
		{"an untimed line follows", jsonLines(timedLine("a", 1), u("b")), jsonLines(u("c")), "a@1 b@6 c@11"},
		{"untimed lines lead up to their file's first time", jsonLines(timedLine("a", 0)), jsonLines(u("b"), u("c"), timedLine("d", 100)), "a@0 b@90 c@95 d@100"},
		{"an untimed file leads up to the log's first time", jsonLines(u("a")), jsonLines(u("b"), timedLine("c", 100)), "a@90 b@95 c@100"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			assert.Equal(t, tt.want, fromFolder(t, map[string]string{"z": tt.first, "y": tt.second}, "z", "y").summary())
		})
	}

	got := fromStdin(t, jsonLines(u("a"), `{"latency_ms":200,`+u("b")[1:]), Options{Interval: time.Minute}).requests
	assert.Equal(t, []ttl.Time{0, ttl.Time(time.Minute)}, []ttl.Time{got[0].Time, got[1].Time})
	assert.Equal(t, got[1].Time.Add(200*time.Millisecond), got[1].End)
	assert.Equal(t, prompt.Assumed, got[0].Clock)
	assert.Contains(t, fromStdin(t, strings.Repeat(u("a")+"\n", 9), Options{Interval: 1 << 61}).err, "shorter --interval")
}

func TestFolders(t *testing.T) {
	a, b := timedLine("a", 0), timedLine("b", 1)
	t.Run("stray files are skipped with a note", func(t *testing.T) {
		got := fromFolder(t, map[string]string{
			"logs/2026/app.log.gz": gzipped(b), "logs/a.jsonl": a, "logs/empty.jsonl": "",
			"logs/.DS_Store": "\x00", "logs/.git/x.jsonl": "{", "logs/README.md": jsonLines("# Logs", "A line:", a, "The end."),
			"logs/package.json": `{"name":"x"}`, "logs/z.csv": "a,b\n1,2\n", "logs/z.png": "\x89PNG\x00",
		}, "logs", "logs/a.jsonl")
		assert.Equal(t, "a@0 b@1", got.summary(), got.err)
		assert.Equal(t, []string{filepath.FromSlash("logs/2026/app.log.gz"), filepath.FromSlash("logs/a.jsonl"), filepath.FromSlash("logs/empty.jsonl")}, got.files)
		assert.Contains(t, got.notes, "skipped 6 files")
		assert.Contains(t, got.notes, "named twice was read once")
	})
	for name, text := range map[string]string{
		"b.jsonl": "a,b\n", "b.jsonl.1": `{"x":1}`, "b.log": jsonLines("Title", b), "b.json": jsonLines(`{"request":{,}}`), "b.txt": jsonLines(b, "junk", "junk"),
	} {
		t.Run("a broken log is no stray: "+name, func(t *testing.T) {
			got := fromFolder(t, map[string]string{"logs/a.jsonl": a, "logs/" + name: text}, "logs")
			assert.Contains(t, got.err, name+":")
		})
	}
	t.Run("nothing to read", func(t *testing.T) {
		assert.Regexp(t, `^logs: no requests: skipped 1 file: logs.a\.csv \(in no known format\)$`, fromFolder(t, map[string]string{"logs/a.csv": "a,b"}, "logs").err)
		assert.Equal(t, ".: no requests: the folder has no files", fromFolder(t, nil, ".").err)
		assert.Regexp(t, "^absent: [^:]+$", fromFolder(t, nil, "absent").err)
	})
}

func TestAChosenFormat(t *testing.T) {
	assert.Contains(t, fromStdin(t, "", Options{Format: "moncake"}).err, "did you mean mooncake?")
	assert.Contains(t, fromStdin(t, timedLine("a", 0), Options{Format: "Mooncake"}).err, "stdin:1: a line of a block-hash trace needs")
}

func TestAHugeFirstRecordIsDetected(t *testing.T) {
	line := timedLine("a", 0)
	const calls = 12_000 // over a megabyte
	got := fromFolder(t, map[string]string{"logs/export.json": `{"data":[` + strings.Repeat(line+",", calls-1) + line + `]}`}, "logs")
	assert.Len(t, got.requests, calls, got.err)
}

func TestAHugeStringDoesNotHideTheFormat(t *testing.T) {
	line := `{"note":"` + strings.Repeat(`a, \"\u00e9\\`, 1<<17) + `","input_length":1,"hash_ids":[1]}`
	got := fromStdin(t, line, Options{})
	assert.Equal(t, []string{"mooncake"}, got.formats, got.err)
}

func TestAReadErrorIsNotAnEnd(t *testing.T) {
	stdin := io.MultiReader(strings.NewReader(jsonLines(timedLine("a", 0))), iotest.ErrReader(io.ErrClosedPipe))
	_, err := Open(t.Context(), []string{"-"}, Options{Stdin: stdin})
	assert.ErrorIs(t, err, io.ErrClosedPipe)
}

func TestCancellingEndsABlockedRead(t *testing.T) {
	stdin, writer := io.Pipe()
	defer writer.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		fmt.Fprint(writer, jsonLines(timedLine("a", 0)))
		cancel()
	}()
	_, err := Open(ctx, []string{"-"}, Options{Stdin: stdin})
	assert.ErrorIs(t, err, context.Canceled)
}

func TestProgressCountsStoredBytes(t *testing.T) {
	path, stored := filepath.Join(t.TempDir(), "a.gz"), gzipped(strings.Repeat(timedLine("a", 0)+"\n", 100))
	require.NoError(t, os.WriteFile(path, []byte(stored), 0o600))
	var last [2]int64
	resultOf(t, []string{path}, Options{Progress: func(done, total int64) { last = [2]int64{done, total} }}, defaultLimits())
	assert.Equal(t, [2]int64{int64(len(stored)), int64(len(stored))}, last)
}

func TestExpansionHasALimit(t *testing.T) {
	for stored, refused := range map[int64]bool{freeExpansion / maxExpansion: true, freeExpansion/maxExpansion + 1: false} {
		e := expansion{reader: strings.NewReader("x"), stored: &countingReader{n: stored}, n: freeExpansion}
		_, err := e.Read(make([]byte, 1))
		assert.Equal(t, refused, err != nil)
	}
}

// Each of these takes many times its size in memory once it is parsed.
func TestRecordsThatWouldSwellAreRefused(t *testing.T) {
	for want, line := range map[string]string{
		"limit of 500000 items":        `{"model":"m","input":[` + strings.Repeat(`"",`, 500_000) + `""]}`,
		"limit of 32 MiB of text":      `{"model":"m","input":"` + strings.Repeat("a", 32<<20+1) + `"}`,
		"limit of 2097152 ids":         `{"input_length":1,"hash_ids":[` + strings.Repeat("0,", 1<<21) + `0]}`,
		"limit of 1048576 JSON values": `{"span_id":"s","start_time":1,"attributes":{},"links":[` + strings.Repeat("0,", 1<<20) + `0]}`,
	} {
		assert.Contains(t, resultOf(t, []string{"-"}, Options{Stdin: strings.NewReader(line)}, defaultLimits()).err, want)
	}
}

func TestOwnResultsAreNoLog(t *testing.T) {
	const row = `{"file":"a.jsonl","line":1,"model":"m","output_known":true,"usage":{"input_tokens":9}}`
	var trace bytes.Buffer
	key, err := redact.NewKey([]byte("0123456789abcdef0123456789abcdef"))
	require.NoError(t, err)
	w, err := redact.NewWriter(&trace, redact.Options{Key: key})
	require.NoError(t, err)
	require.NoError(t, w.Add(fromStdin(t, timedLine("a", 0), Options{}).requests[0]))
	require.NoError(t, w.Close())
	got := fromFolder(t, map[string]string{
		"a.jsonl": jsonLines(timedLine("a", 0), row), "replayed.jsonl": row, "a.redacted": trace.String(),
		"explained.jsonl": `{"file":"a.jsonl","line":1,"causes":[]}`,
		"replayed.csv":    "file,line,time,model,input_tokens,write_30m_tokens\na.jsonl,1,2026-12-01T09:00:00Z,m,9,0\n",
	}, ".")
	assert.Equal(t, "a@0", got.summary(), got.err)
	assert.Equal(t, []string{"a.jsonl"}, got.files)
}
