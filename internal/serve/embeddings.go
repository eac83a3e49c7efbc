package serve

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/cachecast/cachecast/internal/tokens"
	"github.com/cachecast/cachecast/prompt"
)

// The API's limit on inputs, and the lengths of its vectors.
const (
	maxEmbeddingInputs = 2048
	smallDimensions    = 1536
	largeDimensions    = 3072
)

// embed answers with vectors that depend on the model and the input alone. They
// have no prompt cache, so they are neither logged nor billed.
func (s *Server) embed(w http.ResponseWriter, x *exchange, body gjson.Result) *refusal {
	model, input, format := cmp.Or(body.Get("model").Str, x.endpoint.deployment), body.Get("input"), body.Get("encoding_format").Str
	inputs := input.Array()
	if input.Get("0").Type == gjson.Number { // one input, as tokens
		inputs = []gjson.Result{input}
	}
	dimensions := smallDimensions
	if asked := body.Get("dimensions"); asked.Type != gjson.Null {
		dimensions = int(asked.Int())
	} else if strings.HasSuffix(model, "-large") {
		dimensions = largeDimensions
	}
	switch {
	case model == "":
		return missing("model")
	case len(inputs) == 0:
		return missing("input")
	case len(inputs) > maxEmbeddingInputs:
		return badRequest("input has %d elements; want at most %d", len(inputs), maxEmbeddingInputs)
	case dimensions < 1 || dimensions > largeDimensions:
		return badRequest("dimensions is %d; want 1 to %d", dimensions, largeDimensions)
	case format != "" && format != "float" && format != "base64":
		return badRequest(`encoding_format is %.24q; want "float" or "base64"`, format)
	}

	reply, total := []byte(`{"object":"list","data":[`), 0
	for i, input := range inputs {
		switch {
		case input.Str != "":
			total += tokens.Count([]byte(input.Str))
		case input.Get("0").Type == gjson.Number && input.IsArray():
			total += len(input.Array())
		default:
			return badRequest("input[%d] is empty or of the wrong type; want a string or a list of tokens", i)
		}
		reply = fmt.Appendf(comma(reply), `{"object":"embedding","index":%d,"embedding":`, i)
		reply = append(appendVector(reply, unitVector(model, input.String(), dimensions), format == "base64"), '}')
	}
	s.simulator.locked(func() { s.simulator.embeddings++ })
	sendJSON(w, http.StatusOK, fmt.Appendf(reply, `],"model":%s,"usage":{"prompt_tokens":%d,"total_tokens":%[2]d}}`, quote(model), total))
	return nil
}

func unitVector(model, input string, dimensions int) []float32 {
	random := rand.New(rand.NewPCG(uint64(prompt.HashString(model)), uint64(prompt.HashString(input))))
	vector, squares := make([]float32, dimensions), 0.0
	for i := range vector {
		value := random.NormFloat64()
		vector[i] = float32(value)
		squares += value * value
	}
	for i := range vector {
		vector[i] /= float32(math.Sqrt(squares))
	}
	return vector
}

func appendVector(dst []byte, vector []float32, packed bool) []byte {
	if packed {
		raw, _ := binary.Append(nil, binary.LittleEndian, vector) // it fails only on types without a fixed size
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), raw), '"')
	}
	dst = append(dst, '[')
	for _, value := range vector {
		dst = strconv.AppendFloat(comma(dst), float64(value), 'g', -1, 32)
	}
	return append(dst, ']')
}
