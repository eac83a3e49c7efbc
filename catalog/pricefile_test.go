package catalog_test

import (
	"math"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/prompt"
)

func withRow(t *testing.T, row string) *catalog.Catalog {
	t.Helper()
	c, err := catalog.Default().WithPrices("p.yaml", []byte("models:\n  "+row))
	require.NoError(t, err)
	return c
}

func TestOverrides(t *testing.T) {
	type q = catalog.Quote
	july := day("2026-07-01")
	for _, tt := range []struct {
		name, row, model string
		quote            q
		want             usd
	}{
		{"cached and writes follow input", "gpt-6.1-sol: {input: 1}", "gpt-6.1-sol", q{}, usd{1, 0.05, 1.25, 2.5, 10}},
		{"a given column is kept", "gpt-6.1-sol: {input: 1, cached: 0.1, write_12h: 3}", "gpt-6.1-sol", q{}, usd{1, 0.1, 1.25, 3, 10}},
		{"a multiple follows", "gpt-6.1-sol: {input: 1}", "gpt-6.1-sol", q{Tier: catalog.Fast}, usd{2, 0.1, 2.5, 5, 20}},
		{"a listed tier follows", "gpt-5.4: {input: 1.25}", "gpt-5.4", q{Tier: catalog.Batch}, usd{0.625, 0.065, 0.625, 0.625, 7.5}},
		{"a given column holds on every date", "gpt-5.6: {input: 2}", "gpt-5.6-sol", q{At: july}, usd{2, 0.2, 2.5, 5, 30}},
		{"a tier keeps the history", "gpt-5.6: {tiers: {scale: 1}}", "gpt-5.6", q{Tier: catalog.Scale, At: july},
			usd{5, 0.5, 6.25, 12.5, 30}},
		{"a tier overrides an announced rise", "gpt-6.2-astra: {tiers: {ultrafast: 2}}", "gpt-6.2-astra",
			q{Tier: catalog.Ultrafast, At: day("2027-06-01")}, usd{16, 0.8, 20, 40, 80}},
		{"one column of a tier", "gpt-6-sol: {tiers: {flex: {output: 3}}}", "gpt-6-sol", q{Tier: catalog.Flex}, usd{1, 0.1, 1.25, 2.5, 3}},
		{"empty history", "gpt-5.6: {history: []}", "gpt-5.6", q{At: july}, usd{4, 0.4, 5, 10, 20}},
		{"between two changes", "gpt-6-sol: {history: [{before: 2026-05-01, input: 8}, {before: 2026/8/1, input: 4}]}", "gpt-6-sol",
			q{At: july}, usd{4, 0.4, 5, 10, 10}},
		{"an unpublished write", "gpt-5.6-cyber: {write_12h: 30}", "gpt-5.6-cyber", q{Tier: catalog.Batch},
			usd{6.25, 0.625, 7.8125, 15, 37.5}},
		{"a new model", "Acme: {like: gpt-6.1-sol, input: 4, output: 8, aliases: [a]}", "openai/a", q{Long: true}, usd{8, 0.4, 10, 20, 12}},
		{"like takes no history", "acme: {like: gpt-5.6}", "acme", q{At: july}, usd{4, 0.4, 5, 10, 20}},
		{"like sees earlier rows", "gpt-6-sol: {input: 1}\n  acme: {like: gpt-6-sol}", "acme", q{}, usd{1, 0.1, 1.25, 2.5, 10}},
		{"a gateway's own rate", "azure/gpt-4o: {input: 5}", "azure/gpt-4o-2024-08-06", q{}, usd{5, 2.5, 5, 5, 10}},
		{"leaves the model alone", "azure/gpt-4o: {input: 5}", "gpt-4o", q{}, usd{2.5, 1.25, 2.5, 2.5, 10}},
		{"gaining breakpoints", "x: {like: gpt-4o, cache: {breakpoints: true, interval: 0}}", "x", q{Tier: catalog.Batch},
			usd{1.25, 1.25, 1.5625, 3.125, 5}},
		{"free", "local: {like: gpt-6-sol, input: 0, output: 0}", "local", q{Tier: catalog.Fast}, usd{}},
	} {
		t.Run(tt.name, func(t *testing.T) { assertRates(t, withRow(t, tt.row), tt.model, tt.quote, tt.want) })
	}
	assertRates(t, catalog.Default(), "gpt-5.6", q{At: july}, usd{5, 0.5, 6.25, 12.5, 30})
}

func TestOverrideKeepsTheModel(t *testing.T) {
	c := withRow(t, "GPT-5.6: {input: 2, output: 9}")
	m, old := find(t, c, "gpt-5.6-sol"), find(t, catalog.Default(), "gpt-5.6")
	assert.Equal(t, catalog.Default().Names(), c.Names())
	assert.Equal(t, old.Cache, m.Cache)
	assert.Len(t, m.Periods, 1, "no old price is left")
	assert.Contains(t, m.Sources, "p.yaml")
	assert.Equal(t, catalog.Computed{Read: true, Write30m: true, Write12h: true}, m.Periods[0].Tiers[catalog.Standard].Computed)
}

