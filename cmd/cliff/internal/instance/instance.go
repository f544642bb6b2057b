// Package instance knows where an instance keeps its files, and how a command
// finds and calls its running proxy.
package instance

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
)

// Instance is one set of settings, tokens and ledger. None of its files need exist.
type Instance struct {
	// Name is empty for the default instance.
	Name string
	Home string
}

const (
	defaultName = "default"
	namedDir    = "instances"
)

// Named returns the instance of that name, or the default one for "".
func Named(name string) (*Instance, error) {
	if name == defaultName {
		name = ""
	}
	if !validName.MatchString(name) {
		return nil, fmt.Errorf("--name: %q is not up to 64 letters, digits, dashes and underscores", name)
	}
	home := os.Getenv("HOME")
	if home == "" {
		me, err := user.Current()
		if err != nil {
			return nil, fmt.Errorf("set HOME: %w", err)
		}
		home = me.HomeDir
	}
	return &Instance{Name: name, Home: home}, nil
}

var validName = regexp.MustCompile(`^(\w[\w-]{0,63})?$`)

// Label is the name to show.
func (i *Instance) Label() string { return cmp.Or(i.Name, defaultName) }

// Command spells a cliff command for this instance, for use in advice.
func (i *Instance) Command(words string) string {
	if i.Name == "" {
		return "cliff " + words
	}
	return "cliff " + words + " --name " + i.Name
}

// All lists the default instance, then the named ones that have any file.
func (i *Instance) All() []*Instance {
	base := &Instance{Home: i.Home}
	var names []string
	for _, dir := range []string{base.dir(i.ConfigHome()), base.StateDir()} {
		entries, _ := os.ReadDir(filepath.Join(dir, namedDir)) // absent without named instances
		for _, entry := range entries {
			if entry.IsDir() && validName.MatchString(entry.Name()) {
				names = append(names, entry.Name())
			}
		}
	}
	slices.Sort(names)
	all := []*Instance{base}
	for _, name := range slices.Compact(names) {
		all = append(all, &Instance{Name: name, Home: i.Home})
	}
	return all
}

// ConfigHome is the user's directory for the settings of all programs.
func (i *Instance) ConfigHome() string { return i.xdg("XDG_CONFIG_HOME", ".config") }

// ConfigFile is where the instance's config.toml is looked for.
func (i *Instance) ConfigFile() string { return filepath.Join(i.dir(i.ConfigHome()), "config.toml") }

// StateDir holds all that the instance writes.
func (i *Instance) StateDir() string { return i.dir(i.xdg("XDG_STATE_HOME", ".local/state")) }

// LedgerFile is the record of requests that reports read.
func (i *Instance) LedgerFile() string { return filepath.Join(i.StateDir(), "ledger.jsonl") }

// TokensFile holds the hashes of the team's tokens.
func (i *Instance) TokensFile() string { return filepath.Join(i.StateDir(), "tokens.json") }

// PinsDir holds what the instance's proxies have learnt of their sessions.
func (i *Instance) PinsDir() string { return filepath.Join(i.StateDir(), "pins") }

// LogFile takes the log of a proxy that has neither a terminal nor a journal.
func (i *Instance) LogFile() string { return filepath.Join(i.StateDir(), "proxy.log") }

func (i *Instance) xdg(variable, underHome string) string {
	// The XDG specification says to ignore a relative path.
	dir := os.Getenv(variable)
	if filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(i.Home, underHome)
}

func (i *Instance) dir(base string) string {
	if i.Name == "" {
		return filepath.Join(base, "cliff")
	}
	return filepath.Join(base, "cliff", namedDir, i.Name)
}
