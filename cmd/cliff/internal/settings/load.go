package settings

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"cliffproxy/cmd/cliff/internal/instance"
	"cliffproxy/fastproxy"
	"cliffproxy/fastproxy/monitor/pages"
	"cliffproxy/fastproxy/policy"
	"cliffproxy/summarize"
	"cliffproxy/summarize/clientwindow"
	"cliffproxy/summarize/models"
)

// Loaded is the settings in force.
type Loaded struct {
	All
	// Table lists the fields of All, with their origins.
	Table []*Setting

	Models *models.Table
	// PerModel replaces Summarize's result for the models that match.
	PerModel         []fastproxy.ModelSettings
	OverflowPatterns []string
	Policy           policy.Table
	// File is the config file that was read, or empty if there is none.
	File string
	// ClientWindows is set by `cliff run`, from its command's own settings.
	ClientWindows map[clientwindow.Client]clientwindow.Config

	namedUpstreams map[string]string
	// fileOnly shows what the config file holds beside the fields of All.
	fileOnly []pages.Setting
}

// Load gathers the settings: the flags in ctx, the variables and the config
// file. Its error names the setting at fault. ctx may be nil.
func Load(ctx *kong.Context, inst *instance.Instance) (*Loaded, error) {
	l := &Loaded{All: defaults(), namedUpstreams: map[string]string{}}
	l.Table = tableOf(&l.All)
	if ctx != nil {
		l.takeFlags(ctx)
	}
	if err := l.takeVariables(); err != nil {
		return nil, err
	}
	if err := l.takeFile(inst.ConfigFile()); err != nil {
		return nil, err
	}
	return l, l.check()
}

func (l *Loaded) takeFlags(ctx *kong.Context) {
	for _, step := range ctx.Path {
		if step.Flag == nil {
			continue
		}
		// A command may have a flag of its own under a setting's name.
		if s := l.Setting(step.Flag.Name); s != nil && s.flag.Target.Type() == step.Flag.Target.Type() {
			s.flag.Target.Set(step.Flag.Target)
			s.Source = Flag
			s.Origin = "--" + s.Name()
		}
	}
}

func (l *Loaded) takeVariables() error {
	for _, s := range l.Table {
		if text := strings.TrimSpace(os.Getenv(s.Variable())); text != "" && s.Source < Variable {
			if err := s.set(text, Variable, s.Variable()); err != nil {
				return fmt.Errorf("%w (the %s setting)", err, s.Name())
			}
		}
	}
	return nil
}

func (l *Loaded) check() error {
	if (l.TLSCert == "") != (l.TLSKey == "") {
		return errors.New("--tls-cert and --tls-key go together")
	}
	if l.Host == "" {
		return fmt.Errorf("%s: name an address; 0.0.0.0 stands for all", l.Setting("host").Origin)
	}
	if !strings.HasPrefix(l.OpenAIPrefix, "/") {
		return fmt.Errorf("%s: %q does not start with /", l.Setting("openai-prefix").Origin, l.OpenAIPrefix)
	}
	return nil
}

// Setting returns the setting that has this flag, or nil.
func (l *Loaded) Setting(name string) *Setting { return table(l.Table).find(name) }

// ForModel returns the fold's settings for one model, as a proxy would choose them.
func (l *Loaded) ForModel(model string) summarize.Settings {
	return fastproxy.SettingsFor(model, l.PerModel, l.Summarize())
}

// Offer sets a value that was found elsewhere, unless a higher source or an
// equal one has given it. It reports whether the value was taken.
func (l *Loaded) Offer(name, text string, source Source, origin string) (bool, error) {
	s := l.Setting(name)
	if s.Source >= source {
		return false, nil
	}
	return true, s.set(text, source, origin)
}

// Keep puts back the earlier values of the named settings, and returns the names of those that differed.
func (l *Loaded) Keep(earlier *Loaded, names []string) (differed []string) {
	for _, s := range l.Table {
		if !slices.Contains(names, s.Name()) {
			continue
		}
		old := earlier.Setting(s.Name())
		if s.Value() != old.Value() {
			differed = append(differed, s.Name())
			s.flag.Target.Set(old.flag.Target)
			s.Source = old.Source
			s.Origin = old.Origin
		}
	}
	return differed
}
