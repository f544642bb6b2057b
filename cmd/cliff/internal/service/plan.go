package service

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"cliffproxy/cmd/cliff/internal/instance"
	"cliffproxy/cmd/cliff/internal/serve"
	"cliffproxy/cmd/cliff/internal/settings"
	"cliffproxy/cmd/cliff/internal/wiring"
)

// inherited lists the variables that the proxy needs, and that a service
// manager does not take from the user's shell.
var inherited = []string{
	"HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "SSL_CERT_FILE", "SSL_CERT_DIR",
	"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy",
}

// plan spells the service's command. What came from config.toml is left out,
// so that an edit to that file takes effect at the next restart.
func plan(l *settings.Loaded, inst *instance.Instance, env wiring.Env) (record instance.Installed, err error) {
	binary, err := stablePath()
	if err != nil {
		return record, err
	}
	record.Endpoint = l.Endpoint(int(l.Port))
	record.Command = []string{binary, "serve", "--service"}
	if inst.Name != "" {
		record.Command = append(record.Command, "--name="+inst.Name)
	}
	for _, s := range l.Table {
		switch {
		case s.Source <= settings.File:
		case s.Value() != s.Public(): // every user can read a process's arguments
			record.Environment = append(record.Environment, s.Variable()+"="+s.Value())
		default:
			record.Command = append(record.Command, s.Arg())
		}
	}
	for _, name := range inherited {
		if env[name] != "" {
			record.Environment = append(record.Environment, name+"="+env[name])
		}
	}
	return record, nil
}

// stablePath is this binary's path as the user called it. A package manager's
// link outlives an upgrade; its target does not.
func stablePath() (string, error) {
	path, err := exec.LookPath(os.Args[0])
	if err != nil {
		return os.Executable()
	}
	return filepath.Abs(path)
}

// choosePort gives a port to a named instance that was told none: the one
// that it had, or the next that is free.
func choosePort(l *settings.Loaded, inst *instance.Instance, previous *instance.Installed) error {
	port := l.Setting("port")
	if l.Port == 0 {
		return fmt.Errorf("%s: a service needs a port that stays", port.Origin)
	}
	if inst.Name == "" || port.Source != settings.Default {
		return nil
	}
	port.Source = settings.Flag
	if previous != nil {
		l.Port = instance.Port(previous.Port())
		return nil
	}
	for range 100 {
		l.Port++
		if address, err := l.Address(); err == nil && portOwner(inst, int(l.Port)) == nil && free(address) {
			return nil
		}
	}
	return errors.New("found no free port: give one with --port")
}

func free(address *net.TCPAddr) bool {
	listener, err := net.ListenTCP("tcp", address)
	return err == nil && listener.Close() == nil
}

// portOwner finds another of the user's instances that is installed on a port.
func portOwner(inst *instance.Instance, port int) *instance.Instance {
	for _, other := range inst.All() {
		record, _ := other.Installed()
		if other.Name != inst.Name && record != nil && record.Port() == port {
			return other
		}
	}
	return nil
}

// checkPort refuses a port that anyone but the instance's own service holds.
func checkPort(l *settings.Loaded, inst *instance.Instance) error {
	port := int(l.Port)
	owner := portOwner(inst, port)
	if owner != nil {
		return fmt.Errorf("port %d belongs to the instance %s: choose another with --port", port, owner.Label())
	}
	for _, r := range inst.Proxies() {
		if r.Port() == port && r.Kind == instance.Service {
			return nil
		} else if r.Port() == port {
			return fmt.Errorf("port %d is in use by `cliff %s` (pid %d): stop it, or choose another with --port", port, r.Kind, r.PID)
		}
	}
	address, err := l.Address()
	if err != nil {
		return err
	}
	listener, err := serve.Listen(address)
	if err != nil {
		return err
	}
	return listener.Close()
}

// missingDirs lists what will have to be created for these directories to
// exist, and what other instances created, since the last to go removes it.
func missingDirs(inst *instance.Instance, dirs ...string) []string {
	var missing []string
	for _, dir := range dirs {
		for ; ; dir = filepath.Dir(dir) {
			if _, err := os.Lstat(dir); err == nil || dir == filepath.Dir(dir) {
				break
			}
			missing = append(missing, dir)
		}
	}
	for _, other := range inst.All() {
		record, _ := other.Installed()
		if record != nil {
			missing = append(missing, record.Created...)
		}
	}
	slices.Sort(missing)
	return slices.Compact(missing)
}
