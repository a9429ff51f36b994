package promises

import (
	"os/exec"
	"path/filepath"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"paddock/internal/testkit/teststack"
)

func TestMCPTools_KeepTheRelease(t *testing.T) {
	t.Parallel()
	server := exec.Command(filepath.Join(teststack.Binaries(t), "a4"), "mcp")
	box := stack(t).NewSandbox(t, teststack.BaselineRules, teststack.SOL)
	server.Dir, server.Env = t.TempDir(), []string{"A4_API_URL=" + stack(t).APIURL, "A4_API_KEY=" + box.AgentKey}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "promises"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: server}, nil)
	require.NoError(t, err)
	defer session.Close()

	tools := object{}
	for tool, err := range session.Tools(t.Context(), nil) {
		require.NoError(t, err)
		tools[tool.Name] = object{"input": tool.InputSchema, "output": tool.OutputSchema}
	}
	hold(t, "mcp.json", indented(t, tools), toolBreaks)
}

func toolBreaks(t *testing.T, released, current string) []string {
	var c schemaComparison
	c.each("", parseObject(t, released), parseObject(t, current), func(tool string, before, after object) {
		for part, way := range map[string]direction{"input": sent, "output": received} {
			c.released, c.current = asObject(before[part]), asObject(after[part]) // A tool's references start at its own schema.
			c.schema(tool+" "+part, way, before[part], after[part])
		}
	})
	return c.breaks
}

func TestToolBreaks_FindsBreaksAndPassesAdditions(t *testing.T) {
	t.Parallel()
	checkEdits(t, `{"history": {"input": {"required": [], "properties": {"limit": {"type": "integer"}}}}}`, []edit{
		{`"history"`, `"past"`, "history: removed"},
		{`"limit"`, `"most"`, "history input.limit: removed"},
		{`"integer"`, `"string"`, "takes string"},
		{`[]`, `["limit"]`, "now requires limit"},

		{`{"history"`, `{"quote": {}, "history"`, ""},
		{`{"limit"`, `{"since": {}, "limit"`, ""},
	}, toolBreaks)
}
