package serve

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"cliffproxy/cmd/cliff/internal/instance"
	"cliffproxy/cmd/cliff/internal/settings"
)

// fixedSettings are those that only a restart can change.
var fixedSettings = []string{"host", "port", "plain-http", "memory-budget", "store-max-bytes", "ledger-months"}

// hangUps receives SIGHUP, which asks for a reload. A terminal that closes sends
// it too, and then the proxy must stop, unless it was started with nohup.
type hangUps struct {
	signals     chan os.Signal
	hadTerminal bool
}

func watchHangUps() hangUps {
	h := hangUps{make(chan os.Signal, 1), !signal.Ignored(syscall.SIGHUP) && hasTerminal()}
	signal.Notify(h.signals, syscall.SIGHUP)
	return h
}

func (h hangUps) terminalClosed() bool { return h.hadTerminal && !hasTerminal() }

func hasTerminal() bool {
	terminal, err := os.Open("/dev/tty")
	if err == nil {
		terminal.Close()
	}
	return err == nil || errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

// reload reads the settings again, and tells the log and `cliff reload` how that went.
func (p *Proxy) reload(load func() (*settings.Loaded, error)) {
	result := instance.Reload{Started: time.Now()}
	l, err := load()
	if err == nil {
		result.Warnings, err = p.adopt(l)
	}
	if err != nil {
		result.Error = err.Error()
		p.log.Error("not reloaded; the old settings stay in force", "cause", err)
	} else {
		p.log.Info("reloaded")
	}
	p.warn(result.Warnings)
	p.announce(result)
}

// adopt puts new settings in force: all that can change now, or after an error none.
func (p *Proxy) adopt(l *settings.Loaded) (warnings []string, err error) {
	// A file that a tool is just replacing must not pass for one that lifts every cap.
	if l.File == "" && p.settings.File != "" {
		return nil, fmt.Errorf("%s is gone; to drop its settings, leave it empty", p.settings.File)
	}
	fixed := fixedSettings
	// A certificate can take another's place, but clients have the scheme in their base URLs.
	if (l.TLSCert == "") != (p.settings.TLSCert == "") {
		fixed = slices.Concat(fixed, []string{"tls-cert", "tls-key"})
	}
	kept := l.Keep(p.settings, fixed)
	config, err := p.configure(l)
	if err != nil {
		return nil, err
	}
	if err := p.relay.Reload(config); err != nil {
		return nil, err
	}
	if p.settings.Policy.Capped() && !l.Policy.Capped() {
		warnings = append(warnings, "no user has a budget any more")
	}
	p.engine.SetModels(l.Models)
	p.settings = l
	p.rules.Store(&l.Policy)
	p.log.setVerbose(l.Verbose)
	p.Monitor.SetIdentity(p.identity(config))
	p.Endpoint = l.Endpoint(p.Endpoint.Port())

	if len(kept) > 0 {
		warnings = append(warnings, "only a restart changes "+strings.Join(kept, ", "))
	}
	return append(warnings, p.strangers()...), nil
}
