package fastproxy

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"cliffproxy/codec"
)

func TestAConnectionThatTheUpstreamClosedIsNotUsed(t *testing.T) {
	for name, parting := range map[string]string{"in silence": "", "with a 408": "HTTP/1.1 408 Timeout\r\nContent-Length: 0\r\n\r\n"} {
		t.Run(name, func(t *testing.T) {
			r, upstream := rawRig(t)
			for range 5 {
				client, server := r.call(upstream, rawPost(messagesPath, smallBody))
				server.say(okReply)
				equal(t, client.reply().body, "ok")
				r.event()
				server.say(parting).Close()
				client.Close()
			}
		})
	}
}

func TestOnlyWhatTheProviderCannotHaveStartedOnIsSentAgain(t *testing.T) {
	const get = "GET /anthropic/v1/models HTTP/1.1\r\nHost: localhost\r\n\r\n"
	r, upstream := rawRig(t)
	client, server := r.call(upstream, get)
	server.say(okReply)
	client.reply()

	for _, request := range []string{get, rawPost(messagesPath, strings.Repeat("x", beyondBuffers))} {
		client.say(request)
		expect(t, server.in, request[:4])
		server.Close()
		server = accept(t, upstream)
		server.request()
		server.say(okReply)
		equal(t, client.reply().body, "ok")
	}

	client.say(rawPost(messagesPath, smallBody))
	server.request()
	server.Close()
	a := client.reply()
	equal(t, a.status, http.StatusBadGateway)
	contains(t, a.body, "without a reply")
}

func TestARefusalBeforeTheBodysEndReachesTheClient(t *testing.T) {
	for _, path := range []string{messagesPath, "/v1/files"} {
		r, upstream := rawRig(t)
		client := r.dial()
		go fmt.Fprint(client, rawPost(path, strings.Repeat("x", beyondBuffers)))
		server := accept(t, upstream)
		expect(t, server.in, "POST")
		server.say("HTTP/1.1 401 No\r\nContent-Length: 7\r\n\r\nbad key") // and reads no more
		equal(t, client.reply().body, "bad key")
		client.Close()
	}
}

func TestTheProxysErrorsAreInTheCallersDialect(t *testing.T) {
	// The upstream's port stays this test's own, and answers no TLS.
	notTLS := strings.Replace(serve(t, &recorder{}), "http:", "https:", 1)
	r := newRigTo(t, notTLS+"/?key=hunter2")
	for path, want := range map[string][]string{
		messagesPath:                   {`{"type":"error","error":{"type":"api_error"`, "--anthropic-upstream"},
		"/anthropic/v1/files":          {`{"type":"error","error":{"type":"api_error"`, "--anthropic-upstream"},
		"/v1/chat/completions":         {`{"error":{"type":"server_error"`, "--openai-upstream"},
		"/backend-api/codex/responses": {`{"error":{"type":"server_error"`, "--chatgpt-upstream"},
	} {
		a := r.post(path, smallBody)
		equal(t, a.status, http.StatusBadGateway)
		contains(t, a.body, append(want, "cannot reach the upstream", "tls:")...)
		equal(t, strings.Contains(a.body+r.log.String(), "hunter2"), false)
	}

	r, upstream := rawRig(t)
	client, server := r.call(upstream, rawPost(messagesPath, smallBody))
	server.say("SSH-2.0-OpenSSH\r\n\r\n")
	contains(t, client.reply().body, "not valid HTTP")
}

// serveTLS starts an HTTPS stand-in, and returns the option that trusts it.
// Its certificate is good for 127.0.0.1 and example.com.
func serveTLS(t testing.TB, handler http.Handler) (*httptest.Server, option) {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	return server, func(c *Config) { c.RootCAs = roots }
}

func TestAnHTTPSUpstreamWithAPrivateAuthority(t *testing.T) {
	upstream := &recorder{}
	server, trust := serveTLS(t, upstream)
	a := newRigTo(t, server.URL).post(messagesPath, smallBody)
	equal(t, a.status, http.StatusBadGateway)
	contains(t, a.body, "certificate", "--ca-cert")

	long, plain := longBody(codec.Anthropic), &recorder{}
	newRig(t, plain, threshold(40_000)).post(messagesPath, long)
	r := newRigTo(t, server.URL, trust, threshold(40_000))
	for range 3 {
		equal(t, r.post(messagesPath, long).status, http.StatusOK)
		equal(t, upstream.last().body, plain.last().body)
		equal(t, upstream.last().RemoteAddr, upstream.all()[0].RemoteAddr)
	}
	server.CloseClientConnections()
	equal(t, r.post(messagesPath, long).status, http.StatusOK)
}

// corked gathers writes, so that several TLS records arrive in one packet.
type corked struct {
	net.Conn
	pending *bytes.Buffer // nil until the handshake is over
}

func (c *corked) Write(p []byte) (int, error) {
	if c.pending != nil {
		return c.pending.Write(p)
	}
	return c.Conn.Write(p)
}

