package filter

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"cliffproxy/summarize/internal/settings"
	"cliffproxy/summarize/internal/textutil"
)

var logRules = []textRule{{settings.RuleProgress, dropProgress}}

// ShortenLog is TidyAndShorten for what a program logged. Its progress
// lines go, and the error lines that would be lost get up to a third of the room.
func (f Filter) ShortenLog(output string, limit int, about string) string {
	output = f.apply(logRules, output)
	lost := ""
	if textutil.Longer(output, limit) && !f.settings.Skip.Has(settings.RuleLongOutput) {
		// This much of each end stays in any case.
		middle := output[len(textutil.Prefix(output, limit/5)) : len(output)-len(textutil.Suffix(output, limit/10))]
		lost = errorLines(middle, limit/3)
	}
	room := 0
	if lost != "" {
		room = len(errorsHeading) + len(lost)
	}
	short := f.TidyAndShorten(output, limit-room, about)
	lost = textutil.MapLines(lost, func(line string) string {
		if strings.Contains(short, strings.TrimSpace(line)) {
			return ""
		}
		return line
	})
	if lost == "" {
		return short
	}
	return short + errorsHeading + lost
}

const errorsHeading = "\n[among the lines left out:]\n"

// errorLines returns the first whole lines of text that look like errors, within limit bytes.
func errorLines(text string, limit int) string {
	_, text, _ = strings.Cut(text, "\n")
	found := ""
	for line := range strings.Lines(text) {
		if len(found)+len(line) <= limit && strings.HasSuffix(line, "\n") && isErrorLine(line) {
			found += line
		}
	}
	return found
}

func dropProgress(text string) string {
	return textutil.MapLines(text, func(line string) string {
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

var errorWords = []string{"error", "fail", "fatal", "panic", "exception", "traceback", "assert", "denied", "not ok", "undefined", "✗", "✘"}

// caseBit is set in a lower-case ASCII letter, and clear in its capital.
const caseBit = 'a' - 'A'

// errorStarts marks the first two bytes of each of the errorWords, so that one pass over a line finds them all.
var errorStarts = func() (starts *[256][256]bool) {
	starts = new([256][256]bool)
	for _, word := range errorWords {
		starts[word[0]|caseBit][word[1]|caseBit] = true
	}
	return starts
}()

func isErrorLine(line string) bool {
	for at := 0; at+1 < len(line); at++ {
		if !errorStarts[line[at]|caseBit][line[at+1]|caseBit] {
			continue
		}
		for _, word := range errorWords {
			if hasPrefixInAnyCase(line[at:], word) {
				return true
			}
		}
	}
	return hasPrefixInAnyCase(line, "e   ") // how pytest marks the cause
}

func hasPrefixInAnyCase(text, prefix string) bool {
	return len(text) >= len(prefix) && text[0]|caseBit == prefix[0]|caseBit && strings.EqualFold(text[:len(prefix)], prefix)
}

// CapLines brings new output down to the lines that the settings allow.
func (f Filter) CapLines(output, about string) string {
	capLines := func(text string) string { return keepEndsAndErrors(text, f.settings.CleanMaxLines, about) }
	return f.apply([]textRule{{settings.RuleLongOutput, capLines}}, output)
}

// keepEndsAndErrors brings text down to limit lines: its start, a notice, the
// error lines after that, a mark, and its end.
func keepEndsAndErrors(text string, limit int, about string) string {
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
		if isErrorLine(lines[i]) {
			errorLines = append(errorLines, i)
		}
	}
	tail := room - head - len(errorLines)

	kept := append(make([]string, 0, limit+1), lines[:head]...)
	left := "[" + strconv.Itoa(len(lines)-room) + " lines left out"
	if errorLines == nil {
		kept = append(kept, left+" of "+about+"]\n")
	} else {
		kept = append(kept, left+", but for these errors, of "+about+"]\n")
		for _, i := range errorLines {
			kept = append(kept, lines[i])
		}
		kept = append(kept, "[the end of the output follows]\n")
	}
	return strings.Join(append(kept, lines[len(lines)-tail:]...), "")
}
