package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/run"
)

// needLogs is the argument check of a command that reads logs.
func needLogs(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return fmt.Errorf("no log given; want files, folders, or - for standard input (see %s --help)", cmd.CommandPath())
	}
	return nil
}

// readsLogs reports whether a command's arguments are files to read.
func readsLogs(cmd *cobra.Command) bool { return strings.Contains(cmd.Use, "LOG...") }

// open reads the logs of in under the command's settings, with a progress bar
// for that and for each replay.
func (s *settingFlags) open(cmd *cobra.Command, in run.Input) (*run.Log, error) {
	p, err := s.plan()
	if err != nil {
		return nil, err
	}
	bar := newProgress(cmd, "reading")
	defer bar.clear()
	in.Stdin, in.Progress = cmd.InOrStdin(), bar.update
	log, err := in.Open(cmd.Context(), p)
	if err == nil {
		log.Progress = newProgress(cmd, "replaying").updatePass
	}
	return log, err
}

// A progress is a bar on stderr. It shows only on a terminal, and only once
// the work has taken long enough to be noticed.
type progress struct {
	out   io.Writer // nil unless a terminal
	title string
	start time.Time

	mu  sync.Mutex
	bar *progressbar.ProgressBar
}

const progressDelay = 200 * time.Millisecond

func newProgress(cmd *cobra.Command, title string) *progress {
	p := &progress{title: title, start: time.Now()}
	if _, ok := terminalWidth(cmd.ErrOrStderr()); ok {
		p.out = cmd.ErrOrStderr()
	}
	return p
}

// update shows that done of total is done. The total is 0 if unknown. It is
// safe for concurrent use.
func (p *progress) update(done, total int64) {
	if p.out == nil || time.Since(p.start) < progressDelay {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if total <= 0 {
		total = -1 // a spinner
	}
	if p.bar == nil {
		p.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(p.out), progressbar.OptionSetDescription(p.title),
			progressbar.OptionSetWidth(20), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(),
			progressbar.OptionSetSpinnerChangeInterval(0))
	}
	_ = p.bar.Set64(done) // a bar that cannot be drawn is no reason to stop
}

// updatePass is update for work that may start over. It leaves no bar behind.
func (p *progress) updatePass(done, total int64) {
	if done < total {
		p.update(done, total)
	} else {
		p.clear()
	}
}

func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Clear() // as above
		p.bar = nil
	}
}

// terminalWidth returns the columns of w, if it is a terminal.
func terminalWidth(w io.Writer) (int, bool) {
	file, ok := w.(*os.File)
	if !ok {
		return 0, false
	}
	width, _, err := term.GetSize(int(file.Fd()))
	return width, err == nil
}

// printNotes writes notes to stderr, for formats that have no place for them.
func printNotes(cmd *cobra.Command, notes []string) {
	for _, note := range notes {
		fmt.Fprintln(cmd.ErrOrStderr(), "note:", strings.ReplaceAll(report.Printable(note), "\n", `\n`))
	}
}
