package plan_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/router"
)

func TestParseTry(t *testing.T) {
	name, text, err := plan.ParseTry(`name=late, Write-Delay=2s,zdr,move_to_end=\d{1,3}, x\b,where=a=1,where=b=2`)
	require.NoError(t, err)
	assert.Equal(t, "late", name)
	assert.Equal(t, plan.Text{"write_delay": "2s", "zdr": "true", "move_to_end": `\d{1,3}, x\b`, "where": "a=1\nb=2"}, text)

	for try, want := range map[string]string{"rooting=spill": "did you mean routing?", "routing": "routing has no value", "": "unknown setting"} {
		_, _, err := plan.ParseTry(try)
		assert.ErrorContains(t, err, want)
	}
}

func change(t *testing.T, try string) plan.Change {
	t.Helper()
	_, text, err := plan.ParseTry(try)
	require.NoError(t, err)
	c, err := plan.Default().ParseChange(text)
	require.NoError(t, err)
	return c
}

func TestAChangeMadeInCodePrintsAsItIsParsed(t *testing.T) {
	made := plan.Routing.To(router.Spill).With(plan.MissRate.To(0.025)).With(plan.WriteDelay.To(2 * time.Second)).
		With(plan.ModelLifetime.To("gpt-5.4", 10*time.Minute)).With(plan.Edits(edit.Pad()))
	assert.Equal(t, "routing=spill,write_delay=2s,miss_rate=2.5%,per_model=gpt-5.4:lifetime=10m,pad", made.String())
	assert.Equal(t, plan.Default().With(made).Engine, plan.Default().With(change(t, made.String())).Engine)
	assert.Equal(t, 10*time.Minute, plan.Default().With(made).Engine.PerModel["gpt-5.4"].Lifetime)
}

func TestLaterValuesReplaceOrFollow(t *testing.T) {
	for _, tt := range []struct{ first, then, want string }{
		{"routing=spill,where=a=1", "routing=single,where=b=2", "routing=single,where=a=1,where=b=2"},
		{"ttl=12h,pad", "ttl=30m", "pad,ttl=30m"},
		{"ttl=12h", "only=a=1,ttl=30m", "ttl=12h; only=a=1,ttl=30m"},
		{"only=a=1,ttl=12h,pad", "ttl=30m", "only=a=1,pad; ttl=30m"},
	} {
		first := change(t, tt.first)
		before := first.String()
		assert.Equal(t, tt.want, first.With(change(t, tt.then)).String())
		assert.Equal(t, before, first.String(), "a change is immutable")
	}
}

func TestAVariantCannotChangeHowTheLogWasRead(t *testing.T) {
	_, err := plan.Default().ParseChange(plan.Text{"interval": "1m"})
	assert.ErrorContains(t, err, "interval: it is fixed when the log is read")
	_, err = plan.Default().ParseChange(plan.Text{}, plan.Text{"routing": "spill"})
	assert.ErrorContains(t, err, "applies to the whole traffic")
}

func FuzzParseTry(f *testing.F) {
	f.Add(`mode=explicit,breakpoints=leading@12h+message:2,name=x,where=day>=2026,load=2x,keep_alive=25m,miss_rate=1%,by=a+b`)
	f.Add(`per_model=gpt-5.4:miss_rate=2%,only=a=1,logged=ignore`)
	f.Fuzz(func(t *testing.T, try string) {
		_, text, err := plan.ParseTry(try)
		if _, readsAFile := text["prices"]; err != nil || readsAFile {
			return
		}
		if _, err := plan.Default().ParseChange(text); err != nil {
			_, named := errors.AsType[*plan.SettingError](err)
			assert.True(t, named, "the error names no setting: %v", err)
		}
	})
}
