package cli

import (
	"io"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
)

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

func (c *command) newProgress(title string) *progress {
	p := &progress{title: title, start: time.Now()}
	if _, ok := terminalWidth(c.ErrOrStderr()); ok {
		p.out = c.ErrOrStderr()
	}
	return p
}

// update shows that done of total is done. The total is 0 if unknown. Work that is
// all done leaves no bar behind, and may start over. It is safe for concurrent use.
func (p *progress) update(done, total int64) {
	if 0 < total && total <= done {
		p.clear()
		return
	}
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
			progressbar.OptionSetWidth(20), progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionSetSpinnerChangeInterval(0))
	}
	_ = p.bar.Set64(done) // a bar that cannot be drawn is no reason to stop
}

func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Clear() // as above
		p.bar = nil
	}
}
