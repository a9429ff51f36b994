package idl

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/names"
	"paddock/internal/base/strictjson"
)

// Encode gives the discriminator and the fields. Values are written as Decode gives them; also, integers may be JSON
// numbers, byte strings "0x" hex or base64, a variant without fields its name, and a one-field tuple its value.
// Names match however spelled. A flag or option left out is false or none; an unknown name is an error.
func (l *Layout) Encode(values map[string]json.RawMessage) ([]byte, error) {
	object := make(map[string]any, len(values))
	for name, raw := range values {
		var value any
		if err := strictjson.Decode(raw, &value); err != nil {
			return nil, fmt.Errorf("%.60q: %w", name, err)
		}
		object[name] = value
	}
	w := writer{data: bytes.Clone(l.Discriminator)}
	if err := w.fields(l.Fields, object); err != nil {
		return nil, err
	}
	return w.data, nil
}

// Encode gives the bytes of one value, written as for Layout.Encode.
func (t *Type) Encode(raw json.RawMessage) ([]byte, error) {
	var value any
	if err := strictjson.Decode(raw, &value); err != nil {
		return nil, err
	}
	var w writer
	if err := w.value(t, value); err != nil {
		return nil, err
	}
	return w.data, nil
}

type writer struct {
	data  []byte
	depth int
}

func (w *writer) zeros(n int) { w.data = append(w.data, make([]byte, n)...) }

func (w *writer) tag(value, width int) {
	for i := range width {
		w.data = append(w.data, byte(value>>(8*i)&0xff))
	}
}

func (w *writer) value(t *Type, value any) error {
	if w.depth++; w.depth > maxDepth {
		return errTooDeep
	}
	defer func() { w.depth-- }()
	if len(w.data) > maxSize {
		return errors.New("the value is larger than any account")
	}
	switch t.Kind {
	case Bool:
		return w.flag(value)
	case Uint, Int:
		return w.integer(t, value)
	case Float:
		return w.float(t, value)
	case PublicKey:
		text, _ := value.(string)
		key, err := solana.PublicKeyFromBase58(fmt.Sprintf("%.64s", strings.TrimSpace(text)))
		if err != nil {
			return mismatch("a base58 address", value)
		}
		w.data = append(w.data, key[:]...)
		return nil
	case String:
		text, ok := value.(string)
		if !ok {
			return mismatch("a string", value)
		}
		w.tag(len(text), 4)
		w.data = append(w.data, text...)
		return nil
	case Vec, Array, Bytes:
		return w.list(t, value)
	case Option, COption:
		return w.option(t, value)
	case Enum:
		return w.variant(t, value)
	default:
		err := w.fields(t.Fields, value)
		w.zeros(t.padding)
		return err
	}
}

func (w *writer) flag(value any) error {
	switch value {
	case true, "true":
		w.tag(1, 1)
	case false, "false":
		w.tag(0, 1)
	default:
		return mismatch("true or false", value)
	}
	return nil
}

// digits gives the text of a number, whether or not it was quoted.
func digits(value any) string {
	if number, ok := value.(json.Number); ok {
		value = number.String()
	}
	// No number that fits is this long, and reading one takes quadratic time.
	if text, ok := value.(string); ok && len(text) <= 100 {
		return strings.TrimSpace(text)
	}
	return ""
}

func (w *writer) integer(t *Type, value any) error {
	low, limit := new(big.Int), t.span()
	if t.Kind == Int {
		low.Neg(limit.Rsh(limit, 1))
	}
	n, ok := new(big.Int).SetString(digits(value), 10)
	if !ok || n.Cmp(low) < 0 || n.Cmp(limit) >= 0 {
		return mismatch(fmt.Sprintf("a whole number from %s to %s (%s)", low, limit.Sub(limit, big.NewInt(1)), t), value)
	}
	raw := n.Mod(n, t.span()).FillBytes(make([]byte, t.Len))
	slices.Reverse(raw)
	w.data = append(w.data, raw...)
	return nil
}

func (w *writer) float(t *Type, value any) error {
	number, err := strconv.ParseFloat(digits(value), 8*t.Len)
	switch {
	case err != nil || math.IsNaN(number):
		return mismatch("a number", value)
	case t.Len == 4:
		w.data = binary.LittleEndian.AppendUint32(w.data, math.Float32bits(float32(number)))
	default:
		w.data = binary.LittleEndian.AppendUint64(w.data, math.Float64bits(number))
	}
	return nil
}

