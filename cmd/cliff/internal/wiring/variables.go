package wiring

import (
	"cmp"
	"maps"
	"net/url"
	"strings"

	"cliffproxy/cmd/cliff/internal/instance"
	"cliffproxy/fastproxy"
	"cliffproxy/fastproxy/tokens/urltoken"
)

// The variables that name a base URL.
const (
	AnthropicBaseURL = "ANTHROPIC_BASE_URL"
	OpenAIBaseURL    = "OPENAI_BASE_URL"
	OpenAIAPIBase    = "OPENAI_API_BASE"
	GeminiBaseURL    = "GOOGLE_GEMINI_BASE_URL"
)

const (
	toolSearch    = "ENABLE_TOOL_SEARCH"
	toolStreaming = "CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING"
	customHeaders = "ANTHROPIC_CUSTOM_HEADERS"
)

// Managed lists every variable that wiring can change.
var Managed = append([]string{
	AnthropicBaseURL, OpenAIBaseURL, OpenAIAPIBase,
	toolSearch, toolStreaming, customHeaders,
	GeminiBaseURL, geminiVertexBaseURL, geminiLoginOverride,
	"NO_PROXY", "no_proxy", undoVariable,
	"DISABLE_AUTO_COMPACT", // only ever undone: the first version set it
}, claudeURLVariables()...)

// upstreamFor names the upstream that stands in for a base URL variable.
func upstreamFor(variable string) string {
	if variable == AnthropicBaseURL {
		return fastproxy.UpstreamAnthropic
	}
	return fastproxy.UpstreamOpenAI
}

// BaseURL is the address at which a client reaches an upstream through the proxy.
func BaseURL(e *instance.Endpoint, upstream string) string {
	return e.URL + "/" + upstream + suffix(e, upstream)
}

// Destination is the base URL that BaseURL stands for.
func Destination(e *instance.Endpoint, upstream string) string {
	return join(e.Upstreams[upstream], suffix(e, upstream))
}

func suffix(e *instance.Endpoint, upstream string) string {
	switch upstream {
	case fastproxy.UpstreamOpenAI:
		return e.OpenAIPrefix
	case fastproxy.UpstreamChatGPT:
		return chatGPTPath
	}
	return ""
}

// BaseURLs returns the changes to env that point the given base URL variables at the proxy.
func BaseURLs(env Env, e *instance.Endpoint, variables []string) Env {
	changes := Env{}
	for _, variable := range variables {
		changes[variable] = BaseURL(e, upstreamFor(variable))
	}
	if len(changes) > 0 {
		bypassForwardProxy(changes, env, e.URL)
	}
	return changes
}

// DirectFeatures returns the variables that switch on again what Claude Code
// has towards Anthropic and gives up behind a custom base URL. Gateways and
// clouds may refuse these features, so they are only for one run of Claude Code
// that is known to reach Anthropic itself, and never for a whole shell.
func (c Claude) DirectFeatures(e *instance.Endpoint) Env {
	upstream, err := url.Parse(e.Upstreams[fastproxy.UpstreamAnthropic])
	if err != nil || !strings.EqualFold(upstream.Hostname(), "api.anthropic.com") || c.strays(e) {
		return nil
	}
	features := Env{toolSearch: "true", toolStreaming: "1"}
	maps.DeleteFunc(features, func(name, _ string) bool {
		_, set := c.env[name]
		return set
	})
	return features
}

// Headers returns the change to env by which Claude Code tells a shared proxy
// of its window, and of the token unless that is empty.
func (c Claude) Headers(env Env, e *instance.Endpoint, token string) Env {
	if c.strays(e) {
		return nil // the token would go to a stranger
	}
	return c.headers(env, token)
}

func (c Claude) headers(env Env, token string) Env {
	var added string
	add := func(name, value string) {
		if value != "" && customHeader(env, name) == "" {
			added += "\n" + name + ": " + value
		}
	}
	add(fastproxy.TokenHeader, token)
	add(fastproxy.ClientWindowHeader, c.Window().String())
	if added == "" {
		return nil
	}
	return Env{customHeaders: strings.TrimSpace(env[customHeaders] + added)}
}

// bypassForwardProxy keeps a company's forward proxy from being asked for loopback.
func bypassForwardProxy(changes, env Env, proxyURL string) {
	u, err := url.Parse(proxyURL)
	forward := cmp.Or(env["HTTP_PROXY"], env["http_proxy"], env["HTTPS_PROXY"], env["https_proxy"], env["ALL_PROXY"], env["all_proxy"])
	if err != nil || forward == "" || !isLoopback(u) {
		return
	}
	for _, name := range []string{"NO_PROXY", "no_proxy"} {
		if list := cmp.Or(env[name], env["NO_PROXY"], env["no_proxy"]); list != "*" {
			changes[name] = strings.TrimPrefix(list+","+u.Hostname(), ",")
		}
	}
}

// Token is the user's token for a team's proxy, if they have one.
func Token(env Env) string {
	_, inBaseURL := urltoken.Cut(env[AnthropicBaseURL])
	return cmp.Or(append([]string{env["CLIFF_TOKEN"], customHeader(env, fastproxy.TokenHeader)}, inBaseURL...)...)
}

func customHeader(env Env, wanted string) string {
	for line := range strings.Lines(env[customHeaders]) {
		name, value, _ := strings.Cut(line, ":")
		if strings.EqualFold(strings.TrimSpace(name), wanted) {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
