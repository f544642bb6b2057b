package fold

import (
	"slices"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/settings"
)

// takeThinking makes thinking a candidate where the provider lets it go.
// Responses items, and reasoning on other vendors' models, must stay with
// their calls.
func (f *fold) takeThinking(at codec.BlockRef) {
	allowed := f.model.OptionalThinking && f.dialect.LooseThinking
	wanted := f.settings.Trim != settings.TrimNever && !f.settings.Skip.Has(settings.RuleThinking)
	if allowed && wanted {
		f.candidates = append(f.candidates, candidate{at: at, turn: f.turn, tokens: f.scale.Block(f.block(at)), isThinking: true})
	}
}

// thinkingExpired reports whether thinking belongs to an answer that the
// model has finished. Providers require that of an unfinished one.
func (f *fold) thinkingExpired(c *candidate) bool { return c.turn <= f.finishedTurn }

// dropAllThinking removes all thinking made so far, for good.
func (f *fold) dropAllThinking() {
	for position := range f.live {
		f.dropThinking(&f.live[position])
	}
	f.candidates = slices.DeleteFunc(f.candidates, func(c candidate) bool { return c.isThinking })
}

func (f *fold) dropThinking(m *liveMessage) {
	if !m.hasThinking {
		return
	}
	m.hasThinking = false
	for i, b := range f.history.Message(m.index).Blocks {
		if b.Kind == codec.Thinking {
			f.removed[settings.RuleThinking] += f.edit(codec.BlockRef{Message: m.index, Block: i}, codec.Drop, "")
		}
	}
}
