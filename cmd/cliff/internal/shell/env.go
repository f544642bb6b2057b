package shell

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"

	"cliffproxy/cmd/cliff/internal/instance"
	"cliffproxy/cmd/cliff/internal/settings"
	"cliffproxy/cmd/cliff/internal/wiring"
	"cliffproxy/fastproxy/tokens/urltoken"
)

// EnvCmd is `cliff env`.
type EnvCmd struct {
	instance.Target `embed:""`

	Shell string `enum:",sh,bash,zsh,fish" default:"" placeholder:"SHELL" help:"Write for sh, bash, zsh or fish; by default for the shell that SHELL names."`
}

// Run prints what turns the shell's variables into the right ones: wired
// while the proxy answers, and else as they were before any wiring.
func (c *EnvCmd) Run(inst *instance.Instance) error {
	now := wiring.ProcessEnv()
	wanted := now.Unwired()
	s := syntaxOf(cmp.Or(c.Shell, now["SHELL"]))
	if e, token, err := c.answering(inst, wanted); err != nil {
		fmt.Fprintln(os.Stderr, "cliff: agents go direct:", err)
	} else if e != nil {
		claude, _ := wiring.ReadClaude(wanted, inst.Home, "", nil) // settings that do not parse count as straying
		signedIn := *e
		signedIn.URL = urltoken.With(e.URL, token) // few clients can be told to send a header
		changes := wiring.BaseURLs(wanted, &signedIn, variables(inst, wanted, e))
		if changes[wiring.AnthropicBaseURL] != "" {
			maps.Copy(changes, claude.Headers(wanted, e, token))
		}
		maps.Copy(changes, claude.ShellClouds(wiring.Tracer{Instance: inst, Env: wanted}, &signedIn))
		wanted = wanted.With(changes)
		c.exportTarget(s, now, token)
	}

	for _, name := range wiring.Managed {
		value, set := wanted[name]
		if old, was := now[name]; set && (!was || old != value || wanted.Wires(name)) {
			fmt.Printf(s.export, name, s.quote(value))
		} else if was && !set {
			fmt.Printf(s.unset, name)
		}
	}
	return nil
}

// exportTarget turns --url and --token into variables, so that the other commands call the same proxy.
func (c *EnvCmd) exportTarget(s syntax, now wiring.Env, token string) {
	if c.URL != "" && c.URL != now["CLIFF_URL"] {
		fmt.Printf(s.export, "CLIFF_URL", s.quote(c.URL))
	}
	if token != "" && c.Token != now["CLIFF_TOKEN"] {
		fmt.Printf(s.export, "CLIFF_TOKEN", s.quote(token))
	}
}

// answering finds the proxy to use, and the token that it needs, if any.
// Without --url that is only ever a process of the user's own.
func (c *EnvCmd) answering(inst *instance.Instance, env wiring.Env) (e *instance.Endpoint, token string, err error) {
	client := instance.Client{URL: c.Address()}
	proxies := inst.Proxies()
	own := slices.IndexFunc(proxies, func(r instance.Running) bool { return c.Names(r) && (r.Kind != instance.Private || c.URL != "") })
	if own >= 0 {
		client.URL = proxies[own].URL // with no pinned certificate: agents will have to trust it
	} else if c.URL == "" {
		return nil, "", nil
	}
	status, err := client.ProbeWith(cmp.Or(c.Token, wiring.Token(env)))
	switch {
	case err != nil:
		return nil, "", fmt.Errorf("%s: %w", client.URL, err)
	case own < 0:
		return wiring.FromStatus(client.URL, status), client.Token, nil
	case status.PID != proxies[own].PID:
		return nil, "", fmt.Errorf("%s: %w", client.URL, instance.ErrNotCliff)
	}
	return &proxies[own].Endpoint, client.Token, nil
}

// variables picks the base URLs to set. One that leads elsewhere than the
// proxy would is left alone, or its credential would reach another provider.
func variables(inst *instance.Instance, env wiring.Env, e *instance.Endpoint) []string {
	all := []string{wiring.AnthropicBaseURL, wiring.OpenAIBaseURL, wiring.OpenAIAPIBase}
	claims := wiring.ShellClaims(inst.Home)
	return slices.DeleteFunc(all, func(variable string) bool {
		if claims.Owner(env, e, variable) != "" {
			return true // in silence, since every new terminal comes by here
		}
		base := wiring.Bypass(inst, env, e, variable)
		if base != "" {
			fmt.Fprintf(os.Stderr, "cliff: %s stays %s, which is not the proxy's upstream; `%s` adopts it\n",
				variable, settings.URL(base).Public(), inst.Command("enable"))
		}
		return base != ""
	})
}
