package store

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

func textItem(text string) *prompt.Item {
	return prompt.NewItem(prompt.User, prompt.Block{ID: prompt.HashString(text), Text: text, Tokens: int32(len(text))})
}

func place(t require.TestingT, s *Store, p Placement, requests ...*prompt.Request) {
	w := s.NewWriter()
	for _, r := range requests {
		require.NoError(t, w.Add(r))
	}
	run, err := w.EndRun()
	require.NoError(t, err)
	s.Place(run, p)
}

func readAll(t require.TestingT, c *Cursor) (all []*prompt.Request) {
	for r := new(prompt.Request); ; all = append(all, r.Clone()) {
		ok, err := c.Next(r)
		require.NoError(t, err)
		if !ok {
			return all
		}
	}
}

// requireSkimsAlike checks that skimming yields the requests that reading whole does.
func requireSkimsAlike(t require.TestingT, s *Store) {
	outlines := func(c *Cursor) (all []string) {
		for _, r := range readAll(t, c) {
			all = append(all, fmt.Sprint(r.Source, r.Time, r.End, r.Options, r.Conversation, r.Response.ID, r.Response.Usage))
		}
		return all
	}
	require.Equal(t, outlines(s.Cursor()), outlines(s.Cursor().Skim()))
}

func TestCursorEqualsAStableSort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newStore(rapid.SampledFrom([]int{0, 300, spoolBudget}).Draw(t, "budget"))
		defer s.Close()
		w := s.NewWriter()
		w.limit = rapid.SampledFrom([]int{1, 200, segmentBytes}).Draw(t, "segment")
		small := rapid.IntRange(0, 4)
		var want []*prompt.Request
		for range rapid.IntRange(0, 6).Draw(t, "runs") {
			order := small.Draw(t, "file")
			p := Placement{fmt.Sprint(order), order, small.Draw(t, "lines"), ttl.Time(small.Draw(t, "offset"))}
			for range rapid.IntRange(0, 20).Draw(t, "requests") {
				r := &prompt.Request{Time: ttl.Time(small.Draw(t, "time") - 2), Conversation: fmt.Sprint(len(want))}
				r.Source.Line, r.Options.Key = small.Draw(t, "line"), fmt.Sprint(small.Draw(t, "key"))
				r.End = ttl.Time(10 * small.Draw(t, "end"))
				for range small.Draw(t, "items") {
					r.Input = append(r.Input, textItem(strings.Repeat("x", 1500*small.Draw(t, "size"))))
				}
				require.NoError(t, w.Add(r))
				r.Source, r.Time = prompt.Source{File: p.File, Line: r.Source.Line + p.LineOffset}, r.Time+p.TimeOffset
				if r.End != 0 {
					r.End += p.TimeOffset
				}
				want = append(want, r)
			}
			run, err := w.EndRun()
			require.NoError(t, err)
			s.Place(run, p)
		}
		slices.SortStableFunc(want, func(a, b *prompt.Request) int {
			return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Source.File, b.Source.File), a.Source.Line-b.Source.Line)
		})
		require.Equal(t, want, readAll(t, s.Cursor()))
		requireSkimsAlike(t, s)
		require.Equal(t, len(want), s.Facts().Requests)
		if len(want) > 0 {
			require.Equal(t, want[0].Time, s.Facts().First)
			require.Equal(t, want[len(want)-1].Time, s.Facts().Last)
		}
	})
}

