package wire

import (
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/zeebo/xxh3"
)

// object is a decoded JSON object. A struct would not do: fields that are
// unknown here still count for the cache and for signatures.
type object = map[string]any

var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

func str(o object, key string) string {
	s, _ := o[key].(string)
	return s
}

// objects returns the objects in a list.
func objects(v any) []object {
	list, _ := v.([]any)
	found := make([]object, 0, len(list))
	for _, element := range list {
		if o, ok := element.(object); ok {
			found = append(found, o)
		}
	}
	return found
}

// stringValues appends every string in v that a model can read, by order of keys.
func stringValues(dst []string, v any) []string {
	switch v := v.(type) {
	case string:
		dst = append(dst, v)
	case []any:
		for _, element := range v {
			dst = stringValues(dst, element)
		}
	case object:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if key != "cache_control" && key != "encrypted_content" {
				dst = stringValues(dst, v[key])
			}
		}
	}
	return dst
}

func encode(v any) string {
	raw, _ := json.Marshal(v, json.Deterministic(true)) // v was decoded from JSON
	return string(raw)
}

// Mix extends a hash by another. Order matters.
func Mix(chain, next uint64) uint64 {
	hi, lo := bits.Mul64(chain^0x9e3779b97f4a7c15, next^0xd6e8feb86659fd93)
	return hi ^ lo
}

func hashValue(v any) uint64 {
	switch v := v.(type) {
	case string:
		return xxh3.HashString(v)
	case float64:
		return Mix(1, math.Float64bits(v))
	case bool:
		if v {
			return 2
		}
		return 3
	case []any:
		h := uint64(4)
		for _, element := range v {
			h = Mix(h, hashValue(element))
		}
		return h
	case object:
		return hashExcept(v)
	}
	return 5
}

// hashExcept hashes an object without its cache marker and the given keys.
// With nothing else in it, the hash is 0.
func hashExcept(o object, skip ...string) uint64 {
	var sum uint64
	for key, value := range o {
		if key != "cache_control" && !slices.Contains(skip, key) {
			sum += Mix(xxh3.HashString(key), hashValue(value))
		}
	}
	return sum
}
