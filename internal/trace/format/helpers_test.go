package format_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/trace"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

type Options = trace.Options

// epoch is 2026-12-01T09:00:00Z.
const epoch = 1_796_115_600

func secondsIn(seconds float64) ttl.Time {
	return ttl.Time(epoch*time.Second + time.Duration(seconds*1e3)*time.Millisecond)
}

// timedLine and untimedLine are envelopes whose conversation tells them apart.
func timedLine(name string, seconds int) string {
	return fmt.Sprintf(`{"timestamp":%d,%s`, epoch+seconds, untimedLine(name)[1:])
}

func untimedLine(name string) string {
	return fmt.Sprintf(`{"conversation":%q,"request":{"model":"m","input":[{"role":"user","content":"a \"}\" \\"}]}}`, name)
}

func jsonLines(lines ...string) string { return strings.Join(lines, "\n") + "\n" }

// A result is all that Open gives.
type result struct {
	requests       []*prompt.Request
	files, formats []string
	invalid        int
	notes          string
	err            string
}

// summary returns "name@seconds" for each request.
func (r result) summary() string {
	var parts []string
	for _, request := range r.requests {
		parts = append(parts, fmt.Sprintf("%s@%g", request.Conversation, request.Time.Sub(secondsIn(0)).Seconds()))
	}
	return strings.Join(parts, " ")
}

func (r result) lines() (lines []int) {
	for _, request := range r.requests {
		lines = append(lines, request.Source.Line)
	}
	return lines
}

func resultOf(t require.TestingT, paths []string, o Options) result {
	if o.Interval == 0 {
		o.Interval = 5 * time.Second
	}
	log, err := trace.Open(context.Background(), paths, o)
	if err != nil {
		return result{err: err.Error()}
	}
	defer log.Close()
	got := result{files: log.Files, formats: log.Formats, invalid: log.Invalid}
	for _, note := range log.Notes {
		got.notes += note.Text + "\n"
	}
	for cursor := log.Cursor(); ; {
		r := new(prompt.Request)
		more, err := cursor.Next(r)
		require.NoError(t, err)
		if !more {
			return got
		}
		got.requests = append(got.requests, r)
	}
}

func fromStdin(t require.TestingT, text string, o Options) result {
	o.Stdin = strings.NewReader(text)
	return resultOf(t, []string{"-"}, o)
}

// fromFolder reads a new working folder that holds some files.
func fromFolder(t *testing.T, files map[string]string, paths ...string) result {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
	return resultOf(t, paths, Options{})
}

func indented(text, indent string) string {
	var out bytes.Buffer
	if err := json.Indent(&out, []byte(text), "", indent); err != nil {
		panic(err)
	}
	return out.String()
}
