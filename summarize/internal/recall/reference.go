// Package recall names the texts that the model no longer sees, and answers a
// command that asks for them.
package recall

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"

	"github.com/zeebo/xxh3"

	"cliffproxy/codec"
)

// Reference names a text by 48 bits of its hash, or a range of turns by the
// first one's anchor and their number. The hashes have no seed, so a reference
// means the same after a restart, on every replica and in the agent's log.
type Reference [6]byte

// Keyword comes before a reference's digits.
const Keyword = "cliff-recall "

// Explanation tells the model, once in each request, what the references are.
const Explanation = `[A proxy shortens old text to save room. If you run the echo command of a notice, it adds the original to the output; put " grep WORD" after the code to get matching lines only. A file is better read again.]`

// To returns the reference to a text.
func To(text string) Reference {
	var hash [8]byte
	binary.BigEndian.PutUint64(hash[:], xxh3.HashString(text))
	return Reference(hash[:])
}

func (r Reference) String() string { return Keyword + hex.EncodeToString(r[:]) }

// Command is what the model runs to get the text.
func (r Reference) Command() string { return "echo " + r.String() }

// Pointer gives a text's size and, if the model can run it, the command that brings the text back.
func Pointer(text string, offered bool) string {
	size := strconv.Itoa(codec.CountChars(text)) + " characters"
	if !offered {
		return size
	}
	return size + "; " + To(text).Command()
}

// Anchor identifies a turn.
type Anchor uint32

// AnchorOf returns the anchor of the turn with the given number and first
// message. It leaves thinking out, since a log may lack that. It reads on to the
// first call, whose id tells apart sessions in which a turn opens with the same words.
func AnchorOf(h codec.History, start, number int) Anchor {
	hash := uint64(number)
	for i := start; i < h.Len() && h.Message(i).ContinuesModelRun(true); i++ {
		for _, b := range h.Message(i).Blocks {
			if b.Kind == codec.Call {
				return Anchor(xxh3.HashStringSeed(b.ID, hash))
			}
			if b.Kind == codec.Text {
				hash = xxh3.HashStringSeed(b.Text, hash)
			}
		}
	}
	return Anchor(xxh3.HashSeed(nil, hash))
}

// ToTurns returns the reference to a number of turns, or to as many of them as it can name.
func ToTurns(first Anchor, count int) (r Reference) {
	binary.BigEndian.PutUint32(r[:], uint32(first))
	binary.BigEndian.PutUint16(r[4:], uint16(min(count, math.MaxUint16)))
	return r
}

// Turns reads the reference as one to turns.
func (r Reference) Turns() (first Anchor, count int) {
	return Anchor(binary.BigEndian.Uint32(r[:])), int(binary.BigEndian.Uint16(r[4:]))
}
