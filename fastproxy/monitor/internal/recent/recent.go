// Package recent has a map that forgets its oldest entries, so that its memory stays bounded.
package recent

// Map holds two generations of entries. When the newer is full, it takes the place
// of the older. The zero Map is empty. It is not safe for concurrent use.
type Map[K comparable, V any] struct{ newer, older map[K]V }

// Get returns the value that was last put under a key, unless that has been forgotten.
func (m *Map[K, V]) Get(key K) (value V, known bool) {
	value, known = m.newer[key]
	if !known {
		value, known = m.older[key]
	}
	return value, known
}

// Put stores a value. The latest keys, as many as keep says, are sure to be
// remembered, and the map holds at most twice that number.
func (m *Map[K, V]) Put(key K, value V, keep int) {
	if m.newer == nil || len(m.newer) >= keep {
		m.older = m.newer
		m.newer = map[K]V{}
	}
	m.newer[key] = value
}
