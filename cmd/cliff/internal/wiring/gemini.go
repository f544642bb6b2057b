package wiring

import (
	"cmp"
	"encoding/json"
	"math"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"cliffproxy/cmd/cliff/internal/textfile"
	"cliffproxy/fastproxy"
	"cliffproxy/summarize/clientwindow"
)

const (
	geminiVertexBaseURL = "GOOGLE_VERTEX_BASE_URL"
	geminiLoginOverride = "GEMINI_CLI_AUTH_OVERRIDE"

	geminiKeyLogin    = "gemini-api-key"
	geminiVertexLogin = "vertex-ai"
)

// geminiSettings is the part of Gemini CLI's settings.json that bears on the proxy.
type geminiSettings struct {
	Security struct {
		Auth struct{ SelectedType string }
	}
	Tools struct{ Sandbox json.RawMessage }
	Model struct{ CompressionThreshold float64 }
}

// Gemini is what Gemini CLI's variables and settings say of its provider and its window.
type Gemini struct {
	Cloud
	Window clientwindow.Config
}

// ReadGemini reads what Gemini CLI would, started in dir with these arguments.
func ReadGemini(env Env, home, dir string, args []string) Gemini {
	home = cmp.Or(env["GEMINI_CLI_HOME"], home)
	dotenv := geminiDotenv(home, dir)
	value := func(name string) string { return cmp.Or(env[name], dotenv[name]) }

	system := cmp.Or(env["GEMINI_CLI_SYSTEM_SETTINGS_PATH"], geminiSystemSettings())
	var chosen geminiSettings
	chosen.take(cmp.Or(env["GEMINI_CLI_SYSTEM_DEFAULTS_PATH"], filepath.Join(filepath.Dir(system), "system-defaults.json")))
	chosen.take(filepath.Join(home, ".gemini", "settings.json"))
	login := &chosen.Security.Auth.SelectedType
	*login = cmp.Or(env[geminiLoginOverride], *login)
	userChose := *login != ""
	chosen.take(filepath.Join(dir, ".gemini", "settings.json"))
	chosen.take(system)

	c := Cloud{Agent: "Gemini CLI", Variable: GeminiBaseURL, Upstream: fastproxy.UpstreamGemini}
	implied := impliedGeminiLogin(value)
	switch cmp.Or(*login, implied) {
	case geminiKeyLogin, "gateway":
		// Unless a login is chosen, the base URL itself would choose one that needs more settings.
		if !userChose && implied == geminiKeyLogin {
			c.with = Env{geminiLoginOverride: geminiKeyLogin}
		}
	case geminiVertexLogin:
		c.Name = "Vertex"
		c.Variable = geminiVertexBaseURL
		c.Upstream = fastproxy.UpstreamVertex
	case "":
		c.Obstacle = "it has neither a key nor a chosen login"
	default:
		c.Obstacle = "it has a Code Assist login, which Google's terms keep from other programs"
	}

	sandbox := cmp.Or(value("GEMINI_SANDBOX"), string(chosen.Tools.Sandbox), "false")
	switch {
	case c.Obstacle != "":
	case sandbox != "false" && sandbox != "0" || slices.Contains(args, "--sandbox") || slices.Contains(args, "-s"):
		c.Obstacle = "its sandbox may not reach the proxy's address"
	case env[c.Variable] != "":
		c.Base = Found{env[c.Variable], c.Variable}
	case dotenv[c.Variable] != "":
		// Gemini CLI applies such a file only in a folder that the user trusts, so neither that URL nor Google's is sure to be meant.
		c.Obstacle = "a .env file names " + c.Variable + ", which cliff follows only where it is exported"
	}
	percent := min(max(math.Round(100*chosen.Model.CompressionThreshold), 0), 100)
	return Gemini{c, clientwindow.Config{Percent: int(percent)}}
}

func geminiSystemSettings() string {
	if runtime.GOOS == "darwin" {
		return "/Library/Application Support/GeminiCli/settings.json"
	}
	return "/etc/gemini-cli/settings.json"
}

// impliedGeminiLogin is the login that Gemini CLI takes from its variables where its settings choose none.
func impliedGeminiLogin(value func(name string) string) string {
	switch {
	case value("GOOGLE_GENAI_USE_GCA") == "true":
		return "oauth-personal"
	case value("GOOGLE_GENAI_USE_VERTEXAI") == "true":
		return geminiVertexLogin
	case value("GEMINI_API_KEY") != "":
		return geminiKeyLogin
	}
	return ""
}

// take lays a file over the settings so far. Gemini CLI reports one that does not parse.
func (s *geminiSettings) take(path string) {
	text, _ := textfile.Read(path)
	stringOrComment := regexp.MustCompile(`("(?:\\.|[^"\\])*")|//.*|(?s:/\*.*?\*/)`)
	_ = json.Unmarshal(stringOrComment.ReplaceAll(text, []byte("$1")), s)
}

// geminiDotenv reads the .env files that Gemini CLI may apply: those of dir and above, and of the home. The nearest wins.
func geminiDotenv(home, dir string) Env {
	dirs := []string{dir}
	for up := dir; up != filepath.Dir(up); up = filepath.Dir(up) {
		dirs = append(dirs, filepath.Dir(up))
	}
	assignment := regexp.MustCompile(`(?m)^\s*(?:export\s+)?(\w+)[ \t]*[=:][ \t]*([^#\s]*)`)
	values := Env{}
	for _, folder := range append(dirs, home) {
		for _, name := range []string{".gemini/.env", ".env"} {
			text, _ := textfile.Read(filepath.Join(folder, name)) // Gemini CLI cannot read it either.
			for _, match := range assignment.FindAllStringSubmatch(string(text), -1) {
				values[match[1]] = cmp.Or(values[match[1]], strings.Trim(match[2], `"'`))
			}
		}
	}
	return values
}
