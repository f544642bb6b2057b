package codec

import (
	"bytes"
	"regexp"
	"sync"
)

// A request can carry the logins of MCP servers that the provider is to call.
// Text within a JSON string never matches, since its quotes are escaped.
var loginField = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)([{,]\s*"(?:authorization|authorization_token|api_key|x-api-key)"\s*:\s*)"(?:[^"\\]|\\.)*"`)
})

// minSecret keeps a placeholder key, such as "none", from garbling a body.
const minSecret = 12

// Redact returns a request's body without its fields' credentials, and without
// the given secrets wherever they stand. It does not change body.
func Redact(body []byte, secrets [][]byte) []byte {
	for _, secret := range secrets {
		if len(secret) >= minSecret && bytes.Contains(body, secret) {
			body = bytes.ReplaceAll(body, secret, []byte("[redacted]"))
		}
	}
	// The pattern is slow on megabytes, and most bodies have no such field.
	lowered := bytes.ToLower(body)
	for _, ending := range []string{`authorization"`, `authorization_token"`, `api_key"`, `api-key"`} {
		if bytes.Contains(lowered, []byte(ending)) {
			return loginField().ReplaceAll(body, []byte(`$1"[redacted]"`))
		}
	}
	return body
}
