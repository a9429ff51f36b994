package idl

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/gagliardetto/solana-go"
)

var (
	errShort   = errors.New("the data ends too soon")
	errTooDeep = fmt.Errorf("values nest more than %d deep", maxDepth)
	errTooMany = errors.New("the data describes more values than it has room for")
)

// Decoded is as much of a layout as its data holds. Programs add fields over time, so either can be the longer.
type Decoded struct {
	Fields map[string]any
	// Missing names the fields from the first that did not decode.
	Missing []string
	// Err is why that field did not decode, unless the data just ended before it.
	Err error
	// Extra counts the bytes after the last field.
	Extra int
	// Padded says that the data ended inside a field, of which it held only zeros.
	Padded bool
}

// OtherVersion reports whether the data is whole, but from a version of the program with more or fewer fields at the end.
func (d Decoded) OtherVersion() bool {
	return d.Extra > 0 || len(d.Missing) > 0 && len(d.Fields) > 0 && d.Err == nil
}

// Problem says how the data differs from the layout. It is empty when they agree.
func (d Decoded) Problem() string {
	switch {
	case d.Err != nil:
		return fmt.Sprintf("%v; missing: %s", d.Err, strings.Join(d.Missing, ", "))
	case len(d.Missing) > 0:
		return "shorter than the IDL's layout; missing: " + strings.Join(d.Missing, ", ")
	case d.Extra > 0:
		return fmt.Sprintf("longer than the IDL's layout; bytes left over: %d", d.Extra)
	default:
		return ""
	}
}

// Decode reads data that starts with the layout's discriminator. It never reads past the end.
func (l *Layout) Decode(data []byte) Decoded {
	r := newReader(data[min(len(l.Discriminator), len(data)):])
	decoded := Decoded{Fields: make(map[string]any, len(l.Fields))}
	for i, field := range l.Fields {
		rest := r.data
		value, err := r.field(field)
		if err != nil {
			if len(rest) > 0 {
				decoded.Err = fmt.Errorf("field %s: %w", field.Name, err)
				decoded.Padded = errors.Is(err, errShort) && len(bytes.TrimLeft(rest, "\x00")) == 0
			}
			for _, missing := range l.Fields[i:] {
				decoded.Missing = append(decoded.Missing, missing.Name)
			}
			return decoded
		}
		decoded.Fields[field.Name] = value
	}
	decoded.Extra = len(r.data)
	return decoded
}

// Decode reads one value from the start of data.
func (t *Type) Decode(data []byte) (any, error) { return newReader(data).value(t) }

// Storable makes text from the chain fit for JSON in Postgres: valid UTF-8, without NUL.
func Storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\ufffd"), "\x00", "\ufffd")
}

type reader struct {
	data  []byte
	depth int
	// budget keeps work in proportion to the data, even for types that take no bytes.
	budget int
}

func newReader(data []byte) *reader { return &reader{data: data, budget: 1024 + 4*len(data)} }

func (r *reader) take(n int) ([]byte, error) {
	if n < 0 || n > len(r.data) {
		return nil, errShort
	}
	taken := r.data[:n]
	r.data = r.data[n:]
	return taken, nil
}

// tag reads a discriminant or a length.
func (r *reader) tag(width int) (int, error) {
	raw, err := r.take(width)
	return int(littleEndian(raw)), err
}

func (r *reader) flag(width int) (bool, error) {
	tag, err := r.tag(width)
	if tag > 1 {
		return false, fmt.Errorf("%d is neither 0 nor 1", tag)
	}
	return tag == 1, err
}

func (r *reader) field(field Field) (any, error) {
	if _, err := r.take(field.padding); err != nil {
		return nil, err
	}
	return r.value(field.Type)
}

