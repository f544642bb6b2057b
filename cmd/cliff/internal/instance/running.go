package instance

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"cliffproxy/fastproxy/monitor/pages"
)

// Endpoint says how clients reach a proxy, and where it sends them.
type Endpoint struct {
	// URL has a scheme, a host and a port, and no path.
	URL string `json:"url"`
	// Upstreams maps names to base URLs, with any credentials that they hold.
	Upstreams map[string]string `json:"upstreams"`
	// Given names all upstreams but the built-in ones that came from the
	// instance's config.toml or the defaults.
	Given []string `json:"given,omitempty"`
	// OpenAIPrefix ends the base URL of OpenAI's clients.
	OpenAIPrefix string `json:"openai_prefix"`
	// Cert is the file of the certificate that the proxy serves, if any.
	Cert     string          `json:"cert,omitempty"`
	Settings []pages.Setting `json:"settings"`
}

// Port is the port in URL.
func (e *Endpoint) Port() int {
	port, _ := strconv.Atoi(e.URL[strings.LastIndexByte(e.URL, ':')+1:]) // LocalURL wrote it
	return port
}

// Kind says what started a proxy.
type Kind string

// The kinds.
const (
	Service    Kind = "service"
	Foreground Kind = "serve"
	Private    Kind = "run"
)

// Running is a proxy's own note that it is listening. The proxy keeps the
// note's file locked, so neither a crash nor a reused pid or port can pass for it.
type Running struct {
	Endpoint
	Format  int       `json:"format"`
	Kind    Kind      `json:"kind"`
	PID     int       `json:"pid"`
	Version string    `json:"version"`
	Started time.Time `json:"started"`
	// Reload is zero for a version that cannot reload.
	Reload Reload `json:"reload,omitzero"`
}

// Reload tells how a proxy's latest reading of its settings went.
type Reload struct {
	Started time.Time `json:"started"`
	// Error says why the earlier settings stay in force, if they do.
	Error    string   `json:"error,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// RunningDir holds the notes.
func (i *Instance) RunningDir() string { return filepath.Join(i.StateDir(), "running") }

// Note makes this process's proxy known to the other commands.
type Note struct {
	inst    *Instance
	started time.Time
	// replaced stays locked, since a reader may have opened it just before file took its name.
	file, replaced *os.File
}

// NewNote returns a note that has not been written yet.
func (i *Instance) NewNote() *Note { return &Note{inst: i, started: time.Now()} }

func (n *Note) path() string {
	return filepath.Join(n.inst.RunningDir(), strconv.Itoa(os.Getpid())+".json")
}

// Write writes the note, or replaces it.
func (n *Note) Write(r Running) error {
	r.Format = 1
	r.PID = os.Getpid()
	r.Started = n.started
	n.inst.Sweep()
	if err := os.MkdirAll(n.inst.RunningDir(), 0o700); err != nil {
		return err
	}
	// The note gets its name only when it is locked and whole.
	file, err := os.CreateTemp(n.inst.RunningDir(), "new")
	if err != nil {
		return err
	}
	err = errors.Join(syscall.Flock(int(file.Fd()), syscall.LOCK_EX), json.NewEncoder(file).Encode(r))
	if err == nil {
		err = os.Rename(file.Name(), n.path())
	}
	if err != nil {
		return errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	n.replaced.Close() // a nil file takes no harm
	n.replaced = n.file
	n.file = file
	return nil
}

// Withdraw removes the note.
func (n *Note) Withdraw() {
	if n.file != nil {
		os.Remove(n.path())
		n.file.Close()
		n.replaced.Close()
	}
}

// Proxies lists the instance's live proxies: the service, those started by
// hand, then the private ones, each newest first.
func (i *Instance) Proxies() []Running {
	var live []Running
	for _, name := range i.notes() {
		if r, ok := i.readNote(name); ok {
			live = append(live, r)
		}
	}
	order := []Kind{Service, Foreground, Private}
	slices.SortFunc(live, func(a, b Running) int {
		return cmp.Or(slices.Index(order, a.Kind)-slices.Index(order, b.Kind), b.Started.Compare(a.Started))
	})
	return live
}

// ProxyAt returns the user's live proxy at a URL, of whichever instance, or nil.
func (i *Instance) ProxyAt(url string) *Running {
	for _, other := range i.All() {
		for _, r := range other.Proxies() {
			if r.URL == url {
				return &r
			}
		}
	}
	return nil
}

// Service returns the live proxy of the instance's service, or nil.
func (i *Instance) Service() *Running {
	proxies := i.Proxies()
	if len(proxies) > 0 && proxies[0].Kind == Service {
		return &proxies[0]
	}
	return nil
}

// Sweep removes the notes of proxies that died.
func (i *Instance) Sweep() {
	for _, name := range i.notes() {
		if _, ok := i.readNote(name); !ok {
			os.Remove(filepath.Join(i.RunningDir(), name))
		}
	}
}

func (i *Instance) notes() []string {
	names, _ := fs.Glob(os.DirFS(i.RunningDir()), "*.json") // the pattern is valid
	return names
}

func (i *Instance) readNote(name string) (r Running, live bool) {
	file, err := os.Open(filepath.Join(i.RunningDir(), name))
	if err != nil {
		return r, false
	}
	defer file.Close()
	locked := errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
	return r, locked && json.NewDecoder(file).Decode(&r) == nil
}

// LocalURL is the address at which this machine reaches a proxy that listens on host.
func LocalURL(host string, port int, secure bool) string {
	if net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	scheme := "http://"
	if secure {
		scheme = "https://"
	}
	return scheme + net.JoinHostPort(host, strconv.Itoa(port))
}
