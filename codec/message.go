package codec

import (
	"encoding/binary"
	"strconv"

	"github.com/zeebo/xxh3"
)

// Span is a range of bytes.
type Span struct{ Start, End int }

// Len is the number of bytes in the span.
func (s Span) Len() int { return s.End - s.Start }

// Role says who a message is from.
type Role uint8

// The roles.
const (
	User   Role = iota // the human, the client or a tool
	Model              // model output
	System             // the operator
	Aside              // an item that neither starts nor ends a run of model output
)

// Carry says how a message must outlive the turn that it is in.
type Carry uint8

// The ways to carry a message through a compaction.
const (
	CarryNothing Carry = iota
	CarryIfRoom        // not understood, and legal on its own
	CarryRecent        // content that is legal on its own, of which the latest matters most
	CarryAlone         // state that is legal on its own
	CarryTurn          // state that is legal only inside its turn
)

// Message is one element of a history, in no dialect. Cache markers, spacing
// and key order leave no trace in it, and a string reads as one text block.
type Message struct {
	Role   Role
	Carry  Carry
	Blocks []Block
	// OpenedCalls counts the server-side tool calls that the message starts, less
	// those that it ends. No cut may fall while one is open.
	OpenedCalls int
	// Compaction is set on the provider's own summary of all before it.
	Compaction bool
	// OneTurnOnly is set on a message that the model sees for one turn only.
	OneTurnOnly bool
	// RoleName is the dialect's word for the role of a System message.
	RoleName string
	// Tools lists the tools that the message declares.
	Tools []Tool
}

// Kind is what a block holds.
type Kind uint8

// The kinds of block.
const (
	Text Kind = iota
	Thinking
	Call
	Result
	Attachment // an image or a document
	Other
)

// Block is one piece of a message.
type Block struct {
	Kind Kind
	// Failed is a result's error flag.
	Failed bool
	// HasErrorFlag is set where a result that had failed would say so in Failed.
	HasErrorFlag bool
	// Running is set on a result that leaves its call open for a later one.
	Running bool
	// Editable is set on a block whose text can be replaced.
	Editable bool
	// Continued is set on a result that holds more output of the one before it, such as its standard error.
	Continued bool
	// optionalID is set on a call or a result of a dialect that also pairs them by name and order.
	optionalID bool

	Text string
	// Chars counts the characters of Text and of the values in Args.
	Chars int
	// ID is the id of a call, or of the call that a result answers. Pair them by PairID, since it may be optional.
	ID string
	// Name is a call's tool, or the provider's type of an Other block. A result has its tool's only where ids are optional.
	Name  string
	Args  []Arg
	Media []Media
	// EncryptedBytes counts bytes of signatures and encrypted content, and UnreadBytes
	// bytes of any other content that is in no field above.
	EncryptedBytes, UnreadBytes int

	// span and parts locate the block in its message, for Splices.
	span  Span
	parts []part
}

// Arg is one value in a call's arguments, under the nearest key above it.
// Keys are in sorted order. Arguments that are no JSON are one Arg, "input".
type Arg struct{ Name, Value string }

// Media is an image or a document.
type Media struct {
	// Width and Height are an image's, and 0 if unreadable.
	Width, Height int
	// Pages is a document's length, and 0 for an image.
	Pages int
}

// part is a text or an attachment inside a result.
type part struct {
	element Span // empty where the result is a bare string
	text    Span // empty for an attachment
	// frame is set where text locates an object, and holds a new text in that object's place.
	frame *frame
}

// Values counts the message, its blocks and their arguments, for MaxValues.
func (m *Message) Values() int {
	n := 1 + len(m.Blocks)
	for i := range m.Blocks {
		n += len(m.Blocks[i].Args)
	}
	return n
}

// ChainText adds the message's texts to a hash, which is the same in every process.
func (m *Message) ChainText(hash uint64) uint64 {
	for i := range m.Blocks {
		hash = xxh3.HashStringSeed(m.Blocks[i].Text, hash)
	}
	return hash
}

