package run_test

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/store"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/summary"
	"github.com/cachecast/cachecast/ttl"
)

// An application makes conversations behind one 3,000-token system prompt.
type application struct {
	seed          uint64
	model         string
	conversations int
	span          time.Duration // in which they start
	// breaks is the share of conversations whose client rewrites its second message on every turn.
	breaks float64
}

type requests []*prompt.Request

func (a application) requests() (all requests) {
	random := rand.New(rand.NewPCG(a.seed, 0))
	message := func(role prompt.Role, id uint64, tokens int) *prompt.Item {
		return prompt.NewItem(role, prompt.Block{ID: prompt.Hash(id), Tokens: int32(tokens)})
	}
	system := message(prompt.Developer, 1, 3000)
	for n := range a.conversations {
		at := ttl.At(time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC)).Add(time.Duration(random.Int64N(int64(a.span))))
		input, breaks := []*prompt.Item{system}, random.Float64() < a.breaks
		for turn := range 2 + random.IntN(20) {
			input = append(slices.Clone(input), message(prompt.User, random.Uint64(), 200+random.IntN(3000)))
			if breaks && turn > 0 {
				input[1] = message(prompt.User, random.Uint64(), int(input[1].Blocks[0].Tokens))
			}
			r := &prompt.Request{Time: at, Options: prompt.Options{Model: a.model}, Input: input, Conversation: fmt.Sprint(n)}
			r.Response.Usage.Output = prompt.Known(100)
			all, input = append(all, r), append(slices.Clone(input), message(prompt.Assistant, random.Uint64(), 100))
			// Most turns follow at once, and one in six after a pause of up to two hours.
			pause := 5*time.Second + time.Duration(random.Int64N(int64(time.Minute)))
			if random.IntN(6) == 0 {
				pause = time.Duration(random.Int64N(int64(2 * time.Hour)))
			}
			at = at.Add(pause)
		}
	}
	slices.SortStableFunc(all, func(a, b *prompt.Request) int { return cmp.Compare(a.Time, b.Time) })
	return all
}

func (all *requests) Next(r *prompt.Request) (bool, error) {
	if len(*all) == 0 {
		return false, nil
	}
	r.Set((*all)[0])
	*all = (*all)[1:]
	return true, nil
}

// try returns the summary of each what-if, under some settings.
func (all requests) try(t require.TestingT, settings string, observe func(*run.Call) error, tries ...string) []*summary.Summary {
	facts := store.Facts{Requests: len(all), Billed: all[0].Response.Usage.Cached.Known, UsageOnly: all[0].Grade == prompt.UsageOnly}
	traffic := run.Traffic{Open: func() run.Reader { rest := all; return &rest }, Facts: facts}
	log, err := traffic.Log(context.Background(), plan.Default().With(change(t, settings)))
	require.NoError(t, err)
	variants := make([]run.Variant, len(tries))
	for i, try := range tries {
		variants[i] = run.Variant{Change: change(t, try), Observe: observe}
	}
	summaries, err := log.Run(context.Background(), variants...)
	require.NoError(t, err)
	return summaries
}

func change(t require.TestingT, try string) plan.Change {
	if try == "" {
		return plan.Change{}
	}
	_, text, err := plan.ParseTry(try)
	require.NoError(t, err)
	c, err := plan.Default().ParseChange(text)
	require.NoError(t, err)
	return c
}

// billedUnder returns the requests with the usage that they get under hidden settings.
func (all requests) billedUnder(t require.TestingT, hidden string) (billed requests) {
	all.try(t, hidden, func(c *run.Call) error {
		r, tokens := all[len(billed)].Clone(), c.Result.Tokens
		u := &r.Response.Usage
		u.Input, u.Cached = prompt.Known(tokens.Input()), prompt.Known(tokens.Read)
		u.Written, u.Written12h = prompt.Known(tokens.Write30m+tokens.Write12h), prompt.Known(tokens.Write12h)
		billed = append(billed, r)
		return nil
	}, "")
	return billed
}

