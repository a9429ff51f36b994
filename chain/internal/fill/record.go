package fill

import (
	"math/big"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/idl"
)

// Record is an account's data, or one element of a list in it, read field by field.
// Programs grow their accounts over time, so a field past the end reads as zero.
type Record struct {
	Layout *idl.Layout
	Data   []byte
}

// Uint reads an unsigned field, or a flag as 0 or 1.
func (r Record) Uint(path string) uint64 {
	number, _ := r.Layout.Uint64(r.Data, path)
	return number
}

// Integer reads an integer field of any width.
func (r Record) Integer(path string) *big.Int {
	raw, t, ok := r.Layout.Bytes(r.Data, path)
	if !ok || (t.Kind != idl.Uint && t.Kind != idl.Int) {
		return new(big.Int)
	}
	return t.Integer(raw)
}

// Address reads an address field. It is zero when not set.
func (r Record) Address(path string) solana.PublicKey {
	address, _ := r.Layout.Key(r.Data, path)
	if address == nullAddress {
		return solana.PublicKey{}
	}
	return address
}

// List reads an array or vector of structs.
func (r Record) List(path string) []Record {
	elements, t := r.elements(path)
	if t == nil {
		return nil
	}
	layout := &idl.Layout{Fields: t.Fields}
	records := make([]Record, len(elements))
	for i, element := range elements {
		records[i] = Record{Layout: layout, Data: element}
	}
	return records
}

// elements splits a list whose elements have one size.
func (r Record) elements(path string) (Value, *idl.Type) {
	raw, t, ok := r.Layout.Bytes(r.Data, path)
	if !ok || !isList(t) {
		return nil, nil
	}
	size, _ := t.Elem.Size()
	var elements Value
	for raw = t.SeedBytes(raw); size > 0 && len(raw) >= size; raw = raw[size:] {
		elements = append(elements, raw[:size:size])
	}
	return elements, t.Elem
}

func isList(t *idl.Type) bool { return t.Kind == idl.Array || t.Kind == idl.Vec }

// value reads the field at a path, or that field of each element where the path passes through a list.
// It reports whether the layout has the field.
func (r Record) value(path string) (Value, bool) {
	if t, ok := r.Layout.TypeOf(path); ok {
		if isList(t) {
			elements, _ := r.elements(path)
			return elements, true
		}
		raw, _, present := r.Layout.Bytes(r.Data, path)
		if size, _ := t.Size(); !present {
			raw = make([]byte, size)
		}
		return Value{t.SeedBytes(raw)}, true
	}
	for end := strings.LastIndex(path, "."); end > 0; end = strings.LastIndex(path[:end], ".") {
		if t, ok := r.Layout.TypeOf(path[:end]); !ok || !isList(t) {
			continue
		}
		var column Value
		for _, element := range r.List(path[:end]) {
			value, ok := element.value(path[end+1:])
			if !ok {
				return nil, false
			}
			column = append(column, value...)
		}
		return column, true
	}
	return nil, false
}
