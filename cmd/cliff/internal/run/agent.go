package run

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"cliffproxy/cmd/cliff/internal/instance"
	"cliffproxy/cmd/cliff/internal/settings"
	"cliffproxy/cmd/cliff/internal/wiring"
	"cliffproxy/fastproxy"
	"cliffproxy/summarize/clientwindow"
)

// agent is the command to run, and what its own config says.
type agent struct {
	// name is empty for a command that takes only variables.
	name         string
	launch, args []string
	env          wiring.Env
	claude       wiring.Claude
	codex        *wiring.Codex
	gemini       wiring.Gemini
	claims       wiring.Claims
	// codexUpstream is empty unless Codex is to be pointed at the proxy.
	codexUpstream string
	clouds        []wiring.Cloud
	// detours says, once the agent has run, which of its conversations passed the proxy by.
	detours []wiring.Detour
}

func readAgent(argv []string, inst *instance.Instance, env wiring.Env) (*agent, error) {
	name, first := wiring.FindAgent(argv)
	a := &agent{name: name, launch: argv[:first], args: argv[first:], env: env}
	dir, _ := os.Getwd() // a directory that is gone holds no settings
	a.claims = wiring.CommandClaims(name, dir)
	var err error
	if name == wiring.AgentClaude {
		a.claude, err = wiring.ReadClaude(env, inst.Home, dir, a.args)
		a.clouds = a.claude.Clouds()
		return a, err
	}
	// Any other command may start Claude Code in its turn, but need not fail for its settings.
	a.claude, _ = wiring.ReadClaude(env, inst.Home, dir, nil)
	switch name {
	case wiring.AgentCodex:
		a.codex, err = wiring.ReadCodex(env, inst.Home, a.args)
	case wiring.AgentGemini:
		a.gemini = wiring.ReadGemini(env.Unwired(), inst.Home, dir, a.args)
		a.clouds = []wiring.Cloud{a.gemini.Cloud}
	case "":
		// Only Claude Code's own command line can overrule its settings.
		a.clouds = slices.DeleteFunc(a.claude.Clouds(), func(c wiring.Cloud) bool { return c.Overruled != "" || c.Obstacle != "" })
	}
	return a, err
}

// adopt gives the proxy what the agent's own config says of its provider and its window.
func (a *agent) adopt(l *settings.Loaded, inst *instance.Instance) error {
	l.ClientWindows = map[clientwindow.Client]clientwindow.Config{
		clientwindow.ClaudeCode:      a.claude.Window(),
		clientwindow.OlderClaudeCode: a.claude.Window(),
		clientwindow.GeminiCLI:       a.gemini.Window,
	}
	var claude, codex wiring.Found
	switch a.name {
	case wiring.AgentClaude:
		claude = a.claude.Base
	case wiring.AgentCodex:
		codex = a.codex.Base
		l.ClientWindows[clientwindow.Codex] = a.codex.Window()
	}
	tracer := wiring.Tracer{Instance: inst, Env: a.env, Port: int(l.Port)}
	err := errors.Join(tracer.Adopt(l, claude, codex), tracer.AdoptClouds(l, a.clouds), a.shareAWSVariables())
	if err == nil && a.name == wiring.AgentCodex && !a.codex.Foreign() {
		a.codexUpstream, err = a.codex.Upstream(l, a.env, a.launch, a.args)
	}
	return err
}

// shareAWSVariables gives this process the AWS variables in the agent's settings, so that the proxy signs as the agent does.
func (a *agent) shareAWSVariables() error {
	for _, c := range a.clouds {
		for name, value := range c.AWSVariables() {
			if err := os.Setenv(name, value); err != nil {
				return fmt.Errorf("%s, in Claude Code's settings: %w", name, err)
			}
		}
	}
	return nil
}

// wireClouds returns the variables that lead the agent's clouds through the proxy, and those of them that its settings would overrule.
func (a *agent) wireClouds(e *instance.Endpoint) (all, overruled wiring.Env) {
	all = wiring.Env{}
	overruled = wiring.Env{}
	for _, c := range a.clouds {
		variables, detour := c.Wire(e)
		if detour != nil {
			a.detours = append(a.detours, *detour)
		}
		maps.Copy(all, variables)
		if c.Overruled != "" {
			maps.Copy(overruled, variables)
		}
	}
	return all, overruled
}

// run runs the agent against the proxy and returns its exit code.
func (a *agent) run(e *instance.Endpoint) (int, error) {
	args := a.args
	clouds, overruled := a.wireClouds(e)
	if a.name == wiring.AgentClaude && a.claude.Base.URL != "" {
		overruled[wiring.AnthropicBaseURL] = wiring.BaseURL(e, fastproxy.UpstreamAnthropic)
	}
	switch {
	case len(overruled) > 0:
		wired, cleanup, err := wiring.ClaudeArgs(args, overruled)
		if err != nil {
			return 1, err
		}
		defer cleanup()
		args = wired
		a.claude.Base = wiring.Found{}
	case a.codexUpstream != "":
		args = a.codex.Args(args, wiring.BaseURL(e, a.codexUpstream))
	case a.name == wiring.AgentCodex:
		a.detours = append(a.detours, wiring.Detour{Agent: "Codex", Reason: "the address of its provider " + a.codex.Provider + " cannot be set"})
	}

	stderr := os.Stderr
	if a.codexUpstream != "" && a.codex.BuiltIn() && wiring.Headless(a.args) {
		filtered, finish, err := filterStderr(declinedWebSocket)
		if err != nil {
			return 1, err
		}
		defer finish()
		stderr = filtered
	}
	return runChild(slices.Concat(a.launch, args), a.wiredEnv(e, clouds).List(), stderr)
}

func (a *agent) wiredEnv(e *instance.Endpoint, clouds wiring.Env) wiring.Env {
	own := a.env.Unwired()
	variables := []string{wiring.AnthropicBaseURL, wiring.OpenAIBaseURL}
	// Two different OpenAI base URLs mean two providers, and one upstream.
	first := own[wiring.OpenAIBaseURL]
	second := own[wiring.OpenAIAPIBase]
	if first == "" || second == "" || wiring.SameURL(first, second) {
		variables = append(variables, wiring.OpenAIAPIBase)
	}
	variables = slices.DeleteFunc(variables, func(variable string) bool {
		owner := a.claims.Owner(own, e, variable)
		if owner != "" {
			fmt.Fprintf(os.Stderr, "cliff: %s stays unset, since it would overrule the provider that %s chooses; to use the proxy, give that provider's URL as its upstream\n",
				variable, owner)
		}
		return owner != ""
	})
	changes := wiring.BaseURLs(own, e, variables)
	maps.Copy(changes, clouds)
	if a.name == wiring.AgentClaude {
		maps.Copy(changes, a.claude.DirectFeatures(e))
	}
	env := own.With(changes)
	env["CLIFF_URL"] = e.URL // for `cliff statusline` and `cliff watch`
	return env
}

// whyNoConversation guesses why an agent that was pointed at the proxy sent it nothing, or returns "".
func (a *agent) whyNoConversation() string {
	if a.name != wiring.AgentClaude || len(a.detours) > 0 {
		return ""
	}
	if variable := a.claude.UnknownPlatform(); variable != "" {
		return "Claude Code may have gone direct, since cliff does not know the platform that " + variable + " chooses"
	}
	return "If Claude Code called a model, it went direct, as it does where an organisation's managed settings name a base URL"
}
