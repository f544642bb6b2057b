// Package summarize is the fold: it decides, from a request and the settings
// alone, what goes upstream.
package summarize

import (
	"math/rand/v2"
	"sync"

	"github.com/zeebo/xxh3"

	"cliffproxy/codec"
	"cliffproxy/summarize/models"
)

// Why Read declines a well-formed request.
var (
	ErrServerHistory = codec.ErrServerHistory
	ErrNoHistory     = codec.ErrNoHistory
)

// Engine folds requests and memoises the work. It is safe for concurrent use.
type Engine struct {
	models *models.Table
	trie   trie
	// seed keeps callers from aiming at each other's nodes, since xxh3 is not
	// cryptographic. It never reaches the output.
	seed     uint64
	requests sync.Pool
}

// New returns an engine whose prefix trie stays within storeMaxBytes.
func New(table *models.Table, storeMaxBytes int) *Engine {
	e := &Engine{models: table, seed: rand.Uint64()}
	e.trie.nodes, e.trie.maxBytes = map[xxh3.Uint128]*node{}, storeMaxBytes
	e.requests.New = func() any { return &Request{engine: e} }
	codec.Quote("") // has sonic compile its encoder now, and not in the first request
	return e
}

// Stats describes the prefix trie.
type Stats struct {
	Bytes, Nodes int
	// Hits and Misses count messages recognised by their hash, and parsed.
	Hits, Misses uint64
}

// Stats returns the trie's present size and its counters.
func (e *Engine) Stats() Stats { return e.trie.stats() }

// Open starts a request. Requests with different credentials share nothing.
func (e *Engine) Open(d *codec.Dialect, credential []byte) *Request {
	r := e.requests.Get().(*Request)
	r.history.start(e, d, credential)
	return r
}
