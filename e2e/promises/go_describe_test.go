package promises

import (
	"fmt"
	"go/constant"
	"go/token"
	"go/types"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// apidiff knows a type of another package by that package's path, so it would take every move for a break. The public
// packages are therefore described as one package of declarations, in which a type is named by what users can see of it:
//
//	Chain_Trace               chain.Trace, wherever an alias says that it is defined
//	chain_builder             an unexported type that a public signature uses
//	internal_metrics_Metrics  a type of an internal package, whose members are no promise
const (
	internalPrefix = "internal_"
	internalAlias  = " is an alias of an internal type."
)

var (
	qualifiedName = regexp.MustCompile(`«(.*?)»\.(\w+)`)
	// The compiler gives unnamed results names such as #rv1, which are not Go.
	compilerName = regexp.MustCompile(`#\w+ `)
)

type goDescriber struct {
	names        map[types.Object]string
	declarations map[string]string
	imports      map[string]string // The name of each package from outside the module, by its path.
}

func describeGo(public []*types.Package) string {
	d := goDescriber{names: map[types.Object]string{}, declarations: map[string]string{}, imports: map[string]string{}}
	var exported []types.Object
	for _, pkg := range public {
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				exported = append(exported, pkg.Scope().Lookup(name))
			}
		}
	}
	for i, object := range exported {
		pkg := object.Pkg().Name()
		name := strings.ToUpper(pkg[:1]) + pkg[1:] + "_" + object.Name()
		d.names[object] = name
		if target := internalTarget(object); target != nil && d.names[target] == "" {
			d.names[target], exported[i] = name, target
			d.declarations[name] = "// " + name + internalAlias + "\n"
		}
	}
	for _, object := range exported {
		d.declare(object)
	}

	text := "package promised\n\n"
	for _, path := range slices.Sorted(maps.Keys(d.imports)) {
		text += fmt.Sprintf("import %s %q\n", d.imports[path], path)
	}
	for _, name := range slices.Sorted(maps.Keys(d.declarations)) {
		text += d.declarations[name]
	}
	return text
}

func inModule(path string) bool { return strings.HasPrefix(path, "paddock/") }

func isInternal(path string) bool { return inModule(path) && strings.Contains(path+"/", "/internal/") }

// internalTarget gives the internal type that the object is an alias of, or nil.
func internalTarget(object types.Object) types.Object {
	if name, ok := object.(*types.TypeName); ok && name.IsAlias() {
		named, ok := types.Unalias(name.Type()).(*types.Named)
		if ok && named.Obj().Pkg() != nil && isInternal(named.Obj().Pkg().Path()) {
			return named.Obj()
		}
	}
	return nil
}

// write gives a type as Go source, and declares the types that it names.
func (d *goDescriber) write(t types.Type) string {
	packages := map[string]*types.Package{}
	text := types.TypeString(t, func(pkg *types.Package) string {
		packages[pkg.Path()] = pkg
		return "«" + pkg.Path() + "»"
	})
	return qualifiedName.ReplaceAllStringFunc(compilerName.ReplaceAllString(text, "_ "), func(match string) string {
		parts := qualifiedName.FindStringSubmatch(match)
		pkg, name := packages[parts[1]], parts[2]
		if !inModule(pkg.Path()) {
			return d.importName(pkg) + "." + name
		}
		return d.nameOf(pkg.Scope().Lookup(name))
	})
}

func (d *goDescriber) importName(pkg *types.Package) string {
	if d.imports[pkg.Path()] == "" {
		name := pkg.Name()
		for slices.Contains(slices.Collect(maps.Values(d.imports)), name) {
			name += "_"
		}
		d.imports[pkg.Path()] = name
	}
	return d.imports[pkg.Path()]
}

func (d *goDescriber) nameOf(object types.Object) string {
	if name, known := d.names[object]; known {
		return name
	}
	name := path.Base(object.Pkg().Path()) + "_" + object.Name()
	if named, ok := object.Type().(*types.Named); ok && object.Exported() {
		name = internalPrefix + name
		d.names[object] = name
		d.declarations[name] = fmt.Sprintf("type %s%s struct{}\n", name, d.typeParameters(named.TypeParams()))
		return name
	}
	d.names[object] = name
	d.declare(object)
	return name
}

