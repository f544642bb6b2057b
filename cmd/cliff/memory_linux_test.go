package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"cliffproxy/bench/cliffbin"
)

// coldHistory returns a request of about so many bytes, in turns of about turnBytes.
func coldHistory(size, turnBytes int) string {
	var b strings.Builder
	b.WriteString(`{"model":"claude-opus-5-5","max_tokens":9,"messages":[{"role":"user","content":"hi"}`)
	output := strings.Repeat(`a line of a file that was read\n`, turnBytes/32)
	for i := 0; b.Len() < size; i++ {
		fmt.Fprintf(&b, `,{"role":"assistant","content":[{"type":"tool_use","id":"t%d","name":"Read","input":{"file_path":"f%[1]d"}}]}`+
			`,{"role":"user","content":[{"type":"tool_result","tool_use_id":"t%[1]d","content":"%s"}]}`, i, output)
	}
	return b.String() + "]}"
}

func TestTheProcessStaysWithinTheMemoryBudgetAndItsMargin(t *testing.T) {
	const mib = 1 << 20
	const margin = 160 * mib // as docs/reliability.md states it
	for name, test := range map[string]struct{ budget, requests, size, turnBytes int }{
		"forty large bodies":           {1024 * mib, 40, 34 * mib, 64 << 10},
		"six cold histories":           {128 * mib, 6, 15 * mib, 16 << 10},
		"six histories of short turns": {128 * mib, 6, 15 * mib, 256},
	} {
		t.Run(name, func(t *testing.T) {
			slow := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				time.Sleep(time.Second / 2)
			}))
			defer slow.Close()
			home := cliffbin.NewHome(t)
			home.SetUpstream(slow.URL)
			server := home.Serve(fmt.Sprintf("--memory-budget=%d", test.budget))

			body := coldHistory(test.size, test.turnBytes)
			var served atomic.Int64
			var clients sync.WaitGroup
			for key := range test.requests {
				clients.Go(func() {
					request, _ := http.NewRequest(http.MethodPost, server.URL+"/anthropic/v1/messages", strings.NewReader(body))
					request.Header.Set("X-Api-Key", fmt.Sprint(key))
					response, err := http.DefaultClient.Do(request)
					if err != nil {
						t.Error(err)
						return
					}
					defer response.Body.Close()
					if response.StatusCode == http.StatusOK {
						served.Add(1)
					} else if response.StatusCode != http.StatusServiceUnavailable {
						t.Errorf("got %s", response.Status)
					}
				})
			}
			clients.Wait()

			process, err := procfs.NewProc(server.Process.Pid)
			must(t, err)
			status, err := process.NewStatus()
			must(t, err)
			t.Logf("%d of %d served; the peak was %d MiB", served.Load(), test.requests, status.VmHWM/mib)
			if served.Load() == 0 || int(status.VmHWM) > test.budget+margin {
				t.Fail()
			}
		})
	}
}
