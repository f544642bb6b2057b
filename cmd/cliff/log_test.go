package main

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"cliffproxy/bench/cliffbin"
)

func TestALogThatNobodyReadsHoldsUpNothing(t *testing.T) {
	u := newUser(t)
	unread, stderr, err := os.Pipe()
	must(t, err)
	defer unread.Close()
	defer stderr.Close()
	serve := u.Command("serve", "-v")
	serve.Stderr = stderr
	must(t, serve.Start())
	cliffbin.Eventually(t, "the proxy", func() bool { return get(u.url()+"/metrics") == http.StatusOK })

	client := http.Client{Timeout: cliffbin.Patience}
	fetch := func(path string) []byte {
		response, err := client.Get(u.url() + path)
		must(t, err)
		defer response.Body.Close()
		equal(t, response.StatusCode, http.StatusOK)
		return got(io.ReadAll(response.Body))(t)
	}
	for range 3000 { // more than the pipe and the queue hold together
		fetch("/anthropic/v1/models")
	}
	if !regexp.MustCompile(`\ncliff_log_dropped_lines_total [1-9]`).Match(fetch("/metrics")) {
		t.Error("no dropped line was counted")
	}
	must(t, serve.Process.Signal(syscall.SIGTERM))
	exited := make(chan error, 1)
	go func() { exited <- serve.Wait() }()
	cliffbin.Eventually(t, "the exit", func() bool { return len(exited) > 0 })
	must(t, <-exited)
}

func TestRunLogsWarningsUnaskedInABoundedFile(t *testing.T) {
	const log = ".local/state/cliff/proxy.log"
	u := newUser(t)
	u.SetUpstream("http://127.0.0.1:" + cliffbin.FreePort(t))
	u.Write(log, strings.Repeat("an old line\n", 400_000))
	result := u.Run("run", "--", "/bin/bash", "-c",
		`exec 3<>"/dev/tcp/127.0.0.1/${CLIFF_URL##*:}"; printf 'GET /anthropic/v1/models HTTP/1.1\r\nHost: localhost\r\n\r\n' >&3; read -r status <&3; echo "$status"`)
	cliffbin.Contains(t, result.Stdout, "502")
	cliffbin.Lacks(t, result.Stderr, "level=")
	cliffbin.Contains(t, u.Read(log), "level=WARN", "status=502")
	equal(t, strings.Contains(u.Read(log), "an old line"), false)
	equal(t, len(u.Read(log+".1")), 4<<20)
}

// launchd gives a service proxy.log as its standard error.
func TestAServiceBoundsTheLogThatIsItsStandardError(t *testing.T) {
	const log = ".local/state/cliff/proxy.log"
	u := newUser(t)
	serve := func(oldBytes int, args ...string) *exec.Cmd {
		stderr := got(os.OpenFile(u.Write(log, strings.Repeat("x", oldBytes)), os.O_WRONLY|os.O_APPEND, 0))(t)
		t.Cleanup(func() { stderr.Close() })
		cmd := u.Command(append([]string{"serve", "--service"}, args...)...)
		cmd.Stderr = stderr
		must(t, cmd.Start())
		return cmd
	}

	failing := serve(4<<20+1, "--config=absent")
	equal(t, failing.Wait() != nil, true)
	cliffbin.Contains(t, u.Read(log), "absent")
	equal(t, len(u.Read(log)) < 1000, true)

	running := serve(4<<20-1000, "-v")
	cliffbin.Eventually(t, "the log to start anew", func() bool {
		get(u.url() + "/anthropic/v1/models")
		return strings.HasPrefix(u.Read(log), "time=")
	})
	cliffbin.Contains(t, strings.TrimLeft(u.Read(log+".1"), "x"), "msg=listening")
	must(t, running.Process.Signal(syscall.SIGTERM))
	_ = running.Wait() // the supervisor dies of the signal
	cliffbin.Eventually(t, "the proxy to stop", func() bool { return strings.Contains(u.Read(log), "stopping") })
}