func (all requests) withoutText() requests {
	stripped := make(requests, len(all))
	for i, r := range all {
		stripped[i] = r.Clone()
		stripped[i].Input, stripped[i].Grade = nil, prompt.UsageOnly
	}
	return stripped
}

func drawApplication(t *rapid.T) application {
	return application{
		seed: rapid.Uint64().Draw(t, "seed"), model: rapid.SampledFrom([]string{"gpt-6.1-sol", "gpt-5.5", "gpt-5.4"}).Draw(t, "model"),
		conversations: rapid.IntRange(1, 8).Draw(t, "conversations"), breaks: 0.3,
		span: rapid.SampledFrom([]time.Duration{time.Second, time.Hour}).Draw(t, "span"),
	}
}

func TestUsageThatIsTheModelsOwnChangesNoVariant(t *testing.T) {
	tries := []string{"", "ttl=12h", "mode=explicit", "keep_alive=25m@conversation", "model=gpt-6-sol", "key=conversation", "load=2x", "prewarm"}
	rapid.Check(t, func(t *rapid.T) {
		billed := drawApplication(t).requests().billedUnder(t, "")
		blind := billed.try(t, "logged=ignore", nil, tries...)
		for i, s := range billed.try(t, "", nil, tries...) {
			assert.Equal(t, blind[i].Figures, s.Figures, tries[i])
			assert.Equal(t, blind[i].Unread, s.Unread, tries[i])
		}
	})
}

func TestAVariantThatChangesNoInputCostsTheBill(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hidden := rapid.SampledFrom([]string{"miss_rate=20%", "extra_life=1h", "routing=spill,spill_rpm=2", "leading_write=off", "ttl=12h", "mode=explicit"})
		billed := drawApplication(t).requests().billedUnder(t, hidden.Draw(t, "hidden"))
		var want summary.Tokens
		for _, r := range billed {
			u := r.Response.Usage
			want.Cached += int(u.Cached.N)
			want.Write12h += int(u.Written12h.N)
			want.Write30m += int(u.Written.N - u.Written12h.N)
		}
		if rapid.Bool().Draw(t, "usage only") {
			billed = billed.withoutText()
		}
		for _, s := range billed.try(t, "", nil, "", "output_scale=2", "routing=spill", "miss_rate=50%,output_scale=2") {
			assert.Equal(t, want, summary.Tokens{Cached: s.Tokens.Cached, Write30m: s.Tokens.Write30m, Write12h: s.Tokens.Write12h})
		}
	})
}

// TestWhatIfsBeatTheBlindForecast prints the table of docs/accuracy.md under -v.
func TestWhatIfsBeatTheBlindForecast(t *testing.T) {
	tries := []string{"", "keep_alive=25m/2h@conversation", "ttl=12h", "keep_alive=8m/30m@conversation", "model=gpt-6-astra"}
	for _, world := range []struct {
		name, hidden  string
		conversations int
		span          time.Duration
		breaks        float64
	}{
		{"5% of requests miss", "miss_rate=5%", 150, 24 * time.Hour, 0},
		{"the other router", "routing=spill", 300, 20 * time.Minute, 0},
		{"W2 off", "leading_write=off", 150, 24 * time.Hour, 0},
		{"a third of clients break their prefix", "", 150, 24 * time.Hour, 1.0 / 3},
		{"entries last 10 minutes", "per_model=gpt-6.1-sol:lifetime=10m,per_model=gpt-6-astra:lifetime=10m", 150, 24 * time.Hour, 0},
	} {
		all := application{1, "gpt-6.1-sol", world.conversations, world.span, world.breaks}.requests()
		truth, log := all.try(t, world.hidden, nil, tries...), all.billedUnder(t, world.hidden).withoutText()
		// An error is that of a what-if's saving, as a share of the input bill.
		errors := func(got []*summary.Summary) (each []float64) {
			for i := 1; i < len(tries); i++ {
				wrongBy := got[0].Cost.Input - got[i].Cost.Input - (truth[0].Cost.Input - truth[i].Cost.Input)
				each = append(each, 100*math.Abs(float64(wrongBy/truth[0].Cost.Input)))
			}
			return each
		}
		followed, blind := errors(log.try(t, "", nil, tries...)), errors(log.try(t, "logged=ignore", nil, tries...))
		t.Logf("%s: followed %.1f%%, blind %.1f%%", world.name, followed, blind)
		assert.Less(t, floats.Sum(followed), floats.Sum(blind), world.name)
	}
}

