package workload

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/suggest"
	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// The parsers of fields' values. An error says only what would work.

func count(least, most int) func(string) (int, error) {
	return func(text string) (int, error) {
		return units.ParseCount(strings.ReplaceAll(text, "_", ""), least, most)
	}
}

// optional is count, or 0.
func optional(least, most int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := count(least, most)(text)
		if err != nil && text != "0" {
			return 0, fmt.Errorf("%w, or 0", err)
		}
		return n, nil
	}
}

var textSize = optional(minText, maxTokens)

func oneOf(choices ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		text = strings.ToLower(text)
		if !slices.Contains(choices, text) {
			return "", errors.New(suggest.Hint(text, choices))
		}
		return text, nil
	}
}

func parseSeed(text string) (uint64, error) {
	seed, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, errors.New("want a whole number, 0 or more")
	}
	return seed, nil
}

func parseName(text string) (string, error) {
	const longest = 200
	if text == "" || len(text) > longest || !utf8.ValidString(text) {
		return "", fmt.Errorf("want a name of 1 to %d bytes", longest)
	}
	return text, nil
}

func parseTier(text string) (string, error) {
	if _, ok := catalog.ParseTier(text); !ok {
		return "", errors.New(suggest.Hint(text, catalog.TierNames()))
	}
	return text, nil
}

// parseSpan reads a duration above zero.
func parseSpan(text string) (time.Duration, error) {
	d, err := units.ParseDuration(text)
	if err == nil && d < time.Microsecond {
		err = errors.New("want a duration of at least 1us")
	}
	return d, err
}

// parseRate reads a rate, and returns the mean gap.
func parseRate(text string) (time.Duration, error) {
	periods := map[string]time.Duration{
		"s": time.Second, "sec": time.Second, "second": time.Second, "m": time.Minute, "min": time.Minute,
		"minute": time.Minute, "h": time.Hour, "hour": time.Hour, "d": units.Day, "day": units.Day,
	}
	number, unit, _ := strings.Cut(strings.ToLower(strings.ReplaceAll(text, " ", "")), "/")
	rate, err := strconv.ParseFloat(number, 64)
	gap := float64(periods[unit]) / rate
	if err != nil || !(gap >= float64(time.Microsecond) && gap <= float64(maxSpan)) {
		return 0, errors.New("want a rate such as 2/s, 30/m, 100/h or 5000/d, of at most 1000000/s")
	}
	return time.Duration(gap), nil
}

func parseStart(text string) (ttl.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateTime, time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil && t.Year() > 2000 && t.Year() <= 2100 {
			return ttl.At(t), nil
		}
	}
	return 0, errors.New("want a time such as 2026-12-01T09:00:00Z or 2026-12-01, from 2001 to 2100")
}

// parseList reads values between commas.
func parseList[T any](text string, parse func(string) (T, error)) ([]T, error) {
	parts := strings.Split(text, ",")
	if len(parts) > maxListed {
		return nil, fmt.Errorf("want at most %d values", maxListed)
	}
	var list []T
	for _, part := range parts {
		value, err := parse(strings.TrimSpace(part))
		if err != nil {
			return nil, err
		}
		list = append(list, value)
	}
	return list, nil
}

func parseEfforts(text string) ([]string, error) {
	if text == "unset" {
		return nil, nil
	}
	return parseList(text, oneOf("none", "minimal", "low", "medium", "high", "xhigh", "max"))
}

func parsePreamble(text string) ([]sharedMessage, error) {
	if text == "none" {
		return nil, nil
	}
	return parseList(text, parseSharedMessage)
}

var sharedMessageSyntax = regexp.MustCompile(`^(developer|user|assistant):\s*(\w+)(@(30m|12h)?)?$`)

func parseSharedMessage(text string) (m sharedMessage, err error) {
	parts := sharedMessageSyntax.FindStringSubmatch(text)
	if parts == nil {
		return m, errors.New("want messages such as user:50, assistant:200 or developer:3000@12h")
	}
	m.role = map[string]prompt.Role{"developer": prompt.Developer, "user": prompt.User, "assistant": prompt.Assistant}[parts[1]]
	m.ttl, _ = ttl.Parse(parts[4])
	m.marked = parts[3] != ""
	if m.marked && m.role == prompt.Assistant {
		return m, errors.New("want no marker on an assistant message, which the API would not take")
	}
	m.tokens, err = count(minText, maxTokens)(parts[2])
	return m, err
}

func (s *shape) setLabel(text string) error {
	name, value, _ := strings.Cut(text, "=")
	name, nameErr := parseName(strings.TrimSpace(name))
	value, valueErr := parseName(strings.TrimSpace(value))
	if nameErr != nil || valueErr != nil {
		return errors.New("want NAME=VALUE, such as route=support")
	}
	r := prompt.Request{Labels: slices.Clone(s.labels)} // copies of a shape share its labels
	r.SetLabel(name, value)
	s.labels = r.Labels
	return nil
}
