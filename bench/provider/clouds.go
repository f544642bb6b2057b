package provider

import (
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"cliffproxy/bench/wire"
	"cliffproxy/codec"
)

// Platform is a cloud that sells Claude. The empty one is a provider's own API.
type Platform string

// The platforms.
const (
	Vertex       Platform = "vertex"
	Bedrock      Platform = "bedrock"
	Foundry      Platform = "foundry"
	Mantle       Platform = "mantle"
	AnthropicAWS Platform = "anthropic-aws"
	GoogleCloud  Platform = "anthropic-google-cloud"
)

// Unauthorized is the rule for a request whose credentials a platform refuses.
const Unauthorized Rule = "unauthorized"

// Root is the path at which the stand-in has the platform's base URL. Those that
// serve the Messages API as it is differ only by their hosts, so here each has a root of its own.
func (p Platform) Root() string {
	switch p {
	case Vertex:
		return "/v1"
	case Bedrock:
		return ""
	}
	return "/on-" + string(p)
}

// awsServices holds the name that a signature's scope must have.
var awsServices = map[Platform]string{Bedrock: "bedrock", Mantle: "bedrock-mantle", AnthropicAWS: "aws-external-anthropic"}

// The largest bodies, by the platforms' docs.
var platformMaxBytes = map[Platform]int{Vertex: 30_000_000, Bedrock: 20_000_000}

// Cloud is what a request's path and credentials say on a platform.
type Cloud struct {
	Platform Platform
	// Signer is the ID of the key whose signature was verified.
	Signer string

	model, action string
	// stream is set where the path asks for one.
	stream bool
}

var (
	vertexPath    = lazyPattern(`^/v1/projects/[^/]+/locations/[^/]+/publishers/anthropic/models/([^/:]+):(rawPredict|streamRawPredict)$`)
	bedrockPath   = lazyPattern(`^/model/([^/]+)/(invoke|invoke-with-response-stream|count-tokens)$`)
	catalogPath   = lazyPattern(`^/inference-profiles(/[^/]+)?$`)
	messagesRoots = lazyPattern(`^/on-(foundry|mantle|anthropic-aws|anthropic-google-cloud)/v1/(messages|messages/count_tokens)$`)
)

// lazyPattern compiles at the first use, since the cliff command holds this package and must start quickly.
func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// cloudOf reads a path by patterns of the stand-in's own, so that it shares no mistake with the proxy.
func cloudOf(path string) (c Cloud) {
	if m := vertexPath().FindStringSubmatch(path); m != nil {
		c = Cloud{Platform: Vertex, model: m[1], action: m[2]}
	} else if m := bedrockPath().FindStringSubmatch(path); m != nil {
		c = Cloud{Platform: Bedrock, model: m[1], action: m[2]}
	} else if catalogPath().MatchString(path) {
		c = Cloud{Platform: Bedrock, action: "list"}
	} else if m := messagesRoots().FindStringSubmatch(path); m != nil {
		c = Cloud{Platform: Platform(m[1]), action: m[2]}
	}
	c.model, _ = url.PathUnescape(c.model) // The server has refused a bad escape.
	return c
}

// serveCloud answers a request on one of the platforms' paths.
func (p *Provider) serveCloud(w http.ResponseWriter, r *http.Request, c Cloud) {
	q := &Request{Cloud: c, URI: r.RequestURI, Header: r.Header}
	sent, err := readAll(r)
	if problem := q.authenticate(r, sent); problem != "" {
		q.Violations = []Violation{{Rule: Unauthorized, Index: -1, Message: problem}}
		p.mu.Lock()
		p.refusals = append(p.refusals, q.Violations[0])
		p.mu.Unlock()
		refuse(w, q)
		return
	}
	switch {
	case c.action == "list":
		writeJSON(w, http.StatusOK, `{"inferenceProfileSummaries":[]}`)
		return
	case c.action == "count-tokens": // Bedrock's has the conversation in base64.
		writeJSON(w, http.StatusOK, `{"inputTokens":%d}`, round(float64(len(sent))*3/4/DefaultBytesPerToken))
		return
	case c.action == "messages/count_tokens", c.model == "count-tokens":
		q.Purpose = codec.CountTokens
		q.model = ""
	case c.action == "invoke-with-response-stream":
		q.stream = true
		w = &frameWriter{ResponseWriter: w}
	}
	if err == nil {
		q.Body, err = decodeBody(r, sent)
	}
	p.serveConversation(w, codec.Anthropic, q, err)
}

// authenticate says what is wrong with a request's credentials, or "".
func (c *Cloud) authenticate(r *http.Request, body []byte) (problem string) {
	authorization := r.Header.Get("Authorization")
	service := awsServices[c.Platform]
	switch {
	case strings.HasPrefix(authorization, "Bearer "):
		return ""
	case service != "" && authorization != "":
		return c.verifySignature(r, body, service)
	case r.Header.Get("X-Api-Key") != "" && (c.Platform == Foundry || c.Platform == Mantle || c.Platform == AnthropicAWS):
		return ""
	}
	return "Request is missing required authentication credential."
}

// complete gives a body what its path says, and lists what the platform refuses beyond the Messages API's rules.
func (c *Cloud) complete(read *wire.Request, body []byte) []Violation {
	if c.model == "" {
		return nil
	}
	read.Model = c.model
	if c.Platform != Vertex {
		read.Stream = c.stream
	}
	if read.Dialect != codec.Anthropic {
		return nil
	}
	var fields struct {
		Version       string `json:"anthropic_version"`
		Model, Stream json.RawMessage
	}
	_ = json.Unmarshal(body, &fields) // The judge has parsed it.
	check := checker{Request: read}
	if limit := platformMaxBytes[c.Platform]; len(body) > limit {
		check.add(TooLarge, -1, "", "the body is over %d bytes", limit)
	}
	if fields.Version == "" {
		check.add(Shape, -1, "anthropic_version", "anthropic_version: Field required")
	}
	if fields.Model != nil {
		check.add(Shape, -1, "model", "model: Extra inputs are not permitted")
	}
	if c.Platform == Bedrock && fields.Stream != nil {
		check.add(Shape, -1, "stream", "stream: Extra inputs are not permitted")
	}
	return check.found
}

// refuseOnCloud writes the refusals that have a platform's own shape, and reports whether this is one.
func refuseOnCloud(w http.ResponseWriter, platform Platform, v Violation) bool {
	switch {
	case platform == Bedrock:
		refuseOnBedrock(w, v)
	case platform == Vertex && v.Rule == Unauthorized:
		writeJSON(w, http.StatusUnauthorized, `{"error":{"code":401,"message":%s,"status":"UNAUTHENTICATED"}}`, quote(v.Message))
	case platform == Vertex && v.Rule == TooLarge:
		const body = `{"error":{"code":400,"message":"Request payload size exceeds the limit: %d bytes.","status":"INVALID_ARGUMENT"}}`
		writeJSON(w, http.StatusBadRequest, body, platformMaxBytes[Vertex])
	case v.Rule == Unauthorized:
		writeJSON(w, http.StatusUnauthorized, `{"type":"error","error":{"type":"authentication_error","message":%s}}`, quote(v.Message))
	default:
		return false
	}
	return true
}
