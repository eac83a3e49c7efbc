package edit

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// A pattern is a regular expression that skips text where it cannot match.
// Package regexp tries every position, which for a timestamp in a long prompt
// takes far longer than all the rest of a replay.
type pattern struct {
	regexp *regexp.Regexp
	// A match is a run of at least shortest bytes that are all in alphabet.
	alphabet [256]bool
	shortest int
	// A match holds one of words, if there are any.
	words []string
}

func compilePattern(text string) (*pattern, error) {
	compiled, err := regexp.Compile(text)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil, err
	}
	p := &pattern{regexp: compiled}
	p.shortest, p.words = p.learn(tree.Simplify()), requiredWords(tree)
	return p, nil
}

// requiredWords returns some texts of which every match holds one, or nil if it finds none.
func requiredWords(e *syntax.Regexp) (words []string) {
	switch e.Op {
	case syntax.OpLiteral:
		// The replacement character also matches bytes that are not UTF-8.
		if e.Flags&syntax.FoldCase == 0 && !slices.Contains(e.Rune, utf8.RuneError) {
			return []string{string(e.Rune)}
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range e.Sub {
			if own := requiredWords(sub); own != nil && (words == nil || len(own[0]) > len(words[0])) {
				words = own
			}
		}
	case syntax.OpAlternate:
		for _, sub := range e.Sub {
			own := requiredWords(sub)
			if own == nil {
				return nil
			}
			words = append(words, own...)
		}
	default:
	}
	return words
}

// learn adds the bytes that an expression looks at to the alphabet, and returns
// at most the length of its shortest match.
func (p *pattern) learn(e *syntax.Regexp) (shortest int) {
	switch e.Op {
	case syntax.OpLiteral:
		for _, r := range e.Rune {
			p.allow(r, r)
			if e.Flags&syntax.FoldCase != 0 {
				p.allow('A', utf8.MaxRune)
			}
		}
		return len(e.Rune)
	case syntax.OpCharClass:
		for i := 0; i < len(e.Rune); i += 2 {
			p.allow(e.Rune[i], e.Rune[i+1])
		}
		return 1
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range e.Sub {
			shortest += p.learn(sub)
		}
	case syntax.OpAlternate:
		shortest = p.learn(e.Sub[0])
		for _, sub := range e.Sub[1:] {
			shortest = min(shortest, p.learn(sub))
		}
	case syntax.OpStar, syntax.OpQuest:
		p.learn(e.Sub[0])
	case syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		p.allow('0', 'z') // so that no run ends inside a word
	case syntax.OpEmptyMatch:
	default: // any character, or an anchor: the whole text is one run
		p.allow(0, utf8.MaxRune)
	}
	return shortest
}

func (p *pattern) allow(first, last rune) {
	if last >= utf8.RuneSelf {
		first, last = min(first, utf8.RuneSelf), 0xff
	}
	for b := first; b <= last; b++ {
		p.alphabet[b] = true
	}
}

// ReplaceAllStringFunc is that of a regexp that matches no empty text.
func (p *pattern) ReplaceAllStringFunc(text string, replace func(string) string) string {
	if p.words != nil && !slices.ContainsFunc(p.words, func(word string) bool { return strings.Contains(text, word) }) {
		return text
	}
	var out strings.Builder
	copied, shortest := 0, max(1, p.shortest)
	// Every run that is long enough holds one of the bytes that are probed.
	for probe := shortest - 1; probe < len(text); probe += shortest {
		if !p.alphabet[text[probe]] {
			continue
		}
		start := probe
		for start > 0 && p.alphabet[text[start-1]] {
			start--
		}
		for probe < len(text) && p.alphabet[text[probe]] {
			probe++
		}
		if run := text[start:probe]; len(run) >= shortest {
			if changed := p.regexp.ReplaceAllStringFunc(run, replace); changed != run {
				out.WriteString(text[copied:start])
				out.WriteString(changed)
				copied = probe
			}
		}
	}
	if copied == 0 {
		return text
	}
	out.WriteString(text[copied:])
	return out.String()
}
