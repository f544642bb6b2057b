package service

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"cliffproxy/cmd/cliff/internal/display"
	"cliffproxy/cmd/cliff/internal/instance"
	"cliffproxy/cmd/cliff/internal/setup"
	"cliffproxy/cmd/cliff/internal/shell"
	"cliffproxy/cmd/cliff/internal/textfile"
	"cliffproxy/cmd/cliff/internal/wiring"
	"cliffproxy/fastproxy/monitor/ledger"
)

// stopWait is how long a proxy may take to free its port.
const stopWait = 3 * time.Second

// DisableCmd is `cliff disable`.
type DisableCmd struct {
	Profile string `type:"path" placeholder:"FILE" help:"Unwire this shell profile too."`
}

// Run undoes enable. It needs no running proxy, no manager and no valid settings.
func (c *DisableCmd) Run(inst *instance.Instance) error {
	record, damaged := inst.Installed()
	installed := record != nil || damaged != nil
	record = cmp.Or(record, &instance.Installed{})

	var errs []error
	for _, path := range []string{record.Profile, c.Profile, shell.LoginProfile(inst)} {
		profile := shell.Profile{Path: path, Instance: inst}
		installed = installed || profile.Wired()
		errs = append(errs, profile.Unwire())
	}
	manager := ManagerOf(inst)
	if _, err := os.Stat(manager.File()); err != nil && !installed {
		fmt.Println("Nothing is enabled.")
		return nil
	}
	if err := errors.Join(append(errs, remove(inst, manager, record))...); err != nil {
		return err
	}

	fmt.Printf("The service and its profile block are gone. New terminals go direct; in an open one, run: eval \"$(%s)\"\n", inst.Command("env"))
	if _, err := os.Stat(inst.LedgerFile()); err == nil {
		fmt.Println("Your ledger stays:", inst.LedgerFile())
	}
	if record.URL != "" {
		if err := setup.UndoCodex(inst, &record.Endpoint); err != nil {
			fmt.Fprintln(os.Stderr, "cliff: Codex's config is unchanged:", err)
		}
		warnOfConfigs(inst, &record.Endpoint)
	}
	fmt.Print(display.Outgrown(ledger.Outgrown(inst.LedgerFile())))
	return nil
}

// warnOfConfigs names the agents that the user has pointed at the proxy by hand.
func warnOfConfigs(inst *instance.Instance, e *instance.Endpoint) {
	env := wiring.ProcessEnv()
	if claude, err := wiring.ReadClaude(env, inst.Home, "", nil); err == nil && wiring.Names(e, claude.Base.URL) {
		fmt.Printf("Claude Code still names this proxy: change %s in %s.\n", wiring.AnthropicBaseURL, claude.Base.Where)
	}
	if codex, err := wiring.ReadCodex(env, inst.Home, nil); err == nil && wiring.Names(e, codex.Base.URL) {
		fmt.Printf("Codex still names this proxy: change model_provider in %s.\n", codex.Base.Where)
	}
}

// remove stops the service, and deletes its files and the directories made for them.
func remove(inst *instance.Instance, manager Manager, record *instance.Installed) error {
	running := inst.Service()
	if manager.unload() != nil && running != nil {
		_ = syscall.Kill(running.PID, syscall.SIGTERM) // the wait below shows whether it worked
	}
	var errs []error
	if !await(stopWait, func() bool { return inst.Service() == nil }) {
		errs = append(errs, errors.New("the service's proxy is still running; `cliff status` shows its pid"))
	}
	for _, path := range []string{manager.File(), inst.InstalledFile()} {
		if err := os.Remove(path); !textfile.Absent(err) {
			errs = append(errs, err)
		}
	}
	manager.forget()
	inst.Sweep()
	for _, dir := range slices.Backward(record.Created) {
		_ = syscall.Rmdir(dir) // one that has since been filled stays
	}
	return errors.Join(errs...)
}
