package summarize

import (
	"slices"

	"cliffproxy/codec"
)

// takeThinking makes thinking a candidate where the provider lets it go.
// Responses items, and reasoning on other vendors' models, must stay with
// their calls.
func (f *fold) takeThinking(e *entry, at place) {
	if f.model.OptionalThinking && f.history.dialect.LooseThinking && f.settings.Trim != TrimNever && !f.settings.Skip.Has(RuleThinking) {
		f.shrinkable = append(f.shrinkable, candidate{at: at, turn: e.turn, tokens: f.scale.block(f.history.block(at)), thinking: true})
	}
}

// thinkingExpired reports whether thinking belongs to an answer that the
// model has finished. Providers require that of an unfinished one.
func (f *fold) thinkingExpired(c *candidate) bool { return c.turn <= f.closedTurn }

// dropAllThinking removes all thinking made so far, for good.
func (f *fold) dropAllThinking() {
	f.unshare()
	for position, e := range f.live {
		if !e.hasThinking {
			continue
		}
		for i := range f.history.message(e.index).Blocks {
			if at := (place{e.index, i}); f.history.block(at).Kind == codec.Thinking {
				f.removed[RuleThinking] += f.edit(at, codec.Drop, "")
			}
		}
		f.live[position].hasThinking = false
	}
	f.shrinkable = slices.DeleteFunc(f.shrinkable, func(c candidate) bool { return c.thinking })
}
