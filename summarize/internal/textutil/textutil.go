// Package textutil measures, cuts and quotes text by characters and by lines.
package textutil

import (
	"slices"
	"strings"
	"unicode/utf8"

	"cliffproxy/codec"
)

// Longer reports whether s has more than n characters.
func Longer(s string, n int) bool {
	return len(s) > n && len(Prefix(s, n)) < len(s)
}

// Prefix returns the first n characters of s.
func Prefix(s string, n int) string {
	end := 0
	for n > 0 && end < len(s) {
		next := min(end+n, len(s))
		n -= codec.CountChars(s[end:next])
		end = next
	}
	for end < len(s) && !utf8.RuneStart(s[end]) {
		end++
	}
	return s[:end]
}

// Suffix returns the last n characters of s.
func Suffix(s string, n int) string {
	start := len(s)
	for n > 0 && start > 0 {
		next := max(start-n, 0)
		n -= codec.CountChars(s[next:start])
		start = next
	}
	return s[start:]
}

// Clip ends s with an ellipsis if it has over n characters. An n of 0 is no cap.
func Clip(s string, n int) string {
	if n == 0 || !Longer(s, n) {
		return s
	}
	return Prefix(s, n-1) + "…"
}

// FirstLine returns the first line that is not blank, without the space around it.
func FirstLine(s string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(s), "\n")
	return strings.TrimSpace(line)
}

// Blank reports whether s holds nothing but white space.
func Blank(s string) bool { return strings.TrimSpace(s) == "" }

// HasAnyPrefix reports whether s starts with one of the prefixes.
func HasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(s, p) })
}

// IsDigit reports whether c is an ASCII digit.
func IsDigit(c byte) bool { return '0' <= c && c <= '9' }

// LeadingDigits returns the digits that s starts with.
func LeadingDigits(s string) string {
	n := 0
	for n < len(s) && IsDigit(s[n]) {
		n++
	}
	return s[:n]
}

// MapLines rewrites each line, which it gives with its ending. It copies nothing unless a line changes.
func MapLines(text string, rewrite func(line string) string) string {
	var out strings.Builder
	var copied, at int
	for line := range strings.Lines(text) {
		if rewritten := rewrite(line); rewritten != line {
			out.Grow(len(text) - copied)
			out.WriteString(text[copied:at])
			out.WriteString(rewritten)
			copied = at + len(line)
		}
		at += len(line)
	}
	if copied == 0 {
		return text
	}
	out.WriteString(text[copied:])
	return out.String()
}

// SplitEnding separates a line from its "\n" or "\r\n".
func SplitEnding(line string) (content, ending string) {
	content = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
	return content, line[len(content):]
}

// Fenced puts text on lines of its own, between more backticks than it holds
// in a row, so that it cannot end its own fence.
func Fenced(text string) string {
	fence := "```"
	for rest := text; ; {
		at := strings.Index(rest, fence)
		if at < 0 {
			return "\n" + fence + "\n" + strings.TrimSuffix(text, "\n") + "\n" + fence
		}
		after := strings.TrimLeft(rest[at:], "`")
		fence = rest[at:len(rest)-len(after)] + "`"
		rest = after
	}
}

// OneLine shows a text's line breaks as marks.
func OneLine(text string) string {
	const mark = " ⏎ "
	text = strings.TrimSpace(text)
	for _, lineBreak := range [...]string{"\r\n", "\n", "\r", "\u2028", "\u2029"} {
		text = strings.ReplaceAll(text, lineBreak, mark)
	}
	return text
}

// Label makes a name that a client chose safe to put between a notice's brackets.
func Label(name string) string {
	return strings.Map(func(r rune) rune {
		if r <= ' ' || r == '[' || r == ']' || r == '`' {
			return '_'
		}
		return r
	}, Prefix(name, 64))
}
