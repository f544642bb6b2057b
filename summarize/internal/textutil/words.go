package textutil

import (
	"slices"
	"strings"
)

// After returns what follows the first mark, and nothing if there is none.
func After(text, mark string) string {
	_, rest, _ := strings.Cut(text, mark)
	return rest
}

// InID reports whether a byte is a letter, a digit, a hyphen or an underscore.
func InID(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || IsDigit(c) || c == '-' || c == '_'
}

// LeadingID returns the letters, digits, hyphens and underscores that a text starts with.
func LeadingID(text string) string {
	n := 0
	for n < len(text) && InID(text[n]) {
		n++
	}
	return text[:n]
}

// BaseName returns the last element of a Unix or Windows path.
func BaseName(file string) string {
	file = file[strings.LastIndexByte(file, '/')+1:]
	return file[strings.LastIndexByte(file, '\\')+1:]
}

// IsOneOf reports whether a word is in a list that has spaces between its entries.
func IsOneOf(word, list string) bool {
	for word != "" {
		before, rest, found := strings.Cut(list, word)
		if !found {
			return false
		}
		if (before == "" || before[len(before)-1] == ' ') && (rest == "" || rest[0] == ' ') {
			return !strings.Contains(word, " ")
		}
		list = After(rest, " ")
	}
	return false
}

// HasAnyOf reports whether one of the words is in a list, or the list is empty.
func HasAnyOf(words []string, list string) bool {
	return list == "" || slices.ContainsFunc(words, func(word string) bool { return IsOneOf(word, list) })
}
