package strictjson

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Half of a surrogate pair, written as an escape, reads as U+FFFD. Signed documents may hold one, so it stays allowed.
var allowHalfPairs = jsontext.AllowInvalidUTF8(true)

// decoder walks a document whose syntax is known to be valid.
type decoder struct {
	data   []byte
	tokens *jsontext.Decoder
}

// open checks the whole document's syntax first, so that a missing bracket is not reported as a misplaced key.
func open(data []byte) (*decoder, error) {
	if !utf8.Valid(data) {
		offset := 0
		for line := range bytes.Lines(data) {
			if !utf8.Valid(line) {
				break
			}
			offset += len(line)
		}
		return nil, faultAt(data, offset, errors.New("the text is not UTF-8"))
	}
	tokens := jsontext.NewDecoder(bytes.NewBuffer(data), allowHalfPairs, jsontext.AllowDuplicateNames(true))
	_, err := tokens.ReadValue()
	if errors.Is(err, io.EOF) {
		return nil, faultAt(data, 0, errors.New("the document is empty"))
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, faultAt(data, len(data), errors.New("the JSON ends too soon"))
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return nil, faultAt(data, int(syntax.ByteOffset), fmt.Errorf("not valid JSON: %w", syntax.Err))
	}
	if err != nil {
		return nil, err
	}
	if rest := bytes.TrimLeft(data[tokens.InputOffset():], " \t\r\n"); len(rest) > 0 {
		return nil, faultAt(data, len(data)-len(rest), errors.New("there is more text after the JSON value"))
	}
	tokens.Reset(bytes.NewBuffer(data), allowHalfPairs)
	return &decoder{data: data, tokens: tokens}, nil
}

func faultAt(data []byte, offset int, err error) *Error {
	return &Error{Line: 1 + bytes.Count(data[:offset], []byte("\n")), Err: err}
}

// fail places a fault at the token that was read last.
func (d *decoder) fail(format string, args ...any) error {
	return d.failAt(int(d.tokens.InputOffset()), d.tokens.StackPointer(), fmt.Errorf(format, args...))
}

func (d *decoder) failAt(offset int, place jsontext.Pointer, err error) error {
	var path strings.Builder
	depth := 0
	for step := range place.Tokens() {
		depth++
		if kind, _ := d.tokens.StackIndex(depth); kind == '[' {
			path.WriteString("[" + step + "]")
			continue
		}
		quoted := fmt.Sprintf("%.60q", step)
		path.WriteString("." + quoted[1:len(quoted)-1])
	}
	fault := faultAt(d.data, offset, err)
	fault.Path = strings.TrimPrefix(path.String(), ".")
	return fault
}

// whole hands the next value's text to read, and places its error.
func (d *decoder) whole(read func(raw []byte) error) error {
	start := d.tokens.InputOffset()
	if err := d.skip(); err != nil {
		return err
	}
	end := int(d.tokens.InputOffset())
	raw := bytes.TrimLeft(d.data[start:end], " \t\r\n,:")
	if err := read(raw); err != nil {
		return d.failAt(end-len(raw), d.tokens.StackPointer(), err)
	}
	return nil
}

// skip moves past a value, still checking its keys, strings and depth.
func (d *decoder) skip() error {
	switch d.tokens.PeekKind() {
	case '{':
		return d.object(func(string) error { return d.skip() })
	case '[':
		return d.list(func(int) error { return d.skip() })
	}
	_, err := d.scalar()
	return err
}

// scalar reads a key, or a value that has no members, and gives it as written.
func (d *decoder) scalar() ([]byte, error) {
	raw, err := d.tokens.ReadValue()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(err, jsontext.ErrDuplicateName) {
		return nil, d.failAt(int(syntax.ByteOffset), syntax.JSONPointer, errors.New(repeated))
	}
	if bytes.Contains(raw, []byte(`\u0000`)) && strings.Contains(unquote(raw), "\x00") {
		return nil, d.fail("text may not hold a NUL character")
	}
	return raw, err
}

func (d *decoder) object(each func(key string) error) error {
	return d.members('}', func(int) error {
		key, err := d.scalar()
		if err != nil {
			return err
		}
		return each(unquote(key))
	})
}

func (d *decoder) list(each func(i int) error) error { return d.members(']', each) }

func (d *decoder) members(closing jsontext.Kind, each func(i int) error) error {
	if _, err := d.tokens.ReadToken(); err != nil {
		return err
	}
	if d.tokens.StackDepth() > MaxDepth {
		return d.fail("nested more than %d deep", MaxDepth)
	}
	for i := 0; d.tokens.PeekKind() != closing; i++ {
		if err := each(i); err != nil {
			return err
		}
	}
	_, err := d.tokens.ReadToken()
	return err
}

func unquote(raw []byte) string {
	text, _ := jsontext.AppendUnquote(nil, raw) // Its only complaint about checked text is half a surrogate pair.
	return string(text)
}
