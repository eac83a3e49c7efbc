package cli_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	namedFile   = regexp.MustCompile(`^# ([\w./-]+\.ya?ml)\n`)
	link        = regexp.MustCompile(`\]\(([^)#:]+)(#[^)]*)?\)`)
)

func pages(t *testing.T) []string {
	found, err := filepath.Glob(filepath.Join(repository, "docs", "*.md"))
	require.NoError(t, err)
	top, err := filepath.Glob(filepath.Join(repository, "*.md"))
	require.NoError(t, err)
	return append(found, top...)
}

// TestDocs runs each page's `console` blocks in order, in a folder with a copy of
// examples/. The lines after a "$ " command must match its output, where "..."
// stands for any lines. `$ echo $?` shows the exit code, which must otherwise be
// 0. A block that opens with "# NAME.yaml" is first saved under that name.
func TestDocs(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the pages' commands are for a POSIX shell")
	}
	for _, page := range pages(t) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(page)
			require.NoError(t, err)
			dir := t.TempDir()
			require.NoError(t, copyExamples(dir))
			for _, block := range fencedBlock.FindAllStringSubmatch(string(text), -1) {
				if name := namedFile.FindStringSubmatch(block[2]); name != nil {
					path := filepath.Join(dir, name[1])
					require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
					require.NoError(t, os.WriteFile(path, []byte(block[2]), 0o600))
				} else if block[1] == "console" {
					runConsole(t, dir, block[2])
				}
			}
		})
	}
}

func runConsole(t *testing.T, dir, block string) {
	steps := strings.Split("\n"+strings.ReplaceAll(block, "\\\n", ""), "\n$ ")[1:]
	for len(steps) > 0 {
		command, want, _ := strings.Cut(steps[0], "\n")
		wantCode := "0"
		steps = steps[1:]
		if len(steps) > 0 && strings.HasPrefix(steps[0], "echo $?\n") {
			wantCode, steps = strings.Fields(steps[0])[2], steps[1:]
		}
		var stdout, stderr bytes.Buffer
		cmd := exec.CommandContext(t.Context(), "sh", "-c", command+"\necho $?")
		cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
		require.NoError(t, cmd.Run())
		output := strings.TrimSuffix(stdout.String(), "\n")
		got, code := output[:strings.LastIndex(output, "\n")+1], output[strings.LastIndex(output, "\n")+1:]
		require.Equal(t, wantCode, code, "$ %s\n%s%s", command, got, &stderr)
		if code == "2" {
			got += stderr.String()
		}
		if !outputPattern(want).MatchString(got) {
			t.Errorf("$ %s\ngot:\n%s\nthe page says:\n%s", command, got, want)
		}
	}
}

func outputPattern(want string) *regexp.Regexp {
	var pattern strings.Builder
	for line := range strings.Lines(want) {
		line = strings.TrimSuffix(line, "\n")
		if strings.TrimSpace(line) == "..." {
			pattern.WriteString(`(?:.*\n)*`)
		} else {
			pattern.WriteString(regexp.QuoteMeta(line) + `\n`)
		}
	}
	return regexp.MustCompile(`\A` + pattern.String() + `\n*\z`)
}

func TestDocsLinkToFilesThatExist(t *testing.T) {
	for _, page := range pages(t) {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, target := range link.FindAllStringSubmatch(fencedBlock.ReplaceAllString(string(text), ""), -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(page), target[1]))
			assert.NoError(t, err, page)
		}
	}
}
