package idl

import (
	"errors"
	"fmt"
	"strconv"

	"paddock/internal/base/names"
)

const (
	// maxSize is the size of the largest account.
	maxSize = 10 << 20
	// maxDepth bounds the nesting of types and of values.
	maxDepth = 64
	maxTypes = 20_000
)

var primitives = func() map[string]*Type {
	key := &Type{Kind: PublicKey, Name: "pubkey", size: 32}
	types := map[string]*Type{
		"bool":   {Kind: Bool, Name: "bool", size: 1},
		"f32":    {Kind: Float, Name: "f32", Len: 4, size: 4},
		"f64":    {Kind: Float, Name: "f64", Len: 8, size: 8},
		"string": {Kind: String, Name: "string", size: -1},
		"bytes":  {Kind: Bytes, Name: "bytes", size: -1},
		"pubkey": key, "publicKey": key,
	}
	for width := 1; width <= 32; width *= 2 {
		bits := strconv.Itoa(8 * width)
		types["u"+bits] = &Type{Kind: Uint, Name: "u" + bits, Len: width, size: width}
		types["i"+bits] = &Type{Kind: Int, Name: "i" + bits, Len: width, size: width}
	}
	return types
}()

// definition is an entry of an IDL's types, accounts or events.
type definition struct {
	Name          string
	Discriminator []byte
	Discriminant  *discriminant
	Serialization any
	Repr          struct {
		Kind   string
		Packed bool
	}
	Generics []any
	// Fields belongs to a legacy event.
	Fields []any
	Type   *struct {
		Kind         string
		Fields       []any
		Alias, Value any
		Variants     []struct {
			Name   string
			Fields []any
		}
	}
}

// generics binds a definition's parameters, each to a *Type or to an array length.
type generics map[string]any

type resolver struct {
	definitions map[string]definition
	resolved    map[string]*Type
	depth       int
}

func newResolver(lists ...[]definition) *resolver {
	r := &resolver{definitions: map[string]definition{}, resolved: map[string]*Type{}}
	for _, list := range lists {
		for _, entry := range list {
			if entry.Type != nil {
				r.definitions[entry.Name] = entry
			}
		}
	}
	return r
}

func (r *resolver) resolve(spec any, scope generics) (*Type, error) {
	if r.depth++; r.depth > maxDepth {
		return nil, fmt.Errorf("types nest more than %d deep", maxDepth)
	}
	defer func() { r.depth-- }()
	if name, ok := spec.(string); ok && primitives[name] != nil {
		return primitives[name], nil
	}
	object, _ := spec.(map[string]any)
	switch {
	case object["vec"] != nil:
		return r.container(Vec, object["vec"], scope)
	case object["option"] != nil:
		return r.container(Option, object["option"], scope)
	case object["coption"] != nil:
		return r.container(COption, object["coption"], scope)
	case object["array"] != nil:
		return r.array(object["array"], scope)
	case object["tuple"] != nil:
		return r.tuple(object["tuple"], scope)
	case object["defined"] != nil:
		reference, _ := object["defined"].(map[string]any)
		arguments, _ := reference["generics"].([]any)
		return r.defined(nameOf(object["defined"]), arguments, scope)
	}
	if bound, ok := scope[nameOf(object["generic"])].(*Type); ok {
		return bound, nil
	}
	return nil, fmt.Errorf("unknown type %.60q", fmt.Sprint(spec))
}

// nameOf reads "X" and {"name": "X"} alike.
func nameOf(spec any) string {
	if object, ok := spec.(map[string]any); ok {
		spec = object["name"]
	}
	name, _ := spec.(string)
	return name
}

func (r *resolver) container(kind Kind, element any, scope generics) (*Type, error) {
	elem, err := r.resolve(element, scope)
	if err != nil {
		return nil, err
	}
	t := &Type{Kind: kind, Elem: elem, size: -1}
	if kind == COption {
		if elem.size < 0 {
			return nil, errors.New("a coption must hold a type of fixed size")
		}
		t.size = 4 + elem.size
	}
	return t, nil
}

func (r *resolver) array(spec any, scope generics) (*Type, error) {
	pair, _ := spec.([]any)
	if len(pair) != 2 {
		return nil, errors.New("an array needs a type and a length")
	}
	t, err := r.container(Array, pair[0], scope)
	if err != nil {
		return nil, err
	}
	if t.Len, err = arrayLength(pair[1], scope); err != nil {
		return nil, err
	}
	if t.Elem.size >= 0 {
		if t.Len > 0 && t.Elem.size > maxSize/t.Len {
			return nil, fmt.Errorf("%s is larger than any account", t)
		}
		t.size = t.Len * t.Elem.size
	}
	return t, nil
}

// tuple is Shank's. It is laid out like a struct whose fields have no names.
func (r *resolver) tuple(spec any, scope generics) (*Type, error) {
	members, _ := spec.([]any)
	fields, err := r.fields(members, scope)
	if err != nil {
		return nil, err
	}
	return &Type{Kind: Struct, Name: "tuple", Fields: fields, size: fieldsSize(fields)}, nil
}

func arrayLength(spec any, scope generics) (int, error) {
	if object, ok := spec.(map[string]any); ok {
		spec = scope[nameOf(object["generic"])]
	}
	if number, ok := spec.(float64); ok {
		spec = strconv.FormatFloat(number, 'f', -1, 64)
	}
	text, _ := spec.(string)
	length, err := strconv.Atoi(text)
	if err != nil || length < 0 || length > maxSize {
		return 0, fmt.Errorf("%.40q is not an array length", text)
	}
	return length, nil
}

