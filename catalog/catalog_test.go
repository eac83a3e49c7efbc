package catalog_test

import (
	"cmp"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/catalog"
)

// usd is input, cached, 30m write, 12h write and output, in dollars a million.
type usd [5]float64

const none = -1

func day(date string) int64 {
	t, err := time.Parse(time.DateOnly, date)
	if err != nil {
		panic(err)
	}
	return t.UnixNano()
}

func find(t *testing.T, c *catalog.Catalog, name string) *catalog.Model {
	t.Helper()
	m, ok := c.Find(name)
	require.True(t, ok, name)
	return m
}

// assertRates checks a quote, at the latest prices unless it has a time.
func assertRates(t *testing.T, c *catalog.Catalog, name string, q catalog.Quote, want usd) {
	t.Helper()
	if q.At == 0 {
		q.At = catalog.Latest
	}
	var w [5]catalog.Rate
	for i, dollars := range want {
		w[i] = max(catalog.NoRate, catalog.Rate(math.Round(dollars*1e6)))
	}
	got, err := find(t, c, name).Rates(q)
	require.NoError(t, err)
	assert.Equal(t, catalog.Rates{Input: w[0], Read: w[1], Write30m: w[2], Write12h: w[3], Output: w[4]}, got, "%s %+v", name, q)
}

func TestRates(t *testing.T) {
	type q = catalog.Quote
	for _, tt := range []struct {
		name, model string
		quote       q
		want        usd
	}{
		{"standard", "gpt-6.1-sol", q{}, usd{2, 0.1, 2.5, 5, 10}},
		{"a computed 12h write", "gpt-6.3-astra", q{}, usd{8, 0.4, 10, 20, 40}},
		{"an unpublished 12h write", "gpt-5.6-cyber", q{Tier: catalog.Fast, Long: true}, usd{25, 2.5, 31.25, none, 150}},
		{"batch", "gpt-6-luna", q{Tier: catalog.Batch}, usd{0.05, 0.005, 0.0625, 0.125, 0.25}},
		{"a background window", "gpt-6.2-sol", q{Tier: catalog.Background8h}, usd{1.2, 0.06, 1.5, 3, 6}},
		{"long context", "gpt-6-sol", q{Long: true}, usd{4, 0.4, 5, 10, 15}},
		{"surcharges multiply", "gpt-5.6-sol", q{Tier: catalog.Fast, Long: true, Regional: true}, usd{17.6, 1.76, 22, 44, 66}},
		{"regional without long context", "gpt-5.4-mini", q{Long: true, Regional: true}, usd{0.825, 0.0825, 0.825, 0.825, 4.95}},
		{"no surcharge before gpt-5.4", "gpt-5.2", q{Long: true, Regional: true}, usd{1.75, 0.175, 1.75, 1.75, 14}},
		{"no cached price", "gpt-5.5-pro", q{}, usd{30, 30, 30, 30, 180}},
		{"no cached price on a tier", "gpt-4o", q{Tier: catalog.Batch}, usd{1.25, 1.25, 1.25, 1.25, 5}},
		{"a rounded list price", "gpt-5.4", q{Tier: catalog.Flex}, usd{1.25, 0.13, 1.25, 1.25, 7.5}},
		{"fast at 1.7x", "gpt-4o", q{Tier: catalog.Fast}, usd{4.25, 2.125, 4.25, 4.25, 17}},
		{"fast at 1.75x", "gpt-4.1", q{Tier: catalog.Fast}, usd{3.5, 0.875, 3.5, 3.5, 14}},
		{"fast at 1.8x", "gpt-5-mini", q{Tier: catalog.Fast}, usd{0.45, 0.045, 0.45, 0.45, 3.6}},
		{"fast at 2.5x", "gpt-5.5", q{Tier: catalog.Fast}, usd{12.5, 1.25, 12.5, 12.5, 75}},
		{"the last instant of an old price", "gpt-5.6-sol", q{At: day("2026-08-21") - 1}, usd{5, 0.5, 6.25, 12.5, 30}},
		{"the first instant of a new price", "gpt-5.6-sol", q{At: day("2026-08-21")}, usd{4, 0.4, 5, 10, 20}},
		{"tiers follow history", "gpt-5.6-luna", q{Tier: catalog.Flex, At: day("2026-07-29")}, usd{0.5, 0.05, 0.625, 1.25, 3}},
		{"listed tiers follow history", "o3", q{Tier: catalog.Batch, At: math.MinInt64}, usd{5, 5, 5, 5, 20}},
		{"undated ignores an announced rise", "gpt-6.2-astra", q{Tier: catalog.Ultrafast}, usd{24, 1.2, 30, 60, 120}},
		{"before the rise", "gpt-6.2-astra", q{Tier: catalog.Ultrafast, At: day("2027-03-01") - 1}, usd{24, 1.2, 30, 60, 120}},
		{"after the rise", "gpt-6.2-astra", q{Tier: catalog.Ultrafast, At: day("2027-03-01")}, usd{48, 2.4, 60, 120, 240}},
		{"a snapshot with its own row", "azure/gpt-4o-2024-05-13", q{Tier: catalog.Fast}, usd{8.75, 8.75, 8.75, 8.75, 26.25}},
	} {
		t.Run(tt.name, func(t *testing.T) { assertRates(t, catalog.Default(), tt.model, tt.quote, tt.want) })
	}
}

