package plan

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/field"
	"github.com/cachecast/cachecast/internal/textfile"
	"github.com/cachecast/cachecast/internal/trace"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/router"
	"github.com/cachecast/cachecast/sim"
)

// settings is the table of all but the edits, in the order in which they apply.
var settings = []*Definition{
	inputFormat.Definition, fieldPath.Definition, Interval.Definition, skipInvalid.Definition, SharedPrefix.Definition,
	Prices.Definition, alias.Definition, LatestPrices.Definition,
	Logged.Definition, Rules.Definition, Routing.Definition, LeadingWrite.Definition, SpillRate.Definition, WriteDelay.Definition,
	ExtraLife.Definition, MissRate.Definition, perModel.Definition, Seed.Definition, ZDR.Definition,
	where.Definition, Warmup.Definition, by.Definition,
	onlySetting,
}

// The settings of reading.
var (
	inputFormat = define(Definition{Name: "input_format", Kind: Reading, Value: "NAME",
		Help: "read the logs as this format instead of detecting it: " + strings.Join(trace.FormatNames(), ", ")},
		plain(func(name string) (string, error) { return name, nil }, nil), func(p *Plan, v string) { p.Read.Format = v })

	fieldPath = define(Definition{Name: "field", Kind: Reading, Value: "NAME=PATH", Repeats: true,
		Help: "where a home-grown log keeps a field, such as request=payload.req"},
		syntax[map[string]string]{parse: withField}, func(p *Plan, v map[string]string) { p.Read.Fields = v })

	Interval = define(Definition{Name: "interval", Kind: Reading, Value: "DURATION",
		Help: "how long a line without a time follows the one before (default 5s)"},
		duration(units.Day), func(p *Plan, v time.Duration) { p.Read.Interval = v })

	skipInvalid = define(Definition{Name: "skip_invalid", Kind: Reading,
		Help: "count broken lines and go on, instead of stopping"},
		onOff, func(p *Plan, v bool) { p.Read.SkipInvalid = v })

	SharedPrefix = define(Definition{Name: "shared_prefix", Kind: Reading, Value: "TOKENS",
		Help: "what the conversations of a usage-only log share (default: inferred)"},
		count(0, prompt.MaxTokens), func(p *Plan, v int) { p.SharedPrefix = v })
)

// The settings of pricing.
var (
	Prices = define(Definition{Name: "prices", Kind: Pricing, Value: "FILE", Repeats: true,
		Help: "add or override models from a price file"},
		syntax[priceFile]{parse: readPrices}, func(p *Plan, v priceFile) {
			p.Engine.Catalog, p.PriceFiles = v.catalog, append(slices.Clip(p.PriceFiles), v.path)
		})

	alias = define(Definition{Name: "alias", Kind: Pricing, Value: "FROM=TO", Repeats: true,
		Help: "treat a gateway's or deployment's name as a model"},
		syntax[*catalog.Catalog]{parse: withAlias}, func(p *Plan, v *catalog.Catalog) { p.Engine.Catalog = v })

	LatestPrices = define(Definition{Name: "latest_prices", Kind: Pricing,
		Help: "price every request at today's prices, not those of its date"},
		onOff, func(p *Plan, v bool) { p.Engine.LatestPrices = v })
)

// The values of settings that per_model takes too.
var (
	routers  = oneOf(router.Affinity, router.Spill, router.Single, router.Default)
	switches = oneOf(sim.On, sim.Off, sim.ByModel)
	lifetime = duration(365 * units.Day)
)

