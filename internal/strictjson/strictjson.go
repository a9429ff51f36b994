// Package strictjson reads JSON that people wrote. It forgives the spelling of keys and nothing else,
// and its errors name the line and the key.
package strictjson

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"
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
	d := decoder{data: bytes.TrimPrefix(data, []byte("\ufeff"))}
	if err := d.checkSyntax(); err != nil {
		return err
	}
	return d.value(target.Elem())
}

// decoder walks a document whose syntax is known to be valid.
type decoder struct {
	data []byte
	at   int
	path []step
}

// step is a key or, when index is not negative, a place in a list.
type step struct {
	key   string
	index int
}

func (d *decoder) checkSyntax() error {
	if !utf8.Valid(d.data) {
		r, size := utf8.DecodeRune(d.data[d.at:])
		for ; r != utf8.RuneError || size > 1; r, size = utf8.DecodeRune(d.data[d.at:]) {
			d.at += size
		}
		return d.fail("the text is not UTF-8")
	}
	if json.Valid(d.data) {
		return nil
	}
	stream := json.NewDecoder(bytes.NewReader(d.data))
	err := stream.Decode(new(json.RawMessage))
	var syntax *json.SyntaxError
	switch {
	case err == nil:
		d.at = int(stream.InputOffset())
		d.peek()
		return d.fail("there is more text after the JSON value")
	case errors.Is(err, io.EOF):
		return d.fail("the document is empty")
	case errors.As(err, &syntax):
		d.at = min(max(int(syntax.Offset)-1, 0), len(d.data))
		return d.fail("not valid JSON: %w", err)
	default:
		d.at = len(d.data)
		return d.fail("the JSON ends too soon")
	}
}

func (d *decoder) fail(format string, args ...any) error {
	var path strings.Builder
	for _, s := range d.path {
		if s.index >= 0 {
			fmt.Fprintf(&path, "[%d]", s.index)
			continue
		}
		quoted := fmt.Sprintf("%.60q", s.key)
		path.WriteString("." + quoted[1:len(quoted)-1])
	}
	return &Error{
		Line: 1 + bytes.Count(d.data[:d.at], []byte("\n")),
		Path: strings.TrimPrefix(path.String(), "."),
		Err:  fmt.Errorf(format, args...),
	}
}

// peek moves past white space and gives the next byte.
func (d *decoder) peek() byte {
	for ; d.at < len(d.data); d.at++ {
		if c := d.data[d.at]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (d *decoder) value(v reflect.Value) error {
	next := d.peek()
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

// whole hands the next value's text to read, and places its error.
func (d *decoder) whole(read func(raw []byte) error) error {
	start := d.at
	if err := d.skip(); err != nil {
		return err
	}
	if err := read(d.data[start:d.at]); err != nil {
		d.at = start
		return d.fail("%w", err)
	}
	return nil
}

// skip moves past a value, still checking its keys and depth.
func (d *decoder) skip() error {
	switch d.peek() {
	case '{':
		seen := map[string]bool{}
		return d.object(func(key string) error {
			if seen[key] {
				return d.fail(repeated)
			}
			seen[key] = true
			return d.skip()
		})
	case '[':
		return d.list(func(int) error { return d.skip() })
	case '"':
		return d.skipString()
	}
	for d.at < len(d.data) && strings.IndexByte(",]} \n\t\r", d.data[d.at]) < 0 {
		d.at++
	}
	return nil
}

func (d *decoder) skipString() error {
	for d.at++; d.data[d.at] != '"'; d.at++ {
		if d.data[d.at] == '\\' {
			if d.at++; bytes.HasPrefix(d.data[d.at:], []byte("u0000")) {
				return d.fail("text may not hold a NUL character")
			}
		}
	}
	d.at++
	return nil
}

func (d *decoder) object(each func(key string) error) error {
	return d.members('}', func(int) error {
		start := d.at
		if err := d.skipString(); err != nil {
			return err
		}
		key := unquote(d.data[start:d.at])
		d.peek()
		d.at++
		return d.within(step{key: key, index: -1}, func() error { return each(key) })
	})
}

func (d *decoder) list(each func(i int) error) error {
	return d.members(']', func(i int) error {
		return d.within(step{index: i}, func() error { return each(i) })
	})
}

func (d *decoder) within(s step, read func() error) error {
	d.path = append(d.path, s)
	err := read()
	d.path = d.path[:len(d.path)-1]
	return err
}

func (d *decoder) members(closing byte, each func(i int) error) error {
	if len(d.path) >= MaxDepth {
		return d.fail("nested more than %d deep", MaxDepth)
	}
	d.at++
	for i := 0; d.peek() != closing; i++ {
		if i > 0 {
			d.at++
			d.peek()
		}
		if err := each(i); err != nil {
			return err
		}
	}
	d.at++
	return nil
}

func unquote(raw []byte) string {
	if bytes.IndexByte(raw, '\\') < 0 {
		return string(raw[1 : len(raw)-1])
	}
	var text string
	_ = json.Unmarshal(raw, &text) // the syntax is already checked
	return text
}

// setPlain reads a value that has no keys to match. An integer may be written as a string, as amounts are.
func setPlain(v reflect.Value, raw []byte) error {
	digits := strings.Trim(string(raw), `" `)
	switch {
	case v.Kind() == reflect.String && raw[0] == '"':
		v.SetString(unquote(raw))
	case v.CanInt():
		n, err := strconv.ParseInt(digits, 10, v.Type().Bits())
		if err != nil {
			return fmt.Errorf("want a whole number that fits %d bits, not %s", v.Type().Bits(), describe(raw))
		}
		v.SetInt(n)
	case v.CanUint():
		n, err := strconv.ParseUint(digits, 10, v.Type().Bits())
		if err != nil {
			return fmt.Errorf("want a whole number from 0 to %d, not %s", ^uint64(0)>>(64-v.Type().Bits()), describe(raw))
		}
		v.SetUint(n)
	default:
		stream := json.NewDecoder(bytes.NewReader(raw))
		stream.UseNumber()
		if stream.Decode(v.Addr().Interface()) != nil {
			return fmt.Errorf("want %s, not %s", wanted(v), describe(raw))
		}
	}
	return nil
}

func wanted(v reflect.Value) string {
	if _, ok := v.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return "a string"
	}
	switch v.Kind() {
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "a string"
	case reflect.Slice, reflect.Array:
		return "a list"
	case reflect.Struct, reflect.Map:
		return "an object"
	default:
		return "a number"
	}
}

func describe(raw []byte) string {
	switch raw[0] {
	case '{':
		return "an object"
	case '[':
		return "a list"
	case '"':
		return fmt.Sprintf("%.40q", unquote(raw))
	default:
		return fmt.Sprintf("%.40s", raw)
	}
}
