package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// usage is what one run took.
type usage struct {
	seconds, cpu float64
	mib          float64 // peak resident memory; 0 where the system does not tell
}

// execute runs a command to its end and discards its output.
func execute(ctx context.Context, stdin io.Reader, argv ...string) (usage, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stderr = stdin, &stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return usage{}, fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, &stderr)
	}
	state := cmd.ProcessState
	return usage{time.Since(start).Seconds(), (state.UserTime() + state.SystemTime()).Seconds(), peakMiB(state)}, nil
}

// A harness measures cases. Each distinct command is measured once.
type harness struct {
	options
	self     string // this program
	measured map[string]usage
}

// best returns the fastest of several runs. piped, if given, is a file for stdin.
func (h *harness) best(ctx context.Context, piped string, argv ...string) (usage, error) {
	key := fmt.Sprintf("%q %q", piped, argv)
	best, known := h.measured[key]
	if known {
		return best, nil
	}
	for i := range h.runs {
		took, err := executeOn(ctx, piped, argv)
		if err != nil {
			return usage{}, err
		}
		if i == 0 || took.seconds < best.seconds {
			best = took
		}
	}
	h.measured[key] = best
	return best, nil
}

func executeOn(ctx context.Context, piped string, argv []string) (usage, error) {
	if piped == "" {
		return execute(ctx, nil, argv...)
	}
	file, err := os.Open(piped)
	if err != nil {
		return usage{}, err
	}
	defer file.Close()
	// The wrapper makes exec use a real pipe, in which the command cannot seek.
	return execute(ctx, struct{ io.Reader }{file}, argv...)
}

func (h *harness) command(ctx context.Context, c benchCase) (usage, error) {
	path, piped := c.input.path(h.dir, h.scale), ""
	if c.stdin {
		path, piped = "-", path
	}
	return h.best(ctx, piped, slices.Concat([]string{h.binary}, c.args, []string{path})...)
}

// reference measures what a case is compared with.
func (h *harness) reference(ctx context.Context, c benchCase) (usage, error) {
	if base, ok := c.base(); ok {
		return h.command(ctx, base)
	}
	return h.best(ctx, "", h.self, "-yardstick", c.input.path(h.dir, h.scale))
}

// table prints a row for each case as it ends. A command that fails does not
// stop the others.
func (h *harness) table(ctx context.Context, w io.Writer, chosen []benchCase) error {
	fmt.Fprintln(w, "| Case | MB | Seconds | CPU | MiB | Ratio | Target |")
	fmt.Fprintln(w, "|---|--:|--:|--:|--:|---|---|")
	var failed []string
	for _, c := range chosen {
		row, err := h.row(ctx, c)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			log.Print(err)
			failed = append(failed, c.name)
			continue
		}
		fmt.Fprintln(w, row)
	}
	if len(failed) > 0 {
		return errors.New("could not run " + strings.Join(failed, ", "))
	}
	return nil
}

func (h *harness) row(ctx context.Context, c benchCase) (string, error) {
	if c.endpoint != "" {
		return h.serveRow(ctx, c)
	}
	info, err := os.Stat(c.input.path(h.dir, h.scale))
	if err != nil {
		return "", err
	}
	took, err := h.command(ctx, c)
	if err != nil {
		return "", err
	}
	other, err := h.reference(ctx, c)
	if err != nil {
		return "", err
	}
	ratio := fmt.Sprintf("%.1f× speed", other.seconds/took.seconds)
	if c.versus != "" {
		ratio = fmt.Sprintf("%.1f× `%s`", took.seconds/other.seconds, c.versus)
	}
	return fmt.Sprintf("| `%s` | %.0f | %.2f | %.2f | %.0f | %s | %s |", c.name, float64(info.Size())/megabyte,
		took.seconds, took.cpu, took.mib, ratio, c.verdict(took, other)), nil
}

// verdict lists a case's targets, and marks those that were missed.
func (c benchCase) verdict(took, other usage) string {
	var parts []string
	for _, target := range []struct {
		format string
		limit  float64
		met    bool
	}{
		{"≥%g×", c.speed, other.seconds >= c.speed*took.seconds},
		{"≤%g×", c.time, took.seconds <= c.time*other.seconds},
		{"≤%g× the memory", c.memory, took.mib <= c.memory*other.mib},
		{"≤%g s", c.seconds, took.seconds <= c.seconds},
		{"≤%g MiB", c.mib, took.mib <= c.mib},
	} {
		if target.limit == 0 {
			continue
		}
		part := fmt.Sprintf(target.format, target.limit)
		if !target.met {
			part += " (**missed**)"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}
