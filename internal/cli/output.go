package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/cachecast/cachecast/internal/atomicfile"
	"github.com/cachecast/cachecast/internal/explain"
	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/suggest"
	"github.com/cachecast/cachecast/internal/view"
	"github.com/cachecast/cachecast/summary"
)

// addOutput adds -o and, if there are formats, --format. The first is the default.
func (c *command) addOutput(formats ...string) {
	if len(formats) > 0 {
		c.format = formatValue{formats[0], formats}
		c.Flags().Var(&c.format, "format", "how to print the result, if -o's extension does not say")
		c.Flags().BoolVarP(&c.verbose, "verbose", "v", false, "also show the details that do not change the conclusion")
	}
	c.Flags().StringVarP(&c.output, "output", "o", "", "write the result to `FILE` instead of standard output")
}

// A formatValue is the flag --format.
type formatValue struct {
	name    string
	choices []string
}

// extensions are the endings of file names that differ from their format's name.
var extensions = map[string]string{"txt": "text", "md": "markdown", "xml": "junit"}

func (f *formatValue) String() string { return f.name }
func (f *formatValue) Type() string   { return strings.Join(f.choices, "|") }

func (f *formatValue) Set(text string) error {
	name := strings.ToLower(text)
	name = cmp.Or(extensions[name], name)
	if !slices.Contains(f.choices, name) {
		return errors.New(suggest.Hint(text, f.choices))
	}
	f.name = name
	return nil
}

// prints reports whether the result is to be in one of some formats.
func (c *command) prints(formats ...string) bool { return slices.Contains(formats, c.format.name) }

// toFile reports whether the result goes elsewhere than standard output.
func (c *command) toFile() bool { return c.output != "" && c.output != "-" }

// toTerminal reports whether the result goes to a terminal.
func (c *command) toTerminal() bool {
	_, ok := terminalWidth(c.OutOrStdout())
	return ok && !c.toFile()
}

// write gives fill the command's output. A file is written whole or not at all.
func (c *command) write(fill func(io.Writer) error) error {
	if c.toFile() {
		return atomicfile.Write(c.output, fill)
	}
	buffered := bufio.NewWriterSize(c.OutOrStdout(), 1<<16)
	if err := fill(buffered); err != nil {
		return err
	}
	return buffered.Flush()
}

// A result is a command's answer in each of its formats.
type result struct {
	value any                   // for json
	doc   report.Document       // for text, markdown and html
	rows  func(io.Writer) error // for any other
	// notes go to stderr with json and csv, which have no place for them.
	notes []summary.Note
	// log, if set, has its own report on a page, below doc.
	log *run.Log
}

// print writes a result in the chosen format.
func (c *command) print(r result) error {
	if c.prints("html") && r.log != nil {
		return c.printPage(r.log, r.doc, explain.Options{})
	}
	if c.prints("json", "csv") {
		c.note(view.Texts(r.notes)...)
	}
	return c.write(func(w io.Writer) error {
		switch c.format.name {
		case "text":
			return r.doc.Select(c.verbose).Text(w, c.terminal())
		case "markdown":
			return r.doc.Select(c.verbose).Markdown(w)
		case "html":
			return r.doc.HTML(w, privateFolders(c.Flags().Args(), c.inputs)...)
		case "json":
			return report.JSON(w, r.value)
		}
		return r.rows(w)
	})
}

// note writes notes to stderr.
func (c *command) note(notes ...string) {
	for _, note := range notes {
		fmt.Fprintln(c.ErrOrStderr(), "note:", report.OneLine(note))
	}
}

// terminal describes where text will be shown.
func (c *command) terminal() report.Terminal {
	if !c.toTerminal() {
		return report.Terminal{}
	}
	width, err := strconv.Atoi(os.Getenv("COLUMNS"))
	if err != nil {
		width, _ = terminalWidth(c.OutOrStdout())
	}
	return report.Terminal{Width: width, Color: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// terminalWidth returns the columns of w, if it is a terminal.
func terminalWidth(w io.Writer) (int, bool) {
	file, ok := w.(*os.File)
	if !ok {
		return 0, false
	}
	width, _, err := term.GetSize(int(file.Fd()))
	return width, err == nil
}
