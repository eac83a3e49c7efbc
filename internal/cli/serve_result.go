package cli

import (
	"errors"
	"os/exec"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/serve"
	"github.com/cachecast/cachecast/internal/view"
	"github.com/cachecast/cachecast/scenarios"
	"github.com/cachecast/cachecast/summary"
)

// served is the outcome of the serve command, as JSON has it.
type served struct {
	serve.Result
	Passed    bool              `json:"passed"`
	Checks    []scenarios.Check `json:"checks,omitempty"`
	GateNotes []string          `json:"gate_notes,omitempty"`
}

// finish checks the assertions and prints the result. commandErr is how the
// wrapped command ended, if there was one.
func (r *serveRun) finish(commandErr error) error {
	exit, ran := errors.AsType[*exec.ExitError](commandErr)
	if commandErr != nil && !ran {
		return commandErr
	}
	end := served{Result: r.server.Result(), Passed: exit == nil}
	var verdicts []string
	var checks report.Document
	if exit != nil {
		verdicts = append(verdicts, "Failed: the command ended with "+exit.String()+".")
	}
	if err := r.lacksRequests(end.Summary); err != nil {
		return r.withoutResult(verdicts, err)
	}
	if r.scenario != nil {
		checked, err := r.scenario.Evaluate(scenarios.Outcome{Summary: end.Summary, Causes: end.Causes})
		if err != nil {
			return r.withoutResult(verdicts, err)
		}
		end.Passed, end.Checks = end.Passed && checked.Passed, checked.Checks
		if exit == nil || !checked.Passed {
			verdicts = append(verdicts, view.CheckVerdict(view.NewChecked(checked)))
		}
		checks, end.GateNotes = view.Gate(checked), checked.Notes
	}
	if len(verdicts) > 0 {
		checks = slices.Insert(checks, 0, report.Block(report.Lead(strings.Join(verdicts, " "))))
	}
	if r.toFile() || r.prints("json") {
		r.note(slices.Concat(view.Texts(view.Notes(end.Summary)), end.GateNotes, verdicts)...)
	}
	if err := r.print(result{value: end, doc: r.document(end.Explained, checks)}); err != nil || end.Passed {
		return err
	}
	return errFailed
}

// lacksRequests says why there is no result, or returns nil if there is one.
func (r *serveRun) lacksRequests(s *summary.Summary) error {
	if n := s.Requests; n.Replayed+n.Rejected+n.LeftOut+n.Uncounted == 0 {
		r.note(view.Texts(s.Notes)...)
		return errors.New("no request reached the server; does the client read OPENAI_BASE_URL?")
	}
	return s.Err()
}

// withoutResult ends a run that has no figures. That is an error if any were
// asked for, and the command's failure, which may be its cause, comes first.
func (r *serveRun) withoutResult(failures []string, why error) error {
	if len(failures) == 0 && (r.scenario != nil || r.output != "" || !r.prints("text")) {
		return why
	}
	r.note(append([]string{why.Error()}, failures...)...)
	if len(failures) > 0 {
		return errFailed
	}
	return nil
}

func (r *serveRun) document(e view.Explained, checks report.Document) report.Document {
	if r.prints("html") {
		return r.server.Page(checks)
	}
	return view.Served(checks, e, r.log)
}
