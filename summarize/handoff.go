package summarize

import (
	"cliffproxy/codec"
	"cliffproxy/summarize/internal/fold"
)

// Handoff returns a summary of a whole history, in about s.Threshold tokens, as
// the first prompt of a new session. Nothing can be recalled there, so it holds no reference.
func (e *Engine) Handoff(d *codec.Dialect, body []byte, s *Settings) (string, error) {
	r := e.Open(d, nil)
	defer r.Close()
	if err := r.Read(body); err != nil {
		return "", err
	}
	return fold.Handoff(r.conversation(), r.input(s)), nil
}
