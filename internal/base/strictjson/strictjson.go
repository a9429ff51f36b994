// Package strictjson reads JSON that people wrote. It forgives the spelling of keys and nothing else,
// and its errors name the line and the key. Package jsontext reads the text; this one says which value goes where.
package strictjson

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
)

// MaxDepth is how deeply objects and lists may nest.
const MaxDepth = 32

// Error is a fault at one place in a document.
type Error struct {
	Line int
	// Path is like programs[0].spendLimit, and empty at the top level.
	Path string
	Err  error
}

func (e *Error) Error() string {
	if e.Path == "" {
		return fmt.Sprintf("line %d: %v", e.Line, e.Err)
	}
	return fmt.Sprintf("line %d: %s: %v", e.Line, e.Path, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Decode reads one JSON value into a pointer. Keys match a struct's JSON names through names.Fold; a map's keys
// are kept as written. An unknown or repeated key, deep nesting, a NUL and text after the value are errors.
// A null leaves its target as it is, and a number read into an interface is a json.Number.
func Decode(data []byte, into any) error {
	target := reflect.ValueOf(into)
	if target.Kind() != reflect.Pointer || target.IsNil() {
		return fmt.Errorf("strictjson: cannot decode into %T", into)
	}
	d, err := open(bytes.TrimPrefix(data, []byte("\ufeff")))
	if err != nil {
		return err
	}
	return d.value(target.Elem())
}

func (d *decoder) value(v reflect.Value) error {
	next := d.tokens.PeekKind()
	custom, isCustom := v.Addr().Interface().(json.Unmarshaler)
	if _, isRaw := custom.(*json.RawMessage); next == 'n' && !isRaw {
		return d.skip()
	}
	if isCustom {
		return d.whole(custom.UnmarshalJSON)
	}
	if text, ok := v.Addr().Interface().(encoding.TextUnmarshaler); ok && next == '"' {
		return d.whole(func(raw []byte) error { return text.UnmarshalText([]byte(unquote(raw))) })
	}
	switch kind := v.Kind(); {
	case kind == reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		return d.value(v.Elem())
	case kind == reflect.Struct && next == '{':
		return d.intoStruct(v)
	case kind == reflect.Map && next == '{':
		return d.intoMap(v)
	case kind == reflect.Slice && next == '[':
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
		return d.list(func(i int) error {
			v.Grow(1)
			v.SetLen(i + 1)
			return d.value(v.Index(i))
		})
	default:
		return d.whole(func(raw []byte) error { return setPlain(v, raw) })
	}
}
