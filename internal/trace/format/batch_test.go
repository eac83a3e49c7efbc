package format_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBatch(t *testing.T) {
	whole := fixture(t, "batch.jsonl")
	lines := strings.SplitAfter(whole, "\n")
	input, output, failures := strings.Join(lines[:4], ""), strings.Join(lines[4:6], ""), lines[6]
	joined := []string{
		"10..? gpt-5.6-sol exact 15/0/?>1",
		"?..? gpt-5.6-sol exact ?/?/?>? error",
		"90..? gpt-5.6-sol exact 9/0/?>1",
	}
	tests := []struct {
		name  string
		files map[string]string
		want  []string
		note  string
	}{
		{"three files", map[string]string{"a.jsonl": input, "b.jsonl": output, "c.jsonl": failures}, joined, "not calls to Responses or Chat Completions"},
		{"one file", map[string]string{"a.jsonl": whole}, joined, "not calls to Responses or Chat Completions"},
		{"results first", map[string]string{"a.jsonl": failures + output + input}, joined, "not calls to Responses or Chat Completions"},
		{"results twice", map[string]string{"a.jsonl": input, "b.jsonl": output + failures, "c.jsonl": output}, joined, "given twice"},
		{"input alone", map[string]string{"a.jsonl": lines[0]}, []string{"?..? gpt-5.6-sol exact ?/?/?>?"}, "add the batch's output"},
		{"output alone", map[string]string{"a.jsonl": lines[4]}, []string{"10..? gpt-5.6-sol usage 15/0/?>1"}, "add the batch's input"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			got := fromFolder(t, tt.files, ".")
			require.Empty(t, got.err)
			assert.ElementsMatch(t, tt.want, got.briefs())
			assert.Contains(t, got.notes, tt.note)
			for _, r := range got.requests {
				assert.Equal(t, "batch", r.Options.Tier)
			}
		})
	}
}

func TestBatchesThatShareIDs(t *testing.T) {
	request := func(model string, words int) string {
		return fmt.Sprintf(`{"custom_id":"0","url":"/v1/responses","body":{"model":%q,"input":%q}}`, model, strings.Repeat(" word", words))
	}
	response := func(model string, tokens int) string {
		return fmt.Sprintf(`{"id":"%s%d","custom_id":"0","response":{"status_code":200,"body":{"model":"%[1]s-2026","created_at":%[3]d,`+
			`"usage":{"input_tokens":%[2]d}}}}`, model, tokens, epoch+tokens)
	}
	got := fromFolder(t, map[string]string{
		"in1.jsonl": request("m", 500), "in2.jsonl": request("m", 50), "in3.jsonl": request("n", 501),
		"out1.jsonl": response("n", 506), "out2.jsonl": response("m", 56), "out3.jsonl": response("m", 507),
	}, ".")
	tokens := map[string]int32{}
	for _, r := range got.requests {
		tokens[r.Source.File] = r.Response.Usage.Input.N
	}
	assert.Equal(t, map[string]int32{"in1.jsonl": 507, "in2.jsonl": 56, "in3.jsonl": 506}, tokens)
	assert.Contains(t, got.notes, "the same custom_id")
}
