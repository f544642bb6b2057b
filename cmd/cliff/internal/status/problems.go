package status

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"cliffproxy/cmd/cliff/internal/display"
	"cliffproxy/cmd/cliff/internal/instance"
	"cliffproxy/cmd/cliff/internal/shell"
	"cliffproxy/cmd/cliff/internal/wiring"
	"cliffproxy/fastproxy"
)

// statusPatience bounds the wait for a proxy's status with all its sessions.
const statusPatience = 5 * time.Second

// Problem is something wrong, and what to do about it.
type Problem struct {
	Problem string `json:"problem"`
	Remedy  string `json:"remedy"`
}

func (r *Report) add(problem, remedy string) {
	r.Problems = append(r.Problems, Problem{problem, remedy})
}

func (f *facts) run(command string) string { return "run `" + f.inst.Command(command) + "`" }

func (f *facts) evalEnv() string { return `run: eval "$(` + f.inst.Command("env") + `)"` }

func (r *Report) checkService(f *facts) {
	switch {
	case f.recordErr != nil:
		r.add(f.recordErr.Error(), f.run("disable")+", then enable it again")
	case f.record == nil && !f.Running:
		r.add("no proxy is installed or running", f.run("enable")+", or `cliff run -- claude` for one session")
	case f.record == nil:
	case !f.Installed:
		r.add("the service's file is gone: "+f.manager.File(), f.run("enable"))
	case !exists(f.record.Command[0]):
		r.add("the service's binary is gone: "+f.record.Command[0], f.run("enable"))
	case f.inst.Service() == nil:
		r.add("the service is not running", f.run("restart")+"; for the cause: "+f.manager.Logs())
	}
}

func (r *Report) checkProxy(f *facts) {
	if f.proxy == nil {
		r.checkStranger()
		return
	}
	restart := f.run("restart")
	if f.proxy.Kind != instance.Service {
		restart = fmt.Sprintf("restart `cliff %s` (pid %d)", f.proxy.Kind, f.proxy.PID)
	}
	reload := f.run("reload")
	if f.proxy.Kind == instance.Private {
		reload = restart
	}
	switch {
	case !f.Answering:
		r.add("the proxy does not answer at "+f.URL, restart)
	case f.proxy.Version != r.Version:
		r.add("the proxy runs version "+f.proxy.Version+", and this is "+r.Version, restart)
	case f.record != nil && modified(f.record.Command[0]).After(f.proxy.Started):
		r.add("the binary has changed since the proxy started", restart)
	case f.proxy.Reload.Error != "":
		r.add("the proxy kept its old settings: "+f.proxy.Reload.Error, "correct that, and "+reload)
	case modified(r.ConfigFile).After(cmp.Or(f.proxy.Reload.Started, f.proxy.Started)):
		r.add(r.ConfigFile+" has changed since the proxy read it", reload)
	}
	if !f.Answering {
		return
	}
	client := instance.Client{URL: f.URL, Cert: f.proxy.Cert, Token: wiring.Token(wiring.ProcessEnv())}
	status, err := client.Status("", statusPatience)
	r.Uncut = display.UncutSessions(status.Sessions)
	if status.User == "" {
		client.Token = "" // The proxy is open.
	}
	r.findDetours(f, &f.proxy.Endpoint, wiring.ProcessEnv(), client.Token)
	if errors.Is(err, instance.ErrNeedsToken) {
		r.add("the proxy asks for a token, and this shell has no valid one", f.run("token add NAME")+" and export it as CLIFF_TOKEN")
	} else if status.LedgerFailing {
		r.add("the ledger cannot be written", "free some space, or mend the permissions of "+f.inst.LedgerFile())
	}
}

// checkStranger looks for another's program at the instance's address.
func (r *Report) checkStranger() {
	const remedy = "stop it, or choose another port with --port"
	status, err := (&instance.Client{URL: r.URL}).Probe()
	if errors.Is(err, instance.ErrNotCliff) {
		r.add("another program holds "+r.URL, remedy)
	} else if status.PID != 0 {
		r.add(fmt.Sprintf("another cliff holds %s (pid %d, uid %d)", r.URL, status.PID, status.UID), remedy)
	}
}

func (r *Report) checkWiring(f *facts, profile shell.Profile, env wiring.Env) {
	if profile.Holds("# >>> cliffcompaction >>>") {
		r.add("CliffCompaction's block is still in "+profile.Path, "delete it: it exports base URLs even when no proxy answers")
	}
	if f.record != nil && f.record.Profile != "" && !r.Wired {
		r.add("the block is gone from "+profile.Path, f.run("enable"))
	}
	evalEnv := "open a new terminal, or " + f.evalEnv()
	pointed := wiring.Names(&instance.Endpoint{URL: r.URL}, env[wiring.AnthropicBaseURL])
	if !f.Answering {
		if pointed {
			r.add("this shell points agents at a proxy that does not answer", evalEnv)
		}
		return
	}
	e := &f.proxy.Endpoint
	if r.Wired && wiring.Bypass(f.inst, env, e, wiring.AnthropicBaseURL) != "" {
		r.add(wiring.AnthropicBaseURL+" names another upstream than the proxy's, so agents go there direct", f.run("enable")+" to adopt it")
	} else if r.Wired && !pointed {
		r.add("this shell does not use the proxy", evalEnv)
	}
	if claude, err := wiring.ReadClaude(env, f.inst.Home, "", nil); err != nil {
		r.add(err.Error(), "correct that file")
	} else if r.Wired && claude.Base.URL != "" && !wiring.Names(e, claude.Base.URL) {
		r.add(claude.Base.Where+" overrules the shell, so Claude Code goes direct",
			"remove "+wiring.AnthropicBaseURL+" there, or set it to "+wiring.BaseURL(e, fastproxy.UpstreamAnthropic))
	}
}

// modified is zero for a file that does not exist.
func modified(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
