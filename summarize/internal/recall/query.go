package recall

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/textutil"
)

// Query is one reference that a command asks for.
type Query struct {
	Reference Reference
	// Pattern, if set, asks for the matching lines only.
	Pattern string
	// Page is counted from 1.
	Page int
}

const (
	// maxQueries bounds the references that one command is served.
	maxQueries      = 16
	maxPatternBytes = 200
)

// Parse finds the queries in a shell command, each once.
func Parse(command string) []Query {
	var queries []Query
	for len(queries) < maxQueries {
		_, rest, found := strings.Cut(command, Keyword)
		if !found {
			break
		}
		command = rest
		if q, ok := parseQuery(rest); ok && !slices.Contains(queries, q) {
			queries = append(queries, q)
		}
	}
	return queries
}

// parseQuery reads a reference's digits, which "page 2" and then "grep WORD" may
// follow. A model may also pipe the echo into a real grep, which means the same.
func parseQuery(text string) (q Query, ok bool) {
	digits := hex.EncodedLen(len(q.Reference))
	if len(text) < digits {
		return q, false
	}
	if _, err := hex.Decode(q.Reference[:], []byte(text[:digits])); err != nil {
		return q, false
	}
	rest := text[digits:]
	if after, found := strings.CutPrefix(rest, " page "); found {
		number := textutil.LeadingDigits(after)
		q.Page, _ = strconv.Atoi(number)
		rest = after[len(number):]
	}
	q.Page = max(q.Page, 1)
	if after, found := strings.CutPrefix(strings.TrimLeft(rest, ` |"'`), "grep "); found {
		q.Pattern = parsePattern(after)
	}
	return q, true
}

// parsePattern reads what follows grep, past its flags: a quoted text, or the words up to the command's end.
func parsePattern(text string) string {
	text = strings.TrimLeft(text[:min(len(text), maxPatternBytes)], " ")
	for strings.HasPrefix(text, "-") {
		_, text, _ = strings.Cut(text, " ")
	}
	if text != "" && (text[0] == '"' || text[0] == '\'') {
		pattern, _, _ := strings.Cut(text[1:], text[:1])
		return pattern
	}
	if end := strings.IndexAny(text, "\n;&|\"'"); end >= 0 {
		text = text[:end]
	}
	return strings.TrimSpace(text)
}

// Grep returns the lines of text, with their numbers, that hold the pattern in
// any letter case, as plain text or as a regular expression.
func Grep(text, pattern string) string {
	expression := "(?i)" + regexp.QuoteMeta(strings.ToValidUTF8(pattern, ""))
	matcher, err := regexp.Compile(expression + "|" + strings.ReplaceAll(pattern, `\|`, "|"))
	if err != nil {
		matcher = regexp.MustCompile(expression)
	}
	var out strings.Builder
	number := 0
	for line := range strings.Lines(text) {
		number++
		if content, _ := textutil.SplitEnding(line); matcher.MatchString(content) {
			fmt.Fprintf(&out, "%d:%s\n", number, content)
		}
	}
	return out.String()
}

// Answer returns what to append to the command's result. All of it together
// stays within one page.
func Answer(queries []Query, pageChars int, lookUp func(Reference) (text string, found bool)) string {
	var out strings.Builder
	for _, q := range queries {
		text, found := lookUp(q.Reference)
		whole := "the original follows"
		if q.Pattern != "" {
			text = Grep(text, q.Pattern)
			whole = "the matching lines follow"
		}
		pages := max((codec.CountChars(text)+pageChars-1)/pageChars, 1)
		before := textutil.Prefix(text, (min(q.Page, pages)-1)*pageChars)
		page := textutil.Prefix(text[len(before):], pageChars)
		switch {
		case !found:
			fmt.Fprintf(&out, "\n[%s: nothing in this conversation has that reference]", q.Reference)
		case q.Pattern != "" && text == "":
			fmt.Fprintf(&out, "\n[%s: no line matches]", q.Reference)
		case q.Page > pages:
			fmt.Fprintf(&out, "\n[%s: the last page is %d]", q.Reference, pages)
		case textutil.Longer(page, pageChars-codec.CountChars(out.String())):
			fmt.Fprintf(&out, "\n[%s: too long to send beside the others; ask for it alone]", q.Reference)
		case pages == 1:
			fmt.Fprintf(&out, "\n[%s: %s]\n%s", q.Reference, whole, page)
		default:
			fmt.Fprintf(&out, "\n[%s: page %d of %d follows]\n%s", q.Reference, q.Page, pages, page)
			if q.Page < pages {
				fmt.Fprintf(&out, "\n[for the next page run: %s]", q.nextPage())
			}
		}
	}
	return out.String()
}

func (q Query) nextPage() string {
	command := q.Reference.Command() + " page " + strconv.Itoa(q.Page+1)
	switch {
	case q.Pattern == "":
		return command
	case strings.Contains(q.Pattern, "'"):
		return command + ` grep "` + q.Pattern + `"`
	}
	return command + " grep '" + q.Pattern + "'"
}
