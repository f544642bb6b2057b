package settings

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"cliffproxy/cmd/cliff/internal/instance"
	"cliffproxy/cmd/cliff/internal/textfile"
	"cliffproxy/fastproxy"
	"cliffproxy/fastproxy/monitor/pages"
	"cliffproxy/summarize"
)

// Proxy returns a proxy's configuration, with the certificates read.
func (l *Loaded) Proxy() (config fastproxy.Config, err error) {
	config = fastproxy.Config{
		Engine:           summarize.New(l.Models, int(l.StoreMaxBytes)),
		Settings:         l.Summarize(),
		PerModel:         l.PerModel,
		ClientWindows:    l.ClientWindows,
		Upstreams:        l.upstreams(),
		KeyPrefixes:      l.AllowKeyPrefix,
		AWSProfile:       l.AWSProfile,
		LendAWSIdentity:  l.LendAWSIdentity,
		Holdout:          l.Holdout,
		Strict:           l.Strict,
		DebugDir:         l.DebugDir,
		DebugMaxBytes:    int(l.DebugMaxBytes),
		OverflowPatterns: l.OverflowPatterns,
		MaxBody:          int(l.MaxBody),
		MemoryBudget:     int(l.MemoryBudget),
		HeaderTimeout:    time.Duration(l.HeaderTimeout),
		IdleTimeout:      time.Duration(l.IdleTimeout),
		ClientTimeout:    time.Duration(l.ClientTimeout),
		Hosts:            append([]string{l.Host}, l.AllowHost...),
	}
	if config.Compress, err = l.codings(); err != nil {
		return config, err
	}
	if l.CACert != "" {
		if config.RootCAs, err = authorities(l.CACert); err != nil {
			return config, fmt.Errorf("--ca-cert: %w", err)
		}
	}
	if l.TLSCert != "" {
		pair, err := tls.LoadX509KeyPair(l.TLSCert, l.TLSKey)
		if err != nil {
			return config, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		config.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	}
	return config, nil
}

func authorities(path string) (*x509.CertPool, error) {
	pem, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	pool, err := x509.SystemCertPool()
	if err == nil && !pool.AppendCertsFromPEM(pem) {
		err = fmt.Errorf("%s holds no PEM certificate", path)
	}
	return pool, err
}

func (l *Loaded) upstreams() map[string]string {
	upstreams := maps.Clone(l.namedUpstreams)
	upstreams[fastproxy.UpstreamAnthropic] = string(l.AnthropicUpstream)
	upstreams[fastproxy.UpstreamOpenAI] = string(l.OpenAIUpstream)
	upstreams[fastproxy.UpstreamChatGPT] = string(l.ChatGPTUpstream)
	l.addUpstreams(upstreams)
	for _, named := range l.Upstream {
		upstreams[named.Name] = string(named.URL)
	}
	return upstreams
}

// Address is where the proxy is to listen.
func (l *Loaded) Address() (*net.TCPAddr, error) {
	address, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(l.Host, strconv.Itoa(int(l.Port))))
	if err != nil {
		return nil, fmt.Errorf("host, from %s: %w", l.Setting("host").Origin, err)
	}
	return address, nil
}

// Public lists the settings as they may be shown.
func (l *Loaded) Public() []pages.Setting {
	var list []pages.Setting
	for _, s := range l.Table {
		list = append(list, pages.Setting{Name: s.Name(), Value: s.Public(), Origin: s.provenance()})
	}
	return append(list, l.fileOnly...)
}

// Endpoint describes a proxy with these settings that listens on port.
func (l *Loaded) Endpoint(port int) instance.Endpoint {
	e := instance.Endpoint{
		URL:          instance.LocalURL(l.Host, port, l.TLSCert != ""),
		Upstreams:    l.upstreams(),
		OpenAIPrefix: OpenAIPrefix(string(l.OpenAIUpstream), l.OpenAIPrefix),
		Cert:         l.TLSCert,
		Settings:     l.Public(),
	}
	for _, name := range slices.Sorted(maps.Keys(e.Upstreams)) {
		own := l.Setting(name + "-upstream")
		givenByName := l.ListsUpstream(name) && l.Setting("upstream").Source > File
		if own == nil || own.Source > File || givenByName || l.Config != "" {
			e.Given = append(e.Given, name)
		}
	}
	return e
}

// OpenAIPrefix is what must follow upstream in a client's base URL. People
// often paste a provider's base URL, which has the prefix already.
func OpenAIPrefix(upstream, prefix string) string {
	prefix = strings.TrimRight(prefix, "/")
	if u, err := url.Parse(upstream); err == nil && strings.HasSuffix(strings.TrimRight(u.Path, "/"), prefix) {
		return ""
	}
	return prefix
}

// HasUpstream reports whether an upstream has this name.
func (l *Loaded) HasUpstream(name string) bool { return l.upstreams()[name] != "" }

// ListsUpstream reports whether the upstream setting has this name. Such an entry beats a built-in upstream's own setting.
func (l *Loaded) ListsUpstream(name string) bool {
	return slices.ContainsFunc(l.Upstream, func(named NamedURL) bool { return named.Name == name })
}

// AddUpstream adds a base URL from an agent's own config as a named upstream.
func (l *Loaded) AddUpstream(name, base, origin string) error {
	named := NamedURL{Name: name}
	if err := named.URL.UnmarshalText([]byte(base)); err != nil {
		return fmt.Errorf("the base URL in %s: %w", origin, err)
	}
	l.Upstream = append(l.Upstream, named)
	if s := l.Setting("upstream"); s.Source < Client {
		s.Source = Client
		s.Origin = origin
	}
	return nil
}

// MakePrivate moves the proxy to a free loopback port, in plain HTTP.
func (l *Loaded) MakePrivate() {
	l.Listen = defaults().Listen
	l.Port = 0
	for _, s := range l.Table {
		if s.flag.Tag.Group == "Listening" {
			s.Source = Default
			s.Origin = "cliff run"
		}
	}
}
