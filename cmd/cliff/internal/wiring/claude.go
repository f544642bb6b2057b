package wiring

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cliffproxy/cmd/cliff/internal/instance"
	"cliffproxy/cmd/cliff/internal/textfile"
)

// Claude is what Claude Code's variables and settings say of its provider and its window.
type Claude struct {
	// Base is a base URL in the settings.
	Base Found

	// env is the process's environment under the settings' env tables, which overrule it.
	env Env
	// where names the settings file for each variable that one has set.
	where         map[string]string
	home          string
	compactWindow int
	// exportsCredentials is set where a script of the user's hands Claude Code its AWS credentials.
	exportsCredentials bool
	unreadable         bool
}

// strays reports whether Claude Code may pass the proxy by, whatever ANTHROPIC_BASE_URL is in its environment.
func (c Claude) strays(e *instance.Endpoint) bool {
	return c.unreadable || c.usesCloud() || c.Base.URL != "" && !Names(e, c.Base.URL)
}

const platformPrefix = "CLAUDE_CODE_USE_"

func (c Claude) usesCloud() bool { return len(c.platforms()) > 0 }

// platforms lists the CLAUDE_CODE_USE_ variables, without that prefix, that choose a platform
// with a base URL of its own. New platforms keep coming, so an unknown name counts as one.
func (c Claude) platforms() (keys []string) {
	notPlatforms := []string{"POWERSHELL_TOOL", "NATIVE_FILE_SEARCH", "COWORK_PLUGINS"}
	for _, name := range slices.Sorted(maps.Keys(c.env)) {
		key, ok := strings.CutPrefix(name, platformPrefix)
		if ok && isOn(c.env[name]) && !slices.Contains(notPlatforms, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// ReadClaude reads the user's settings, those of the project in dir unless
// that is empty, and the flags in args.
func ReadClaude(env Env, home, dir string, args []string) (Claude, error) {
	c := Claude{env: Env{}, where: map[string]string{}, home: home}
	maps.Copy(c.env, env.Unwired())
	for _, path := range claudeFiles(env, home, dir, args) {
		text, err := textfile.Read(path)
		if err != nil {
			continue // Claude Code cannot read it either
		}
		if err := c.take(text, path); err != nil {
			return c, err
		}
	}
	text, err := claudeFlagSettings(args)
	if err != nil {
		return c, err
	}
	err = c.take(text, "--settings")
	for _, given := range findOptions(args, "--autocompact") {
		c.compactWindow = compactFlag(given.value)
	}
	return c, err
}

// claudeFiles lists the settings files; a later one overrules an earlier.
func claudeFiles(env Env, home, dir string, args []string) []string {
	reads := func(source string) bool {
		given := findOptions(args, "--setting-sources")
		return len(given) == 0 || strings.Contains(given[len(given)-1].value, source)
	}
	configDir := env["CLAUDE_CONFIG_DIR"]
	files := []string{filepath.Join(cmp.Or(configDir, home), ".claude.json")}
	if reads("user") {
		files = append(files, filepath.Join(cmp.Or(configDir, filepath.Join(home, ".claude")), "settings.json"))
	}
	if dir != "" && reads("project") {
		files = append(files, filepath.Join(dir, ".claude", "settings.json"))
	}
	if dir != "" && reads("local") {
		files = append(files, filepath.Join(dir, ".claude", "settings.local.json"), filepath.Join(gitRoot(dir), ".claude", "settings.local.json"))
	}
	return files
}

func gitRoot(dir string) string {
	for up := dir; up != filepath.Dir(up); up = filepath.Dir(up) {
		if _, err := os.Stat(filepath.Join(up, ".git")); err == nil {
			return up
		}
	}
	return dir
}

func (c *Claude) take(text []byte, where string) error {
	mentions := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(text, []byte(word)) })
	}
	// .claude.json can hold megabytes, and every new terminal comes by here.
	choosesProvider := mentions(append(claudeURLVariables(), AnthropicBaseURL, platformPrefix)...)
	if !choosesProvider && !mentions(`"autoCompactWindow"`, `"CLAUDE_`, `"ANTHROPIC_`, `"AWS_`, `"GOOGLE_`, `"awsCredentialExport"`, toolSearch) {
		return nil
	}
	var file struct {
		Env              map[string]json.RawMessage `json:"env"`
		CompactWindow    json.RawMessage            `json:"autoCompactWindow"`
		CredentialExport json.RawMessage            `json:"awsCredentialExport"`
	}
	if err := json.Unmarshal(text, &file); err != nil && choosesProvider {
		c.unreadable = true
		return fmt.Errorf("%s may name a base URL, but does not parse: %w", where, err)
	}
	for name, raw := range file.Env {
		c.env[name] = jsonText(raw)
		c.where[name] = where
	}
	c.exportsCredentials = c.exportsCredentials || jsonText(file.CredentialExport) != ""
	if base := jsonText(file.Env[AnthropicBaseURL]); base != "" {
		c.Base = Found{base, where}
	}
	c.compactWindow = cmp.Or(tokens(jsonText(file.CompactWindow)), c.compactWindow)
	return nil
}

// jsonText returns a string's content, and a number or a boolean as it is spelled.
func jsonText(raw json.RawMessage) string {
	text := string(raw)
	_ = json.Unmarshal(raw, &text) // any other value leaves text alone
	return text
}

// claudeFlagSettings returns the JSON of the last --settings, the only one that counts.
func claudeFlagSettings(args []string) ([]byte, error) {
	given := findOptions(args, "--settings")
	if len(given) == 0 {
		return []byte("{}"), nil
	}
	value := given[len(given)-1].value
	if strings.HasPrefix(strings.TrimSpace(value), "{") {
		return []byte(value), nil
	}
	return textfile.Read(value)
}

// ClaudeArgs returns args with a --settings that sets these variables, over
// all other settings. The user's own --settings is carried into it; since that can hold
// secrets, it goes in a private file, which cleanup removes.
func ClaudeArgs(args []string, variables Env) (wired []string, cleanup func(), err error) {
	text, err := claudeFlagSettings(args)
	if err != nil {
		return nil, nil, err
	}
	if text, err = withVariables(text, variables); err != nil {
		return nil, nil, fmt.Errorf("--settings: %w", err)
	}
	given := findOptions(args, "--settings")
	if len(given) == 0 {
		return append([]string{"--settings", string(text)}, args...), func() {}, nil
	}
	file, err := os.CreateTemp("", "cliff-settings-*.json")
	if err != nil {
		return nil, nil, err
	}
	cleanup = func() { os.Remove(file.Name()) }
	_, err = file.Write(text)
	if err = errors.Join(err, file.Close()); err != nil {
		cleanup()
		return nil, nil, err
	}
	last := given[len(given)-1]
	return slices.Concat(args[:last.start], []string{"--settings", file.Name()}, args[last.end:]), cleanup, nil
}

func withVariables(text []byte, variables Env) (_ []byte, err error) {
	all, env := map[string]json.RawMessage{}, map[string]json.RawMessage{}
	if err := json.Unmarshal(text, &all); err != nil || all == nil {
		return nil, errors.New("not a JSON object")
	}
	if raw := all["env"]; raw != nil && (json.Unmarshal(raw, &env) != nil || env == nil) {
		return nil, errors.New("env is not a JSON object")
	}
	for name, value := range variables {
		if env[name], err = json.Marshal(value); err != nil {
			return nil, err
		}
	}
	if all["env"], err = json.Marshal(env); err != nil {
		return nil, err
	}
	return json.Marshal(all)
}
