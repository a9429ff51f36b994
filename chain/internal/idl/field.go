package idl

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/names"
)

// Offset gives where a field starts in the data, discriminator included, if all before it has a fixed size.
// A path joins field names, however spelled, and array indexes with dots: "deposits.0.deposit_reserve".
func (l *Layout) Offset(path string) (offset int, t *Type, ok bool) {
	return l.locate(path, func(t *Type, _ int) (int, bool) { return t.Size() })
}

// TypeOf gives the type of the field at a path.
func (l *Layout) TypeOf(path string) (*Type, bool) {
	_, t, ok := l.locate(path, func(*Type, int) (int, bool) { return 0, true })
	return t, ok
}

// Size is the length of the layout's data, discriminator included, if that is fixed.
func (l *Layout) Size() (int, bool) {
	size := fieldsSize(l.Fields)
	return len(l.Discriminator) + size, size >= 0
}

// Bytes gives a field's encoded bytes. It fails when the data is of another layout or ends before the field does.
func (l *Layout) Bytes(data []byte, path string) ([]byte, *Type, bool) {
	if !bytes.HasPrefix(data, l.Discriminator) {
		return nil, nil, false
	}
	measure := func(t *Type, at int) (int, bool) {
		if t.size >= 0 || at > len(data) {
			return t.size, at <= len(data)-t.size && t.size >= 0
		}
		r := newReader(data[at:])
		_, err := r.value(t)
		return len(data) - at - len(r.data), err == nil
	}
	offset, t, ok := l.locate(path, measure)
	if !ok {
		return nil, nil, false
	}
	size, ok := measure(t, offset)
	if !ok {
		return nil, nil, false
	}
	return data[offset : offset+size : offset+size], t, true
}

// Uint64 reads an unsigned field of at most 64 bits, or a flag as 0 or 1.
func (l *Layout) Uint64(data []byte, path string) (uint64, bool) {
	raw, t, ok := l.Bytes(data, path)
	if !ok || len(raw) > 8 || (t.Unwrapped().Kind != Uint && t.Unwrapped().Kind != Bool) {
		return 0, false
	}
	return littleEndian(raw), true
}

// Key reads an address field.
func (l *Layout) Key(data []byte, path string) (solana.PublicKey, bool) {
	raw, t, ok := l.Bytes(data, path)
	if !ok || t.Kind != PublicKey {
		return solana.PublicKey{}, false
	}
	return solana.PublicKey(raw), true
}

// SeedBytes turns an encoded value into a PDA seed, in which text and byte strings carry no length.
func (t *Type) SeedBytes(encoded []byte) []byte {
	if (t.Kind == String || t.Kind == Bytes || t.Kind == Vec) && len(encoded) >= 4 {
		return encoded[4:]
	}
	return encoded
}

// locate follows a path. measure gives the size of a value that must be passed over.
func (l *Layout) locate(path string, measure func(t *Type, at int) (int, bool)) (int, *Type, bool) {
	offset, t := len(l.Discriminator), &Type{Kind: Struct, Fields: l.Fields}
	for step := range strings.SplitSeq(path, ".") {
		ok := false
		switch {
		case t.Kind == Struct:
			offset, t, ok = locateField(t.Fields, names.Fold(step), offset, measure)
		case t.Kind == Array && t.Elem.size >= 0:
			index, err := strconv.Atoi(step)
			ok = err == nil && index >= 0 && index < t.Len
			offset, t = offset+index*t.Elem.size, t.Elem
		}
		if !ok {
			return 0, nil, false
		}
	}
	return offset, t, true
}

func locateField(fields []Field, folded string, offset int, measure func(*Type, int) (int, bool)) (int, *Type, bool) {
	for _, field := range fields {
		offset += field.padding
		if field.folded == folded {
			return offset, field.Type, true
		}
		size, ok := measure(field.Type, offset)
		if !ok {
			break
		}
		offset += size
	}
	return 0, nil, false
}
