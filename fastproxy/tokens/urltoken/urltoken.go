// Package urltoken puts a token into a base URL and takes it out again, for
// clients that cannot send a header. The token is one segment of the path, as in
// https://devbox:8257/cliff_…/anthropic.
package urltoken

import (
	"regexp"
	"strings"
)

// Prefix starts every token.
const Prefix = "cliff_"

// form also fits a token that was pasted a little short or long, which is
// refused but nearly as secret. It does not fit a name such as cliff_gateway.
const form = Prefix + `[A-Z2-7]{16,}`

var (
	segment  = regexp.MustCompile(`^` + form + `$`)
	anywhere = regexp.MustCompile(form)
)

// With returns a proxy's address with a token, unless that is empty.
func With(address, token string) string {
	if token == "" {
		return address
	}
	return address + "/" + token
}

// Cut takes the tokens out of the path of a URL or of a request's target.
func Cut(address string) (rest string, tokens []string) {
	path, query, hasQuery := strings.Cut(address, "?")
	var kept []string
	for part := range strings.SplitSeq(path, "/") {
		if segment.MatchString(part) {
			tokens = append(tokens, part)
		} else {
			kept = append(kept, part)
		}
	}
	rest = strings.Join(kept, "/")
	if hasQuery {
		rest += "?" + query
	}
	return rest, tokens
}

// Mask leaves only the prefix of each token in a text, which need not be a URL.
func Mask(text string) string { return anywhere.ReplaceAllLiteralString(text, Prefix+"…") }

// Without returns a URL as it may be shown or stored.
func Without(address string) string {
	rest, _ := Cut(address)
	return rest
}
