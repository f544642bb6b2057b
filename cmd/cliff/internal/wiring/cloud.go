package wiring

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"cliffproxy/cmd/cliff/internal/instance"
	"cliffproxy/cmd/cliff/internal/settings"
	"cliffproxy/fastproxy/cloud"
)

// Cloud is a platform that an agent is set to use, and that has a base URL variable of its own.
type Cloud struct {
	// Agent and Name are for people, as in "Claude Code" and "Bedrock".
	Agent, Name        string
	Variable, Upstream string
	// Base is where the user has pointed the agent, if anywhere.
	Base Found
	// Obstacle, if set, says why the agent cannot be led through any proxy.
	Obstacle string
	// Overruled names the agent's settings file, if that overrules the variables.
	Overruled string

	// usual is the URL for an upstream that not every proxy has.
	usual string
	// suffix follows the upstream's name in the base URL.
	suffix string
	// with holds the variables that must be set beside the base URL.
	with Env
	// aws holds the agent's AWS variables if it signs its requests, and is nil otherwise.
	aws Env
}

// Detour says why an agent's conversations pass the proxy by.
type Detour struct {
	Agent  string `json:"agent"`
	Reason string `json:"reason"`
	// Remedy is empty where there is none.
	Remedy string `json:"remedy,omitempty"`
}

func (d Detour) String() string {
	text := d.Agent + " goes direct, since " + d.Reason
	if d.Remedy != "" {
		text += "; " + d.Remedy
	}
	return text
}

func (c Cloud) detour(reason, remedy string) *Detour {
	return &Detour{strings.TrimSuffix(c.Agent+" on "+c.Name, " on "), reason, remedy}
}

// destination is the upstream that the cloud's base URL stands for, or "" where the proxy's settings decide.
func (t Tracer) destination(c Cloud) string {
	if c.Base.URL == "" {
		return ""
	}
	traced := t.Trace(c.Base.URL, c.Upstream)
	address := join(traced, "")
	last := address[strings.LastIndexByte(address, '/')+1:]
	behindCliff := !SameURL(traced, c.Base.URL)
	if c.suffix == "/v1" && last == "v1" || behindCliff && cloud.IsAWSRegion(last) {
		return strings.TrimSuffix(address, "/"+last)
	}
	return address
}

// AdoptClouds gives the proxy an upstream for each cloud: the base URL that the user had set, or else the usual one.
func (t Tracer) AdoptClouds(l *settings.Loaded, clouds []Cloud) error {
	for _, c := range clouds {
		if err := t.adoptCloud(l, c); err != nil {
			return err
		}
	}
	return nil
}

func (t Tracer) adoptCloud(l *settings.Loaded, c Cloud) error {
	if c.Obstacle != "" {
		return nil
	}
	if profile := c.aws["AWS_PROFILE"]; profile != "" {
		if _, err := l.Offer("aws-profile", profile, settings.Client, "AWS_PROFILE"); err != nil {
			return err
		}
	}
	source := settings.Variable
	if c.Overruled != "" {
		source = settings.Client
	}
	base := t.destination(c)
	switch {
	case l.ListsUpstream(c.Upstream):
		return nil
	case base != "" && l.Setting(c.Upstream+"-upstream") != nil:
		_, err := l.Offer(c.Upstream+"-upstream", base, source, c.Base.Where)
		return err
	case base != "":
		return l.AddUpstream(c.Upstream, base, c.Base.Where)
	case c.usual != "" && !l.HasUpstream(c.Upstream):
		return l.AddUpstream(c.Upstream, c.usual, c.Variable)
	}
	return nil
}

// AWSVariables returns the variables by which the agent finds the credentials that it signs with.
func (c Cloud) AWSVariables() Env { return c.aws }

// Wire returns the variables that lead the agent through the proxy, or else says why it must go direct.
func (c Cloud) Wire(e *instance.Endpoint) (Env, *Detour) {
	upstream := e.Upstreams[c.Upstream]
	switch {
	case c.Obstacle != "":
		return nil, c.detour(c.Obstacle, "")
	case upstream == "":
		return nil, c.detour("the proxy has no upstream named "+c.Upstream, "start it with `cliff run`, or run `cliff enable` to add that")
	case c.Base.URL == "" && strings.Contains(upstream, "/openai"):
		return nil, c.detour("the upstream named "+c.Upstream+" is for OpenAI's format", "give that upstream another name")
	}
	variables := Env{c.Variable: e.URL + "/" + c.Upstream + c.suffix}
	maps.Copy(variables, c.with)
	return variables, nil
}

// WireShell is Wire for a proxy that was started without this agent's variables and settings.
// It returns nothing for a base URL that the user has pointed at the proxy.
func (t Tracer) WireShell(c Cloud, e *instance.Endpoint) (Env, *Detour) {
	const useRun = "start it with `cliff run`"
	variables, detour := c.Wire(e)
	if Names(e, c.Base.URL) {
		return nil, nil
	}
	if detour != nil {
		return nil, detour
	}
	if c.Overruled != "" {
		return nil, c.detour(c.Overruled+" overrules the shell", useRun)
	}
	if base := t.destination(c); base != "" && !SameURL(base, e.Upstreams[c.Upstream]) {
		return nil, c.detour(c.Base.Where+" names another upstream than the proxy's", useRun+", or run `cliff enable` to adopt that")
	}
	if reason := t.cannotSign(c, e); reason != "" {
		return nil, c.detour(reason, useRun+", or use an API key")
	}
	return variables, nil
}

// cannotSign says why a running proxy would not sign the agent's requests as the agent does, or "".
func (t Tracer) cannotSign(c Cloud, e *instance.Endpoint) string {
	setting := func(name string) string {
		for _, s := range e.Settings {
			if s.Name == name {
				return s.Value
			}
		}
		return ""
	}
	if c.aws == nil || setting("lend-aws-identity") == "true" {
		return ""
	}
	// The URL of a proxy that needs a token ends in it, and so is that of none of these.
	if !slices.ContainsFunc(t.Instance.Proxies(), func(r instance.Running) bool { return r.URL == e.URL }) {
		return "it signs its requests, and a shared proxy does not sign them anew"
	}
	if cmp.Or(c.aws["AWS_PROFILE"], "default") != cmp.Or(setting("aws-profile"), "default") {
		return "it signs with another AWS profile than the proxy's --aws-profile"
	}
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"} {
		if c.aws[name] != "" {
			return "it finds its credentials by " + name + ", which a service does not have"
		}
	}
	return ""
}
