package run

import (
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
	claims       wiring.Claims
	// codexUpstream is empty unless Codex is to be pointed at the proxy.
	codexUpstream string
}

func readAgent(argv []string, inst *instance.Instance, env wiring.Env) (*agent, error) {
	name, first := wiring.FindAgent(argv)
	a := &agent{name: name, launch: argv[:first], args: argv[first:], env: env}
	dir, _ := os.Getwd() // a directory that is gone holds no settings
	a.claims = wiring.CommandClaims(name, dir)
	var err error
	if name == wiring.AgentClaude {
		a.claude, err = wiring.ReadClaude(env.Unwired(), inst.Home, dir, a.args)
		return a, err
	}
	// Any other command may start Claude Code in its turn, but need not fail for its settings.
	a.claude, _ = wiring.ReadClaude(env.Unwired(), inst.Home, dir, nil)
	if name == wiring.AgentCodex {
		a.codex, err = wiring.ReadCodex(env, inst.Home, a.args)
		return a, err
	}
	return a, nil
}

// adopt gives the proxy what the agent's own config says of its provider and its window.
func (a *agent) adopt(l *settings.Loaded, inst *instance.Instance) error {
	l.ClientWindows = map[clientwindow.Client]clientwindow.Config{
		clientwindow.ClaudeCode:      a.claude.Window(),
		clientwindow.OlderClaudeCode: a.claude.Window(),
	}
	var claude, codex wiring.Found
	switch a.name {
	case wiring.AgentClaude:
		claude = a.claude.Base
	case wiring.AgentCodex:
		codex = a.codex.Base
		l.ClientWindows[clientwindow.Codex] = a.codex.Window()
	}
	err := wiring.Tracer{Instance: inst, Env: a.env, Port: int(l.Port)}.Adopt(l, claude, codex)
	if err == nil && a.name == wiring.AgentCodex && !a.codex.Foreign() {
		a.codexUpstream, err = a.codex.Upstream(l, a.env, a.launch, a.args)
	}
	return err
}

// run runs the agent against the proxy and returns its exit code.
func (a *agent) run(e *instance.Endpoint) (int, error) {
	args := a.args
	switch {
	case a.name == wiring.AgentClaude && a.claude.Base.URL != "":
		wired, cleanup, err := wiring.ClaudeArgs(args, wiring.BaseURL(e, fastproxy.UpstreamAnthropic))
		if err != nil {
			return 1, err
		}
		defer cleanup()
		args = wired
		a.claude.Base = wiring.Found{}
	case a.codexUpstream != "":
		args = a.codex.Args(args, wiring.BaseURL(e, a.codexUpstream))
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
	return runChild(slices.Concat(a.launch, args), a.wiredEnv(e).List(), stderr)
}

func (a *agent) wiredEnv(e *instance.Endpoint) wiring.Env {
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
	if a.name == wiring.AgentClaude {
		maps.Copy(changes, a.claude.DirectFeatures(e))
	}
	env := own.With(changes)
	env["CLIFF_URL"] = e.URL // for `cliff statusline` and `cliff watch`
	return env
}
