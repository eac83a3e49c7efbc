package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"encoding/json/jsontext"
)

// A corpus is real text: the Go sources, and the comments in them as prose.
type corpus struct{ code, prose []byte }

var loadCorpus = sync.OnceValues(func() (corpus, error) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return corpus{}, fmt.Errorf("go env GOROOT: %w", err)
	}
	var c corpus
	sources := os.DirFS(filepath.Join(strings.TrimSpace(string(root)), "src"))
	err = fs.WalkDir(sources, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.Contains(path, "testdata") {
			return err
		}
		source, err := fs.ReadFile(sources, path)
		c.add(source)
		return err
	})
	return c, err
})

// add takes in a source file, less its licence, unless a program wrote it.
func (c *corpus) add(source []byte) {
	if bytes.Contains(source, []byte("DO NOT EDIT")) {
		return
	}
	_, source, _ = bytes.Cut(source, []byte("\n\n"))
	c.code = append(c.code, source...)
	for line := range bytes.Lines(source) {
		if comment, ok := bytes.CutPrefix(bytes.TrimSpace(line), []byte("// ")); ok {
			c.prose = append(append(c.prose, comment...), ' ')
		}
	}
}

// A passages hands out consecutive stretches of a text. Past the end it starts
// again, with other cuts.
type passages struct {
	text []byte
	at   int
}

// next returns about n bytes, from word to word, as a JSON string.
func (p *passages) next(n int) []byte {
	if p.at+n >= len(p.text) {
		p.at = 0
	}
	end := p.at + n
	end += max(0, bytes.IndexAny(p.text[end:], " \n"))
	passage := p.text[p.at:end]
	p.at = end
	return quote(passage)
}

func quote(text []byte) []byte {
	quoted, _ := jsontext.AppendQuote(nil, text) // its one error is for bad UTF-8, which it replaces
	return quoted
}

// An author supplies the text and the chance that a log is made of.
type author struct {
	*rand.Rand
	code, prose passages
}

func newAuthor() (*author, error) {
	c, err := loadCorpus()
	return &author{newRandom(), passages{text: c.code}, passages{text: c.prose}}, err
}

// about returns a number from half of n to one and a half times n.
func (a *author) about(n int) int { return n/2 + a.IntN(n+1) }

// foreign moves the letters of English text into other scripts, a script every
// few hundred letters. The words are nonsense, which is a tokenizer's hard case.
func foreign(english []byte) []byte {
	scripts := [][]rune{
		[]rune("абцдефгхижклмнопщрстувшчыз"),
		[]rune("的一是不了人我在有他这中大来上国个到说们为子和你地出"),
		[]rune("あかさたいなはまうやらわんのえをにしてとおるれすでが"),
		[]rune("ابتثيجحخودذرزسهشصضطعغفقكلم"),
		[]rune("ाकखगेचजटिडतदनपोबमयरलुवशसहं"),
	}
	letters := 0
	return bytes.Map(func(r rune) rune {
		if r < 'a' || r > 'z' {
			return r
		}
		letters++
		return scripts[letters/400%len(scripts)][r-'a']
	}, english)
}
