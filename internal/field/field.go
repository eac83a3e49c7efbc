// Package field names the parts of a request that traffic can be grouped by,
// filtered on, or edited by.
package field

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/suggest"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
)

// A Subject is a request and what is known of it.
type Subject struct {
	Request *prompt.Request
	Model   *catalog.Model // nil if the catalog has none
	Machine int            // 0 until the request is routed
}

// A Field is one part of a request. Its value is "" where a request has none.
type Field struct {
	Name  string
	Value func(Subject) string
	// Label says that the field is one of the log's labels, which may be misspelled.
	Label bool
	// OnArrival says that the field is when or where a request arrives, and not a
	// part of the request. Such fields have a natural order.
	OnArrival bool
}

var builtIn = map[string]func(Subject) string{
	"model":        Model,
	"key":          func(s Subject) string { return s.Request.Options.Key },
	"organization": func(s Subject) string { return s.Request.Options.Organization },
	"region":       func(s Subject) string { return s.Request.Options.Region },
	"tier":         tier,
	"conversation": Conversation,
	"file":         func(s Subject) string { return s.Request.Source.File },
	"prefix":       prefix,
	"ending":       ending,
	"api":          api,
	"machine":      machine,
	"hour":         func(s Subject) string { return s.Request.Time.UTC().Format("2006-01-02T15:00Z") },
	"day":          func(s Subject) string { return s.Request.Time.UTC().Format("2006-01-02") },
}

// Names returns the names of the built-in fields, sorted.
func Names() []string { return slices.Sorted(maps.Keys(builtIn)) }

// Parse returns a built-in field, or the label "label:NAME". Any other name is
// a label too.
func Parse(name string) (Field, error) {
	name = strings.TrimSpace(name)
	if lower := strings.ToLower(name); builtIn[lower] != nil {
		return Field{Name: lower, Value: builtIn[lower], OnArrival: slices.Contains([]string{"hour", "day", "machine"}, lower)}, nil
	}
	label := strings.TrimPrefix(name, "label:")
	if label == "" {
		return Field{}, fmt.Errorf("want label:NAME or one of %s", strings.Join(Names(), ", "))
	}
	return Field{Name: label, Label: true, Value: func(s Subject) string { return s.Request.Label(label) }}, nil
}

// Missing returns the error for a label that no request has, given the names of
// those that some do.
func Missing(name string, labels []string) error {
	return fmt.Errorf("no request has a field or label %q; %s", name, suggest.Hint(name, append(Names(), labels...)))
}

// Model returns the catalog's name for the request's model, or else the logged one.
func Model(s Subject) string {
	if s.Model != nil {
		return s.Model.Name
	}
	return s.Request.Options.Model
}

func tier(s Subject) string {
	if t, ok := catalog.ParseTier(s.Request.Options.Tier); ok {
		return t.String()
	}
	return s.Request.Options.Tier
}

func api(s Subject) string {
	if s.Request.Options.API == prompt.Chat {
		return "chat"
	}
	return "responses"
}

// Conversation returns the log's id for the request's conversation, or an inferred one.
func Conversation(s Subject) string {
	if s.Request.Conversation != "" {
		return s.Request.Conversation
	}
	return fmt.Sprintf("inferred-%012x", uint64(s.Request.Thread)>>16)
}

func machine(s Subject) string {
	if s.Machine == sim.ColdMachine {
		return "cold"
	}
	return strconv.Itoa(s.Machine)
}
