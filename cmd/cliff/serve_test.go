package main

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"

	"cliffproxy/bench/cliffbin"
)

func TestVersionAndHelp(t *testing.T) {
	u := newUser(t)
	cliffbin.Contains(t, u.MustRun("--version"), "cliff 0.")
	cliffbin.Contains(t, u.MustRun(), "run", "serve", "enable")
	equal(t, u.Run("serve", "--no-such-flag").Code, 2)
	u.fails([]string{"status", "--name", "../x"}, "--name")
}

func TestSIGTERMFreesThePortAndFinishesStreams(t *testing.T) {
	u := newUser(t)
	old := u.Serve("--port", u.port)
	finish := openStream(t, old.URL)
	old.Signal(syscall.SIGTERM)
	u.Serve("--port", u.port)
	old.Signal(syscall.SIGTERM)
	equal(t, get(u.url()+"/anthropic/v1/models"), http.StatusOK)

	u.upstream.release()
	must(t, finish())
	equal(t, old.Wait(), 0)
}

func TestDrainEnds(t *testing.T) {
	for name, end := range map[string]struct {
		timeout string
		second  os.Signal
	}{"at its deadline": {"50ms", nil}, "on Ctrl-C": {"10m", syscall.SIGINT}} {
		t.Run(name, func(t *testing.T) {
			server := newUser(t).Serve("--drain-timeout", end.timeout)
			finish := openStream(t, server.URL)
			server.Signal(syscall.SIGTERM)
			if end.second != nil {
				cliffbin.Eventually(t, "the drain", func() bool { return strings.Contains(server.Log(), "stopping") })
				server.Signal(end.second)
			}
			equal(t, server.Wait(), 0)
			if finish() == nil {
				t.Error("a cut stream looked whole")
			}
		})
	}
}

func TestServeRefusesAHeldPort(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	defer got(net.Listen("tcp", "127.0.0.1:"+u.port))(t).Close()
	u.fails([]string{"serve"}, "port "+u.port+" is in use", "--port")
}

func TestPortVariables(t *testing.T) {
	u := newUser(t)
	u.Env["PORT"] = cliffbin.FreePort(t)
	equal(t, u.Start(u.Command("serve")).URL, u.url())
	delete(u.Env, "CLIFF_PORT")
	equal(t, u.Start(u.Command("serve")).URL, "http://127.0.0.1:"+u.Env["PORT"])
}

func TestListeningBeyondLoopbackNeedsATokenAndTLS(t *testing.T) {
	u := newUser(t)
	for _, host := range []string{"0.0.0.0", "::", "192.0.2.1"} {
		u.fails([]string{"serve", "--host", host, "--plain-http", "--check"}, "cliff token add")
	}
	u.MustRun("token", "add", "a")
	exposed := []string{"serve", "--host", "0.0.0.0", "--check"}
	u.fails(exposed, "--tls-cert", "--plain-http")
	u.MustRun(append(exposed, "--plain-http")...)
	u.Write(configFile, "plain_http = true")
	u.MustRun(exposed...)
}

func TestServeNeedsNoWritableHomeAndNoLog(t *testing.T) {
	u := newUser(t)
	u.Write(".local", "a file where a directory should be")
	reader, writer, err := os.Pipe()
	must(t, errors.Join(err, reader.Close()))
	cmd := u.Command("serve", "-v")
	cmd.Stderr = writer
	must(t, cmd.Start())
	cliffbin.Eventually(t, "an answer", func() bool { return get(u.url()+"/anthropic/v1/models") == http.StatusOK })
	must(t, errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait(), writer.Close()))
}

func TestTLSOnBothSides(t *testing.T) {
	u := newUser(t)
	secure := httptest.NewTLSServer(u.upstream.Config.Handler)
	defer secure.Close()
	key := got(x509.MarshalPKCS8PrivateKey(secure.TLS.Certificates[0].PrivateKey))(t)
	u.Write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
	u.Write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	u.fails([]string{"serve", "--tls-cert", "cert.pem"}, "--tls-key")
	u.fails([]string{"serve", "--tls-cert", "key.pem", "--tls-key", "cert.pem"}, "--tls-cert")
	u.fails([]string{"serve", "--ca-cert", "key.pem"}, "--ca-cert")

	team := newUser(t)
	team.MustRun("token", "add", "a")
	team.MustRun("serve", "--host", "0.0.0.0", "--check", "--tls-cert", u.Dir+"/cert.pem", "--tls-key", u.Dir+"/key.pem")

	server := u.Serve("--tls-cert", "cert.pem", "--tls-key", "key.pem", "--ca-cert", "cert.pem", "--anthropic-upstream", secure.URL)
	response, err := secure.Client().Get(server.URL + "/anthropic/v1/models")
	must(t, err)
	response.Body.Close()
	equal(t, response.StatusCode, http.StatusOK)
	equal(t, u.status().Answering, true)
	// No agent would trust this certificate.
	equal(t, u.MustRun("env"), "")
}
