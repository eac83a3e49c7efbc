package forecast

import (
	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/prompt"
)

// ReaderOf returns a reader of requests in memory.
func ReaderOf(requests []*prompt.Request) run.Reader { return &listReader{requests} }
