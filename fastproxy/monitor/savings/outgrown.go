package savings

import (
	"cliffproxy/codec"
	"cliffproxy/fastproxy"
)

// anthropicMaxBody is the documented limit of the Messages API. Other limits
// show only when a provider refuses a body.
const anthropicMaxBody = 32_000_000

// Outgrown reports whether a request would have been refused as it came, so
// that its session now works only behind the proxy. known is false where the
// request says nothing of its session: it got no answer, or it has no turn
// behind it, like the calls for a title that clients make under a session's id.
func Outgrown(e *fastproxy.Event) (outgrown, known bool) {
	if !Answered(e) || e.Row == nil || e.Fold.Turns == 0 {
		return false, false
	}
	if e.Outcome != fastproxy.Rewritten {
		return false, true
	}
	tokens := float64(e.Fold.OriginalTokens)
	if e.Fold.SentTokens > 0 {
		// The provider's count corrects an estimate that is too low.
		tokens *= min(max(float64(e.Usage.Prompt())/float64(e.Fold.SentTokens), 1), MaxScale)
	}
	pastWindow := tokens > window(e.Row)
	pastBodyLimit := e.Dialect == codec.Anthropic && e.BytesIn > anthropicMaxBody
	return pastWindow || pastBodyLimit || e.Fold.Pinned.RefusedForSize(), true
}
