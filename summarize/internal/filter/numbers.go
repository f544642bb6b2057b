package filter

import (
	"strconv"
	"strings"

	"cliffproxy/summarize/internal/textutil"
)

// cutLineNumber separates a line from the number that a read tool put before it. The number is 0 if there is none.
func cutLineNumber(line string) (number int, rest string) {
	digits := textutil.LeadingDigits(strings.TrimLeft(line, " "))
	_, rest, _ = strings.Cut(line, digits)
	for _, separator := range [...]string{"\t", "→"} {
		if rest, found := strings.CutPrefix(rest, separator); found && digits != "" {
			number, _ = strconv.Atoi(digits)
			return number, rest
		}
	}
	return 0, line
}

// LineNumberChars estimates, from the first line alone, what WithoutLineNumbers takes from a text.
func LineNumberChars(text string) int {
	first, _, _ := strings.Cut(text, "\n")
	number, rest := cutLineNumber(first)
	if number == 0 {
		return 0
	}
	lines := strings.Count(text, "\n") + 1
	width := max(len(textutil.Prefix(first, len(first)-len(rest))), len(strconv.Itoa(number+lines/2))+1)
	return lines * min(width, len("123456→"))
}

// WithoutLineNumbers takes the numbers off a file's lines, and says which lines
// they are. It leaves a text alone unless each line has the next number.
func WithoutLineNumbers(text string) string {
	first, _ := cutLineNumber(text)
	last := first + strings.Count(strings.TrimSuffix(text, "\n"), "\n")
	var out strings.Builder
	out.Grow(len(text))
	out.WriteString("[lines " + strconv.Itoa(first) + " to " + strconv.Itoa(last) + ", without their numbers]\n")
	next := first
	for line := range strings.Lines(text) {
		number, rest := cutLineNumber(line)
		if number == 0 || number != next {
			return text
		}
		next++
		out.WriteString(rest)
	}
	return out.String()
}
