// Package pins remembers what a request cannot show: what the provider has
// refused, and when its cache was last used. From that it makes the pins that
// the fold reads. It holds keyed hashes, times and numbers, and no text.
package pins

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"sync"
	"sync/atomic"
)

// Store holds the pins and the visits of all sessions. It is safe for concurrent use.
type Store struct {
	secret [secretBytes]byte
	// disk is nil for a store in memory, and loaded is set once there is nothing left to load.
	disk   *disk
	loaded atomic.Bool
	// started runs before the secret is first used. Neither that nor disk changes after it.
	started sync.Once

	mu     sync.Mutex
	pins   pinTable
	visits visitTable
}

const secretBytes = 32

// InMemory returns a store that ends with the process, unless KeepIn is called.
func InMemory() *Store {
	s := &Store{}
	rand.Read(s.secret[:])
	s.loaded.Store(true)
	return s
}

// seed keys all the hashes of one user at one upstream.
func (s *Store) seed(user, upstream string) uint64 {
	s.started.Do(s.start)
	input := make([]byte, 0, 128)
	input = append(input, s.secret[:]...)
	input = append(input, upstream...)
	input = append(input, 0)
	input = append(input, user...)
	sum := sha256.Sum256(input)
	return binary.LittleEndian.Uint64(sum[:])
}

func (s *Store) keepPin(p pin) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pins.put(p)
	s.writePin(p)
}

func (s *Store) keepVisit(v visit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.visits.put(v)
	s.writeVisit(v)
}
