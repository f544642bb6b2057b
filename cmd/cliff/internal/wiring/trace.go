package wiring

import (
	"errors"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"
	"syscall"

	"cliffproxy/cmd/cliff/internal/instance"
	"cliffproxy/cmd/cliff/internal/settings"
	"cliffproxy/fastproxy"
	"cliffproxy/fastproxy/monitor/pages"
	"cliffproxy/fastproxy/tokens/urltoken"
)

// Tracer finds where a base URL leads, through any cliff instance that it names.
type Tracer struct {
	Instance *instance.Instance
	Env      Env
	// Port is the instance's configured port, if known.
	Port int
}

// Trace returns the base URL that a client would use with no cliff between.
// family is the upstream that a path without an upstream's name reaches. The
// result is empty where the instance's own settings are to decide.
func (t Tracer) Trace(base, family string) string {
	u, err := url.Parse(strings.TrimSpace(base))
	if err != nil || u.Host == "" {
		return strings.TrimSpace(base)
	}
	e, own := t.known(u)
	if e == nil {
		e, err = t.ask(u)
	}
	if e == nil {
		if errors.Is(err, syscall.ECONNREFUSED) && isLoopback(u) && portOf(u) == t.Port {
			return "" // the instance's own address, while it is down
		}
		return u.String()
	}
	name, rest := route(e, u.Path, family)
	if name == "" {
		return u.String() // that cliff refuses it, where a provider would get the key
	}
	if own && !slices.Contains(e.Given, name) {
		return ""
	}
	return join(e.Upstreams[name], rest)
}

// Behind returns where the proxy takes a base URL. It is empty for one that
// does not name the proxy, or that the proxy would send nowhere.
func Behind(e *instance.Endpoint, base, family string) string {
	u, err := url.Parse(base)
	if err != nil || !Names(e, base) {
		return ""
	}
	name, rest := route(e, u.Path, family)
	if name == "" {
		return ""
	}
	return join(e.Upstreams[name], rest)
}

// known looks among the user's instances, running or installed.
func (t Tracer) known(u *url.URL) (e *instance.Endpoint, own bool) {
	for _, inst := range t.Instance.All() {
		own := inst.Name == t.Instance.Name
		for _, r := range inst.Proxies() {
			if Names(&r.Endpoint, u.String()) {
				return &r.Endpoint, own
			}
		}
		if record, _ := inst.Installed(); record != nil && Names(&record.Endpoint, u.String()) {
			return &record.Endpoint, own
		}
	}
	return nil, false
}

// ask finds out whether someone else's cliff answers at u. A remote one always
// wants a token, so without one a remote gateway is spared the question.
func (t Tracer) ask(u *url.URL) (*instance.Endpoint, error) {
	if !isLoopback(u) && Token(t.Env) == "" {
		return nil, nil
	}
	client := instance.Client{URL: u.Scheme + "://" + u.Host}
	status, err := client.ProbeWith(Token(t.Env))
	if err != nil {
		return nil, err
	}
	return FromStatus(client.URL, status), nil
}

// FromStatus describes a proxy by its own account.
func FromStatus(address string, status pages.Status) *instance.Endpoint {
	e := &instance.Endpoint{URL: address, Upstreams: status.Upstreams, Settings: status.Settings}
	for _, s := range status.Settings {
		if s.Name == "openai-prefix" {
			e.OpenAIPrefix = settings.OpenAIPrefix(e.Upstreams[fastproxy.UpstreamOpenAI], s.Value)
		}
	}
	return e
}

// route splits a base URL's path as the proxy would. The upstream is empty for
// a path that the proxy would send nowhere.
func route(e *instance.Endpoint, path, family string) (upstream, rest string) {
	path = urltoken.Without(path)
	first, rest, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	if e.Upstreams[first] != "" {
		return first, "/" + rest
	}
	for _, name := range slices.Sorted(maps.Keys(e.Upstreams)) {
		if strings.EqualFold(name, first) {
			return name, "/" + rest
		}
	}
	switch first {
	case "backend-api":
		return fastproxy.UpstreamChatGPT, path
	case "", "v1":
		return family, path
	}
	return "", path
}

// Names reports whether a base URL is on the proxy's host and port.
func Names(e *instance.Endpoint, base string) bool {
	proxy, err := url.Parse(e.URL)
	u, err2 := url.Parse(base)
	return err == nil && err2 == nil && portOf(u) == portOf(proxy) &&
		(u.Hostname() == proxy.Hostname() || isLoopback(u) && isLoopback(proxy))
}

// SameURL reports whether two base URLs differ by a last slash at most.
func SameURL(a, b string) bool { return join(a, "") == join(b, "") }

// join extends a URL's path, and leaves no slash at its end.
func join(base, path string) string {
	address, query, hasQuery := strings.Cut(base, "?")
	address = strings.TrimRight(strings.TrimRight(address, "/")+path, "/")
	if hasQuery {
		return address + "?" + query
	}
	return address
}

func isLoopback(u *url.URL) bool {
	ip := net.ParseIP(u.Hostname())
	return strings.EqualFold(u.Hostname(), "localhost") || ip.IsLoopback() || ip.IsUnspecified()
}

func portOf(u *url.URL) int {
	service := u.Port()
	if service == "" {
		service = u.Scheme
	}
	port, _ := net.LookupPort("tcp", service) // 0 matches no proxy
	return port
}
