package run

import (
	"cmp"

	"github.com/cachecast/cachecast/internal/plan"
)

// This file serves callers that still hold settings as text. It goes with the last of them.

// ParseVariant reads settings as --try takes them.
func ParseVariant(try string) (Variant, error) {
	name, text, err := plan.ParseTry(try)
	return Variant{Name: cmp.Or(name, try), Settings: text}, err
}

// Settings returns the settings that the log was opened with.
func (l *Log) Settings() plan.Text { return l.plan.Given.Text() }

func (l *Log) changeOf(v Variant) (plan.Change, error) {
	c, err := l.plan.ParseChange(v.Settings, v.Parts...)
	return v.Change.With(c), InVariant(v.Name, err)
}
