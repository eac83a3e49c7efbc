package cli_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"gonum.org/v1/gonum/floats"

	"github.com/cachecast/cachecast/internal/units"
)

// startBrowser starts a headless Chromium that can look up no host.
func startBrowser(t *testing.T) context.Context {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		// chromedp adds --no-sandbox for root alone.
		options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.StartTimeout(2*time.Minute),
			chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))
		allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
		browser, closeBrowser := chromedp.NewContext(allocator)
		t.Cleanup(func() { closeBrowser(); stop() })
		require.NoError(t, chromedp.Do(browser))
		return browser
	}
	t.Skip("the HTML report is not tested: there is no chromium on PATH")
	return nil
}

// A tab shows one page.
type tab struct {
	*testing.T
	ctx context.Context
}

// openPage shows a command's page. The test fails if the page ever writes to the
// console, throws, or asks for anything but itself.
func openPage(browser context.Context, t *testing.T, args ...string) tab {
	path := filepath.Join(t.TempDir(), "report.html")
	outputOf(t, append(args, "--format", "html", "-o", path)...)

	var mutex sync.Mutex
	var complaints, requests []string
	ctx, closeTab := chromedp.NewContext(browser, chromedp.WithListener(func(event any) {
		mutex.Lock()
		defer mutex.Unlock()
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			if !strings.HasPrefix(e.Request.URL, "data:") {
				requests = append(requests, filepath.Base(e.Request.URL))
			}
		case *runtime.EventConsoleAPICalled, *runtime.EventExceptionThrown, *cdplog.EventEntryAdded:
			text, _ := json.Marshal(e)
			complaints = append(complaints, string(text))
		}
	}))
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	t.Cleanup(func() {
		closeTab()
		cancel()
		mutex.Lock()
		defer mutex.Unlock()
		assert.Empty(t, complaints)
		assert.Equal(t, []string{"report.html"}, requests)
	})
	require.NoError(t, chromedp.Do(ctx, chromedp.EmulateViewport(1200, 800), chromedp.Navigate("file://"+filepath.ToSlash(path))))
	page := tab{t, ctx}
	script, err := os.ReadFile("testdata/page_probe.js")
	require.NoError(t, err)
	page.eval(string(script) + ";0")
	return page
}

// eval returns the value of an expression, or of its promise.
func (p tab) eval(format string, args ...any) gjson.Result {
	p.Helper()
	if len(args) > 0 {
		format = fmt.Sprintf(format, args...)
	}
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[[]byte](format, chromedp.EvalAwaitPromise))
	require.NoError(p, err)
	return gjson.ParseBytes(value)
}

func (p tab) emulate(media, scheme string) {
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Media: media, Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	require.NoError(p, err)
	p.eval("probe.settle()")
}

func (p tab) assertDrawnAtAnyWidth() {
	for _, width := range []int64{1200, 390, 360} {
		require.NoError(p, chromedp.Do(p.ctx, chromedp.EmulateViewport(width, 800)))
		p.eval("probe.settle()")
		assert.LessOrEqual(p, p.eval("document.documentElement.scrollWidth").Int(), width)
		assert.Empty(p, texts(p.eval("probe.cut()")), "cut at a width of %d", width)
	}
	assert.Empty(p, texts(p.eval("probe.undrawn()")))
}

func texts(list gjson.Result) (all []string) {
	for _, item := range list.Array() {
		all = append(all, item.String())
	}
	return all
}

func numbers(list gjson.Result) (all []float64) {
	for _, item := range list.Array() {
		all = append(all, item.Float())
	}
	return all
}

// eachMinute sums a field of a replay's lines for each minute of one hour.
func eachMinute(calls []byte, field string) []float64 {
	sums := make([]float64, 60)
	for line := range bytes.Lines(calls) {
		call := gjson.ParseBytes(line)
		sums[call.Get("time").Time().Minute()] += call.Get(field).Float()
	}
	return sums
}

func assertSameNumbers(t *testing.T, want []float64, got gjson.Result) {
	t.Helper()
	require.NotEmpty(t, want)
	require.Len(t, got.Array(), len(want))
	assert.InDeltaSlice(t, want, numbers(got), 1e-6)
}

