package main

import (
	"strings"
	"testing"

	"cliffproxy/bench/cliffbin"
)

const codexConfig = ".codex/config.toml"

func TestSetupCodexPrintsTheBlock(t *testing.T) {
	u := newUser(t)
	before := u.files()
	cliffbin.Contains(t, u.MustRun("setup", "codex"), `model_provider = "cliff"`, "[model_providers.cliff]",
		`base_url = "`+u.url()+`/openai/v1"`, `env_key = "OPENAI_API_KEY"`, `wire_api = "responses"`)
	equal(t, u.files(), before)
	u.Write(".codex/auth.json", `{"tokens": {}}`)
	cliffbin.Contains(t, u.MustRun("setup", "codex"), u.url()+"/chatgpt/backend-api/codex", "requires_openai_auth = true")
}

func TestSetupCodexKeepsTheUsersFile(t *testing.T) {
	u := newUser(t)
	block := "\n[model_providers.cliff]\nbase_url = \"" + u.url() + "/openai/v1\"\n" +
		"env_http_headers = {OpenAI-Organization = 'OPENAI_ORGANIZATION', OpenAI-Project = 'OPENAI_PROJECT', X-Cliff-Token = 'CLIFF_TOKEN'}\n" +
		"env_key = \"OPENAI_API_KEY\"\nname = \"cliff\"\nsupports_standalone_web_search = true\nwire_api = \"responses\"\n"
	const choice = "model_provider = \"cliff\"\n"
	const lookAlike = "# mine\nnotes = '''\nmodel_provider = \"x\"\n[model_providers.cliff]\n'''\n[tui] # too\nmodel_provider = 'y'"
	for before, after := range map[string]string{
		"":                                       choice + block,
		lookAlike:                                choice + lookAlike + "\n" + block,
		"a = 1\nmodel_provider='openai' # why\n": "a = 1\n# model_provider='openai'\nmodel_provider = \"cliff\" # why\n" + block,
		"\ufeff# mine\r\n":                       "\ufeff" + strings.ReplaceAll(choice+"# mine\n"+block, "\n", "\r\n"),
	} {
		u.Write(codexConfig, before)
		for range 2 {
			u.MustRun("setup", "codex", "--write")
			equal(t, u.Read(codexConfig), after)
		}
	}

	u.Write(codexConfig, choice+strings.Replace(block, "/v1\"", "/v1\" # local", 1)+"\n[tui]\n")
	u.MustRun("setup", "codex", "--write", "--login", "chatgpt")
	cliffbin.Contains(t, u.Read(codexConfig), `/chatgpt/backend-api/codex" # local`, "requires_openai_auth = true\n\n[tui]")
	cliffbin.Lacks(t, u.Read(codexConfig), "env_key")

	for _, bad := range []string{"model = ", "model_providers = {other = {name = 'x'}}"} {
		u.Write(codexConfig, bad)
		u.fails([]string{"setup", "codex", "--write"}, "config.toml")
		equal(t, u.Read(codexConfig), bad)
	}
}

func TestSetupCodexBringsItsEarlierBlockUpToDate(t *testing.T) {
	u := newUser(t)
	const limit = "model_auto_compact_token_limit = 90_000\n"
	u.Write(codexConfig, limit+"model_provider = 'cliff'\n[model_providers.cliff]\nname = 'cliff'\nenv_key = 'OPENAI_API_KEY'\nbase_url = '"+u.url()+"/openai/v1'\n")
	u.MustRun("setup", "codex", "--write")
	cliffbin.Contains(t, u.Read(codexConfig), "supports_standalone_web_search = true", "X-Cliff-Client-Window = 'trigger=90000'")

	u.Write(codexConfig, strings.TrimPrefix(u.Read(codexConfig), limit))
	u.MustRun("setup", "codex", "--write")
	cliffbin.Lacks(t, u.Read(codexConfig), "X-Cliff-Client-Window")
}