func TestDuplicates(t *testing.T) {
	noID := func(r *prompt.Request) { r.Response.ID = "" }
	tests := []struct {
		name    string
		both    func(*prompt.Request)
		second  func(*prompt.Request)
		dropped int
	}{
		{name: "the same call", dropped: 1},
		{name: "other labels", second: func(r *prompt.Request) { r.SetLabel("export", "2") }, dropped: 1},
		{name: "another id", second: func(r *prompt.Request) { r.Response.ID = "resp_2" }},
		{name: "another time", second: func(r *prompt.Request) { r.Time++ }},
		{name: "another prompt", second: func(r *prompt.Request) { r.Input[0] = textItem("other") }},
		{name: "another model", second: func(r *prompt.Request) { r.Options.Model = "other" }},
		{name: "another ancestor", second: func(r *prompt.Request) { r.Previous = "resp_0" }},
		{name: "a marker", second: func(r *prompt.Request) { r.Markers = []prompt.Marker{{}} }},
		{name: "no id", both: noID, dropped: 1},
		{name: "no id, and other usage", both: noID, second: func(r *prompt.Request) { r.Response.Usage.Output = prompt.Known(1) }},
		{name: "no id, and other labels", both: noID, second: func(r *prompt.Request) { r.SetLabel("host", "2") }},
		{name: "no logged time", both: func(r *prompt.Request) { r.Clock = prompt.Assumed }},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			first := &prompt.Request{Time: 5, Input: []*prompt.Item{textItem("hi")}, Response: prompt.Response{ID: "resp_1"}}
			if tt.both != nil {
				tt.both(first)
			}
			second := first.Clone()
			if tt.second != nil {
				tt.second(second)
			}
			s := New()
			defer s.Close()
			place(t, s, Placement{File: "b", Order: 1}, second)
			place(t, s, Placement{File: "a"}, first, &prompt.Request{Time: 5})
			c := s.Cursor()
			got := readAll(t, c)
			require.Len(t, got, 3-tt.dropped)
			require.Equal(t, "a", got[0].Source.File)
			require.Equal(t, tt.dropped, c.Duplicates())
			requireSkimsAlike(t, s)
		})
	}
}

func TestOverlappingExportsWithoutIds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Identical calls share an instant, and exports are cut between instants.
		grade := rapid.SampledFrom([]prompt.Grade{prompt.Exact, prompt.UsageOnly}).Draw(t, "grade")
		instants := make([][]*prompt.Request, 6)
		for i := range instants {
			for _, tokens := range rapid.SliceOfN(rapid.IntRange(1, 2), 0, 4).Draw(t, "calls") {
				r := &prompt.Request{Time: ttl.Time(i), Grade: grade}
				r.Response.Usage.Input = prompt.Known(tokens)
				instants[i] = append(instants[i], r)
			}
		}
		s, exported := New(), make([][]*prompt.Request, len(instants))
		defer s.Close()
		for file := range 3 {
			from := rapid.IntRange(0, 5).Draw(t, "from")
			export := instants[from:rapid.IntRange(from, 6).Draw(t, "to")]
			place(t, s, Placement{Order: file}, slices.Concat(export...)...)
			copy(exported[from:], export)
		}
		require.Len(t, readAll(t, s.Cursor()), len(slices.Concat(exported...)))
		requireSkimsAlike(t, s)
	})
}

func TestHostsThatLogTheSameCountsByChance(t *testing.T) {
	s := New()
	defer s.Close()
	for host, counts := range [][]int{{10, 30}, {20, 30}} {
		for _, tokens := range counts {
			r := &prompt.Request{Grade: prompt.UsageOnly}
			r.Response.Usage.Input = prompt.Known(tokens)
			place(t, s, Placement{Order: host}, r)
		}
	}
	require.Len(t, readAll(t, s.Cursor()), 4)
}

func TestARequestFollowsTheResponseThatItContinues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, logged := New(), map[string]ttl.Time{}
		defer s.Close()
		for _, n := range rapid.Permutation([]int{1, 2, 3, 4, 5, 6, 7, 8}).Draw(t, "order") {
			r := &prompt.Request{Time: ttl.Time(rapid.IntRange(0, 5).Draw(t, "second")) * 1e9}
			r.Response.ID, r.Previous = fmt.Sprint(n), fmt.Sprint(rapid.IntRange(0, n-1).Draw(t, "previous")) // 0 is not in the log
			logged[r.Response.ID] = r.Time
			place(t, s, Placement{}, r)
		}
		delayed, err := s.OrderChains(t.Context())
		require.NoError(t, err)
		got, arrived := readAll(t, s.Cursor()), map[string]ttl.Time{"0": -1}
		for _, r := range got {
			require.Contains(t, arrived, r.Previous)
			want := logged[r.Response.ID]
			if want <= arrived[r.Previous] {
				want = arrived[r.Previous].Add(quickReply)
				delayed--
			}
			require.Equal(t, want, r.Time)
			arrived[r.Response.ID] = r.Time
		}
		require.Len(t, got, len(logged))
		require.Zero(t, delayed)
		require.True(t, slices.IsSortedFunc(got, func(a, b *prompt.Request) int { return cmp.Compare(a.Time, b.Time) }))
		require.Equal(t, got[len(got)-1].Time, s.Facts().Last)
	})
}

