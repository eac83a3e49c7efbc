//go:build unix

package cli_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"charm.land/lipgloss/v2"
	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// inTerminal returns what a command shows in a window of some width.
func inTerminal(t *testing.T, width uint16, env string, args ...string) string {
	cmd := exec.CommandContext(t.Context(), "cachecast", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "TERM=xterm", "NO_COLOR=", "COLUMNS=", env), io.Discard
	window, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: width})
	require.NoError(t, err)
	defer window.Close()
	shown, _ := io.ReadAll(window) // Linux ends a terminal's output with an error
	require.NoError(t, cmd.Wait())
	return strings.ReplaceAll(string(shown), "\r\n", "\n")
}

func TestViewsFitTheTerminalAndHaveBars(t *testing.T) {
	t.Parallel()
	log := pageLog(t, 60, 3)
	for _, width := range []uint16{50, 80, 120} {
		for _, args := range [][]string{{"replay", "--by", "model"}, {"explain"}, {"compare", "--try", "key=none"}} {
			t.Run(fmt.Sprint(args[0], width), func(t *testing.T) {
				shown := inTerminal(t, width, "NO_COLOR=1", append(args, log)...)
				if args[0] != "compare" || width > 50 { // there its figures need the room
					assert.Contains(t, shown, "██")
				}
				for line := range strings.Lines(shown) {
					// A command, a path or a label is left whole, so that it can be copied.
					if !strings.HasPrefix(line, "    cachecast ") && len(strings.Fields(strings.TrimPrefix(line, "  - "))) > 1 {
						assert.LessOrEqual(t, lipgloss.Width(line), int(width), line)
					}
				}
			})
		}
	}
}

func TestColorIsOnlyForTerminalsThatWantIt(t *testing.T) {
	t.Parallel()
	log := pageLog(t, 60, 3)
	assert.Contains(t, inTerminal(t, 80, "NO_COLOR=", "replay", log), "\x1b[1m")
	assert.NotContains(t, inTerminal(t, 80, "TERM=dumb", "replay", log), "\x1b")
	assert.NotContains(t, string(outputOf(t, "replay", log)), "\x1b")

	plain := inTerminal(t, 80, "NO_COLOR=1", "replay", log, "--logged", "ignore")
	assert.NotContains(t, plain, "\x1b")
	assert.Regexp(t, `Hit ratio  [▁-█]*█▁+`, plain, "the sparkline falls with the timestamp")
}
