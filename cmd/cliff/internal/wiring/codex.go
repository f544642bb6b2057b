package wiring

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"cliffproxy/cmd/cliff/internal/settings"
	"cliffproxy/cmd/cliff/internal/textfile"
	"cliffproxy/fastproxy"
)

const (
	codexBuiltIn = "openai"
	chatGPTPath  = "/backend-api/codex"
)

// Codex is what Codex's config says of its provider.
type Codex struct {
	// ConfigFile need not exist.
	ConfigFile string
	Provider   string
	// Table is the provider's own table; the built-in provider has none.
	Table map[string]any
	Base  Found

	// values holds every layer's keys, dotted as -c spells them.
	values map[string]any
	where  map[string]string
}

// ReadCodex reads Codex's config.toml, the profile that args or that file
// choose, and the -c overrides in args. A project's config cannot name a provider.
func ReadCodex(env Env, home string, args []string) (*Codex, error) {
	dir := cmp.Or(env["CODEX_HOME"], filepath.Join(home, ".codex"))
	c := &Codex{ConfigFile: filepath.Join(dir, "config.toml"), values: map[string]any{}, where: map[string]string{}}
	if err := c.takeFile(c.ConfigFile); err != nil {
		return nil, err
	}
	profile := c.text("profile")
	for _, given := range findOptions(args, "--profile", "-p") {
		profile = given.value
	}
	if profile != "" {
		// A profile is a file of its own, or in older configs a table.
		table, _ := c.values["profiles."+profile].(map[string]any)
		c.take("", table, c.ConfigFile)
		if err := c.takeFile(filepath.Join(dir, profile+".config.toml")); err != nil {
			return nil, err
		}
	}
	for _, given := range findOptions(args, "--config", "-c") {
		key, text, _ := strings.Cut(given.value, "=")
		var parsed struct{ Value any }
		if toml.Unmarshal([]byte("value = "+text), &parsed) != nil {
			parsed.Value = strings.Trim(text, `"' `)
		}
		c.take("", map[string]any{strings.TrimSpace(key): parsed.Value}, "-c")
	}

	c.Provider = cmp.Or(c.text("model_provider"), codexBuiltIn)
	if slices.Contains(args, "--oss") {
		c.Provider = "oss"
	}
	c.Table, _ = c.values["model_providers."+c.Provider].(map[string]any)
	c.Base = Found{c.text(c.baseKey()), c.where[c.baseKey()]}
	return c, nil
}

func (c *Codex) takeFile(path string) error {
	text, err := textfile.Read(path)
	if textfile.Absent(err) {
		return nil
	}
	var top map[string]any
	if err == nil {
		err = toml.Unmarshal(text, &top)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	c.take("", top, path)
	return nil
}

func (c *Codex) take(prefix string, table map[string]any, where string) {
	for _, key := range slices.Sorted(maps.Keys(table)) {
		c.values[prefix+key], c.where[prefix+key] = table[key], where
		if inner, ok := table[key].(map[string]any); ok {
			c.take(prefix+key+".", inner, where)
		}
	}
}

func (c *Codex) text(key string) string {
	text, _ := c.values[key].(string)
	return text
}

func (c *Codex) baseKey() string {
	if c.BuiltIn() {
		return "openai_base_url"
	}
	return c.providerKey("base_url")
}

// providerKey spells a key of the provider's own table.
func (c *Codex) providerKey(key string) string { return "model_providers." + c.Provider + "." + key }

// Login is the kind of credential that Codex has stored.
type Login string

// The logins.
const (
	NoLogin      Login = ""
	KeyLogin     Login = "key"
	ChatGPTLogin Login = "chatgpt"
)

// Login looks for the stored credential's kind. launch is the command that
// starts Codex, which alone can see into the system's keyring.
func (c *Codex) Login(launch []string) Login {
	if store := c.text("cli_auth_credentials_store"); store == "keyring" || store == "auto" {
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		out, err := exec.CommandContext(ctx, launch[0], slices.Concat(launch[1:], []string{"login", "status"})...).CombinedOutput()
		if err != nil {
			return NoLogin
		}
		if strings.Contains(string(out), "using ChatGPT") {
			return ChatGPTLogin
		}
		return KeyLogin
	}

	var auth struct {
		Mode string `json:"auth_mode"`
		Key  string `json:"OPENAI_API_KEY"`
	}
	text, err := textfile.Read(filepath.Join(filepath.Dir(c.ConfigFile), "auth.json"))
	switch {
	case err != nil || json.Unmarshal(text, &auth) != nil:
		return NoLogin
	case strings.EqualFold(auth.Mode, "apikey") || auth.Mode == "" && auth.Key != "":
		return KeyLogin
	}
	return ChatGPTLogin
}

// UsesLogin reports whether the provider sends the stored credential.
func (c *Codex) UsesLogin() bool {
	return c.BuiltIn() || c.values[c.providerKey("requires_openai_auth")] == true
}

// Foreign reports whether the provider is one that Codex itself defines and
// that is not OpenAI, such as Ollama. Its address cannot be set.
func (c *Codex) Foreign() bool {
	return !c.BuiltIn() && c.Table == nil && c.Base.URL == ""
}

// BuiltIn reports whether the provider is Codex's own for OpenAI.
func (c *Codex) BuiltIn() bool { return c.Provider == codexBuiltIn }

// Headless reports whether args choose one of Codex's commands that run without a screen.
// Only these take a key from the environment, and log to standard error.
func Headless(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool { return arg == "exec" || arg == "e" || arg == "review" })
}

// Upstream names the upstream that Codex is to reach, once its base URL has
// been adopted, and adds it to the settings if need be.
func (c *Codex) Upstream(l *settings.Loaded, env Env, launch, args []string) (string, error) {
	if c.Base.URL != "" && l.HasUpstream(codexUpstream) {
		return codexUpstream, nil
	}
	keyed := env["CODEX_API_KEY"] != "" && Headless(args)
	if !c.UsesLogin() || keyed || c.Login(launch) != ChatGPTLogin {
		return fastproxy.UpstreamOpenAI, nil
	}
	// Codex takes a base URL that ends in chatGPTPath for ChatGPT's own, and
	// swaps its host for the workspace's. So the path goes in the upstream.
	const name = "codex-login"
	return name, l.AddUpstream(name, join(string(l.ChatGPTUpstream), chatGPTPath), "Codex's login")
}

// Args returns args with the provider's base URL overridden, after any override of the user's.
func (c *Codex) Args(args []string, base string) []string {
	at := 0
	for _, given := range findOptions(args, "--config", "-c") {
		at = given.end
	}
	overrides := []string{"-c", c.baseKey() + "=" + strconv.Quote(base)}
	if key := c.providerKey("supports_websockets"); c.values[key] == true {
		overrides = append(overrides, "-c", key+"=false") // the proxy would decline, and Codex log an error
	}
	return slices.Concat(args[:at], overrides, args[at:])
}
