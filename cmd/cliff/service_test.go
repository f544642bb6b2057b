package main

import (
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cliffproxy/bench/cliffbin"
	"cliffproxy/cmd/cliff/internal/status"
)

const (
	unitFile    = ".config/systemd/user/cliff.service"
	newTerminal = ". ./.bashrc"
)

type report struct{ status.Report }

func (u *user) status(args ...string) report {
	u.t.Helper()
	return cliffbin.Decode[report](u.t, u.MustRun(append([]string{"status", "--json"}, args...)...))
}

func (r report) setting(name string) string {
	for _, s := range r.Settings {
		if s.Name == name {
			return s.Value + " from " + s.Origin
		}
	}
	return ""
}

func (r report) problems() (all string) {
	for _, p := range r.Problems {
		all += p.Problem + ": " + p.Remedy + "\n"
	}
	return all
}

func eachManager(t *testing.T, test func(*testing.T, *user, *manager)) {
	for _, program := range []string{"systemctl", "launchctl"} {
		t.Run(program, func(t *testing.T) {
			u := newUser(t)
			test(t, u, u.withManager(program))
		})
	}
}

func TestEnableThenDisableLeavesEveryFileAsFound(t *testing.T) {
	eachManager(t, func(t *testing.T, u *user, _ *manager) {
		u.Write(".bashrc", "FIRST=1")
		before := u.files()
		u.MustRun("enable", "--threshold", "90k", "--shadow")

		const odd = `a b"c'%h$HOME<&>\\x`
		u.MustRun("enable", "--keep-tool", odd)
		equal(t, strings.Count(u.Read(".bashrc"), " env "), 1)
		maps.Copy(u.Env, u.shellEnv(newTerminal))
		equal(t, u.Env["ANTHROPIC_BASE_URL"], u.url()+"/anthropic")
		equal(t, u.Env["DISABLE_AUTO_COMPACT"], "")
		r := u.status()
		equal(t, r.State, status.State{Name: "default", Installed: true, Running: true, Answering: true, URL: u.url()})
		equal(t, r.Wired, true)
		equal(t, r.problems(), "")
		cliffbin.Contains(t, r.setting("threshold"), "from default")
		equal(t, r.setting("keep-tool"), odd+" from flag --keep-tool")

		u.MustRun("disable")
		cliffbin.Eventually(t, "the port to close", func() bool { return get(u.url()) == 0 })
		equal(t, u.files(), before)
		cliffbin.Contains(t, u.MustRun("disable"), "Nothing is enabled")
	})
}

func TestAStoppedServiceStrandsNoAgent(t *testing.T) {
	eachManager(t, func(t *testing.T, u *user, m *manager) {
		gateway := newUpstream(t)
		u.upstreamsInFile()
		u.Write(".bashrc", "export ANTHROPIC_BASE_URL=${ANTHROPIC_BASE_URL:-"+gateway.URL+"}\n")
		before := u.files()
		u.Env["ANTHROPIC_BASE_URL"] = gateway.URL
		u.MustRun("enable")
		maps.Copy(u.Env, u.shellEnv(newTerminal))
		u.MustRun("enable") // from a wired shell, which now names the proxy
		get(u.Env["ANTHROPIC_BASE_URL"] + "/v1/models")
		gateway.saw(t, "/v1/models")

		m.stopAll()
		cliffbin.Eventually(t, "the port to close", func() bool { return get(u.url()) == 0 })
		cliffbin.Contains(t, u.status().problems(), "the service is not running: run `cliff restart`", "this shell points")
		// As under tmux, the new terminal inherits the wired variables.
		env := u.shellEnv(newTerminal)
		equal(t, env["ANTHROPIC_BASE_URL"], gateway.URL)
		equal(t, env["OPENAI_BASE_URL"]+env["DISABLE_AUTO_COMPACT"]+env["CLIFF_ENV_UNDO"], "")

		u.Env["CLIFF_THRESHOLD_TOKENS"] = "no valid setting is needed"
		u.MustRun("disable")
		equal(t, u.files(), before)
	})
}