// The settings of the engine.
var (
	Logged = define(Definition{Name: "logged", Kind: Engine, Value: "follow|ignore",
		Help: "take the log's cached and written counts for the bill (default), or forecast blind"},
		oneOf(Follow, Ignore), func(p *Plan, v LoggedCounts) { p.Logged = v })

	Rules = define(Definition{Name: "rules", Kind: Engine, Value: "expected|documented|ideal",
		Help: "the best forecast (default), the letter of OpenAI's guide, or the ceiling"},
		oneOf(sim.Expected, sim.Documented, sim.Ideal), func(p *Plan, v sim.Rules) { p.Engine.Rules = v })

	Routing = define(Definition{Name: "routing", Kind: Engine, Value: "affinity|spill|single",
		Help: "how busy traffic spreads over machines (default: spill before gpt-5.6 where the log has its keys, else affinity)"},
		routers, func(p *Plan, v router.Policy) { p.Engine.Routing = v })

	LeadingWrite = define(Definition{Name: "leading_write", Kind: Engine, Value: "on|off",
		Help: "whether implicit mode also writes the leading developer block (default on)"},
		switches, func(p *Plan, v sim.Switch) { p.Engine.LeadingWrite = v })

	SpillRate = define(Definition{Name: "spill_rpm", Kind: Engine, Value: "N",
		Help: "requests a minute that one machine takes (default 15)"},
		count(1, math.MaxInt32), func(p *Plan, v int) { p.Engine.SpillRate = v })

	WriteDelay = define(Definition{Name: "write_delay", Kind: Engine, Value: "DURATION",
		Help: "how long a write takes to become readable (default 500ms)"},
		duration(units.Day), func(p *Plan, v time.Duration) { p.Engine.WriteDelay = v })

	ExtraLife = define(Definition{Name: "extra_life", Kind: Engine, Value: "DURATION",
		Help: "how long entries outlast their promised lifetime (default 0)"},
		lifetime, func(p *Plan, v time.Duration) { p.Engine.ExtraLife = v })

	MissRate = define(Definition{Name: "miss_rate", Kind: Engine, Value: "SHARE",
		Help: "share of requests that reach a cold machine (default 0)"},
		share, func(p *Plan, v float64) { p.Engine.MissRate = v })

	Seed = define(Definition{Name: "seed", Kind: Engine, Value: "N",
		Help: "seed of everything random (default 0)"},
		plain(parseSeed, func(seed uint64) string { return strconv.FormatUint(seed, 10) }), func(p *Plan, v uint64) { p.Engine.Seed = v })

	ZDR = define(Definition{Name: "zdr", Kind: Engine,
		Help: "the organization has zero data retention, so older models default to in_memory"},
		onOff, func(p *Plan, v bool) { p.Engine.ZDR = v })
)

// The settings of counting.
var (
	where = define(Definition{Name: "where", Kind: Counting, Value: "FIELD=VALUE", Repeats: true,
		Help: "count only these requests, as logged; all still use the cache"},
		syntax[field.Filter]{parse: parseWhere}, func(p *Plan, v field.Filter) { p.Where = slices.Concat(p.Where, v) })

	Warmup = define(Definition{Name: "warmup", Kind: Counting, Value: "DURATION",
		Help: "leave the start of the log out of the totals"},
		duration(math.MaxInt64), func(p *Plan, v time.Duration) { p.Warmup = v })

	by = define(Definition{Name: "by", Kind: Counting, Value: "FIELD", Repeats: true,
		Help: "also total by a label or by " + strings.Join(field.Names(), ", ")},
		plain(parseBy, nil), func(p *Plan, v []field.Field) { p.By = slices.Concat(p.By, v) })
)

var onlySetting = &Definition{
	Name: edit.OnlyName, Kind: Edit, Value: edit.OnlyValue, Help: edit.OnlyHelp, Repeats: true, parse: parseOnly,
}

func withField(text string, p *Plan) (map[string]string, error) {
	name, path, _ := strings.Cut(text, "=")
	if name == "" || path == "" {
		return nil, errors.New("want NAME=PATH, such as request=payload.req")
	}
	fields := map[string]string{}
	maps.Copy(fields, p.Read.Fields)
	fields[name] = path
	return fields, nil
}

// A priceFile is a path, and the catalog that the file makes of the one before.
type priceFile struct {
	path    string
	catalog *catalog.Catalog
}

func readPrices(path string, p *Plan) (priceFile, error) {
	data, err := textfile.Read(path)
	if err != nil {
		return priceFile{}, err
	}
	models, err := p.Engine.Catalog.WithPrices(path, data)
	return priceFile{path, models}, err
}

func withAlias(text string, p *Plan) (*catalog.Catalog, error) {
	from, to, _ := strings.Cut(text, "=")
	if from == "" || to == "" {
		return nil, errors.New("want FROM=TO, such as my-deployment=gpt-6.1-sol")
	}
	return p.Engine.Catalog.WithAlias(from, to)
}

func parseSeed(text string) (uint64, error) {
	seed, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, errors.New("want a whole number that is not negative")
	}
	return seed, nil
}

func parseWhere(text string, p *Plan) (field.Filter, error) {
	return field.ParseFilter(text, p.Engine.Catalog)
}

func parseBy(text string) (fields []field.Field, _ error) {
	for name := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '+' }) {
		f, err := field.Parse(name)
		if err != nil {
			return nil, err
		}
		fields = append(fields, f)
	}
	return fields, nil
}
