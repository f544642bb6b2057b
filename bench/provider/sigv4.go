package provider

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

// AWSSecret is the secret that the stand-in holds for a made-up key's ID.
func AWSSecret(keyID string) string { return "secret-of-" + keyID }

// AWSSessionToken is the token that must come with a temporary key, whose ID starts with ASIA.
func AWSSessionToken(keyID string) string { return "token-of-" + keyID }

var signatureField = lazyPattern(`^AWS4-HMAC-SHA256 Credential=(\w+)/(\d{8}/[\w-]+/([\w-]+)/aws4_request), ?SignedHeaders=([^,]+), ?Signature=([0-9a-f]{64})$`)

// verifySignature checks SigV4 by the steps in AWS's docs, with none of AWS's code. It says what is wrong, or "".
func (c *Cloud) verifySignature(r *http.Request, body []byte, service string) (problem string) {
	const allowedSkew = 5 * time.Minute
	m := signatureField().FindStringSubmatch(r.Header.Get("Authorization"))
	if m == nil || len(r.Header.Values("Authorization")) > 1 {
		return "Authorization header is not a whole signature."
	}
	keyID, scope, signedHeaders := m[1], m[2], strings.Split(m[4], ";")
	wantedToken := ""
	if strings.HasPrefix(keyID, "ASIA") {
		wantedToken = AWSSessionToken(keyID)
	}
	stamp := r.Header.Get("X-Amz-Date")
	signedAt, err := time.Parse("20060102T150405Z", stamp)
	switch {
	case m[3] != service:
		return fmt.Sprintf("Credential should be scoped to correct service: '%s'.", service)
	case strings.Join(r.Header.Values("X-Amz-Security-Token"), ",") != wantedToken:
		return "The security token included in the request is invalid."
	case err != nil || time.Since(signedAt).Abs() > allowedSkew || stamp[:8] != scope[:8]:
		return "Signature expired."
	case !slices.Contains(signedHeaders, "host"):
		return "'Host' must be a 'SignedHeader' in the AWS Authorization."
	}

	toSign := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", stamp, scope, sha256.Sum256([]byte(canonicalRequest(r, signedHeaders, body))))
	key := []byte("AWS4" + AWSSecret(keyID))
	for _, step := range append(strings.Split(scope, "/"), toSign) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(step))
		key = mac.Sum(nil)
	}
	if fmt.Sprintf("%x", key) != m[5] {
		return "The request signature we calculated does not match the signature you provided."
	}
	c.Signer = keyID
	return ""
}

func canonicalRequest(r *http.Request, signedHeaders []string, body []byte) string {
	// The path is escaped once more, as it stands in the request.
	path, _, _ := strings.Cut(r.RequestURI, "?")
	lines := []string{r.Method, strings.ReplaceAll(uriEncode(path), "%2F", "/"), canonicalQuery(r)}
	for _, name := range signedHeaders {
		value := strings.Join(r.Header.Values(name), ",")
		if name == "host" {
			value = r.Host
		}
		lines = append(lines, name+":"+strings.Join(strings.Fields(value), " "))
	}
	return strings.Join(append(lines, "", strings.Join(signedHeaders, ";"), fmt.Sprintf("%x", sha256.Sum256(body))), "\n")
}

func canonicalQuery(r *http.Request) string {
	query := r.URL.Query()
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(query)) {
		for _, value := range slices.Sorted(slices.Values(query[name])) {
			pairs = append(pairs, uriEncode(name)+"="+uriEncode(value))
		}
	}
	return strings.Join(pairs, "&")
}

func uriEncode(text string) string {
	const unreserved = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~"
	var encoded strings.Builder
	for _, c := range []byte(text) {
		if strings.IndexByte(unreserved, c) >= 0 {
			encoded.WriteByte(c)
		} else {
			fmt.Fprintf(&encoded, "%%%02X", c)
		}
	}
	return encoded.String()
}
