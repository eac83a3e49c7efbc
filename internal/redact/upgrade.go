package redact

import "github.com/cachecast/cachecast/prompt"

// effortUpdateTokens is the most that a trace gives a configuration_update of the effort alone.
const effortUpdateTokens = 8

// upgrade makes a stored block follow P3, whichever release wrote it. cells is
// the part of its sketch that hashes all of its rendered text.
func upgrade(b *prompt.Block, cells string) {
	switch {
	case b.Kind == prompt.Function && b.Basis == prompt.Counted && cells != "":
		// A stored ID may cover what does not render, such as strict.
		b.ID, b.Traits = prompt.HashString(cells).Then(prompt.HashString(b.Name)), b.Traits&^prompt.Strict
	case b.Kind == prompt.Update && b.Tokens <= effortUpdateTokens:
		b.Tokens, b.Basis = 0, prompt.Counted
	}
}
