package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cachecast/cachecast/internal/strictyaml"
	"github.com/cachecast/cachecast/internal/textfile"
	"github.com/cachecast/cachecast/internal/workload"
)

func generateCommand() *cobra.Command {
	c := newCommand(&cobra.Command{
		Use:   "generate KIND",
		Short: "Write a made-up log, to try things before you have traffic",
		Long: `Write a log of made-up traffic, with text of exact token lengths.

KIND sets the defaults: ` + strings.Join(workload.Kinds(), ", ") + `. In plain, nothing is random.
A value marked ~ may be a distribution: 'uniform(100,400)', 'lognormal(300,0.5)' (median
and sigma) or 'exponential(30s)'. The same flags and seed give the same bytes.`,
		Example: `  cachecast generate agent --requests 500 -o agent.jsonl
  cachecast generate judge --system 4000 --user 'uniform(200,900)' | cachecast replay -
  cachecast generate chat --arrivals weekly --rate 20/h --duration 7d -o week.jsonl
  cachecast generate rag --duration 2h --event at=1h,version=2 -o deploy.jsonl
  cachecast generate --workload traffic.yaml --seed 7 -o mixed.jsonl`,
		ValidArgs: workload.Kinds(),
	})
	c.addOutput()
	flags := c.Flags()
	file := flags.String("workload", "", "read the workload from a YAML `FILE`; flags override it")
	events := flags.StringArray("event", nil, "a `CHANGE` from a time or request on, such as at=2h,version=2; may be repeated")
	var given [][2]string
	for _, field := range workload.Fields() {
		if field.Name == "kind" {
			continue
		}
		flag := flags.VarPF(workloadValue{field, &given}, flagName(field.Name), "", field.Help)
		if field.Switch() {
			flag.NoOptDefVal = "true"
		}
	}
	return c.runs(func(args []string) error {
		if len(args) > 1 || len(args) == 0 && *file == "" {
			return fmt.Errorf("generate needs one KIND (%s), or --workload FILE", strings.Join(workload.Kinds(), ", "))
		}
		for _, kind := range args {
			given = append(given, [2]string{"kind", kind})
		}
		spec, err := readWorkload(*file, given, *events)
		if err := cmp.Or(err, c.addInputs(*file)); err != nil {
			return err
		}
		return c.write(func(w io.Writer) error { return spec.WriteLog(c.Context(), w) })
	})
}

// readWorkload returns a file's workload, if there is a file, under some fields and events.
func readWorkload(file string, fields [][2]string, events []string) (spec workload.Spec, err error) {
	if file != "" {
		data, err := textfile.Read(file)
		if err != nil {
			return spec, err
		}
		if err := strictyaml.Unmarshal(file, data, &spec); err != nil {
			return spec, err
		}
	}
	for _, field := range fields {
		if err := spec.Set(field[0], field[1]); err != nil {
			return spec, err
		}
	}
	for _, event := range events {
		if err := spec.AddEvent(event); err != nil {
			return spec, fmt.Errorf("--event: %w", err)
		}
	}
	return spec, spec.Check()
}

// A workloadValue is a workload's field as a flag.
type workloadValue struct {
	field workload.Field
	given *[][2]string // names and values, in the order of the flags
}

func (v workloadValue) String() string { return "" }

func (v workloadValue) Set(value string) error {
	*v.given = append(*v.given, [2]string{v.field.Name, value})
	return errors.Unwrap(new(workload.Spec).Set(v.field.Name, value)) // what would work; flagError adds the flag
}

func (v workloadValue) Type() string {
	if v.field.Switch() {
		return "bool"
	}
	return v.field.Value
}