func TestPageInABrowser(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts a browser")
	}
	t.Parallel()
	browser, log := startBrowser(t), pageLog(t, 80, 3)

	t.Run("replay shows the figures of its JSON", func(t *testing.T) {
		want, page := gjson.ParseBytes(outputOf(t, "replay", log, "--format", "json")), openPage(browser, t, "replay", log)
		ratio, cost := units.Percent(want.Get("hit_ratio").Float()), units.USD(want.Get("cost_usd.total").Float())
		assert.Contains(t, page.eval("probe.texts('main h1, main h2')[0]").String(), "Hit ratio "+ratio+", cost "+cost+" as logged.")
		assert.Equal(t, []string{ratio, cost}, texts(page.eval("probe.texts('.figure')"))[:2])
		assert.Equal(t, []string{"Causes", "Content", "Bill", "Reuse", "Load", "Prefixes", "Logged usage", "Assumptions"}, texts(page.eval("probe.texts('h2')")))
		assert.Subset(t, texts(page.eval("probe.texts('h3')")), []string{
			"By model", "By key", "By route", "By machine", "Most valuable", "Most wasteful", "Time since the prefix was last sent",
			"Requests a minute on the busiest prefix", "Hit ratio, logged and forecast", "The model",
		})
		calls := outputOf(t, "replay", log, "--format", "jsonl")
		input, read := eachMinute(calls, "usage.input_tokens"), eachMinute(calls, "usage.input_tokens_details.cached_tokens")
		assertSameNumbers(t, read, page.eval("probe.series('Input tokens', 'Cache reads')"))
		assertSameNumbers(t, eachMinute(calls, "usage.input_tokens_details.cache_write_tokens"), page.eval("probe.series('Input tokens', 'Writes, 30m')"))
		assertSameNumbers(t, eachMinute(calls, "cost_usd.output"), page.eval("probe.series('Cost', 'Output')"))
		assertSameNumbers(t, floats.DivTo(read, read, input), page.eval("probe.series('Hit ratio', 'Hit ratio')"))
		for _, by := range []string{"model", "key", "route"} {
			groups := gjson.GetBytes(outputOf(t, "replay", log, "--by", by, "--format", "json"), "groups")
			assertSameNumbers(t, numbers(groups.Get("#.cost_usd.total")), page.eval("probe.values('By %s', 'cost')", by))
		}
		page.assertDrawnAtAnyWidth()
	})

	t.Run("explain shows the causes of its JSON", func(t *testing.T) {
		want, page := gjson.GetBytes(outputOf(t, "explain", log, "--format", "json"), "findings"), openPage(browser, t, "explain", log, "--show-text")
		assert.Equal(t, texts(want.Get("#.cause")), texts(page.eval("probe.column('Causes', 'cause')")))
		assertSameNumbers(t, numbers(want.Get("#.avoidable_usd")), page.eval("probe.values('Causes', 'avoidable')"))
		page.assertDrawnAtAnyWidth()
	})

	t.Run("compare shows the variants of its JSON", func(t *testing.T) {
		args := []string{"compare", log, "--try", "ttl=12h", "--try", "routing=single"}
		want, page := gjson.GetBytes(outputOf(t, append(args, "--format", "json")...), "variants"), openPage(browser, t, args...)
		assertSameNumbers(t, numbers(want.Get("#.cost_usd.total")), page.eval("probe.values('', 'cost')"))
		assertSameNumbers(t, numbers(want.Get("#.tokens.write_12h")), page.eval("probe.series('Input tokens', 'Writes, 12h')"))
		page.assertDrawnAtAnyWidth()
	})

	t.Run("other pages are drawn", func(t *testing.T) {
		for _, args := range [][]string{
			{"replay", pageLog(t, 1, 1)}, {"explain", log, "--line", "50"}, {"compare", log, pageLog(t, 9, 1)}, {"compare", log, "--sweep", "spill_rpm=1,5"},
			{"replay", log, "--by", "hour,model,key"}, {"compare", log, "--try", "keep_alive=25m/12h@conversation"},
		} {
			openPage(browser, t, args...).assertDrawnAtAnyWidth()
		}
	})

	t.Run("markup in a label is text", func(t *testing.T) {
		page := openPage(browser, t, "replay", log)
		assert.Equal(t, []string{"support", markupLabel}, texts(page.eval("probe.column('By route', 'route')")))
		assert.Contains(t, texts(page.eval("probe.texts('h3')")), "By "+markupLabel)
		assert.Zero(t, page.eval("document.images.length").Int())
		assert.NotEqual(t, "injected", page.eval("document.title").String())
	})

	t.Run("a click sorts by value, and a total stays last", func(t *testing.T) {
		page := openPage(browser, t, "replay", log)
		const table, costs = "By kind of token", "probe.values('By kind of token', 'cost')"
		first := numbers(page.eval(costs))
		rising := slices.Concat(slices.Sorted(slices.Values(first[:5])), first[5:])
		falling := slices.Clone(rising)
		slices.Reverse(falling[:5])
		for _, want := range [][]float64{falling, rising, first} {
			page.eval("probe.sort(%q, 'cost')", table)
			assert.Equal(t, want, numbers(page.eval(costs)))
		}
	})

	t.Run("a chart's numbers sort by time, under a header that stays, above their total", func(t *testing.T) {
		page := openPage(browser, t, "replay", log)
		const chart = "Time since the prefix was last sent"
		gaps := texts(page.eval("probe.column(%q, 'gap')", chart))
		page.eval("probe.sort(%q, 'gap')", chart)
		assert.Equal(t, gaps, texts(page.eval("probe.column(%q, 'gap')", chart)))
		assert.Less(t, len(gaps), 10, "gaps without tokens are left out")
		assert.Contains(t, texts(page.eval("probe.texts('tfoot td:first-child')")), "Total")
		assert.Equal(t, "sticky", page.eval("getComputedStyle(document.querySelector('details th')).position").String())
	})

	t.Run("pointing at a chart gives its values", func(t *testing.T) {
		page := openPage(browser, t, "replay", log)
		at := numbers(page.eval("probe.pointOf('Cost', 3)"))
		require.NoError(t, chromedp.Do(page.ctx, chromedp.MouseEvent("mouseMoved", at[0], at[1])))
		page.eval("probe.settle()")
		// One request in that minute, with 50 tokens of output at $10 a million.
		assert.Subset(t, texts(page.eval("probe.tooltip('Cost')")), []string{"09:03", "Output: $0.000500"})
	})

	t.Run("it is light or dark as asked, and light on paper", func(t *testing.T) {
		page := openPage(browser, t, "replay", log)
		isDark := func(want bool) {
			t.Helper()
			assert.Equal(t, want, page.eval("probe.isDark()").Bool())
			assert.Empty(t, texts(page.eval("probe.undrawn()")), "charts take the theme's colours")
		}
		page.emulate("screen", "light")
		isDark(false)
		page.emulate("screen", "dark")
		isDark(true)
		page.emulate("print", "dark")
		isDark(false)
		page.emulate("screen", "dark")
		page.eval("document.getElementById('theme').click(), 0")
		isDark(false)
	})
}
