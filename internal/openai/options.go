package openai

import (
	"fmt"

	"github.com/cachecast/cachecast/internal/jsontree"
	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

const (
	defaultVerbosity = "medium"
	wantedTTL        = `"30m" or "12h"`
	// quotedRunes bounds what a message repeats of a setting's name or value.
	quotedRunes = 24
)

// option reads a top-level field that holds settings and no content.
func (p *Parser) option(key, rest []byte, r *prompt.Request) (n int, known bool, err error) {
	o := &r.Options
	switch string(key) {
	case "model":
		n, err = p.readIfUnset(rest, &o.Model)
	case "service_tier":
		n, err = p.readIfUnset(rest, &o.Tier)
	case "background_options":
		n, err = backgroundOptions(rest, o)
	case "prompt_cache_key":
		n, err = p.readName(rest, &o.Key)
	case "prompt_cache_options":
		n, err = cacheOptions(rest, r)
	case "prompt_cache_retention":
		n, err = retention(rest, r)
	case "reasoning":
		n, err = p.reasoningOptions(rest, o)
	case "reasoning_effort":
		n, err = p.readName(rest, &o.Effort)
	case "verbosity":
		n, err = p.readSetting(rest, &o.Verbosity, defaultVerbosity)
	case "parallel_tool_calls":
		o.SerialCalls, n, err = readFalse(rest)
	case "store":
		r.NoStore, n, err = readFalse(rest)
	case "tool_choice", "function_call":
		n, err = toolChoice(rest, o)
	case "previous_response_id":
		r.Previous, n, err = rawjson.String(rest)
	case "conversation":
		n, err = p.conversation(rest, r)
	default:
		return 0, false, nil
	}
	return n, true, err
}

func (p *Parser) readIfUnset(data []byte, name *string) (n int, err error) {
	if *name != "" {
		_, n, err = rawjson.Bytes(data)
		return n, err
	}
	return p.readName(data, name)
}

// readSetting reads a setting whose default is the same as leaving it out.
func (p *Parser) readSetting(data []byte, setting *string, byDefault string) (n int, err error) {
	n, err = p.readName(data, setting)
	if *setting == byDefault {
		*setting = ""
	}
	return n, err
}

// readFalse reports whether a setting that is on by default is turned off.
func readFalse(data []byte) (off bool, n int, err error) {
	on, n, err := rawjson.Bool(data)
	return !on && rawjson.KindOf(data) == rawjson.KindBool, n, err
}

func (p *Parser) reasoningOptions(data []byte, o *prompt.Options) (n int, err error) {
	return rawjson.Object(data, func(key, rest []byte) (int, error) {
		switch string(key) {
		case "effort":
			return p.readName(rest, &o.Effort)
		case "context":
			return p.readSetting(rest, &o.ReasoningContext, "auto")
		case "mode":
			mode, n, err := rawjson.Bytes(rest)
			o.Pro = string(mode) == "pro"
			return n, err
		}
		return 0, nil
	})
}

// backgroundOptions reads a discounted completion window as the request's tier (P5).
func backgroundOptions(data []byte, o *prompt.Options) (n int, err error) {
	return rawjson.Object(data, func(key, rest []byte) (int, error) {
		if string(key) != "completion_window" {
			return 0, nil
		}
		window, n, err := rawjson.Bytes(rest)
		if len(window) > 0 && string(window) != "soonest" {
			served := o.Tier
			o.Tier = fmt.Sprintf("background_%.*s", quotedRunes, window)
			o.SetServedTier(served)
		}
		return n, err
	})
}

func toolChoice(data []byte, o *prompt.Options) (n int, err error) {
	if rawjson.KindOf(data) == rawjson.KindObject {
		o.ToolChoice = prompt.ChooseNamed
		return rawjson.Object(data, func(key, rest []byte) (int, error) {
			if string(key) != "type" {
				return 0, nil
			}
			return namedChoice(rest, o)
		})
	}
	return namedChoice(data, o)
}

func namedChoice(data []byte, o *prompt.Options) (n int, err error) {
	choice, n, err := rawjson.Bytes(data)
	switch string(choice) {
	case "none":
		o.ToolChoice = prompt.ChooseNone
	case "required":
		o.ToolChoice = prompt.ChooseRequired
	case "allowed_tools":
		o.ToolChoice = prompt.ChooseAuto
	}
	return n, err
}

func (p *Parser) conversation(data []byte, r *prompt.Request) (n int, err error) {
	if rawjson.KindOf(data) != rawjson.KindObject {
		return p.readName(data, &r.ServerConversation)
	}
	return rawjson.Object(data, func(key, rest []byte) (int, error) {
		if string(key) != "id" {
			return 0, nil
		}
		return p.readName(rest, &r.ServerConversation)
	})
}

func retention(data []byte, r *prompt.Request) (n int, err error) {
	v, n, err := readLeaf(data)
	switch string(v.Bytes()) {
	case prompt.InMemory, "in-memory": // as some releases of the SDKs spell it
		r.Options.Retention = prompt.InMemory
	case prompt.Extended:
		r.Options.Retention = prompt.Extended
	default:
		if v.Kind() != rawjson.KindNull {
			refuse(r, "prompt_cache_retention"+unwanted(&v, `"in_memory" or "24h"`))
		}
	}
	return n, err
}

func cacheOptions(data []byte, r *prompt.Request) (n int, err error) {
	if rawjson.KindOf(data) != rawjson.KindObject {
		v, n, err := readLeaf(data)
		if v.Kind() != rawjson.KindNull {
			refuse(r, "prompt_cache_options"+unwanted(&v, "an object"))
		}
		return n, err
	}
	r.Options.HasCacheOptions = true
	return rawjson.Object(data, func(key, rest []byte) (int, error) {
		v, n, err := readLeaf(rest)
		if err == nil && v.Kind() != rawjson.KindNull {
			cacheOption(key, &v, r)
		}
		return n, err
	})
}

// cacheOption applies one member of prompt_cache_options, or refuses it (V1).
func cacheOption(key []byte, v *node, r *prompt.Request) {
	var want string
	var ok bool
	switch o := &r.Options; string(key) {
	case "mode":
		o.Explicit = string(v.Bytes()) == "explicit"
		want, ok = `"implicit" or "explicit"`, o.Explicit || string(v.Bytes()) == "implicit"
	case "ttl":
		want = wantedTTL
		o.TTL, ok = ttl.Parse(string(v.Bytes()))
	case "prewarm":
		want, ok = "true or false", v.Kind() == rawjson.KindBool
		o.Prewarm = ok && string(v.Bytes()) == "true"
	case "comparison_response_id":
		want, ok = "a string", v.Kind() == rawjson.KindString
		if ok {
			r.Comparison = string(v.Bytes())
		}
	default:
		refuse(r, fmt.Sprintf("prompt_cache_options has the key %.*q; want mode, ttl, prewarm or comparison_response_id",
			quotedRunes, string(key)))
		return
	}
	if !ok {
		refuse(r, "prompt_cache_options."+string(key)+unwanted(v, want))
	}
}

// readLeaf reads a value of any kind, without its children.
func readLeaf(data []byte) (v node, n int, err error) {
	raw, n, err := rawjson.Raw(data)
	return jsontree.Leaf(raw).As(nil), n, err
}

// unwanted returns what follows a setting's path in the reason for refusing it.
func unwanted(v *node, want string) string {
	switch {
	case v == nil:
		return " is missing; want " + want
	case v.Kind() == rawjson.KindString:
		return fmt.Sprintf(" is %.*q; want %s", quotedRunes, string(v.Bytes()), want)
	}
	return fmt.Sprintf(" is %s; want %s", v.Kind(), want)
}

// refuse records the first reason why the API would refuse a request.
func refuse(r *prompt.Request, reason string) {
	if r.Invalid == "" {
		r.Invalid = reason
	}
}
