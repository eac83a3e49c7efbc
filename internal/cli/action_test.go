package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"
)

// TestAction runs the last step of action.yml as GitHub's runner would.
func TestAction(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil || runtime.GOOS == "windows" {
		t.Skip("the action's steps are for bash")
	}
	text, err := os.ReadFile(filepath.Join(repository, "action.yml"))
	require.NoError(t, err)
	var action struct {
		Runs struct{ Steps []struct{ Run string } }
	}
	require.NoError(t, yaml.Unmarshal(text, &action))
	var script string
	for _, step := range action.Runs.Steps {
		script = step.Run
		assert.NotContains(t, script, "${{", "an input must not become part of a script")
	}

	const log = "PATHS=examples/support.jsonl\n"
	for name, tt := range map[string]struct {
		inputs []string
		code   int
		want   string // in the job's summary, or in its log if there is none
	}{
		"a scenario":        {[]string{"PATHS=my checks.yaml"}, 0, "**Passed: 1 assertion held.**"},
		"two conditions":    {[]string{log, "ASSERT=baseline.hit_ratio > 0.5\n\n2 * baseline.hit_ratio < 1\n"}, 1, "**Failed: 1 of 2 "},
		"flags":             {[]string{log, "ASSERT=baseline.hit_ratio > 0.5", "FLAGS=--move-to-end=Current time: \\S+\n--rules=expected"}, 0, "**Passed"},
		"a saved summary":   {[]string{log, "AGAINST=main.json", "TOLERANCE=5%"}, 1, "**Failed"},
		"a missing folder":  {[]string{"PATHS=scenarios"}, 2, "scenarios: no such file or folder"},
		"text stays a text": {[]string{log, "ASSERT=$(echo baseline.hit_ratio) > 0"}, 2, `assertion "$(echo baseline.hit_ratio) > 0"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			require.NoError(t, copyExamples(dir))
			for file, text := range map[string]string{
				"my checks.yaml": "traffic: {workload: {requests: 1}}\nassert: baseline.tokens.input == 2110",
				"main.json":      `{"schema":1,"requests":{"replayed":1},"tokens":{"input":1},"hit_ratio":0.9,"cost_usd":{"input":0.001}}`,
			} {
				require.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600))
			}
			cmd := exec.CommandContext(t.Context(), "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script)
			cmd.Dir = dir
			cmd.Env = append(tt.inputs, "PATH="+os.Getenv("PATH"), "BINARY=cachecast", "RUNNER_TEMP="+dir, "GITHUB_STEP_SUMMARY=summary", "GITHUB_OUTPUT=outputs")
			got, _ := cmd.CombinedOutput()
			require.Equal(t, tt.code, cmd.ProcessState.ExitCode(), "%s", got)
			if tt.code != 2 {
				outputs, err := os.ReadFile(filepath.Join(dir, "outputs"))
				require.NoError(t, err)
				assert.Regexp(t, `^report=.*report\.md\n$`, string(outputs))
				got, err = os.ReadFile(filepath.Join(dir, "summary"))
				require.NoError(t, err)
			}
			assert.Contains(t, string(got), tt.want)
		})
	}
}
