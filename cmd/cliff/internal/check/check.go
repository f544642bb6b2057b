// Package check is the `cliff check` command. It plays a small coding agent
// behind a proxy of its own, and reports how a live provider took the proxy's cuts.
package check

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/alecthomas/kong"

	"cliffproxy/cmd/cliff/internal/display"
	"cliffproxy/cmd/cliff/internal/exit"
	"cliffproxy/cmd/cliff/internal/instance"
	"cliffproxy/cmd/cliff/internal/settings"
	"cliffproxy/cmd/cliff/internal/version"
	"cliffproxy/cmd/cliff/internal/wiring"
	"cliffproxy/fastproxy"
)

// ProviderCmd is `cliff check`.
type ProviderCmd struct {
	APIs []string `arg:"" optional:"" name:"api" help:"Check only these: anthropic, chat, responses or gemini. The default is each that has a key in the environment."`

	Model string `placeholder:"NAME" help:"Check this model, and not the default for its API."`
	Yes   bool   `short:"y" help:"Do not ask before spending money."`
	JSON  bool   `help:"Print JSON."`

	settings.Relay `embed:"" group:"Proxy"`
}

// Run asks, runs a session on each API at once, and prints the report.
func (c *ProviderCmd) Run(ctx *kong.Context, inst *instance.Instance) error {
	targets, err := c.targets(ctx, inst)
	if err != nil {
		return exit.With(exit.Usage, err)
	}
	fmt.Fprint(os.Stderr, offer(targets))
	if err := c.confirm(); err != nil {
		return err
	}
	fmt.Fprint(os.Stderr, "Checking, which takes about a minute.\n\n")

	r := report{Version: version.String(), System: runtime.GOOS + "/" + runtime.GOARCH, Sessions: make([]sessionReport, len(targets))}
	var sessions sync.WaitGroup
	for i, t := range targets {
		sessions.Go(func() { r.Sessions[i] = judge(t, play(t)) })
	}
	sessions.Wait()
	r.Passed = !slices.ContainsFunc(r.Sessions, sessionReport.failed)

	if c.JSON {
		err = display.PrintJSON(r)
	} else {
		_, err = fmt.Print(r.text(display.Colours()))
	}
	if err != nil || !r.Passed {
		return exit.With(1, err)
	}
	return nil
}

// targets finds the keys, and for each the upstream that `cliff run` would send it to.
func (c *ProviderCmd) targets(ctx *kong.Context, inst *instance.Instance) ([]*target, error) {
	l, err := settings.Load(ctx, inst)
	if err != nil {
		return nil, err
	}
	env := wiring.ProcessEnv()
	chosen, err := chooseAPIs(c.APIs, env)
	if err != nil {
		return nil, err
	}
	if c.Model != "" && chosen[0].upstream != chosen[len(chosen)-1].upstream {
		return nil, errors.New("--model is for one provider, so name its API too, as in: cliff check anthropic --model NAME")
	}
	tracer := wiring.Tracer{Instance: inst, Env: env, Port: int(l.Port)}
	if err := tracer.Adopt(l, wiring.Found{}, wiring.Found{}); err != nil {
		return nil, err
	}
	if base := tracer.Trace(env[wiring.GeminiBaseURL], fastproxy.UpstreamGemini); base != "" {
		if _, err := l.Offer("gemini-upstream", base, settings.Variable, wiring.GeminiBaseURL); err != nil {
			return nil, err
		}
	}
	var targets []*target
	for _, a := range chosen {
		t, err := newTarget(a, strings.TrimSpace(c.Model), env, l)
		if err != nil {
			return nil, err
		}
		targets = append(targets, t)
	}
	return targets, nil
}

func (c *ProviderCmd) confirm() error {
	if c.Yes {
		return nil
	}
	if !display.IsTerminal(os.Stdin) {
		return exit.With(exit.Usage, errors.New("nothing was sent, since there is no terminal to ask on; give --yes"))
	}
	fmt.Fprint(os.Stderr, "Go on? [y/N] ")
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // The end of input means no.
	if !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
		return errors.New("nothing was sent")
	}
	return nil
}

// offer says what would be sent where, and at what price.
func offer(targets []*target) string {
	text := fmt.Sprintf("This runs a made-up session of about %d requests on each API below. It sends\n"+
		"none of your files, and runs no command that the model asks for.\n\n", usualRequests)
	for _, t := range targets {
		text += fmt.Sprintf("  %s\n    with the key in %s\n    %s\n", t.title(), t.keyVariable, t.price())
	}
	return text + "\n"
}
