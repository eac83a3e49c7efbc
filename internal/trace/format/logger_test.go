package format_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestLinesOfLoggersAndCollectors(t *testing.T) {
	const at = "2026-12-01T09:00:07Z"
	for name, wrap := range map[string]func(line string) string{
		"Python":  func(line string) string { return "2026-12-01 09:00:07,000 INFO app.llm: " + line },
		"Monolog": func(line string) string { return "[" + at + `] app.INFO: {"pid":1} ` + line + " [] []" },
		"Docker": func(line string) string {
			return `{"log":` + jsonString("INFO "+line+"\n") + `,"stream":"stdout","time":"` + at + `"}`
		},
		"Kubernetes": func(line string) string { return at + " stdout F " + line },
		"CloudWatch": func(line string) string {
			return `{"events":[{"timestamp":1796115607000,"message":` + jsonString(line) + `}]}`
		},
		"two deep": func(line string) string {
			return `{"time":"` + at + `","log":` + jsonString(`{"msg":`+jsonString(line)+"}\n") + `}`
		},
	} {
		var lines []string
		for _, line := range append(slices.Repeat([]string{"starting {up}"}, 30), timedLine("a", 0), `{"port":80}`, untimedLine("b")) {
			lines = append(lines, wrap(line))
		}
		got := fromStdin(t, jsonLines(lines...), Options{})
		assert.Equal(t, "a@0 b@7", got.summary(), "%s: %s", name, got.err)
		assert.Equal(t, []int{31, 33}, got.lines(), name)
		assert.Contains(t, got.notes, "skipped 31 records: lines that hold no call", name)
	}
}

func TestABrokenCallInALoggersLineIsAnError(t *testing.T) {
	a := timedLine("a", 0)
	assert.Contains(t, fromStdin(t, jsonLines("INFO "+a, "INFO "+a[:len(a)-5], "INFO "+a), Options{}).err, "stdin:2: ")
}

func TestAStructuredLoggersOtherMessagesAreSkipped(t *testing.T) {
	got := fromStdin(t, jsonLines(`{"level":30,"msg":"listening"}`, `{"level":30,"msg":"called",`+timedLine("a", 0)[1:]), Options{})
	assert.Equal(t, "a@0", got.summary(), got.err)
}

func TestLinesThatAContainerCutAreJoined(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size, docker := rapid.IntRange(3, 200).Draw(t, "size"), rapid.Bool().Draw(t, "docker")
		var text string
		for part := range slices.Values(slices.Concat(cutUp(timedLine("a", 0), size), cutUp(timedLine("b", 1), size))) {
			switch last := strings.HasSuffix(part, "\n"); {
			case docker:
				text += `{"log":` + jsonString(part) + "}\n"
			case last:
				text += "2026-12-01T09:00:07Z stdout F " + part
			default:
				text += "2026-12-01T09:00:07Z stdout P " + part + "\n"
			}
		}
		got := fromStdin(t, text, Options{})
		require.Equal(t, "a@0 b@1", got.summary(), got.err)
	})
}

func cutUp(line string, size int) (parts []string) {
	for part := range slices.Chunk([]byte(line+"\n"), size) {
		parts = append(parts, string(part))
	}
	return parts
}
