package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// Field is one member of a JSON object.
type Field struct {
	Name  string
	Value json.RawMessage
}

// Fields splits a JSON object into its members, in order. They alias raw.
func Fields(raw []byte) ([]Field, error) {
	var fields []Field
	err := split(raw, '{', func(name string, start, end int) {
		fields = append(fields, Field{name, raw[start:end:end]})
	})
	return fields, err
}

// Elements splits a JSON array into its elements. They alias raw.
func Elements(raw []byte) ([]json.RawMessage, error) {
	var elements []json.RawMessage
	err := split(raw, '[', func(_ string, start, end int) {
		elements = append(elements, raw[start:end:end])
	})
	return elements, err
}

// NewDecoder returns a decoder that passes bad text and repeated names, since
// those spoil only the message that holds them.
func NewDecoder(raw []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(raw), lenient)
}

// split visits the place of each value in an object or an array.
func split(raw []byte, kind jsontext.Kind, visit func(name string, start, end int)) error {
	decoder := NewDecoder(raw)
	if first, _ := decoder.ReadToken(); first.Kind() != kind {
		return fmt.Errorf("invalid JSON: expected %v", kind)
	}
	for decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		var name string
		if kind == '{' {
			token, err := decoder.ReadToken()
			if err != nil {
				return fmt.Errorf("invalid JSON: %w", err)
			}
			name = token.String()
		}
		value, err := decoder.ReadValue()
		if err != nil {
			return fmt.Errorf("invalid JSON: %w", err)
		}
		end := int(decoder.InputOffset())
		visit(name, end-len(value), end)
	}
	if _, err := decoder.ReadToken(); err != nil {
		return fmt.Errorf("invalid JSON: %w", err)
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("invalid JSON: text follows the value")
	}
	return nil
}
