package strictjson

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"

	"paddock/internal/base/names"
)

const repeated = "this key is given twice"

// keySet is the keys that a struct takes.
type keySet struct {
	names  []string
	folded []string
	fields [][]int
}

var keySets sync.Map // reflect.Type to *keySet

func keysOf(t reflect.Type) *keySet {
	if known, ok := keySets.Load(t); ok {
		return known.(*keySet)
	}
	keys := &keySet{}
	keys.add(t, nil)
	keySets.Store(t, keys)
	return keys
}

func (k *keySet) add(t reflect.Type, parent []int) {
	for i := range t.NumField() {
		field := t.Field(i)
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		index := append(slices.Clone(parent), i)
		switch {
		case field.Anonymous && name == "" && field.Type.Kind() == reflect.Struct:
			k.add(field.Type, index)
		case field.IsExported() && name != "-":
			name = cmp.Or(name, names.Camel(field.Name))
			if at := slices.Index(k.names, name); at >= 0 {
				// As in Go, a field shadows one that is embedded deeper.
				if len(index) < len(k.fields[at]) {
					k.fields[at] = index
				}
				continue
			}
			k.names = append(k.names, name)
			k.folded = append(k.folded, names.Fold(name))
			k.fields = append(k.fields, index)
		}
	}
}

func (d *decoder) intoStruct(v reflect.Value) error {
	keys := keysOf(v.Type())
	seen := make([]bool, len(keys.names))
	return d.object(func(key string) error {
		i := slices.Index(keys.names, key)
		if i < 0 {
			i = slices.Index(keys.folded, names.Fold(key))
		}
		switch {
		case len(keys.names) == 0:
			return d.fail("unknown key; this object takes none")
		case i < 0:
			return d.fail("unknown key; the keys here are %s", strings.Join(keys.names, ", "))
		case seen[i]:
			return d.fail(repeated)
		}
		seen[i] = true
		return d.value(v.FieldByIndex(keys.fields[i]))
	})
}

func (d *decoder) intoMap(v reflect.Value) error {
	v.Set(reflect.MakeMap(v.Type()))
	return d.object(func(text string) error {
		key := reflect.New(v.Type().Key())
		if custom, ok := key.Interface().(encoding.TextUnmarshaler); ok {
			if err := custom.UnmarshalText([]byte(text)); err != nil {
				return d.fail("%w", err)
			}
		} else if err := setPlain(key.Elem(), quote(text)); err != nil {
			return d.fail("%w", err)
		}
		if v.MapIndex(key.Elem()).IsValid() {
			return d.fail(repeated)
		}
		element := reflect.New(v.Type().Elem()).Elem()
		if err := d.value(element); err != nil {
			return err
		}
		v.SetMapIndex(key.Elem(), element)
		return nil
	})
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always marshals
	return quoted
}
