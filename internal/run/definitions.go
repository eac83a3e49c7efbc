package run

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/field"
	"github.com/cachecast/cachecast/internal/textfile"
	"github.com/cachecast/cachecast/internal/trace"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/router"
	"github.com/cachecast/cachecast/sim"
)

// A Definition describes one setting. It is the only one: flags, --try and
// scenario files all read it.
type Definition struct {
	Name    string // such as "write_delay"
	Kind    Kind
	Value   string // the form of a value, such as "30m|12h"; "" for a switch
	Help    string
	Repeats bool // it may be given more than once

	apply     func(c *config, value string) error
	needsText bool
}

// Kind says which stage of a replay a setting acts on.
type Kind string

// The kinds of setting. Reading settings are fixed when a log is opened; a
// variant may change the others.
const (
	Reading  Kind = "reading"
	Pricing  Kind = "pricing"
	Engine   Kind = "engine"
	Counting Kind = "counting"
	Edit     Kind = "edit"
)

// Flag returns the setting's name on the command line, without dashes in front.
func (d Definition) Flag() string { return strings.ReplaceAll(d.Name, "_", "-") }

// Switch reports whether the setting is only on or off.
func (d Definition) Switch() bool { return d.Value == "" }

// implied returns the value that naming the setting alone gives it.
func (d Definition) implied() string {
	if d.Switch() {
		return "true"
	}
	return ""
}

// Definitions returns every setting, in the order in which they apply. The
// caller must not change them.
func Definitions() []Definition { return definitions() }

var definitions = sync.OnceValue(func() []Definition {
	all := slices.Concat(readingSettings, pricingSettings, engineSettings, countingSettings)
	all = append(all, Definition{
		Name: edit.OnlyName, Kind: Edit, Value: edit.OnlyValue, Help: edit.OnlyHelp, Repeats: true,
		apply: func(c *config, value string) error {
			_, err := edit.ParseOnly([]string{value}, c.engine.Catalog)
			return err
		},
	})
	for _, e := range edit.All() {
		all = append(all, Definition{
			Name: e.Name, Kind: Edit, Value: e.Value, Help: e.Help, Repeats: e.Repeats, needsText: e.Needs.Text,
			apply: func(c *config, value string) error {
				_, err := e.Parse(value, c.engine.Catalog)
				return err
			},
		})
	}
	return all
})

var readingSettings = []Definition{
	{Name: "input_format", Kind: Reading, Value: "NAME", Help: "read the logs as this format instead of detecting it: " + strings.Join(trace.FormatNames(), ", "),
		apply: func(c *config, v string) error { c.read.Format = v; return nil }},
	{Name: "field", Kind: Reading, Value: "NAME=PATH", Repeats: true, Help: "where a home-grown log keeps a field, such as request=payload.req",
		apply: addField},
	{Name: "interval", Kind: Reading, Value: "DURATION", Help: "how long a line without a time follows the one before (default 5s)",
		apply: duration(units.Day, func(c *config) *time.Duration { return &c.read.Interval })},
	{Name: "skip_invalid", Kind: Reading, Help: "count broken lines and go on, instead of stopping",
		apply: onOff(func(c *config) *bool { return &c.read.SkipInvalid })},
	{Name: "shared_prefix", Kind: Reading, Value: "TOKENS", Help: "what the conversations of a usage-only log share (default: inferred)",
		apply: count(0, prompt.MaxTokens, func(c *config) *int { return &c.sharedPrefix })},
}

var pricingSettings = []Definition{
	{Name: "prices", Kind: Pricing, Value: "FILE", Repeats: true, Help: "add or override models from a price file", apply: addPrices},
	{Name: "alias", Kind: Pricing, Value: "FROM=TO", Repeats: true, Help: "treat a gateway's or deployment's name as a model", apply: addAlias},
	{Name: "latest_prices", Kind: Pricing, Help: "price every request at today's prices, not those of its date",
		apply: onOff(func(c *config) *bool { return &c.engine.LatestPrices })},
}

