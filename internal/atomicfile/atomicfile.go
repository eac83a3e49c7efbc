// Package atomicfile writes an output file whole or not at all.
package atomicfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// Write gives fill a writer, and puts what it wrote at path if it succeeds. A device
// or pipe is written directly.
func Write(path string, fill func(io.Writer) error) error {
	if isStream(path) {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return cannotWrite(path, err)
		}
		return fillAndClose(path, file, fill)
	}
	file, target, err := createBeside(path)
	if err != nil {
		return err
	}
	defer discard(file.Name())
	if err := fillAndClose(path, file, fill); err != nil {
		return err
	}
	return cannotWrite(path, os.Rename(file.Name(), target))
}

// Check returns the error that Write would start with, so that it can be shown
// before any long work.
func Check(path string) error {
	if isStream(path) {
		return nil
	}
	file, _, err := createBeside(path)
	if err != nil {
		return err
	}
	defer discard(file.Name())
	return cannotWrite(path, file.Close())
}

// Replaces reports whether writing to path would change the file input, where "-" is
// the file that standard input comes from.
func Replaces(path, input string) bool {
	read, err := os.Stat(input)
	if input == "-" {
		read, err = os.Stdin.Stat()
	}
	if err != nil || !read.Mode().IsRegular() {
		return false
	}
	written, err := os.Stat(path)
	return err == nil && os.SameFile(read, written)
}

// Same reports whether two paths name one file, which need not exist yet.
func Same(a, b string) bool {
	same := func(a, b string) bool {
		first, errA := os.Stat(a)
		second, errB := os.Stat(b)
		return errA == nil && errB == nil && os.SameFile(first, second)
	}
	return same(a, b) || filepath.Base(a) == filepath.Base(b) && same(filepath.Dir(a), filepath.Dir(b))
}

// isStream reports whether path is to be added to and not replaced: a device, a
// pipe, or a name such as /dev/stdout for a file that the shell has opened.
func isStream(path string) bool {
	info, err := os.Stat(path)
	if err != nil || info.IsDir() {
		return false
	}
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if open, err := stream.Stat(); err == nil && os.SameFile(info, open) {
			return true
		}
	}
	return !info.Mode().IsRegular()
}

// unfinished holds the names of the temporary files that exist.
var unfinished = struct {
	sync.Mutex
	names map[string]bool
}{names: map[string]bool{}}

// Abandon removes the temporary files of all writes in progress. The process
// must exit next, since any later write blocks.
func Abandon() {
	unfinished.Lock()
	for name := range unfinished.names {
		_ = os.Remove(name) // nothing more can be done
	}
}

// createBeside opens a temporary file that can be renamed to target, the file
// that path leads to.
func createBeside(path string) (file *os.File, target string, err error) {
	target, mode := path, fs.FileMode(0o666) // less the umask
	if old, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
		info, err := old.Stat()
		err = errors.Join(err, old.Close())
		if err == nil {
			mode = info.Mode().Perm()
			target, err = filepath.EvalSymlinks(path)
		}
		if err != nil {
			return nil, "", cannotWrite(path, err)
		}
	} else if !errors.Is(err, fs.ErrNotExist) { // a rename would replace even a read-only file
		return nil, "", cannotWrite(path, err)
	}
	name := filepath.Join(filepath.Dir(target), ".cachecast-"+rand.Text())
	unfinished.Lock()
	defer unfinished.Unlock()
	file, err = os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err == nil {
		unfinished.names[name] = true
	}
	return file, target, cannotWrite(path, err)
}

func discard(temporary string) {
	unfinished.Lock()
	defer unfinished.Unlock()
	_ = os.Remove(temporary) // it is gone if it was renamed
	delete(unfinished.names, temporary)
}

func fillAndClose(path string, file *os.File, fill func(io.Writer) error) error {
	buffered := bufio.NewWriterSize(namedWriter{path, file}, 1<<16)
	err := fill(buffered)
	if err == nil {
		err = buffered.Flush()
	}
	return errors.Join(err, cannotWrite(path, file.Close()))
}

// A namedWriter puts the user's path in its errors.
type namedWriter struct {
	path string
	file *os.File
}

func (w namedWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	return n, cannotWrite(w.path, err)
}

// cannotWrite words an error, if there is one, without the temporary file's name.
func cannotWrite(path string, err error) error {
	if err == nil {
		return nil
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
