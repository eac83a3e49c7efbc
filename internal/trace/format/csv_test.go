package format_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCSVAsSpreadsheetsSaveIt(t *testing.T) {
	const header = "timestamp,model,input_tokens,cached_tokens,latency_s\n"
	for name, text := range map[string]string{
		"plain": header + "2026-12-01T09:00:00Z,m,13000,1024,1.5\n1796115605,m,900,,\n",
		"semicolons": "\ufeffsep=;\r\nCalls in December\r\n\r\nTime;Model;Input Tokens;Cached Tokens;Latency (s)\r\n" +
			"01.12.2026 09:00:00;m;13.000;1.024;1,5\r\n01.12.2026 09:00:05;m;900;;\r\nTotal;;13.900;1.024;\r\n",
		"thousands":      header + "2026-12-01 09:00:00, m, \"13,000\", \"1,024.00\", 1.500\n,,,,\n" + header + "2026-12-01 09:00:05,m,900.0,NULL,NaN",
		"tabs":           "ts\tmodel\tprompt_tokens\tcache_read_tokens\tlatency_ms\n1796115600\tm\t13000\t1024\t1500\n1796115605\tm\t900\t\\N\t\n(2 rows)\n",
		"a data frame":   ",ts,request.model,usage.input_tokens,usage.input_tokens_details.cached_tokens,latency_s\n0,1796115600,m,13000,1024,1.5\n1,1796115605,m,900,,\n",
		"returns as end": "ts,model,input_tokens,cached_tokens,latency_s\r1796115600,m,13000,1024,1.5\r1796115605,m,900,,\r",
	} {
		got := fromStdin(t, text, Options{})
		assert.Equal(t, []string{"0..1.5 m usage 13000/1024/?>?", "5..? m usage 900/?/?>?"}, got.briefs(), "%s: %s", name, got.err)
	}
}

func TestCSVWithBodiesAndOtherColumns(t *testing.T) {
	text := "Title\nSent,Team,Call\n1796115600,red,\"{\"\"model\"\":\"\"m\"\",\n\"\"input\"\":\"\"hi\"\"}\"\n1796115601,7,\"{\"\"input\"\":\"\"a\"\"}\"\n"
	got := fromStdin(t, text, Options{Fields: map[string]string{"timestamp": "Sent", "request": "Call", "label.team": "Team"}})
	require.Equal(t, []int{3, 5}, got.lines(), got.err)
	assertPrompt(t, `{"model":"m","input":"hi"}`, got.requests[0])
	assert.Equal(t, []string{"red", "7"}, []string{got.requests[0].Label("team"), got.requests[1].Label("team")})
}

func TestCSVThatIsRefused(t *testing.T) {
	const header = "timestamp,model,input_tokens\n"
	for text, want := range map[string]string{
		header + "1796115600,m,13,000\n":                                       "stdin:2: the row has 4 cells, and the header 3",
		header + "1796115600,\"m,1\n":                                          "stdin:2: invalid CSV",
		header + "1796115600,m,13.000\n":                                       "stdin:2: input_tokens is 13.000, which is ambiguous",
		header + "46357.375,m,1\n":                                             "a spreadsheet's day number",
		header + "1.79612E+12,m,1\n":                                           "which a spreadsheet has rounded",
		header + "12/1/2026 9:00,m,1\n":                                        "day or month may come first",
		"model,input\nm,1300\n":                                                "input is a number",
		"start_time,num_model_requests,model,input_tokens\n1796115600,3,m,9\n": "totals and no calls; record the calls with cachecast serve --upstream",
	} {
		assert.Contains(t, fromStdin(t, text, Options{}).err, want)
	}
	mixed := header + "11/30/2026 9:00,m,1\n12/1/2026 9:00,m,1\n"
	assert.Contains(t, fromStdin(t, mixed, Options{SkipInvalid: true}).err, "ambiguous", "skipping would lose the first 12 days of each month")
}

func TestRowsOfTotalsAreRefused(t *testing.T) {
	const want = "this row has totals and no calls; record the calls with cachecast serve --upstream"
	for _, column := range []string{"requests", "Request Count", "# Calls", "COUNT(*)", "usage.requests"} {
		for _, count := range []string{"2", "40.0", `"1,200"`} {
			text := "date,model," + column + ",input_tokens\n2026-12-03,m,1,900\n2026-12-04,m," + count + ",400000\n"
			assert.Contains(t, fromStdin(t, text, Options{SkipInvalid: true}).err, "stdin:3: "+want, text)
		}
	}
	for line, refused := range map[string]bool{
		`{"model":"m","calls":3,"input_tokens":900}`:                        true,
		`{"model":"m","usage":{"requests":3,"input_tokens":900}}`:           true,
		`{"model":"m","usage":{"requests":1,"input_tokens":900}}`:           false,
		`{"model":"m","count":3,"input_tokens":900,"response_id":"resp_1"}`: false,
		`{"model":"m","count":3,"input":"hi"}`:                              false,
		`{"requests":[{"model":"m","input_tokens":900}]}`:                   false,
	} {
		got := fromStdin(t, line, Options{})
		if refused {
			assert.Contains(t, got.err, want, line)
		} else {
			assert.Len(t, got.requests, 1, "%s: %s", line, got.err)
		}
	}
}

func TestAFalseInTheErrorColumnIsNoFailure(t *testing.T) {
	for want, cells := range map[string][]string{
		"":      {"f", "F", "no", "No", "N", "off", "FALSE", "0", "0.0", "None", "-", "<NA>", "[]"},
		"error": {"t", "yes", "Y", "TRUE", "1", "no quota"},
	} {
		for _, cell := range cells {
			got := fromStdin(t, "ts,model,input_tokens,error\n1796115600,m,900,"+cell+"\n", Options{})
			require.Len(t, got.requests, 1, got.err)
			assert.Equal(t, want, got.requests[0].Failure, cell)
		}
	}
}
