package scenarios

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed *.yaml
var shipped embed.FS

const extension = ".yaml"

// Shipped returns the names of the built-in scenarios, sorted.
func Shipped() []string {
	names, _ := fs.Glob(shipped, "*"+extension) // the pattern is valid
	for i := range names {
		names[i] = strings.TrimSuffix(names[i], extension)
	}
	slices.Sort(names)
	return names
}

// ShippedText returns the file of a built-in scenario.
func ShippedText(name string) ([]byte, error) {
	text, err := shipped.ReadFile(name + extension)
	if err != nil {
		return nil, unknown("built-in scenario", name, Shipped())
	}
	return text, nil
}

// LoadShipped returns built-in scenarios by name.
func LoadShipped(names ...string) ([]*Scenario, error) {
	all := make([]*Scenario, len(names))
	for i, name := range names {
		text, err := ShippedText(name)
		if err == nil {
			all[i], err = Parse(name+extension, text)
		}
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// IsFile reports whether a path is named as scenario files are: .yaml or .yml.
func IsFile(path string) bool {
	return slices.Contains([]string{extension, ".yml"}, strings.ToLower(filepath.Ext(path)))
}

// LoadFolder loads the scenario files in a folder and below it, in order of
// path. It passes over hidden names, and the price files that its scenarios use.
// A folder with no scenario is an error.
func LoadFolder(folder string) ([]*Scenario, error) {
	paths, err := listFiles(folder)
	if err != nil {
		return nil, err
	}
	var all []*Scenario
	used, errs := map[string]bool{}, make([]error, len(paths))
	for i, path := range paths {
		var s *Scenario
		s, errs[i] = Load(path)
		if errs[i] == nil {
			all = append(all, s)
			for _, file := range s.files() {
				used[file] = true
			}
		}
	}
	for i, path := range paths {
		if errs[i] != nil && !used[path] {
			return nil, errs[i]
		}
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("%s: the folder has no scenario (.yaml or .yml)", folder)
	}
	return all, nil
}

func listFiles(folder string) (paths []string, err error) {
	// Unlike filepath.WalkDir, this enters a folder that is given by a link.
	err = fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		switch hidden := path != "." && strings.HasPrefix(filepath.Base(path), "."); {
		case err != nil:
			return fmt.Errorf("%s: %w", folder, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir() && IsFile(path):
			paths = append(paths, filepath.Join(folder, path))
		}
		return nil
	})
	return paths, err
}
