package workload

import (
	"encoding/binary"
	"strings"
	"sync"

	"github.com/cachecast/cachecast/prompt"
)

// Every word is one token after a space, and an adjective is one too when it
// opens a text with a capital.
var (
	adjectives = strings.Fields(`active basic better big black blue bright broad busy clean clear close cold common
		complete cool current daily dark deep direct early easy empty equal exact extra fast final first free fresh full
		general good great green hard heavy high large last late light little local long loose low main major minor
		modern new next normal old open plain private public quick quiet rare`)
	nouns = strings.Fields(`account address agent answer area article balance bank batch board book branch bridge budget
		building button cable camera card case change channel chapter chart city claim class client code company contract
		copy cost country course customer date delivery design desk detail device document door draft driver engine entry
		error event example factory family field figure file flight folder form garden group guide history hotel house idea
		image index invoice item journey kitchen label language letter level library limit line list machine manager map
		market meeting member message method model network note number office order owner package page partner payment
		person picture plan policy price printer problem process product project question reason record refund report
		request result review river road room rule sample schedule school screen service signal station store story system`)
	verbs = strings.Fields(`accepts adds affects allows answers avoids becomes blocks brings builds carries changes checks
		closes combines confirms contains controls covers creates defines delivers describes explains finds fits follows
		gives handles helps holds improves includes joins keeps leaves limits lists loads marks matches measures meets moves
		names needs offers opens passes prepares protects provides reaches reads receives reduces replaces requires saves
		sends shows starts supports takes`)
	adverbs      = strings.Fields(`again today now first slowly quickly later too`)
	articles     = strings.Fields(`the this that each every our your their`)
	prepositions = strings.Fields(`for with from in on after before near without under`)

	toolVerbs = strings.Fields(`get list find read create update delete search check send open close load save count copy`)
	toolNouns = strings.Fields(`file user order page task record message event`)
)

// opening holds the words that a text's first tokens are picked from.
var opening = [...][]string{adjectives, nouns, nouns, verbs}

const (
	// minText is the shortest text: an opening and a full stop.
	minText = len(opening) + 1
	// A later sentence is a subject with its verb, and then a tail.
	subjectTokens, longestTail = 3, 15
	variety                    = 1024 // subjects, and tails of each length
)

// textBlock returns a block that stands for a text, without making the text.
//
// Its TokenHashes cover the opening only. That is as far as two texts agree by
// chance, so routing and older models' boundaries fall as they would on the text.
func textBlock(l seed, tokens int) prompt.Block {
	id := l.nth(tokens)
	var hashes [len(opening) * prompt.TokenHashBytes]byte
	for i := range opening {
		hashes[i*prompt.TokenHashBytes] = byte(openingWord(id, i))
	}
	return prompt.Block{ID: prompt.Hash(id), Tokens: int32(tokens), TokenHashes: string(hashes[:])}
}

func openingWord(id seed, i int) int { return int(uint16(id>>(16*i))) % len(opening[i]) }

// appendText appends the text of a block that textBlock made. It needs no
// escapes in JSON.
func appendText(dst []byte, block *prompt.Block) []byte {
	l, p := seed(block.ID), phrases()
	first := len(dst)
	for i, words := range opening {
		dst = append(append(dst, words[openingWord(l, i)]...), ' ')
	}
	dst[first] -= 'a' - 'A'
	dst = dst[:len(dst)-1]
	for left := int(block.Tokens) - len(opening); ; left -= subjectTokens {
		l = l.nth(left)
		tail := subjectTokens + int(uint16(l))%(longestTail-2*subjectTokens+1)
		if left <= longestTail {
			tail = left
		}
		dst = append(dst, p.tails[tail][l>>16%variety]...)
		left -= tail
		if left == 0 {
			return dst
		}
		dst = append(dst, p.subjects[l>>32%variety]...)
	}
}

// A phraseBook holds ready parts of sentences, since copying them is faster than
// picking each word.
type phraseBook struct {
	subjects [variety]string
	tails    [longestTail + 1][variety]string // by tokens, the full stop included
}

var phrases = sync.OnceValue(func() *phraseBook {
	book, l := new(phraseBook), seed(0)
	words := func(lists ...[]string) (phrase string) {
		for _, list := range lists {
			l = l.nth(1)
			phrase += " " + list[l.below(len(list))]
		}
		return phrase
	}
	objects := [][][]string{nil, {adverbs}, {articles, nouns}, {articles, adjectives, nouns}, {articles, adjectives, nouns, adverbs}}
	for i := range variety {
		book.subjects[i] = words([]string{"The", "This", "Each", "Our", "Your"}, nouns, verbs)
		for tokens := 1; tokens <= longestTail; tokens++ {
			left, tail := tokens-1, "."
			for ; left >= len(objects); left -= 3 {
				tail = words(prepositions, articles, nouns) + tail
			}
			book.tails[tokens][i] = words(objects[left]...) + tail
		}
	}
	return book
})

// Encrypted content is this many bytes, and then some for each token, which is
// how the parser sizes it.
const cipherBytes, cipherBytesPerToken = 900, 7

// encryptedBlock returns a block of reasoning or of compacted history.
func encryptedBlock(kind prompt.Kind, l seed, tokens int) prompt.Block {
	id := prompt.Hash(l.nth(tokens))
	block := prompt.Block{ID: id, Kind: kind, Basis: prompt.Estimated, Tokens: int32(tokens)}
	block.Bytes = int32(cipherBytes + cipherBytesPerToken*tokens)
	if kind == prompt.Reasoning {
		block.Link = id
	}
	return block
}

// appendCipher appends the content of a block that encryptedBlock made.
func appendCipher(dst []byte, block *prompt.Block) []byte {
	end := len(dst) + int(block.Bytes)
	for l := seed(block.ID); len(dst) < end; l = l.nth(0) {
		// The masks make every byte a letter.
		dst = binary.LittleEndian.AppendUint64(dst, uint64(l)&0x2f2f2f2f2f2f2f2f|0x4141414141414141)
	}
	return dst[:end]
}
