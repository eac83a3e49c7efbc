package workload

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/catalog"
	"github.com/cachecast/cachecast/internal/edit"
	"github.com/cachecast/cachecast/internal/openai"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/sim"
	"github.com/cachecast/cachecast/ttl"
)

// stampLayout is the text of the field timestamp. All its values have one length in tokens.
const stampLayout = "Current time: 2006-01-02T15:04:05.000Z\n"

// A stage is a shape with what all its requests share. An event starts a new one.
type stage struct {
	shape
	// content decides shared text. It does not depend on the seed, so that
	// workloads with different seeds are other users of one application.
	content  seed
	template prompt.Request
	chain    *edit.Chain // of the edits; nil without any
}

func newStage(s shape, d *definer) (*stage, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	st := &stage{shape: s, content: seed(0).named(s.app)}
	st.template = prompt.Request{Options: s.options(), Labels: s.labels}
	st.define(d)
	st.instruct()
	if len(s.edits) == 0 {
		return st, nil
	}
	var err error
	st.chain, err = edit.New([]edit.Part{{Edits: s.edits}}, edit.Env{Config: &sim.Config{Catalog: catalog.Default()}})
	return st, err
}

func (s *shape) options() prompt.Options {
	o := prompt.Options{Model: s.model, Tier: s.tier, Organization: s.organization, Region: s.region}
	if s.api == "chat" {
		o.API = prompt.Chat
	}
	if s.verbosity != "medium" { // the parser reads the default as no setting
		o.Verbosity = s.verbosity
	}
	if s.retention != "unset" {
		o.Retention = s.retention
	}
	o.TTL, _ = ttl.Parse(s.lifetime)
	o.Explicit, o.Prewarm = s.mode == "explicit", s.prewarm
	o.HasCacheOptions = s.mode != "unset" || s.lifetime != "unset" || s.prewarm
	return o
}

// define gives the template its tools and schema.
func (st *stage) define(d *definer) {
	r := &st.template
	if st.tools > 0 {
		tools := make([]prompt.Block, st.tools)
		for i := range tools {
			tools[i] = d.tool(r.Options.API, i, st.content.of(forTool).nth(i), st.toolTokens)
		}
		if st.toolOrder == "reversed" {
			slices.Reverse(tools)
		}
		r.Tools = prompt.NewItem(prompt.Toolset, tools...)
	}
	if st.schema > 0 {
		r.Schema = prompt.NewItem(prompt.Setting, d.schema(r.Options.API, st.content.of(forSchema), st.schema))
	}
}

// instruct gives the template its system prompt and preamble.
func (st *stage) instruct() {
	r := &st.template
	system := sharedMessage{role: prompt.Developer, tokens: st.system, marked: st.breakpoint != "none"}
	system.ttl, _ = ttl.Parse(strings.TrimPrefix(st.breakpoint, "system@"))
	if st.systemAs == "system" {
		system.role = prompt.System
	}
	switch text := st.content.of(forSystem).named(st.version); {
	case st.system == 0:
	case st.systemAs == "instructions":
		r.Instructions = message(prompt.Developer, text, st.system)
	default:
		st.share(system, text)
	}
	for i, m := range st.preamble {
		st.share(m, st.content.of(forPreamble).nth(i))
	}
}

func (st *stage) share(m sharedMessage, text seed) {
	r := &st.template
	if m.marked {
		r.Markers = append(r.Markers, prompt.Marker{Item: int32(len(r.Input)), TTL: m.ttl})
	}
	r.Input = append(r.Input, message(m.role, text, m.tokens))
}

// begin makes r the part of a request that comes before its conversation.
func (st *stage) begin(r *prompt.Request, now ttl.Time, l seed) {
	r.Set(&st.template)
	r.Time = now
	if st.timestamp {
		stamp := openai.TextBlock(now.UTC().Format(stampLayout), true)
		r.Input[0] = r.Input[0].WithBlocks(stamp, r.Input[0].Blocks[0])
		if st.breakpoint != "none" {
			r.Markers[0].Block++
		}
	}
	if st.toolOrder == "shuffled" && r.Tools != nil {
		tools := slices.Clone(r.Tools.Blocks)
		random := rand.New(rand.NewPCG(uint64(l.of(forOrder)), 0))
		random.Shuffle(len(tools), func(i, j int) { tools[i], tools[j] = tools[j], tools[i] })
		r.Tools = r.Tools.WithBlocks(tools...)
	}
}

func message(role prompt.Role, text seed, tokens int) *prompt.Item {
	return newItem(role, textBlock(text, tokens))
}

// newItem is prompt.NewItem for one block, in one allocation.
func newItem(role prompt.Role, block prompt.Block) *prompt.Item {
	both := &struct {
		item   prompt.Item
		blocks [1]prompt.Block
	}{blocks: [1]prompt.Block{block}}
	both.item = prompt.Item{Role: role, Blocks: both.blocks[:]}
	return both.item.Seal()
}
