// Package cloud holds what differs where a model is bought through Google's or
// Amazon's cloud: a host for each region, signed requests, and Bedrock's stream.
package cloud

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"strings"
	"sync"
)

// The upstreams that this package knows by name.
const (
	Vertex       = "vertex"
	Bedrock      = "bedrock"
	Mantle       = "mantle"
	AnthropicAWS = "anthropic-aws"
	Foundry      = "foundry"
	GoogleCloud  = "anthropic-google-cloud"
)

// SellsClaude reports whether an upstream's name is that of a cloud which Claude Code can be set to use.
func SellsClaude(upstream string) bool {
	return upstream == Vertex || upstream == Foundry || upstream == GoogleCloud || awsServices[upstream] != ""
}

// These hosts name no region. In an upstream's URL each stands for the host of the request's region.
const (
	VertexHost       = "aiplatform.googleapis.com"
	BedrockHost      = "bedrock-runtime.amazonaws.com"
	MantleHost       = "bedrock-mantle.api.aws"
	AnthropicAWSHost = "aws-external-anthropic.api.aws"
)

// awsServices holds the name under which each of Amazon's upstreams is signed for.
var awsServices = map[string]string{Bedrock: "bedrock", Mantle: "bedrock-mantle", AnthropicAWS: "aws-external-anthropic"}

// A region becomes part of a host's name, so these patterns admit no dot. Amazon's
// also keeps out labels such as s3-us-west-2, under which anyone can own a host.
var (
	awsRegion      = lazyPattern(`^[a-z]{2}(-[a-z]{1,16}){1,2}-[0-9]{1,2}$`)
	googleLocation = lazyPattern(`^[a-z]{2,16}-[a-z]{1,16}[0-9]{1,2}$`)
)

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// IsAWSRegion reports whether a text has the form of one of Amazon's regions.
func IsAWSRegion(text string) bool { return awsRegion().MatchString(text) }

// Why a request leads to no host. Neither quotes the request.
var (
	ErrNoRegion = errors.New("the request names no AWS region: end the base URL with one, as in /bedrock/us-east-1")
	errLocation = errors.New("the path's location is none of global, us, eu or a region such as us-east5")
)

// Route is what a request's head says about its place in a cloud.
type Route struct {
	// Path is the request's path, without a region that the base URL added.
	Path string
	// Region is Amazon's region or Google's location, or empty if the request names none.
	Region string
	// Service is the name to sign for, or empty where the upstream is not Amazon's.
	Service string
	// Signature is the client's, if the upstream is Amazon's.
	Signature Signature
	// DropsAPIKey is set where X-Api-Key is to stay behind.
	DropsAPIKey bool
}

// ReadRoute reads the path that follows an upstream's name, and the Authorization field.
func ReadRoute(upstream, path string, authorization []byte) Route {
	r := Route{Path: path, Service: awsServices[upstream]}
	if r.Service == "" {
		r.Region = vertexLocation(path)
		return r
	}
	// A bearer key names no region, so the base URL has to.
	inBaseURL, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	if IsAWSRegion(inBaseURL) {
		r.Path = path[1+len(inBaseURL):]
	} else {
		inBaseURL = ""
	}
	r.Signature = ReadSignature(authorization)
	r.Region = cmp.Or(r.Signature.Region, regionOfARN(r.bedrockModel()), inBaseURL)
	return r
}

func vertexLocation(path string) string {
	_, rest, _ := strings.Cut(path, "/locations/")
	location, _, _ := strings.Cut(rest, "/")
	location, _, _ = strings.Cut(location, ":")
	return location
}

// regionOfARN reads arn:PARTITION:SERVICE:REGION:ACCOUNT:RESOURCE.
func regionOfARN(id string) string {
	fields := strings.SplitN(id, ":", 5)
	if len(fields) < 5 || fields[0] != "arn" {
		return ""
	}
	return fields[3]
}

// Host returns the host that the request is for. Only the hosts that name no region are changed.
func (r *Route) Host(configured string) (string, error) {
	switch configured {
	case VertexHost:
		return vertexHost(r.Region)
	case BedrockHost, MantleHost, AnthropicAWSHost:
		if !IsAWSRegion(r.Region) {
			return "", ErrNoRegion
		}
		service, domain, _ := strings.Cut(configured, ".")
		if configured == BedrockHost && r.ListsModels() {
			service = "bedrock"
		}
		return service + "." + r.Region + "." + domain, nil
	}
	return configured, nil
}

func vertexHost(location string) (string, error) {
	switch {
	case location == "" || location == "global":
		return VertexHost, nil
	case location == "us" || location == "eu":
		return "aiplatform." + location + ".rep.googleapis.com", nil
	case googleLocation().MatchString(location):
		return location + "-" + VertexHost, nil
	}
	return "", errLocation
}

// ListsModels reports whether the path is one of Bedrock's catalogue. That has a
// host of its own, but Claude Code asks for it at the base URL of its conversations.
func (r *Route) ListsModels() bool {
	return strings.HasPrefix(r.Path, "/inference-profiles") || strings.HasPrefix(r.Path, "/foundation-models")
}

// bedrockModel returns the ID in /model/ID/ACTION, or "".
func (r *Route) bedrockModel() string {
	_, rest, _ := strings.Cut(r.Path, "/model/")
	id, _ := url.PathUnescape(rest[:max(strings.LastIndexByte(rest, '/'), 0)]) // An ID that is badly escaped names nothing.
	return id
}

// StaysInRegion reports whether the request is bound to a region or a group of
// regions, for which Vertex and Bedrock charge more than for a global one.
func (r *Route) StaysInRegion() bool {
	if strings.Contains(r.Path, "/publishers/") {
		return r.Region != "" && r.Region != "global"
	}
	id := r.bedrockModel()
	return strings.Contains(id, "anthropic.") && !strings.Contains(id, "global.")
}
