package view

import (
	"io"
	"strconv"

	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/summary"
)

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
				raw(`}},"output_tokens_details":{"reasoning_tokens":`).
				int(min(t.Output, int(c.Request.Response.Usage.Reasoning.N))).raw("}}}\n")
		}
		return r.writeTo(w)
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
		r = r.cells(c.Request.Source.File, c.Request.Source.Line, c.Request.Origin.String()).time(c.Request).raw(",").
			cells(res.Outcome.String(), res.Reason)
		if res.Outcome == sim.Replayed {
			r = r.cells(res.Model.Name, res.Machine, t.Input(), t.Read, t.Write30m, t.Write12h, t.Ordinary, res.Cost.Input())
		} else {
			r = r.cells(c.Request.Options.Model).raw(",,,,,,,")
		}
		if res.Outcome == sim.Replayed && res.OutputKnown {
			r = r.cells(t.Output, res.Cost.Output)
		} else {
			r = r.cells(nil, nil)
		}
		line := r.end()
		r = line[:0]
		return line.writeTo(w)
	}
}

// GroupsCSV writes a row for each of a summary's groups, which may be very many.
func GroupsCSV(w io.Writer, s *summary.Summary) error {
	r := row(nil).texts(s.By).raw(totalsColumns + "\n")
	for _, g := range s.Groups {
		if err := r.writeTo(w); err != nil {
			return err
		}
		r = r[:0].texts(g.Values).totals(g.Figures).end()
	}
	return r.writeTo(w)
}

func (r row) texts(values []string) row {
	for _, value := range values {
		r = r.cells(value)
	}
	return r
}

const totalsColumns = "replayed,rejected,left_out,output_unknown,hit_ratio," + figureColumns + ",input_without_cache_usd"

// totals appends the cells of totalsColumns.
func (r row) totals(f summary.Figures) row {
	r = r.cells(f.Requests.Replayed, f.Requests.Rejected, f.Requests.LeftOut, f.Requests.OutputUnknown)
	r = row(strconv.AppendFloat(r, f.HitRatio, 'f', 6, 64)).raw(",")
	r = r.cells(f.Tokens.Input, f.Tokens.Cached, f.Tokens.Write30m, f.Tokens.Write12h, f.Tokens.Ordinary, f.Cost.Input)
	if f.Requests.OutputUnknown == f.Requests.Replayed {
		return r.cells(nil, nil, f.Cost.InputWithoutCache)
	}
	return r.cells(f.Tokens.Output, f.Cost.Output, f.Cost.InputWithoutCache)
}
