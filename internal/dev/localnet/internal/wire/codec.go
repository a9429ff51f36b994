// Package wire holds the local chain's binary formats: Solana transactions, and the records that it exchanges
// with the runtime and keeps in its journal.
package wire

import (
	"encoding/binary"

	"github.com/gagliardetto/solana-go"
)

// Writer appends little-endian fields, laid out as Borsh does.
type Writer []byte

// Raw appends bytes with no length.
func (w *Writer) Raw(b ...byte) *Writer { *w = append(*w, b...); return w }

// U32 appends a count or another small number.
func (w *Writer) U32(v int) *Writer { *w = binary.LittleEndian.AppendUint32(*w, uint32(v)); return w }

// U64 appends a 64-bit number.
func (w *Writer) U64(v uint64) *Writer { *w = binary.LittleEndian.AppendUint64(*w, v); return w }

// Key appends an address.
func (w *Writer) Key(key solana.PublicKey) *Writer { return w.Raw(key[:]...) }

// Bytes appends bytes behind their length.
func (w *Writer) Bytes(b []byte) *Writer { return w.U32(len(b)).Raw(b...) }

// Reader reads what Writer writes. Past the end it returns zeros and reports Short.
type Reader struct {
	rest  []byte
	short bool
}

// NewReader reads from b. The slices that it returns point into b.
func NewReader(b []byte) *Reader { return &Reader{rest: b} }

// Short reports whether a read went past the end.
func (r *Reader) Short() bool { return r.short }

// Len is the number of unread bytes.
func (r *Reader) Len() int { return len(r.rest) }

// Raw reads n bytes, or nil when fewer are left.
func (r *Reader) Raw(n int) []byte {
	if n < 0 || n > len(r.rest) {
		r.rest, r.short = nil, true
		return nil
	}
	b := r.rest[:n:n]
	r.rest = r.rest[n:]
	return b
}

func (r *Reader) number(size int) uint64 {
	var b [8]byte
	copy(b[:], r.Raw(size))
	return binary.LittleEndian.Uint64(b[:])
}

// U8 reads one byte.
func (r *Reader) U8() int { return int(r.number(1)) }

// U16 reads a 16-bit number.
func (r *Reader) U16() int { return int(r.number(2)) }

// U32 reads a 32-bit number.
func (r *Reader) U32() int { return int(r.number(4)) }

// U64 reads a 64-bit number.
func (r *Reader) U64() uint64 { return r.number(8) }

// Key reads an address.
func (r *Reader) Key() (key solana.PublicKey) {
	copy(key[:], r.Raw(len(key)))
	return key
}

// Bytes reads bytes behind their length.
func (r *Reader) Bytes() []byte { return r.Raw(r.U32()) }

// compact reads Solana's one-to-three-byte length, in its shortest form only.
func (r *Reader) compact() int {
	value := 0
	for i := range 3 {
		b := r.U8()
		value |= (b & 0x7f) << (7 * i)
		if b&0x80 == 0 && (b != 0 || i == 0) && value <= 0xffff {
			return value
		}
		if b&0x80 == 0 {
			break
		}
	}
	r.Raw(-1)
	return 0
}
