// Package trie recognises the messages of a request that earlier requests had,
// by their hashes, and keeps snapshots of the work done on them. It is only a
// memo: it holds no message, and does not know what a snapshot is.
package trie

import (
	"container/list"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"cliffproxy/codec"
)

// ID identifies a message together with all before it, for one caller and one process.
type ID = xxh3.Uint128

// Snapshot is the work done on a history. Many requests may read it at once,
// so it must not change once it is saved.
type Snapshot interface {
	// Bytes is the snapshot's memory, less what it shares with a later one, which may be nil.
	Bytes(later Snapshot) int
}

// Trie holds histories as paths from a root, with snapshots where requests
// ended. The least recently used snapshot is the first to go, and a node lives
// for as long as a snapshot is at or below it. It is safe for concurrent use.
type Trie struct {
	// seed keeps callers from aiming at each other's nodes, since xxh3 is not
	// cryptographic. It never reaches the output.
	seed     uint64
	maxBytes int

	mu    sync.RWMutex
	nodes map[ID]*node
	// recent lists every *entry, the most recently used first.
	recent list.List
	stats  Stats
}

// Stats describes a trie.
type Stats struct {
	Bytes, Nodes int
	// Hits counts the messages that were recognised by their hash, and Misses those that were parsed.
	Hits, Misses uint64
}

// node is one message after all those before it. But for id, hash and role, its
// fields are guarded by the trie's lock.
type node struct {
	// next is the child that was last followed, and the first to be tried.
	next    *node
	entries []*entry
	// stride, if set, is tried before next.
	stride *stride
	// rawHash, rawLength and markers describe the bytes that the message last came as.
	rawHash   uint64
	rawLength int
	markers   codec.Markers

	attached bool
	role     codec.Role
	children int32
	parent   *node
	// id stands for the message with all before it, and hash for the message alone.
	id   ID
	hash uint64
}

// entry is a snapshot in the trie.
type entry struct {
	key any
	// snapshot is nil once the entry has been removed.
	snapshot Snapshot
	bytes    int
	node     *node
	element  *list.Element
	// previous is the entry that this one was made from. It is kept for one more
	// request, which may replace the last message.
	previous *entry
}

// nodeBytes is a node's memory, with its share of the map at the usual load.
var nodeBytes = int(reflect.TypeFor[node]().Size()) + 48

// New returns a trie that stays within maxBytes.
func New(maxBytes int) *Trie {
	return &Trie{seed: rand.Uint64(), maxBytes: maxBytes, nodes: map[ID]*node{}}
}

// Stats returns the trie's present size and its counters.
func (t *Trie) Stats() Stats {
	t.mu.RLock()
	defer t.mu.RUnlock()
	stats := t.stats
	stats.Nodes = len(t.nodes)
	return stats
}

// find returns the node with an id, or a new one that is not yet in the trie.
func (t *Trie) find(id ID) (n *node, known bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if n := t.nodes[id]; n != nil {
		return n, true
	}
	return &node{id: id}, false
}

// Found is a snapshot on a history's path. Its zero value stands for none.
type Found struct {
	Snapshot Snapshot
	entry    *entry
}

// Find returns the deepest snapshot on the path whose key is deeply equal to
// the given one, and that usable accepts.
func (h *History) Find(key any, usable func(Snapshot) bool) Found {
	for i := h.Len() - 1; i >= 0; i-- {
		var found Found
		h.trie.mu.RLock()
		if e := h.node(i).entry(key); e != nil {
			found = Found{e.snapshot, e}
		}
		h.trie.mu.RUnlock()
		if found.Snapshot != nil && usable(found.Snapshot) {
			return found
		}
	}
	return Found{}
}

func (n *node) entry(key any) *entry {
	for _, e := range n.entries {
		if reflect.DeepEqual(e.key, key) {
			return e
		}
	}
	return nil
}

// Save adds the history to the trie, with a snapshot at its end. From is the
// snapshot that this one was made from.
func (h *History) Save(key any, snapshot Snapshot, from Found) {
	t := h.trie
	strides := h.newStrides()
	t.mu.Lock()
	defer t.mu.Unlock()
	tip := t.attachPath(h)
	for _, s := range strides {
		t.attachStride(h, s)
	}
	e := tip.entry(key)
	if e == nil {
		e = &entry{key: key, node: tip}
		e.element = t.recent.PushFront(e)
		tip.entries = append(tip.entries, e)
	}
	if earlier := from.entry; earlier != nil && earlier != e && earlier.snapshot != nil {
		t.remove(earlier.previous)
		earlier.previous = nil
		e.previous = earlier
		t.touch(earlier, earlier.snapshot.Bytes(snapshot))
	}
	e.snapshot = snapshot
	t.touch(e, snapshot.Bytes(nil))
	for t.stats.Bytes > t.maxBytes && t.recent.Len() > 0 {
		t.remove(t.recent.Back().Value.(*entry))
	}
}

// touch marks an entry as just used, and sets its size.
func (t *Trie) touch(e *entry, bytes int) {
	t.recent.MoveToFront(e.element)
	t.stats.Bytes += bytes - e.bytes
	e.bytes = bytes
}

// attachPath puts a history's nodes into the trie, and returns the last.
func (t *Trie) attachPath(h *History) *node {
	t.stats.Hits += uint64(h.Len() - h.misses)
	t.stats.Misses += uint64(h.misses)

	// Nodes leave from the leaves up, so those that are still attached come first.
	from := min(h.firstMiss, h.Len())
	for from > 0 && !h.nodeBefore(from).attached {
		from--
	}
	if from == 0 {
		h.root = t.attach(nil, h.root)
	}
	parent := h.nodeBefore(from)
	for i := from; i < h.Len(); i++ {
		s, _ := h.step(i)
		n := t.attach(parent, s.node)
		n.rawHash = s.rawHash
		n.rawLength = s.Len()
		n.markers = s.markers
		parent.next = n
		parent = n
	}
	return parent
}

// attach puts n under parent, and returns the node that now stands there.
func (t *Trie) attach(parent, n *node) *node {
	if present := t.nodes[n.id]; present != nil {
		return present
	}
	n.parent = parent
	n.attached = true
	if parent != nil {
		parent.children++
	}
	t.nodes[n.id] = n
	t.stats.Bytes += nodeBytes
	return n
}

// remove takes out an entry, and the nodes that were there only for it.
func (t *Trie) remove(e *entry) {
	if e == nil || e.snapshot == nil {
		return
	}
	n := e.node
	n.entries = slices.DeleteFunc(n.entries, func(other *entry) bool { return other == e })
	t.stats.Bytes -= e.bytes
	t.recent.Remove(e.element)
	*e = entry{}

	for n != nil && n.children == 0 && len(n.entries) == 0 {
		parent := n.parent
		delete(t.nodes, n.id)
		t.stats.Bytes -= nodeBytes
		t.setStride(n, nil)
		n.parent = nil
		n.attached = false
		if parent != nil {
			parent.children--
			if parent.next == n {
				parent.next = nil
			}
		}
		n = parent
	}
}