// AppendCanonical appends bytes that are equal only for messages that read
// alike. A long text is represented by its hash under the seed.
func (m *Message) AppendCanonical(out []byte, seed uint64) []byte {
	out = appendInts(out, int(m.Role), int(m.Carry), m.OpenedCalls)
	out = appendBools(out, m.Compaction, m.OneTurnOnly)
	out = appendTexts(out, seed, m.RoleName)
	out = appendTools(out, seed, m.Tools)
	for i := range m.Blocks {
		b := &m.Blocks[i]
		out = appendInts(out, int(b.Kind), b.EncryptedBytes, b.UnreadBytes, len(b.Args), len(b.Media))
		out = appendBools(out, b.Failed, b.Running, b.Editable, b.Continued)
		out = appendTexts(out, seed, b.Text, b.ID, b.Name)
		for _, arg := range b.Args {
			out = appendTexts(out, seed, arg.Name, arg.Value)
		}
		for _, media := range b.Media {
			out = appendInts(out, media.Width, media.Height, media.Pages)
		}
	}
	return out
}

func appendInts(out []byte, values ...int) []byte {
	for _, v := range values {
		out = binary.AppendVarint(out, int64(v))
	}
	return out
}

func appendBools(out []byte, values ...bool) []byte {
	for _, v := range values {
		out = strconv.AppendBool(out, v)
	}
	return out
}

func appendTexts(out []byte, seed uint64, texts ...string) []byte {
	const copiedUpTo = 64
	for _, text := range texts {
		out = appendInts(out, len(text))
		if len(text) <= copiedUpTo {
			out = append(out, text...)
			continue
		}
		hash := xxh3.HashString128Seed(text, seed).Bytes()
		out = append(out, hash[:]...)
	}
	return out
}

// History is the messages of a request, which must not be changed.
type History interface {
	Len() int
	Message(i int) *Message
}

// Head returns the messages before the model's first.
func Head(h History) (head []*Message) {
	for i := 0; i < h.Len() && h.Message(i).Role != Model; i++ {
		head = append(head, h.Message(i))
	}
	return head
}

// BlockRef names one block of a history.
type BlockRef struct{ Message, Block int }

// BlockBefore returns the block before one, which may be in the message before, or nil.
func BlockBefore(h History, at BlockRef) *Block {
	if at.Block > 0 {
		return &h.Message(at.Message).Blocks[at.Block-1]
	}
	if at.Message == 0 {
		return nil
	}
	blocks := h.Message(at.Message - 1).Blocks
	if len(blocks) == 0 {
		return nil
	}
	return &blocks[len(blocks)-1]
}

// PairID returns a key that a call shares with its results. Mostly that is the
// call's id. Where ids are optional and either side lacks one, the nth result of
// a tool answers the nth call of that tool in the model's last turn.
func PairID(h History, at BlockRef) string {
	b := &h.Message(at.Message).Blocks[at.Block]
	switch {
	case !b.optionalID:
		return b.ID
	case b.Kind == Result:
		call, found := answeredCall(h, at)
		if !found {
			return b.ID
		}
		return PairID(h, call)
	case b.ID == "":
		return "call " + strconv.Itoa(at.Message) + "." + strconv.Itoa(at.Block)
	}
	return b.ID
}

// maxPairSteps bounds the messages and blocks that answeredCall looks at, so that
// a turn of very many calls costs no more than its length.
const maxPairSteps = 1024

// answeredCall finds the call of a result whose id is optional. It goes back to the start of the model's last turn.
func answeredCall(h History, at BlockRef) (call BlockRef, found bool) {
	result := &h.Message(at.Message).Blocks[at.Block]
	var calls []BlockRef // of the result's tool, the last first
	earlierResults := 0
	inModelRun := false
	steps := 0
	for i := at.Message; i >= 0 && (!inModelRun || h.Message(i).Role == Model); i-- {
		inModelRun = h.Message(i).Role == Model
		blocks := h.Message(i).Blocks
		if i == at.Message {
			blocks = blocks[:at.Block]
		}
		steps += 1 + len(blocks)
		if steps > maxPairSteps {
			return BlockRef{}, false
		}
		for j := len(blocks) - 1; j >= 0; j-- {
			b := &blocks[j]
			switch {
			case b.Kind == Call && b.ID != "" && b.ID == result.ID:
				return BlockRef{i, j}, true
			case b.Kind == Call && b.Name == result.Name:
				calls = append(calls, BlockRef{i, j})
			case b.Kind == Result && b.Name == result.Name:
				earlierResults++
			}
		}
	}
	if earlierResults >= len(calls) {
		return BlockRef{}, false
	}
	return calls[len(calls)-1-earlierResults], true
}

// ContinuesModelRun reports whether a run of model output is under way after
// this message, given whether one was before it. A turn starts with each run.
func (m *Message) ContinuesModelRun(before bool) bool {
	return m.Role == Model || m.Role == Aside && before
}
