package cli

import (
	"cmp"
	"net/url"
	"os"
	"os/exec"
	"path"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

const (
	dummyKey = "sk-cachecast-dummy"
	// commandGrace is how long a command has to end after a signal, before it is killed.
	commandGrace = 5 * time.Second
)

// runWrapped runs a command with more variables, and passes a signal on to it.
func runWrapped(cmd *cobra.Command, argv, env []string) error {
	child := exec.CommandContext(cmd.Context(), argv[0], argv[1:]...)
	child.Stdin, child.Stdout, child.Stderr = cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()
	child.Env = append(os.Environ(), env...)
	child.Cancel, child.WaitDelay = func() error { return child.Process.Signal(syscall.SIGTERM) }, commandGrace
	return child.Run()
}

// clientEnv returns the variables that point clients at the server, past any proxy.
// The mock needs no real key, and so the command gets none.
func clientEnv(baseURL string, upstream *url.URL) (env []string) {
	// Azure's clients move only if they were set up, and to the host that their key is for.
	azure, err := url.Parse(os.Getenv("AZURE_OPENAI_ENDPOINT"))
	movesAzure := err == nil && azure.Host != "" && (upstream == nil || strings.EqualFold(azure.Host, upstream.Host))
	if movesAzure {
		env = append(env, "AZURE_OPENAI_ENDPOINT="+strings.TrimSuffix(baseURL, "/v1"))
	}
	if upstream == nil || !movesAzure || path.Base(upstream.Path) == "v1" {
		// OPENAI_API_BASE is the older name, which LangChain and LiteLLM also read.
		env = append(env, "OPENAI_BASE_URL="+baseURL, "OPENAI_API_BASE="+baseURL)
	}
	if upstream == nil {
		env = append(env, "OPENAI_API_KEY="+dummyKey)
		if os.Getenv("AZURE_OPENAI_API_KEY") != "" {
			env = append(env, "AZURE_OPENAI_API_KEY="+dummyKey)
		}
	}
	direct := cmp.Or(os.Getenv("no_proxy"), os.Getenv("NO_PROXY"))
	if server, err := url.Parse(baseURL); err == nil && direct != "*" {
		direct = strings.TrimPrefix(direct+","+server.Hostname(), ",")
		env = append(env, "no_proxy="+direct, "NO_PROXY="+direct)
	}
	return env
}
