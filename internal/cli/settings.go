package cli

import (
	"errors"
	"slices"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/settingsfile"
)

// addSettings adds a flag for each setting of the given kinds, or of all kinds if
// none is given. A flag that the command already has keeps its name.
func (c *command) addSettings(kinds ...plan.Kind) {
	flags := c.Flags()
	flags.StringVar(&c.settingsFile, "settings", "", "read settings from a YAML `FILE`; flags override it")
	for _, d := range plan.Definitions() {
		if len(kinds) > 0 && !slices.Contains(kinds, d.Kind) || flags.Lookup(d.Flag()) != nil {
			continue
		}
		flag := flags.VarPF(settingValue{d, c.given}, d.Flag(), "", d.Help)
		if d.Switch() {
			flag.NoOptDefVal = "true"
		}
	}
}

// parseSettings makes the plan: the file's settings under the flags'.
func (c *command) parseSettings() (err error) {
	if c.settingsFile != "" {
		c.plan, err = settingsfile.Read(c.settingsFile, c.given)
	} else {
		c.plan, err = plan.Parse(c.given)
	}
	if bad, ok := errors.AsType[*plan.SettingError](err); ok {
		bad.Name = "--" + flagName(bad.Name)
	}
	if err == nil {
		c.inputs = append(slices.Clone(c.plan.PriceFiles), c.settingsFile)
	}
	return err
}

// model returns a model of the catalog that the settings make.
func (c *command) model(name string) (*catalog.Model, error) {
	model, ok := c.plan.Engine.Catalog.Find(name)
	if !ok {
		return nil, c.plan.Engine.Catalog.Unknown(name)
	}
	return model, nil
}

// A settingValue is a setting as a flag.
type settingValue struct {
	definition *plan.Definition
	settings   plan.Text
}

func (v settingValue) Set(value string) error { return v.settings.Set(v.definition.Name, value) }
func (v settingValue) String() string         { return v.settings[v.definition.Name] }

func (v settingValue) Type() string {
	if v.definition.Switch() {
		return "bool"
	}
	return v.definition.Value
}
