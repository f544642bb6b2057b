package monitor

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"cliffproxy/fastproxy"
	"cliffproxy/fastproxy/monitor/live"
	"cliffproxy/fastproxy/monitor/pages"
	"cliffproxy/fastproxy/tokens"
	"cliffproxy/summarize"
)

func TestMain(m *testing.M) {
	// These goroutines of fasthttp's end only after a long sleep, or never.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/valyala/fasthttp.updateServerDate.func1"),
		goleak.IgnoreAnyFunction("github.com/valyala/fasthttp.(*workerPool).Start.func2"),
		goleak.IgnoreAnyFunction("github.com/valyala/fasthttp.(*HostClient).connsCleaner"))
}

const patience = 30 * time.Second

// served is a monitor behind a real proxy, which has no upstream.
type served struct {
	*Monitor
	t       *testing.T
	proxy   *fastproxy.Proxy
	address string
}

func serve(t *testing.T, o Options) *served {
	t.Parallel()
	m := start(t, o)
	config := fastproxy.Config{Engine: o.Engine, Settings: summarize.Defaults()}
	m.Attach(&config)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	s := &served{m, t, must(fastproxy.New(config)), listener.Addr().String()}
	go func() { _ = s.proxy.Serve(listener) }() // ends at shutdown
	t.Cleanup(s.shutdown)
	return s
}

func (s *served) shutdown() {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := s.proxy.Shutdown(ctx); err != nil {
		s.t.Errorf("shutdown: %v", err)
	}
}

// page is a reply whose body is still to be read.
type page struct {
	status int
	header http.Header
	body   *bufio.Reader
	conn   net.Conn
}

func (s *served) get(path, token string) page {
	conn := must(net.Dial("tcp", s.address))
	s.t.Cleanup(func() { conn.Close() })
	must(0, conn.SetDeadline(time.Now().Add(patience)))
	must(fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n\r\n", path, token))
	response := must(http.ReadResponse(bufio.NewReader(conn), nil)) //nolint:bodyclose // the connection is closed instead
	return page{response.StatusCode, response.Header, bufio.NewReader(response.Body), conn}
}

func (p page) rest() string { return string(must(io.ReadAll(p.body))) }

func (p page) readUpTo(text string) string {
	var read strings.Builder
	for line := ""; !strings.Contains(line, text); read.WriteString(line) {
		line = must(p.body.ReadString('\n'))
	}
	return read.String()
}

func (s *served) observe(user, session string) {
	e := event()
	e.User, e.Session = user, session
	s.Observe(e)
}

func TestStatusShowsNoCredential(t *testing.T) {
	o := options(t)
	const upstream = "https://me:secret@gateway.example/v1?key=secret#secret"
	o.Identity = pages.Identity{Upstreams: map[string]string{"openai": upstream}, Settings: []pages.Setting{{Name: "openai-upstream", Value: upstream}}}
	status := serve(t, o).get(pages.StatusPath, "").rest()
	if strings.Contains(status, "secret") || strings.Count(status, `"https://gateway.example/v1"`) != 2 {
		t.Error(status)
	}
}

func TestTheDashboardHasAStrictPolicy(t *testing.T) {
	policy := serve(t, options(t)).get(pages.DashboardPath, "").header.Get("Content-Security-Policy")
	if !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Error(policy)
	}
}

func TestAFeedIsItsUsersAndEndsWithTheirToken(t *testing.T) {
	o := options(t)
	token := must(tokens.Add(o.TokensPath, "web", false))
	s := serve(t, o)
	feed := s.get(pages.EventsPath, token)
	s.observe("api", "theirs")
	s.observe("web", "mine")
	read := feed.readUpTo(`"session":"mine"`)
	must(tokens.Revoke(o.TokensPath, "web"))
	if read += feed.rest(); strings.Contains(read, "theirs") || !strings.HasPrefix(read, "event: hello\ndata: {") {
		t.Error(read)
	}
}

func TestFeedsEndAtShutdown(t *testing.T) {
	s := serve(t, options(t))
	feed := s.get(pages.EventsPath, "")
	feed.readUpTo("event: update")
	s.shutdown()
	feed.rest()
}

func TestAReaderThatStopsHoldsUpNobody(t *testing.T) {
	o := options(t)
	o.LedgerPath = os.DevNull
	s := serve(t, o)
	// The first update alone is then more than a connection's buffers take.
	for i := range live.MaxSessions * 128 {
		s.observe("", strconv.Itoa(i%live.MaxSessions))
	}
	stalled := s.get(pages.EventsPath, "")
	reading := s.get(pages.EventsPath, "")
	for _, session := range []string{"first", "second"} {
		s.observe("", session)
		reading.readUpTo(`"session":"` + session)
	}
	stalled.conn.Close()
}

func TestFeedsAreBoundedAndComeBack(t *testing.T) {
	s := serve(t, options(t))
	var open []page
	for feed := s.get(pages.EventsPath, ""); feed.status == http.StatusOK; feed = s.get(pages.EventsPath, "") {
		if open = append(open, feed); len(open) > 100 {
			t.Fatal("feeds have no bound")
		}
	}
	open[0].conn.Close()
	for deadline := time.Now().Add(patience); s.get(pages.EventsPath, "").status != http.StatusOK; time.Sleep(50 * time.Millisecond) {
		if s.observe("", "s"); time.Now().After(deadline) {
			t.Fatal("a reader that left still holds its feed")
		}
	}
}
