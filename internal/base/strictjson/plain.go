package strictjson

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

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