var engineSettings = []Definition{
	{Name: "rules", Kind: Engine, Value: "expected|documented|ideal", Help: "the best forecast (default), the letter of OpenAI's guide, or the ceiling",
		apply: oneOf(func(c *config) *sim.Rules { return &c.engine.Rules }, sim.Expected, sim.Documented, sim.Ideal)},
	{Name: "routing", Kind: Engine, Value: "affinity|spill|single", Help: "how busy traffic spreads over machines (default: affinity from gpt-5.6, spill before)",
		apply: oneOf(func(c *config) *router.Policy { return &c.engine.Routing }, router.Affinity, router.Spill, router.Single, router.Default)},
	{Name: "leading_write", Kind: Engine, Value: "on|off", Help: "whether implicit mode also writes the leading developer block (default: on for gpt-5.6 only)",
		apply: oneOf(func(c *config) *sim.Switch { return &c.engine.LeadingWrite }, sim.On, sim.Off, sim.ByModel)},
	{Name: "spill_rpm", Kind: Engine, Value: "N", Help: "requests a minute that one machine takes (default 15)",
		apply: count(1, math.MaxInt32, func(c *config) *int { return &c.engine.SpillRate })},
	{Name: "write_delay", Kind: Engine, Value: "DURATION", Help: "how long a write takes to become readable (default 500ms)",
		apply: duration(units.Day, func(c *config) *time.Duration { return &c.engine.WriteDelay })},
	{Name: "extra_life", Kind: Engine, Value: "DURATION", Help: "how long entries outlast their promised lifetime (default 0)",
		apply: duration(365*units.Day, func(c *config) *time.Duration { return &c.engine.ExtraLife })},
	{Name: "miss_rate", Kind: Engine, Value: "SHARE", Help: "share of requests that reach a cold machine (default 0)",
		apply: func(c *config, v string) (err error) { c.engine.MissRate, err = units.ParseShare(v); return err }},
	{Name: "seed", Kind: Engine, Value: "N", Help: "seed of everything random (default 0)", apply: setSeed},
	{Name: "zdr", Kind: Engine, Help: "the organization has zero data retention, so older models default to in_memory",
		apply: onOff(func(c *config) *bool { return &c.engine.ZDR })},
}

var countingSettings = []Definition{
	{Name: "where", Kind: Counting, Value: "FIELD=VALUE", Repeats: true, Help: "count only these requests; all still use the cache", apply: addWhere},
	{Name: "warmup", Kind: Counting, Value: "DURATION", Help: "leave the start of the log out of the totals",
		apply: duration(math.MaxInt64, func(c *config) *time.Duration { return &c.warmup })},
	{Name: "by", Kind: Counting, Value: "FIELD", Repeats: true, Help: "also total by a label or by " + strings.Join(field.Names(), ", "), apply: addBy},
}

func duration(most time.Duration, target func(*config) *time.Duration) func(*config, string) error {
	return func(c *config, value string) (err error) {
		*target(c), err = units.ParseDurationUpTo(value, most)
		return err
	}
}

func count(least, most int, target func(*config) *int) func(*config, string) error {
	return func(c *config, value string) (err error) {
		*target(c), err = units.ParseCount(value, least, most)
		return err
	}
}

func onOff(target func(*config) *bool) func(*config, string) error {
	return func(c *config, value string) (err error) {
		*target(c), err = units.ParseSwitch(value)
		return err
	}
}

func oneOf[T fmt.Stringer](target func(*config) *T, choices ...T) func(*config, string) error {
	return func(c *config, value string) error {
		names := make([]string, len(choices))
		for i, choice := range choices {
			if names[i] = choice.String(); strings.EqualFold(value, names[i]) {
				*target(c) = choice
				return nil
			}
		}
		return errors.New("want one of " + strings.Join(names, ", "))
	}
}

func setSeed(c *config, value string) (err error) {
	if c.engine.Seed, err = strconv.ParseUint(value, 10, 64); err != nil {
		return errors.New("want a whole number that is not negative")
	}
	return nil
}

func addField(c *config, value string) error {
	name, path, _ := strings.Cut(value, "=")
	if name == "" || path == "" {
		return errors.New("want NAME=PATH, such as request=payload.req")
	}
	c.read.Fields[name] = path
	return nil
}

func addPrices(c *config, path string) error {
	data, err := textfile.Read(path)
	if err == nil {
		c.engine.Catalog, err = c.engine.Catalog.WithPrices(path, data)
	}
	return err
}

func addAlias(c *config, value string) (err error) {
	from, to, _ := strings.Cut(value, "=")
	if from == "" || to == "" {
		return errors.New("want FROM=TO, such as my-deployment=gpt-6.1-sol")
	}
	c.engine.Catalog, err = c.engine.Catalog.WithAlias(from, to)
	return err
}

func addWhere(c *config, value string) error {
	filter, err := field.ParseFilter(value, c.engine.Catalog)
	c.where = append(c.where, filter...)
	return err
}

func addBy(c *config, value string) error {
	for name := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ',' || r == '+' }) {
		f, err := field.Parse(name)
		if err != nil {
			return err
		}
		c.by = append(c.by, f)
	}
	return nil
}
