package sdk

import (
	"bytes"
	"flag"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
)

var update = flag.Bool("update", false, "write the clients' models again")

var shared = teststack.Shared(teststack.Options{Pump: true})

func TestMain(m *testing.M) { testenv.Main(m) }

// project is a user's folder outside the checkout, with an agent's key in its environment.
type project struct {
	t   *testing.T
	dir string
	env []string
}

func (p project) run(command ...string) string {
	p.t.Helper()
	cmd := exec.CommandContext(p.t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Env = p.dir, append(os.Environ(), p.env...)
	output, err := cmd.CombinedOutput()
	require.NoError(p.t, err, "%v\n%s", command, output)
	return string(output)
}

// newProject also gives a copy of one client's folder, since installing builds in it, and a coin to trade.
func newProject(t *testing.T, language string) (p project, source, mint string) {
	stack := shared(t)
	box := stack.NewSandbox(t, teststack.PumpRules, teststack.SOL)
	coin, err := stack.Chain.CreateCoin(localnet.CoinOptions{})
	require.NoError(t, err)
	p = project{t: t, dir: t.TempDir(), env: []string{
		"A4_API_URL=" + stack.APIURL, "A4_API_KEY=" + box.AgentKey, "A4_SANDBOX=", "MINT=" + coin.String(),
		"HELD_KEY=" + stack.NewSandbox(t, `{"version": 3, "programs": [], "approval": {"aboveLamports": "1"}}`, teststack.SOL).AgentKey,
		"FLAKY_URL=" + startFlakyProxy(t, stack.APIURL), "CLOSED_URL=" + closedURL(),
	}}
	source = filepath.Join(t.TempDir(), language)
	require.NoError(t, os.CopyFS(source, os.DirFS(filepath.Join(testenv.Root(t), "sdk", language))))
	return p, source, coin.String()
}

func pythonTool(t *testing.T, name string) string {
	path := filepath.Join(testenv.Root(t), ".tools", "python", "bin", name)
	if _, err := os.Stat(path); err != nil {
		testenv.Missing(t, "Python's tools are not installed: run scripts/install.sh python")
	}
	return path
}

func TestPython_InstalledByPath_TradesAndPassesItsTests(t *testing.T) {
	t.Parallel()
	python := pythonTool(t, "python")
	p, source, mint := newProject(t, "python")
	p.run(python, "-m", "pip", "install", "--quiet", "--target", "packages", source)
	p.env = append(p.env, "PYTHONPATH="+filepath.Join(p.dir, "packages"))

	require.Contains(t, p.run(python, filepath.Join(source, "examples", "bot.py"), mint, "0.1"), "landed")
	p.env = append(p.env, "DELIVERY="+realDelivery(t))
	require.Contains(t, p.run(python, "-m", "pytest", "--import-mode=importlib", filepath.Join(source, "tests")), " passed")

	const mistyped = "import paddock\npaddock.Client().sandbox().act({'action': 'withdraw', 'args': {'lamport': '1'}})"
	check := exec.CommandContext(t.Context(), python, "-m", "mypy", "-c", mistyped)
	check.Dir, check.Env = p.dir, append(os.Environ(), p.env...)
	output, _ := check.CombinedOutput()
	require.Contains(t, string(output), "<string>:2: error")
}

func TestTypeScript_InstalledByPath_TradesAndPassesItsTests(t *testing.T) {
	t.Parallel()
	node, modules := testenv.Node(t), filepath.Join(testenv.Root(t), "node_modules")
	p, source, mint := newProject(t, "typescript")
	p.run("npm", "init", "--yes")
	p.run("npm", "install", "--no-audit", "--no-fund", source)
	p.run("cp", filepath.Join(source, "examples", "bot.mts"), filepath.Join(source, "test", "client.test.mjs"), ".")
	const mistyped = `import type { Action } from "paddock-client";
		// @ts-expect-error
		export const action: Action = { action: "withdraw", args: { lamport: "1" } };`
	require.NoError(t, os.WriteFile(filepath.Join(p.dir, "mistyped.mts"), []byte(mistyped), 0o600))
	p.run(filepath.Join(modules, ".bin", "tsc"), "--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2023",
		"--typeRoots", filepath.Join(modules, "@types"), "--types", "node", "bot.mts", "mistyped.mts")

	require.Contains(t, p.run(node, "bot.mjs", mint, "0.1"), "landed")
	p.env = append(p.env, "DELIVERY="+realDelivery(t))
	require.Contains(t, p.run(node, "--test", "--test-reporter=tap", "client.test.mjs"), "# pass 8")
}

func TestModels_AreThoseOfTheOpenAPIDocument(t *testing.T) {
	t.Parallel()
	pythonTool(t, "datamodel-codegen")
	testenv.Node(t)
	response, err := http.Get(shared(t).APIURL + "/openapi.json")
	require.NoError(t, err)
	defer response.Body.Close()
	document, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	root, p := testenv.Root(t), project{t: t, dir: t.TempDir()}
	inDir := func(name string) string { return filepath.Join(p.dir, name) }
	require.NoError(t, os.WriteFile(inDir("openapi.json"), document, 0o600))
	p.run(filepath.Join(root, "scripts", "models.sh"), inDir("openapi.json"), inDir("models.py"), inDir("models.ts"))

	for _, committed := range []string{"sdk/python/paddock/models.py", "sdk/typescript/src/models.ts"} {
		generated, err := os.ReadFile(inDir(filepath.Base(committed)))
		require.NoError(t, err)
		if *update {
			require.NoError(t, os.WriteFile(filepath.Join(root, committed), generated, 0o644))
		}
		kept, err := os.ReadFile(filepath.Join(root, committed))
		require.NoError(t, err)
		require.True(t, bytes.Equal(generated, kept), "%s is out of date: run go test ./e2e/sdk -run Models -update", committed)
	}
}
