// Package upstream reaches one provider: its URL, the way there and the
// connections that are kept alive.
package upstream

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"golang.org/x/net/http/httpproxy"

	"cliffproxy/fastproxy/internal/wire"
)

const (
	maxIdle    = 256
	maxIdleAge = 90 * time.Second
)

// Upstream is one base URL. It is safe for concurrent use.
type Upstream struct {
	Name string

	base  *url.URL
	proxy *url.URL // from the environment, or nil
	tls   *tls.Config
	// prefix starts each request's target; fields are in each request's head.
	prefix, fields string
	// login is the Authorization that the URL holds, if any.
	login string

	mu   sync.Mutex
	idle []*Conn // oldest first
}

// New checks a base URL. With nil roots the system's authorities are trusted.
// Its errors do not quote the URL, which may hold a key.
func New(name, baseURL string, roots *x509.CertPool) (*Upstream, error) {
	base, err := url.Parse(strings.TrimSpace(baseURL))
	if err != nil || base.Hostname() == "" || base.Scheme != "http" && base.Scheme != "https" || strings.Contains(base.RawQuery, " ") {
		return nil, errors.New("not a URL of the form http[s]://host[:port][/path][?query]")
	}
	proxy, err := httpproxy.FromEnvironment().ProxyFunc()(base)
	if err != nil {
		return nil, errors.New("HTTPS_PROXY or HTTP_PROXY is not a usable URL")
	}
	u := &Upstream{
		Name:   name,
		base:   base,
		proxy:  proxy,
		prefix: strings.TrimRight(base.EscapedPath(), "/"),
		fields: "Host: " + base.Host + "\r\n",
		login:  basicAuth(base),
		tls: &tls.Config{
			RootCAs:                     roots,
			NextProtos:                  []string{"http/1.1"},
			ClientSessionCache:          tls.NewLRUClientSessionCache(4),
			DynamicRecordSizingDisabled: true, // a request is of no use until it is whole
		},
	}
	if u.forwardedByProxy() {
		u.prefix = "http://" + base.Host + u.prefix
		u.fields += proxyLogin(proxy)
	}
	return u, nil
}

func basicAuth(u *url.URL) string {
	if u.User == nil {
		return ""
	}
	password, _ := u.User.Password()
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password))
}

// Host is the upstream's host and port, as its URL gives them.
func (u *Upstream) Host() string { return u.base.Host }

// Hostname is the upstream's host in lower case, with no port.
func (u *Upstream) Hostname() string { return strings.ToLower(u.base.Hostname()) }

// EndsInVersion reports whether the URL's path ends in an API's version, such as /v1 or /v1beta.
func (u *Upstream) EndsInVersion() bool {
	last := path.Base(u.base.Path)
	return len(last) > 1 && last[0] == 'v' && unicode.IsDigit(rune(last[1]))
}

// AppendStart appends a request's first line and the fields that come from the
// base URL. A login in that URL is sent unless the client is authorized itself.
func (u *Upstream) AppendStart(head, method, path, query []byte, authorized bool) []byte {
	head = append(append(head, method...), ' ')
	head = append(append(head, u.prefix...), u.beyondBase(path)...)
	if head[len(head)-1] == ' ' {
		head = append(head, '/')
	}
	separator := byte('?')
	if u.base.RawQuery != "" {
		head = append(append(head, separator), u.base.RawQuery...)
		separator = '&'
	}
	if len(query) > 0 {
		head = append(append(head, separator), query...)
	}
	head = append(append(head, " HTTP/1.1\r\n"...), u.fields...)
	if u.login != "" && !authorized {
		head = wire.AppendField(head, "Authorization", u.login)
	}
	return head
}

// Base URLs are written both with and without these, and so are clients' paths.
var apiRoots = []string{"/v1/", "/backend-api/codex/", "/backend-api/"}

func (u *Upstream) beyondBase(path []byte) []byte {
	for _, root := range apiRoots {
		if n := len(root) - 1; strings.HasSuffix(u.prefix, root[:n]) && bytes.HasPrefix(path, []byte(root)) && len(u.base.Path) >= n {
			return path[n:]
		}
	}
	return path
}

// Reuse returns a kept-alive connection that is still open, or nil.
func (u *Upstream) Reuse() *Conn {
	for {
		u.mu.Lock()
		last := len(u.idle) - 1
		if last < 0 {
			u.mu.Unlock()
			return nil
		}
		c := u.idle[last]
		u.idle = slices.Delete(u.idle, last, last+1)
		u.mu.Unlock()

		if c.Quiet() {
			return c
		}
		c.Abort()
	}
}

// Release keeps a connection for another request if its reply was read to the
// end, and otherwise closes it.
func (u *Upstream) Release(c *Conn) {
	u.mu.Lock()
	keep := c.reusable() && len(u.idle) < maxIdle
	if keep {
		c.idleSince = time.Time{}
		u.idle = append(u.idle, c)
	}
	u.mu.Unlock()
	if !keep {
		c.Abort()
	}
}

// Trim closes the idle connections that are old, or that the peer has closed.
func (u *Upstream) Trim(now time.Time) {
	u.closeIdle(func(c *Conn) bool {
		if c.idleSince.IsZero() {
			c.idleSince = now
		}
		return now.Sub(c.idleSince) > maxIdleAge || !c.Quiet()
	})
}

// Close closes all idle connections.
func (u *Upstream) Close() { u.closeIdle(func(*Conn) bool { return true }) }

func (u *Upstream) closeIdle(unwanted func(*Conn) bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.idle = slices.DeleteFunc(u.idle, func(c *Conn) bool {
		if !unwanted(c) {
			return false
		}
		c.Abort()
		return true
	})
}
