package main

import (
	"bufio"
	"bytes"
	"fmt"
	"time"
)

// An hour of a large service, logged without prompts. Sizes are in rows.
var (
	serviceLog = &input{"service.jsonl", 1_000_000, usageRows(model, 2048)}
	// An older model's prompt has a boundary every 128 tokens.
	olderServiceLog = &input{"service-older.jsonl", 200_000, usageRows(olderModel, 60_000)}
)

// usageRows returns a writer of conversations that share so many tokens. Each has a
// turn in each quarter of the hour, so all are open at once.
func usageRows(model string, shared int) func(*bufio.Writer, int) error {
	const turns = 4
	return func(w *bufio.Writer, rows int) error {
		random := newRandom()
		inputs := make([]int, max(1, rows/turns)) // of each conversation's last turn
		var order []int
		for n := range rows {
			if n%len(inputs) == 0 {
				order = random.Perm(len(inputs))
			}
			c := order[n%len(inputs)]
			cached := max(inputs[c], shared)
			if random.IntN(100) == 0 {
				cached = shared
			}
			inputs[c] = max(inputs[c], shared) + 200 + random.IntN(1500)
			now := logStart.Add(time.Hour / time.Duration(rows) * time.Duration(n))
			fmt.Fprintf(w, `{"timestamp":%q,"conversation":"conv_%08x","model":%q,"usage":{"input_tokens":%d,"output_tokens":%d,`+
				`"input_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d}}}`+"\n",
				now.Format("2006-01-02T15:04:05.000Z"), c, model, inputs[c], 20+random.IntN(160), cached, inputs[c]-cached)
		}
		return nil
	}
}

// pickedTools sends 5 of 500 tools with each request.
var pickedTools = singles("picked-tools.jsonl", 2000, every(2*time.Second), func(a *author) body {
	tools := make([][]byte, 500)
	for i := range tools {
		tools[i] = fmt.Appendf(nil, responsesAPI.tool, i, a.prose.next(400), a.prose.next(100), a.prose.next(80))
	}
	system := a.prose.next(6000)
	return func(w *bufio.Writer, _ int) {
		var picked [][]byte
		for _, i := range a.Perm(len(tools))[:5] {
			picked = append(picked, tools[i])
		}
		fmt.Fprintf(w, `"tools":[%s],`+twoMessages, bytes.Join(picked, []byte(",")), system, a.prose.next(a.about(200)))
	}
})
