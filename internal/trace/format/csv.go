package format

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cachecast/cachecast/internal/rawjson"
)

// titleLines is how many lines may stand above a header.
const titleLines = 20

// A Table gives the rows of a CSV file as records, with the header's names as
// their keys. So it serves any format that has flat rows.
type Table struct {
	rows    *csv.Reader
	above   int // lines above the header
	header  []string
	columns []column
	started bool
}

type column struct {
	key   []byte // as JSON, with its colon
	field field
}

// NewTable returns nil unless one of text's first lines is a header: one that
// names two fields of the envelope. rows reads from text.
func NewTable(text *bufio.Reader, rows io.Reader, fields *FieldMap) *Table {
	start, _ := text.Peek(text.Size()) // the next Read repeats an error
	if rawjson.KindOf(start) == rawjson.KindObject {
		return nil
	}
	above, offset := 0, 0
	for line := range bytes.Lines(start) {
		for _, comma := range ",;\t|" {
			header, _ := newCSV(bytes.NewReader(line), comma).Read()
			if columns := readHeader(header, fields); columns != nil {
				_, _ = text.Discard(offset + len(line)) // it has been peeked
				return &Table{rows: newCSV(rows, comma), above: above + 1, header: header, columns: columns}
			}
		}
		above, offset = above+1, offset+len(line)
		if above > titleLines {
			break
		}
	}
	return nil
}

func newCSV(text io.Reader, comma rune) *csv.Reader {
	r := csv.NewReader(text)
	r.Comma, r.FieldsPerRecord, r.ReuseRecord, r.TrimLeadingSpace = comma, -1, true, comma != '\t'
	return r
}

// readHeader returns the columns that cells name, or nil if they are no header.
func readHeader(cells []string, fields *FieldMap) (columns []column) {
	known := 0
	for _, cell := range cells {
		name := strings.TrimSpace(cell)
		f, mapped := fields.at(name)
		// A flattened log has columns such as usage.input_tokens.
		if outer, _, nested := strings.Cut(name, "."); nested && !mapped && lookUp([]byte(outer)).field.holdsFields() {
			name = name[strings.LastIndexByte(name, '.')+1:]
		}
		if folded := string(fold(nil, []byte(name))); !mapped && slices.Contains([]string{"input", "messages", "message"}, folded) {
			name, mapped = folded, true
		}
		if !mapped {
			f = lookUp([]byte(name)).field
		}
		if (mapped || f != noField) && !strings.ContainsAny(name, `{}":`) {
			known++
		}
		key, _ := jsontext.AppendQuote(nil, name) // it fails only after replacing invalid UTF-8
		columns = append(columns, column{append(key, ':'), f})
	}
	if known < 2 {
		return nil
	}
	return columns
}

// Next returns the next row, whose Data it appends to buffer. A row that cannot
// be read has a Fault. The error is io.EOF or that of the file.
func (t *Table) Next(buffer []byte) (r Record, extended []byte, err error) {
	cells, err := t.rows.Read()
	if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
		return Record{Line: t.above + syntax.StartLine, Fault: fmt.Errorf("invalid CSV: %w", syntax.Err)}, buffer, nil
	} else if err != nil {
		return r, buffer, err
	}
	line, _ := t.rows.FieldPos(0)
	r.Line = t.above + line
	r.Fault = t.check(cells)
	start, separator := len(buffer), byte('{')
	for i := 0; i < min(len(cells), len(t.columns)) && r.Fault == nil; i++ {
		buffer = append(append(buffer, separator), t.columns[i].key...)
		separator = ','
		buffer, err = t.appendCell(buffer, cells[i], t.columns[i].field)
		if err != nil {
			r.Fault = Misread{fmt.Errorf("%s %w", strings.TrimSpace(t.header[i]), err)}
		}
	}
	if r.Fault != nil {
		return r, buffer[:start], nil
	}
	buffer = append(buffer, '}')
	r.Data, r.First, t.started = slices.Clip(buffer[start:]), !t.started, true
	return r, buffer, nil
}

