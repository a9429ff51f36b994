package promises

import (
	"bytes"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/exp/apidiff"

	"paddock/internal/testkit/testenv"
)

func TestGoNames_KeepTheRelease(t *testing.T) {
	t.Parallel()
	paths := slices.DeleteFunc(goList(t, "-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, "./..."),
		func(path string) bool { return isInternal(path) || strings.HasPrefix(path, "paddock/e2e") })
	compiled := compiledPackages(t, paths)
	var public []*types.Package
	for _, path := range paths {
		pkg, err := compiled.Import(path)
		require.NoError(t, err)
		public = append(public, pkg)
	}
	hold(t, "go.txt", describeGo(public), func(t *testing.T, released, current string) []string {
		return goBreaks(t, compiled, released, current)
	})
}

// goList builds as `make build` does, so that it finds the packages in Go's cache.
func goList(t *testing.T, args ...string) []string {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = testenv.Root(t), append(os.Environ(), "CGO_ENABLED=0"), &stderr
	output, err := cmd.Output()
	require.NoError(t, err, stderr.String())
	return lines(string(output))
}

// compiledPackages imports the packages, and all that they import, from the compiler's output.
func compiledPackages(t *testing.T, paths []string) types.Importer {
	files := map[string]string{}
	for _, line := range goList(t, append([]string{"-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}, paths...)...) {
		path, file, _ := strings.Cut(line, " ")
		files[path] = file
	}
	return importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(files[path]) })
}

func typeCheck(t *testing.T, imports types.Importer, path, source string) *types.Package {
	t.Helper()
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, source, parser.SkipObjectResolution)
	require.NoError(t, err)
	pkg, err := (&types.Config{Importer: imports, IgnoreFuncBodies: true}).Check(path, files, []*ast.File{file}, nil)
	require.NoError(t, err)
	return pkg
}

func goBreaks(t *testing.T, imports types.Importer, released, current string) (breaks []string) {
	before, after := typeCheck(t, imports, "released", released), typeCheck(t, imports, "current", current)
	for _, change := range apidiff.Changes(before, after).Changes {
		if !change.Compatible {
			breaks = append(breaks, change.Message)
		}
	}
	for _, place := range without(internalUses(current), internalUses(released)) {
		breaks = append(breaks, place+": is new, and names an internal type")
	}
	for _, name := range after.Scope().Names() {
		if before.Scope().Lookup(name) == nil && strings.Contains(current, "// "+name+internalAlias) {
			breaks = append(breaks, name+": is new, and"+strings.TrimSuffix(internalAlias, "."))
		}
	}
	return breaks
}

// declarationLine finds a method's receiver, the name that a line declares, and the rest of the line.
var declarationLine = regexp.MustCompile(`^(?:\t|\w+ )(?:\(\*?(\w+)[^)]*\) )?(?:promoted_)?(\w+)(.*)`)

// internalUses lists the functions, fields and the like of a description that name an internal type.
func internalUses(description string) (places []string) {
	var enclosing string
	for _, line := range lines(description) {
		parts := declarationLine.FindStringSubmatch(line)
		if parts == nil {
			continue
		}
		owner, name, rest := parts[1], parts[2], parts[3]
		if line[0] == '\t' {
			owner = enclosing
		} else {
			enclosing = name
		}
		if strings.Contains(rest, internalPrefix) {
			places = append(places, strings.TrimPrefix(owner+"."+name, "."))
		}
	}
	return places
}

// sampleModule is three packages, each after its path.
const sampleModule = `
-- paddock/internal/base/metrics
package metrics
type Metrics struct{ Count int }
-- paddock/chain/internal/build
package build
type Plan struct{ Steps []step }
type step struct{ Name string }
func (*Plan) Run() error
-- paddock/chain
package chain
import ("time"; "paddock/internal/base/metrics"; "paddock/chain/internal/build")
var _ build.Plan
const Wait = 5 * time.Second
type Plan struct{ Steps []step }; type step struct{ Name string }; func (*Plan) Run() error
type Limits struct{ Most int }
type Config struct{ Limits; Metrics *metrics.Metrics; URL string }
type Page[T any] struct{ Items []T }
func (Page[T]) First() T
type Signer interface{ Sign(message []byte) error }
func Open(config Config, timeout time.Duration) (Page[Plan], error)
`

type sampleImporter struct {
	types.Importer
	own map[string]*types.Package
}

func (s sampleImporter) Import(path string) (*types.Package, error) {
	if pkg, ok := s.own[path]; ok {
		return pkg, nil
	}
	return s.Importer.Import(path)
}

func TestGoBreaks_FindsBreaksAndPassesAdditionsAndMoves(t *testing.T) {
	t.Parallel()
	imports := sampleImporter{compiledPackages(t, []string{"time"}), map[string]*types.Package{}}
	describe := func(module string) string {
		for _, part := range strings.Split(module, "\n-- ")[1:] {
			path, source, _ := strings.Cut(part, "\n")
			imports.own[path] = typeCheck(t, imports, path, source)
		}
		return describeGo([]*types.Package{imports.own["paddock/chain"]})
	}
	const plan = "type Plan struct{ Steps []step }; type step struct{ Name string }; func (*Plan) Run() error"
	checkEdits(t, sampleModule, []edit{
		{"func Open(", "func Start(", "Chain_Open: removed"},
		{"timeout time.Duration", "timeout time.Time", "Chain_Open: changed"},
		{"5 * time", "6 * time", "Chain_Wait: value changed"},
		{"; URL string", "", "Chain_Config.URL: removed"},
		{"URL string", "URL string; hidden []int", "old is comparable, new is not"},
		{"Limits; Metrics", "Limits Limits; Metrics", "Chain_Config.Most: removed"},
		{"Name string", "Name []byte", "Name: changed"},
		{"(Page[T]) First", "(*Page[T]) First", "First"},
		{"[]byte) error }", "[]byte) error; Key() string }", "Chain_Signer.Key: added"},
		{plan, "type Plan = build.Plan; type Moved = metrics.Metrics", "Chain_Moved: is new, and is an alias of an internal type"},
		{"URL string", "URL string; More *metrics.Metrics", "Chain_Config.More: is new, and names an internal type"},
		{"var _ build.Plan", "func (Config) Plans() []build.Plan", "Chain_Config.Plans: is new, and names an internal type"},
		{"var _ build.Plan", "func Watch(func(build.Plan))", "Chain_Watch: is new, and names an internal type"},

		{"URL string", "URL string; Retries int", ""},
		{"var _ build.Plan", "var _ build.Plan; func Close(Config)", ""},
		{"paddock/internal/base/metrics", "paddock/internal/base/metrics", ""},
		{"Count int", "Total uint", ""},
		{plan, "type Plan = build.Plan", ""},
	}, func(t *testing.T, released, current string) []string {
		return goBreaks(t, imports, describe(released), describe(current))
	})

	moved := strings.Replace(sampleModule, plan, "type Plan = build.Plan", 1)
	breaks := goBreaks(t, imports, describe(sampleModule), describe(strings.Replace(moved, "Run()", "Start()", 1)))
	require.Equal(t, []string{"(*Chain_Plan).Run: removed"}, breaks, "a type that moved keeps its promises")
}
