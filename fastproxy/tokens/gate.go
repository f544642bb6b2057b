package tokens

import (
	"crypto/sha256"
	"errors"
	"log/slog"
	"os"
	"sync"
	"syscall"
	"time"

	"cliffproxy/fastproxy"
)

// recheckEvery is how stale a gate's copy of the file may be.
const recheckEvery = 100 * time.Millisecond

// ErrNoTokens is Open's answer for a proxy that others can reach.
var ErrNoTokens = errors.New("listening beyond loopback needs a token: make one with `cliff token add NAME`")

// Gate admits the bearers of the tokens in a file, which it follows. It is
// open to all until it first sees a token or a damaged file, and never opens
// again. While the file cannot be read it admits nobody.
type Gate struct {
	path string
	log  *slog.Logger

	mu      sync.Mutex
	checked time.Time
	stamp   os.FileInfo // of the file that callers came from; nil to read it again
	settled bool        // the stamp is old enough to show any later edit
	callers map[Hash]fastproxy.Caller
	closed  bool
	damaged bool
}

// Open reads the token file. An exposed proxy, one that listens beyond
// loopback, needs a token in it.
func Open(path string, exposed bool, log *slog.Logger) (*Gate, error) {
	g := &Gate{path: path, log: log}
	if err := g.load(); err != nil {
		return nil, err
	}
	if exposed && !g.closed {
		return nil, ErrNoTokens
	}
	return g, nil
}

// Authenticate implements fastproxy.Authenticator.
func (g *Gate) Authenticate(token []byte) (fastproxy.Caller, bool) {
	hash := sha256.Sum256(token)
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Since(g.checked) >= recheckEvery {
		g.refresh()
	}
	if !g.closed && !g.damaged {
		return fastproxy.Caller{Admin: true}, true
	}
	caller, ok := g.callers[hash]
	return caller, ok
}

func (g *Gate) refresh() {
	err := g.load()
	if err != nil && !g.damaged {
		g.log.Error("refusing every caller until the token file can be read", "error", err)
	}
	g.damaged = err != nil
}

func (g *Gate) load() error {
	g.checked = time.Now()
	stamp, err := os.Stat(g.path)
	// Opening the file would need a descriptor, and a busy proxy may have none left.
	if isMissing(err) {
		g.stamp = nil
		g.callers = nil
		return nil
	}
	unchanged := err == nil && g.stamp != nil && sameStamp(stamp, g.stamp)
	if unchanged && g.settled {
		return nil
	}
	all, err := List(g.path)
	outOfDescriptors := errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
	if outOfDescriptors && unchanged {
		return nil
	}
	if err != nil {
		g.stamp = nil
		g.callers = nil
		g.closed = g.closed || !outOfDescriptors
		return err
	}
	// Two edits within one tick of the file system's clock can look alike.
	g.settled = stamp != nil && time.Since(stamp.ModTime()) >= 2*time.Second
	g.stamp = stamp
	g.callers = make(map[Hash]fastproxy.Caller, len(all))
	for _, t := range all {
		g.callers[t.Hash] = fastproxy.Caller{User: t.Name, Admin: t.Admin}
		g.closed = true
	}
	return nil
}

func sameStamp(a, b os.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
