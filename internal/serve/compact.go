package serve

import (
	"encoding/base64"
	"fmt"

	"github.com/tidwall/gjson"
)

// appendCompacted adds the output of /responses/compact: the user's messages in
// the request, and then one item that stands for the rest.
func (x *exchange) appendCompacted(dst []byte) []byte {
	dst = append(dst, '[')
	for i, item := range inputItems(x.fields["input"]) {
		content := item.Get("content")
		if item.Get("role").Str != "user" || !content.Exists() {
			continue
		}
		parts := content.Raw
		if content.Type == gjson.String {
			parts = `[{"type":"input_text","text":` + parts + `}]`
		}
		dst = fmt.Appendf(comma(dst), `{"id":"msg_%s_%d","type":"message","status":"completed","role":"user","content":%s}`,
			x.reply.serial, i, parts)
	}
	return fmt.Appendf(comma(dst), `{"id":"cmp_%s","type":"compaction","encrypted_content":"%s"}]`,
		x.reply.serial, base64.URLEncoding.EncodeToString([]byte(x.reply.text)))
}

func (x *exchange) compaction() []byte {
	object := fmt.Appendf(nil, `{"id":"%s","object":"response.compaction","created_at":%d,"output":%s,"usage":`,
		x.reply.id, x.request.Time.UTC().Unix(), x.output)
	return append(x.appendResponseUsage(object), '}')
}
