package fastproxy

import (
	"bytes"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"cliffproxy/codec"
	"cliffproxy/fastproxy/cloud"
)

// builtInUpstreams are those that every proxy has, each with a flag of its own.
var builtInUpstreams = []string{UpstreamAnthropic, UpstreamOpenAI, UpstreamChatGPT, UpstreamGemini, UpstreamVertex, UpstreamBedrock}

// route reads the target: the proxy's own page, or an upstream and a dialect.
func (x *exchange) route() *fault {
	x.path, x.query, _ = strings.Cut(x.originForm(), "?")
	if !strings.HasPrefix(x.path, "/") || climbs(x.path) {
		return errTarget
	}
	first := firstSegment(x.path)
	x.ownPage = first == "__cliff__" || x.path == "/metrics"
	if x.ownPage {
		return nil
	}

	name := x.proxy.upstreamName(first)
	named := name != ""
	if named {
		x.path = x.path[1+len(first):]
	} else {
		name = x.providerOfRoot(first)
	}
	if name == "" {
		x.misrouted = errNoRoute
		return nil
	}
	x.event.Upstream = name
	x.upstream = x.proxy.upstreams[name]
	x.cloud = cloud.ReadRoute(name, x.path, x.header.Peek("Authorization"))
	x.path = x.cloud.Path
	if x.upstream != nil {
		x.misrouted = x.checkKeys(named)
	}
	if x.upstream != nil && x.lacksVersion() {
		x.path = "/v1" + x.path
	}
	if x.upstream != nil && x.misrouted == nil {
		x.misrouted = x.enterRegion()
	}
	if x.header.IsPost() {
		x.event.Dialect, x.event.Purpose = codec.ForPath([]byte(x.path))
	}
	return nil
}

// originForm is the target without a scheme and a host. A client can never
// name another host than the proxy: such a target gives "".
func (x *exchange) originForm() string {
	target := string(x.header.RequestURI())
	if strings.HasPrefix(target, "/") {
		return target
	}
	_, rest, _ := strings.Cut(target, "://")
	host, _, _ := strings.Cut(rest, "/")
	local := x.client.LocalAddr().String()
	_, port, _ := net.SplitHostPort(local)
	if host != local && host != "localhost:"+port {
		return ""
	}
	return rest[len(host):]
}

// upstreamName returns the name of the upstream that a path's first segment
// stands for, in any letter case, or "" if it stands for none or for several.
func (p *snapshot) upstreamName(segment string) string {
	if u := p.upstreams[segment]; u != nil {
		return u.Name
	}
	var found []string
	for _, name := range p.names {
		if strings.EqualFold(name, segment) {
			found = append(found, name)
		}
	}
	if len(found) != 1 {
		return ""
	}
	return found[0]
}

// providerOfRoot returns the provider for a path that names no upstream, or ""
// if the path starts as none of the providers' own paths do.
func (x *exchange) providerOfRoot(first string) string {
	switch first {
	case "backend-api":
		return UpstreamChatGPT
	case "api":
		if x.path == "/api/hello" {
			return UpstreamAnthropic
		}
	case "messages":
		return UpstreamAnthropic
	case "model", "inference-profiles":
		return UpstreamBedrock
	case "v1beta1":
		return UpstreamVertex
	case "v1beta", "v1alpha":
		return UpstreamGemini
	case "v1", "chat", "responses", "completions", "embeddings", "models":
		if strings.HasPrefix(x.path, "/v1/projects/") || strings.HasPrefix(x.path, "/v1/publishers/") {
			return UpstreamVertex
		}
		if x.looksGoogle() {
			return UpstreamGemini
		}
		if x.looksAnthropic() {
			return UpstreamAnthropic
		}
		return UpstreamOpenAI
	}
	return ""
}

// lacksVersion reports whether a path needs /v1 before it. opencode, the Vercel AI
// SDK and Claude Code on Vertex take their base URL to end in /v1, and so leave it out.
func (x *exchange) lacksVersion() bool {
	if len(x.path) == 0 || x.upstream.EndsInVersion() {
		return false
	}
	first := firstSegment(x.path)
	if first == "projects" {
		return x.upstream.Hostname() == cloud.VertexHost
	}
	return first == "messages" || first == "models" && x.upstream.Name == UpstreamAnthropic
}

func (x *exchange) looksAnthropic() bool {
	return len(x.header.Peek("Anthropic-Version")) > 0 || len(x.header.Peek("X-Api-Key")) > 0 ||
		bytes.Contains(x.header.Peek("Authorization"), []byte("sk-ant-")) ||
		strings.Contains(x.path, "/v1/messages")
}

func firstSegment(path string) string {
	segment, _, _ := strings.Cut(path[1:], "/")
	return segment
}

var unescapeDots = strings.NewReplacer("%2e", ".", "%2E", ".", "%2f", "/", "%2F", "/", "%5c", "/", "%5C", "/", `\`, "/")

// climbs reports whether a path has a dot segment, by which it could leave the
// upstream's base path.
func climbs(path string) bool {
	plain := unescapeDots.Replace(path) + "/"
	return strings.Contains(plain, "/../") || strings.Contains(plain, "/./")
}

func checkUpstreamName(name string) error {
	switch name {
	case "", "v1", "api", "backend-api", "metrics", "__cliff__":
		return fmt.Errorf("an upstream cannot be named %q: other paths begin with that", name)
	}
	if url.PathEscape(name) != name || climbs("/"+name) {
		return fmt.Errorf("an upstream cannot be named %q: use letters, digits, - and _", name)
	}
	return nil
}

// upstreamSetting names the setting that holds an upstream's URL.
func upstreamSetting(name string) string {
	if slices.Contains(builtInUpstreams, name) {
		return "--" + name + "-upstream"
	}
	return fmt.Sprintf("upstream %q in config.toml", name)
}
