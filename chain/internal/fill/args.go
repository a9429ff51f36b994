package fill

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"paddock/chain/internal/idl"
	"paddock/internal/base/names"
)

// Data encodes the instruction's arguments after its discriminator.
func (r *Recipe) Data(args map[string]json.RawMessage) ([]byte, error) {
	args = r.withDefaults(args)
	data, err := r.Instruction.Encode(args)
	if err != nil {
		return nil, err
	}
	for _, field := range slices.Backward(r.Instruction.Fields) {
		same := func(name string) bool { return names.Fold(name) == names.Fold(field.Name) }
		if !field.Type.Omissible() || !slices.ContainsFunc(r.unsent, same) || slices.ContainsFunc(slices.Collect(maps.Keys(args)), same) {
			break
		}
		size, _ := field.Type.Size()
		data = data[:len(data)-max(size, 1)]
	}
	return data, nil
}

// argument encodes one argument alone, so that an address can be derived without the others.
func (f *filler) argument(path string) (Value, error) {
	name, _, _ := strings.Cut(path, ".")
	field, _ := f.arg(name)
	one := map[string]json.RawMessage{}
	for key, value := range f.withDefaults(f.Args) {
		if names.Fold(key) == names.Fold(name) {
			one[key] = value
		}
	}
	if field.Type != nil {
		layout := &idl.Layout{Fields: []idl.Field{field}}
		data, err := layout.Encode(one)
		if err != nil {
			return nil, err
		}
		if value, ok := (Record{Layout: layout, Data: data}).value(path); ok {
			return value, nil
		}
	}
	return nil, fmt.Errorf("there is no argument %s", path)
}

// withDefaults adds the defaults of the arguments that are left out.
func (r *Recipe) withDefaults(args map[string]json.RawMessage) map[string]json.RawMessage {
	if len(r.Defaults) == 0 {
		return args
	}
	all := maps.Clone(r.Defaults)
	for name := range args {
		field, _ := r.arg(name)
		delete(all, field.Name)
	}
	maps.Copy(all, args)
	return all
}