func TestSetupCodexKeepsItsGateway(t *testing.T) {
	u, gateway := newUser(t), newUpstream(t)
	u.withManager("systemctl")
	own := "model_provider = 'corp'\n[model_providers.corp]\nbase_url = '" + gateway.URL + "/corp'\nenv_key = 'CORP_KEY'\n"
	u.Write(codexConfig, own)
	u.fails([]string{"setup", "codex", "--write"}, "cliff enable")
	for range 2 {
		u.MustRun("enable")
		u.MustRun("setup", "codex", "--write")
		cliffbin.Contains(t, u.Read(codexConfig), `base_url = "`+u.url()+`/codex"`, `env_key = "CORP_KEY"`)
		cliffbin.Lacks(t, u.Read(codexConfig), "web_search", "OpenAI-")
		get(u.url() + "/codex/models")
		gateway.saw(t, "/corp/models")
	}
	u.MustRun("disable")
	equal(t, u.Read(codexConfig), own+"\n[model_providers.cliff]\nbase_url = \""+gateway.URL+"/corp\"\n\n"+
		"env_key = \"CORP_KEY\"\nname = \"cliff\"\nwire_api = \"responses\"\n")
}

func TestDisableGivesCodexItsEarlierProvider(t *testing.T) {
	u := newUser(t)
	u.withManager("systemctl")
	u.Env["CLIFF_OPENAI_UPSTREAM"] = strings.Replace(u.upstream.URL, "//", "//me:secret@", 1)
	for _, own := range []string{
		"",
		"# model_provider = 'ollama'\nmodel_auto_compact_token_limit = 90_000\n",
		"a = 1\n  model_provider='openai' # why\n",
		"\ufeff# mine\r\n",
		"model_provider = \"openai\"\r\n",
	} {
		u.Write(codexConfig, own)
		u.MustRun("enable")
		u.MustRun("setup", "codex", "--write")
		out := u.MustRun("disable")
		cliffbin.Contains(t, out, "codex -c model_provider=cliff resume")
		cliffbin.Lacks(t, out, "still names")
		before, table, _ := strings.Cut(u.Read(codexConfig), "[model_providers.cliff]")
		equal(t, strings.TrimSpace(before), strings.TrimSpace(own))
		cliffbin.Contains(t, table, `base_url = "`+u.upstream.URL+`/v1"`, "OpenAI-Project")
		cliffbin.Lacks(t, table, "X-Cliff", "secret")
	}
}

func TestDisableLeavesWhatTheUserChoseForCodex(t *testing.T) {
	u, team := newUser(t), newUser(t).Serve()
	u.withManager("systemctl")
	u.MustRun("enable")
	u.MustRun("setup", "codex", "--write")
	u.Write(codexConfig, strings.Replace(u.Read(codexConfig), `model_provider = "cliff"`, `model_provider = "ollama"`, 1))
	u.MustRun("disable")
	cliffbin.Contains(t, u.Read(codexConfig), `model_provider = "ollama"`, u.upstream.URL)

	for config, says := range map[string]string{
		"model_provider = 'cliff'\n[model_providers.cliff]\nbase_url = '" + team.URL + "/openai/v1'\n": "are gone",
		"model_provider = 'mine'\n[model_providers.mine]\nbase_url = '" + u.url() + "/openai/v1'\n":    "Codex still names this proxy",
	} {
		u.MustRun("enable")
		u.Write(codexConfig, config)
		cliffbin.Contains(t, u.MustRun("disable"), says)
		equal(t, u.Read(codexConfig), config)
		u.Write(codexConfig, "")
	}
}

func TestSetupCodexNamesTheTeamsProxyButNoPrivateOne(t *testing.T) {
	u, team := newUser(t), newUser(t).Serve()
	cliffbin.Contains(t, u.MustRun("run", "--", "cliff", "setup", "codex"), u.url()+"/openai/v1")
	u.Env["CLIFF_URL"] = team.URL
	cliffbin.Contains(t, u.MustRun("setup", "codex"), team.URL+"/openai/v1")
}
