package agents

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"cliffproxy/summarize/internal/textutil"
)

const space = " \t\r\n"

// markReach is how far from either end of a text a client's marks are looked for, in bytes.
const markReach = 1000

func opening(text string) string { return text[:min(len(text), markReach)] }

func ending(text string) string { return text[max(0, len(text)-markReach):] }

// lastLine returns the last line that is not blank.
func lastLine(text string) string {
	text = ending(strings.TrimRight(text, space))
	return text[strings.LastIndexByte(text, '\n')+1:]
}

func containsAny(text string, marks ...string) bool {
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(text, mark) })
}

// afterLast returns what follows the last mark, and nothing if there is none.
func afterLast(text, mark string) string {
	at := strings.LastIndex(text, mark)
	if at < 0 {
		return ""
	}
	return text[at+len(mark):]
}

// throughLast returns a text up to the end of the last mark, and nothing if there is none.
func throughLast(text, mark string) string {
	at := strings.LastIndex(text, mark)
	if at < 0 {
		return ""
	}
	return text[:at+len(mark)]
}

// beforeLast returns what precedes the last mark, and the whole text if there is none.
func beforeLast(text, mark string) string {
	if at := strings.LastIndex(text, mark); at >= 0 {
		return text[:at]
	}
	return text
}

// between returns what stands between the first start and the next end, and nothing if either is missing.
func between(text, start, end string) string {
	inside, _, found := strings.Cut(textutil.After(text, start), end)
	if !found {
		return ""
	}
	return inside
}

// element returns the content of the first element with a name.
func element(text, name string) string { return between(text, "<"+name+">", "</"+name+">") }

// paragraphBefore returns the length of a text up to the first blank line after which a test passes.
func paragraphBefore(text string, starts func(rest string) bool) int {
	rest := strings.TrimLeft(text, space)
	for {
		at := strings.Index(rest, "\n\n")
		if at < 0 {
			return len(text)
		}
		length := len(text) - len(rest) + at
		rest = strings.TrimLeft(rest[at:], "\n")
		if starts(rest) {
			return length
		}
	}
}

// cutLiteral decodes the JavaScript or JSON string that a text starts with. It is not exact if the text starts with
// none, or the string is never closed, or it is a template with a value to fill in.
func cutLiteral(text string) (value, rest string, exact bool) {
	if !textutil.HasAnyPrefix(text, `"`, "'", "`") {
		return "", text, false
	}
	quote := text[0]
	rest = text[1:]
	exact = true
	var out strings.Builder
	for {
		at := strings.IndexAny(rest, "\"'`\\$")
		if at < 0 {
			return out.String() + rest, "", false
		}
		out.WriteString(rest[:at])
		rest = rest[at:]
		switch {
		case rest[0] == quote:
			return out.String(), rest[1:], exact
		case rest[0] != '\\' || len(rest) == 1:
			exact = exact && (quote != '`' || !strings.HasPrefix(rest, "${"))
			out.WriteByte(rest[0])
			rest = rest[1:]
		case strings.IndexByte(`bfnrtvxu\`, rest[1]) >= 0:
			char, _, tail, err := strconv.UnquoteChar(rest, 0)
			if err != nil {
				char = utf8.RuneError
				tail = rest[2:]
				exact = false
			}
			out.WriteRune(char)
			rest = tail
		default:
			out.WriteString(strings.TrimPrefix(rest[1:2], "\n"))
			rest = rest[2:]
		}
	}
}