func TestRestartAndUpgradeCutNoStream(t *testing.T) {
	eachManager(t, func(t *testing.T, u *user, _ *manager) {
		binary := filepath.Join(u.bin, "cliff")
		install := func() {
			must(t, os.WriteFile(binary+".new", got(os.ReadFile(cliffbin.Path(t)))(t), 0o755))
			must(t, os.Rename(binary+".new", binary))
		}
		must(t, os.Symlink(cliffbin.Path(t), binary))
		equal(t, u.Finish(u.Program(binary, "enable")).Code, 0)

		var streams []func() error
		var pids []int
		for _, replace := range []func(){
			func() { u.MustRun("restart") },
			func() { install(); u.MustRun("restart") },
			func() { u.MustRun("enable", "--strict") },
		} {
			for range 5 {
				streams = append(streams, openStream(t, u.url()))
			}
			pids = append(pids, u.status().PID)
			replace()
			equal(t, get(u.url()+"/anthropic/v1/models"), http.StatusOK)
		}
		u.upstream.release()
		for _, finish := range streams {
			must(t, finish())
		}
		if pid := u.status().PID; pid == pids[2] || pids[2] == pids[1] || pids[1] == pids[0] {
			t.Errorf("a process was not replaced: %v, then %d", pids, pid)
		}
	})
}

func TestRestartReadsTheConfigAndSparesTheServiceABadOne(t *testing.T) {
	u := newUser(t)
	u.withManager("systemctl")
	u.fails([]string{"restart"}, "cliff enable")
	u.MustRun("enable")
	u.Write(configFile, "threshold = 'lots'")
	u.fails([]string{"restart"}, "not restarted", "threshold")
	equal(t, u.status().Answering, true)
	u.Write(configFile, "threshold = '70k'")
	u.MustRun("restart")
	cliffbin.Contains(t, u.status().setting("threshold"), "70000 from file")
}

func TestARefusedEnableChangesNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	before := u.files()
	u.fails([]string{"enable", "--threshold=60k"}, "no service manager", "cliff run -- claude", "cliff serve --threshold=60000")
	m := u.withManager("systemctl")
	u.fails([]string{"enable", "--host", "0.0.0.0"}, "cliff token add")
	stranger := got(net.Listen("tcp", "127.0.0.1:"+u.port))(t)
	u.fails([]string{"enable"}, "is in use")
	must(t, stranger.Close())
	m.refuseOnce("restart")
	u.fails([]string{"enable"}, "the manager refuses")
	equal(t, u.files(), before)

	u.MustRun("enable", "--threshold=60k")
	before = u.Read(unitFile)
	m.refuseOnce("restart")
	u.fails([]string{"enable", "--threshold=70k"}, "restored")
	equal(t, u.Read(unitFile), before)
	cliffbin.Contains(t, u.status().setting("threshold"), "60000")
	u.MustRun("disable")
}

func TestProfilesComeBackByteForByte(t *testing.T) {
	u := newUser(t)
	u.withManager("systemctl")
	for _, text := range []string{"", "\n", "a", "a\n", "a\r\nb\r\n", "\ufeffa\n\n", "caf\xe9\n"} {
		must(t, os.Chmod(u.Write("dotfiles/rc", text), 0o640))
		os.Remove(filepath.Join(u.Dir, ".bashrc"))
		must(t, os.Symlink("dotfiles/rc", filepath.Join(u.Dir, ".bashrc")))
		before := u.files()
		u.MustRun("enable")
		cliffbin.Contains(t, u.Read("dotfiles/rc"), "cliff' env")
		u.MustRun("disable")
		equal(t, u.files(), before)
	}

	u.Write(".bashrc", "a")
	u.MustRun("enable")
	u.Write(".bashrc", u.Read(".bashrc")+"b\n")
	u.MustRun("enable", "--profile", "new/dir/rc")
	equal(t, u.Read(".bashrc"), "a\nb\n")
	u.MustRun("enable", "--no-env")
	u.MustRun("disable")
	cliffbin.Lacks(t, u.files(), "/new")

	u.Write(".bashrc", "# >>> cliff >>>\nthe user's own\n")
	u.fails([]string{"enable"}, "by hand", "--no-env")
}

