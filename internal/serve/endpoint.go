package serve

import (
	"strings"

	"github.com/cachecast/cachecast/prompt"
)

// The paths that take a prompt and are billed.
const (
	responsesPath = "/responses"
	compactPath   = "/responses/compact"
	chatPath      = "/chat/completions"
)

// An endpoint is what a path names, under OpenAI's base URL or one of Azure's.
type endpoint struct {
	path       string // such as /responses
	deployment string // Azure's name for the model, or ""
	based      bool   // the path was under a base URL
}

func parseEndpoint(path string) endpoint {
	rest := strings.TrimPrefix(strings.TrimPrefix(path, "/openai"), "/v1")
	e := endpoint{path: rest, based: rest != path && strings.HasPrefix(rest, "/")}
	if named, ok := strings.CutPrefix(rest, "/deployments/"); ok {
		e.deployment, rest, _ = strings.Cut(named, "/")
		e.path, e.deployment = "/"+rest, strings.ToValidUTF8(e.deployment, "?")
	}
	return e
}

// hasPrompt goes by the end of the path, since a gateway may put more ahead of it.
func (e endpoint) hasPrompt() bool {
	return e.api() == prompt.Chat || e.compacts() || strings.HasSuffix(e.path, responsesPath)
}

func (e endpoint) compacts() bool { return strings.HasSuffix(e.path, compactPath) }

func (e endpoint) api() prompt.API {
	if strings.HasSuffix(e.path, chatPath) {
		return prompt.Chat
	}
	return prompt.Responses
}
