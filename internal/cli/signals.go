package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/cachecast/cachecast/internal/atomicfile"
)

// signalGrace is how long a command has to end by itself after a signal. One that
// waits on a pipe never sees its context end.
const signalGrace = 500 * time.Millisecond

// untilSignal returns a context that Ctrl-C, SIGTERM or a closed terminal ends.
// The process then exits after signalGrace, or on a second signal, and leaves no
// temporary file. A command that hasCleanup has work left, and no time limit.
func untilSignal(hasCleanup bool) context.Context {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	// A closed pipe becomes an error to clean up after.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		<-signals
		cancel()
		var late <-chan time.Time
		if !hasCleanup {
			late = time.After(signalGrace)
		}
		select {
		case <-signals:
		case <-late:
		}
		atomicfile.Abandon()
		os.Exit(exitInterrupted)
	}()
	return ctx
}
