//go:build soak

package fastproxy

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestSoakMemoryGrowsInLineWithTheBody(t *testing.T) {
	for _, scale := range scales {
		request := rawPost(messagesPath, history(scale.messages, scale.size))
		send := repeater(t, newRigTo(t, sink(t), unobserved).dial(), request)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		send()
		runtime.ReadMemStats(&after)
		allocated := int(after.TotalAlloc - before.TotalAlloc)
		t.Logf("%s: %.1f bytes allocated for each of the body", scale.name, float64(allocated)/float64(len(request)))
		if allocated > 6*len(request)+4<<10*scale.messages {
			t.Errorf("%s: %d bytes allocated for %d", scale.name, allocated, len(request))
		}
	}
}

func TestSoakAKnownRequestsAllocationsDoNotGrowWithItsLength(t *testing.T) {
	allocations := func(messages int) float64 {
		neverCut := func(c *Config) { c.Settings.Threshold = math.MaxInt32 }
		send := repeater(t, newRigTo(t, sink(t), unobserved, neverTrim, neverCut).dial(), rawPost(messagesPath, history(messages, 1000*messages)))
		send()
		return testing.AllocsPerRun(200, send)
	}
	few, many := allocations(10), allocations(1000)
	t.Logf("%v allocations for 10 messages, %v for 1,000", few, many)
	equal(t, many <= few, true)
}

func TestSoakAnOpenStreamIsSmall(t *testing.T) {
	const streams, limit = 500, 160_000
	r, upstream := rawRig(t, unobserved)
	request := rawPost(messagesPath, history(200, 1<<20))
	var ends []net.Conn
	open := func() {
		client, err := net.Dial("tcp", r.addr)
		must(t, err)
		fmt.Fprint(client, request)
		server, err := upstream.Accept()
		must(t, err)
		ends = append(ends, client, server)
		(&peer{server, t, bufio.NewReader(server)}).request()
		fmt.Fprint(server, streamHead+chunk("data: {}\n\n"))
		expect(t, client, "HTTP/1.1 200")
	}
	open()
	before := measure(t)
	for range streams {
		open()
	}
	each := (measure(t).Memory - before.Memory) / streams
	t.Logf("%d bytes for each open stream", each)
	equal(t, r.proxy.OpenStreams(), streams+1)
	equal(t, each < limit, true)
	for _, end := range ends {
		end.Close()
	}
}

func TestSoakARestartUnderLoadCutsNoStream(t *testing.T) {
	const clients, restarts = 32, 20
	var started, finished atomic.Int64
	upstream := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		started.Add(1)
		for range 10 {
			fmt.Fprint(w, ".")
			w.(http.Flusher).Flush()
			time.Sleep(5 * time.Millisecond)
		}
	}))
	first := newRigTo(t, upstream, unobserved)
	var stop atomic.Bool
	var load sync.WaitGroup
	for range clients {
		load.Go(func() {
			for !stop.Load() {
				// A connection can be refused between two listeners; a request that went upstream must finish.
				if response, err := first.http.Post(first.url+messagesPath, "", strings.NewReader(smallBody)); err == nil {
					if body, err := io.ReadAll(response.Body); err == nil && len(body) == 10 {
						finished.Add(1)
					}
					response.Body.Close()
				}
			}
		})
	}

	var longest time.Duration
	for r, n := first, 0; n < restarts; n++ {
		time.Sleep(100 * time.Millisecond)
		signalled := time.Now()
		drained := r.shutDown(t.Context())
		var listener net.Listener
		eventually(t, "the port is free", func() bool {
			listener, _ = net.Listen("tcp", r.addr)
			return listener != nil
		})
		r = newRigOn(t, listener, upstream, unobserved)
		equal(t, r.fetch(http.MethodGet, "/metrics", nil).status, http.StatusNotFound)
		longest = max(longest, time.Since(signalled))
		must(t, await(t, drained))
	}
	stop.Store(true)
	load.Wait()
	first.http.CloseIdleConnections()
	t.Logf("%d streams over %d restarts; the port answered again within %v", finished.Load(), restarts, longest)
	equal(t, finished.Load(), started.Load())
	equal(t, longest < time.Second, true)
}