func (w *writer) list(t *Type, value any) error {
	items, isList := value.([]any)
	var raw []byte
	if text, ok := value.(string); ok && t.element() == primitives["u8"] {
		var err error
		if hexDigits, isHex := strings.CutPrefix(text, "0x"); isHex {
			raw, err = hex.DecodeString(hexDigits)
		} else {
			raw, err = base64.StdEncoding.DecodeString(text)
		}
		if err != nil {
			return mismatch(`bytes as a list, as hex after "0x", or as base64`, value)
		}
	} else if !isList {
		return mismatch("a list", value)
	}
	if length := len(items) + len(raw); t.Kind != Array {
		w.tag(length, 4)
	} else if length != t.Len {
		return fmt.Errorf("want %d items, not %d", t.Len, length)
	}
	w.data = append(w.data, raw...)
	for i, item := range items {
		if err := w.value(t.element(), item); err != nil {
			return fmt.Errorf("item %d: %w", i, err)
		}
	}
	return nil
}

func (w *writer) option(t *Type, value any) error {
	if value == nil {
		w.zeros(max(t.size, 1))
		return nil
	}
	w.tag(1, t.tagWidth())
	return w.value(t.Elem, value)
}

func (w *writer) variant(t *Type, value any) error {
	name, _ := value.(string)
	var fields any
	if object, ok := value.(map[string]any); ok && len(object) == 1 {
		for name, fields = range object {
			break
		}
	}
	spelled := make([]string, len(t.Variants))
	for i, variant := range t.Variants {
		spelled[i] = variant.Name
	}
	tag := slices.Index(spelled, name)
	if tag < 0 {
		tag = slices.IndexFunc(spelled, func(s string) bool { return names.Fold(s) == names.Fold(name) })
	}
	if tag < 0 {
		return mismatch("one of "+strings.Join(spelled, ", "), value)
	}
	if fields == nil {
		fields = map[string]any{}
	}
	w.tag(tag, 1)
	if err := w.fields(t.Variants[tag].Fields, fields); err != nil {
		return fmt.Errorf("%s: %w", spelled[tag], err)
	}
	return nil
}

func (w *writer) fields(fields []Field, value any) error {
	given, err := arrange(fields, value)
	if err != nil {
		return err
	}
	for i, field := range fields {
		w.zeros(field.padding)
		switch {
		case given[i] != nil:
			if err := w.value(field.Type, given[i]); err != nil {
				return fmt.Errorf("%s: %w", field.Name, err)
			}
		case field.Type.Omissible():
			w.zeros(max(field.Type.size, 1))
		default:
			return fmt.Errorf("%s (%s) is missing", field.Name, field.Type)
		}
	}
	return nil
}

// arrange puts the values that were given in the order of their fields.
func arrange(fields []Field, value any) ([]any, error) {
	object, isObject := value.(map[string]any)
	if _, numbered := object["0"]; len(fields) > 0 && fields[0].Name == "0" && !numbered {
		list, isList := value.([]any)
		kind := fields[0].Type.Kind
		switch {
		case len(fields) == 1 && (!isList || kind == Vec || kind == Array || kind == Bytes):
			return []any{value}, nil
		case len(list) == len(fields):
			return list, nil
		default:
			return nil, mismatch(fmt.Sprintf("a list of %d values", len(fields)), value)
		}
	}
	if !isObject {
		return nil, mismatch("an object with "+listFields(fields), value)
	}
	given, seen := make([]any, len(fields)), make([]bool, len(fields))
	for _, name := range slices.Sorted(maps.Keys(object)) {
		i := slices.IndexFunc(fields, func(f Field) bool { return f.Name == name })
		if folded := names.Fold(name); i < 0 {
			i = slices.IndexFunc(fields, func(f Field) bool { return f.folded == folded })
		}
		if i < 0 {
			return nil, fmt.Errorf("unknown name %.60q; it takes %s", name, listFields(fields))
		}
		if seen[i] {
			return nil, fmt.Errorf("%s is given twice", fields[i].Name)
		}
		given[i], seen[i] = object[name], true
	}
	return given, nil
}

func listFields(fields []Field) string {
	if len(fields) == 0 {
		return "nothing"
	}
	listed := make([]string, len(fields))
	for i, field := range fields {
		listed[i] = fmt.Sprintf("%s (%s)", field.Name, field.Type)
	}
	return strings.Join(listed, ", ")
}

func mismatch(want string, got any) error {
	text, _ := json.Marshal(got) // it was read from JSON
	return fmt.Errorf("want %s, not %.60s", want, text)
}
