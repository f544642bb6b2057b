package wire

import (
	"encoding/json"
	"slices"

	"github.com/bytedance/sonic"
	"github.com/go-json-experiment/json/jsontext"
)

// JSON encodes a value as clients do, with no escaping of HTML. It is for
// values of the program's own making, and panics on one that has no encoding.
func JSON(v any) json.RawMessage {
	raw, err := sonic.Marshal(v)
	if err != nil {
		panic(err)
	}
	return raw
}

// Object is the reverse of Fields.
func Object(fields ...Field) json.RawMessage {
	raw := []byte{'{'}
	for i, f := range fields {
		if i > 0 {
			raw = append(raw, ',')
		}
		raw = AppendField(raw, f)
	}
	return append(raw, '}')
}

// Spell writes an object from alternating names and values, in their order.
// A value that is JSON already is copied as it is.
func Spell(pairs ...any) json.RawMessage {
	fields := make([]Field, len(pairs)/2)
	for i := range fields {
		value, _ := pairs[2*i+1].(json.RawMessage)
		if value == nil {
			value = JSON(pairs[2*i+1])
		}
		fields[i] = Field{Name: pairs[2*i].(string), Value: value}
	}
	return Object(fields...)
}

// AppendField appends a member of an object, with no comma.
func AppendField(dst []byte, f Field) []byte {
	return append(append(append(dst, JSON(f.Name)...), ':'), f.Value...)
}

// Array is the reverse of Elements.
func Array(elements ...json.RawMessage) json.RawMessage {
	raw := []byte{'['}
	for i, element := range elements {
		if i > 0 {
			raw = append(raw, ',')
		}
		raw = append(raw, element...)
	}
	return append(raw, ']')
}

// Get returns the value of the named field, or nil.
func Get(fields []Field, name string) json.RawMessage {
	for _, f := range fields {
		if f.Name == name {
			return f.Value
		}
	}
	return nil
}

// String returns the value of the named field, or "" if that is no string.
func String(fields []Field, name string) string {
	text, _ := jsontext.AppendUnquote(nil, Get(fields, name)) // bad text is mended, and any other type gives none
	return string(text)
}

// Set returns a copy of fields in which the named one has the value: in its
// place, or else last. A nil value removes the field.
func Set(fields []Field, name string, value json.RawMessage) []Field {
	fields = slices.Clone(fields)
	i := slices.IndexFunc(fields, func(f Field) bool { return f.Name == name })
	switch {
	case i >= 0 && value == nil:
		return slices.Delete(fields, i, i+1)
	case i >= 0:
		fields[i].Value = value
	case value != nil:
		return append(fields, Field{name, value})
	}
	return fields
}

// Blocks splits a content value, taking a string for one text block.
func Blocks(content json.RawMessage) []json.RawMessage {
	if len(content) > 0 && content[0] == '"' {
		return []json.RawMessage{Object(Field{"type", []byte(`"text"`)}, Field{"text", content})}
	}
	blocks, _ := Elements(content) // anything else holds no blocks
	return blocks
}
