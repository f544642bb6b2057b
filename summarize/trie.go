package summarize

import (
	"container/list"
	"sync"

	"github.com/zeebo/xxh3"
)

// trie memoises the fold. A path from a root spells one history. Snapshots of
// the fold hang where requests ended; they are what the LRU orders, and a
// node lives for as long as one hangs at or below it.
type trie struct {
	mu           sync.RWMutex
	nodes        map[xxh3.Uint128]*node
	lru          list.List // of *snapshot, newest first
	bytes        int
	maxBytes     int
	hits, misses uint64
}

// node is one message after all those before it. But for id, its fields are
// guarded by the trie's lock.
type node struct {
	// next is the child that was last followed, and the first to be tried.
	next *node
	// raw and length are the spelling that the message was last seen with.
	raw       uint64
	length    int
	snapshots *snapshot
	pins      []modelPin
	stride    *stride

	id       xxh3.Uint128
	parent   *node
	children int32
	attached bool
}

// snapshot is the fold's state after a node, under one foldKey.
type snapshot struct {
	key   foldKey
	state *state // nil once removed
	node  *node
	// sibling is the next snapshot on the same node.
	sibling *snapshot
	// previous is the snapshot that this one was folded from. It is kept for
	// one more request, which may replace the last message.
	previous *snapshot
	place    *list.Element
	bytes    int
}

func (t *trie) stats() Stats {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return Stats{Bytes: t.bytes, Nodes: len(t.nodes), Hits: t.hits, Misses: t.misses}
}

// find returns the node with an id, or a new one that is not yet in the trie.
// The caller holds the lock.
func (t *trie) find(id xxh3.Uint128) *node {
	if n := t.nodes[id]; n != nil {
		return n
	}
	return &node{id: id}
}

// child is find for a node that follows another. The usual cases spare the map,
// which is seldom in the cache.
func (t *trie) child(parent *node, id xxh3.Uint128) *node {
	switch {
	case parent.children == 0:
		return &node{id: id}
	case parent.next != nil && parent.next.id == id:
		return parent.next
	}
	return t.find(id)
}

// attach puts n under parent, and returns the node that now stands there.
func (t *trie) attach(parent, n *node) *node {
	if n.attached {
		return n
	}
	if rival := t.nodes[n.id]; rival != nil {
		return rival
	}
	n.parent, n.attached = parent, true
	if parent != nil {
		parent.children++
	}
	t.nodes[n.id] = n
	t.bytes += nodeBytes
	return n
}

// record adds a walked history to the trie, and returns its last node.
func (t *trie) record(h *history) *node {
	t.hits += uint64(h.marks.count - h.misses)
	t.misses += uint64(h.misses)

	// Nodes leave from the leaves up, so the attached ones are a prefix.
	from := min(h.firstMiss, h.marks.count)
	for from > 0 && !h.nodeBefore(from).attached {
		from--
	}
	if from == 0 {
		h.root = t.attach(nil, h.root)
	}
	parent := h.nodeBefore(from)
	for i := from; i < h.marks.count; i++ {
		m := h.marks.at(i)
		if n := t.attach(parent, m.node); n != m.node {
			m.node = n
			h.marks.set(i, m)
		}
		if parent.next != m.node || m.node.raw != m.raw {
			parent.next, m.node.raw, m.node.length = m.node, m.raw, m.Len()
		}
		parent = m.node
	}
	t.layStrides(h)
	return parent
}

func (n *node) snapshot(key *foldKey) *snapshot {
	s := n.snapshots
	for s != nil && s.key != *key {
		s = s.sibling
	}
	return s
}

// save hangs a state on n, or marks the one there as used. From is the
// snapshot that the state was folded from, if any.
func (t *trie) save(n *node, key *foldKey, st *state, from *snapshot) {
	s := n.snapshot(key)
	if s == nil {
		s = &snapshot{key: *key, node: n, sibling: n.snapshots}
		s.place, n.snapshots = t.lru.PushFront(s), s
	}
	if from != nil && from != s && from.state != nil {
		t.remove(from.previous)
		from.previous, s.previous = nil, from
		t.lru.MoveToFront(from.place)
		if from.state.cuts() == st.cuts() {
			t.charge(from, from.state.ownBytes()) // the newer state pays for what they share
		}
	}
	s.state = st
	t.lru.MoveToFront(s.place)
	t.charge(s, st.ownBytes()+st.sharedBytes)
}

func (t *trie) charge(s *snapshot, bytes int) {
	t.bytes += bytes - s.bytes
	s.bytes = bytes
}

func (t *trie) evict() {
	for t.bytes > t.maxBytes && t.lru.Len() > 0 {
		t.remove(t.lru.Back().Value.(*snapshot))
	}
}

// remove takes out a snapshot, and the nodes that were there only for it.
func (t *trie) remove(s *snapshot) {
	if s == nil || s.state == nil {
		return
	}
	n := s.node
	link := &n.snapshots
	for *link != s {
		link = &(*link).sibling
	}
	*link = s.sibling
	t.charge(s, 0)
	t.lru.Remove(s.place)
	*s = snapshot{}

	for n != nil && n.children == 0 && n.snapshots == nil {
		delete(t.nodes, n.id)
		t.bytes -= nodeBytes
		t.setStride(n, nil)
		parent := n.parent
		n.parent, n.attached = nil, false
		if parent != nil {
			if parent.children--; parent.next == n {
				parent.next = nil
			}
		}
		n = parent
	}
}
