// Package status says how an instance is set up, and what is wrong with it.
package status

import (
	"cmp"
	"os"

	"cliffproxy/cmd/cliff/internal/display"
	"cliffproxy/cmd/cliff/internal/instance"
	"cliffproxy/cmd/cliff/internal/service"
	"cliffproxy/cmd/cliff/internal/settings"
	"cliffproxy/cmd/cliff/internal/shell"
	"cliffproxy/cmd/cliff/internal/version"
	"cliffproxy/cmd/cliff/internal/wiring"
	"cliffproxy/fastproxy/monitor/ledger"
	"cliffproxy/fastproxy/monitor/pages"
)

// Cmd is `cliff status`.
type Cmd struct {
	URL  string        `env:"CLIFF_URL" placeholder:"URL" help:"Look at the proxy at this address, such as a team's."`
	Port instance.Port `placeholder:"PORT" help:"Look at the proxy on this port."`
	JSON bool          `help:"Print JSON."`
}

// Report is the output of --json.
type Report struct {
	State
	// Version is this command's; ProxyVersion is the running proxy's.
	Version      string `json:"version"`
	ProxyVersion string `json:"proxy_version,omitempty"`
	PID          int    `json:"pid,omitempty"`
	Wired        bool   `json:"wired"`
	Profile      string `json:"profile,omitempty"`
	ServiceFile  string `json:"service_file,omitempty"`
	ConfigFile   string `json:"config_file"`
	// Settings are the running proxy's, or else those that the next would have.
	Settings  []pages.Setting `json:"settings"`
	Instances []State         `json:"instances"`
	Problems  []Problem       `json:"problems"`
	// Direct lists the agents that pass the running proxy by, and Uncut the sessions that it does not cut.
	Direct []wiring.Detour `json:"direct"`
	Uncut  []display.Uncut `json:"uncut"`
	// Outgrown lists the sessions that work only behind the proxy, by the instance's ledger.
	Outgrown []ledger.OutgrownSession `json:"outgrown"`
}

// State is an instance in brief.
type State struct {
	Name      string `json:"name"`
	Installed bool   `json:"installed"`
	Running   bool   `json:"running"`
	Answering bool   `json:"answering"`
	URL       string `json:"url,omitempty"`
}

// Run reports. A problem is part of the report, and no failure.
func (c *Cmd) Run(inst *instance.Instance) error {
	report := c.report(inst)
	if !c.JSON {
		return report.print(os.Stdout)
	}
	return display.PrintJSON(report)
}

// facts is all that is known of one instance.
type facts struct {
	State
	inst      *instance.Instance
	manager   service.Manager
	record    *instance.Installed
	recordErr error
	proxy     *instance.Running
}

func gather(inst *instance.Instance, port int) *facts {
	f := &facts{State: State{Name: inst.Label()}, inst: inst, manager: service.ManagerOf(inst)}
	f.record, f.recordErr = inst.Installed()
	f.Installed = exists(f.manager.File())
	if f.record != nil {
		f.URL = f.record.URL
	}
	for _, proxy := range inst.Proxies() {
		if port == proxy.Port() || port == 0 && proxy.Kind != instance.Private {
			f.proxy = &proxy
			f.URL = proxy.URL
			f.Answering = proxy.Answers()
			break
		}
	}
	f.Running = f.proxy != nil || port == 0 && f.Installed && f.manager.Active()
	return f
}

func (c *Cmd) report(inst *instance.Instance) *Report {
	f := gather(inst, int(c.Port))
	r := &Report{
		State: f.State, Version: version.String(), ConfigFile: inst.ConfigFile(),
		Settings: []pages.Setting{}, Instances: []State{}, Problems: []Problem{},
		Direct: []wiring.Detour{}, Uncut: []display.Uncut{},
		Outgrown: append([]ledger.OutgrownSession{}, ledger.Outgrown(inst.LedgerFile())...),
	}
	if f.Installed {
		r.ServiceFile = f.manager.File()
	}
	profile := shell.Profile{Path: shell.LoginProfile(inst), Instance: inst}
	if f.record != nil {
		profile.Path = cmp.Or(f.record.Profile, profile.Path)
	}
	r.Wired = profile.Wired()
	if r.Wired {
		r.Profile = profile.Path
	}

	l, err := settings.Load(nil, inst)
	switch {
	case f.proxy != nil:
		r.Settings = f.proxy.Settings
		r.PID = f.proxy.PID
		r.ProxyVersion = f.proxy.Version
	case f.record != nil:
		r.Settings = f.record.Settings
	case err == nil:
		r.Settings = l.Public()
		r.URL = l.Endpoint(int(l.Port)).URL
	}
	if err != nil {
		r.add(err.Error(), "correct that setting")
	}
	for _, s := range r.Settings {
		if s.Name == "config" && s.Value != "" {
			r.ConfigFile = s.Value
		}
	}
	if f.proxy == nil && c.Port != 0 {
		r.URL = instance.Target{Port: c.Port}.Address()
	}
	for _, other := range inst.All() {
		if other.Name == inst.Name {
			continue
		}
		if state := gather(other, 0).State; other.Name != "" || state.Installed || state.Running {
			r.Instances = append(r.Instances, state)
		}
	}

	url := instance.Target{URL: c.URL}.Address()
	if url != "" && c.Port == 0 && inst.ProxyAt(url) == nil {
		r.lookAtShared(f, url, wiring.ProcessEnv())
		return r
	}
	r.checkService(f)
	r.checkProxy(f)
	r.checkWiring(f, profile, wiring.ProcessEnv())
	return r
}
