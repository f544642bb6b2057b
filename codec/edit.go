package codec

import (
	"slices"

	"github.com/bytedance/sonic/encoder"
)

// Op is a kind of edit.
type Op uint8

// The edits.
const (
	SetText     Op = iota // replace an editable result's text
	SetTextOnly           // the same, and drop its attachments
	Drop                  // remove thinking
	AsText                // put text in place of an attachment
	AsUser                // put a user message in place of the whole message
)

// Edit is a change to one block of a message. It holds for the message in any spacing
// and key order.
type Edit struct {
	Block int
	Op    Op
	Text  string
	// Tokens is the caller's estimate of the edited block.
	Tokens int
}

// Splice replaces a range of a message's bytes.
type Splice struct {
	Span
	With []byte
}

// emptyTurn stands where a message held nothing but thinking. Removing the
// message instead could leave a system message in an illegal place.
const emptyTurn = "(no reply)"

// Splices turns edits into ordered splices of raw, which m was read from. All
// that they do not name, cache markers included, stays as raw has it. It
// returns gone where nothing is left of the message.
func (d *Dialect) Splices(raw []byte, m *Message, edits []Edit) (splices []Splice, gone bool) {
	drops := 0
	for _, e := range edits {
		if e.Op == Drop {
			drops++
		}
	}
	for i, e := range edits {
		b := &m.Blocks[e.Block]
		switch {
		case e.Op == AsUser:
			return d.userMessage.put(nil, Span{0, len(raw)}, e.Text), false
		case e.Op == AsText:
			splices = d.textBlock.put(splices, b.span, e.Text)
		case e.Op != Drop:
			splices = d.setText(splices, b.parts, e)
		case b.span.Len() == len(raw):
			return nil, true
		case drops == len(m.Blocks) && i == 0 && raw[b.span.Start] == '{':
			splices = d.textBlock.put(splices, b.span, emptyTurn)
		default:
			splices = append(splices, Splice{Span: b.span})
		}
	}
	slices.SortStableFunc(splices, func(a, b Splice) int { return a.Start - b.Start })
	return dropCommas(raw, splices), false
}

// setText puts the text in the last text part, where a cache marker would be.
func (d *Dialect) setText(splices []Splice, parts []part, e Edit) []Splice {
	holder := len(parts) - 1
	for i, p := range parts {
		if p.text.Len() > 0 {
			holder = i
		}
	}
	for i, p := range parts {
		switch {
		case i == holder && p.text.Len() > 0:
			splices = append(splices, Splice{p.text, frame{}.around(e.Text)})
		case i == holder && e.Op == SetTextOnly:
			splices = d.textBlock.put(splices, p.element, e.Text)
		case i == holder:
			end := Span{p.element.End, p.element.End}
			splices = d.textBlock.put(append(splices, Splice{end, comma}), end, e.Text)
		case p.text.Len() > 0 || e.Op == SetTextOnly:
			splices = append(splices, Splice{Span: p.element})
		}
	}
	return splices
}

var comma = []byte{','}

// dropCommas widens each run of removed entries over one comma beside it.
func dropCommas(raw []byte, splices []Splice) []Splice {
	out := splices[:0]
	for _, s := range splices {
		if s.With != nil {
			out = append(out, s)
			continue
		}
		if n := len(out) - 1; n >= 0 && out[n].With == nil && out[n].End == s.Start {
			s.Start = out[n].Start
			out = out[:n]
		}
		if c, at := peek(raw, s.End); c == ',' {
			_, s.End = peek(raw, at+1)
		} else if before := lastNonSpace(raw, s.Start); raw[before] == ',' {
			s.Start = before
		}
		out = append(out, s)
	}
	return out
}

func lastNonSpace(raw []byte, before int) int {
	for before--; raw[before] <= ' '; {
		before--
	}
	return before
}

// frame is JSON with a place for one string.
type frame struct{ before, after string }

// put adds a splice that puts the framed text in place of a span.
func (f frame) put(splices []Splice, at Span, text string) []Splice {
	return append(splices, Splice{at, f.around(text)})
}

// around encodes text inside the frame. The same text always gives the same bytes.
func (f frame) around(text string) []byte {
	out := make([]byte, 0, len(f.before)+len(text)+len(text)/8+len(f.after))
	out = append(out, f.before...)
	_ = encoder.EncodeInto(&out, text, 0) // A string always encodes.
	return append(out, f.after...)
}

// UserMessage returns a new message from the user.
func (d *Dialect) UserMessage(text string) []byte { return d.userMessage.around(text) }
