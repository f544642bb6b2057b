package summarize

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/fold"
	"cliffproxy/summarize/internal/recall"
)

// Query is a reference and, if only some lines of its text are wanted, their pattern.
type Query = recall.Query

// Why a recall has no text.
var (
	ErrBadReference = errors.New("a reference is 12 hexadecimal digits, such as 7f3a9c21d04b")
	ErrNotInHistory = errors.New("nothing in the conversation has that reference")
)

// ParseQuery reads one reference: its digits alone, or any command by which a model asks for it.
func ParseQuery(text string) (Query, error) {
	queries := recall.Parse(recall.Keyword + strings.TrimSpace(text))
	if len(queries) != 1 {
		return Query{}, ErrBadReference
	}
	return queries[0], nil
}

// Recall returns the text that a model would get for a query, with all its pages.
func (e *Engine) Recall(d *codec.Dialect, body []byte, s *Settings, q Query) (string, error) {
	r := e.Open(d, nil)
	defer r.Close()
	if err := r.Read(body); err != nil {
		return "", err
	}
	text, found := fold.Recall(r.conversation(), r.input(s))(q.Reference)
	if !found {
		return "", ErrNotInHistory
	}
	if q.Pattern != "" {
		return recall.Grep(text, q.Pattern), nil
	}
	return text, nil
}

var writtenReference = regexp.MustCompile(recall.Keyword + `[0-9a-f]{12}`)

// ReferencesTo returns the shortest way by which a model could recall a text: a
// reference in what was sent for the body, and after it any that is named in the
// text of the one before. It returns none if there is no way.
func (e *Engine) ReferencesTo(d *codec.Dialect, body, sent []byte, s *Settings, wanted string) ([]string, error) {
	r := e.Open(d, nil)
	defer r.Close()
	if err := r.Read(body); err != nil {
		return nil, err
	}
	lookUp := fold.Recall(r.conversation(), r.input(s))

	type lead struct {
		text string
		way  []string
	}
	tried := map[string]bool{}
	for leads := []lead{{text: string(sent)}}; len(leads) > 0; leads = leads[1:] {
		from := leads[0]
		for _, reference := range writtenReference.FindAllString(from.text, -1) {
			if tried[reference] {
				continue
			}
			tried[reference] = true
			text, _ := lookUp(recall.Parse(reference)[0].Reference)
			way := append(slices.Clip(from.way), reference)
			if strings.Contains(text, wanted) {
				return way, nil
			}
			leads = append(leads, lead{text, way})
		}
	}
	return nil, nil
}
