package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cachecast/cachecast/internal/atomicfile"
	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/suggest"
)

// outputFlags say in which format a command's result goes where.
type outputFlags struct {
	format  string
	formats []string
	path    string
	verbose bool
}

// addOutput gives cmd -o and, if there are formats, --format. The first is the default.
func addOutput(cmd *cobra.Command, formats ...string) *outputFlags {
	o := &outputFlags{formats: formats}
	cmd.PreRunE = o.prepare
	if len(formats) > 0 {
		o.format = formats[0]
		cmd.Flags().Var(o, "format", "how to print the result, if -o's extension does not say")
		cmd.Flags().BoolVarP(&o.verbose, "verbose", "v", false, "also show the details that do not change the conclusion")
	}
	cmd.Flags().StringVarP(&o.path, "output", "o", "", "write the result to `FILE` instead of standard output")
	return o
}

func (o *outputFlags) String() string { return o.format }
func (o *outputFlags) Type() string   { return strings.Join(o.formats, "|") }

func (o *outputFlags) Set(format string) error {
	name := strings.ToLower(format)
	name = cmp.Or(extensions[name], name)
	if !slices.Contains(o.formats, name) {
		return errors.New(suggest.Hint(format, o.formats))
	}
	o.format = name
	return nil
}

// extensions are the endings of file names that differ from their format's name.
var extensions = map[string]string{"txt": "text", "md": "markdown", "xml": "junit"}

// writtenFlags are the flags, of any command, that name a file to write.
var writtenFlags = []string{"emit", "save", "log", "output"}

// prepare picks the format, and finds what would stop a file from being written
// before the work rather than after it.
func (o *outputFlags) prepare(cmd *cobra.Command, args []string) error {
	if !cmd.Flags().Changed("format") {
		_ = o.Set(strings.TrimPrefix(filepath.Ext(o.path), ".")) // any other ending leaves the default
	}
	if !readsLogs(cmd) {
		args = nil
	}
	return checkWritten(cmd, args)
}

// checkWritten returns an error if a file that cmd is to write cannot be written, is one of inputs, or is named twice.
func checkWritten(cmd *cobra.Command, inputs []string) error {
	var earlier []*pflag.Flag
	for _, name := range writtenFlags {
		flag := cmd.Flags().Lookup(name)
		if flag == nil || !flag.Changed || flag.Value.String() == "-" {
			continue
		}
		if err := atomicfile.Check(flag.Value.String(), inputs); err != nil {
			return err
		}
		for _, other := range earlier {
			if atomicfile.Same(other.Value.String(), flag.Value.String()) {
				return fmt.Errorf("--%s and --%s name the same file", other.Name, name)
			}
		}
		earlier = append(earlier, flag)
	}
	return nil
}

// toFile reports whether the result goes elsewhere than standard output.
func (o *outputFlags) toFile() bool { return o.path != "" && o.path != "-" }

// write gives fill the command's output. A file is written whole or not at all,
// and never over one of inputs.
func (o *outputFlags) write(cmd *cobra.Command, inputs []string, fill func(io.Writer) error) error {
	if o.toFile() {
		return atomicfile.Write(o.path, inputs, fill)
	}
	buffered := bufio.NewWriterSize(cmd.OutOrStdout(), 1<<16)
	if err := fill(buffered); err != nil {
		return err
	}
	return buffered.Flush()
}

// print writes a result in the chosen format: value as JSON, or its document.
func (o *outputFlags) print(cmd *cobra.Command, inputs []string, value any, doc report.Document) error {
	return o.write(cmd, inputs, func(w io.Writer) error {
		switch o.format {
		case "json":
			return report.JSON(w, value)
		case "markdown":
			return doc.Select(o.verbose).Markdown(w)
		case "html":
			return doc.HTML(w, privateFolders(cmd.Flags().Args(), inputs)...)
		}
		return doc.Select(o.verbose).Text(w, o.terminal(cmd))
	})
}

// terminal describes where text will be shown.
func (o *outputFlags) terminal(cmd *cobra.Command) report.Terminal {
	width, ok := terminalWidth(cmd.OutOrStdout())
	if !ok || o.toFile() {
		return report.Terminal{}
	}
	if columns, err := strconv.Atoi(os.Getenv("COLUMNS")); err == nil {
		width = columns
	}
	return report.Terminal{Width: width, Color: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}