func (r *reader) value(t *Type) (any, error) {
	if r.budget--; r.budget < 0 {
		return nil, errTooMany
	}
	switch t.Kind {
	case Bool:
		return r.flag(1)
	case Uint, Int, Float, PublicKey:
		raw, err := r.take(t.size)
		if err != nil {
			return nil, err
		}
		return formatScalar(t, raw), nil
	case String:
		length, err := r.tag(4)
		if err != nil {
			return nil, err
		}
		raw, err := r.take(length)
		return Storable(string(raw)), err
	default:
		if r.depth >= maxDepth {
			return nil, errTooDeep
		}
		r.depth++
		value, err := r.compound(t)
		r.depth--
		return value, err
	}
}

func (r *reader) compound(t *Type) (any, error) {
	switch t.Kind {
	case Array:
		return r.list(t.Elem, t.Len)
	case Vec, Bytes:
		length, err := r.tag(4)
		if err != nil {
			return nil, err
		}
		return r.list(t.element(), length)
	case Option, COption:
		return r.option(t)
	case Enum:
		return r.variant(t)
	default:
		fields, err := r.fields(t.Fields)
		if err == nil {
			_, err = r.take(t.padding)
		}
		return fields, err
	}
}

func (t *Type) element() *Type {
	if t.Kind == Bytes {
		return primitives["u8"]
	}
	return t.Elem
}

func (r *reader) list(elem *Type, length int) (any, error) {
	if elem.size != 0 && length > len(r.data)/max(elem.size, 1) {
		return nil, fmt.Errorf("a list of %d does not fit in the %d bytes left", length, len(r.data))
	}
	list := make([]any, 0, min(length, 256))
	for range length {
		value, err := r.value(elem)
		if err != nil {
			return nil, err
		}
		list = append(list, value)
	}
	return list, nil
}

func (r *reader) option(t *Type) (any, error) {
	present, err := r.flag(t.tagWidth())
	if present {
		return r.value(t.Elem)
	}
	if err == nil && t.Kind == COption {
		_, err = r.take(t.Elem.size)
	}
	return nil, err
}

func (t *Type) tagWidth() int {
	if t.Kind == COption {
		return 4
	}
	return 1
}

func (r *reader) variant(t *Type) (any, error) {
	tag, err := r.tag(1)
	if err != nil {
		return nil, err
	}
	if tag >= len(t.Variants) {
		return nil, fmt.Errorf("%s has no variant %d", t.Name, tag)
	}
	fields, err := r.fields(t.Variants[tag].Fields)
	return map[string]any{t.Variants[tag].Name: fields}, err
}

func (r *reader) fields(fields []Field) (map[string]any, error) {
	values := make(map[string]any, min(len(fields), r.budget))
	for _, field := range fields {
		value, err := r.field(field)
		if err != nil {
			return nil, err
		}
		values[field.Name] = value
	}
	return values, nil
}

func littleEndian(raw []byte) uint64 {
	var padded [8]byte
	copy(padded[:], raw)
	return binary.LittleEndian.Uint64(padded[:])
}

func formatScalar(t *Type, raw []byte) string {
	switch {
	case t.Kind == PublicKey:
		return solana.PublicKey(raw).String()
	case t.Kind == Float && t.Len == 4:
		return strconv.FormatFloat(float64(math.Float32frombits(binary.LittleEndian.Uint32(raw))), 'g', -1, 32)
	case t.Kind == Float:
		return strconv.FormatFloat(math.Float64frombits(littleEndian(raw)), 'g', -1, 64)
	case t.Len <= 8 && (t.Kind == Uint || raw[t.Len-1] < 0x80):
		return strconv.FormatUint(littleEndian(raw), 10)
	default:
		return t.Integer(raw).String()
	}
}

// Integer reads the bytes of an integer type of any width.
func (t *Type) Integer(raw []byte) *big.Int {
	bigEndian := bytes.Clone(raw)
	slices.Reverse(bigEndian)
	n := new(big.Int).SetBytes(bigEndian)
	if t.Kind == Int && n.Bit(8*t.Len-1) == 1 {
		n.Sub(n, t.span())
	}
	return n
}

// span is how many values an integer type has.
func (t *Type) span() *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(8*t.Len)) }
