package recent

import "testing"

func TestTheLatestKeysStayAndTheOldestGo(t *testing.T) {
	const keep = 4
	var m Map[int, int]
	for latest := range 5 * keep {
		m.Put(latest, -latest, keep)
		for key := range latest + 1 {
			value, known := m.Get(key)
			age := latest - key
			if age < keep && (!known || value != -key) || age >= 2*keep && known {
				t.Fatalf("after key %d, key %d gives %d, %t", latest, key, value, known)
			}
		}
	}
}
