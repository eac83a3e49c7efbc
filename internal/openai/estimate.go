package openai

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"image"
	_ "image/gif" // the image formats that the API accepts
	_ "image/jpeg"
	_ "image/png"
	"math"

	_ "golang.org/x/image/webp" // likewise

	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/prompt"
)

// Guesses at what a body cannot tell. Logged usage corrects them.
const (
	bytesPerToken = 4 // of ordinary text

	// Encrypted content is a fixed overhead and then the text (observed).
	encryptedOverhead      = 900
	encryptedBytesPerToken = 7

	// The rest are assumed.
	unseenImageTokens  = 765  // a 1,024-pixel square on gpt-4o
	pageTokens         = 250  // the least that a file or a recording is taken to hold
	fileBytesPerToken  = 100  // of base64; a PDF is mostly fonts and pictures
	textBytesPerToken  = 5    // of base64
	audioBytesPerToken = 1800 // of base64, as in two recordings of MP3
	// An unbroken string this long is encoded data, which the model does not read as text.
	blobBytes = 512
)

// estimated returns a block for content that cannot be tokenized.
func estimated(kind prompt.Kind, content prompt.Hash, size, tokens int) prompt.Block {
	return prompt.Block{
		ID: blockID(kind, content), Kind: kind, Basis: prompt.Estimated,
		Bytes: int32(min(size, math.MaxInt32)), Tokens: clampTokens(tokens),
	}
}

func encrypted(kind prompt.Kind, content []byte) prompt.Block {
	return estimated(kind, prompt.HashBytes(content), len(content), (len(content)-encryptedOverhead)/encryptedBytesPerToken)
}

// opaque returns a block for a value whose rendering is not known, sized by the
// text in it. The members named in omit do not count.
func (b *builder) opaque(kind prompt.Kind, name []byte, v *node, omit ...string) prompt.Block {
	block := estimated(kind, contentHash(v, omit...), 0, b.tokensIn(v, omit))
	block.Name = b.parser.intern(name)
	if b.keepText {
		block.Text = string(v.AppendCompact(nil, omit...))
	}
	return block
}

// tokensIn estimates the tokens of a value, without some of its own members.
func (b *builder) tokensIn(v *node, omit []string) int {
	switch {
	case v.Kind() == rawjson.KindNull:
		return 0
	case v.Kind() == rawjson.KindString && len(v.Bytes()) >= blobBytes && !bytes.ContainsAny(v.Bytes(), " \n"):
		return pageTokens
	case v.Kind() < rawjson.KindArray:
		return 1 + int(b.counted(prompt.Opaque, v.Bytes(), false).Tokens)
	}
	total := 0
	for c := range v.Each {
		if !c.Among(omit) {
			total += b.tokensIn(c, nil)
		}
	}
	return total
}

var details = map[string]prompt.Traits{"low": prompt.LowDetail, "high": prompt.HighDetail, "original": prompt.OriginalDetail}

func imageBlock(v *node) prompt.Block {
	if inner := v.Member("image_url"); inner.Kind() == rawjson.KindObject {
		v = inner
	}
	source := cmp.Or(v.Member("image_url"), v.Member("url"), v.Member("file_id")).Bytes()
	detail := details[string(v.Str("detail"))]
	_, encoded := splitDataURL(source)
	block := estimated(prompt.Image, prompt.HashBytes(source).Then(prompt.Hash(detail)), len(encoded), unseenImageTokens)
	block.Traits = detail
	if len(encoded) == 0 {
		return block
	}
	size, _, err := image.DecodeConfig(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(encoded)))
	if err == nil && min(size.Width, size.Height) > 0 {
		block.Width, block.Height, block.Basis = int32(size.Width), int32(size.Height), prompt.Counted
	}
	return block
}

func fileBlock(v *node) prompt.Block {
	data := v.Str("file_data")
	tokens := max(pageTokens, len(data)/fileBytesPerToken)
	if mediaType, encoded := splitDataURL(data); bytes.HasPrefix(mediaType, []byte("text/")) {
		tokens = len(encoded) / textBytesPerToken
	}
	content := contentHash(v, "type", "detail", markerKey).Then(prompt.Hash(details[string(v.Str("detail"))]))
	return estimated(prompt.File, content, len(data), tokens)
}

// audioBlock takes a recording, or the id of one that the model made.
func audioBlock(v *node) prompt.Block {
	data := v.Str("data")
	if len(data) == 0 {
		return estimated(prompt.Audio, link(v.Str("id")), 0, pageTokens)
	}
	return estimated(prompt.Audio, prompt.HashBytes(data), len(data), 1+len(data)/audioBytesPerToken)
}

// splitDataURL returns the parts of a base64 data URL, or nothing for another URL.
func splitDataURL(url []byte) (mediaType, encoded []byte) {
	if rest, ok := bytes.CutPrefix(url, []byte("data:")); ok {
		mediaType, encoded, _ = bytes.Cut(rest, []byte(";base64,"))
	}
	return mediaType, encoded
}
