// Package watch is the `cliff watch` command.
package watch

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"cliffproxy/cmd/cliff/internal/display"
	"cliffproxy/cmd/cliff/internal/instance"
)

const retryEvery = 500 * time.Millisecond

// Cmd shows a proxy's sessions as they run.
type Cmd struct {
	instance.Target
}

// Run takes over the terminal. Without one, it prints the view once.
func (c *Cmd) Run(inst *instance.Instance) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if !display.IsTerminal(os.Stdin) || !display.IsTerminal(os.Stdout) {
		return c.printOnce(ctx, inst)
	}
	screen, err := openScreen()
	if err != nil {
		return err
	}
	defer screen.close()

	states := make(chan state)
	go c.keepFollowing(ctx, inst, states)
	ages := time.NewTicker(time.Second)
	defer ages.Stop()
	v := view{colour: display.Colours()}
	var latest state
	for {
		if !v.paused {
			v.state = latest
			v.now = time.Now()
		}
		screen.draw(v.lines(screen.size()))
		select {
		case <-ctx.Done():
			return nil
		case latest = <-states:
		case <-ages.C:
		case <-screen.resized:
		case key, open := <-screen.keys:
			if !open || !v.press(key) {
				return nil
			}
		}
	}
}

// keepFollowing reconnects for ever. The last state stays up meanwhile.
func (c *Cmd) keepFollowing(ctx context.Context, inst *instance.Instance, states chan<- state) {
	var last state
	show := func(s state) {
		last = s
		select {
		case states <- s:
		case <-ctx.Done():
		}
	}
	for ctx.Err() == nil {
		err := c.follow(ctx, inst, show)
		last.problem = err
		show(last)
		time.Sleep(retryEvery)
	}
}

func (c *Cmd) printOnce(ctx context.Context, inst *instance.Instance) error {
	ctx, done := context.WithCancel(ctx)
	defer done()
	v := view{now: time.Now()}
	err := c.follow(ctx, inst, func(s state) {
		v.state = s
		done()
	})
	if v.url == "" {
		return err
	}
	const width, feedLines = 120, 10
	for _, line := range v.body(width, len(v.sessions), feedLines) {
		fmt.Println(line)
	}
	return nil
}
