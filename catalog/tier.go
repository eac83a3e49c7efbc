package catalog

import "strings"

// A Tier is a class of service with its own prices and its own cache (P5).
type Tier uint8

// The tiers. Append only.
const (
	Standard Tier = iota
	Batch
	Flex
	Fast
	Ultrafast
	// Scale is capacity bought in advance. Only a price file can price it.
	Scale
	// The discounted completion windows of background_options.
	Background2h
	Background8h

	tierCount = iota
)

// TierNames returns the name of every tier, indexed by Tier.
func TierNames() []string {
	return []string{"standard", "batch", "flex", "fast", "ultrafast", "scale", "background_2h", "background_8h"}
}

// String returns the tier's name.
func (t Tier) String() string { return TierNames()[t] }

// IsBackground reports whether the tier is a completion window, which a request
// asks for in background_options and not in service_tier.
func (t Tier) IsBackground() bool { return t == Background2h || t == Background8h }

// MarshalText returns the tier's name.
func (t Tier) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// ParseTier returns the tier that a name or a service_tier means.
func ParseTier(s string) (Tier, bool) {
	s = strings.ToLower(s)
	switch s {
	case "", "auto", "default":
		return Standard, true
	case "priority":
		return Fast, true
	}
	for tier, name := range TierNames() {
		if s == name {
			return Tier(tier), true
		}
	}
	return Standard, false
}