func TestNamedInstances(t *testing.T) {
	u := newUser(t)
	u.withManager("systemctl")
	before := u.files()
	u.MustRun("enable")
	profile := u.Read(".bashrc")
	u.fails([]string{"enable", "--name", "work"}, "belongs to the instance default")
	delete(u.Env, "CLIFF_PORT")
	u.MustRun("enable", "--name", "work")
	url := u.status("--name", "work").URL
	u.MustRun("enable", "--name", "work", "--threshold", "50k")
	equal(t, u.Read(".bashrc"), profile)

	r := u.status()
	equal(t, r.Instances[0], status.State{Name: "work", Installed: true, Running: true, Answering: true, URL: url})
	cliffbin.Contains(t, r.setting("threshold"), "default")
	cliffbin.Contains(t, u.status("--name", "work").setting("threshold"), "50000")
	cliffbin.Contains(t, u.MustRun("env", "--name", "work"), url+"/anthropic")

	u.MustRun("disable")
	equal(t, u.status("--name", "work").Answering, true)
	u.MustRun("disable", "--name", "work")
	equal(t, u.files(), before)
}

func TestAnUpstreamsCredentialStaysPrivate(t *testing.T) {
	u := newUser(t)
	u.withManager("systemctl")
	output := u.MustRun("enable", "--openai-upstream", u.upstream.URL+"?key=s3cret") + u.MustRun("status") + u.MustRun("status", "--json")
	cliffbin.Lacks(t, output, "s3cret")
	cliffbin.Lacks(t, strings.Join(parseUnit(filepath.Join(u.Dir, unitFile)).argv, " "), "s3cret")
	for line := range strings.Lines(u.files()) {
		if strings.Contains(line, "s3cret") && !strings.Contains(line, "wants") {
			cliffbin.Contains(t, line, " -rw------- ")
		}
	}
	get(u.url() + "/openai/v1/models")
	u.upstream.saw(t, "/v1/models?key=s3cret")
}

func TestEnableAdoptsClaudesSettingsAndSaysThatTheyOverruleIt(t *testing.T) {
	u, gateway := newUser(t), newUpstream(t)
	u.withManager("systemctl")
	point := func(base string) { u.Write(".claude/settings.json", `{"env": {"ANTHROPIC_BASE_URL": "`+base+`"}}`) }
	point(gateway.URL)
	cliffbin.Contains(t, u.MustRun("enable"), "still goes direct")
	cliffbin.Contains(t, u.status().problems(), "overrules the shell")

	point(u.url() + "/anthropic")
	u.MustRun("enable")
	get(u.url() + "/anthropic/v1/models")
	gateway.saw(t, "/v1/models")
	cliffbin.Contains(t, u.MustRun("disable"), "Claude Code still names this proxy")
}

func TestDisableReadsTheFirstRecordFormat(t *testing.T) {
	u := newUser(t)
	u.withManager("systemctl")
	record := string(got(os.ReadFile("testdata/service-v1.json"))(t))
	u.Write(".local/state/cliff/service.json", strings.ReplaceAll(record, "/home/user", u.Dir))
	u.Write("custom-rc", "a\n\n# >>> cliff >>>\nif [ -x '/usr/bin/cliff' ]; then :; fi\n# <<< cliff <<<\n")
	u.MustRun("disable")
	equal(t, u.Read("custom-rc"), "a\n")
	cliffbin.Lacks(t, u.files(), ".local")
}

func TestStatusLooksAtATeamsProxy(t *testing.T) {
	u, admin := newUser(t), newUser(t)
	token := strings.TrimSpace(admin.MustRun("token", "add", "alice"))
	team := admin.Serve("--threshold=90k")
	u.Env["CLIFF_URL"] = team.URL
	cliffbin.Contains(t, u.status().problems(), "asks for a token")
	u.Env["CLIFF_TOKEN"] = token
	cliffbin.Contains(t, u.status().problems(), "does not use the proxy")
	u.Env = u.shellEnv(`eval "$(cliff env)"`)
	r := u.status()
	equal(t, r.problems(), "")
	equal(t, r.setting("threshold"), "90000 from flag --threshold")
	team.Stop()
	cliffbin.Contains(t, u.status().problems(), "no proxy answers at "+team.URL)
}
