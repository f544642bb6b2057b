package cloud

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/valyala/fasthttp"
)

// Signature is what the proxy needs of a client's SigV4 signature. Its zero value is none.
type Signature struct{ KeyID, Region string }

// ReadSignature reads "AWS4-HMAC-SHA256 Credential=KEY/DATE/REGION/SERVICE/aws4_request, …".
func ReadSignature(authorization []byte) Signature {
	rest, signed := bytes.CutPrefix(authorization, []byte("AWS4-HMAC-SHA256 Credential="))
	if !signed {
		return Signature{}
	}
	scope := strings.SplitN(string(rest), "/", 4)
	if len(scope) < 4 || scope[0] == "" {
		return Signature{}
	}
	return Signature{KeyID: scope[0], Region: scope[2]}
}

// signatureFields make up a signature. The client's give way to the proxy's.
var signatureFields = []string{"Authorization", "X-Amz-Date", "X-Amz-Security-Token", "X-Amz-Content-Sha256"}

// errTarget is for a path that cannot be signed.
var errTarget = errors.New("the path has a % that starts no escape")

// Sign signs a request's head, for a body of these parts. A signature covers the
// host and the body, so the client's own is void whatever the proxy does.
func (r *Route) Sign(head *fasthttp.RequestHeader, body [][]byte, credentials aws.Credentials) error {
	target, err := url.ParseRequestURI(string(head.RequestURI()))
	if err != nil {
		return errTarget
	}
	request := &http.Request{Method: string(head.Method()), Host: string(head.Peek("Host")), URL: target, Header: http.Header{}}
	for _, name := range signatureFields {
		head.Del(name)
	}
	for name := range head.All() { // It yields Content-Type twice.
		if isSigned(string(name)) {
			request.Header.Set(string(name), string(bytes.Join(head.PeekAll(string(name)), []byte(","))))
		}
	}

	hash := sha256.New()
	for _, part := range body {
		hash.Write(part)
	}
	bodyHash := hex.EncodeToString(hash.Sum(nil))
	request.Header.Set("X-Amz-Content-Sha256", bodyHash)
	err = v4.NewSigner().SignHTTP(context.Background(), credentials, request, bodyHash, r.Service, r.Region, time.Now())
	for _, name := range signatureFields {
		if value := request.Header.Get(name); value != "" {
			head.Set(name, value)
		}
	}
	return err
}

// isSigned leaves out the fields that a forward proxy or a tracer may change on the way.
func isSigned(name string) bool {
	return name == "Content-Type" || name == "Content-Encoding" || strings.HasPrefix(name, "X-Amz") || strings.HasPrefix(name, "Anthropic-")
}