func TestACloseNotifyBehindAReplyFailsNoRequest(t *testing.T) {
	certified, trust := serveTLS(t, nil)
	upstream := listen(t)
	r := newRigTo(t, "https://"+upstream.Addr().String(), trust)
	client := r.dial()
	for range 10 {
		client.say(rawPost(messagesPath, smallBody))
		// The socket stays open, so only the record tells that the upstream has finished.
		socket := &corked{Conn: accept(t, upstream).Conn}
		secured := tls.Server(socket, &tls.Config{Certificates: certified.TLS.Certificates})
		server := &peer{secured, t, bufio.NewReader(secured)}
		server.request()
		socket.pending = new(bytes.Buffer)
		server.say(okReply)
		must(t, secured.CloseWrite())
		must(t, socket.SetWriteDeadline(time.Time{}))
		_, err := socket.pending.WriteTo(socket.Conn)
		must(t, err)
		equal(t, client.reply().body, "ok")
	}
}

// An upstream's close can cross the next request on the wire.
func TestARequestThatCrossedTheUpstreamsCloseIsSentAgain(t *testing.T) {
	certified, trust := serveTLS(t, nil)
	upstream := listen(t)
	r := newRigTo(t, "https://"+upstream.Addr().String(), trust)
	client := r.dial().say(rawPost(messagesPath, smallBody))
	answer := func() (secured *tls.Conn, socket *peer) {
		socket = accept(t, upstream)
		secured = tls.Server(socket.Conn, &tls.Config{Certificates: certified.TLS.Certificates})
		server := &peer{secured, t, bufio.NewReader(secured)}
		server.request()
		server.say(okReply)
		equal(t, client.reply().body, "ok")
		return secured, socket
	}
	secured, socket := answer()
	client.say(rawPost(messagesPath, smallBody))
	_, err := socket.Read(make([]byte, 1)) // the request has come, and the rest stays unread
	must(t, err)
	must(t, secured.Close())
	answer()
}

// The environment's proxy is a loopback stand-in, which alone hears of example.com.
func TestTheEnvironmentsProxy(t *testing.T) {
	upstream := &recorder{}
	server, trust := serveTLS(t, upstream)
	gateway := &recorder{}
	gatewayURL := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		gateway.ServeHTTP(httptest.NewRecorder(), r)
		if r.Header.Get("Proxy-Authorization") != "Basic bWU6cEBzcw==" {
			w.WriteHeader(http.StatusProxyAuthRequired)
		} else if r.Method == http.MethodConnect {
			near, _, _ := http.NewResponseController(w).Hijack()
			defer near.Close()
			far, _ := net.Dial("tcp", server.Listener.Addr().String())
			fmt.Fprint(near, "HTTP/1.1 200 Connection established\r\n\r\n")
			go func() { _, _ = io.Copy(far, near); far.Close() }()
			_, _ = io.Copy(near, far)
		}
	}))
	use := func(login string) {
		for _, name := range []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"} {
			t.Setenv(name, strings.Replace(gatewayURL, "//", "//"+login+"@", 1))
		}
		t.Setenv("NO_PROXY", "other.test")
		t.Setenv("no_proxy", "other.test")
	}

	use("me:p%40ss")
	equal(t, newRigTo(t, "https://example.com", trust).post(messagesPath, smallBody).status, http.StatusOK)
	equal(t, gateway.last().RequestURI, "example.com:443")
	equal(t, upstream.last().body, smallBody)
	equal(t, upstream.last().Header.Get("Proxy-Authorization"), "")

	equal(t, newRigTo(t, "http://example.com/base").post(messagesPath, smallBody).status, http.StatusOK)
	equal(t, gateway.last().RequestURI, "http://example.com/base/v1/messages")

	use("me:hunter2")
	a := newRigTo(t, "https://example.com", trust).post(messagesPath, smallBody)
	contains(t, a.body, "407", "HTTPS_PROXY")
	equal(t, strings.Contains(a.body, "hunter2"), false)
}

func TestServingTLS(t *testing.T) {
	certified, _ := serveTLS(t, nil)
	clientTLS := certified.Client().Transport.(*http.Transport).TLSClientConfig
	r, upstream := rawRig(t, func(c *Config) { c.TLS = &tls.Config{Certificates: certified.TLS.Certificates} })

	plain := r.dial().say(rawPost(messagesPath, smallBody))
	contains(t, plain.reply().body, "https://")
	plain.Close()

	conn, err := tls.Dial("tcp", r.addr, clientTLS)
	must(t, err)
	client := newPeer(t, conn).say(rawPost(messagesPath, smallBody))
	server := accept(t, upstream)
	server.request()
	server.say(streamHead + chunk("one"))
	_, body := client.head()
	expect(t, body, "one")
	client.Close()
	server.awaitClose()
	equal(t, r.event().Reason, errClientLeft.reason)
}
