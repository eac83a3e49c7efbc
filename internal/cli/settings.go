package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/settingsfile"
)

// settingFlags are the flags that the settings table gives a command.
type settingFlags struct {
	given run.Settings
	file  string
	read  run.Settings // what settings last returned
}

// addSettings gives cmd a flag for each setting of the given kinds, or of all
// kinds if none is given. A flag that cmd already has keeps its name.
func addSettings(cmd *cobra.Command, kinds ...run.Kind) *settingFlags {
	s := &settingFlags{given: run.Settings{}}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.SetNormalizeFunc(dashes)
	flags.StringVar(&s.file, "settings", "", "read settings from a YAML `FILE`; flags override it")
	for _, d := range run.Definitions() {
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

// settings returns the file's settings under the flags', checked.
func (s *settingFlags) settings() (settings run.Settings, err error) {
	if settings = s.given.With(nil); s.file != "" {
		settings, err = settingsfile.Read(s.file, s.given)
	} else {
		err = run.Check(settings)
	}
	if bad, ok := errors.AsType[*run.SettingError](err); ok {
		bad.Name = "--" + strings.ReplaceAll(bad.Name, "_", "-")
	}
	s.read = settings
	return settings, err
}

// files returns the files that the settings read, which no output may replace.
func (s *settingFlags) files() []string {
	return append(priceFiles(s.read), s.file)
}

func priceFiles(s run.Settings) []string { return strings.Split(s["prices"], "\n") }

// A settingValue is a setting as a flag.
type settingValue struct {
	definition run.Definition
	settings   run.Settings
}

func (v settingValue) Set(value string) error { return v.settings.Set(v.definition.Name, value) }
func (v settingValue) String() string         { return v.settings[v.definition.Name] }

func (v settingValue) Type() string {
	if v.definition.Switch() {
		return "bool"
	}
	return v.definition.Value
}
