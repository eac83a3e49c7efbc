package openai

import (
	"github.com/cachecast/cachecast/internal/memo"
	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/prompt"
)

// Assembled is Request for a body that was put together, as a tree, from the
// pieces that a tracing tool kept.
func (p *Parser) Assembled(body *node, r *prompt.Request) error {
	for m := range body.Each {
		var err error
		l := list{parser: p, request: r, field: m.Key, assembled: m}
		switch key := string(m.Key); {
		case m.Raw == nil && (key == "input" || key == "messages"):
			_, err = l.readInput()
		case m.Raw == nil && key == "tools":
			_, err = l.readTools()
		default:
			_, _, err = p.Field(m.Key, m.JSON(), r)
		}
		if err != nil {
			return rawjson.Within(string(m.Key), err)
		}
	}
	return nil
}

func (l *list) readAssembled() error {
	if len(l.assembled.Children()) > maxItems {
		return errTooManyItems
	}
	for v := range l.assembled.Each {
		c, err := l.parser.assembledPiece(l.at, v, len(l.request.Input)-l.first >= openingItems)
		if err != nil {
			return rawjson.Within(l.index(), err)
		}
		l.add(c)
	}
	return nil
}

// assembledPiece builds a value unless it is cached.
func (p *Parser) assembledPiece(at place, v *node, inHistory bool) (*piece, error) {
	sum, size := sumOf(v)
	exact := uint64(sum.Then(prompt.Hash(at)))
	if c, seen := p.pieces.Get(exact); seen {
		return c, nil
	}
	b := p.builders.Get().(*builder)
	defer p.builders.Put(b)
	b.reset()
	c := &piece{size: size, sum: uint64(sum), tail: tailOf(v.Raw), last: uint64(sum)}
	if err := b.build(at, nil, v, c); err != nil {
		return nil, err
	}
	if inHistory || size >= eagerBytes || p.sightings.again(exact) {
		p.pieces.Put(exact, c, c.weight())
	}
	return c, nil
}

// sumOf hashes a value as it is written, and counts the bytes of its leaves.
func sumOf(v *node) (sum prompt.Hash, size int) {
	if v.Raw != nil {
		return prompt.Hash(memo.Key(v.Raw)), len(v.Raw)
	}
	sum = prompt.Hash(v.Kind())
	for child := range v.Each {
		childSum, childSize := sumOf(child)
		sum, size = sum.Then(prompt.HashBytes(child.Key)).Then(childSum), size+childSize
	}
	return sum, size
}
