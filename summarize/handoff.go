package summarize

import (
	"cliffproxy/codec"
	"cliffproxy/summarize/internal/size"
	"cliffproxy/summarize/internal/summary"
)

// Handoff returns a summary of a whole history, in about s.Threshold tokens, as
// the first prompt of a new session. Nothing can be recalled there, so it holds no reference.
func (e *Engine) Handoff(d *codec.Dialect, body []byte, s *Settings) (string, error) {
	r := e.Open(d, nil)
	defer r.Close()
	if err := r.Read(body); err != nil {
		return "", err
	}
	w := summary.Writer{Message: r.history.Message, Dialect: d, Settings: s, Scale: size.For(r.model)}
	return w.Handoff(r.history.Len(), s.Threshold), nil
}
