package codec

import (
	"slices"
	"strings"
)

// Reader reads requests, one at a time. It keeps its buffers between them, so
// that a steady stream of requests allocates nothing. See alias.go for how
// long what it returns stays valid.
type Reader struct {
	scanner
	dialect *Dialect

	// message is the one being read. Its slices are cut from the lists below.
	message Message
	blocks  []Block
	args    []Arg
	media   []Media
	parts   []part
	texts   []string

	preambles preambleMemo
}

// Use sets the dialect to read.
func (r *Reader) Use(d *Dialect) { r.dialect = d }

// Reset ends the life of all that has been read.
func (r *Reader) Reset() {
	r.data, r.message = nil, Message{}
	r.arena.reset()
	r.blocks, r.args, r.media = Emptied(r.blocks), Emptied(r.args), Emptied(r.media)
	r.parts = Emptied(r.parts)
	r.open, r.closed = Emptied(r.open), Emptied(r.closed)
	r.texts = Emptied(r.texts[:cap(r.texts)]) // it shrinks while reading, so it holds views past its length
}

// roomy starts a new list where one is nearly full. Earlier messages keep the
// old one, so nothing need be copied.
func roomy[T any](list []T) []T {
	const usualEntries = 16
	if cap(list)-len(list) >= usualEntries {
		return list
	}
	return make([]T, 0, min(2*cap(list)+2*usualEntries, KeptEntries))
}

func (r *Reader) load(data []byte) { r.data, r.bad, r.closed = data, false, Emptied(r.closed) }

// Message reads the message at the start of data, and returns its length.
func (r *Reader) Message(data []byte) (Message, int, error) {
	r.load(data)
	o := r.parse(0)
	if len(r.closed) >= MaxValues {
		return Message{}, 0, ErrTooManyValues
	}
	if r.bad || !r.is(o, '{') {
		return Message{}, 0, ErrMalformed
	}
	r.blocks, r.args, r.parts = roomy(r.blocks), roomy(r.args), roomy(r.parts)
	first := len(r.blocks)
	r.message = Message{}
	err := r.dialect.read(r, o)
	if r.bad {
		err = ErrMalformed
	}
	r.message.Blocks = slices.Clip(r.blocks[first:])
	for i := range r.message.Blocks {
		b := &r.message.Blocks[i]
		b.Chars = CountChars(b.Text)
		for _, arg := range b.Args {
			b.Chars += CountChars(arg.Value)
		}
	}
	return r.message, o.End, err
}

// Length measures the message at the start of data without reading it.
func (r *Reader) Length(data []byte) (int, error) {
	r.load(data)
	if v := r.skip(0); !r.bad {
		return v.End, nil
	}
	return 0, ErrMalformed
}

// add appends a block to the message. The pointer lasts until the next add.
func (r *Reader) add(b Block) *Block {
	r.blocks = append(r.blocks, b)
	return &r.blocks[len(r.blocks)-1]
}

func (r *Reader) keep(k Keep) { r.message.Keep = max(r.message.Keep, k) }

// role reads the roles that all dialects spell alike.
func (r *Reader) role(o *value) Role {
	switch r.field(o, "role") {
	case "assistant":
		return Model
	case "system", "developer":
		return System
	}
	return User
}

// content reads a string, or a list of blocks with the given function.
func (r *Reader) content(v *value, block func(*Reader, *value)) {
	if r.is(v, '"') {
		r.add(Block{Kind: Text, Text: r.text(v), span: v.Span})
	}
	for o := range v.each {
		block(r, o)
	}
}

// plainBlock reads text, an attachment or a block of unknown type.
func (r *Reader) plainBlock(o *value) {
	b := r.add(Block{Kind: Other, span: o.Span})
	first := len(r.media)
	switch kind := r.field(o, "type"); {
	case r.is(textOf(kind, o), '"'):
		b.Kind, b.Text = Text, r.text(textOf(kind, o))
	case r.attachment(b, kind, o):
		b.Kind, b.Media = Attachment, slices.Clip(r.media[first:])
	default:
		b.Name = kind
		r.unread(b, o)
	}
}

// textOf locates a text block's text. It is empty for any other block.
func textOf(kind string, o *value) *value {
	if kind == "text" || kind == "input_text" || kind == "output_text" {
		return o.get("text")
	}
	return absent
}

// result reads a tool's output: a string, or a list of texts and attachments.
func (r *Reader) result(id string, output *value) *Block {
	b := r.add(Block{Kind: Result, ID: id})
	firstPart, firstMedia := len(r.parts), len(r.media)
	r.texts = r.texts[:0]
	if r.is(output, '"') {
		r.texts = append(r.texts, r.text(output))
		r.parts = append(r.parts, part{text: output.Span})
	}
	for o := range output.each {
		switch kind := r.field(o, "type"); {
		case r.is(textOf(kind, o), '"'):
			r.texts = append(r.texts, r.text(textOf(kind, o)))
			r.parts = append(r.parts, part{element: o.Span, text: textOf(kind, o).Span})
		case r.attachment(b, kind, o):
			r.parts = append(r.parts, part{element: o.Span})
		default:
			if kind == "tool_reference" {
				r.keep(KeepTurn)
			}
			r.unread(b, o)
		}
	}
	if r.is(output, '{') {
		r.unread(b, output)
	}
	b.Text = r.arena.join(r.texts)
	b.parts, b.Media = slices.Clip(r.parts[firstPart:]), slices.Clip(r.media[firstMedia:])
	b.Editable = len(b.parts) > 0
	return b
}

// unread measures a block whose fields are not known.
func (r *Reader) unread(b *Block, o *value) {
	firstArg, firstMedia := len(r.args), len(r.media)
	for i := range o.members {
		if m := &o.members[i]; m.key != "cache_control" {
			b.Unread += r.flatten(m.key, m, firstArg, 1)
		}
	}
	for _, leaf := range r.args[firstArg:] {
		switch {
		case strings.Contains(leaf.Name, "encrypted") || strings.Contains(leaf.Name, "signature"):
			b.Sealed += len(leaf.Value)
		case looksEncoded(leaf.Value):
			r.media = append(r.media, measureImage(leaf.Value))
		default:
			b.Unread += len(leaf.Name) + len(leaf.Value) + len(`"":"",`)
		}
	}
	clear(r.args[firstArg:])
	r.args, b.Media = r.args[:firstArg], slices.Clip(r.media[firstMedia:])
}
