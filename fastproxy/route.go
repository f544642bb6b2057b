package fastproxy

import (
	"bytes"
	"fmt"
	"net/url"
	"strings"
	"sync"

	"cliffproxy/codec"
)

// route reads the target: the proxy's own page, or an upstream and a dialect.
func (x *exchange) route() *fault {
	x.path, x.query, _ = bytes.Cut(x.originForm(), []byte("?"))
	if !hasPrefix(x.path, "/") || climbs(x.path) {
		return errTarget
	}
	first := firstSegment(x.path)
	if x.ownPage = string(first) == "__cliff__" || string(x.path) == "/metrics"; x.ownPage {
		return nil
	}

	name := x.proxy.upstreamName(string(first))
	named := name != ""
	if named {
		x.path = x.path[1+len(first):]
	} else {
		name = x.providerOfRoot(string(first))
	}
	if name == "" {
		x.misrouted = errNoRoute
		return nil
	}
	x.event.Upstream = name
	x.upstream = x.proxy.upstreams[name]
	if x.upstream != nil && !x.keysBelong(named) {
		x.misrouted = errStrayKey
	}
	if x.upstream != nil && x.lacksVersion() {
		x.path = append([]byte("/v1"), x.path...)
	}
	if x.header.IsPost() {
		x.event.Dialect, x.event.Purpose = codec.ForPath(x.path)
	}
	return nil
}

// originForm is the target without a scheme and a host. A client can never
// name another host than the proxy: such a target gives nil.
func (x *exchange) originForm() []byte {
	target := x.header.RequestURI()
	if hasPrefix(target, "/") {
		return target
	}
	_, rest, _ := bytes.Cut(target, []byte("://"))
	host, _, _ := bytes.Cut(rest, []byte("/"))
	if !x.namesThisSocket(string(host)) {
		return nil
	}
	return rest[len(host):]
}

func (x *exchange) namesThisSocket(host string) bool {
	local := x.conn.LocalAddr().String()
	return host == local || host == "localhost"+local[max(0, strings.LastIndexByte(local, ':')):]
}

// upstreamName returns the name of the upstream that a path's first segment
// stands for, in any letter case, or "" if it stands for none or for several.
func (p *Proxy) upstreamName(segment string) string {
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
		if string(x.path) == "/api/hello" {
			return UpstreamAnthropic
		}
	case "messages":
		return UpstreamAnthropic
	case "v1", "chat", "responses", "completions", "embeddings", "models":
		if x.looksAnthropic() {
			return UpstreamAnthropic
		}
		return UpstreamOpenAI
	}
	return ""
}

// lacksVersion reports whether an Anthropic path needs /v1 before it. opencode
// and the Vercel AI SDK take their base URL to end in /v1, and so leave it out.
func (x *exchange) lacksVersion() bool {
	if len(x.path) == 0 || x.upstream.EndsInVersion() {
		return false
	}
	first := string(firstSegment(x.path))
	return first == "messages" || first == "models" && x.upstream.Name == UpstreamAnthropic
}

func (x *exchange) looksAnthropic() bool {
	return len(x.header.Peek("Anthropic-Version")) > 0 || len(x.header.Peek("X-Api-Key")) > 0 ||
		bytes.Contains(x.header.Peek("Authorization"), []byte("sk-ant-")) ||
		bytes.Contains(x.path, []byte("/v1/messages"))
}

// callersDialect is the dialect in which the proxy's own errors are spelt.
func (x *exchange) callersDialect() *codec.Dialect {
	switch {
	case x.event.Dialect != nil:
		return x.event.Dialect
	case x.event.Upstream == UpstreamAnthropic || x.looksAnthropic():
		return codec.Anthropic
	}
	return codec.Chat
}

func firstSegment(path []byte) []byte {
	segment, _, _ := bytes.Cut(path[1:], []byte("/"))
	return segment
}

var unescapeDots = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer("%2e", ".", "%2E", ".", "%2f", "/", "%2F", "/", "%5c", "/", "%5C", "/", `\`, "/")
})

// climbs reports whether a path has a dot segment, by which it could leave the
// upstream's base path.
func climbs(path []byte) bool {
	if !bytes.ContainsAny(path, ".%") {
		return false
	}
	plain := unescapeDots().Replace(string(path)) + "/"
	return strings.Contains(plain, "/../") || strings.Contains(plain, "/./")
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

func checkUpstreamName(name string) error {
	switch name {
	case "", "v1", "api", "backend-api", "metrics", "__cliff__":
		return fmt.Errorf("an upstream cannot be named %q: other paths begin with that", name)
	}
	if url.PathEscape(name) != name || climbs([]byte("/"+name)) {
		return fmt.Errorf("an upstream cannot be named %q: use letters, digits, - and _", name)
	}
	return nil
}

// upstreamSetting names the setting that holds an upstream's URL.
func upstreamSetting(name string) string {
	switch name {
	case UpstreamAnthropic, UpstreamOpenAI, UpstreamChatGPT:
		return "--" + name + "-upstream"
	}
	return fmt.Sprintf("upstream %q in config.toml", name)
}
