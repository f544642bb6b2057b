package logs

import "slices"

// tree holds records that name their parents. A rewind starts a second branch
// from an earlier record, and a record with no parent starts a new root.
type tree[T any] struct {
	written []link[T]
	// nodes and byID are set by grow.
	nodes []node[T]
	byID  map[string]int
}

// link is a record as it was logged.
type link[T any] struct {
	id, parent string
	isRoot     bool
	value      T
}

func linkOf[T any](rec record, idKey, parentKey string, value T) link[T] {
	return link[T]{rec.text(idKey), rec.text(parentKey), string(rec.raw(parentKey)) == "null", value}
}

type node[T any] struct {
	parent int // always an earlier node, or none
	root   int
	value  T
}

const none = -1

func (t *tree[T]) add(l link[T]) { t.written = append(t.written, l) }

// grow makes the nodes. A record can be logged before its parent, or twice.
func (t *tree[T]) grow(at *place) {
	t.byID = make(map[string]int, len(t.written))
	firstWithID := make(map[string]int, len(t.written))
	for i, l := range slices.Backward(t.written) {
		firstWithID[l.id] = i
	}
	delete(firstWithID, "")
	placed := make([]bool, len(t.written))
	var line []int
	for i := range t.written {
		line = line[:0]
		for next, waits := i, true; waits && !placed[next]; next, waits = firstWithID[t.written[next].parent] {
			line = append(line, next)
			placed[next] = true
		}
		for _, next := range slices.Backward(line) {
			if !t.place(&t.written[next]) {
				at.skip(Duplicate, "")
			}
		}
	}
	t.written = nil
}

func (t *tree[T]) place(l *link[T]) bool {
	parent, named := t.byID[l.parent]
	if l.isRoot {
		parent = none
	} else if !named {
		// That line was lost, or the log is older than parents.
		parent = len(t.nodes) - 1
	}
	if known, ok := t.byID[l.id]; ok && t.nodes[known].parent == parent {
		return false
	}
	n := node[T]{parent, len(t.nodes), l.value}
	if parent != none {
		n.root = t.nodes[parent].root
	}
	if l.id != "" {
		t.byID[l.id] = len(t.nodes)
	}
	t.nodes = append(t.nodes, n)
	return true
}

// branch is a root's nodes, and which of them lead to the last that was spoken.
type branch struct {
	all  []int
	live map[int]bool
}

// branches returns one branch for each root, oldest first.
func (t *tree[T]) branches(spoken func(*T) bool) []branch {
	var list []branch
	position := map[int]int{}
	for i, n := range t.nodes {
		if n.root == i {
			position[i] = len(list)
			list = append(list, branch{live: map[int]bool{}})
		}
		b := &list[position[n.root]]
		b.all = append(b.all, i)
	}
	for _, b := range list {
		for _, leaf := range slices.Backward(b.all) {
			if spoken(&t.nodes[leaf].value) {
				for i := leaf; i != none; i = t.nodes[i].parent {
					b.live[i] = true
				}
				break
			}
		}
	}
	return list
}
