package codec

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf8"
)

// CountChars is utf8.RuneCountInString for valid text, many times as fast.
func CountChars(s string) int {
	n := len(s)
	b := viewBytes(s)
	for ; len(b) >= 64; b = b[64:] {
		line := (*[64]byte)(b)
		n -= bits.OnesCount64(continuations(line[:]) | continuations(line[8:])>>1 |
			continuations(line[16:])>>2 | continuations(line[24:])>>3 |
			continuations(line[32:])>>4 | continuations(line[40:])>>5 |
			continuations(line[48:])>>6 | continuations(line[56:])>>7)
	}
	for ; len(b) >= 8; b = b[8:] {
		n -= bits.OnesCount64(continuations(b))
	}
	for _, c := range b {
		if !utf8.RuneStart(c) {
			n--
		}
	}
	return n
}

// continuations looks at 8 bytes, and keeps the top bit of each that continues a character.
func continuations(b []byte) uint64 {
	word := binary.LittleEndian.Uint64(b)
	return word &^ (word << 1) & 0x8080808080808080
}

// hasControl reports whether any byte is below a space. It looks at 8 at a time.
func hasControl(b []byte) bool {
	const ones = 0x0101010101010101
	var below uint64
	for ; len(b) >= 8; b = b[8:] {
		word := binary.LittleEndian.Uint64(b)
		below |= (word - ' '*ones) &^ word
	}
	return below&(0x80*ones) != 0 || slices.ContainsFunc(b, func(c byte) bool { return c < ' ' })
}