var refusals = map[string]string{
	"gpt-4o: {inptu: 1}":                        `unknown key "inptu"; did you mean input?`,
	"gpt-4o: {input: -1}":                       `input is "-1"; want dollars for a million tokens`,
	"gpt-4o: {input: 2.5e-6}":                   "want dollars for a million tokens",
	"gpt-4o: {input: $2}":                       "such as 1.25",
	"gpt-4o: {input: .nan}":                     "want dollars",
	"gpt-4o: {input: 10001}":                    "want dollars",
	"gpt-4o: {input: 9000}":                     "a fast price comes to $15300",
	"gpt-4o: {input: none}":                     "only cached and write_12h can be none",
	"gpt-4o: {cached: 3}":                       "want at most the input price",
	"gpt-4o: {write_30m: 3}":                    "has no write fee",
	"gpt-4o: 2":                                 "want a mapping",
	"gpt-4o: {tiers: {flx: 0.5}}":               "did you mean flex?",
	"gpt-4o: {tiers: {flex: 0}}":                "want a multiple",
	"gpt-4o: {tiers: {flex: {input: 1}}}":       "want both input and output",
	"gpt-4o: {tiers: {fast: 2, priority: 3}}":   "already set",
	"gpt-4o: {tiers: {default: 2}}":             "beside tiers",
	"gpt-4o: {history: [{input: 1}]}":           "needs one date",
	"gpt-4o: {history: [{from: 7/8/2026}]}":     "want a date such as",
	"gpt-4o: {framing: x}":                      "want gpt-4o, o-series",
	"gpt-4o: {cache: {retention: 1h}}":          "want in_memory",
	"gpt-4o: {cache: {interval: 1}}":            "from 128",
	"gpt-4o: {cache: {hidden: 128}}":            "fewer tokens than interval",
	"gpt-4o: {cache: {breakpoints: true}}":      "not both",
	"gpt-4o: {image: {tile: -1}}":               "out of range",
	"gpt-4o: {aliases: [o3]}":                   "a model of its own",
	"gpt-6.1-sool: {input: 1}":                  "did you mean gpt-6.1-sol?",
	"acme: {input: 1, cached: 0.1, output: 2}":  "like: gpt-6.1-sol",
	"acme: {like: gpt-6.1-sool}":                "did you mean gpt-6.1-sol?",
	"{gpt-5.6: {input: 1}, gpt-5.6-sol: {}}":    "already set on line 2",
	"o3: {}\nversion: 2\nnew_in_version_2: yes": "the only version",

	"o3: {history: [{before: 2026-02-01}, {before: 2026-01-01}]}": "out of order",
}

func TestRefusals(t *testing.T) {
	for row, want := range refusals {
		_, err := catalog.Default().WithPrices("p.yaml", []byte("models:\n  "+row))
		require.ErrorContains(t, err, want, row)
		assert.Regexp(t, `^p\.yaml:[23]: `, err.Error())
	}
	_, err := catalog.Default().WithPrices("p.yaml", []byte("version: 1"))
	assert.ErrorContains(t, err, "p.yaml:1: no models")
}

func TestDocumentedExamples(t *testing.T) {
	page, err := os.ReadFile("../docs/model.md")
	require.NoError(t, err)
	examples := regexp.MustCompile("(?s)```yaml\r?\n(.*?)```").FindAllSubmatch(page, -1)
	require.NotEmpty(t, examples)
	for _, example := range examples {
		_, err := catalog.Default().WithPrices("example", example[1])
		assert.NoError(t, err)
	}
}

func FuzzWithPrices(f *testing.F) {
	for row := range refusals {
		f.Add([]byte("models:\n  " + row))
	}
	f.Add([]byte(`{"version": 1, "models": {"x": {"like": "gpt-5.6", "input": 2000, "history": [{"from": "2027-01-01", "input": 0}]}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := catalog.Default().WithPrices("f", data)
		if err != nil {
			require.Regexp(t, `^f:\d+: `, err.Error())
			return
		}
		for _, m := range c.Models() {
			for _, period := range m.Periods {
				for tier := range period.Tiers {
					r, err := m.Rates(catalog.Quote{Tier: catalog.Tier(tier), Long: true, Regional: true, At: period.From})
					low, high := min(r.Input, r.Read, r.Write30m, r.Output), max(r.Input, r.Read, r.Write30m, r.Write12h, r.Output)
					if err != nil && tier == 0 || low < 0 || high > math.MaxInt64/(2*prompt.MaxTokens) {
						t.Fatalf("%s: %+v, %v", m.Name, r, err)
					}
				}
			}
		}
	})
}
