package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cliffproxy/bench/cliffbin"
)

func TestFlagBeatsVariableBeatsFile(t *testing.T) {
	u := newUser(t)
	config := u.Write(configFile, "threshold = 1000\nkeep_recent = 1\nresult_max_chars = 1\nstrict = true\nshadow = true\n")
	u.Env["CLIFF_THRESHOLD_TOKENS"], u.Env["CLIFF_KEEP_RECENT"], u.Env["CLIFF_RESULT_MAX_CHARS"] = "2000", " 2 ", ""
	u.Env["CLIFF_KEEP_THINKING"], u.Env["CLIFF_STRICT"] = "0", "Off"
	u.Serve("--threshold", "128,000", "--shadow=false")
	r := u.status()
	for name, want := range map[string]string{
		"threshold":        "128000 from flag --threshold",
		"keep-recent":      "2 from variable CLIFF_KEEP_RECENT",
		"result-max-chars": "1 from file " + config,
		"cmd-max-chars":    "150 from default",
		"drop-thinking":    "true from variable CLIFF_KEEP_THINKING",
		"strict":           "false from variable CLIFF_STRICT",
		"shadow":           "false from flag --shadow",
	} {
		equal(t, r.setting(name), want)
	}
	cliffbin.Contains(t, u.MustRun("status"), "Answering", "CLIFF_KEEP_RECENT", config)
}

func TestABadValueStopsTheStartAndIsNamed(t *testing.T) {
	u := newUser(t)
	for _, arg := range []string{
		"--threshold=0", "--threshold=1.5", "--keep-recent=-1", "--trim=often", "--skip-rule=compact", "--keep-tool=[",
		"--port=70000", "--max-body=0", "--idle-timeout=5", "--anthropic-upstream=ftp://x", "--upstream=x", "--host=", "--config=absent",
	} {
		name, _, _ := strings.Cut(arg, "=")
		u.fails([]string{"serve", "--check", arg}, strings.TrimPrefix(name, "--"))
	}
	for variable, value := range map[string]string{"CLIFF_THRESHOLD_TOKENS": "lots", "CLIFF_SHADOW": "maybe", "CLIFF_STORE_MAX_BYTES": "-1"} {
		u.Env[variable] = value
		u.fails([]string{"run", "agent"}, variable, value)
		delete(u.Env, variable)
	}
	for text, word := range map[string]string{
		"treshold = 1":                                "treshold",
		"threshold = 128k":                            "threshold",
		"threshold = [1]":                             "threshold",
		"keep_recent = 1\nkeep-recent = 2":            "same setting",
		"version = 2":                                 "version",
		"overflow_patterns = ['(']":                   "overflow",
		"[upstreams]\nwork = 'nowhere'":               "work",
		"[upstreams]\nmetrics = 'http://127.0.0.1:1'": "metrics",
		"[[models]]\nthreshold = 1":                   "match",
		"[[models]]\nmatch = 'a'\nwindw = 1":          "windw",
		"[[models]]\nmatch = 'a'\nport = 1":           "port",
		"[[models]]\nmatch = 'a'\nread_price = 'x'":   "read_price",
		"[[models]]\nmatch = 'a'\ncache_ttl = '5'":    "cache_ttl",
		"[[models]]\nmatch = 'a'\ncache_ttl = '-1s'":  "cache_ttl",
		"[[models]]\nmatch = 'a'\nwindow = -1":        "window",
	} {
		u.Write(configFile, text)
		u.fails([]string{"serve", "--check"}, word)
	}
}

func TestConfigAsUsersSaveIt(t *testing.T) {
	u := newUser(t)
	clean := string(got(os.ReadFile("testdata/config-v1.toml"))(t))
	u.Write(configFile, clean)
	want := u.MustRun("status")
	r := u.status()
	cliffbin.Contains(t, r.setting("debug-dir"), filepath.Join(u.Dir, ".config/cliff/dumps"))
	cliffbin.Contains(t, r.setting("skip-rule"), "license,json-space")
	cliffbin.Contains(t, r.setting("models.claude-haiku-*"), "threshold=80k window=200k")

	utf16 := []byte{0xff, 0xfe}
	for _, c := range []byte(clean) {
		utf16 = append(utf16, c, 0)
	}
	for _, saved := range []string{
		"\ufeff" + strings.ReplaceAll(clean, "\n", " \r\n\r\n"),
		strings.NewReplacer("keep_recent", "Keep-Recent", "never", "NEVER", "128k", "128,000").Replace(clean),
		string(utf16),
	} {
		u.Write(configFile, saved)
		equal(t, u.MustRun("status"), want)
	}
}

func TestCompletion(t *testing.T) {
	u := newUser(t)
	for typed, want := range map[string]string{
		"ena": "enable", "setup ": "codex", "--name x serve --keep-r": "--keep-recent", "run --trim ": "auto always never",
		"serve --skip-rule = sup": "superseded", "completion z": "zsh", "run -- --thr": "", "serve --debug-dir ": "",
	} {
		found := u.MustRun(append([]string{"complete", "--"}, strings.Split(typed, " ")...)...)
		equal(t, strings.Join(strings.Fields(found), " "), want)
	}
}
