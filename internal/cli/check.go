package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/view"
	"github.com/cachecast/cachecast/replay"
	"github.com/cachecast/cachecast/scenarios"
)

// checkRun is one use of the check command.
type checkRun struct {
	*command
	gate  *gateFlags
	tries []string

	builtIn, list, schema bool
	show                  string
}

func checkCommand() *cobra.Command {
	c := newCommand(&cobra.Command{
		Use:   "check SCENARIO... | LOG... --assert CONDITION",
		Short: "Check assertions on the cache, and fail if one does not hold",
		Long: `Run scenario files, or folders of them, and print each assertion with its actual
values. With --assert or --against, the arguments are logs instead. The exit code is
1 if an assertion fails, and 2 if the check could not be made.

With --built-in, they are names from --list, and none means all. Settings given as
flags replace a scenario's base settings.`,
		Example: `  cachecast check cache.yaml
  cachecast check requests.jsonl --assert 'baseline.hit_ratio >= 0.8'
  cachecast check requests.jsonl --try name=long,ttl=12h \
    --assert 'baseline.cost_usd.input <= long.cost_usd.input'
  cachecast check requests.jsonl --against main.json --tolerance 2%
  cachecast check scenarios --format junit -o results.xml
  cachecast check --built-in judge agent
  cachecast check --show judge > cache.yaml`,
	})
	c.addOutput("text", "json", "junit", "markdown", "html")
	run, flags := &checkRun{command: c, gate: c.addGate()}, c.Flags()
	flags.StringArrayVar(&run.tries, "try", nil, "a variant of the logs for assertions to read, as `name=NAME,SETTING=VALUE,...`")
	flags.BoolVar(&run.builtIn, "built-in", false, "run the built-in scenarios that are named, or all of them")
	flags.BoolVar(&run.list, "list", false, "list the built-in scenarios")
	flags.StringVar(&run.show, "show", "", "print the built-in scenario `NAME`, to start from")
	flags.BoolVar(&run.schema, "schema", false, "print the JSON Schema of scenario files, for editors")
	c.addSettings()
	c.ValidArgsFunction = func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		if run.builtIn {
			return scenarios.Shipped(), cobra.ShellCompDirectiveNoFileComp
		}
		return nil, cobra.ShellCompDirectiveDefault
	}
	return c.runs(func(args []string) error {
		switch {
		case !run.list && !run.schema && !flags.Changed("show"):
			return run.check(args)
		case len(args) > 0 || run.gate.given():
			return errors.New("--list, --show and --schema check nothing, so they take no file or assertion")
		case flags.Changed("format"):
			return errors.New("--list, --show and --schema have one format each, so they take no --format")
		}
		return c.write(run.describe)
	})
}

// describe prints what the binary holds.
func (r *checkRun) describe(w io.Writer) error {
	switch {
	case r.schema:
		return report.JSON(w, scenarios.JSONSchema())
	case r.list:
		all, err := scenarios.LoadShipped(scenarios.Shipped()...)
		if err != nil {
			return err
		}
		return view.ScenarioList(all).Text(w, r.terminal())
	}
	text, err := scenarios.ShippedText(r.show)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}

func (r *checkRun) check(args []string) error {
	switch {
	case r.builtIn && r.gate.given():
		return errors.New("--assert and --against are for logs, not for --built-in scenarios")
	case r.builtIn && len(args) == 0:
		args = scenarios.Shipped()
	case len(args) == 0:
		return errors.New("nothing to check; want scenario files or folders, --built-in, or logs and --assert (see cachecast check --help)")
	}
	prepare := r.fromFiles
	if r.gate.given() {
		prepare = r.fromFlags
	}
	all, err := prepare(args, replay.Settings(r.plan.Given.Text()))
	if err != nil {
		return err
	}
	results, err := r.run(all)
	if err != nil {
		return err
	}
	for _, result := range results {
		r.inputs = append(r.inputs, result.Inputs...)
	}
	if err := r.addInputs(r.gate.against); err != nil {
		return err
	}
	return r.report(view.NewChecked(results...))
}

