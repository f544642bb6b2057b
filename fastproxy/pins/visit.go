package pins

import (
	"encoding/binary"
	"time"

	"github.com/zeebo/xxh3"
)

// visitsPerGeneration is how many of the latest visits are sure to be remembered.
const visitsPerGeneration = 16_384

// visit is a request that reached the provider, and so left its prompt in the cache.
type visit struct {
	// Prefix is the hash of the history up to the model's last message, or of the
	// head if it has yet to speak. What follows that is often changed and sent again.
	Prefix uint64
	// Tail is the hash of the last few messages of that prefix alone. It finds the
	// session again after the client has changed an earlier one.
	Tail uint64
	// Whole is the hash of the whole history.
	Whole uint64
	// Early is the hash of the history up to EarlyMessage. A change there leaves
	// little of the cache.
	Early        uint64
	EarlyMessage int32
	// Revised is set if the client had changed an earlier message since the visit before.
	Revised bool
	// Family is shared by a session and its forks, which read each other's cache.
	Family uint64
	Setup  setup
	// Time is when the request started, in nanoseconds since 1970.
	Time     int64
	Lifetime time.Duration
}

// setup holds the hashes of all that comes before the messages in the provider's cache.
type setup struct{ Model, System, Tools uint64 }

// cacheKey stands for the cache that the visit used.
func (v *visit) cacheKey() uint64 {
	return chain(v.Family, v.Setup.Model, v.Setup.System, v.Setup.Tools)
}

func chain(hash uint64, values ...uint64) uint64 {
	var buffer [8]byte
	for _, value := range values {
		binary.LittleEndian.PutUint64(buffer[:], value)
		hash = xxh3.HashSeed(buffer[:], hash)
	}
	return hash
}

// visitTable finds the latest visit by its prefix, its tail or its cache key.
// When the recent generation is full, it takes the place of the older one.
type visitTable struct {
	recent, older map[uint64]*visit
	// count is the number of visits in the recent generation.
	count int
}

// get returns nil for an unknown key. The visit must not be changed.
func (t *visitTable) get(key uint64) *visit {
	if v := t.recent[key]; v != nil {
		return v
	}
	return t.older[key]
}

// put files a visit under each of its keys that has no later one.
func (t *visitTable) put(v visit) {
	var stored *visit
	for _, key := range [...]uint64{v.Prefix, v.Tail, v.cacheKey()} {
		if known := t.get(key); known != nil && known.Time >= v.Time {
			continue
		}
		if stored == nil {
			t.countVisit()
			stored = new(v)
		}
		t.recent[key] = stored
	}
}

func (t *visitTable) countVisit() {
	if t.recent == nil || t.count == visitsPerGeneration {
		*t = visitTable{recent: map[uint64]*visit{}, older: t.recent}
	}
	t.count++
}
