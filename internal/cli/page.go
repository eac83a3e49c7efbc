package cli

import (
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
	page := view.Page{First: first, Summary: summary, Survey: survey, Files: log.Files(), Settings: log.Settings()}
	return o.write(cmd, inputs, page.Document().HTML)
}
