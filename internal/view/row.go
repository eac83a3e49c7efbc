package view

import (
	"encoding/json/jsontext"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
)

// A row is one line of output under construction. Rows are appended by hand,
// since there is one for each request and reflection would cost more than the replay.
type row []byte

func (r row) raw(s string) row { return append(r, s...) }
func (r row) int(n int) row    { return strconv.AppendInt(r, int64(n), 10) }

func (r row) usd(a billing.Amount) row { return a.Append(r) }

func (r row) time(request *prompt.Request) row {
	return request.Time.UTC().AppendFormat(r, time.RFC3339Nano)
}

func (r row) json(s string) row {
	start := len(r)
	r, _ = jsontext.AppendQuote(r, s) // it fails only after replacing invalid UTF-8
	if report.IsPlainASCII(s) {
		return r
	}
	return r[:start].raw(report.PrintableJSON(string(r[start:])))
}

// source opens an object with a file and a line.
func (r row) source(s prompt.Source) row {
	return r.raw(`{"file":`).json(s.File).raw(`,"line":`).int(s.Line)
}

// csv appends a cell that a spreadsheet takes as text, never as a formula, even
// if it trims spaces. Control characters are escaped, as in text.
func (r row) csv(s string) row {
	s = report.OneLine(s)
	if trimmed := strings.TrimSpace(s); trimmed != "" && strings.IndexByte("=+-@", trimmed[0]) >= 0 {
		s = "'" + s
	}
	if strings.ContainsAny(s, `",;`) {
		s = `"` + strings.ReplaceAll(s, `"`, `""`) + `"`
	}
	return r.raw(s)
}

// cells appends values as CSV, each followed by a comma. Nil is an empty cell.
func (r row) cells(values ...any) row {
	for _, value := range values {
		switch v := value.(type) {
		case string:
			r = r.csv(v)
		case int:
			r = r.int(v)
		case bool:
			r = strconv.AppendBool(r, v)
		case billing.Amount:
			r = v.Append(r)
		case summary.USD:
			r = v.Append(r)
		case *float64:
			if v != nil {
				r = strconv.AppendFloat(r, *v, 'f', -1, 64)
			}
		case nil:
		default:
			panic(fmt.Sprintf("view: a CSV cell cannot hold a %T", v))
		}
		r = r.raw(",")
	}
	return r
}

// end puts a line break in place of the last cell's comma.
func (r row) end() row { return r[:len(r)-1].raw("\n") }

func (r row) writeTo(w io.Writer) error {
	_, err := w.Write(r)
	return err
}
