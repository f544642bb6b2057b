// Package setup writes the config of agents that take no base URL from the environment.
package setup

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cliffproxy/cmd/cliff/internal/instance"
	"cliffproxy/cmd/cliff/internal/settings"
	"cliffproxy/cmd/cliff/internal/shell"
	"cliffproxy/cmd/cliff/internal/textfile"
	"cliffproxy/cmd/cliff/internal/wiring"
	"cliffproxy/fastproxy"
)

// Cmd is `cliff setup`.
type Cmd struct {
	Codex CodexCmd `cmd:"" help:"Print the provider block for Codex's config.toml, or add it."`
}

// CodexCmd is `cliff setup codex`.
type CodexCmd struct {
	Write bool          `help:"Add the block to Codex's config.toml and choose it. All else in that file stays."`
	Login string        `enum:"auto,chatgpt,key" default:"auto" help:"How Codex logs in: chatgpt, key, or auto to look."`
	URL   string        `env:"CLIFF_URL" placeholder:"URL" help:"Name the proxy at this address, such as a team's."`
	Port  instance.Port `placeholder:"PORT" help:"Name the proxy on this port of this machine."`
}

// Run prints or writes the block.
func (c *CodexCmd) Run(inst *instance.Instance) error {
	env := wiring.ProcessEnv()
	codex, err := wiring.ReadCodex(env, inst.Home, nil)
	if err != nil {
		return err
	}
	e, err := c.endpoint(inst, env)
	if err != nil {
		return err
	}
	table, err := c.provider(codex, e, wiring.Tracer{Instance: inst, Env: env, Port: e.Port()})
	if err != nil {
		return err
	}
	name := providerName(inst)
	if c.Write {
		return write(codex, name, table)
	}
	block, err := withProvider("", name, table)
	if err == nil {
		fmt.Printf("# For %s. The first key must stand above every [table].\n%s", codex.ConfigFile, block)
	}
	return err
}

func providerName(inst *instance.Instance) string { return strings.TrimSuffix("cliff-"+inst.Name, "-") }

// endpoint is the proxy that is named, running, installed or configured.
func (c *CodexCmd) endpoint(inst *instance.Instance, env wiring.Env) (*instance.Endpoint, error) {
	target := instance.Target{URL: c.URL, Port: c.Port}
	own := inst.ProxyAt(target.Address())
	if own != nil && own.Kind == instance.Private {
		target.URL = "" // that proxy ends with its agent, and the block stays
	}
	for _, r := range inst.Proxies() {
		if r.Kind != instance.Private && target.Names(r) {
			return &r.Endpoint, nil
		}
	}
	if target.URL != "" && c.Port == 0 {
		client := instance.Client{URL: target.Address(), Token: wiring.Token(env)}
		status, err := client.Probe()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", client.URL, err)
		}
		return wiring.FromStatus(client.URL, status), nil
	}
	if record, err := inst.Installed(); err != nil {
		return nil, err
	} else if record != nil && (c.Port == 0 || int(c.Port) == record.Port()) {
		return &record.Endpoint, nil
	}
	l, err := settings.Load(nil, inst)
	if err != nil {
		return nil, err
	}
	e := l.Endpoint(int(cmp.Or(c.Port, l.Port)))
	return &e, nil
}

