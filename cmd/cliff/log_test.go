package main

import (
	"io"
	"net/http"
	"os"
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