func TestUnpublishedTier(t *testing.T) {
	for name, tier := range map[string]catalog.Tier{
		"gpt-6.1-sol": catalog.Background8h, "gpt-6.3-astra": catalog.Ultrafast, "gpt-5.3-codex": catalog.Batch, "gpt-4o": catalog.Scale,
	} {
		_, err := find(t, catalog.Default(), name).Rates(catalog.Quote{Tier: tier, At: catalog.Latest})
		assert.EqualError(t, err, name+" has no published price on the "+tier.String()+" tier")
	}
}

func TestRatesDoNotAllocate(t *testing.T) {
	m := find(t, catalog.Default(), "gpt-5.6")
	assert.Zero(t, testing.AllocsPerRun(10, func() { _, _ = m.Rates(catalog.Quote{Long: true, Regional: true}) }))
}

func TestEveryRow(t *testing.T) {
	c := catalog.Default()
	generations := map[string]string{"gpt-daybreak-blue-latest": "gpt-5.6", "gpt-daybreak-red-latest": "gpt-5.6", "chat-latest": "gpt-5.5"}
	var keys []string
	for _, source := range c.Sources() {
		keys = append(keys, source.Key)
	}
	for _, m := range c.Models() {
		assert.Same(t, m, find(t, c, m.Name))
		assert.NotEmpty(t, m.Sources, m.Name)
		assert.Subset(t, keys, m.Sources, m.Name)
		assert.NotZero(t, m.Image, m.Name)
		// Names such as o3 have no version, and sort after those that do.
		name := cmp.Or(generations[m.Name], m.Name)
		from := func(version string) bool { return name >= "gpt-"+version && name < "gpt-a" }
		assert.Equal(t, from("5.6"), m.Cache.Breakpoints, m.Name)
		assert.Equal(t, from("5.6"), m.Cache.KeepsReasoning, m.Name)
		assert.Equal(t, from("6"), m.Cache.EffortUpdates, m.Name)
		assert.Equal(t, from("5.6"), m.Cache.LeadingWrite, m.Name)
		assert.Equal(t, from("6.2"), m.Cache.LeadingWriteAssumed, m.Name)
		assert.Equal(t, from("6.2"), m.Limits.NoFlex, m.Name)
		assert.Equal(t, from("6.2"), m.Cache.LateInstructions, m.Name)
		assert.Equal(t, from("5.4") && m.Name != "chat-latest", m.Regional, m.Name)
		assert.Equal(t, from("5.5"), m.Cache.Retention == catalog.ExtendedOnly, m.Name)
		for _, period := range m.Periods {
			if p := period.Tiers[catalog.Standard]; m.Cache.Breakpoints {
				assert.Equal(t, p.Input*5/4, p.Write30m, m.Name)
				assert.Contains(t, []catalog.Rate{p.Input * 5 / 2, catalog.NoRate}, p.Write12h, m.Name)
			}
		}
	}
	assert.Equal(t, "2026-12", c.Date())
}

// A new release of the SDK that names a new model fails this test until it has a row.
func TestEveryModelOfTheSDKIsPricedOrKnownNotToBe(t *testing.T) {
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-f", "{{.Dir}}", "github.com/openai/openai-go/v3/shared").Output()
	require.NoError(t, err)
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "shared.go"))
	require.NoError(t, err)
	var unpriced []string
	for _, match := range regexp.MustCompile(`(?m)^\s+(?:Chat|Responses)Model\w+ +\w* *= `+
		`"(.+)"`).FindAllStringSubmatch(string(source), -1) {
		if _, ok := catalog.Default().Find(match[1]); !ok {
			unpriced = append(unpriced, match[1])
		}
	}
	assert.ElementsMatch(t, []string{"gpt-5.1-mini", "gpt-rosalind-research", "gpt-6.2-astra-law"}, unpriced, "no price is published")
}

