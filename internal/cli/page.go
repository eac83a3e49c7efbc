package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/view"
)

// isPage reports whether the result is to be an HTML page. A page names the kind
// of each change to a prompt only if the log is opened with KeepText.
func (o *outputFlags) isPage() bool { return o.format == "html" }

// printAbout is print for a result about one log. On a page, the log's own
// report follows the result.
func (o *outputFlags) printAbout(cmd *cobra.Command, log *run.Log, inputs []string, value any, doc report.Document) error {
	if o.isPage() {
		return o.printPage(cmd, log, inputs, doc, explain.Options{})
	}
	return o.print(cmd, inputs, value, doc)
}

// printPage replays a log and writes its whole report, below first.
func (o *outputFlags) printPage(cmd *cobra.Command, log *run.Log, inputs []string, first report.Document, options explain.Options) error {
	survey := view.NewSurvey(explain.New(options))
	summary, err := log.Replay(cmd.Context(), survey.Observe)
	if err != nil {
		return err
	}
	causes := survey.Report()
	if err := explain.Verify(cmd.Context(), log, causes); err != nil {
		return err
	}
	traffic := view.Traffic{Paths: cmd.Flags().Args(), Settings: log.Plan().Given.Text()}
	page := view.Page{First: first, Summary: summary, Survey: survey, Report: causes, Traffic: traffic}
	return o.print(cmd, inputs, nil, page.Document())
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
