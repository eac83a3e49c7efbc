package view

import (
	"io"
	"strconv"
	"strings"
	"time"

	"encoding/json/jsontext"

	"github.com/cachecast/cachecast/billing"
	"github.com/cachecast/cachecast/internal/report"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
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

// CallsJSONL returns an observer that writes a JSON line for each counted call,
// with its usage in the shape of the Responses API.
func CallsJSONL(w io.Writer) func(*run.Call) error {
	var r row
	return func(c *run.Call) error {
		if !c.Counted {
			return nil
		}
		res, t := c.Result, &c.Result.Tokens
		r = r[:0].source(c.Request.Source)
		if c.Request.Origin != prompt.FromLog {
			r = r.raw(`,"added_by":`).json(c.Request.Origin.String())
		}
		if res.Outcome != sim.Replayed {
			r = r.raw(`,`).json(res.Outcome.String()).raw(`:`).json(res.Reason).raw("}\n")
		} else {
			r = r.raw(`,"time":"`).time(c.Request).raw(`","model":`).json(res.Model.Name).raw(`,"machine":`).int(res.Machine).
				raw(`,"cost_usd":{"input":`).usd(res.Cost.Input()).raw(`,"output":`).usd(res.Cost.Output).
				raw(`},"output_known":`).raw(strconv.FormatBool(res.OutputKnown)).
				raw(`,"usage":{"input_tokens":`).int(t.Input()).raw(`,"output_tokens":`).int(t.Output).
				raw(`,"total_tokens":`).int(t.Input() + t.Output).
				raw(`,"input_tokens_details":{"cached_tokens":`).int(t.Read).raw(`,"cache_write_tokens":`).int(t.Write30m + t.Write12h).
				raw(`,"cache_write_tokens_details":{"ttl_30m_tokens":`).int(t.Write30m).raw(`,"ttl_12h_tokens":`).int(t.Write12h).
				raw(`}},"output_tokens_details":{"reasoning_tokens":`).int(min(t.Output, int(c.Request.Response.Usage.Reasoning.N))).raw("}}}\n")
		}
		_, err := w.Write(r)
		return err
	}
}

const figureColumns = "input_tokens,cached_tokens,write_30m_tokens,write_12h_tokens,ordinary_tokens,input_usd,output_tokens,output_usd"

// CallsCSV returns an observer that writes a header, and a row for each counted
// call. Output that was not logged is an empty cell.
func CallsCSV(w io.Writer) func(*run.Call) error {
	r := row("file,line,origin,time,outcome,reason,model,machine," + figureColumns + "\n")
	return func(c *run.Call) error {
		if !c.Counted {
			return nil
		}
		res, t := c.Result, &c.Result.Tokens
		r = r.csv(c.Request.Source.File).raw(",").int(c.Request.Source.Line).raw(",").raw(c.Request.Origin.String()).raw(",").
			time(c.Request).raw(",").raw(res.Outcome.String()).raw(",").csv(res.Reason).raw(",")
		if res.Outcome != sim.Replayed {
			r = r.csv(c.Request.Options.Model).raw(",,,,,,,,,\n")
		} else {
			r = r.csv(res.Model.Name).raw(",").int(res.Machine).raw(",").
				ints(t.Input(), t.Read, t.Write30m, t.Write12h, t.Ordinary).usd(res.Cost.Input()).raw(",")
			if res.OutputKnown {
				r = r.ints(t.Output).usd(res.Cost.Output).raw("\n")
			} else {
				r = r.raw(",\n")
			}
		}
		_, err := w.Write(r)
		r = r[:0]
		return err
	}
}

// ints appends numbers, each followed by a comma.
func (r row) ints(numbers ...int) row {
	for _, n := range numbers {
		r = r.int(n).raw(",")
	}
	return r
}

// GroupsCSV writes a row for each of a summary's groups.
func GroupsCSV(w io.Writer, s *summary.Summary) error {
	var r row
	for _, name := range s.By {
		r = r.csv(name).raw(",")
	}
	r = r.raw(totalsColumns + "\n")
	for _, g := range s.Groups {
		if _, err := w.Write(r); err != nil {
			return err
		}
		r = r[:0]
		for _, value := range g.Values {
			r = r.csv(value).raw(",")
		}
		r = r.totals(g.Figures).raw("\n")
	}
	_, err := w.Write(r)
	return err
}

const totalsColumns = "replayed,rejected,left_out,output_unknown,hit_ratio," + figureColumns + ",input_without_cache_usd"

// totals appends the cells of totalsColumns.
func (r row) totals(f summary.Figures) row {
	r = r.ints(f.Requests.Replayed, f.Requests.Rejected, f.Requests.LeftOut, f.Requests.OutputUnknown)
	r = row(strconv.AppendFloat(r, f.HitRatio, 'f', 6, 64)).raw(",")
	r = r.ints(f.Tokens.Input, f.Tokens.Cached, f.Tokens.Write30m, f.Tokens.Write12h, f.Tokens.Ordinary)
	r = row(f.Cost.Input.Append(r)).raw(",")
	if f.Requests.OutputUnknown < f.Requests.Replayed {
		r = row(f.Cost.Output.Append(r.ints(f.Tokens.Output))).raw(",")
	} else {
		r = r.raw(",,")
	}
	return f.Cost.InputWithoutCache.Append(r)
}
