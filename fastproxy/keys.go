package fastproxy

import (
	"bytes"
	"slices"
	"strings"
)

// credentialHeaders are the headers that carry a provider's key.
var credentialHeaders = []string{"Authorization", "X-Api-Key", "Api-Key", "X-Goog-Api-Key"}

// The companies whose keys can be told by their form.
const (
	companyAnthropic = "Anthropic"
	companyOpenAI    = "OpenAI"
	companyGoogle    = "Google"
)

// keyForms says who issued a key with a given start.
var keyForms = []struct{ prefix, company string }{
	{"sk-ant-", companyAnthropic},
	{"sk-proj-", companyOpenAI},
	{"sk-svcacct-", companyOpenAI},
	{"sk-admin-", companyOpenAI},
	{"AIza", companyGoogle},
	{"ya29.", companyGoogle},
}

// hostOwners says whose own a host is. Any other host is one that the user
// chose, and may be a gateway that takes keys of any form.
var hostOwners = map[string]string{
	"api.anthropic.com": companyAnthropic,
	"api.openai.com":    companyOpenAI,
	"chatgpt.com":       companyOpenAI,
}

// issuer returns the company that issued a key, or "" if its form does not say.
func issuer(key []byte) string {
	for _, form := range keyForms {
		if bytes.HasPrefix(key, []byte(form.prefix)) {
			return form.company
		}
	}
	// OpenAI's older keys start like many other companies', but hold its name in base64.
	if bytes.Contains(key, []byte("T3BlbkFJ")) {
		return companyOpenAI
	}
	return ""
}

// keys returns the request's credentials, each without a scheme such as Bearer.
func (x *exchange) keys() [][]byte {
	var keys [][]byte
	for _, name := range credentialHeaders {
		for _, value := range x.header.PeekAll(name) {
			keys = append(keys, value[bytes.LastIndexByte(value, ' ')+1:])
		}
	}
	return keys
}

// keysBelong reports whether the request's keys may go to its upstream. named
// says that the path chose that upstream by name; otherwise it is a guess.
func (x *exchange) keysBelong(named bool) bool {
	if !named && x.looksGoogle() {
		return false
	}
	owner := hostOwners[x.upstream.Hostname()]
	// A ChatGPT login has no telling form, but no other company has its path.
	guessed := !named && x.upstream.Name != UpstreamChatGPT
	return !slices.ContainsFunc(x.keys(), func(key []byte) bool {
		company := issuer(key)
		switch {
		case owner != "" && company != "":
			return company != owner
		case owner != "":
			return guessed
		case named:
			return false
		case x.upstream.Name == UpstreamAnthropic:
			return company == companyOpenAI
		}
		return company == companyAnthropic
	})
}

// looksGoogle reports whether the request is for Gemini or Vertex, whose paths start with /v1 too.
func (x *exchange) looksGoogle() bool {
	return len(x.header.Peek("X-Goog-Api-Key")) > 0 || strings.HasPrefix(x.path, "/v1/projects/") ||
		strings.Contains(x.query, "key=AIza") ||
		strings.HasSuffix(x.path, ":generateContent") || strings.HasSuffix(x.path, ":streamGenerateContent")
}
