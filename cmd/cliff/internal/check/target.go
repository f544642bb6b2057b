package check

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"cliffproxy/cmd/cliff/internal/display"
	"cliffproxy/cmd/cliff/internal/settings"
	"cliffproxy/cmd/cliff/internal/wiring"
	"cliffproxy/fastproxy"
	"cliffproxy/summarize/models"
)

// usualTokens is what the scripted session takes where the cache works.
var usualTokens = models.Tokens{Written: 36_000, Read: 90_000, Output: 3000}

// A session is stopped once it has cost this many times the usual.
const spendingLimit = 4

// target is one API of one provider, with all that it takes to call it.
type target struct {
	*api
	model string
	row   *models.Model
	// key comes from the variable that keyVariable names.
	key, keyVariable string
	// url is the upstream's, and may hold a secret.
	url *url.URL
	// openAIPrefix ends the base URL of OpenAI's APIs.
	openAIPrefix string
	proxy        fastproxy.Config
}

// chooseAPIs returns the named APIs or, without names, all that have a key.
func chooseAPIs(names []string, env wiring.Env) (chosen []*api, err error) {
	var known, variables []string
	for _, a := range apis {
		known = append(known, a.dialect.Name)
		variables = append(variables, a.keyVariables...)
		named := slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, a.dialect.Name) })
		hasKey := a.keyVariableIn(env) != ""
		if named && !hasKey {
			return nil, fmt.Errorf("there is no key for %s; set %s", a.dialect.Name, strings.Join(a.keyVariables, " or "))
		}
		if named || hasKey && len(names) == 0 {
			chosen = append(chosen, a)
		}
	}
	for _, name := range names {
		if !slices.Contains(known, strings.ToLower(name)) {
			return nil, fmt.Errorf("%q is none of %s", name, strings.Join(known, ", "))
		}
	}
	if chosen == nil {
		return nil, fmt.Errorf("there is no key to check with; set one of %s", strings.Join(slices.Compact(variables), ", "))
	}
	return chosen, nil
}

func (a *api) keyVariableIn(env wiring.Env) string {
	for _, variable := range a.keyVariables {
		if strings.TrimSpace(env[variable]) != "" {
			return variable
		}
	}
	return ""
}

func newTarget(a *api, model string, env wiring.Env, l *settings.Loaded) (*target, error) {
	t := &target{api: a, model: cmp.Or(model, a.defaultModel), keyVariable: a.keyVariableIn(env)}
	t.openAIPrefix = settings.OpenAIPrefix(string(l.OpenAIUpstream), l.OpenAIPrefix)
	t.row = l.Models.Lookup(t.model)
	t.key = strings.TrimSpace(env[t.keyVariable])
	if strings.HasPrefix(t.key, "sk-ant-oat") {
		return nil, fmt.Errorf("%s holds a subscription's login, which is for Anthropic's own programs; use an API key", t.keyVariable)
	}
	config, err := l.Proxy()
	if err != nil {
		return nil, err
	}
	// Only the way to the provider is the user's. A mode or a rule of theirs could keep a cut from being tried.
	t.proxy = fastproxy.Config{
		Engine:           config.Engine,
		Settings:         scriptSettings(t.row),
		Upstreams:        map[string]string{a.upstream: config.Upstreams[a.upstream]},
		KeyPrefixes:      config.KeyPrefixes,
		RootCAs:          config.RootCAs,
		DebugDir:         config.DebugDir,
		DebugMaxBytes:    config.DebugMaxBytes,
		OverflowPatterns: config.OverflowPatterns,
		HeaderTimeout:    patience,
		IdleTimeout:      patience,
	}
	t.url, err = url.Parse(config.Upstreams[a.upstream])
	if err != nil {
		return nil, fmt.Errorf("--%s-upstream is no URL", a.upstream)
	}
	return t, nil
}

func (t *target) title() string {
	return display.Inert(fmt.Sprintf("%s: %s at %s", t.dialect.Name, t.model, t.url.Host))
}

// usualCost is in the units of the model table. No single request reaches a long-context tier.
func (t *target) usualCost() int { return t.row.Rates(threshold).Cost(usualTokens) }

func (t *target) price() string {
	tokens := display.Count(usualTokens.Prompt())
	if t.row.InputPrice == 0 {
		return fmt.Sprintf("about %s tokens of input, mostly cached, at a price that cliff does not know", tokens)
	}
	usual := t.row.Dollars(t.usualCost())
	return fmt.Sprintf("about %s for %s tokens of input; it stops once it has cost %s", cents(usual), tokens, cents(spendingLimit*usual))
}

// cents never shows a cost as nothing.
func cents(usd float64) string {
	if usd > 0 {
		usd = max(usd, 0.01)
	}
	return display.Dollars(usd)
}
