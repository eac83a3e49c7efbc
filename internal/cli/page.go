package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/view"
)

// printPage replays a log and writes its whole report, below first. A page names the
// kind of each change to a prompt only if the log was opened with KeepText.
func (c *command) printPage(log *run.Log, first report.Document, options explain.Options) error {
	page, err := view.NewPage(c.Context(), log, options)
	if err != nil {
		return err
	}
	page.First, page.Traffic = first, c.traffic()
	return c.print(result{doc: page.Document()})
}

// traffic returns the logs and settings of the command line, for the commands in a report.
func (c *command) traffic() view.Traffic {
	return view.Traffic{Paths: c.Flags().Args(), Settings: c.plan.Given.Text()}
}

// privateFolders returns what a page leaves out of the absolute paths of a command's
// arguments and other inputs. What remains is relative to the working folder, or else
// to the folder that the arguments share, where the page's commands then run.
func privateFolders(args, inputs []string) []string {
	const separator = string(filepath.Separator)
	shared := ""
	for _, path := range args {
		if !filepath.IsAbs(path) {
			continue
		}
		path = filepath.Clean(path)
		shared = cmp.Or(shared, filepath.Dir(path))
		for !strings.HasPrefix(path, shared+separator) && shared != filepath.Dir(shared) {
			shared = filepath.Dir(shared)
		}
	}
	working, _ := os.Getwd() // "" is passed over below
	var folders []string
	add := func(folder string) {
		isInside := func(outer string) bool { return strings.HasPrefix(folder+separator, outer) }
		if filepath.IsAbs(folder) && folder != filepath.Dir(folder) && !slices.ContainsFunc(folders, isInside) {
			folders = append(folders, folder+separator)
		}
	}
	add(working)
	add(shared)
	for _, path := range inputs {
		add(filepath.Dir(path))
	}
	return folders
}
