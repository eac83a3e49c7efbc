package plan

import (
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/cachecast/cachecast/router"
	"github.com/cachecast/cachecast/sim"
)

var perModel = define(Definition{Name: "per_model", Kind: Engine, Value: "MODEL:SETTING=VALUE", Repeats: true,
	Help: "one model's routing, leading_write, extra_life, miss_rate, or lifetime if entries die early; such as gpt-5.4:miss_rate=2%"},
	syntax[modelValue]{parse: parseModelValue}, setModelValue)

// The settings that per_model gives one model.
var (
	ModelRouting      = ModelSetting[router.Policy]{"routing", routers, func(t *sim.Tuning) *router.Policy { return &t.Routing }}
	ModelLeadingWrite = ModelSetting[sim.Switch]{"leading_write", switches, func(t *sim.Tuning) *sim.Switch { return &t.LeadingWrite }}
	ModelExtraLife    = ModelSetting[time.Duration]{"extra_life", lifetime, func(t *sim.Tuning) *time.Duration { return &t.ExtraLife }}
	ModelLifetime     = ModelSetting[time.Duration]{"lifetime", lifetime, func(t *sim.Tuning) *time.Duration { return &t.Lifetime }}
	ModelMissRate     = ModelSetting[float64]{"miss_rate", share, func(t *sim.Tuning) *float64 { return &t.MissRate }}
)

// A ModelSetting is one field of a model's sim.Tuning.
type ModelSetting[T any] struct {
	name   string
	values syntax[T]
	field  func(*sim.Tuning) *T
}

// To returns the change that gives the setting a value for one model of the catalog.
func (s ModelSetting[T]) To(model string, value T) Change {
	text := model + ":" + s.name + "=" + s.values.format(value)
	return Change{settings: []setting{perModel.setting(text, s.value(model, value))}}
}

func (s ModelSetting[T]) value(model string, value T) modelValue {
	return modelValue{model, func(t *sim.Tuning) { *s.field(t) = value }}
}

func (s ModelSetting[T]) parse(model, text string) (modelValue, error) {
	value, err := s.values.parse(text, nil)
	return s.value(model, value), err
}

// A modelValue is one value of per_model.
type modelValue struct {
	model string
	set   func(*sim.Tuning)
}

func parseModelValue(text string, p *Plan) (modelValue, error) {
	target, value, _ := strings.Cut(text, "=")
	name, key, _ := strings.CutLast(target, ":")
	parse := map[string]func(model, text string) (modelValue, error){
		ModelRouting.name: ModelRouting.parse, ModelLeadingWrite.name: ModelLeadingWrite.parse, ModelExtraLife.name: ModelExtraLife.parse,
		ModelLifetime.name: ModelLifetime.parse, ModelMissRate.name: ModelMissRate.parse,
	}[strings.ToLower(key)]
	if parse == nil {
		return modelValue{}, errors.New("want a model and its routing, leading_write, extra_life, lifetime or miss_rate, " +
			"as in gpt-5.4:miss_rate=2%")
	}
	model, ok := p.Engine.Catalog.Find(name)
	if !ok {
		return modelValue{}, p.Engine.Catalog.Unknown(name)
	}
	return parse(model.Name, value)
}

func setModelValue(p *Plan, v modelValue) {
	tunings := map[string]sim.Tuning{}
	maps.Copy(tunings, p.Engine.PerModel)
	tuning := tunings[v.model]
	v.set(&tuning)
	tunings[v.model] = tuning
	p.Engine.PerModel = tunings
}
