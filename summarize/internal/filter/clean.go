package filter

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/settings"
	"cliffproxy/summarize/internal/textutil"
)

// cleanRules take only what a terminal would not show, and repeats.
var cleanRules = []textRule{
	{settings.RuleANSI, stripANSI},
	{settings.RuleRedraw, lastRedraw},
	{settings.RuleRepeats, collapseRepeats},
}

// Clean removes a terminal's noise from output.
func (f Filter) Clean(output string) string {
	cleaned := f.apply(cleanRules, output)
	if textutil.Blank(cleaned) && !textutil.Blank(output) {
		return "[no visible output]" // Providers refuse blank text.
	}
	return cleaned
}

const escape = '\x1b'

func stripANSI(text string) string {
	before, after, found := strings.Cut(text, string(escape))
	if !found {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	for found {
		out.WriteString(before)
		before, after, found = strings.Cut(after[sequenceLength(after):], string(escape))
	}
	out.WriteString(before)
	return out.String()
}

// sequenceLength measures an ECMA-48 sequence, from the byte after the escape.
func sequenceLength(s string) int {
	n, lastInner := 0, byte('/')
	switch {
	case strings.HasPrefix(s, "]"): // a title or a link, up to a bell or the next escape
		end := strings.IndexAny(s, "\a\x1b\n")
		if end < 0 || s[end] == '\n' {
			return 1
		}
		if s[end] == '\a' {
			end++
		}
		return end
	case strings.HasPrefix(s, "["):
		n, lastInner = 1, '?'
	}
	for n < len(s) && ' ' <= s[n] && s[n] <= lastInner {
		n++
	}
	if n < len(s) && ' ' <= s[n] && s[n] <= '~' {
		n++
	}
	return n
}

// lastRedraw removes the states of a line that a later, no shorter one drew
// over after a carriage return. A terminal still shows the end of a longer one.
func lastRedraw(text string) string {
	if !strings.Contains(text, "\r") {
		return text
	}
	return textutil.MapLines(text, func(line string) string {
		content, ending := textutil.SplitEnding(line)
		if !strings.Contains(content, "\r") {
			return line
		}
		var visible []string
		covered := 0
		for _, state := range slices.Backward(strings.Split(content, "\r")) {
			width := codec.CountChars(state)
			if width > covered && !textutil.Blank(state) {
				visible = append(visible, state)
				covered = width
			}
		}
		slices.Reverse(visible)
		return strings.Join(visible, "\r") + ending
	})
}

func collapseRepeats(text string) string {
	var out strings.Builder
	copied := 0
	for at := 0; at < len(text); {
		line, _, _ := strings.Cut(text[at:], "\n")
		end, count := at+len(line), 1
		for end < len(text) && strings.HasPrefix(text[end+1:], line) && endsLine(text[end+1+len(line):]) {
			end, count = end+1+len(line), count+1
		}
		// A line with no letter may be a row of a grid or a chart, which must keep its shape.
		if count >= 3 && end-at-len(line) > len("\n[repeated 00 times]") && strings.ContainsFunc(line, unicode.IsLetter) {
			out.WriteString(text[copied : at+len(line)])
			out.WriteString("\n[repeated " + strconv.Itoa(count) + " times]")
			copied = end
		}
		at = end + 1
	}
	if copied == 0 {
		return text
	}
	out.WriteString(text[copied:])
	return out.String()
}

func endsLine(rest string) bool { return rest == "" || rest[0] == '\n' }
