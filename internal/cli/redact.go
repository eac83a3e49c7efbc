package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cachecast/cachecast/internal/field"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/redact"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/textfile"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/internal/view"
	"github.com/cachecast/cachecast/prompt"
)

const keyVariable = "CACHECAST_REDACT_KEY"

func redactCommand() *cobra.Command {
	c := newCommand(&cobra.Command{
		Use:   "redact LOG... -o FILE",
		Short: "Shrink logs to a trace that holds no prompt text",
		Long: `Write a compact trace with the logs' sizes, times, settings and usage, and keyed
hashes in place of all text and ids. Every command reads it like a log.

The key is random and thrown away, unless --key-file or ` + keyVariable + `
supplies a secret. Traces made with one secret can be replayed together.`,
		Example: `  cachecast redact requests.jsonl -o traffic.redacted
  cachecast redact logs/ --keep-label route --key-file secret.txt -o host1.redacted
  cachecast replay host1.redacted host2.redacted --by route`,
		Args: needLogs,
	})
	var options redact.Options
	c.addOutput()
	keyFile := c.Flags().String("key-file", "", "take the secret from `FILE`")
	c.Flags().StringSliceVar(&options.Labels, "keep-label", nil, "keep the label `NAME` and its values as text; may be repeated")
	c.addSettings(plan.Reading, plan.Pricing)
	return c.runs(func(paths []string) (err error) {
		if c.toTerminal() {
			return errors.New("a redacted trace is binary; name a file with -o")
		}
		options.Key, err = redactionKey(*keyFile)
		if err != nil {
			return err
		}
		c.inputs = append(c.inputs, *keyFile)
		return c.withLog(run.Input{Paths: paths}, func(log *run.Log) error { return c.redact(log, options) })
	})
}

func (c *command) redact(log *run.Log, options redact.Options) error {
	if given := log.GivenSharedPrefixes(); len(given) > 0 {
		options.SharedPrefix = prompt.Known(given[0])
	}
	notes, err := scanForRedaction(c.Context(), log, &options)
	if err != nil {
		return err
	}
	c.note(append(view.Texts(log.Notes()), notes...)...)
	return c.write(func(w io.Writer) error {
		trace, err := redact.NewWriter(w, options)
		if err != nil {
			return err
		}
		if err := log.ScanParsed(c.Context(), trace.Add); err != nil {
			return err
		}
		return trace.Close()
	})
}

func redactionKey(path string) (*redact.Key, error) {
	secret, source := redact.RandomSecret(), path
	if path != "" {
		var err error
		secret, err = textfile.Read(path)
		if err != nil {
			return nil, err
		}
	} else if value, ok := os.LookupEnv(keyVariable); ok {
		secret, source = []byte(value), keyVariable
	}
	key, err := redact.NewKey(bytes.TrimSpace(secret))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return key, nil
}

// scanForRedaction finds the log's cuts and dropped lines, and checks that it has the labels to keep.
func scanForRedaction(ctx context.Context, log *run.Log, o *redact.Options) (notes []string, err error) {
	config := log.Plan().Engine
	repeats, unknown, labels := log.Facts().Requests, 0, map[string]bool{}
	err = log.Scan(ctx, func(r *prompt.Request) error {
		repeats--
		for _, label := range r.Labels {
			labels[label.Name] = true
		}
		if len(r.Input) == 0 && r.Instructions == nil || r.Detail() != prompt.Messages {
			return nil
		}
		if model, ok := config.Catalog.Find(r.Options.Model); ok {
			o.Cuts.Add(r, model)
		} else {
			unknown++
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, name := range o.Labels {
		if !labels[name] {
			return nil, field.Missing(name, slices.Sorted(maps.Keys(labels)))
		}
	}
	duplicates, invalid := log.Dropped()
	o.Dropped = redact.Dropped{Duplicates: duplicates + repeats, Invalid: invalid}
	if repeats > 0 {
		notes = append(notes, "dropped "+units.Plural(repeats, "line")+" that repeated a call")
	}
	if unknown > 0 {
		notes = append(notes, units.Plural(unknown, "request")+
			" to an unknown model will replay closely, not exactly; name the model now with --alias or --prices")
	}
	return notes, nil
}