func TestABillThatContradictsARuleIsFollowed(t *testing.T) {
	quiet := application{1, "gpt-6.1-sol", 150, 24 * time.Hour, 0}.requests()
	busy := application{1, "gpt-6.1-sol", 300, 20 * time.Minute, 0}.requests()
	for _, tt := range []struct {
		all          requests
		hidden, want string
	}{
		{quiet, "leading_write=off", "per_model=gpt-6.1-sol:leading_write=off"},
		{busy, "routing=spill", "per_model=gpt-6.1-sol:routing=spill"},
		{quiet, "per_model=gpt-6.1-sol:lifetime=10m", "per_model=gpt-6.1-sol:lifetime=10m"},
		{quiet, "miss_rate=20%", ""},
		{busy, "miss_rate=20%", ""},
	} {
		billed := tt.all.billedUnder(t, tt.hidden)
		s := billed.try(t, "", nil, "")[0]
		if tt.want == "" {
			assert.Empty(t, s.Notes, "chance contradicts no rule")
			continue
		}
		require.Len(t, s.Notes, 1, tt.hidden)
		assert.Contains(t, s.Notes[0].Text, tt.want)
		assert.Equal(t, billed.try(t, "logged=ignore", nil, "")[0].Logged.Comparison, s.Logged.Comparison, "the forecast stays blind")
	}
}

func TestARuleThatCannotWinIsNotTriedOnTheWholeLog(t *testing.T) {
	billed := application{1, "gpt-6.1-sol", 1000, 20 * time.Minute, 0}.requests().billedUnder(t, "miss_rate=1%")
	var passes []*requests // what each has left unread
	open := func() run.Reader {
		passes = append(passes, new(billed))
		return passes[len(passes)-1]
	}
	log, err := run.Traffic{Open: open, Facts: store.Facts{Requests: len(billed), Billed: true}}.Log(t.Context(), plan.Default())
	require.NoError(t, err)
	_, err = log.Replay(t.Context())
	require.NoError(t, err)
	require.Len(t, passes, 2, "the usual rules, and then spill, since the traffic is busy")
	assert.Empty(t, *passes[0])
	assert.Greater(t, len(*passes[1]), len(billed)/2)
}

func TestMarkingASystemPromptThatIsNeverReadSaves(t *testing.T) {
	all := application{1, "gpt-6.1-sol", 150, 24 * time.Hour, 0}.requests()
	truth := all.try(t, "leading_write=off", nil, "", "breakpoints=leading")
	got := all.billedUnder(t, "leading_write=off").try(t, "", nil, "", "breakpoints=leading")
	assert.Less(t, truth[1].Cost.Input, truth[0].Cost.Input)
	assert.Equal(t, truth[1].Figures, got[1].Figures)
}

func TestWhereSelectsRequestsAsLogged(t *testing.T) {
	all := application{1, "gpt-6.1-sol", 5, time.Hour, 0}.requests()
	const try = "model=gpt-6-sol,keep_alive=25m@conversation"
	assert.Equal(t, all.try(t, "", nil, try)[0].Figures, all.try(t, "where=model=gpt-6.1-sol", nil, try)[0].Figures)
	assert.Zero(t, all.try(t, "where=model=gpt-6-sol", nil, try)[0].Requests.Replayed)
}
