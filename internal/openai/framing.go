package openai

import (
	"bytes"
	"slices"

	"encoding/json/jsontext"

	"github.com/cachecast/cachecast/internal/tokens"
	"github.com/cachecast/cachecast/prompt"
)

// This file holds what the API does to content as it frames it (observed).

// joinBytes is how much of a text's end can merge with what follows it.
const joinBytes = 64

// joinTraits compares the tokens of content alone and where it meets framing.
func joinTraits(alone, joined int) prompt.Traits {
	switch {
	case joined > alone:
		return prompt.JoinAdds
	case joined < alone:
		return prompt.JoinSaves
	}
	return 0
}

// openingTraits returns the traits of the first block of a message's content,
// which a heading and a blank line may precede.
func openingTraits(content *node) prompt.Traits {
	const heading = "# Instructions\n\n"
	text := content.Bytes()
	if parts := content.Children(); len(parts) > 0 {
		text = parts[0].Str("text")
	}
	head := text[:min(len(text), joinBytes)]
	if countBetween(heading, head, "") < countBetween(heading, nil, "")+tokens.Count(head) {
		return prompt.OpeningSaves
	}
	return 0
}

// blankLineTraits returns the traits of the last block of a message's content,
// which a blank line may follow.
func blankLineTraits(content *node) prompt.Traits {
	text := content.Bytes()
	for part := range content.Each {
		text = part.Str("text")
	}
	return BlankLineTraits(text)
}

// BlankLineTraits returns the traits that text has as the last block of a
// developer or system message.
func BlankLineTraits(text []byte) prompt.Traits {
	end := text[max(0, len(text)-joinBytes):]
	return joinTraits(tokens.Count(end), countBetween("", end, "\n\n"))
}

func countBetween(before string, text []byte, after string) int {
	return tokens.Count(slices.Concat([]byte(before), text, []byte(after)))
}

// setName gives a block the name of its tool or schema.
func (b *builder) setName(block *prompt.Block, name []byte) {
	block.Name, block.NameTokens = b.parser.intern(name), nameTokens(name)
	block.Traits |= joinTraits(int(block.NameTokens), countBetween(".", name, ""))
}

// speakerTokens returns the tokens that a Chat message's name adds, less one
// for the colon before it.
func speakerTokens(name []byte) int32 {
	if len(name) == 0 {
		return 0
	}
	return clampTokens(countBetween(":", name, "") - 1)
}

// arguments returns a function call's arguments without their spacing.
func (b *builder) arguments(text []byte) []byte {
	if !bytes.ContainsAny(text, " \n\\") {
		return text
	}
	compact, err := jsontext.AppendFormat(b.rendered[:0], text)
	if err != nil {
		return text
	}
	b.rendered = compact
	return compact
}

// listedResult returns the block of one of several results that Chat puts in a
// JSON list: as JSON if it is that, else as a string. Framing counts the last
// token, which ends the element, as the item's closing.
func (b *builder) listedResult(text []byte) prompt.Block {
	b.rendered = append(b.rendered[:0], ' ')
	element, err := jsontext.AppendFormat(b.rendered, text, jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true))
	if err != nil {
		element, _ = jsontext.AppendQuote(b.rendered, text) // it replaces invalid UTF-8
	}
	b.rendered = element
	b.rendered = append(b.rendered, ',')
	block := b.counted(prompt.Text, b.rendered, false)
	block.Tokens--
	block.TokenHashes = block.TokenHashes[:block.Tokens*prompt.TokenHashBytes]
	head, end := element[1:min(len(element), joinBytes)], element[max(0, len(element)-joinBytes):]
	block.Traits = joinTraits(countBetween("", end, ","), countBetween("", end, "]"))
	if countBetween("[", head, "") > countBetween(" ", head, "") {
		block.Traits |= prompt.OpeningAdds
	}
	if b.keepText {
		block.Text = string(text)
	}
	return block
}

// placeAfter returns the place of the element that follows items, the first of
// which stood in at.
func placeAfter(at place, items []*prompt.Item) place {
	for _, item := range slices.Backward(items) {
		switch blocks := item.Blocks; {
		case item.Role == prompt.Tool:
		case len(blocks) > 1 && blocks[len(blocks)-2].Kind == prompt.Call:
			return asListedResult
		case at == asListedResult:
			return asItem
		default:
			return at
		}
	}
	return at
}
