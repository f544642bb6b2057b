package main

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"cliffproxy/bench/cliffbin"
	"cliffproxy/bench/generate"
	"cliffproxy/bench/provider"
	"cliffproxy/codec"
)

func TestEightProxiesShareALessonThatOutlivesItsProxy(t *testing.T) {
	t.Parallel()
	standIn := &provider.Provider{Rules: provider.Rules{Window: 36_000}}
	upstream, err := standIn.Start()
	if err != nil {
		t.Fatal(err)
	}
	defer upstream.Close()
	h := cliffbin.NewHome(t)
	h.SetUpstream(upstream.URL)
	var proxies [8]*cliffbin.Server
	for i := range proxies {
		proxies[i] = h.Serve("--trim=never")
	}

	cursor := generate.Session(generate.Options{Seed: 1, Dialect: codec.Anthropic, Turns: 80}).Cursor()
	for i, proxy := range proxies {
		response, err := http.Post(proxy.URL+codec.Anthropic.Path(), "application/json", bytes.NewReader(cursor.Request(70+i)))
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if response.StatusCode != http.StatusOK || len(standIn.Refusals()) != 1 {
			t.Fatalf("proxy %d answered %d, after the refusals %v", i, response.StatusCode, standIn.Refusals())
		}
		cliffbin.Eventually(t, "the pin to be written", func() bool {
			stored, _ := os.ReadFile(filepath.Join(h.Dir, ".local/state/cliff/pins/v1/pins"))
			return len(stored) > 0
		})
		proxy.Signal(syscall.SIGKILL)
	}
}
