//go:build unix

package cli_test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/plan"
)

// exampleFiles makes the files that the examples name, from log.jsonl.
const exampleFiles = `
mkdir logs scenarios
for copy in requests november december logs/a; do cp log.jsonl $copy.jsonl; done
sed -n 1p log.jsonl > before.json
sed -n 2p log.jsonl > after.json
echo 'a secret of more than thirty-two bytes' > secret.txt
echo 'kind: chat' > traffic.yaml
echo 'replies: [{text: Done.}]' > replies.yaml
echo 'models: {acme: {like: gpt-5.6}}' > negotiated.yaml
cachecast check --show judge | tee cache.yaml > scenarios/cache.yaml
cachecast replay log.jsonl -o main.json
cachecast redact log.jsonl --keep-label route --key-file secret.txt -o host2.redacted
`

func TestEachHelpIsShortAndItsExamplesRun(t *testing.T) {
	t.Parallel()
	// A test has no port of its own to name, and wraps its own client.
	local := strings.NewReplacer("127.0.0.1:8080 --log requests.jsonl", "127.0.0.1:0 --log served.jsonl -- client 9",
		"npm test", "client 9", "pytest", "client 9")
	_, listed, _ := strings.Cut(string(outputOf(t, "--help")), "\nCommands:")
	commands := regexp.MustCompile(`(?m)^  ([a-z]+) `).FindAllStringSubmatch(listed, -1)
	require.Greater(t, len(commands), 10)
	for _, command := range append(commands, []string{"", ""}) {
		t.Run(command[1], func(t *testing.T) {
			t.Parallel()
			help := string(outputOf(t, append(strings.Fields(command[1]), "--help")...))
			if command[1] != "generate" { // it describes every field of a workload
				assert.LessOrEqual(t, strings.Count(help, "\n"), 60)
			}
			for line := range strings.SplitSeq(help, "\n") {
				assert.LessOrEqual(t, utf8.RuneCountInString(line), 100, line)
			}
			_, examples, _ := strings.Cut(help, "\nExamples:\n")
			examples, _, _ = strings.Cut(examples, "\n\n")
			require.Contains(t, examples, "cachecast "+command[1])
			if testing.Short() {
				return
			}
			dir := filepath.Dir(pageLog(t, 240, 3))
			run := func(script string) (int, []byte) {
				cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
				cmd.Dir = dir
				out, _ := cmd.CombinedOutput()
				return cmd.ProcessState.ExitCode(), out
			}
			code, out := run(exampleFiles)
			require.Zero(t, code, "%s", out)
			for example := range strings.SplitSeq(strings.ReplaceAll(examples, "\\\n", ""), "\n") {
				code, out := run(local.Replace(example))
				assert.Contains(t, []int{0, 1}, code, "%s\n%s", example, out) // an assertion may fail
			}
		})
	}
}

func TestHelpDescribesEverySetting(t *testing.T) {
	all, named := string(outputOf(t, "help", "settings")), string(outputOf(t, "help", "replay"))
	for _, d := range plan.Definitions() {
		assert.Contains(t, strings.Join(strings.Fields(all), " "), d.Help)
		assert.Regexp(t, ` --`+d.Flag()+`\s`, named)
	}
}
