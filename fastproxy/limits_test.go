package fastproxy

import (
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/valyala/fasthttp"

	"cliffproxy/codec"
)

func TestABodyOverTheLimitGetsAQuick413(t *testing.T) {
	const limit = 256 << 10
	upstream := &recorder{}
	r := newRig(t, upstream, func(c *Config) { c.MaxBody = limit })

	// The head is enough: no byte of the body is sent, and none is invited.
	client := r.dial().say("POST /v1/messages HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: 99999999999\r\n\r\n")
	contains(t, client.reply().body, "request_too_large", "--max-body")
	equal(t, r.event().Outcome, Refused)
	client.Close()
	client = r.dial().say("POST /v1/messages HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999999\r\n\r\n")
	equal(t, client.reply().status, http.StatusRequestEntityTooLarge)
	r.event()
	client.Close()
	// A client that reads only after it has written all still gets the answer.
	client = r.dial().say(rawPost(messagesPath, strings.Repeat("x", beyondBuffers)))
	equal(t, client.reply().status, http.StatusRequestEntityTooLarge)
	r.event()
	client.Close()

	for size, want := range map[int]int{limit: http.StatusOK, limit + 1: http.StatusRequestEntityTooLarge} {
		body := smallBody + strings.Repeat(" ", size-len(smallBody))
		equal(t, r.post(messagesPath, body).status, want)
		equal(t, r.do(http.MethodPost, messagesPath, iotest.HalfReader(strings.NewReader(body))).status, want)
		for _, encoding := range encodings {
			a := r.post(messagesPath, compress(t, encoding, body), "Content-Encoding", encoding[:4])
			equal(t, a.status, want)
			if want == http.StatusOK {
				equal(t, encoding+": "+a.event.Reason, encoding+": "+reasonNothingToCut)
			}
		}
	}
}

func TestASmallBodyThatDecodesToAHugeOneCostsLittle(t *testing.T) {
	const limit, huge = 1 << 20, 1 << 30
	r := newRig(t, &recorder{}, func(c *Config) { c.MaxBody = limit })
	for _, encoding := range encodings {
		const frame = 512 << 10
		body := strings.Repeat(compress(t, encoding, strings.Repeat(" ", frame)), huge/frame/4)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		equal(t, r.post(messagesPath, body, "Content-Encoding", encoding[:4]).status, http.StatusRequestEntityTooLarge)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; len(body) > limit || allocated > 16*limit {
			t.Errorf("%s: %d bytes made the process allocate %d", encoding, len(body), allocated)
		}
	}
}

func TestPastTheMemoryBudgetRequestsWaitAndThenGet503(t *testing.T) {
	t.Parallel()
	const budget = 1 << 20
	r, upstream := rawRig(t, func(c *Config) { c.MemoryBudget = budget })
	large := rawPost(messagesPath, strings.Repeat("x", budget))
	first, server := r.call(upstream, large)

	a := r.dial().say(rawPost(messagesPath, smallBody)).reply()
	equal(t, a.status, http.StatusServiceUnavailable)
	equal(t, a.header.Get("Retry-After"), "1")
	contains(t, a.body, "--memory-budget")

	waiting := r.dial().say(rawPost(messagesPath, smallBody))
	server.say("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\nok")
	equal(t, first.reply().body, "ok")
	server = accept(t, upstream)
	server.request()
	server.say(okReply)
	equal(t, waiting.reply().body, "ok")
}

func TestOneCallerCannotTakeTheWholeBudget(t *testing.T) {
	t.Parallel()
	const budget, requests = 4 << 20, 16
	arrived := make(chan bool, requests+1)
	answer := make(chan struct{})
	r := newRig(t, &recorder{script: func(http.ResponseWriter, int, string) {
		arrived <- true
		<-answer
	}}, func(c *Config) {
		c.MemoryBudget = budget
		c.Auth = authFunc(func(token []byte) (Caller, bool) { return Caller{User: string(token)}, true })
	})
	defer close(answer)
	send := func(user string, key int) {
		request := rawPost(messagesPath, strings.Repeat("x", budget/requests))
		go fmt.Fprint(r.dial(), strings.Replace(request, "Host:", fmt.Sprintf("%s: %s\r\nX-Api-Key: %d\r\nHost:", TokenHeader, user, key), 1))
	}
	for key := range requests {
		send("greedy", key)
	}
	for range requests {
		select {
		case <-arrived:
		case e := <-r.events:
			equal(t, e.Status, http.StatusServiceUnavailable)
		}
	}
	send("modest", 0)
	select {
	case <-arrived:
	case e := <-r.events:
		t.Errorf("the other caller got %d", e.Status)
	}
}

func TestClientsThatAnnounceBodiesAndStallHoldUpNobody(t *testing.T) {
	const budget = 32 << 20
	r := newRig(t, &recorder{}, func(c *Config) { c.MemoryBudget = budget })
	for range 40 {
		client := r.dial().say(fmt.Sprintf("POST /v1/messages HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", budget/4))
		equal(t, client.reply().status, http.StatusContinue)
		defer client.say("{").Close()
	}
	equal(t, r.post(messagesPath, smallBody+strings.Repeat(" ", budget/10)).event.Reason, reasonNothingToCut)
}

func TestAClientThatLeavesInALongNewHistoryLeavesNothingBehind(t *testing.T) {
	r := newRig(t, &recorder{})
	request := rawPost(messagesPath, string(longSession(codec.Anthropic, 300).Last()))
	client := r.dial().say(request[:len(request)/2])
	eventually(t, "the body has its buffer", func() bool { return r.proxy.buffers.Charged() > 0 })
	client.Close()
	equal(t, r.event().Reason, errClientLeft.reason)
	equal(t, r.proxy.buffers.Charged(), 0)
}

type observerFunc func(*Event)

func (f observerFunc) Observe(e *Event) { f(e) }

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestAPanicFailsOneRequestAtMost(t *testing.T) {
	r := newRig(t, &recorder{}, func(c *Config) {
		c.Auth = authFunc(func(token []byte) (Caller, bool) {
			if len(token) > 0 {
				panic(string(token))
			}
			return Caller{}, true
		})
		c.Pages = func(*fasthttp.RequestCtx) { panic("page") }
		c.Observers = append([]Observer{observerFunc(func(*Event) { panic("observer") })}, c.Observers...)
	})
	a := r.post(messagesPath, smallBody, TokenHeader, "hunter2")
	equal(t, a.status, http.StatusInternalServerError)
	equal(t, a.event.Outcome, Failed)
	equal(t, r.fetch(http.MethodGet, "/metrics", nil).status, http.StatusInternalServerError)
	equal(t, r.post(messagesPath, smallBody).status, http.StatusOK)
	contains(t, r.log.String(), "panic while serving", "limits_test.go")
	equal(t, strings.Contains(r.log.String(), "hunter2"), false)
}
