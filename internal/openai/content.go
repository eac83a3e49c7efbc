package openai

import (
	"cmp"
	"fmt"

	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

const markerKey = "prompt_cache_breakpoint"

// content adds the blocks and markers of a message's content or a tool's output.
func (b *builder) content(v *node) {
	switch {
	case v == nil:
	case v.Kind() == rawjson.KindArray:
		for part := range v.Each {
			block, markable := b.part(part)
			if marker := part.Member(markerKey); marker != nil && markable {
				b.mark(marker, v.Key)
			}
			b.blocks = append(b.blocks, block)
		}
	case string(v.Str("type")) == "computer_screenshot":
		b.blocks = append(b.blocks, imageBlock(v))
	default:
		b.blocks = append(b.blocks, b.text(textOf(v)))
	}
}

// part returns the block of one content part, and whether it takes a marker (L3).
func (b *builder) part(v *node) (block prompt.Block, markable bool) {
	switch kind := v.Str("type"); string(kind) {
	case "input_text", "text":
		return b.text(textOf(v.Member("text"))), true
	case "output_text":
		return b.text(textOf(v.Member("text"))), false
	case "refusal":
		return b.text(textOf(v.Member("refusal"))), false
	case "input_image", "image_url", "computer_screenshot":
		return imageBlock(v), true
	case "input_file", "file":
		return fileBlock(cmp.Or(v.Member("file"), v)), true
	case "input_video_reference":
		return b.opaque(prompt.File, kind, v, markerKey), true
	case "input_audio":
		return audioBlock(cmp.Or(v.Member("input_audio"), v)), true
	default:
		if v.Kind() == rawjson.KindString {
			return b.text(v.Bytes()), false
		}
		return b.opaque(prompt.Opaque, kind, v, markerKey), false
	}
}

// mark puts a breakpoint on the next block of the array named field.
func (b *builder) mark(marker *node, field []byte) {
	fault := func(problem string) {
		if b.fault == "" {
			b.fault = fmt.Sprintf(".%s[%d].%s%s", field, len(b.blocks), markerKey, problem)
		}
	}
	if marker.Kind() != rawjson.KindObject {
		fault(fmt.Sprintf(` is %s; want {"mode": "explicit"}`, marker.Kind()))
		return
	}
	if mode := marker.Member("mode"); string(mode.Bytes()) != "explicit" {
		fault(".mode" + unwanted(mode, `"explicit"`))
	}
	lifetime, ok := ttl.Parse(string(marker.Str("ttl")))
	if given := marker.Member("ttl"); given != nil && !ok {
		fault(".ttl" + unwanted(given, wantedTTL))
	}
	b.markers = append(b.markers, prompt.Marker{Block: int32(len(b.blocks)), TTL: lifetime})
}
