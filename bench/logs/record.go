package logs

import (
	"encoding/json"
	"math"
	"time"

	"github.com/zeebo/xxh3"

	"cliffproxy/bench/wire"
)

// record is a JSON object whose values are still undecoded, since most of a
// log is never needed. A value of an unexpected type reads as absent. A record
// aliases its line: whatever outlives that must be copied.
type record []wire.Field

// object returns nil for what is no JSON object, and for an empty one.
func object(raw []byte) record {
	if fields, err := wire.Fields(raw); err == nil {
		return fields
	}
	return nil
}

func (r record) raw(name string) json.RawMessage { return wire.Get(r, name) }

func (r record) has(name string) bool {
	raw := r.raw(name)
	return raw != nil && string(raw) != "null"
}

func (r record) child(name string) record { return object(r.raw(name)) }

// children returns a list's objects.
func (r record) children(name string) (list []record) {
	elements, _ := wire.Elements(r.raw(name)) // Any other type holds none.
	for _, raw := range elements {
		if child := object(raw); child != nil {
			list = append(list, child)
		}
	}
	return list
}

func (r record) flag(name string) bool { return string(r.raw(name)) == "true" }

func (r record) text(name string) string { return wire.String(r, name) }

func (r record) number(name string) int {
	n, _ := decode[json.Number](r.raw(name)).Float64() // 0 if absent
	return int(n)
}

// tokens reads a count of tokens. One that no request could have reads as 0.
func (r record) tokens(name string) int {
	const most = 100_000_000
	if n := r.number(name); n > 0 && n < most {
		return n
	}
	return 0
}

func (r record) time() time.Time { return decode[time.Time](r.raw("timestamp")) }

// unixTime reads a count of units since 1970. One that no log could have reads as the zero time.
func (r record) unixTime(name string, unit time.Duration) time.Time {
	count, _ := decode[json.Number](r.raw(name)).Float64() // 0 if absent
	nanoseconds := count * float64(unit)
	if nanoseconds <= 0 || nanoseconds >= math.MaxInt64 {
		return time.Time{}
	}
	return time.Unix(0, int64(nanoseconds)).UTC().Round(time.Millisecond)
}

func decode[T any](raw []byte) (value T) {
	if raw != nil {
		_ = json.Unmarshal(raw, &value) // any other type leaves the zero value
	}
	return value
}

// quoted is a string value as JSON, and the empty string for any other.
func (r record) quoted(name string) json.RawMessage {
	if raw := r.raw(name); len(raw) > 0 && raw[0] == '"' {
		return raw
	}
	return json.RawMessage(`""`)
}

// stamp hashes the named values, which a copy of the log spells alike.
func (r record) stamp(names ...string) (hash uint64) {
	for _, name := range names {
		hash = wire.Mix(hash, xxh3.Hash(r.raw(name)))
	}
	return hash
}

func isEmptyText(block record) bool {
	return block.text("type") == "text" && len(block.quoted("text")) == len(`""`)
}

func textBlock(text any) json.RawMessage { return wire.Spell("type", "text", "text", text) }