func (r *checkRun) run(all []*scenarios.Scenario) ([]*scenarios.Result, error) {
	if len(all) > 1 {
		return scenarios.RunAll(r.Context(), all...)
	}
	reading := r.newProgress("reading")
	defer reading.clear()
	all[0].Progress = r.newProgress("replaying").update
	result, err := all[0].RunWith(r.Context(), replay.Input{Stdin: r.InOrStdin(), Progress: reading.update})
	return []*scenarios.Result{result}, err
}

func (r *checkRun) report(checked view.Checked) error {
	junit := func(w io.Writer) error { return view.JUnit(w, checked) }
	if err := r.print(result{value: checked, doc: view.Check(checked, r.verbose), rows: junit}); err != nil {
		return err
	}
	if r.toFile() || r.prints("junit") {
		r.note(view.CheckVerdict(checked))
	}
	if !checked.Passed {
		return errFailed
	}
	return nil
}

// fromFlags returns the one scenario that the command line describes.
func (r *checkRun) fromFlags(logs []string, settings replay.Settings) ([]*scenarios.Scenario, error) {
	if i := slices.IndexFunc(logs, scenarios.IsFile); i >= 0 {
		return nil, fmt.Errorf("--assert and --against are for logs, and %s is a scenario; "+
			"put assertions in the file, and check a log against a summary by itself", logs[i])
	}
	variants := make([]replay.Variant, len(r.tries))
	for i, text := range r.tries {
		var err error
		variants[i], err = replay.ParseVariant(text)
		if err != nil {
			return nil, fmt.Errorf("--try: %w", err)
		}
	}
	s, err := r.gate.scenario(settings, variants...)
	if err != nil {
		return nil, err
	}
	s.Logs = logs
	return []*scenarios.Scenario{s}, nil
}

// fromFiles returns the scenarios that the arguments name, under the command's flags.
func (r *checkRun) fromFiles(args []string, settings replay.Settings) ([]*scenarios.Scenario, error) {
	flags := r.Flags()
	if len(r.tries) > 0 || flags.Changed("tolerance") {
		return nil, errors.New("--try and --tolerance are for logs, with --assert or --against")
	}
	var all []*scenarios.Scenario
	for _, arg := range args {
		found, err := r.find(arg)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	for _, s := range all {
		s.Settings = s.Settings.With(settings)
		if flags.Changed("allow-rejected") {
			s.Allow.Rejected = r.gate.allow.Rejected
		}
		if flags.Changed("allow-left-out") {
			s.Allow.LeftOut = r.gate.allow.LeftOut
		}
		if err := s.Validate(); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// find returns the scenarios that an argument names.
func (r *checkRun) find(arg string) ([]*scenarios.Scenario, error) {
	if r.builtIn {
		return scenarios.LoadShipped(arg)
	}
	info, err := os.Stat(arg)
	switch {
	case arg == "-", err == nil && !info.IsDir() && !scenarios.IsFile(arg):
		return nil, fmt.Errorf("%s is not a scenario (.yaml or .yml); "+
			"to check a log, add --assert 'baseline.hit_ratio >= 0.8' or --against FILE", arg)
	case err == nil && info.IsDir():
		return scenarios.LoadFolder(arg)
	case !errors.Is(err, fs.ErrNotExist):
		s, err := scenarios.Load(arg)
		return []*scenarios.Scenario{s}, err
	}
	// A missing file is a mistake, and must not pass as a built-in one of the same name.
	name := strings.TrimSuffix(filepath.Base(arg), ".yaml")
	if !slices.Contains(scenarios.Shipped(), name) {
		name = ""
	}
	command := strings.TrimSpace("cachecast check --built-in " + name)
	return nil, fmt.Errorf("%s: no such file or folder; for the scenarios in the binary, run %s", arg, command)
}
