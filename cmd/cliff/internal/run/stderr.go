package run

import (
	"bufio"
	"os"
	"regexp"
	"time"

	"github.com/creack/pty"

	"cliffproxy/cmd/cliff/internal/display"
)

// Codex's own provider tries a WebSocket first. The proxy declines, since it
// would see only each turn's news there, and `codex exec` logs that as an error
// before it goes on over HTTP. Codex has no harmless switch for it: under
// another provider `resume` would not find the user's sessions, and RUST_LOG
// would reach every command that the model runs. So the line is taken out.
var declinedWebSocket = regexp.MustCompile(`ERROR.*responses_websocket.*failed to connect to`)

// lastOutput bounds the wait for a stream that the command's leftover children keep open.
const lastOutput = time.Second

// filterStderr returns a file whose lines reach this process's standard error,
// but for those that match. It is a terminal if that is, so that the command
// prints as it otherwise would. Call finish when the command has ended.
func filterStderr(unwanted *regexp.Regexp) (file *os.File, finish func(), err error) {
	open := os.Pipe
	if display.IsTerminal(os.Stderr) {
		open = pty.Open
	}
	source, file, err := open()
	if err != nil {
		return nil, nil, err
	}
	_ = pty.InheritSize(os.Stderr, file) // a pipe has no size

	done := make(chan struct{})
	go func() {
		defer close(done)
		defer source.Close()
		lines := bufio.NewReader(source)
		for {
			line, err := lines.ReadBytes('\n')
			if !unwanted.Match(line) {
				_, _ = os.Stderr.Write(line) // reading must go on, or the command would block
			}
			if err != nil {
				return
			}
		}
	}()
	return file, func() {
		file.Close()
		select {
		case <-done:
		case <-time.After(lastOutput):
		}
	}, nil
}
