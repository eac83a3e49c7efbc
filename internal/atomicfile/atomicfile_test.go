package atomicfile_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/atomicfile"
)

func TestAFileIsWrittenWholeOrNotAtAll(t *testing.T) {
	dir := t.TempDir()
	path, link := filepath.Join(dir, "out"), filepath.Join(dir, "link")
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o600))
	require.NoError(t, os.Link(path, link))
	write := func(failure error) (string, error) {
		err := atomicfile.Write(path, func(w io.Writer) error {
			_, err := w.Write(make([]byte, 1<<17))
			return errors.Join(err, failure)
		})
		content, _ := os.ReadFile(path)
		files, _ := os.ReadDir(dir)
		assert.Len(t, files, 2, "a temporary file was left")
		return string(content), err
	}

	content, err := write(io.ErrUnexpectedEOF)
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
	assert.Equal(t, "old", content)

	assert.True(t, atomicfile.Replaces(path, link))

	content, err = write(nil)
	assert.NoError(t, err)
	assert.Len(t, content, 1<<17)
}

func TestAFileMayHaveTheLongestName(t *testing.T) {
	path := filepath.Join(t.TempDir(), strings.Repeat("n", 255))
	require.NoError(t, atomicfile.Write(path, func(io.Writer) error { return nil }))
	assert.FileExists(t, path)
}

func TestAReadOnlyFileIsKept(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("root may write to any file")
	}
	path := filepath.Join(t.TempDir(), "out")
	require.NoError(t, os.WriteFile(path, nil, 0o400))
	assert.ErrorIs(t, atomicfile.Check(path), os.ErrPermission)
}
