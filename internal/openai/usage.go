package openai

import (
	"fmt"

	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/prompt"
)

// Usage reads either API's usage object, at the start of data, into u. Counts
// that it does not give are left as they are. A count that is negative, above
// [prompt.MaxTokens] or larger than the total it is part of is an error.
func Usage(data []byte, u *prompt.Usage) (n int, err error) {
	n, err = rawjson.Object(data, func(key, rest []byte) (int, error) {
		switch string(key) {
		case "input_tokens", "prompt_tokens":
			return Count(rest, &u.Input)
		case "output_tokens", "completion_tokens":
			return Count(rest, &u.Output)
		case "input_tokens_details", "prompt_tokens_details":
			return inputDetails(rest, u)
		case "output_tokens_details", "completion_tokens_details":
			return readDetail(rest, "reasoning_tokens", &u.Reasoning)
		}
		return 0, nil
	})
	if err != nil {
		return 0, err
	}
	return n, CheckUsage(u)
}

func inputDetails(data []byte, u *prompt.Usage) (n int, err error) {
	return rawjson.Object(data, func(key, rest []byte) (int, error) {
		switch string(key) {
		case "cached_tokens":
			return Count(rest, &u.Cached)
		case "cache_write_tokens":
			return Count(rest, &u.Written)
		case "cache_write_tokens_details":
			return readDetail(rest, "ttl_12h_tokens", &u.Written12h)
		}
		return 0, nil
	})
}

// readDetail reads one count from an object.
func readDetail(data []byte, name string, count *prompt.Count) (n int, err error) {
	return rawjson.Object(data, func(key, rest []byte) (int, error) {
		if string(key) != name {
			return 0, nil
		}
		return Count(rest, count)
	})
}

// Count reads a number of tokens, which may be quoted, and leaves count alone for null.
func Count(data []byte, count *prompt.Count) (n int, err error) {
	number, quoted := rawjson.Unquoted(data)
	value, n, err := rawjson.Int(number)
	switch {
	case err != nil:
		return 0, err
	case value < 0 || value > prompt.MaxTokens:
		return 0, &rawjson.ValueError{Problem: fmt.Sprintf("is %d; want 0 to %d", value, prompt.MaxTokens)}
	case number[0] != 'n':
		*count = prompt.Known(int(value))
	}
	if quoted > 0 {
		return quoted, nil
	}
	return n, nil
}

// CheckUsage returns an error if a count is larger than the total that it is part of.
func CheckUsage(u *prompt.Usage) error {
	exceeds := func(part int32, parts string, whole prompt.Count, wholes string) error {
		return &rawjson.ValueError{Problem: fmt.Sprintf("has %d %s tokens; want at most its %d %s tokens", part, parts, whole.N, wholes)}
	}
	switch {
	case u.Input.Known && u.Cached.N > u.Input.N:
		return exceeds(u.Cached.N, "cached", u.Input, "input")
	case u.Input.Known && u.Cached.N+u.Written.N > u.Input.N:
		return exceeds(u.Cached.N+u.Written.N, "cached and written", u.Input, "input")
	case u.Written.Known && u.Written12h.N > u.Written.N:
		return exceeds(u.Written12h.N, "12h", u.Written, "written")
	case u.Output.Known && u.Reasoning.N > u.Output.N:
		return exceeds(u.Reasoning.N, "reasoning", u.Output, "output")
	}
	return nil
}
