package trace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cachecast/cachecast/internal/redact"
	"github.com/cachecast/cachecast/internal/trace/format"
	"github.com/cachecast/cachecast/summary"
)

// stdinName stands for standard input in messages and results.
const stdinName = "stdin"

// A file is one input. Once reading starts, it belongs to the worker that has claimed it.
type file struct {
	name   string
	order  int   // among the log's files
	size   int64 // in bytes, as stored
	stdin  bool
	stream bool // it can be read only once, and may block
	found  bool // it lay in a folder, and may be no log at all

	input     *input // nil unless open
	source    source
	unwrapper *format.Unwrapper // nil unless its records are in a logger's lines
	held      []content         // read ahead for detection
	reported  int64             // the bytes that progress has counted

	format    *format.Format // nil if the file has no record
	rank      int64          // see sequence
	stray     string         // why it was skipped
	key       redact.KeyID   // of a redacted trace
	redaction redact.Facts   // likewise
	segments  []*segment     // in order
}

func (f *file) close() {
	if f.input != nil {
		f.input.close()
	}
	f.input, f.source, f.held = nil, nil, nil
}

// A listing gathers the files that paths name.
type listing struct {
	files []*file
	seen  map[string]bool // by real path
	tally *tally
}

// listFiles expands folders, to any depth and in name order.
func listFiles(paths []string, t *tally) ([]*file, error) {
	if len(paths) == 0 {
		return nil, errors.New("no log given; name files or folders, or - for stdin")
	}
	l := listing{seen: map[string]bool{}, tally: t}
	for _, path := range paths {
		if path == "-" {
			l.add(&file{name: stdinName, stdin: true, stream: true})
			continue
		}
		info, err := os.Stat(path)
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", path, withoutPath(err))
		case info.IsDir():
			if err := l.addFolder(path); err != nil {
				return nil, err
			}
		default:
			l.add(&file{name: path, size: info.Size(), stream: !info.Mode().IsRegular()})
		}
	}
	return l.files, nil
}

func (l *listing) addFolder(root string) error {
	// The separator makes the walk enter a root that is a link.
	root += string(filepath.Separator)
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("%s: %w", path, withoutPath(err))
		}
		if path != root && strings.HasPrefix(entry.Name(), ".") {
			l.add(&file{name: path, stray: "hidden"})
			if entry.IsDir() {
				return fs.SkipDir
			}
		} else if !entry.IsDir() {
			info, err := os.Stat(path)
			switch {
			case err != nil && namedAsLog(path):
				return fmt.Errorf("%s: %w", path, withoutPath(err))
			case err != nil || !info.Mode().IsRegular():
				l.add(&file{name: path, stray: "not a regular file"})
			default:
				l.add(&file{name: path, size: info.Size(), found: true})
			}
		}
		return nil
	})
}

func (l *listing) add(f *file) {
	identity := "-"
	if !f.stdin {
		// A path that cannot be resolved stands for itself.
		identity = f.name
		if resolved, err := filepath.EvalSymlinks(identity); err == nil {
			identity = resolved
		}
		if absolute, err := filepath.Abs(identity); err == nil {
			identity = absolute
		}
	}
	if f.stray == "" {
		if l.seen[identity] {
			l.tally.notes[summary.Note{Text: "a file that was named twice was read once", Minor: true}] = struct{}{}
			return
		}
		l.seen[identity] = true
	}
	f.order = len(l.files)
	l.files = append(l.files, f)
}

// namedAsLog reports whether a file's name says that it is a log, as those of
// a.jsonl.gz and a.jsonl.1 do.
func namedAsLog(path string) bool {
	parts := strings.Split(strings.ToLower(filepath.Base(path)), ".")
	for i := len(parts) - 1; i > 0; i-- {
		switch part := parts[i]; {
		case part == "jsonl", part == "ndjson", part == "har":
			return true
		case part != "gz" && part != "zst" && part != "bz2" && part != "xz" && strings.Trim(part, "0123456789-") != "":
			return false
		}
	}
	return false
}