func (r *resolver) defined(name string, arguments []any, outer generics) (*Type, error) {
	entry, ok := r.definitions[name]
	if !ok {
		return nil, fmt.Errorf("type %.60q is not defined", name)
	}
	scope, instance, err := r.bind(entry, arguments, outer)
	if err != nil {
		return nil, err
	}
	if t, ok := r.resolved[instance]; ok {
		return t, nil
	}
	if len(r.resolved) >= maxTypes {
		return nil, fmt.Errorf("the IDL has more than %d types", maxTypes)
	}
	if alias := entry.Type.Alias; alias != nil || entry.Type.Value != nil {
		if alias == nil {
			alias = entry.Type.Value
		}
		t, err := r.resolve(alias, scope)
		if err == nil {
			r.resolved[instance] = t
		}
		return t, err
	}
	// Known before its fields are, so that a type can contain itself. Such a type has no fixed size.
	t := &Type{Name: Storable(name), size: -1}
	r.resolved[instance] = t
	switch entry.Type.Kind {
	case "struct":
		err = r.fillStruct(t, entry, scope)
	case "enum":
		err = r.fillEnum(t, entry, scope)
	default:
		err = fmt.Errorf("unknown kind %.40q", entry.Type.Kind)
	}
	if err != nil {
		delete(r.resolved, instance)
		return nil, fmt.Errorf("type %.60q: %w", name, err)
	}
	return t, nil
}

// bind pairs a definition's parameters with their arguments, and names that instance of it.
func (r *resolver) bind(entry definition, arguments []any, outer generics) (generics, string, error) {
	if len(arguments) != len(entry.Generics) {
		return nil, "", fmt.Errorf("type %.60q takes %d generic arguments, not %d", entry.Name, len(entry.Generics), len(arguments))
	}
	scope, instance := generics{}, entry.Name
	for i, parameter := range entry.Generics {
		argument, _ := arguments[i].(map[string]any)
		passed, _ := argument["type"].(map[string]any)
		length, isLength := argument["value"].(string)
		if !isLength {
			length, isLength = outer[nameOf(passed["generic"])].(string)
		}
		if isLength {
			scope[nameOf(parameter)], instance = length, instance+" "+length
			continue
		}
		t, err := r.resolve(argument["type"], outer)
		if err != nil {
			return nil, "", err
		}
		scope[nameOf(parameter)], instance = t, fmt.Sprintf("%s %p", instance, t)
	}
	return scope, instance, nil
}

func (r *resolver) fillStruct(t *Type, entry definition, scope generics) (err error) {
	t.Kind = Struct
	if t.Fields, err = r.fields(entry.Type.Fields, scope); err != nil {
		return err
	}
	t.size = fieldsSize(t.Fields)
	// Safe zero-copy types spell their padding out. Unsafe ones leave it to the compiler.
	if t.size >= 0 && entry.Serialization == "bytemuckunsafe" && entry.Repr.Kind == "c" && !entry.Repr.Packed {
		t.pad()
	}
	if t.size > maxSize {
		return errors.New("it is larger than any account")
	}
	return nil
}

// pad lays a struct out as C does.
func (t *Type) pad() {
	t.size, t.align = 0, 1
	for i, field := range t.Fields {
		align := field.Type.alignment()
		t.Fields[i].padding = -t.size & (align - 1)
		t.size += t.Fields[i].padding + field.Type.size
		t.align = max(t.align, align)
	}
	t.padding = -t.size & (t.align - 1)
	t.size += t.padding
}

func (t *Type) alignment() int {
	switch t.Kind {
	case Uint, Int, Float:
		return min(t.Len, 8)
	case Array:
		return t.Elem.alignment()
	default:
		return max(t.align, 1)
	}
}

func (r *resolver) fillEnum(t *Type, entry definition, scope generics) error {
	t.Kind = Enum
	if len(entry.Type.Variants) > 256 {
		return errors.New("it has more than 256 variants")
	}
	size := 0
	for i, variant := range entry.Type.Variants {
		fields, err := r.fields(variant.Fields, scope)
		if err != nil {
			return err
		}
		t.Variants = append(t.Variants, Variant{Name: Storable(variant.Name), Fields: fields})
		if own := fieldsSize(fields); i == 0 {
			size = own
		} else if own != size {
			size = -1
		}
	}
	if size >= 0 && size < maxSize {
		t.size = 1 + size
	}
	return nil
}

func (r *resolver) fields(specs []any, scope generics) ([]Field, error) {
	fields := make([]Field, len(specs))
	taken := make(map[string]bool, len(specs))
	for i, spec := range specs {
		name := strconv.Itoa(i)
		if object, _ := spec.(map[string]any); object["name"] != nil {
			name, spec = names.Camel(Storable(nameOf(object))), object["type"]
		}
		// Rust tells _padding from padding; camelCase does not.
		if taken[name] {
			name += "_" + strconv.Itoa(i)
		}
		taken[name] = true
		t, err := r.resolve(spec, scope)
		if err != nil {
			return nil, fmt.Errorf("field %.60s: %w", name, err)
		}
		fields[i] = Field{Name: name, Type: t, folded: names.Fold(name)}
	}
	return fields, nil
}

func fieldsSize(fields []Field) int {
	size := 0
	for _, field := range fields {
		if field.Type.size < 0 {
			return -1
		}
		size += field.padding + field.Type.size
	}
	return size
}
