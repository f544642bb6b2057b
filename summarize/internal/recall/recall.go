// Package recall names the texts that the model no longer sees, and answers a
// command that asks for them.
package recall

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"cliffproxy/codec"
	"cliffproxy/summarize/internal/textutil"
)

// Reference names a text by 48 bits of its hash. The hash has no seed, so a
// reference means the same after a restart and on every replica.
type Reference [6]byte

// To returns the reference to a text.
func To(text string) Reference {
	var hash [8]byte
	binary.BigEndian.PutUint64(hash[:], xxh3.HashString(text))
	return Reference(hash[:])
}

// Keyword comes before a reference's digits.
const Keyword = "cliff-recall "

func (r Reference) String() string { return Keyword + hex.EncodeToString(r[:]) }

// Offer tells a model that has seen no summary how to use a reference.
func (r Reference) Offer() string { return "for the original run: echo " + r.String() }

// Query is one reference that a command asks for.
type Query struct {
	Reference Reference
	// Page is counted from 1.
	Page int
}

// maxQueries bounds the references that one command is served.
const maxQueries = 16

// Parse finds the references in a shell command, each once.
func Parse(command string) []Query {
	var queries []Query
	for len(queries) < maxQueries {
		_, rest, found := strings.Cut(command, Keyword)
		if !found {
			break
		}
		command = rest
		q, ok := parseQuery(rest)
		if ok && !slices.ContainsFunc(queries, func(earlier Query) bool { return earlier.Reference == q.Reference }) {
			queries = append(queries, q)
		}
	}
	return queries
}

// parseQuery reads "7f3a9c21d04b" or "7f3a9c21d04b page 2".
func parseQuery(text string) (q Query, ok bool) {
	digits := hex.EncodedLen(len(q.Reference))
	if len(text) < digits {
		return q, false
	}
	if _, err := hex.Decode(q.Reference[:], []byte(text[:digits])); err != nil {
		return q, false
	}
	if number, found := strings.CutPrefix(text[digits:], " page "); found {
		q.Page, _ = strconv.Atoi(textutil.LeadingDigits(number))
	}
	q.Page = max(q.Page, 1)
	return q, true
}

// Answer returns what to append to the command's result. All of it together
// stays within one page.
func Answer(queries []Query, pageChars int, lookUp func(Reference) (text string, found bool)) string {
	var out strings.Builder
	for _, q := range queries {
		text, found := lookUp(q.Reference)
		pages := max((codec.CountChars(text)+pageChars-1)/pageChars, 1)
		before := textutil.Prefix(text, (min(q.Page, pages)-1)*pageChars)
		page := textutil.Prefix(text[len(before):], pageChars)
		switch {
		case !found:
			fmt.Fprintf(&out, "\n[%s: nothing in this conversation has that reference]", q.Reference)
		case q.Page > pages:
			fmt.Fprintf(&out, "\n[%s: the last page is %d]", q.Reference, pages)
		case textutil.Longer(page, pageChars-codec.CountChars(out.String())):
			fmt.Fprintf(&out, "\n[%s: too long to send beside the others; ask for it alone]", q.Reference)
		case pages == 1:
			fmt.Fprintf(&out, "\n[%s: the original follows]\n%s", q.Reference, page)
		default:
			fmt.Fprintf(&out, "\n[%s: page %d of %d follows]\n%s", q.Reference, q.Page, pages, page)
			if q.Page < pages {
				fmt.Fprintf(&out, "\n[for the next page run: echo %s page %d]", q.Reference, q.Page+1)
			}
		}
	}
	return out.String()
}