func TestParametersThatAPriceFileLeavesOut(t *testing.T) {
	c, err := catalog.Default().WithPrices("p.yaml", []byte(`models:
  fine: {like: gpt-5.5, cache: {interval: 128, hidden: 0}}
  shifted: {like: gpt-5.5, cache: {hidden: 1500}}
  new: {input: 1, cached: 0.1, output: 2, framing: gpt-5.1, cache: {breakpoints: true}}
  off: {like: gpt-6-sol, cache: {leading_write: false}, limits: {max_input: 9000}}`))
	require.NoError(t, err)
	assert.Zero(t, find(t, c, "fine").Cache.WriteInterval)
	assert.True(t, find(t, c, "new").Cache.LeadingWrite)
	assert.False(t, find(t, c, "off").Cache.LeadingWrite)
	assert.Equal(t, catalog.Limits{MaxInput: 9000, ChatTools: catalog.ChatToolsWithoutReasoning}, find(t, c, "off").Limits)
}

func TestOlderCaches(t *testing.T) {
	for name, want := range map[string]catalog.Cache{
		"gpt-5.5":       {Interval: 1024, Hidden: 512, WriteInterval: 2048, Retention: catalog.ExtendedOnly},
		"gpt-5.1-codex": {Interval: 128, Retention: catalog.ExtendedDefault},
		"gpt-4.1":       {Interval: 128, Retention: catalog.ExtendedDefault},
		"gpt-4.1-mini":  {Interval: 128, Retention: catalog.MemoryOnly},

		"gpt-4o-2024-05-13": {Interval: 128, Retention: catalog.MemoryOnly}, // reads, at no discount
		"gpt-4":             {Retention: catalog.MemoryOnly},
	} {
		assert.Equal(t, want, find(t, catalog.Default(), name).Cache, name)
	}
}

func TestComputedFigures(t *testing.T) {
	for name, want := range map[string]catalog.Computed{"gpt-6-sol": {Write12h: true}, "gpt-6.1-sol": {}, "gpt-5.6-cyber": {}} {
		assert.Equal(t, want, find(t, catalog.Default(), name).Period(catalog.Latest).Tiers[catalog.Standard].Computed, name)
	}
}

func TestFind(t *testing.T) {
	c := catalog.Default()
	for name, want := range map[string]string{
		"gpt-5.6":                   "gpt-5.6-sol",
		"OpenAI/GPT-5.6":            "gpt-5.6-sol",
		"azure/gpt-4o-2024-08-06":   "gpt-4o",
		"azure/eu/gpt-5.4":          "gpt-5.4",
		"openai/responses/gpt-5.4":  "gpt-5.4",
		"us.openai.gpt-5.6-sol":     "gpt-5.6-sol",
		"gpt-4o-mini-2024-07-18":    "gpt-4o-mini",
		"openai/gpt-4o-2024-05-13":  "gpt-4o-2024-05-13",
		"gpt-3.5-turbo-0125":        "gpt-3.5-turbo",
		"gpt-3.5-turbo-0613":        "gpt-3.5-turbo-0613",
		"gpt-4-1106-vision-preview": "gpt-4-vision-preview",
	} {
		assert.Equal(t, want, find(t, c, name).Name)
	}
	for _, name := range []string{"", "gpt-6", "gpt-6.2-cyber", "anthropic/claude-opus-5", "gpt-4o-2024-13-45", "ft:gpt-4o:acme",
		"-2024-08-06"} {
		_, ok := c.Find(name)
		assert.False(t, ok, name)
	}
}

func TestWithAlias(t *testing.T) {
	c, err := catalog.Default().WithAlias("Prod", "gpt-5.6")
	require.NoError(t, err)
	c, err = c.WithAlias("gpt-4o", "prod")
	require.NoError(t, err)
	sol := find(t, c, "gpt-5.6-sol")
	for _, name := range []string{"prod", "azure/PROD", "gpt-4o", "gpt-4o-2024-08-06"} {
		assert.Same(t, sol, find(t, c, name), name)
	}
	assert.Equal(t, []string{"gpt-4o", "gpt-5.6", "prod"}, c.Aliases(sol))
	assert.Equal(t, "gpt-4o", find(t, catalog.Default(), "gpt-4o").Name, "the original is unchanged")

	_, err = c.WithAlias("x", "gpt-6.1-sool")
	require.EqualError(t, err, `unknown model "gpt-6.1-sool"; did you mean gpt-6.1-sol?`)
	_, err = c.WithAlias(" ", "gpt-4o")
	assert.ErrorContains(t, err, "needs a name")
}

func TestParseTier(t *testing.T) {
	for name, want := range map[string]catalog.Tier{
		"": catalog.Standard, "auto": catalog.Standard, "default": catalog.Standard, "standard": catalog.Standard,
		"batch": catalog.Batch, "Flex": catalog.Flex, "priority": catalog.Fast, "fast": catalog.Fast,
		"ultrafast": catalog.Ultrafast, "scale": catalog.Scale,
	} {
		got, ok := catalog.ParseTier(name)
		assert.True(t, ok, name)
		assert.Equal(t, want, got, name)
	}
	_, ok := catalog.ParseTier("turbo")
	assert.False(t, ok)
}
