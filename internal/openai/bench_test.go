package openai

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/cachecast/cachecast/internal/tokens"
	"github.com/cachecast/cachecast/prompt"
)

var vocabulary = strings.Fields(`the of and to in a is that for it with as on be at by this from or an request cache
	return value error func if else range file line token prefix model order refund customer shipping "quoted" x := 42 { } (ok),`)

// prose returns a JSON string of about size bytes.
func prose(random *rand.Rand, size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(vocabulary[random.IntN(len(vocabulary))])
		text.WriteByte("          \n"[random.IntN(11)])
	}
	return strconv.Quote(text.String())
}

func body(fields string, items ...string) []byte {
	return fmt.Appendf(nil, `{"model":"gpt-6-sol",%s"input":[%s]}`, fields, strings.Join(items, ","))
}

func message(role, content string) string {
	return fmt.Sprintf(`{"type":"message","role":%q,"content":[{"type":"input_text","text":%s}]}`, role, content)
}

func toolsField(random *rand.Rand, count int) string {
	tools := make([]string, count)
	for i := range tools {
		tools[i] = fmt.Sprintf(`{"type":"function","name":"tool_%d","description":%s,"parameters":{"type":"object","properties":`+
			`{"path":{"type":"string","description":%s},"limit":{"type":"integer"}},"required":["path"]}}`, i, prose(random, 500),
			prose(random, 250))
	}
	return `"tools":[` + strings.Join(tools, ",") + `],`
}

// agentLog interleaves conversations that share their tools and first message.
func agentLog(random *rand.Rand, conversations, turns, resultBytes int) (log [][]byte) {
	tools, system := toolsField(random, 10), message("developer", prose(random, 6000))
	histories := make([][]string, conversations)
	for turn := range turns {
		for c, history := range histories {
			if turn == 0 {
				history = []string{system, message("user", prose(random, 300))}
			}
			id := random.Uint64()
			histories[c] = append(history,
				fmt.Sprintf(`{"type":"function_call","call_id":"call_%x","name":"tool_1","arguments":%s}`, id, prose(random, 60)),
				fmt.Sprintf(`{"type":"function_call_output","call_id":"call_%x","output":%s}`, id,
					prose(random, 1+random.IntN(2*resultBytes))))
			log = append(log, body(tools, histories[c]...))
		}
	}
	return log
}

func repeat(count int, request func(i int) []byte) [][]byte {
	log := make([][]byte, count)
	for i := range log {
		log[i] = request(i)
	}
	return log
}

var workloads = []struct {
	name string
	log  func(random *rand.Rand) [][]byte
}{
	{"agent", func(random *rand.Rand) [][]byte { return agentLog(random, 10, 60, 1500) }},
	{"small-turns", func(random *rand.Rand) [][]byte { return agentLog(random, 4, 200, 100) }},
	{"short", func(random *rand.Rand) [][]byte {
		system := message("developer", prose(random, 40))
		return repeat(100_000, func(int) []byte { return body("", system, message("user", prose(random, 80))) })
	}},
	{"unique", func(random *rand.Rand) [][]byte {
		return repeat(5000, func(int) []byte { return body("", message("user", prose(random, 4000))) })
	}},
	{"tools", func(random *rand.Rand) [][]byte {
		tools := toolsField(random, 100)
		return repeat(400, func(int) []byte { return body(tools, message("user", prose(random, 200))) })
	}},
	{"system", func(random *rand.Rand) [][]byte {
		system := message("developer", prose(random, 20_000))
		return repeat(2000, func(int) []byte { return body("", system, message("user", prose(random, 200))) })
	}},
	{"timestamp", func(random *rand.Rand) [][]byte {
		system := prose(random, 20_000)[1:]
		return repeat(1000, func(i int) []byte { return body("", message("developer", fmt.Sprintf(`"Time: %d\n%s`, i, system))) })
	}},
	{"escaped", func(random *rand.Rand) [][]byte {
		toCyrillic := func(r rune) rune {
			if r >= 'a' && r <= 'z' {
				return r - 'a' + 'а'
			}
			return r
		}
		return repeat(1000, func(int) []byte {
			text, _ := strconv.Unquote(prose(random, 4000))
			return body("", message("user", strconv.QuoteToASCII(strings.Map(toCyrillic, text))))
		})
	}},
	{"images", func(*rand.Rand) [][]byte {
		return repeat(10, func(i int) []byte {
			data := base64.StdEncoding.EncodeToString(bytes.Repeat([]byte{byte(i), 1, 2, 3}, 1<<20))
			return body("", `{"role":"user","content":[{"type":"input_image","image_url":"data:image/png;base64,`+data+`"}]}`)
		})
	}},
}

// BenchmarkLog reads whole logs, each time with empty caches.
func BenchmarkLog(b *testing.B) {
	tokens.Warm()
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			log, size := w.log(rand.New(rand.NewPCG(1, 2))), 0
			for _, line := range log {
				size += len(line)
			}
			b.SetBytes(int64(size))
			b.ReportAllocs()
			var r prompt.Request
			for b.Loop() {
				p := NewParser(Options{})
				for _, line := range log {
					r.Reset()
					if _, err := p.Request(line, &r); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
