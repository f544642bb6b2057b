package codec

import (
	"slices"
	"strings"
)

// Reader reads requests, one at a time, and keeps its buffers between them.
// What it returns is the caller's, and holds on to neither it nor the body.
type Reader struct {
	scanner
	dialect *Dialect

	// message is the one being read. Its slices are cut from the lists below.
	message Message
	blocks  []Block
	args    []Arg
	media   []Media
	parts   []part
	// lastMarkers is kept apart from the message, which is the same with any markers.
	lastMarkers Markers

	preambles preambleMemo
}

// Use sets the dialect to read.
func (r *Reader) Use(d *Dialect) { r.dialect = d }

// Reset lets go of the last body.
func (r *Reader) Reset() { r.load(nil) }

// load turns to new data, and ends the life of all views of the old.
func (r *Reader) load(data []byte) {
	r.turnTo(data, false)
	r.arena.reset()
	r.open = Emptied(r.open)
	r.closed = Emptied(r.closed)
	r.message = Message{}
	r.blocks = Emptied(r.blocks)
	r.args = Emptied(r.args)
	r.media = Emptied(r.media)
	r.parts = Emptied(r.parts)
}

// Message reads the message at the start of data, and returns its length.
func (r *Reader) Message(data []byte) (*Message, int, error) {
	r.load(data)
	o := r.parse(0)
	if len(r.closed) >= MaxValues {
		return nil, 0, ErrTooManyValues
	}
	if r.bad || !r.is(o, '{') {
		return nil, 0, ErrMalformed
	}
	r.lastMarkers = r.markersIn(o)
	err := r.dialect.read(r, o)
	if r.bad {
		return nil, 0, ErrMalformed
	}
	if err != nil {
		return nil, 0, err
	}
	m := r.message
	m.Blocks = slices.Clone(r.blocks)
	for i := range m.Blocks {
		detach(&m.Blocks[i])
	}
	return &m, o.End, nil
}

// detach gives a block its own copy of all that it points to, and counts its characters.
func detach(b *Block) {
	b.Text = strings.Clone(b.Text)
	b.ID = strings.Clone(b.ID)
	b.Name = strings.Clone(b.Name)
	b.Chars = CountChars(b.Text)
	b.Args = slices.Clone(b.Args)
	for i, arg := range b.Args {
		b.Args[i] = Arg{strings.Clone(arg.Name), strings.Clone(arg.Value)}
		b.Chars += CountChars(arg.Value)
	}
	b.Media = slices.Clone(b.Media)
	b.parts = slices.Clone(b.parts)
}

// add appends a block to the message. The pointer lasts until the next add.
func (r *Reader) add(b Block) *Block {
	r.blocks = append(r.blocks, b)
	return &r.blocks[len(r.blocks)-1]
}

func (r *Reader) carry(k Carry) { r.message.Carry = max(r.message.Carry, k) }

// role reads the roles that all dialects name alike.
func (r *Reader) role(o *value) Role {
	switch r.field(o, "role") {
	case "assistant":
		return Model
	case "system":
		r.message.RoleName = "system"
		return System
	case "developer":
		r.message.RoleName = "developer"
		return System
	}
	return User
}

// content reads a string, or a list of blocks with the given function.
func (r *Reader) content(v *value, block func(*Reader, *value)) {
	if r.is(v, '"') {
		r.editableText(r.add(Block{span: v.Span}), Span{}, v)
	}
	for o := range v.each {
		block(r, o)
	}
}

// plainBlock reads text, an attachment or a block of unknown type.
func (r *Reader) plainBlock(o *value) {
	b := r.add(Block{Kind: Other, span: o.Span})
	first := len(r.media)
	kind := r.field(o, "type")
	switch {
	case r.is(textOf(kind, o), '"'):
		r.editableText(b, o.Span, textOf(kind, o))
	case r.attachment(b, kind, o):
		b.Kind = Attachment
		b.Media = r.media[first:]
	default:
		b.Name = kind
		r.unread(b, o)
	}
}

// editableText makes b a text block. Element is empty where the text is a bare string.
func (r *Reader) editableText(b *Block, element Span, text *value) {
	b.Kind = Text
	b.Text = r.text(text)
	b.Editable = true
	r.parts = append(r.parts, part{element: element, text: text.Span})
	b.parts = r.parts[len(r.parts)-1:]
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
	firstPart := len(r.parts)
	firstMedia := len(r.media)
	texts := make([]string, 0, 1)
	if r.is(output, '"') {
		texts = append(texts, r.text(output))
		r.parts = append(r.parts, part{text: output.Span})
	}
	for o := range output.each {
		kind := r.field(o, "type")
		switch {
		case r.is(textOf(kind, o), '"'):
			texts = append(texts, r.text(textOf(kind, o)))
			r.parts = append(r.parts, part{element: o.Span, text: textOf(kind, o).Span})
		case r.attachment(b, kind, o):
			r.parts = append(r.parts, part{element: o.Span})
		default:
			if kind == "tool_reference" {
				r.carry(CarryTurn)
			}
			r.unread(b, o)
		}
	}
	if r.is(output, '{') {
		r.unread(b, output)
	}
	b.Text = strings.Join(texts, "\n")
	b.parts = r.parts[firstPart:]
	b.Media = r.media[firstMedia:]
	b.Editable = len(b.parts) > 0
	return b
}

// unread measures a block whose fields are not known.
func (r *Reader) unread(b *Block, o *value) {
	firstArg := len(r.args)
	firstMedia := len(r.media)
	for i := range o.members {
		m := &o.members[i]
		if m.key != markerKey {
			b.UnreadBytes += r.flatten(m.key, m, firstArg, 1)
		}
	}
	for _, leaf := range r.args[firstArg:] {
		switch {
		case strings.Contains(leaf.Name, "encrypted") || strings.Contains(leaf.Name, "signature"):
			b.EncryptedBytes += len(leaf.Value)
		case looksEncoded(leaf.Value):
			r.media = append(r.media, measureImage(leaf.Value))
		default:
			b.UnreadBytes += len(leaf.Name) + len(leaf.Value) + len(`"":"",`)
		}
	}
	clear(r.args[firstArg:])
	r.args = r.args[:firstArg]
	b.Media = r.media[firstMedia:]
}
