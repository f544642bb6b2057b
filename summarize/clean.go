package summarize

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"cliffproxy/codec"
)

// textRule is a rule that rewrites text with no regard to anything else.
type textRule struct {
	rule  Rule
	apply func(string) string
}

var cleanRules = []textRule{
	{RuleANSI, stripANSI},
	{RuleRedraw, lastRedraw},
	{RuleRepeats, collapseRepeats},
}

// applyRules runs the rules that are switched on, and counts what each removes.
func (f *fold) applyRules(rules []textRule, text string, removed *Removed) string {
	chars := -1
	for _, r := range rules {
		if f.settings.Skip.Has(r.rule) {
			continue
		}
		if rewritten := r.apply(text); len(rewritten) != len(text) {
			if chars < 0 {
				chars = codec.CountChars(text)
			}
			left := codec.CountChars(rewritten)
			removed[r.rule] += max(chars-left, 0)
			text, chars = rewritten, left
		}
	}
	return text
}

// cleans reports whether a call's output may be cleaned.
func (f *fold) cleans(c call) bool {
	return c.runsShell() && !f.keepsWhole(c) && !printsFiles(c.command())
}

// clean removes a terminal's noise from output. Whole is the text of the
// result that holds it.
func (f *fold) clean(output, whole string, removed *Removed) string {
	cleaned := f.applyRules(cleanRules, output, removed)
	if limit := f.settings.CleanMaxLines; limit > 0 && !f.settings.Skip.Has(RuleLongOutput) && strings.Count(cleaned, "\n") >= limit {
		short := keepEndsAndErrors(cleaned, limit, referTo(whole))
		removed[RuleLongOutput] += max(codec.CountChars(cleaned)-codec.CountChars(short), 0)
		cleaned = short
	}
	if blank(cleaned) && !blank(output) {
		return "[no visible output]" // providers refuse blank text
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
		if end := strings.IndexAny(s, "\a\x1b\n"); end >= 0 && s[end] != '\n' {
			return end + flags(s[end] == '\a')
		}
		return 1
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
	return mapLines(text, func(line string) string {
		content, ending := splitEnding(line)
		if !strings.Contains(content, "\r") {
			return line
		}
		var visible []string
		covered := 0
		for _, state := range slices.Backward(strings.Split(content, "\r")) {
			width := codec.CountChars(state)
			if width > covered && !blank(state) {
				visible = append(visible, state)
				covered = width
			}
		}
		slices.Reverse(visible)
		return strings.Join(visible, "\r") + ending
	})
}

func dropProgress(text string) string {
	return mapLines(text, func(line string) string {
		if isProgress(strings.TrimSpace(line)) {
			return ""
		}
		return line
	})
}

// isProgress reports whether a line is nothing but a spinner, dots or a bar.
// Bare runs of = - # | / may be merge markers, rules or paths, and stay.
func isProgress(line string) bool {
	if line == "" || line[0] < utf8.RuneSelf && line[0] != '.' && line[0] != '[' && line[0] != '|' {
		return false
	}
	drawn, dots, fill := 0, 0, 0
	for _, r := range line {
		switch {
		case '\u2800' <= r && r <= '\u28ff', '▀' <= r && r <= '▓', '◐' <= r && r <= '◓', r == '━', r == '╸', r == '╺':
			drawn++
		case r == '.':
			dots++
		case r == '=' || r == '#':
			fill++
		case !strings.ContainsRune(" []|>-", r):
			return false
		}
	}
	bracketed := line[0] == '[' && line[len(line)-1] == ']'
	return drawn > 0 || bracketed && fill > 1 || dots >= 3 && dots == len(line)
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

var errorWords = []string{"error", "fail", "fatal", "panic", "exception", "traceback", "assert", "denied", "not ok", "undefined", "✗", "✘"}

func isErrorLine(lowered string) bool {
	for _, word := range errorWords {
		if strings.Contains(lowered, word) {
			return true
		}
	}
	return strings.HasPrefix(lowered, "e   ") // how pytest marks the cause
}

// keepEndsAndErrors brings text down to limit lines: its start, a notice, the
// error lines after that, a mark, and its end.
func keepEndsAndErrors(text string, limit int, ref reference) string {
	lines := strings.SplitAfter(text, "\n")
	if lines[len(lines)-1] == "" {
		lines = lines[:len(lines)-1]
	}
	if len(lines) <= limit {
		return text
	}
	room := max(limit-2, 0)
	head, leastTail := room/4, room/4

	// Each error line takes its place from the end, down to leastTail.
	var errorLines []int
	for i := head; i < len(lines)-(room-head-len(errorLines)) && room-head-len(errorLines) > leastTail; i++ {
		if isErrorLine(strings.ToLower(lines[i])) {
			errorLines = append(errorLines, i)
		}
	}
	tail := room - head - len(errorLines)

	kept := append(make([]string, 0, limit+1), lines[:head]...)
	left := "[" + strconv.Itoa(len(lines)-room) + " lines left out"
	if errorLines == nil {
		kept = append(kept, left+"; "+ref.offer()+"]\n")
	} else {
		kept = append(kept, left+", but for these errors; "+ref.offer()+"]\n")
		for _, i := range errorLines {
			kept = append(kept, lines[i])
		}
		kept = append(kept, "[the end of the output follows]\n")
	}
	return strings.Join(append(kept, lines[len(lines)-tail:]...), "")
}
