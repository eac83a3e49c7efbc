package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/plan"
	"github.com/cachecast/cachecast/internal/settingsfile"
)

// settingFlags are the flags that the settings table gives a command.
type settingFlags struct {
	given  plan.Text
	file   string
	parsed *plan.Plan
}

// addSettings gives cmd a flag for each setting of the given kinds, or of all
// kinds if none is given. A flag that cmd already has keeps its name.
func addSettings(cmd *cobra.Command, kinds ...plan.Kind) *settingFlags {
	s := &settingFlags{given: plan.Text{}}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.SetNormalizeFunc(dashes)
	flags.StringVar(&s.file, "settings", "", "read settings from a YAML `FILE`; flags override it")
	for _, d := range plan.Definitions() {
		if len(kinds) > 0 && !slices.Contains(kinds, d.Kind) || flags.Lookup(d.Flag()) != nil {
			continue
		}
		flag := flags.VarPF(settingValue{d, s.given}, d.Flag(), "", d.Help)
		if d.Switch() {
			flag.NoOptDefVal = "true"
		}
	}
	return s
}

// dashes lets a flag be spelled as in a file, with underscores.
func dashes(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
}

// plan returns the file's settings under the flags'. It parses them once.
func (s *settingFlags) plan() (p *plan.Plan, err error) {
	switch {
	case s.parsed != nil:
		return s.parsed, nil
	case s.file != "":
		p, err = settingsfile.Read(s.file, s.given)
	default:
		p, err = plan.Parse(s.given)
	}
	if bad, ok := errors.AsType[*plan.SettingError](err); ok {
		bad.Name = "--" + strings.ReplaceAll(bad.Name, "_", "-")
	}
	s.parsed = p
	return p, err
}

// catalog returns the models and prices that the settings make.
func (s *settingFlags) catalog() (*catalog.Catalog, error) {
	p, err := s.plan()
	if err != nil {
		return nil, err
	}
	return p.Engine.Catalog, nil
}

// files returns the files that the settings read, which no output may replace.
func (s *settingFlags) files() []string {
	if s.parsed == nil {
		return []string{s.file}
	}
	return append(slices.Clone(s.parsed.PriceFiles), s.file)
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