func TestChainsThatGoRoundLoseNoRequest(t *testing.T) {
	s := New()
	defer s.Close()
	for _, ids := range [][2]string{{"a", "b"}, {"b", "a"}, {"c", "c"}} {
		place(t, s, Placement{}, &prompt.Request{Previous: ids[0], Response: prompt.Response{ID: ids[1]}})
	}
	_, err := s.OrderChains(t.Context())
	require.NoError(t, err)
	require.Len(t, readAll(t, s.Cursor()), 3)
}

func TestFacts(t *testing.T) {
	reasoning := []*prompt.Item{prompt.NewItem(prompt.Assistant, prompt.Block{Kind: prompt.Reasoning})}
	for want, r := range map[Facts]*prompt.Request{
		{}:                            {},
		{Chains: true}:                {Previous: "resp_1"},
		{Chains: true, Text: true}:    {ServerConversation: "conv_1", Input: []*prompt.Item{textItem("hi")}},
		{UsageOnly: true}:             {Grade: prompt.UsageOnly},
		{Traces: true}:                {Trace: prompt.Trace{BlockTokens: 512}},
		{Reasoning: true}:             {Response: prompt.Response{Output: reasoning}},
		{Reasoning: true, Text: true}: {Input: reasoning},
	} {
		s := New()
		place(t, s, Placement{}, r, &prompt.Request{})
		place(t, s, Placement{}, &prompt.Request{})
		want.Requests = 3
		require.Equal(t, want, s.Facts())
		require.NoError(t, s.Close())
	}
}

func TestConcurrentWritersAndCursors(t *testing.T) {
	const writers, each = 4, 1000
	s := newStore(1 << 10)
	defer s.Close()
	shared := textItem("shared")
	var group sync.WaitGroup
	for w := range writers {
		group.Go(func() {
			var requests []*prompt.Request
			for n := w; n < writers*each; n += writers {
				key := fmt.Sprint(n)
				requests = append(requests, &prompt.Request{
					Time: ttl.Time(n), Options: prompt.Options{Key: key}, Input: []*prompt.Item{shared, textItem(key)},
				})
			}
			place(t, s, Placement{Order: w}, requests...)
		})
	}
	group.Wait()
	var read [2][]*prompt.Request
	for i := range read {
		group.Go(func() { read[i] = readAll(t, s.Cursor()) })
	}
	group.Wait()
	for _, requests := range read {
		require.Len(t, requests, writers*each)
		for n, r := range requests {
			require.Equal(t, []string{fmt.Sprint(n), "shared", fmt.Sprint(n)},
				[]string{r.Options.Key, r.Input[0].Blocks[0].Text, r.Input[1].Blocks[0].Text})
		}
	}
}

func TestTemporaryFiles(t *testing.T) {
	useFolder := func(t *testing.T, folder string) {
		t.Setenv("TMPDIR", folder)
		t.Setenv("TMP", folder)
	}
	t.Run("are private and never left behind", func(t *testing.T) {
		folder := t.TempDir()
		useFolder(t, folder)
		s := newStore(0)
		place(t, s, Placement{}, &prompt.Request{})
		if runtime.GOOS != "windows" {
			info, err := s.records.file.Stat()
			require.NoError(t, err)
			require.Equal(t, os.FileMode(0o600), info.Mode())
			require.NoFileExists(t, s.records.file.Name())
		}
		require.NoError(t, s.Close())
		left, err := os.ReadDir(folder)
		require.NoError(t, err)
		require.Empty(t, left)
		_, err = s.Cursor().Next(new(prompt.Request))
		require.ErrorIs(t, err, errClosed)
	})
	t.Run("that cannot be made are an error", func(t *testing.T) {
		useFolder(t, filepath.Join(t.TempDir(), "missing"))
		w := newStore(1 << 10).NewWriter()
		require.NoError(t, w.Add(&prompt.Request{Input: []*prompt.Item{textItem(strings.Repeat("x", 1<<10))}}))
		_, err := w.EndRun()
		require.ErrorContains(t, err, "set TMPDIR")
	})
}