// provider is the table that does through the proxy what Codex does now.
func (c *CodexCmd) provider(codex *wiring.Codex, e *instance.Endpoint, tracer wiring.Tracer) (map[string]any, error) {
	if codex.Foreign() {
		return nil, fmt.Errorf("the address of Codex's provider %s cannot be changed", codex.Provider)
	}
	login := wiring.Login(c.Login)
	if c.Login == "auto" {
		login = codex.Login([]string{wiring.AgentCodex})
	}
	upstream := fastproxy.UpstreamOpenAI
	if login == wiring.ChatGPTLogin && (codex.UsesLogin() || c.Login != "auto") {
		upstream = fastproxy.UpstreamChatGPT
	}

	table := map[string]any{"name": "cliff", "wire_api": "responses"}
	maps.Copy(table, codex.Table)
	base := tracer.Trace(codex.Base.URL, fastproxy.UpstreamOpenAI)
	if base != "" {
		same, ok := upstreamOf(e, base)
		if !ok && !wiring.Names(e, codex.Base.URL) {
			return nil, fmt.Errorf("the proxy has no upstream for %s, which Codex uses now: `%s` adopts it, as does `cliff serve --upstream codex=URL`",
				settings.URL(base).Public(), tracer.Instance.Command("enable"))
		}
		if ok && same != fastproxy.UpstreamOpenAI && same != fastproxy.UpstreamChatGPT {
			upstream = same
		}
	}
	if codex.Table == nil || c.Login != "auto" {
		delete(table, "env_key")
		delete(table, "requires_openai_auth")
		// Codex's own provider takes CODEX_API_KEY as a login, and so must this one.
		hasLogin := login != wiring.NoLogin || tracer.Env["CODEX_API_KEY"] != ""
		if c.Login == "key" || !hasLogin {
			table["env_key"] = "OPENAI_API_KEY"
		} else {
			table["requires_openai_auth"] = true
		}
	}
	if upstream == fastproxy.UpstreamChatGPT {
		table["name"] = "cliff" // under the name OpenAI, Codex would swap the host for the workspace's
	}
	table["base_url"] = wiring.BaseURL(e, upstream)
	delete(table, "supports_websockets") // over which Codex would send only what is new

	fromVariables := map[string]any{fastproxy.TokenHeader: "CLIFF_TOKEN"}
	if replacesBuiltIn(codex) {
		table["supports_standalone_web_search"] = true
		fromVariables["OpenAI-Organization"] = "OPENAI_ORGANIZATION"
		fromVariables["OpenAI-Project"] = "OPENAI_PROJECT"
	}
	maps.Copy(fromVariables, subtable(table, "env_http_headers"))
	table["env_http_headers"] = fromVariables

	setHeader(table, "http_headers", fastproxy.ClientWindowHeader, codex.Window().String())
	return table, nil
}

// replacesBuiltIn reports whether the block stands for Codex's own provider, and
// so must spell out what that does unasked. An earlier block that stood for it is
// known by its name and its credential.
func replacesBuiltIn(codex *wiring.Codex) bool {
	openAIKey := codex.UsesLogin() || codex.Table["env_key"] == "OPENAI_API_KEY"
	return codex.BuiltIn() || codex.Table["name"] == "cliff" && openAIKey
}

// subtable returns a copy of the table under a key, which is empty if there is none.
func subtable(table map[string]any, key string) map[string]any {
	inner, _ := table[key].(map[string]any)
	own := map[string]any{}
	maps.Copy(own, inner)
	return own
}

// setHeader sets a header in the table under a key, or removes it for an empty value.
func setHeader(table map[string]any, key, header, value string) {
	headers := subtable(table, key)
	headers[header] = value
	if value == "" {
		delete(headers, header)
	}
	table[key] = headers
	if len(headers) == 0 {
		delete(table, key)
	}
}

func upstreamOf(e *instance.Endpoint, base string) (string, bool) {
	for _, name := range slices.Sorted(maps.Keys(e.Upstreams)) {
		if name != fastproxy.UpstreamAnthropic && wiring.SameURL(wiring.Destination(e, name), base) {
			return name, true
		}
	}
	return "", false
}

func write(codex *wiring.Codex, name string, table map[string]any) error {
	path := codex.ConfigFile
	old, err := os.ReadFile(path)
	if err != nil && !textfile.Absent(err) {
		return err
	}
	text, err := withProvider(string(old), name, table)
	if err != nil {
		return fmt.Errorf("%s is unchanged: %w; `cliff setup codex` prints the block to add by hand", path, err)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := textfile.Replace(path, []byte(text), 0o600); err != nil {
		return err
	}
	fmt.Printf("%s now chooses the provider %s, at %s.\nCodex needs the proxy from now on; `cliff status` shows whether it runs.\n", path, name, table["base_url"])
	if codex.Provider != name {
		fmt.Printf("Codex keeps each session with its provider. To resume an earlier one: cliff run -- codex -c %s resume\n",
			shell.Join([]string{"model_provider=" + codex.Provider}))
	}
	return nil
}