func (d *goDescriber) declare(object types.Object) {
	name := d.names[object]
	var text string
	switch object := object.(type) {
	case *types.Const:
		kind, value := " "+d.write(object.Type()), object.Val().ExactString()
		if strings.HasPrefix(kind, " untyped") {
			kind = ""
		}
		if object.Val().Kind() == constant.Float {
			number, _ := constant.Float64Val(object.Val())
			value = fmt.Sprintf("%#g", number)
		}
		text = fmt.Sprintf("const %s%s = %s\n", name, kind, value)
	case *types.Var:
		text = fmt.Sprintf("var %s %s\n", name, d.write(object.Type()))
	case *types.Func:
		text = fmt.Sprintf("func %s%s {}\n", name, d.signature(object.Type()))
	default:
		if alias, ok := object.Type().(*types.Alias); ok {
			text = fmt.Sprintf("type %s%s = %s\n", name, d.typeParameters(alias.TypeParams()), d.write(alias.Rhs()))
		} else {
			text = d.definedType(name, object.Type().(*types.Named))
		}
	}
	d.declarations[name] += text
}

func (d *goDescriber) signature(t types.Type) string { return strings.TrimPrefix(d.write(t), "func") }

func (d *goDescriber) typeParameters(list *types.TypeParamList) string {
	var parameters []string
	for parameter := range list.TypeParams() {
		parameters = append(parameters, parameter.Obj().Name()+" "+d.write(parameter.Constraint()))
	}
	return bracketed(parameters)
}

func bracketed(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func (d *goDescriber) definedType(name string, named *types.Named) string {
	head := "type " + name + d.typeParameters(named.TypeParams()) + " "
	switch underlying := named.Underlying().(type) {
	case *types.Struct:
		return head + d.structType(name, named) + d.methods(name, named)
	case *types.Interface:
		if underlying.IsMethodSet() {
			return head + d.interfaceType(underlying)
		}
	}
	return head + d.write(named.Underlying()) + "\n" + d.methods(name, named)
}

func (d *goDescriber) interfaceType(t *types.Interface) string {
	var methods, sealed string
	for method := range t.Methods() {
		if method.Exported() {
			methods += "\t" + method.Name() + d.signature(method.Type()) + "\n"
		} else {
			sealed = "\tsealed()\n"
		}
	}
	return "interface {\n" + methods + sealed + "}\n"
}

// structType keeps promoted fields apart, since a program can select them but cannot set them in a literal.
func (d *goDescriber) structType(name string, named *types.Named) string {
	var own, promoted string
	for _, fieldName := range fieldNames(named, map[types.Type]bool{}) {
		object, index, _ := types.LookupFieldOrMethod(named, true, nil, fieldName)
		if field, ok := object.(*types.Var); ok && len(index) == 1 {
			own += "\t" + fieldName + " " + d.write(field.Type()) + "\n"
		} else if ok {
			promoted += "\t" + fieldName + " " + d.write(field.Type()) + "\n"
		}
	}
	if !types.Comparable(named) {
		own += "\t_ func()\n"
	}
	if promoted == "" {
		return "struct {\n" + own + "}\n"
	}
	return fmt.Sprintf("struct {\n%s\t*promoted_%s%s\n}\ntype promoted_%[2]s%[4]s struct {\n%[5]s}\n",
		own, name, typeArguments(named.TypeParams()), d.typeParameters(named.TypeParams()), promoted)
}

func typeArguments(list *types.TypeParamList) string {
	var names []string
	for parameter := range list.TypeParams() {
		names = append(names, parameter.Obj().Name())
	}
	return bracketed(names)
}

// fieldNames lists the exported fields of a struct and of those that it embeds.
func fieldNames(t types.Type, seen map[types.Type]bool) (names []string) {
	if pointer, ok := t.(*types.Pointer); ok {
		t = pointer.Elem()
	}
	fields, ok := t.Underlying().(*types.Struct)
	if !ok || seen[t] {
		return nil
	}
	seen[t] = true
	for field := range fields.Fields() {
		if field.Exported() {
			names = append(names, field.Name())
		}
		if field.Embedded() {
			names = append(names, fieldNames(field.Type(), seen)...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (d *goDescriber) methods(name string, named *types.Named) (text string) {
	onValue := types.NewMethodSet(named)
	for selection := range types.NewMethodSet(types.NewPointer(named)).Methods() {
		method := selection.Obj().(*types.Func)
		if !method.Exported() {
			continue
		}
		parameters := method.Signature().RecvTypeParams()
		if len(selection.Index()) > 1 {
			parameters = named.TypeParams()
		}
		receiver := name + typeArguments(parameters)
		if onValue.Lookup(nil, method.Name()) == nil {
			receiver = "*" + receiver
		}
		text += fmt.Sprintf("func (%s) %s%s\n", receiver, method.Name(), d.signature(method.Type()))
	}
	return text
}