// check returns ErrNoCall for what a table has beside its rows: a blank line, a
// footnote, a total or the header again.
func (t *Table) check(cells []string) error {
	filled, first, last := 0, "", 0
	for i, cell := range cells {
		cell = strings.TrimSpace(cell)
		if cell == "" {
			continue
		}
		if filled == 0 {
			first = cell
		}
		filled, last = filled+1, i
	}
	switch {
	case filled < 2, slices.Equal(cells, t.header), strings.EqualFold(first, "total"), strings.EqualFold(first, "grand total"):
		return ErrNoCall
	case last >= len(t.columns), len(cells) < len(t.columns) && strings.Join(t.header[len(cells):], "") != "":
		return fmt.Errorf("the row has %d cells, and the header %d; want a cell for each column, in quotes if it holds %q",
			len(cells), len(t.columns), t.rows.Comma)
	}
	return nil
}

var (
	// noValues are how databases and data frames write an empty cell.
	noValues  = []string{"", "NULL", "null", `\N`, "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "None", "-"}
	thousands = regexp.MustCompile(`^[1-9]\d{0,2}([,. '’\x{a0}\x{202f}]\d{3})+([.,]0{1,2})?$`)
	decimal   = regexp.MustCompile(`^\d+,\d+$`)
	rounded   = regexp.MustCompile(`^\d([.,]\d{0,8})?E\+\d+$`)
)

// appendCell appends a cell as a JSON value.
func (t *Table) appendCell(dst []byte, cell string, f field) ([]byte, error) {
	value := strings.TrimSpace(cell)
	if isDigits(value) && (value[0] != '0' || len(value) == 1) && (t.started || f != timeField) {
		return append(dst, value...), nil
	}
	if len(value) <= len("NULL") && slices.Contains(noValues, value) {
		return append(dst, "null"...), nil
	}
	if f.isNumber() {
		var err error
		value, err = t.plainNumber(value, f)
		if err != nil {
			return dst, err
		}
	}
	if f == timeField && !t.started && isDayNumber(value) {
		return dst, fmt.Errorf("is %s, which looks like a spreadsheet's day number; format the column as yyyy-mm-dd hh:mm:ss", value)
	}
	if strings.EqualFold(value, "true") || strings.EqualFold(value, "false") {
		return append(dst, strings.ToLower(value)...), nil
	}
	if value[0]-'0' <= 9 && !strings.Contains(value, ":") {
		if n, err := rawjson.Skip([]byte(value)); err == nil && n == len(value) {
			return append(dst, value...), nil
		}
	}
	if f != noField {
		cell = value // other text may be a prompt, whose spaces count
	}
	dst, _ = jsontext.AppendQuote(dst, cell)
	return dst, nil
}

func isDigits(text string) bool {
	for i := range len(text) {
		if text[i]-'0' > 9 {
			return false
		}
	}
	return text != ""
}

// plainNumber undoes a spreadsheet's formatting. Where the comma is the decimal
// mark, spreadsheets separate cells with semicolons.
func (t *Table) plainNumber(value string, f field) (string, error) {
	decimalMark := "."
	if t.rows.Comma == ';' {
		decimalMark = ","
	}
	switch {
	case len(value) > len("1,000,000,000,000.00") || strings.Contains(value, ":"):
	case f.isTime() && rounded.MatchString(value):
		return "", fmt.Errorf("is %s, which a spreadsheet has rounded; save it with all its digits", value)
	case thousands.MatchString(value):
		groups := strings.FieldsFunc(value, func(c rune) bool { return c < '0' || c > '9' })
		if len(groups) == 2 && strings.Contains(value, decimalMark) {
			if !f.isCount() {
				return strings.Join(groups, "."), nil
			}
			if groups[1] == "000" {
				return "", fmt.Errorf("is %s, which is ambiguous; want %s or %s000", value, groups[0], groups[0])
			}
		}
		if len(groups[len(groups)-1]) < 3 {
			groups = groups[:len(groups)-1]
		}
		if f.isCount() || decimalMark == "." || !strings.Contains(value, ".") {
			return strings.Join(groups, ""), nil
		}
		return "", fmt.Errorf("is %s, which is ambiguous in a file with semicolons; want digits, and a decimal comma if any", value)
	case decimal.MatchString(value):
		return strings.Replace(value, ",", ".", 1), nil
	}
	return value, nil
}

// isDayNumber reports whether a log's first time is a date of the years 2020 to
// 2040 as spreadsheets count them, and so hardly seconds from its start.
func isDayNumber(value string) bool {
	days, err := strconv.ParseFloat(value, 64)
	return err == nil && 43_831 <= days && days < 51_136
}
