package summarize

import (
	"errors"
	"strings"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/fold"
	"cliffproxy/summarize/internal/recall"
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

// Why Recall has no text.
var (
	ErrBadReference = errors.New("a reference is 12 hexadecimal digits, such as 7f3a9c21d04b")
	ErrNotInHistory = errors.New("nothing in the conversation has that reference")
)

// Recall returns the text that a model would get for a reference, with or without
// the word before its digits. A pattern, if given, asks for the matching lines only.
func (e *Engine) Recall(d *codec.Dialect, body []byte, s *Settings, reference, pattern string) (string, error) {
	queries := recall.Parse(recall.Keyword + strings.TrimSpace(reference))
	if len(queries) != 1 {
		return "", ErrBadReference
	}
	r := e.Open(d, nil)
	defer r.Close()
	if err := r.Read(body); err != nil {
		return "", err
	}
	text, found := fold.Recall(r.conversation(), r.input(s), queries[0].Reference)
	if !found {
		return "", ErrNotInHistory
	}
	if pattern != "" {
		text = recall.Grep(text, pattern)
	}
	return text, nil
}
