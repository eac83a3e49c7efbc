package cli

import (
	"bytes"
	"compress/gzip"
	"encoding/json/v2"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A secretLog describes an agent's log in which every id and tool name holds one of secretWords.
type secretLog struct {
	model        string
	users, turns int
	chained      bool // requests send previous_response_id instead of their history
}

var secretWords = strings.Fields(`patient invoice salary merger lawsuit password diagnosis contract
	address supplier forecast complaint refund passport insurance mortgage`)

// lines returns the log in time order. The users share most of a developer
// message, and part from each other at different tokens inside it.
func (s secretLog) lines() (lines []string) {
	type object = map[string]any
	random := rand.New(rand.NewPCG(1, 2))
	prose := func(words int) (text string) {
		for range words {
			text += " " + secretWords[random.IntN(len(secretWords))]
		}
		return text
	}
	shared, histories := strings.Fields(prose(1700)), make([][]object, s.users)
	for n := range s.users * s.turns {
		user, turn := n%s.users, n/s.users
		input := []object{{"type": "function_call_output", "call_id": fmt.Sprint("invoice", n-s.users), "output": prose(200)}}
		if turn == 0 {
			input = []object{{"role": "developer", "content": strings.Join(shared[:1100+random.IntN(600)], " ") + prose(200)}}
		}
		if turn%4 == 0 {
			input = append(input, object{"role": "user", "content": prose(30)})
		}
		output := []object{
			{"type": "reasoning", "id": fmt.Sprint("merger", n), "summary": []object{}},
			{"type": "function_call", "call_id": fmt.Sprint("invoice", n), "name": "find_patient", "arguments": prose(10)},
		}
		request := object{
			"model": s.model, "prompt_cache_key": "lawsuit", "input": slices.Concat(histories[user], input),
			"tools": []object{{"type": "function", "name": "find_patient", "description": "Find a patient."}},
		}
		if !s.chained {
			histories[user] = slices.Concat(histories[user], input, output)
		} else if turn > 0 {
			request["previous_response_id"] = fmt.Sprint("refund", n-s.users)
		}
		line, _ := json.Marshal(object{
			"timestamp": 1796115600 + 3*n, "request": request, "organization": "supplier", "conversation": fmt.Sprint("contract", user),
			"labels": object{"route": fmt.Sprint("desk", user%2), "salary": "mortgage"},
			"response": object{"id": fmt.Sprint("refund", n), "output": output, "usage": object{
				"output_tokens": 90, "output_tokens_details": object{"reasoning_tokens": 20 + random.IntN(50)},
			}},
		}, json.Deterministic(true))
		lines = append(lines, string(line)+"\n")
	}
	return lines
}

// A redaction runs commands in a test's own folder.
type redaction struct{ *testing.T }

func newRedaction(t *testing.T) redaction {
	t.Chdir(t.TempDir())
	t.Setenv(keyVariable, "")
	require.NoError(t, os.Unsetenv(keyVariable))
	return redaction{t}
}

func (t redaction) try(stdin []byte, command string) (code int, stdout, stderr string) {
	var out, errOut bytes.Buffer
	code = Run(t.Context(), strings.Fields(command), bytes.NewReader(stdin), &out, &errOut)
	return code, out.String(), errOut.String()
}

func (t redaction) run(command string) string {
	code, stdout, stderr := t.try(nil, command)
	require.Zero(t, code, stderr)
	return stdout
}

func (t redaction) refuse(stdin []byte, command, message string) {
	code, stdout, stderr := t.try(stdin, command)
	assert.Equal(t, exitError, code, command)
	assert.Empty(t, stdout)
	assert.Contains(t, stderr, message)
}

func (t redaction) write(name string, lines ...string) {
	require.NoError(t, os.WriteFile(name, []byte(strings.Join(lines, "")), 0o600))
}

func (t redaction) read(name string) []byte {
	content, err := os.ReadFile(name)
	require.NoError(t, err)
	return content
}

func TestRedactedLogGivesTheSameSummary(t *testing.T) {
	for _, model := range []string{"gpt-6-sol", "gpt-5.5", "gpt-5"} {
		for _, chained := range []bool{false, true} {
			t.Run(fmt.Sprint(model, " chained ", chained), func(test *testing.T) {
				t := newRedaction(test)
				t.write("log", secretLog{model, 12, 6, chained}.lines()...)
				t.run("redact log --keep-label route -o trace")
				assert.Equal(t, t.run("replay log --by route --format json"), t.run("replay trace --by route --format json"))
			})
		}
	}
}

func TestRedactedLogIsCloseUnderAnotherModel(test *testing.T) {
	t := newRedaction(test)
	t.write("log", secretLog{"acme-1", 40, 2, false}.lines()...)
	t.run("redact log --alias acme-1=gpt-6-sol -o trace")
	usage := regexp.MustCompile(`"input_tokens":(\d+).*"cached_tokens":(\d+)`)
	counts := func(path string) (all [][2]int) {
		for _, match := range usage.FindAllStringSubmatch(t.run("replay --alias acme-1=gpt-5 --routing single --format jsonl "+path), -1) {
			var count [2]int
			_, err := fmt.Sscan(match[1]+" "+match[2], &count[0], &count[1])
			require.NoError(t, err)
			all = append(all, count)
		}
		require.Len(t, all, 80)
		return all
	}
	got := counts("trace")
	for i, want := range counts("log") {
		assert.Equal(t, want[0], got[i][0])
		assert.Contains(t, []int{0, 128}, want[1]-got[i][1], "request %d may lose one step of the grid", i+1)
	}
}

func TestRedactedLogHoldsNoWordAndIsSmall(test *testing.T) {
	t := newRedaction(test)
	// Each turn is sent about ten times, so about 90% of the bytes repeat.
	lines := append(secretLog{"gpt-5", 4, 18, false}.lines(),
		`{"request":{"model":"gpt-6-sol","input":"patient","prompt_cache_options":{"ttl":"salary"}}}`+"\n",
		`{"request":{"model":"gpt-6-sol","input":"patient"},"response":{"error":{"code":"lawsuit","message":"password"}}}`+"\n")
	t.write("passport.jsonl", lines...)
	t.run("redact passport.jsonl -o trace")
	trace := t.read("trace")
	assert.Less(t, 100*len(trace), len(t.read("passport.jsonl")))

	const header = 14 // bytes
	stream, err := zstd.NewReader(bytes.NewReader(trace[header:]))
	require.NoError(t, err)
	defer stream.Close()
	content, err := io.ReadAll(stream)
	require.NoError(t, err)
	require.Contains(t, string(content), "gpt-5")
	for _, word := range append(secretWords, "route", "desk0") {
		assert.NotContains(t, string(content), word)
	}
	assert.Regexp(t, `"rejected": ?2`, t.run("replay trace --format json"))
}

func TestRedactedFilesMergeUnderOneKey(test *testing.T) {
	t := newRedaction(test)
	const secret = "0123456789abcdef0123"
	var hosts [2][]string
	for i, line := range (secretLog{"gpt-5", 9, 6, false}).lines() {
		hosts[i%2] = append(hosts[i%2], line)
	}
	t.write("a", hosts[0]...)
	t.write("b", hosts[1]...)
	want := t.run("replay a b --format json")

	require.NoError(t, os.Mkdir("traces", 0o700))
	t.run("redact a --keep-label route -o traces/a")
	t.run("redact b --keep-label route -o traces/b")
	assert.Contains(t, t.run("replay traces --format json"), "not all redacted with one key")

	t.write("secret", "\uFEFF"+secret+"\r\n")
	t.run("redact a --keep-label route --key-file secret -o traces/a")
	t.Setenv(keyVariable, secret)
	t.run("redact b --keep-label route -o traces/b")
	assert.Equal(t, want, t.run("replay traces --format json"))

	t.run("redact traces --keep-label route -o both")
	assert.Equal(t, want, t.run("replay both --format json"))
}

func TestRedactSaysWhatItLoses(test *testing.T) {
	t := newRedaction(test)
	lines := secretLog{"acme-1", 1, 2, false}.lines()
	t.write("log", lines[0], "broken\n", lines[0], lines[1])
	code, _, notes := t.try(nil, "redact log --skip-invalid -o trace")
	assert.Zero(t, code)
	for _, note := range []string{"skipped 1 invalid line", "dropped 1 line that repeated a call", "2 requests to an unknown model"} {
		assert.Contains(t, notes, note)
	}
}

func TestRedactedLogCountsItsDroppedLines(test *testing.T) {
	t := newRedaction(test)
	lines := secretLog{"gpt-5", 1, 2, false}.lines()
	t.write("a", lines[0], "broken\n", lines[0], lines[1])
	t.write("b", lines[1])
	figures := func(logs string) string {
		figures, _, _ := strings.Cut(t.run("replay --format json "+logs), `"notes"`)
		return figures
	}
	want := figures("a b --skip-invalid")
	assert.Regexp(t, `"duplicates": ?2,\s*"invalid": ?1`, want)

	t.Setenv(keyVariable, "0123456789abcdef")
	t.run("redact a --skip-invalid --keep-label route -o a.trace")
	t.run("redact b --keep-label route -o b.trace")
	t.run("redact a.trace b.trace --keep-label route -o both")
	assert.Equal(t, want, figures("a.trace b.trace"))
	assert.Equal(t, want, figures("both"))
}

func TestRedactedLogKeepsItsSharedPrefix(test *testing.T) {
	t := newRedaction(test)
	const row = `{"timestamp":%d,"model":"gpt-6-sol","conversation":"c%[1]d","input_tokens":3000,"output_tokens":10}` + "\n"
	t.write("log", fmt.Sprintf(row, 1796115600), fmt.Sprintf(row, 1796115660))
	t.run("redact log --shared-prefix 2000 -o trace")
	assert.Regexp(t, `"cached": ?2000`, t.run("replay trace --format json"))
	assert.Regexp(t, `"cached": ?1500`, t.run("replay trace --shared-prefix 1500 --format json"))

	t.run("redact trace -o again")
	assert.Regexp(t, `"cached": ?2000`, t.run("replay again --format json"))
	t.run("redact log --shared-prefix 0 -o other")
	t.refuse(nil, "replay trace other", "different values of --shared-prefix")
}

func TestRedactRefusals(test *testing.T) {
	t := newRedaction(test)
	t.write("log", secretLog{"gpt-5", 2, 2, false}.lines()...)
	t.write("short", "hunter2\n")
	t.write("secret", "0123456789abcdef")
	t.refuse(nil, "redact log -o log", "log is an input")
	t.refuse(nil, "redact log --key-file secret -o secret", "secret is an input")
	t.refuse(nil, "redact log --key-file short -o trace", "short: the key has 7 bytes")
	t.refuse(nil, "redact log --keep-label rout -o trace", "did you mean")
	t.refuse(nil, "replay log --input-format redacted", "not a redacted trace")
	left, err := filepath.Glob("*trace*")
	require.NoError(t, err)
	assert.Empty(t, left)

	// A log that is cut short is read as far as it goes, but a trace is not.
	trace := []byte(t.run("redact log"))
	t.refuse(trace[:len(trace)-1], "replay - --skip-invalid", "stdin: the redacted trace is cut short")
	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, gzip.NoCompression)
	_, _ = packer.Write(trace)
	require.NoError(t, packer.Close())
	t.refuse(packed.Bytes()[:packed.Len()-20], "replay -", "stdin: the redacted trace is")

	t.Setenv(keyVariable, "")
	t.refuse(nil, "redact log -o trace", keyVariable+": the key has 0 bytes")
}
