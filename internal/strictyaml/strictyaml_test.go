package strictyaml

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type inner struct {
	Seed uint8 `yaml:"seed"`
}

type parts struct {
	X inner `yaml:"x"`
	Y inner `yaml:"y"`
}

type sample struct {
	inner
	Name  string     `yaml:"name"`
	On    bool       `yaml:"on"`
	Count int        `yaml:"count"`
	Share *float64   `yaml:"share"`
	Tags  []string   `yaml:"tags"`
	Parts parts      `yaml:"parts"`
	Addr  netip.Addr `yaml:"addr"`
	Later *Node      `yaml:"later"`
}

func TestSpellingsOfOneFile(t *testing.T) {
	const block = "# note\nname: 1.10\non: True # why\nshare: 0.5\nseed: 7\ntags:\n- a\n- 'b'\nparts:\n  x: &x {seed: 1}\n  y:\n    " +
		"<<: *x\n"
	want := sample{
		inner: inner{7}, Name: "1.10", On: true, Count: 3, Share: new(0.5),
		Tags: []string{"a", "b"}, Parts: parts{inner{1}, inner{1}},
	}
	for _, text := range []string{
		block,
		"%YAML 1.2\n---\n" + block + "---\n",
		strings.ReplaceAll(block, "\n", "\r\n\r\n"),
		`{"name":"1.10","on":true,"share":0.5,"seed":7,"tags":["a","b"],"parts":{"x":{"seed":1},"y":{"seed":1}}}`,
		"{\n\t\"name\": \"1.10\",\n\t\"on\": true, \"share\": 5e-1, \"seed\": 7,\n\t\"tags\": [\n\t\t\"\\u0061\",\"b\"]," +
			"\n\t\"parts\": {\n\t\t\"x\": {\"seed\": 1},\n\t\t\"y\": {\"seed\": 1}\n\t}\n}\n",
	} {
		got := sample{Count: 3}
		require.NoError(t, Unmarshal("f", []byte(text), &got), text)
		assert.Equal(t, want, got)
	}
}

func TestTextIsAsWritten(t *testing.T) {
	for text, want := range map[string]string{
		`{"name": "\ud83d\ude00 \\ud83d\/"}`: `😀 \ud83d/`,
		"name: a - b\ntags:\n- b":            "a - b",
		"name: a -\n  b\ntags:\n- b":         "a - b",
	} {
		var got sample
		require.NoError(t, Unmarshal("f", []byte(text), &got), text)
		assert.Equal(t, want, got.Name)
	}
}

func TestNodeKeepsOrderAndLines(t *testing.T) {
	var got sample
	require.NoError(t, Unmarshal("f", []byte("# note\r\nlater: # more\r\n  z: 1\r\n  a: |\r\n    text\r\n"), &got))
	assert.EqualError(t, got.Later.Pairs[0].Value.Errorf("no"), "f:3: no")
	assert.Equal(t, "text\n", got.Later.Get("a").Text)
}

var refusals = map[string]string{
	"":                             "f:1: the file is empty",
	"# only a note":                "f:1: the file is empty",
	"on: true\nnane: x":            `f:2: unknown key "nane"; did you mean name?`,
	"name: a\nname: b":             `f:2: "name" is already set on line 1`,
	"name:":                        "f:1: name is empty; want a single value",
	"count: 1.5":                   `f:1: count is "1.5"; want a whole number`,
	"seed: 256":                    `f:1: seed is "256"; want a whole number`,
	"share: nan":                   `f:1: share is "nan"; want a number`,
	"on: maybe":                    `f:1: on is "maybe"; want true or false`,
	"tags: a":                      `f:1: tags is "a"; want a list`,
	"\naddr: x":                    "f:2: ParseAddr",
	"- a":                          "f:1: this is a list; want a mapping",
	"name: a\ntags: [a":            "f:2: invalid YAML",
	"name: a\ntags:\n\t- a":        `f:3: invalid YAML: found character that cannot start any token, in "\t- a"`,
	"name:\u00a0a\ntags: [a]":      "f:2: invalid YAML",
	"name: a\n---\nname: b":        "f:3: a second document",
	"tags:\n- a\n  - b":            "f:3: a list item is indented further",
	"tags:\n- a\n  b\n  - c # d":   "f:4: a list item is indented further",
	"name: *x":                     "f:1: invalid YAML: unknown anchor",
	"later: &x [*x]":               "f:1: nesting is over",
	"name: !!binary aGk=":          "f:1: tags are not supported",
	"on: true\nname: caf\xe9":      "f:2: this is not UTF-8",
	"n\x00a\x00m\x00e\x00:\x00":    "f:1: this is not UTF-8",
	"parts:\n  x:\n    sede: 1\n ": `f:3: unknown key "sede"`,
}

func TestRefusals(t *testing.T) {
	for text, want := range refusals {
		assert.ErrorContains(t, Unmarshal("f", []byte(text), new(sample)), want, text)
	}
}

func TestLimits(t *testing.T) {
	var bomb, chain, indented strings.Builder
	for i := range 100 {
		previous := "x"
		if i > 0 {
			previous = fmt.Sprint("*a", i-1)
		}
		fmt.Fprintf(&bomb, "a%d: &a%[1]d [%s, %[2]s, %[2]s]\n", i, previous)
		fmt.Fprintf(&chain, "a%d: &a%[1]d [%s]\n", i, previous)
		fmt.Fprintf(&indented, "%*sa:\n", i, "")
	}
	for _, tt := range []struct{ text, want string }{
		{bomb.String(), "values, with aliases expanded"},
		{chain.String(), "nesting is over"},
		{indented.String(), "nesting is over"},
		{strings.Repeat("[", 5000) + strings.Repeat("]", 5000), "nesting is over"},
		{strings.Repeat("- ", 10_000), "nesting is over"},
		{strings.Repeat("-\n", maxValues+1), "keys and values"},
	} {
		_, err := Parse("f", []byte(tt.text))
		assert.ErrorContains(t, err, tt.want)
	}
}

func FuzzUnmarshal(f *testing.F) {
	for text := range refusals {
		f.Add([]byte(text))
	}
	f.Add([]byte("parts:\n  x: &x {seed: 1}\n  ? y\n  : <<: *x\nname: >-\n  a\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := Unmarshal("f", data, new(sample)); err != nil {
			require.Regexp(t, `^f:\d+: `, err.Error())
		}
	})
}
